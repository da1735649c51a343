/* Arithmetic and bit operations. A batch of integers or of reals takes a typed loop; any other goes value by value. */
#include "engine/expr/operations.h"
#include "engine/value/sql_convert.h"

static int64_t shift_left(int64_t value, int64_t places)
{
    if (places >= 0)
        return places < 64 ? (int64_t)((uint64_t)value << places) : 0;
    return value >> (places > -64 ? -places : 63);
}

/* False unless the result is an integer. */
ALWAYS_INLINE bool calculate_integers(enum expr_op op, int64_t left, int64_t right, int64_t *out)
{
    switch (op) {
    case EXPR_ADD:
        return !ckd_add(out, left, right);
    case EXPR_SUBTRACT:
        return !ckd_sub(out, left, right);
    case EXPR_MULTIPLY:
        return !ckd_mul(out, left, right);
    case EXPR_DIVIDE:
        if (right == 0 || (right == -1 && left == INT64_MIN))
            return false;
        *out = left / right;
        return true;
    case EXPR_REMAINDER:
        *out = right == 0 || right == -1 ? 0 : left % right;
        return right != 0;
    case EXPR_BIT_AND:
        *out = left & right;
        return true;
    case EXPR_BIT_OR:
        *out = left | right;
        return true;
    default:
        *out = shift_left(left, op == EXPR_SHIFT_LEFT ? right : -MAX(right, -64));
        return true;
    }
}

/* NaN stands for null. */
ALWAYS_INLINE double calculate_reals(enum expr_op op, double left, double right)
{
    switch (op) {
    case EXPR_ADD:
        return left + right;
    case EXPR_SUBTRACT:
        return left - right;
    case EXPR_MULTIPLY:
        return left * right;
    default:
        return right == 0 ? NAN : left / right;
    }
}

static struct sql_value calculate(enum expr_op op, struct sql_value left, struct sql_value right)
{
    int64_t integer = 0;
    if (left.class == SQL_CLASS_NULL || right.class == SQL_CLASS_NULL)
        return (struct sql_value){};
    struct sql_value first = sql_to_number(&left), second = sql_to_number(&right);
    bool integers = first.class == SQL_CLASS_INTEGER && second.class == SQL_CLASS_INTEGER;
    if (op >= EXPR_REMAINDER) {
        if (!calculate_integers(op, sql_to_integer(&left), sql_to_integer(&right), &integer))
            return (struct sql_value){};
        return integers || op != EXPR_REMAINDER ? sql_integer(integer) : sql_real((double)integer);
    }
    if (integers && calculate_integers(op, first.integer, second.integer, &integer))
        return sql_integer(integer);
    return sql_real(calculate_reals(op, sql_to_real(&first), sql_to_real(&second)));
}

ALWAYS_INLINE void loop_integers(enum expr_op op, struct values *left, const struct values *right)
{
    int64_t *results = left->integers;
    const int64_t *operands = right->integers;
    for (uint32_t i = 0, count = left->count; i < count; i++) {
        int64_t result;
        if (likely(calculate_integers(op, results[i], operands[i], &result)))
            results[i] = result;
        else
            values_set(left, i, calculate(op, values_get(left, i), values_get(right, i)));
    }
}

ALWAYS_INLINE void loop_reals(enum expr_op op, struct values *left, const struct values *right)
{
    double *results = left->reals;
    const double *operands = right->reals;
    for (uint32_t i = 0, count = left->count; i < count; i++)
        if (unlikely(isnan(results[i] = calculate_reals(op, results[i], operands[i]))))
            values_set(left, i, (struct sql_value){});
}

/* Inlined once for each of the operators that deserve a loop of their own. */
ALWAYS_INLINE bool loop_typed(enum expr_op op, struct values *left, struct values *right)
{
    if (values_only(left, SQL_CLASS_INTEGER) && values_only(right, SQL_CLASS_INTEGER))
        loop_integers(op, left, right);
    else if (op <= EXPR_DIVIDE && (values_only(left, SQL_CLASS_REAL) || values_only(right, SQL_CLASS_REAL)) &&
             values_widen(left, true) && values_widen(right, true))
        loop_reals(op, left, right);
    else
        return false;
    values_spread_nulls(left, right);
    return true;
}

static struct values *calculate_unary(enum expr_op op, struct values *values)
{
    values->seen &= SEEN_NULL;
    for (uint32_t i = 0; i < values->count; i++) {
        struct sql_value value = values_get(values, i);
        if (value.class != SQL_CLASS_NULL)
            values_set(values, i,
                       op == EXPR_NEGATE ? calculate(EXPR_SUBTRACT, sql_integer(0), value)
                                         : sql_integer(~sql_to_integer(&value)));
    }
    return values;
}

struct values *values_calculate(enum expr_op op, struct values *left, struct values *right)
{
    if (!right)
        return calculate_unary(op, left);
    if (op == EXPR_ADD        ? loop_typed(EXPR_ADD, left, right)
        : op == EXPR_SUBTRACT ? loop_typed(EXPR_SUBTRACT, left, right)
        : op == EXPR_MULTIPLY ? loop_typed(EXPR_MULTIPLY, left, right)
                              : loop_typed(op, left, right))
        return left;
    left->seen = 0;
    for (uint32_t i = 0; i < left->count; i++)
        values_set(left, i, calculate(op, values_get(left, i), values_get(right, i)));
    return left;
}
