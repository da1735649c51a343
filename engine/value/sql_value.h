/* Cells as SQL sees them, and computed values as cells.
 *
 * A TYPE_ANY cell keeps a value's class and every bit of it: an integer is its digits, a real is 'r' and 16 hex
 * digits, text is 't' and its bytes, a blob is 'b' and its bytes. The whole is quoted where cell.h asks for it. */
#ifndef ROWFS_SQL_VALUE_H
#define ROWFS_SQL_VALUE_H
#include <math.h>

#include "engine/base/cell.h"
#include "engine/value/schema.h"

enum sql_class { SQL_CLASS_NULL, SQL_CLASS_INTEGER, SQL_CLASS_REAL, SQL_CLASS_TEXT, SQL_CLASS_BLOB };

struct sql_value {
    enum sql_class class;
    union {
        int64_t integer;
        double real;
        struct span bytes;
    };
};

static inline struct sql_value sql_integer(int64_t integer)
{
    return (struct sql_value){.class = SQL_CLASS_INTEGER, .integer = integer};
}

/* As in SQLite, what is not a number is null. */
static inline struct sql_value sql_real(double real)
{
    return (struct sql_value){.class = isnan(real) ? SQL_CLASS_NULL : SQL_CLASS_REAL, .real = real};
}

static inline struct sql_value sql_text(struct span text)
{
    return (struct sql_value){.class = SQL_CLASS_TEXT, .bytes = text};
}

static inline bool sql_class_is_number(enum sql_class class)
{
    return class == SQL_CLASS_INTEGER || class == SQL_CLASS_REAL;
}

static inline bool sql_class_has_bytes(enum sql_class class)
{
    return class >= SQL_CLASS_TEXT;
}

/* Integers are INTEGER, numbers REAL, dates ISO text, and binary a BLOB. The bytes point into the cell or into
 * scratch, which holds cell.size + DATE_ISO_MAX bytes. */
struct sql_value sql_value_read(struct span cell, const struct type *type, char *scratch);
/* The most bytes that either writer below takes. */
size_t sql_value_bound(const struct sql_value *value);
/* Write a cell and return its end: tagged for a TYPE_ANY column, or as SQLite prints it, for a result. */
char *sql_value_write(char *to, const struct sql_value *value);
char *sql_value_print(char *to, const struct sql_value *value);
/* SQLite's order: null, numbers, text, blobs. */
int sql_value_compare(const struct sql_value *a, const struct sql_value *b);

/* Reads text that is wholly a number as SQL spells them, apart from spaces around it, as an INTEGER or a REAL. */
bool sql_value_parse_number(struct span text, struct sql_value *out);
/* The same for a value of a text column, which may also be written in the type's style, as 1,200.5 is. */
bool sql_value_parse_written(struct span text, const struct type *type, struct sql_value *out);
/* Fails for text that had to be a number, naming the `null` option. `column` may be nullptr. */
int sql_value_refuse_text(struct span text, const char *column, struct error *err);
/* The type of a result column in which these classes were printed: bit 1 << class for each. */
struct type sql_value_result_type(unsigned classes);
#endif
