/* Window functions over rows that are already sorted. They mean what they mean in SQLite, with exact sums. */
#ifndef ROWFS_WINDOW_H
#define ROWFS_WINDOW_H
#include "engine/ops/basic.h"
#include "engine/value/key.h"

/* An offset beyond any row, which can still be added to a row's number. */
#define WINDOW_UNBOUNDED (INT64_C(1) << 60)
/* For one operator, as each call may hold blocks of rows in memory. */
#define WINDOW_MAX_CALLS 8
/* A min or max reads its frame again when the best row leaves, so a frame whose start moves must be this short. */
#define WINDOW_MAX_RESCAN 64
#define WINDOW_MAX_TOP 100

enum window_function {
    WINDOW_ROW_NUMBER,
    WINDOW_RANK,
    WINDOW_DENSE_RANK,
    WINDOW_PERCENT_RANK,
    WINDOW_CUME_DIST,
    WINDOW_NTILE,
    WINDOW_LAG,
    WINDOW_LEAD,

    /* These read the frame. */
    WINDOW_FIRST_VALUE,
    WINDOW_LAST_VALUE,
    WINDOW_NTH_VALUE,
    WINDOW_COUNT,
    WINDOW_SUM,
    WINDOW_TOTAL,
    WINDOW_AVG,
    WINDOW_MIN,
    WINDOW_MAX,

    WINDOW_UNKNOWN,
};

/* By its name in lower case. */
enum window_function window_function_find(const char *name);

struct window_frame {
    int64_t first, last; /* counted from the current row */
    bool peers;          /* an offset of 0 takes in the current row's peers */
};

struct window_call {
    enum window_function function;
    /* Columns of the input, or COLUMN_MISSING. The second is a lag's or lead's default, or for an aggregate is 1 in the
     * rows that pass its FILTER. */
    uint32_t operands[2];
    int64_t amount; /* the constant of ntile, lag, lead and nth_value */
    struct window_frame frame;
    struct column result;
};

struct window_options {
    struct key key; /* resolved: the partition's parts, and then the order's */
    uint32_t partition_count;
    const struct window_call *calls;
    uint32_t call_count;
};

/* The input's rows, which must be in the key's order, with a further column for each call. Borrows what the options
 * point to. */
struct plan *window_plan(struct arena *arena, const struct plan *input, const struct window_options *options,
                         struct error *err);

/* Drops from unsorted rows many, but not all, of those that have `top` others before them in their partition. Which it
 * drops differs from run to run, so all of them must be filtered out later. `top` is from 1 to WINDOW_MAX_TOP. */
struct plan *window_prune_plan(struct arena *arena, const struct plan *input, const struct window_options *options,
                               uint32_t top, struct error *err);
#endif
