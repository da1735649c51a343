/* Columns and their types. A type says how a column's cells are to be read; it never changes their text. */
#ifndef ROWFS_SCHEMA_H
#define ROWFS_SCHEMA_H
#include "engine/base/arena.h"

#define SCHEMA_MAX_COLUMNS 10000

enum type_kind {
    TYPE_EMPTY, /* no value seen: it takes on the type of whatever it meets, and is shown as text */
    TYPE_INTEGER,
    TYPE_NUMBER,
    TYPE_DATE,
    TYPE_TEXT,
    TYPE_ANY, /* a computed SQL value, tagged (sql_value.h); only between the operators of one query */
};

/* What a typed source knew about a text column, so that typed outputs can give it back. */
enum text_flavor {
    FLAVOR_PLAIN,
    FLAVOR_BOOLEAN, /* true and false */
    FLAVOR_JSON,    /* each value is JSON text */
    FLAVOR_BINARY,  /* raw bytes, which need not be UTF-8 */
};

struct type { /* plain data, copied freely; all zero is TYPE_EMPTY */
    enum type_kind kind;
    enum text_flavor flavor;
    /* Of a text column: TYPE_NUMBER or TYPE_DATE if most values are, else TYPE_EMPTY. Holds only under USE_ORDER. */
    enum type_kind mostly;
    /* Every cell is null (no bytes) or has the one usual spelling, so fast paths apply: -?digits of at most 18
     * digits with no leading zero and no -0; the same with an optional point and decimals (18 digits in all, and
     * -0.0 may occur); YYYY-MM-DD. */
    bool plain;
    bool decimal_comma;   /* 1.200,5 */
    bool day_first;       /* 31/12/2020 */
    bool ambiguous;       /* the values fit two readings that differ, and no option chose one */
    bool any_style;       /* no cell depends on decimal_comma or day_first */
    bool clashing;        /* text, because type_unify met numbers or dates in two styles: see column_check_use */
    bool long_digits;     /* some number may not survive a double, or some time is finer than a microsecond */
    bool has_time;        /* some date has a time of day */
    bool has_zone;        /* some time has a zone */
    char date_format[48]; /* the user's, or empty */
    char declared[32];    /* a typed source's own type in standard SQL, such as NUMERIC(30,2), or empty */
};

struct column {
    const char *name; /* unique within its schema, except in a SQL result */
    bool unnamed;     /* the name is only its position: c1, c2… */
    bool provisional; /* the type is a guess from a sample */
    struct type type;
};

struct schema {
    struct column *columns;
    uint32_t count;
    struct schema_room *room; /* schema_add's own; nullptr in a schema made by hand */
};

/* How much a result depends on a column's type. Each level includes those before it. */
enum use {
    USE_TEXT,     /* cells are only carried; a wrong guess is corrected with no redo */
    USE_EQUALITY, /* they are compared among themselves: the type must hold, but may be ambiguous */
    USE_VALUE,    /* their values count: an ambiguous reading fails the run */
    USE_ORDER,    /* they are ordered: `mostly` must hold too */
};

/* "integer", "number", "date" or "text". */
const char *type_name(const struct type *type);
bool type_equal(const struct type *a, const struct type *b);
/* The type of a column that holds the cells of both. */
struct type type_unify(const struct type *a, const struct type *b);
/* Call for each wanted column whose type came from type_unify. Fails if its inputs spell values in clashing styles
 * and the use goes beyond USE_TEXT, since no one reading is right for all of its cells. */
int column_check_use(const struct column *column, enum use use, struct error *err);

/* Whether two names are the same, ignoring case and outer spaces. */
bool schema_names_match(const char *a, const char *b);
/* The column with this name (exact, else ignoring case and outer spaces), or -1. */
int schema_find(const struct schema *schema, const char *name);
/* Appends a copy of *column, name included; a name already taken gets the first free _2, _3… */
int schema_add(struct schema *schema, struct arena *arena, const struct column *column, struct error *err);
/* What users see: [{"name":…,"type":…}], with "provisional":true where it applies. */
json_t *schema_describe(const struct schema *schema);
/* The whole schema, to be stored with a result and loaded again. */
json_t *schema_save(const struct schema *schema);
int schema_load(struct schema *schema, struct arena *arena, const json_t *saved, struct error *err);
#endif
