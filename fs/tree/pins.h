/* Results kept for a caller between an open that was told ESTALE and the kernel's one retry of it.
 * A pin must go when that retry ends, however it ends, or the caller's next open would get an old result.
 * All calls are thread-safe. */
#ifndef ROWFS_PINS_H
#define ROWFS_PINS_H
#include "views/workspace.h"

struct pins *pins_new();
void pins_free(struct pins *pins);

/* Takes a reference of its own. False if memory ran out. */
bool pin_add(struct pins *pins, pid_t thread, const char *path, struct result *result);
/* A reference to the result that is pinned for this caller and path, or nullptr. */
struct result *pin_find(struct pins *pins, pid_t thread, const char *path, bool unpin);
/* For a request that fails: removes the caller's pins at or below its path. */
void pins_abandon(struct pins *pins, pid_t thread, const char *path);
#endif
