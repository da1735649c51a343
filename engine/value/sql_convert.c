/* Text to numbers and back, as SQLite does it, except that reading is always correctly rounded. */
#include "engine/value/sql_convert.h"

#include <sqlite3.h>

#define REAL_DIGITS 15
#define EXPONENT_CAP 1000000000

const uint64_t sql_powers_of_ten[20] = {1,    1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,
                                        1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19};

/* Rounds a real from 1e-4 up to 1e15 to 15 digits, of which `decimals` follow the point. SQLite rounds in long double
 * arithmetic, so near a tie only SQLite knows its answer, and this gives up. */
static bool round_to_digits(double magnitude, uint64_t *digits, int *decimals)
{
    uint64_t bits = load64(&magnitude), mantissa = (bits & ((1ULL << 52) - 1)) | 1ULL << 52;
    int shift = 1023 + 52 - (int)(bits >> 52);
    *decimals = sql_real_decimals(magnitude);
    unsigned __int128 scaled = (unsigned __int128)mantissa * sql_powers_of_ten[*decimals];
    uint64_t in_256ths = (uint64_t)((scaled << 8) >> shift), rest = in_256ths & 255;
    *digits = (in_256ths + 128) >> 8;
    return rest != 127 && rest != 128 && *digits < sql_powers_of_ten[REAL_DIGITS];
}

/* The eight digits of a value below 10^8, one in each byte, first digit first. Each step halves every lane. */
static uint64_t spread_digits(uint64_t value)
{
    uint64_t fours = value / 10000 | value % 10000 << 32;
    uint64_t hundreds = fours * 5243 >> 19 & 0x0000007f0000007f, pairs = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = pairs * 103 >> 10 & 0x000f000f000f000f;
    return tens | (pairs - tens * 10) << 8;
}

/* Copies whole words, so that no branch depends on the digits. */
static char *print_decimal(char *to, uint64_t digits, int decimals)
{
    enum { PADDED = 24 };
    const uint64_t zeros = 0x3030303030303030;
    uint64_t high = spread_digits(digits / 100000000), low = spread_digits(digits % 100000000);
    const uint64_t text[6] = {zeros, high + zeros, low + zeros, zeros, zeros, zeros};
    int trailing_zeros = low ? __builtin_clzll(low) / 8 : 8 + __builtin_clzll(high) / 8;
    int whole = MAX(REAL_DIGITS - decimals, 1);
    const char *point = (const char *)text + PADDED - decimals;
    memcpy(to, point - whole, 16);
    to[whole] = '.';
    memcpy(to + whole + 1, point, 24);
    return to + whole + 1 + MAX(decimals - trailing_zeros, 1);
}

char *sql_print_number(char *to, const struct sql_value *number)
{
    if (number->class == SQL_CLASS_INTEGER)
        return integer_print(to, number->integer);
    double magnitude = fabs(number->real);
    uint64_t digits;
    int decimals;
    if (magnitude == 0)
        return mempcpy(to, "0.0", 3);
    if (magnitude < SQL_USUAL_LOW || magnitude >= SQL_USUAL_HIGH || !round_to_digits(magnitude, &digits, &decimals))
        return to + strlen(sqlite3_snprintf(SQL_NUMBER_MAX, to, "%!.15g", number->real));
    *to = '-';
    return print_decimal(to + (number->real < 0), digits, decimals);
}

static const char *skip_spaces(const char *at, const char *end)
{
    while (at < end && (*at == ' ' || (*at >= '\t' && *at <= '\r')))
        at++;
    return at;
}

static struct span take_digits(const char **at, const char *end)
{
    const char *start = *at;
    while (*at < end && **at >= '0' && **at <= '9')
        ++*at;
    return (struct span){start, (size_t)(*at - start)};
}

/* Passes over a sign, and returns whether it was a minus. */
static bool take_sign(const char **at, const char *end)
{
    return *at < end && (**at == '-' || **at == '+') && *(*at)++ == '-';
}

static bool take_exponent(const char **at, const char *end, int64_t *exponent)
{
    if (*at == end || (**at | 0x20) != 'e')
        return false;
    const char *next = *at + 1;
    bool negative = take_sign(&next, end);
    struct span digits = take_digits(&next, end);
    int64_t value = 0;
    for (size_t i = 0; i < digits.size; i++)
        value = MIN(value * 10 + (digits.data[i] - '0'), EXPONENT_CAP);
    *exponent += negative ? -value : value;
    *at = digits.size ? next : *at;
    return digits.size;
}

/* Reads the number that text starts with, or else 0. Returns whether there was one, and nothing else. */
static bool scan_prefix(struct span text, struct number *out)
{
    const char *end = text.data + text.size, *at = skip_spaces(text.data, end);
    *out = (struct number){.negative = take_sign(&at, end), .integral = true};
    out->whole = take_digits(&at, end);
    bool has_point = at < end && *at == '.';
    at += has_point;
    out->fraction = take_digits(&at, end);
    out->exponent = -(int64_t)out->fraction.size;
    if (!out->whole.size && !out->fraction.size) {
        out->whole = span_of("0");
        return false;
    }
    out->integral = !take_exponent(&at, end, &out->exponent) && !has_point;
    return skip_spaces(at, end) == end;
}

bool sql_scan_number(struct span text, const struct type *type, struct number *out)
{
    if (!(type && type->decimal_comma) && scan_prefix(text, out))
        return true;
    return type && number_read(text, type->decimal_comma ? ',' : '.', out);
}

static struct sql_value value_of(const struct number *number)
{
    int64_t integer;
    return number->integral && number_to_integer(number, &integer) ? sql_integer(integer)
                                                                   : sql_real(number_to_double(number));
}

bool sql_value_parse_written(struct span text, const struct type *type, struct sql_value *out)
{
    struct number number;
    if (!sql_scan_number(text, type, &number))
        return false;
    *out = value_of(&number);
    return true;
}

bool sql_value_parse_number(struct span text, struct sql_value *out)
{
    return sql_value_parse_written(text, nullptr, out);
}

struct sql_value sql_to_number(const struct sql_value *value)
{
    if (sql_class_is_number(value->class))
        return *value;
    struct number number;
    scan_prefix(value->bytes, &number);
    return value_of(&number);
}

double sql_to_real(const struct sql_value *value)
{
    struct sql_value number = sql_to_number(value);
    return number.class == SQL_CLASS_REAL ? number.real : (double)number.integer;
}

int64_t sql_to_integer(const struct sql_value *value)
{
    if (value->class == SQL_CLASS_INTEGER)
        return value->integer;
    if (value->class == SQL_CLASS_REAL)
        return value->real >= 0x1p63 ? INT64_MAX : value->real <= -0x1p63 ? INT64_MIN : (int64_t)value->real;
    struct number number;
    int64_t integer;
    scan_prefix(value->bytes, &number);
    number.fraction.size = 0; /* '1e3' is 1 */
    number.exponent = 0;
    if (!number.whole.size)
        return 0;
    return number_to_integer(&number, &integer) ? integer : number.negative ? INT64_MIN : INT64_MAX;
}
