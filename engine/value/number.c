/* Reading a number only finds its digits; they are turned into a value, or spelt again, on request. */
#include "engine/value/number.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "engine/value/spelling.h"

#define EXPONENT_DIGITS 4
/* No double's rounding depends on more than 768 digits and on whether any later one is not zero. */
#define DECIDING_DIGITS 780

/* The powers of ten that a double holds exactly. */
static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

/* Passes over a thousands separator and returns which kind it was, or 0. */
static char take_separator(struct spelling *rest, char mark)
{
    char next = spelling_peek(rest);
    if (next == (mark == '.' ? ',' : '.') || next == ' ' || next == '\'')
        return *rest->at++;
    if ((unsigned char)next < 0x80)
        return 0;
    if (spelling_take_text(rest, "\u00a0") || spelling_take_text(rest, "\u202f") || spelling_take_text(rest, "\u2009"))
        return ' ';
    return spelling_take_text(rest, "\u2019") ? '\'' : 0;
}

/* Digits alone, in groups of three, or grouped as in India (12,34,567). */
static bool take_whole(struct spelling *rest, char mark, struct span *whole)
{
    *whole = spelling_take_digits(rest);
    char separator = take_separator(rest, mark);
    if (!separator)
        return true;
    if (whole->size < 1 || whole->size > 3 || whole->data[0] == '0')
        return false;
    size_t step = spelling_take_digits(rest).size, last = step;
    if (step != 3 && !(step == 2 && separator == ',' && whole->size <= 2))
        return false;
    for (char next; (next = take_separator(rest, mark)); last = spelling_take_digits(rest).size)
        if (next != separator || last != step)
            return false;
    whole->size = (size_t)(rest->at - whole->data);
    return last == 3;
}

/* Passes over any sign, and returns whether it was a minus. */
static bool take_sign(struct spelling *rest)
{
    return !spelling_take(rest, '+') && (spelling_take(rest, '-') || spelling_take_text(rest, "\u2212"));
}

bool number_read(struct span text, char mark, struct number *out)
{
    if (!text.size)
        return false;
    struct spelling rest = {text.data, text.data + text.size};
    out->negative = take_sign(&rest);
    if (!take_whole(&rest, mark, &out->whole))
        return false;
    out->integral = rest.at == rest.end;
    out->fraction = spelling_take(&rest, mark) ? spelling_take_digits(&rest) : (struct span){rest.at, 0};
    out->exponent = -(int64_t)out->fraction.size;
    if (spelling_take(&rest, 'e') || spelling_take(&rest, 'E')) {
        bool negative = take_sign(&rest);
        int exponent;
        if (!spelling_take_integer(&rest, EXPONENT_DIGITS, &exponent))
            return false;
        out->exponent += negative ? -exponent : exponent;
    }
    return rest.at == rest.end && out->whole.size + out->fraction.size > 0;
}

bool number_parse(struct span cell, const struct type *type, struct number *out)
{
    return number_read(cell_spelling(cell), type->decimal_comma ? ',' : '.', out);
}

/* Copies up to `room` digits from the first that is not zero, and returns how many. *exponent is that of the last one
 * copied, and *inexact says whether any that was left out is not zero. */
static size_t significant_digits(const struct number *number, char *to, size_t room, int64_t *exponent, bool *inexact)
{
    const struct span parts[] = {number->whole, number->fraction};
    size_t count = 0;
    *exponent = number->exponent;
    *inexact = false;
    for (size_t part = 0; part < COUNT_OF(parts); part++) {
        for (size_t i = 0; i < parts[part].size; i++) {
            char digit = parts[part].data[i];
            if (!is_digit(digit) || (!count && digit == '0'))
                continue;
            if (count < room) {
                to[count++] = digit;
            } else {
                ++*exponent;
                *inexact |= digit != '0';
            }
        }
    }
    return count;
}

static uint64_t value_of(const char *digits, size_t count)
{
    uint64_t value = 0;
    for (size_t i = 0; i < count; i++)
        value = value * 10 + (uint64_t)(digits[i] - '0');
    return value;
}

int number_to_scaled(const struct number *number, int64_t scale, char *digits, int room)
{
    int64_t zeros;
    bool inexact;
    int count = (int)significant_digits(number, digits, (size_t)room, &zeros, &inexact);
    if (!count)
        return 0;
    for (zeros += scale; zeros < 0; zeros++)
        if (digits[--count] != '0') /* the first digit is not, so this ends */
            return -1;
    if (inexact || zeros > room - count)
        return -1;
    memset(digits + count, '0', (size_t)zeros);
    return count + (int)zeros;
}

bool number_to_integer(const struct number *number, int64_t *out)
{
    char digits[19];
    int count = number_to_scaled(number, 0, digits, sizeof digits);
    uint64_t value = count < 0 ? UINT64_MAX : value_of(digits, (size_t)count);
    if (value > (uint64_t)INT64_MAX + number->negative)
        return false;
    *out = (int64_t)(number->negative ? 0 - value : value);
    return true;
}

double number_to_double(const struct number *number)
{
    char text[DECIDING_DIGITS + 32];
    int64_t exponent;
    bool inexact;
    size_t count = significant_digits(number, text, DECIDING_DIGITS, &exponent, &inexact);
    double value = 0;
    if (count <= 15 && llabs(exponent) < (int64_t)COUNT_OF(powers)) { /* two exact operands, so one rounding */
        value = (double)value_of(text, count);
        value = exponent < 0 ? value / powers[-exponent] : value * powers[exponent];
    } else if (count) {
        text[count++] = inexact ? '1' : '0';
        text[count++] = 'e';
        *integer_print(text + count, exponent - 1) = '\0';
        value = strtod(text, nullptr);
    }
    return number->negative ? -value : value;
}

char *number_print(char *to, const struct number *number)
{
    if (number->negative)
        *to++ = '-';
    const char *start = to;
    for (size_t i = 0; i < number->whole.size; i++)
        if (is_digit(number->whole.data[i]) && (to > start || number->whole.data[i] != '0'))
            *to++ = number->whole.data[i];
    if (to == start)
        *to++ = '0';
    if (number->fraction.size) {
        *to++ = '.';
        to = mempcpy(to, number->fraction.data, number->fraction.size);
    }
    int64_t exponent = number->exponent + (int64_t)number->fraction.size;
    if (exponent) {
        *to++ = 'e';
        to = integer_print(to, exponent);
    }
    return to;
}

char *integer_print(char *to, int64_t value)
{
    uint64_t rest = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    if (value < 0)
        *to++ = '-';
    char *end = to + 1;
    for (uint64_t bound = 10; rest >= bound; bound *= 10) /* 10^19 still fits, and no value reaches it */
        end++;
    char *at = end;
    for (; rest >= 10; rest /= 100)
        two_digits_print(at -= 2, (unsigned)(rest % 100));
    if (at > to)
        *to = (char)('0' + rest);
    return end;
}

/* Most values were typed with few digits. Scaling finds those exactly, ten times as fast as printf. Else nullptr. */
static char *print_short_real(char *to, double size, bool single)
{
    for (size_t decimals = 0; size * powers[decimals] < (single ? 1e7 : 1e15) && decimals <= 10; decimals++) {
        int64_t digits = (int64_t)(size * powers[decimals] + 0.5), unit = (int64_t)powers[decimals];
        double back = (double)digits / powers[decimals];
        if ((single ? (float)back : back) != size)
            continue;
        char *point = integer_print(to, digits / unit);
        char *end = integer_print(point, decimals ? unit + digits % unit : 10); /* the 1 keeps leading zeros */
        *point = '.';
        return end;
    }
    return nullptr;
}

static char *print_real(char *to, double value, bool single)
{
    if (isnan(value))
        return mempcpy(to, "NaN", 3);
    if (signbit(value))
        *to++ = '-';
    double size = fabs(value);
    if (isinf(size))
        return mempcpy(to, "Infinity", 8);
    char *end = size >= 1e-4 || size == 0 ? print_short_real(to, size, single) : nullptr;
    if (end)
        return end;
    bool subnormal = size < (single ? FLT_MIN : DBL_MIN);
    for (int digits = subnormal ? 1 : single ? FLT_DIG : DBL_DIG;; digits++) {
        end = to + snprintf(to, REAL_TEXT_MAX - 1, "%.*g", digits, size);
        if (digits == DBL_DECIMAL_DIG || (single ? strtof(to, nullptr) : strtod(to, nullptr)) == size)
            return strpbrk(to, ".e") ? end : mempcpy(end, ".0", 2);
    }
}

char *double_print(char *to, double value)
{
    return print_real(to, value, false);
}

char *float_print(char *to, float value)
{
    return print_real(to, value, true);
}
