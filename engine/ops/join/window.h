/* The window of a merge join: the stretch of its sorted right side that some worker may still need.
 *
 * It is a list of shelves, each one batch. A worker that needs the next shelf reads a batch itself, so the right side
 * is parsed in parallel too. Each worker pins the first shelf that it needs, and those before all pins are let go. */
#ifndef ROWFS_JOIN_WINDOW_H
#define ROWFS_JOIN_WINDOW_H
#include "engine/ops/keyed/feed.h"

/* Verifies that the keys of a feed never fall, leaving blank ones aside. All zero but for `layout` is the start. */
struct key_order {
    const struct key_layout *layout;
    bool started;
    uint64_t word;
    struct buffer bytes;
};

ALWAYS_INLINE int key_order_compare(const struct key_layout *layout, const struct key_batch *a, uint32_t a_row,
                                    const struct key_batch *b, uint32_t b_row)
{
    if (!a->words)
        return key_layout_compare(layout, a->spans[a_row], b->spans[b_row]);
    int64_t x = (int64_t)a->codes[a_row], y = (int64_t)b->codes[b_row];
    return (x > y) - (x < y);
}

bool key_order_holds_within(const struct key_layout *layout, const struct key_batch *keys);
/* Checks a batch's first key against the last of the batches before it. */
int key_order_continue(struct key_order *order, const struct key_batch *keys, struct run *run, struct error *err);
/* Asks for a redo in which joins hash. Returns -1. */
int key_order_give_up(struct run *run, struct error *err);

struct shelf {
    struct row_batch batch;
    atomic_uint *bits; /* for each row, RECORD_MATCHED */
    uint64_t number;
    size_t footprint;
    struct shelf *next;
};

/* Is shown each shelf that no worker needs any more, one at a time and in order. */
typedef int window_retire_fn(void *context, const struct shelf *shelf, struct error *err);

struct window;

/* Takes the feed. `retire` may be nullptr. */
struct window *window_open(struct row_feed *feed, const struct key_layout *layout, window_retire_fn *retire,
                           void *context, struct error *err);
/* Accepts nullptr. */
void window_close(struct window *window);

/* Pins, for a left batch, a shelf that is early enough. Batches must come in their order. */
struct shelf *window_pin(struct window *window, unsigned worker, uint64_t seq);
int window_unpin(struct window *window, unsigned worker, struct error *err);
/* Gives the shelf after one that is at or past the worker's pin, or nullptr at the end. With `move`, it pins that. */
int window_next(struct window *window, unsigned worker, struct shelf *shelf, bool move, struct shelf **next,
                struct error *err);
/* For when no more batches will be pinned: helps to read the rest, and returns once every shelf has been retired. */
int window_finish(struct window *window, unsigned worker, struct error *err);
#endif
