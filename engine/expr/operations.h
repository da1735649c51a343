/* The steps of `evaluate`, shared between its files. Those that take values work in place and return them. */
#ifndef ROWFS_OPERATIONS_H
#define ROWFS_OPERATIONS_H
#include "engine/expr/evaluate.h"

/* column.c */
struct values *evaluate_column(struct evaluator *evaluator, const struct expr *column, struct selection selection);
struct values *evaluate_as_number(struct evaluator *evaluator, const struct expr *column, struct selection selection);

/* logic.c */
struct values *evaluate_and_or(struct evaluator *evaluator, const struct expr *node, struct selection selection);
struct values *evaluate_case(struct evaluator *evaluator, const struct expr *node, struct selection selection);
struct values *evaluate_coalesce(struct evaluator *evaluator, const struct expr *node, struct selection selection);
/* NOT, IS NULL, IS TRUE and IS FALSE. */
struct values *values_test(enum expr_op op, struct values *values);

/* arithmetic.c: from EXPR_ADD to EXPR_SHIFT_RIGHT, and EXPR_NEGATE and EXPR_BIT_NOT with no right operand. */
struct values *values_calculate(enum expr_op op, struct values *left, struct values *right);

/* compare.c */
struct values *values_compare(enum expr_op op, struct values *left, struct values *right);
struct values *values_in(struct values *values, const struct expr *const *constants, uint32_t count);

/* convert.c */
struct values *values_cast(struct evaluator *evaluator, struct values *values, enum affinity affinity);
struct values *values_with_affinity(struct evaluator *evaluator, struct values *values, enum affinity affinity);
struct values *values_concat(struct evaluator *evaluator, struct values *left, struct values *right);
/* Turns integers into reals if that loses nothing, or anyway if `always`. Returns whether only reals are left. */
bool values_widen(struct values *values, bool always);
/* Makes a null of each result whose other operand was null. */
void values_spread_nulls(struct values *result, const struct values *other);

/* call.c */
struct values *evaluate_call(struct evaluator *evaluator, const struct expr *call, struct selection selection);

/* fallback.c: a call as a prepared statement, whose parameters are the values of `operands`. */
struct fallback_call {
    const struct expr *node;
    const struct expr **operands;
    uint32_t operand_count;
    sqlite3_stmt *statement;
    struct fallback_call *next;
};

const struct fallback_call *fallback_prepare(struct evaluator *evaluator, const struct expr *node);
int fallback_run(struct evaluator *evaluator, const struct fallback_call *call, const struct sql_value *operands,
                 struct sql_value *out);
/* Call after each batch, whether or not any statement ran. */
int fallback_check(struct evaluator *evaluator);
/* Accepts nullptr. */
void fallback_close(struct fallback *fallback);
#endif
