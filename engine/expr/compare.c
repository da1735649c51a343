/* Comparisons and IN. Their operands have been converted already, so values compare as sql_value_compare says. */
#include "engine/expr/compare_kernel.h"
#include "engine/expr/node.h"
#include "engine/expr/operations.h"
#include "engine/expr/words.h"

/* Up to so many constants, comparing with each is quicker than a search. */
#define SHORT_LIST 12

static const unsigned outcomes_of[] = {
    [EXPR_EQUAL] = OUTCOME_EQUAL,     [EXPR_NOT_EQUAL] = OUTCOME_LESS | OUTCOME_GREATER,
    [EXPR_LESS] = OUTCOME_LESS,       [EXPR_LESS_EQUAL] = OUTCOME_LESS | OUTCOME_EQUAL,
    [EXPR_GREATER] = OUTCOME_GREATER, [EXPR_GREATER_EQUAL] = OUTCOME_GREATER | OUTCOME_EQUAL,
    [EXPR_IS] = OUTCOME_EQUAL,        [EXPR_IS_NOT] = OUTCOME_LESS | OUTCOME_GREATER,
};

ALWAYS_INLINE int sign_of(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

/* Finds the first byte that differs without a branch on the text, up to 16 bytes in. Gives -1, 0 or 1. */
ALWAYS_INLINE int compare_text(struct span a, struct span b)
{
    size_t shared = MIN(a.size, b.size);
    uint64_t head = load64(a.data) ^ load64(b.data), tail = load64(a.data + 8) ^ load64(b.data + 8);
    size_t in_head = (size_t)__builtin_ctzll(head | 1ULL << 63) / 8;
    size_t in_tail = (size_t)__builtin_ctzll(tail | 1ULL << 63) / 8 + !tail;
    size_t first = head ? in_head : 8 + in_tail;
    if (unlikely(first == 16 && shared > 16))
        return sign_of(span_compare(a, b), 0);
    int by_byte = sign_of((uint8_t)a.data[first], (uint8_t)b.data[first]);
    return first < shared ? by_byte : sign_of((int64_t)a.size, (int64_t)b.size);
}

ALWAYS_INLINE int compare_values(const struct sql_value *a, const struct sql_value *b)
{
    if (a->class == SQL_CLASS_INTEGER && b->class == SQL_CLASS_INTEGER)
        return sign_of(a->integer, b->integer);
    if (a->class == SQL_CLASS_TEXT && b->class == SQL_CLASS_TEXT)
        return compare_text(a->bytes, b->bytes);
    return sign_of(sql_value_compare(a, b), 0);
}

/* Makes integers of all the values that are not null, once their slots hold truths. */
static struct values *as_truths(struct values *values)
{
    if (!(values->seen & SEEN_NULL))
        memset(values->classes, SQL_CLASS_INTEGER, values->count);
    for (uint32_t i = 0; values->seen & SEEN_NULL && i < values->count; i++)
        values->classes[i] = values->classes[i] != SQL_CLASS_NULL;
    values->seen = (values->seen & SEEN_NULL) | MAY_INTEGER;
    return values;
}

static void compare_each(struct values left, struct values right, unsigned outcomes)
{
    for (uint32_t i = 0; i < left.count; i++) {
        struct sql_value a = values_get(&left, i), b = values_get(&right, i);
        left.integers[i] = outcomes >> (compare_values(&a, &b) + 1) & 1;
    }
}

static void compare_texts(struct values left, struct values right, unsigned outcomes)
{
    bool equality = !(outcomes & OUTCOME_LESS) == !(outcomes & OUTCOME_GREATER), if_equal = outcomes & OUTCOME_EQUAL;
    for (uint32_t i = 0; i < left.count; i++) {
        if (unlikely(left.classes[i] == SQL_CLASS_NULL || right.classes[i] == SQL_CLASS_NULL))
            continue;
        struct span a = values_span(&left, i), b = values_span(&right, i);
        store64(&left.integers[i], equality ? text_equal(a, b) == if_equal : outcomes >> (compare_text(a, b) + 1) & 1);
    }
}

struct values *values_compare(enum expr_op op, struct values *left, struct values *right)
{
    if ((op == EXPR_IS || op == EXPR_IS_NOT) && (left->seen | right->seen) & SEEN_NULL) {
        compare_each(*left, *right, outcomes_of[op]);
        left->seen = 0;
        return as_truths(left);
    }
    bool integers = values_only(left, SQL_CLASS_INTEGER) && values_only(right, SQL_CLASS_INTEGER);
    if (integers || (values_widen(left, false) && values_widen(right, false)))
        SIMD_CALL(compare_numbers)(left, right, !integers, outcomes_of[op]);
    else if (values_only(left, SQL_CLASS_TEXT) && values_only(right, SQL_CLASS_TEXT))
        compare_texts(*left, *right, outcomes_of[op]);
    else
        compare_each(*left, *right, outcomes_of[op]);
    values_spread_nulls(left, right);
    return as_truths(left);
}

ALWAYS_INLINE void find_in_short_list(struct values values, const struct expr *const *constants, uint32_t count,
                                      bool text)
{
    struct sql_value list[SHORT_LIST];
    for (uint32_t at = 0; at < count; at++)
        list[at] = constants[at]->value;
    for (uint32_t i = 0; i < values.count; i++) {
        bool found = false;
        for (uint32_t at = 0; at < count && values.classes[i] != SQL_CLASS_NULL; at++)
            found |=
                text ? text_equal(values_span(&values, i), list[at].bytes) : values.integers[i] == list[at].integer;
        store64(&values.integers[i], found);
    }
}

static void find_by_halving(struct values values, const struct expr *const *constants, uint32_t count)
{
    for (uint32_t i = 0; i < values.count; i++) {
        struct sql_value value = values_get(&values, i);
        const struct expr *const *low = constants;
        for (uint32_t left = count; left > 1; left -= left / 2)
            low += left / 2 & -(uint32_t)(compare_values(&low[left / 2]->value, &value) <= 0);
        values.integers[i] = compare_values(&low[0]->value, &value) == 0;
    }
}

struct values *values_in(struct values *values, const struct expr *const *constants, uint32_t count)
{
    unsigned classes = count <= SHORT_LIST ? (values->seen & ~SEEN_NULL) | node_classes(constants, count) : MAY_ANY;
    if (classes == MAY_TEXT)
        find_in_short_list(*values, constants, count, true);
    else if (classes == MAY_INTEGER)
        find_in_short_list(*values, constants, count, false);
    else
        find_by_halving(*values, constants, count);
    return as_truths(values);
}
