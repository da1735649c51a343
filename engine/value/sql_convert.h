/* SQLite's conversions between the classes of values. None takes a null. */
#ifndef ROWFS_SQL_CONVERT_H
#define ROWFS_SQL_CONVERT_H
#include "engine/value/number.h"
#include "engine/value/sql_value.h"

/* The room that printing a number needs, which is more than it leaves. */
#define SQL_NUMBER_MAX 48

/* The powers that fit 64 bits. As doubles they are exact too. */
extern const uint64_t sql_powers_of_ten[20];

/* The reals that print with no exponent. */
#define SQL_USUAL_LOW 1e-4
#define SQL_USUAL_HIGH 1e15

/* How many of such a real's first 15 digits follow the point, zeros before them included: from 0 to 18. */
static inline int sql_real_decimals(double magnitude)
{
    static const double powers[] = {1e-4, 1e-3, 1e-2, 1e-1, 1,    1e1,  1e2,  1e3,  1e4,  1e5,
                                    1e6,  1e7,  1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    int power =
        ((int)(load64(&magnitude) >> 52) - 1023) * 1233 >> 12; /* 1233 / 4096 is log10(2): right, or one short */
    return 14 - power - (magnitude >= powers[power + 5]);
}

/* Prints an INTEGER, or a REAL with 15 digits. Returns the end. */
char *sql_print_number(char *to, const struct sql_value *number);

/* Finds the digits of text that is wholly a number: as SQL spells them, or else in the style of `type`, unless that
 * is nullptr. */
bool sql_scan_number(struct span text, const struct type *type, struct number *out);

/* These read as much of a text or blob as looks like a number, and take nothing for 0. */
struct sql_value sql_to_number(const struct sql_value *value);
double sql_to_real(const struct sql_value *value);
/* Truncates, and saturates. */
int64_t sql_to_integer(const struct sql_value *value);

/* Whether a real is a whole number that an INTEGER can hold. */
static inline bool sql_real_is_integer(double real)
{
    return real >= -0x1p63 && real < 0x1p63 && (double)(int64_t)real == real;
}
#endif
