/* Pumps: a thread that fills a ring of blocks ahead of one reader.
 * A stream can only be decompressed in order, so that sets the pace of its scan. If the workers took turns at it, the
 * codec's window would move between their caches with every turn, which takes longer than the decompression. */
#ifndef ROWFS_PUMP_H
#define ROWFS_PUMP_H
#include "engine/base/memory.h"

struct pump;

/* Writes up to `size` bytes and returns how many; 0 means that no more will come. */
typedef size_t pump_fill_fn(void *context, char *to, size_t size);

/* nullptr if there is no memory or thread to spare. `context` is the pump's until pump_read gives 0, or
 * it is stopped. */
struct pump *pump_start(struct account *account, pump_fill_fn *fill, void *context);
/* Waits for at least one byte, or gives 0 at the end. */
size_t pump_read(struct pump *pump, char *to, size_t size);
/* Ends the thread and frees the pump. Accepts nullptr. */
void pump_stop(struct pump *pump);
#endif
