/* Between cells and SQL values. */
#include "engine/value/sql_value.h"

#include <float.h>

#include "engine/value/date.h"
#include "engine/value/sql_convert.h"

#define EVERY_BYTE(byte) (0x0101010101010101ULL * (byte))

/* Eight hex digits at a time, with each nibble in a byte of its own. */
static void write_hex(char *to, uint32_t bits)
{
    uint64_t word = bits;
    word = (word | word << 16) & 0x0000ffff0000ffff;
    word = (word | word << 8) & 0x00ff00ff00ff00ff;
    word = (word | word << 4) & EVERY_BYTE(15);
    uint64_t letters = (word + EVERY_BYTE(6)) >> 4 & EVERY_BYTE(1);
    store64(to, __builtin_bswap64(word + EVERY_BYTE('0') + letters * ('a' - '0' - 10)));
}

static uint32_t read_hex(const char *from)
{
    uint64_t word = __builtin_bswap64(load64(from));
    word = (word & EVERY_BYTE(15)) + (word >> 6 & EVERY_BYTE(1)) * 9;
    word = (word | word >> 4) & 0x00ff00ff00ff00ff;
    word = (word | word >> 8) & 0x0000ffff0000ffff;
    return (uint32_t)(word | word >> 16);
}

static struct sql_value read_tagged(struct span cell, char *scratch)
{
    struct span tagged = cell_decode(cell, scratch), rest = {tagged.data + 1, tagged.size - 1};
    struct sql_value value = {.class = SQL_CLASS_REAL};
    switch (tagged.data[0]) {
    case 'r':
        store64(&value.real, (uint64_t)read_hex(rest.data) << 32 | read_hex(rest.data + 8));
        return value;
    case 't':
        return sql_text(rest);
    case 'b':
        return (struct sql_value){.class = SQL_CLASS_BLOB, .bytes = rest};
    default: {
        bool negative = tagged.data[0] == '-';
        uint64_t magnitude = 0;
        for (size_t i = negative; i < tagged.size; i++)
            magnitude = magnitude * 10 + (uint64_t)(tagged.data[i] - '0');
        return sql_integer((int64_t)(negative ? -magnitude : magnitude));
    }
    }
}

/* Both operands of the division are exact, so the quotient is correctly rounded. */
static double read_short_decimal(struct span cell)
{
    bool negative = cell.data[0] == '-';
    int64_t digits = 0;
    size_t places = 0;
    for (size_t i = negative; i < cell.size; i++) {
        if (cell.data[i] == '.')
            places = cell.size - i - 1;
        else
            digits = digits * 10 + (cell.data[i] - '0');
    }
    double magnitude = (double)digits / (double)(int64_t)sql_powers_of_ten[places];
    return negative ? -magnitude : magnitude;
}

struct sql_value sql_value_read(struct span cell, const struct type *type, char *scratch)
{
    const struct sql_value null = {};
    struct number number;
    struct date date;
    int64_t integer;
    if (!cell.size)
        return null;
    switch (type->kind) {
    case TYPE_INTEGER:
    case TYPE_NUMBER:
        if (type->kind == TYPE_NUMBER && cell.size <= DBL_DIG && number_looks_plain(cell, type))
            return sql_real(read_short_decimal(cell));
        if (!number_parse(cell, type, &number))
            return null;
        if (type->kind == TYPE_INTEGER && number_to_integer(&number, &integer))
            return sql_integer(integer);
        return sql_real(number_to_double(&number));
    case TYPE_DATE:
        if (type->plain)
            return sql_text(cell);
        if (!date_parse(cell, type, &date))
            return null;
        return sql_text((struct span){scratch, (size_t)(date_print(scratch, &date) - scratch)});
    case TYPE_ANY:
        return read_tagged(cell, scratch);
    default:
        return (struct sql_value){.class = type->flavor == FLAVOR_BINARY ? SQL_CLASS_BLOB : SQL_CLASS_TEXT,
                                  .bytes = cell_decode(cell, scratch)};
    }
}

size_t sql_value_bound(const struct sql_value *value)
{
    return sql_class_has_bytes(value->class) ? CELL_BOUND(value->bytes.size) + 1 : SQL_NUMBER_MAX;
}

static char *write_tagged_bytes(char *to, char tag, struct span bytes)
{
    char *end = bytes.size ? cell_encode(to + 1, bytes) : to + 1;
    bool quoted = bytes.size && to[1] == '"';
    to[0] = '"';
    to[quoted] = tag;
    return end;
}

char *sql_value_write(char *to, const struct sql_value *value)
{
    if (sql_class_has_bytes(value->class))
        return write_tagged_bytes(to, value->class == SQL_CLASS_TEXT ? 't' : 'b', value->bytes);
    if (value->class != SQL_CLASS_REAL)
        return sql_value_print(to, value);
    uint64_t bits = load64(&value->real);
    *to = 'r';
    write_hex(to + 1, (uint32_t)(bits >> 32));
    write_hex(to + 9, (uint32_t)bits);
    return to + 17;
}

char *sql_value_print(char *to, const struct sql_value *value)
{
    if (value->class == SQL_CLASS_NULL)
        return to;
    return sql_class_has_bytes(value->class) ? cell_encode(to, value->bytes) : sql_print_number(to, value);
}

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* Exact, though neither type holds all of the other. */
static int compare_integer_with_real(int64_t integer, double real)
{
    if (real >= 0x1p63 || real < -0x1p63)
        return real < 0 ? 1 : -1;
    int64_t whole = (int64_t)real;
    return integer != whole ? ORDER(integer, whole) : ORDER((double)whole, real);
}

int sql_value_compare(const struct sql_value *a, const struct sql_value *b)
{
    if (a->class == SQL_CLASS_INTEGER && b->class == SQL_CLASS_REAL)
        return compare_integer_with_real(a->integer, b->real);
    if (a->class == SQL_CLASS_REAL && b->class == SQL_CLASS_INTEGER)
        return -compare_integer_with_real(b->integer, a->real);
    if (a->class != b->class || a->class == SQL_CLASS_NULL)
        return ORDER(a->class, b->class);
    if (sql_class_has_bytes(a->class))
        return span_compare(a->bytes, b->bytes);
    return a->class == SQL_CLASS_INTEGER ? ORDER(a->integer, b->integer) : ORDER(a->real, b->real);
}

int sql_value_refuse_text(struct span text, const char *column, struct error *err)
{
    if (column)
        error_format(err, EINVAL, "column '%s' is used as a number, but holds '%.*s'", column, SPAN_ARGS(text));
    else
        error_format(err, EINVAL, "'%.*s' is used as a number, but is none", SPAN_ARGS(text));
    return error_hint(err, "if it stands for a missing value, list it in the dataset's \"null\" option");
}

struct type sql_value_result_type(unsigned classes)
{
    switch (classes & ~(1U << SQL_CLASS_NULL)) {
    case 0:
        return (struct type){.kind = TYPE_EMPTY};
    case 1 << SQL_CLASS_INTEGER:
        return (struct type){.kind = TYPE_INTEGER};
    case 1 << SQL_CLASS_REAL:
    case 1 << SQL_CLASS_INTEGER | 1 << SQL_CLASS_REAL:
        return (struct type){.kind = TYPE_NUMBER};
    default:
        return (struct type){.kind = TYPE_TEXT, .flavor = classes & 1 << SQL_CLASS_BLOB ? FLAVOR_BINARY : FLAVOR_PLAIN};
    }
}
