/* What the ways of joining share. Each only lists the right rows whose key equals a left row's. This tests the
 * condition on those pairs, writes the rows that the kind of join asks for, and keeps the counters. */
#ifndef ROWFS_JOIN_PAIRING_H
#define ROWFS_JOIN_PAIRING_H
#include "engine/expr/predicate.h"
#include "engine/ops/join.h"
#include "engine/ops/keyed/feed.h"
#include "engine/ops/keyed/output.h"
#include "engine/ops/keyed/record.h"

/* One opening of a join; read-only while it runs. A result row is a left text and then a right text.
 *
 * In a join of several steps, a row that is repeated must still be counted once. So each result ends in a tally: a
 * cell with a 1 for each input whose row is to be counted as matched on this row's account, and a 0 for the others. */
struct join_run {
    const struct join_options *options;
    struct run *run;
    uint32_t width;
    uint32_t cells[2];    /* of each side, in a pair */
    uint32_t shared_keys; /* cells that come before those in a right text, for when it matches nothing */
    bool *takes_key;      /* the left cells that they then stand in for */
    bool tally_in, tally_out;
    bool marks; /* whether it matters which right rows have matched */
    struct predicate *predicate;
};

static inline bool join_only_filters(enum join_how how)
{
    return how == JOIN_SEMI || how == JOIN_ANTI;
}

/* Orphans are the right rows that match nothing. */
static inline bool join_keeps_orphans(enum join_how how)
{
    return how == JOIN_RIGHT || how == JOIN_FULL;
}

#define PAIRS_AT_ONCE 512

struct pair {
    struct span text;  /* of the right row */
    atomic_uint *bits; /* where it has RECORD_MATCHED */
    uint32_t row;      /* of the left batch */
    uint32_t others;   /* right rows that it stands for besides, where a join only filters */
};

/* When the right side is joined a block at a time, what is known of the left rows from the blocks before. */
struct earlier_blocks {
    atomic_uchar *matched; /* a bit for each left row */
    bool last;             /* no block follows this one */
};

struct pairing { /* one worker's; all zero but for the first four fields at the start */
    const struct join_run *join;
    unsigned worker;
    bool numbered;
    const struct earlier_blocks *earlier; /* or nullptr */

    struct row_batch batch;
    struct pair pairs[PAIRS_AT_ONCE];
    uint32_t pair_count;
    uint32_t listed; /* the rows before this have had all their pairs listed */

    uint32_t next_pair, row; /* how far the writing has come */
    bool row_matched;
    uint64_t *matched; /* for each input, rows not yet added to the counters */
};

/* Whether its batch has no more rows to give. */
static inline bool pairing_is_idle(const struct pairing *pairing)
{
    return pairing->row >= pairing->batch.count;
}

/* Whether one pair is enough for a row, given the first or last of the right rows with its key. */
static inline bool pairing_needs_only_one(const struct join_run *join, const atomic_uint *bits)
{
    return join_only_filters(join->options->how) && !join->predicate &&
           (!join->marks || atomic_load_explicit(bits, memory_order_relaxed) & RECORD_MATCHED);
}

/* Takes the next left batch. Returns as row_feed_next does. */
int pairing_fetch(struct pairing *pairing, struct row_feed *left, struct error *err);
/* Goes on from row `listed`: fills `pairs` in order, which are empty before, and moves `listed` on. The pairs that it
 * listed the last time are no longer needed. */
typedef int pairing_list_fn(void *context, struct pairing *pairing, struct error *err);
/* Gives the batch's next chunk, and returns 1. */
int pairing_write(struct pairing *pairing, pairing_list_fn *list, void *context, struct chunk **chunk,
                  struct error *err);
void pairing_release(struct pairing *pairing);

int join_write_orphan(const struct join_run *join, struct row_output *out, struct span text, uint64_t label,
                      struct error *err);

/* The ways of joining. They take the feeds. */
struct stream *hash_join_open(const struct join_run *join, struct row_feed *left, struct row_feed *right,
                              struct error *err);
struct stream *merge_join_open(const struct join_run *join, const struct key_layout *layout, struct row_feed *left,
                               struct row_feed *right, struct error *err);
#endif
