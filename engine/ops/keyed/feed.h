/* Feeds: streams of batches. They are called as streams are (plan.h), but the caller owns the batch.
 *
 * A function that takes a feed owns it from then on, and closes it if it fails; those that return a feed or a stream
 * also accept nullptr, and pass that failure on. */
#ifndef ROWFS_KEYED_FEED_H
#define ROWFS_KEYED_FEED_H
#include "engine/ops/hash/partitions.h"
#include "engine/ops/keyed/batch.h"
#include "engine/plan/plan.h"

struct row_feed {
    int (*next)(struct row_feed *feed, unsigned worker, struct row_batch *batch, struct error *err);
    void (*close)(struct row_feed *feed); /* may be nullptr; row_feed_close frees the struct */
    struct run *run;
    bool words;    /* its keys are */
    bool numbered; /* its labels have ordinals, and `rows` is exact */
    uint64_t rows; /* an estimate */

    atomic_uint_fast64_t rows_given, seqs_given;
    uint64_t first_seq;
};

/* A zeroed feed of `size` bytes, with the run, words, numbered and rows of `like`. */
void *row_feed_new(const struct row_feed *like, size_t size, struct error *err);
int row_feed_next(struct row_feed *feed, unsigned worker, struct row_batch *batch, struct error *err);
/* Accepts nullptr. */
void row_feed_close(struct row_feed *feed);

/* Has the batches that are left count from 0. No worker may be in the middle of one. */
void row_feed_renumber(struct row_feed *feed);

/* Whether it is certain that no row is left. */
static inline bool row_feed_is_spent(const struct row_feed *feed)
{
    return feed->numbered && feed->rows_given == feed->rows;
}

/* Renumbers a feed, which it only borrows, and reads it with all workers until it ends or `take` returns 1 to
 * stop. Every batch that was fetched is taken. Returns 1 if it stopped with rows perhaps left, else 0 or -1. */
typedef int row_feed_take_fn(void *context, unsigned worker, struct row_batch *batch, struct error *err);
int row_feed_drain(struct row_feed *feed, row_feed_take_fn *take, void *context, struct error *err);

struct row_feed_input {
    const struct plan *plan;
    const struct want *wants; /* the cells to carry; a column that is COLUMN_MISSING gives nulls */
    uint32_t want_count;
    const struct key *key;
    const struct key_layout *layout;
    uint32_t number;         /* for its labels */
    const uint32_t *deletes; /* the column that sets LABEL_DELETES; it may be nullptr or point to COLUMN_MISSING */
    const char *counted_as;  /* if not nullptr, its rows are counted as unmatched under this name */
};

/* Opens a plan. */
struct row_feed *row_feed_from_input(const struct row_feed_input *input, struct run *run, struct error *err);
/* Moves rows that a feed counted as unmatched to the counter `matched`. */
void row_feed_count_matched(struct run *run, const char *name, uint64_t rows);
/* Reads a word for true or false in a `deletes` column: 1 or 0, or -1 if it is neither. Empty is false. */
int row_feed_read_mark(struct span cell);

/* Borrows a partition of labelled records. */
struct row_feed *row_feed_from_partition(const struct partitions *partitions, uint32_t index, bool words,
                                         struct error *err);
/* The rows that are left in one feed, and then those of another. */
struct row_feed *row_feed_chain(struct row_feed *first, struct row_feed *second, struct error *err);
/* Reads the first batch ahead. *first, which has no rows if the feed has none, lasts until the feed is next used. */
struct row_feed *row_feed_peek(struct row_feed *feed, const struct row_batch **first, struct error *err);
#endif
