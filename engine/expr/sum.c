/* Wide limbs are signed and count in steps of 10^9 from 10^LOWEST, which spans every double. They carry only when one
 * nears its limit, so a term touches three of them. */
#include "engine/expr/sum.h"

#include <stdio.h>
#include <stdlib.h>

#define LIMB_DIGITS 9
#define LIMB 1000000000
#define LOWEST (-351)
#define HIGHEST 308
#define PIECE_DIGITS 18
#define PIECE 1000000000000000000
#define LARGEST_SCALE 38
#define SUM_FLAGS (SUM_REAL | SUM_INFINITE | SUM_MINUS_INFINITE)

static void add_to_limb(int64_t *limbs, size_t index, int64_t amount)
{
    limbs[index] += amount;
    for (; llabs(limbs[index]) > PIECE && index + 1 < SUM_LIMBS; index++) {
        limbs[index + 1] += limbs[index] / LIMB;
        limbs[index] %= LIMB;
    }
}

static void add_to_limbs(int64_t *limbs, int64_t digits, int64_t exponent)
{
    size_t place = (size_t)(exponent - LOWEST);
    for (size_t index = place / LIMB_DIGITS; digits; digits /= LIMB, index++)
        add_to_limb(limbs, index, digits % LIMB * (int64_t)sql_powers_of_ten[place % LIMB_DIGITS]);
}

/* Fills limbs with the value of a sum that is not wide. */
static void spread(int64_t *limbs, const struct sum *sum)
{
    memset(limbs, 0, SUM_LIMBS * sizeof *limbs);
    int64_t exponent = -(int64_t)(sum->tally & SUM_SCALE);
    for (__int128 rest = sum->total; rest; rest /= PIECE, exponent += PIECE_DIGITS)
        add_to_limbs(limbs, (int64_t)(rest % PIECE), exponent);
}

static int widen(struct sum *sum, struct sum_room *room)
{
    if (sum_is_wide(sum))
        return 0;
    int64_t *limbs = room->take(room);
    if (!limbs)
        return -1;
    spread(limbs, sum);
    sum->limbs = limbs;
    sum->tally |= SUM_SCALE;
    return 0;
}

static bool scale_up(__int128 *value, int64_t places)
{
    for (; *value && places > 0; places -= PIECE_DIGITS)
        if (ckd_mul(value, *value, (int64_t)sql_powers_of_ten[MIN(places, PIECE_DIGITS)]))
            return false;
    return true;
}

/* Adds term / 10^scale if the result fits a total. */
static bool add_narrow(struct sum *sum, __int128 term, int64_t scale)
{
    int64_t own_scale = (int64_t)(sum->tally & SUM_SCALE), common = MAX(scale, own_scale);
    __int128 total = sum->total;
    if (common > LARGEST_SCALE || !scale_up(&total, common - own_scale) || !scale_up(&term, common - scale) ||
        ckd_add(&total, total, term))
        return false;
    sum->total = total;
    sum->tally += (uint64_t)(common - own_scale);
    return true;
}

int sum_add_digits(struct sum *sum, int64_t digits, int64_t exponent, struct sum_room *room)
{
    if (!digits || exponent < LOWEST)
        return 0;
    if (exponent > HIGHEST) {
        sum->tally |= digits < 0 ? SUM_MINUS_INFINITE : SUM_INFINITE;
    } else if (!add_narrow(sum, digits, -exponent)) {
        if (widen(sum, room) < 0)
            return -1;
        add_to_limbs(sum->limbs, digits, exponent);
    }
    return 0;
}

static void count_term(struct sum *sum, int sign, bool real)
{
    sum->tally = (sum->tally + (uint64_t)(sign * SUM_TERM)) | (real ? SUM_REAL : 0);
}

int sum_add_number(struct sum *sum, const struct number *number, bool real, int sign, struct sum_room *room)
{
    const struct span parts[] = {number->fraction, number->whole};
    int64_t direction = number->negative ? -sign : sign, piece = 0, exponent = number->exponent, count = 0;
    count_term(sum, sign, real);
    for (size_t part = 0; part < COUNT_OF(parts); part++) {
        for (size_t i = parts[part].size; i-- > 0;) {
            uint8_t digit = (uint8_t)(parts[part].data[i] - '0');
            if (digit > 9)
                continue;
            piece += digit * (int64_t)sql_powers_of_ten[count++];
            if (count == PIECE_DIGITS) {
                if (sum_add_digits(sum, direction * piece, exponent, room) < 0)
                    return -1;
                exponent += count;
                piece = count = 0;
            }
        }
    }
    return sum_add_digits(sum, direction * piece, exponent, room);
}

/* The decimal that a real from 1e-4 up to 1e15 counts as. */
static int64_t usual_digits(double magnitude, int64_t *scale)
{
    uint64_t bits = load64(&magnitude), mantissa = (bits & ((1ULL << 52) - 1)) | 1ULL << 52;
    int power = (int)(bits >> 52) - 1023;
    *scale = sql_real_decimals(magnitude);
    double unit = (double)(int64_t)sql_powers_of_ten[*scale];
    int64_t digits = (int64_t)(magnitude * unit + 0.5);
    if ((double)digits / unit == magnitude)
        return digits;
    unsigned __int128 scaled = (unsigned __int128)(mantissa * 1000) * sql_powers_of_ten[*scale];
    *scale += 3;
    return (int64_t)(((scaled >> (51 - power)) + 1) >> 1);
}

int sum_add_real(struct sum *sum, double real, int sign, struct sum_room *room)
{
    double magnitude = fabs(real);
    if (likely(sign > 0 && magnitude >= SQL_USUAL_LOW && magnitude < SQL_USUAL_HIGH)) {
        int64_t scale, digits = usual_digits(magnitude, &scale);
        return sum_add_decimal(sum, real < 0 ? -digits : digits, scale, SUM_REAL, room);
    }
    if (sign < 0) {
        count_term(sum, -2, true);
        return sum_add_real(sum, -real, 1, room);
    }
    if (magnitude == 0 || isinf(magnitude)) {
        count_term(sum, 1, true);
        return sum_add_digits(sum, (real > 0) - (real < 0), HIGHEST + 1, room);
    }
    char text[SQL_NUMBER_MAX];
    struct number number;
    snprintf(text, sizeof text, "%.14e", real);
    if (strtod(text, nullptr) != real)
        snprintf(text, sizeof text, "%.17e", real);
    sql_scan_number(span_of(text), nullptr, &number);
    return sum_add_number(sum, &number, true, 1, room);
}

int sum_add_value(struct sum *sum, const struct sql_value *value, const struct type *style, int sign,
                  struct sum_room *room)
{
    struct number number;
    int64_t integer;
    switch (value->class) {
    case SQL_CLASS_NULL:
        return 0;
    case SQL_CLASS_INTEGER:
        if (sign > 0)
            return sum_add_decimal(sum, value->integer, 0, 0, room);
        count_term(sum, -2, false); /* -x is ~x + 1, which does not overflow */
        return sum_add_decimal(sum, ~value->integer, 0, 0, room) < 0 ? -1 : sum_add_digits(sum, 1, 0, room);
    case SQL_CLASS_REAL:
        return sum_add_real(sum, value->real, sign, room);
    default:
        if (!sql_scan_number(value->bytes, style, &number))
            return 1;
        bool whole = value->class == SQL_CLASS_TEXT && number.integral && number_to_integer(&number, &integer);
        return sum_add_number(sum, &number, !whole, sign, room);
    }
}

int sum_merge(struct sum *into, const struct sum *from, struct sum_room *room)
{
    if (!into->tally && !sum_is_wide(from)) {
        *into = *from;
        return 0;
    }
    into->tally = (into->tally + (from->tally & -(uint64_t)SUM_TERM)) | (from->tally & SUM_FLAGS);
    if (add_narrow(into, from->total, (int64_t)(from->tally & SUM_SCALE)))
        return 0;
    int64_t spread_out[SUM_LIMBS];
    if (!sum_is_wide(from))
        spread(spread_out, from);
    if (widen(into, room) < 0)
        return -1;
    for (size_t i = 0; i < SUM_LIMBS; i++)
        add_to_limb(into->limbs, i, sum_is_wide(from) ? from->limbs[i] : spread_out[i]);
    return 0;
}

/* Writes the digits of sign × limbs, or returns false if that is negative. */
static bool carry_all(const int64_t *limbs, int sign, int64_t *digits)
{
    int64_t carry = 0;
    for (size_t i = 0; i < SUM_LIMBS; i++) {
        int64_t limb = sign * limbs[i] + carry;
        carry = limb / LIMB - (limb % LIMB < 0);
        digits[i] = limb - carry * LIMB;
    }
    return carry >= 0;
}

/* Long division. A last digit that stands for any remainder keeps the rounding right. */
static double divide_limbs(const int64_t *limbs, uint64_t divisor)
{
    int64_t digits[SUM_LIMBS];
    char text[SUM_LIMBS * LIMB_DIGITS + 1], *end = text;
    bool negative = !carry_all(limbs, 1, digits) && carry_all(limbs, -1, digits);
    unsigned __int128 rest = 0;
    for (size_t i = SUM_LIMBS; i-- > 0; rest %= divisor) {
        rest = rest * LIMB + (uint64_t)digits[i];
        char padded[SQL_NUMBER_MAX];
        integer_print(padded, LIMB + (int64_t)(rest / divisor));
        end = mempcpy(end, padded + 1, LIMB_DIGITS);
    }
    *end++ = rest ? '1' : '0';
    return number_to_double(
        &(struct number){.negative = negative, .whole = {text, (size_t)(end - text)}, .exponent = LOWEST - 1});
}

static double divide(const struct sum *sum, uint64_t divisor)
{
    if (sum_is_wide(sum))
        return divide_limbs(sum->limbs, divisor);
    int scale = (int)(sum->tally & SUM_SCALE), low = MIN(scale, PIECE_DIGITS);
    unsigned __int128 above = sum->total < 0 ? -(unsigned __int128)sum->total : (unsigned __int128)sum->total;
    /* 10^scale is 5^scale and a shift. */
    unsigned __int128 below = (unsigned __int128)(sql_powers_of_ten[low] >> low) * divisor;
    for (int i = low; i < scale && !(below >> 72); i++)
        below *= 5;
    if (below >> 72) {
        int64_t limbs[SUM_LIMBS];
        spread(limbs, sum);
        return divide_limbs(limbs, divisor);
    }
    if (!above || !((above | below) >> 53))
        return (double)(int64_t)sum->total / (double)(int64_t)below / (double)(1LL << scale);
    int shift = above >> 64 ? __builtin_clzll((uint64_t)(above >> 64)) : 64 + __builtin_clzll((uint64_t)above);
    above <<= shift; /* so the quotient has at least 55 bits, and its last can stand for the remainder */
    unsigned __int128 quotient = above / below;
    double magnitude = ldexp((double)(quotient | (quotient * below != above)), -shift - scale);
    return sum->total < 0 ? -magnitude : magnitude;
}

bool sum_result(const struct sum *sum, enum aggregate_op aggregate, struct sql_value *out)
{
    uint64_t terms = sum->tally / SUM_TERM;
    if (!terms) {
        *out = aggregate == AGGREGATE_TOTAL ? sql_real(0) : (struct sql_value){};
    } else if (sum->tally & (SUM_INFINITE | SUM_MINUS_INFINITE)) {
        *out = sql_real((sum->tally & SUM_INFINITE ? INFINITY : 0) - (sum->tally & SUM_MINUS_INFINITE ? INFINITY : 0));
    } else if (aggregate != AGGREGATE_SUM || sum->tally & SUM_REAL) {
        *out = sql_real(divide(sum, aggregate == AGGREGATE_AVG ? terms : 1));
    } else {
        *out = sql_integer((int64_t)sum->total);
        return out->integer == sum->total;
    }
    return true;
}

int sum_refuse_overflow(struct error *err)
{
    error_format(err, ERANGE, "integer overflow in sum()");
    return error_hint(err, "total() gives the sum as a real");
}
