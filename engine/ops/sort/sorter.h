/* Rows in through one collector for each worker, and out in ranges. If they fit in memory they are cut into ranges
 * (ranges.h); if any worker had to spill, all do, and the runs are merged (merger.h). Either way a worker claims the
 * next range and sorts it in its cache. */
#ifndef ROWFS_SORT_SORTER_H
#define ROWFS_SORT_SORTER_H
#include "engine/ops/sort/collector.h"
#include "engine/ops/sort/merger.h"
#include "engine/ops/sort/ranges.h"

struct sort_reader {
    struct sort_batch batch;
    struct merger_claim claim; /* its range is used without a merger too */
    size_t taken;              /* of the batch, for the caller to count; zeroed for each range */
    bool admitted;
} CACHE_ALIGNED;

struct sorter {
    struct sort_task task;
    struct collector *collectors; /* both by worker */
    struct sort_reader *readers;

    struct store_pool pool;
    struct buffer slabs; /* of every store */
    struct ranges ranges;
    atomic_size_t next_range;

    struct run_set runs;
    struct merger *merger; /* nullptr if nothing was spilled */

    atomic_int places; /* for readers: long rows, or many runs, leave memory for only a few */
    atomic_uint_fast64_t rows_loaded;
};

/* Close it even if this fails. */
int sorter_open(struct sorter *sorter, const struct sort_task *task, struct error *err);
/* Call once all rows are collected, outside run_parallel. */
int sorter_finish(struct sorter *sorter, struct error *err);
/* Fills a worker's reader with the next range; they are numbered from 0. Returns 1, or 0 at the end, or -1. */
int sorter_next(struct sorter *sorter, unsigned worker, struct error *err);
/* Accepts one that is all zero, and leaves it so. */
void sorter_close(struct sorter *sorter);
#endif
