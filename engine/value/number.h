/* Numbers as people write them, read exactly. */
#ifndef ROWFS_NUMBER_H
#define ROWFS_NUMBER_H
#include "engine/value/schema.h"

/* ±digits × 10^exponent, where the digits are those of `whole` and then `fraction`. Both point into the cell;
 * `whole` may hold thousands separators, which are to be passed over. */
struct number {
    bool negative;
    struct span whole, fraction;
    int64_t exponent; /* of the last digit */
    bool integral;    /* written with no decimal mark and no exponent */
};

/* Reads a cell, quoted or not, in the type's style. Leading zeros are taken. False if it is no number, which in
 * an integer or number column means that it is null. */
bool number_parse(struct span cell, const struct type *type, struct number *out);
/* The same for a value outside a cell, with the decimal mark given: '.' or ','. */
bool number_read(struct span text, char mark, struct number *out);
/* False unless the number is whole and fits. */
bool number_to_integer(const struct number *number, int64_t *out);
/* Writes the digits of the number times 10^scale, without sign or leading zeros, and returns how many. Returns -1 if
 * that is not whole, or has more than `room` digits. */
int number_to_scaled(const struct number *number, int64_t scale, char *digits, int room);
/* Correctly rounded. */
double number_to_double(const struct number *number);
/* Writes it as JSON and SQL spell numbers, with every digit, in at most the cell's size + 2 bytes. Returns the end. */
char *number_print(char *to, const struct number *number);
/* Writes at most 20 bytes, and returns the end. */
char *integer_print(char *to, int64_t value);

/* The fewest digits that read back as the same value, in at most REAL_TEXT_MAX bytes: 1.5, 100.0, 1e+22, NaN,
 * -Infinity. Each returns the end. */
#define REAL_TEXT_MAX 32
char *double_print(char *to, double value);
char *float_print(char *to, float value);

/* Writes a value below 100 as two digits, and returns the end. */
ALWAYS_INLINE char *two_digits_print(char *to, unsigned value)
{
    to[0] = (char)('0' + value / 10);
    to[1] = (char)('0' + value % 10);
    return to + 2;
}

/* The value of the 1 to 8 digits that end at `end`. Reads the 8 bytes before end. */
ALWAYS_INLINE uint64_t digits_value(const char *end, size_t count)
{
    if (count - 1 >= 8)
        unreachable();
    uint64_t word = load64(end - 8) & (UINT64_C(0x0f0f0f0f0f0f0f0f) << (64 - 8 * count));
    word = (word * 2561) >> 8 & 0x00ff00ff00ff00ff;
    word = (word * 6553601) >> 16 & 0x0000ffff0000ffff;
    return (word * 42949672960001) >> 32;
}

/* A cell of a plain integer column that is not null. It must lie in a chunk or other block with slack. */
ALWAYS_INLINE int64_t integer_parse_plain(struct span cell)
{
    bool negative = cell.data[0] == '-';
    size_t count = cell.size - negative;
    const char *end = cell.data + cell.size;
    uint64_t value = digits_value(end, MIN(count, 8));
    if (count > 8)
        value += digits_value(end - 8, MIN(count - 8, 8)) * 100000000;
    if (unlikely(count > 16))
        value += digits_value(end - 16, count - 16) * 10000000000000000;
    return negative ? -(int64_t)value : (int64_t)value;
}

/* Whether a cell of a number column, which is not empty, has only digits and a point after its sign. Most do, even in
 * a column that is not plain. */
static inline bool number_looks_plain(struct span cell, const struct type *type)
{
    bool plain = !type->decimal_comma && (uint8_t)(cell.data[cell.size - 1] - '0') <= 9;
    for (size_t i = cell.data[0] == '-'; !type->plain && i < cell.size; i++)
        plain &= (uint8_t)(cell.data[i] - '0') <= 9 || cell.data[i] == '.';
    return plain;
}
#endif
