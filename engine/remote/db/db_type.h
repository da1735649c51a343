/* The types of a server's columns, in terms common to all servers. */
#ifndef ROWFS_DB_TYPE_H
#define ROWFS_DB_TYPE_H
#include "engine/value/schema.h"

enum db_kind {
    DB_TEXT, /* and whatever else travels as text */
    DB_INTEGER,
    DB_DECIMAL,
    DB_REAL,
    DB_DOUBLE,
    DB_DATE,
    DB_TIMESTAMP, /* with no zone */
    DB_INSTANT,   /* with no zone, on a server that has none: it holds UTC */
    DB_ZONED,
    DB_TIME,
    DB_INTERVAL,
    DB_BOOLEAN,
    DB_BINARY,
    DB_JSON,
    DB_JSONB,
    DB_UUID,
    DB_BITS,     /* MySQL's BIT: a whole number that the server takes and gives as bytes */
    DB_AFFINITY, /* SQLite's numeric columns: a number is kept as an integer or a double, and the rest as text */
    DB_ANY,      /* SQLite's columns with no type */
    DB_KIND_COUNT,
};

#define DB_UNLIMITED INT32_MAX
#define DB_UNSIGNED_DIGITS 20 /* of 64 bits, which only a decimal holds */

struct db_type {
    enum db_kind kind;
    int32_t length;                              /* characters of text, digits of a decimal */
    int32_t scale;                               /* digits after the point, of a number or of seconds */
    enum { DB_EXACT, DB_TRIMS, DB_BLANKS } loss; /* it drops trailing spaces, or takes the empty string for null */
};

struct db_column {
    const char *name;
    struct db_type type;
};

struct db_columns {
    struct db_column *items;
    uint32_t count;
};

/* By its exact name, or else ignoring case. Fails with the nearest name as a hint. */
const struct db_column *db_columns_find(const struct db_columns *columns, const char *name, struct error *err);

static inline struct db_type db_type_of(enum db_kind kind)
{
    return (struct db_type){kind, DB_UNLIMITED, DB_UNLIMITED, DB_EXACT};
}

/* Reads a type as SQL spells it, such as NUMERIC(30,2). An unknown one is DB_ANY. */
struct db_type db_type_parse(const char *declared);
/* What a column of SQLite so declared (perhaps nullptr) is expected to give, or does with what is written to it. */
struct db_type db_type_in_sqlite(const char *declared, bool writing);
/* How the engine reads such a column's values. */
struct type db_type_to_engine(const struct db_type *type);
/* The type that suits an engine column in a new table. */
struct db_type db_type_from_engine(const struct type *type);
/* TYPE_INTEGER, TYPE_NUMBER, TYPE_DATE or TYPE_TEXT. */
enum type_kind db_kind_family(enum db_kind kind);
#endif
