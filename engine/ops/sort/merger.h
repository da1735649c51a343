/* Merging sorted runs on many workers at once.
 *
 * Only the runs' marks are merged one by one. Every so many of them end a range, and tell which segments of each
 * run can hold its rows. The worker that claimed the range reads those and sorts them in its cache. */
#ifndef ROWFS_SORT_MERGER_H
#define ROWFS_SORT_MERGER_H
#include "engine/ops/sort/method.h"
#include "engine/ops/sort/runs.h"

struct merger;

/* One worker's claim on a range. All zero is a new one. */
struct merger_claim {
    uint64_t range;
    struct buffer extents;      /* one for each run */
    struct buffer after, up_to; /* the marks that bound it; empty at the ends */
};

/* Borrows the set. Copies the runs. */
struct merger *merger_new(const struct sort_task *task, const struct run_set *set, const struct sorted_run *runs,
                          size_t count, struct error *err);
/* Claims the next range and fills the batch with its rows, in order. Returns 1, or 0 at the end, or -1. */
int merger_next(struct merger *merger, struct merger_claim *claim, struct sort_batch *batch, struct error *err);
/* The memory for merging runs with these longest keys and records: what is shared, and what each worker needs. */
size_t merger_shared_memory(size_t count, const struct sorted_run *longest);
size_t merger_worker_memory(size_t count, const struct sorted_run *longest);
void merger_claim_release(struct merger_claim *claim);
void merger_free(struct merger *merger);
#endif
