/* Batches: rows reduced to what a keyed operator needs of them, which is a key, some text to carry, and a label.
 * Join, dedup and merge see nothing else, so they work alike on an input's chunks and on what was spilled. */
#ifndef ROWFS_KEYED_BATCH_H
#define ROWFS_KEYED_BATCH_H
#include "engine/ops/hash/keys.h"

/* A label holds these flags, then the number of the row's input, and from LABEL_ORDINAL_SHIFT its ordinal: its place
 * among all the rows. Ordinals are given out only when rows are spilled, to restore their order by. */
enum {
    LABEL_DELETES = 1, /* in a merge, the row removes its key */
    LABEL_PHANTOM = 2, /* it stands for a key that was seen before the spill began, and is never output */
    LABEL_INPUT_SHIFT = 2,
    LABEL_ORDINAL_SHIFT = 16,
    LABEL_MAX_INPUTS = 1 << (LABEL_ORDINAL_SHIFT - LABEL_INPUT_SHIFT),
};
#define LABEL_ORDINAL (UINT64_MAX << LABEL_ORDINAL_SHIFT)
/* Added to a label, it puts the row after all those without it. */
#define LABEL_AFTER_ALL ((uint64_t)1 << 63)

static inline uint32_t label_input(uint64_t label)
{
    return (uint32_t)(label & ~LABEL_ORDINAL) >> LABEL_INPUT_SHIFT;
}

struct row_batch { /* all zero is an empty batch; filling it again reuses its memory */
    uint32_t count;
    uint64_t seq; /* with `more`, as in a chunk */
    bool more;
    uint64_t position; /* how many rows come before it, if it is from a partition */

    struct key_batch keys;
    /* The carried cells, each with its separator: the last is a comma or LF. With no cells to
     * carry, the size is 0. They have slack. */
    struct span *texts;
    uint64_t *labels;

    /* Room for whoever holds the batch, one item for each row, with slack. */
    uint32_t *refs, *replaced, *rows;
    uint8_t *lanes, *flags;

    struct chunk *chunk; /* what keys and texts point into, if not into `bytes` or a table */
    struct buffer arrays, bytes;
};

/* Sets count and makes room, in all but the keys. */
int row_batch_resize(struct row_batch *batch, struct run *run, uint32_t count, struct error *err);
/* Keeps only the rows whose refs are not 0. */
void row_batch_keep_found(struct row_batch *batch);
/* Lets go of the chunk, and of any memory that a long record blew up. */
void row_batch_empty(struct row_batch *batch);
/* The memory that it holds. */
size_t row_batch_footprint(const struct row_batch *batch);
void row_batch_release(struct row_batch *batch);
#endif
