/* The places that are never data: rowfs's mounts, cache, state, configuration and password files.
 * They are recognised by real path before they are touched, since a stat inside our own mount could wait for itself. */
#ifndef ROWFS_FENCE_H
#define ROWFS_FENCE_H
#include <limits.h>
#include <sys/stat.h>

#include "mountconf/mountconf.h"

struct fence;

/* Borrows conf. */
struct fence *fence_open(const struct mountconf *conf, struct error *err);
void fence_close(struct fence *fence);
/* The real paths that are fenced off now, as the keys of an object that the caller releases. Thread-safe. */
json_t *fence_places(struct fence *fence, struct error *err);

/* Follows `path` from the real directory in `real`, and leaves the real path that it reaches there. Fails with errno
 * set: EPERM if it leads through one of `places` or, unless `any_owner`, through a link that a stranger owns. */
int fence_follow(const json_t *places, char real[PATH_MAX], const char *path, bool any_owner, struct stat *status);
#endif
