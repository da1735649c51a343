/* Sorting rows in memory. Splitters drawn from all the rows cut them into ranges that each fit in the cache, and
 * every slab's handles are grouped by range. A range is then a slice of each slab, and any worker can sort it. */
#ifndef ROWFS_SORT_RANGES_H
#define ROWFS_SORT_RANGES_H
#include "engine/ops/sort/method.h"

struct ranges { /* all zero may be released */
    const struct sort_task *task;
    const struct slab *slabs;
    size_t slab_count, count;
    uint64_t *splitters;
    void *index;
    uint32_t *starts; /* for each slab, the first handle of each range and then the end of the last */
};

/* Borrows the slabs, and chooses the ranges. Then cut each slab once, on any worker, before loading a range. */
int ranges_choose(struct ranges *ranges, const struct sort_task *task, const struct slab *slabs, size_t slab_count,
                  struct error *err);
int ranges_cut_slab(const struct ranges *ranges, size_t number, struct buffer *scratch, struct error *err);
/* Fills the batch with a range's rows, in order. */
int ranges_load(const struct ranges *ranges, size_t range, struct sort_batch *batch, struct error *err);
void ranges_release(struct ranges *ranges);
#endif
