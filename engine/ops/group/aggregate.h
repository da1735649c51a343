/* Aggregates: the state that each keeps in a group's entry, and what is done to it a batch at a time.
 * All zero is the state of no rows. Merging gives the same result however the rows were shared out. */
#ifndef ROWFS_GROUP_AGGREGATE_H
#define ROWFS_GROUP_AGGREGATE_H
#include "engine/expr/evaluate.h"

/* A row's position rises with the input's order: its chunk's number, then its place under that number, from 1. */
#define POSITION_ROW_BITS 36
#define AGGREGATE_MAX_OUTSIDE 2

struct aggregate {
    const struct expr *expr;
    const struct aggregate_ops *ops;
    const struct expr *operands[2]; /* nullptr where there is none */
    uint32_t offset, size;          /* of its state in an entry */
    bool positional;                /* its result may depend on the order of rows */
    int direction;                  /* in a pick: 1 if the greatest value wins, -1 if the least, 0 if none is ranked */
};

struct aggregate_batch {
    uint32_t count;
    char *const *entries;
    struct values *operands[2];
    const uint64_t *positions; /* if the aggregate is positional */
    const uint32_t *rows;      /* in the evaluator's chunk, or nullptr if they come from none */
    struct evaluator *evaluator;
    struct heap *heap; /* for what the entries point to */
    struct error *err;
};

/* Bytes that a state points to. */
struct outside {
    char **data;
    size_t size;
};

struct aggregate_ops {
    /* Takes rows with no operands evaluated, where that is quicker. May be nullptr. */
    int (*update_from_cells)(const struct aggregate *aggregate, const struct aggregate_batch *batch);
    int (*update)(const struct aggregate *aggregate, const struct aggregate_batch *batch);
    /* Merges the entry from[i] into each of the batch's. */
    int (*merge)(const struct aggregate *aggregate, const struct aggregate_batch *batch, char *const *from);
    /* Lists them, and returns how many. May be nullptr. */
    unsigned (*outside)(const struct aggregate *aggregate, void *state, struct outside *list);
    /* Bytes in the result are the state's own, or lie in the heap. */
    int (*result)(const struct aggregate *aggregate, const void *state, struct heap *heap, struct sql_value *out,
                  struct error *err);
};

/* `ranking` is the min or max aggregate whose row a bare column is taken from, or nullptr. */
void aggregate_init(struct aggregate *aggregate, const struct expr *expr, const struct expr *ranking);
/* Evaluates the operands over the batch's rows, and takes them in. */
int aggregate_take_rows(const struct aggregate *aggregate, struct aggregate_batch batch);

static inline void *aggregate_state(const struct aggregate *aggregate, char *entry)
{
    return entry + aggregate->offset;
}

/* The kinds, for aggregate_init. */
void pick_init(struct aggregate *aggregate, const struct expr *ranking);
void group_concat_init(struct aggregate *aggregate);
/* Of the row that a bare column was taken from. */
uint64_t pick_position(const void *state);

/* A value that a state has made its own. All zero is a null. */
struct held {
    union {
        int64_t integer;
        double real;
        char *data;
    };
    uint32_t size;
    uint8_t class, room_bits; /* data has room for 2^room_bits bytes, if this is not 0 */
};

/* Makes room for `size` bytes, keeping those that are there. */
int held_reserve(struct held *held, size_t size, struct heap *heap, struct error *err);
#endif
