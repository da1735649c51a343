/* Evaluating expressions a column at a time, for the operators that hold them.
 *
 * An operator adds its expressions to an evaluation, which gathers the columns that they read. Each worker then takes
 * a chunk in batches. Evaluating a node over some rows of a batch gives one value for each of those rows, side by side;
 * AND, OR, CASE and coalesce evaluate their later operands only over the rows that still need them. */
#ifndef ROWFS_EVALUATE_H
#define ROWFS_EVALUATE_H
#include "engine/expr/expr.h"
#include "engine/expr/heap.h"
#include "engine/expr/values.h"
#include "engine/plan/plan.h"

#define BATCH_ROWS 256

struct evaluation {
    struct run *run;
    struct want *wants;
    uint32_t want_count;
    uint32_t *places;              /* for each column of the input, 1 + its place in wants, or 0 */
    const uint32_t *const *fields; /* the list of a stream or a predicate: (*fields)[i] holds wants[i] */
    uint64_t nodes;
    struct evaluator *evaluators;
};

/* One worker's part. */
struct evaluator {
    const struct evaluation *evaluation;
    const struct chunk *chunk;
    uint32_t done; /* rows of it that have been handed out */
    struct error *err;
    struct heap scratch; /* lasts for one batch */
    struct fallback *fallback;
    uint32_t rows[BATCH_ROWS];
} CACHE_ALIGNED;

/* Rows of one batch, in rising order. */
struct selection {
    const uint32_t *rows;
    uint32_t count;
};

/* The bytes that some neighbouring fields take in these rows, with their separators. */
static inline size_t selection_size(const struct chunk *chunk, struct selection selection, uint32_t first,
                                    uint32_t count)
{
    size_t size = 0;
    for (uint32_t i = 0; i < selection.count; i++)
        size += chunk_cells(chunk, selection.rows[i], first, count).size + 1;
    return size;
}

/* Any row may fail, so it holds run->open_inputs until it is released. */
int evaluation_init(struct evaluation *evaluation, struct run *run, uint32_t column_count, struct error *err);
void evaluation_want(struct evaluation *evaluation, uint32_t column, enum use use);
void evaluation_add(struct evaluation *evaluation, const struct expr *expr);
/* Opens the input with all that is wanted, and sets `fields`. */
struct stream *evaluation_open_input(struct evaluation *evaluation, const struct plan *input, struct error *err);
/* Accepts one that is all zero. */
void evaluation_release(struct evaluation *evaluation);

static inline uint32_t evaluation_field(const struct evaluation *evaluation, uint32_t column)
{
    return (*evaluation->fields)[evaluation->places[column] - 1];
}

/* Starts on a chunk, indexing it if any column is wanted. Later calls report their failures in *err. */
struct evaluator *evaluator_start(struct evaluation *evaluation, unsigned worker, struct chunk *chunk,
                                  struct error *err);
/* Gives the next batch, or false. Everything that was evaluated for the last one is gone. */
bool evaluator_next(struct evaluator *evaluator, struct selection *batch);
void *evaluator_alloc(struct evaluator *evaluator, size_t size);
#define evaluator_array(evaluator, type, count) ((type *)evaluator_alloc(evaluator, sizeof(type) * (count)))
/* Room for `count` values, with none seen. */
struct values *evaluator_values(struct evaluator *evaluator, uint32_t count);

/* The values are the caller's to change. Bytes that they point to are not, and may be read 64 past their end. */
struct values *evaluate(struct evaluator *evaluator, const struct expr *expr, struct selection selection);
/* Narrows a selection to the rows for which a condition is true. */
int evaluate_condition(struct evaluator *evaluator, const struct expr *condition, struct selection *selection);

/* The cells of an integer or number column as digits[i] / 10^scales[i]. */
struct decimals {
    int64_t *digits; /* or DECIMAL_NULL, or DECIMAL_OTHER: see decimal_kernel.h */
    int64_t *scales; /* nullptr for an integer column */
    bool regular;    /* neither of those occurs */
};

int evaluate_decimals(struct evaluator *evaluator, const struct expr *column, struct selection selection,
                      struct decimals *out);

/* Whether a column's cells already are as values_write would write them, so that equal values have equal cells. */
static inline bool expr_is_canonical_column(const struct expr *expr)
{
    return expr->op == EXPR_COLUMN && (expr->type.kind == TYPE_TEXT || expr->type.plain) &&
           expr_type(expr).kind == expr->type.kind;
}
#endif
