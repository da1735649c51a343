/* Exact sums, which therefore do not depend on the order of their terms.
 *
 * Every term is a decimal. A real counts as the decimal of 15 digits that it was read from, if there is one, and
 * otherwise as its first 18 digits. A sum is 128 bits and a scale; one that outgrows them moves into wide limbs. */
#ifndef ROWFS_SUM_H
#define ROWFS_SUM_H
#include "engine/expr/expr.h"
#include "engine/value/sql_convert.h"

#define SUM_LIMBS 80

/* The parts of a tally, which is one word so that a term updates it with one store. */
enum {
    SUM_SCALE = 0xff, /* the total counts units of 10^-scale; all ones if the sum is wide */
    SUM_REAL = 1 << 8,
    SUM_INFINITE = 1 << 9,
    SUM_MINUS_INFINITE = 1 << 10,
    SUM_TERM = 1 << 11, /* the rest counts the terms */
};

typedef __int128 sum_total __attribute__((aligned(8)));

struct sum { /* all zero is a sum of nothing */
    union {
        sum_total total;
        int64_t *limbs;
    };
    uint64_t tally;
};

/* Gives SUM_LIMBS limbs to a sum that needs them, or nullptr having reported why. The functions below
 * then return -1. */
struct sum_room {
    int64_t *(*take)(struct sum_room *room);
};

static inline bool sum_is_wide(const struct sum *sum)
{
    return (sum->tally & SUM_SCALE) == SUM_SCALE;
}

/* Adds digits × 10^exponent, but does not count it as a term. */
int sum_add_digits(struct sum *sum, int64_t digits, int64_t exponent, struct sum_room *room);

/* Adds the term digits / 10^scale. `flags` is SUM_REAL or 0. */
ALWAYS_INLINE int sum_add_decimal(struct sum *sum, int64_t digits, int64_t scale, uint64_t flags, struct sum_room *room)
{
    uint64_t tally = sum->tally, gap = (tally & SUM_SCALE) - (uint64_t)scale;
    __int128 total;
    sum->tally = (tally + SUM_TERM) | flags;
    if (unlikely(gap > 18 || ckd_add(&total, sum->total, (__int128)digits * (int64_t)sql_powers_of_ten[gap])))
        return sum_add_digits(sum, digits, -scale, room);
    sum->total = total;
    return 0;
}

/* For a sum that is given nothing but integers, and so cannot outgrow its total. */
ALWAYS_INLINE void sum_add_integer(struct sum *sum, int64_t integer)
{
    sum->total += integer;
    sum->tally += SUM_TERM;
}

/* These add a term if `sign` is 1, and take one away again if it is -1. */
int sum_add_real(struct sum *sum, double real, int sign, struct sum_room *room);
int sum_add_number(struct sum *sum, const struct number *number, bool real, int sign, struct sum_room *room);
/* Passes over a null, and reads text in the given style. Returns 1, adding nothing, for text that is no number. */
int sum_add_value(struct sum *sum, const struct sql_value *value, const struct type *style, int sign,
                  struct sum_room *room);
int sum_merge(struct sum *into, const struct sum *from, struct sum_room *room);

/* The sum, total or avg, correctly rounded. False if it is a sum of integers that overflows. */
bool sum_result(const struct sum *sum, enum aggregate_op aggregate, struct sql_value *out);
/* Says so, and returns -1. */
int sum_refuse_overflow(struct error *err);
#endif
