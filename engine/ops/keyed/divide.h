/* Spilling, for every keyed operator whose rows do not fit in memory.
 *
 * Its feeds are numbered and divided by key into partitions on disk. The operator then runs on each partition, where
 * it may divide again, and the results are merged by number: so the rows come out as they would with ample memory. */
#ifndef ROWFS_KEYED_DIVIDE_H
#define ROWFS_KEYED_DIVIDE_H
#include "engine/ops/keyed/feed.h"
#include "engine/ops/keyed/runs.h"

#define DIVIDE_MAX_FEEDS 2

/* One feed's share of a partition. */
struct share {
    const struct partitions *partitions;
    uint32_t index;
    bool words;
    uint64_t rows;
    bool one_key; /* dividing it again would not help */
    uint64_t last_label;
};

/* Reads a share from its start. */
static inline struct row_feed *share_open(const struct share *share, struct error *err)
{
    return row_feed_from_partition(share->partitions, share->index, share->words, err);
}

struct division {
    struct row_feed *feeds[DIVIDE_MAX_FEEDS]; /* read and closed in this order */
    uint32_t feed_count;
    uint64_t rows_held; /* how many rows of the first feed filled the memory */
    unsigned level;     /* how many times these rows have been divided already */
    uint32_t width;     /* of the result */
    /* Adds the result for one partition, as any number of runs. It has a share for each feed. */
    int (*solve)(void *context, const struct share *shares, unsigned level, struct runs *runs, struct error *err);
    void *context;
};

/* Does all the work before it returns, and takes the feeds. The result is numbered if they were. */
struct stream *divide(const struct division *division, struct error *err);
#endif
