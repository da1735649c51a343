/* The value of one window call for each row in turn. */
#ifndef ROWFS_WINDOW_CALL_H
#define ROWFS_WINDOW_CALL_H
#include "engine/expr/sum.h"
#include "engine/ops/window/tape.h"

/* Where a worker stands on the tape. Ranges of rows leave out their ends. */
struct window_place {
    struct tape_reader reader;
    struct tape_cursor cursor; /* reaches `row` */
    int64_t row;
    int64_t partition_start, partition_end, peers_start, peers_end;
    int64_t dense_rank;
};

/* One worker's state for one call. Set the first three, and leave the rest zero. */
struct call_state {
    const struct window_call *call;
    const struct column *columns[2]; /* of the operands, or nullptr */
    uint32_t fields[2];

    struct tape_cursor head, tail;
    struct buffer scratch;
    /* An aggregate's, over the rows from `start` to `end`. */
    int64_t start, end, count, best_row;
    struct sql_value value;
    struct buffer best_bytes;
    struct sum sum;
    struct call_limbs {
        struct sum_room room;
        int64_t limbs[SUM_LIMBS];
    } wide;
};

/* Rows must come in rising order. The value's bytes last until the next call. */
int call_evaluate(struct call_state *state, struct window_place *place, struct sql_value *out, struct error *err);
void call_release(struct call_state *state);
#endif
