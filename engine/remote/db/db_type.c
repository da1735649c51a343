#include "engine/remote/db/db_type.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "engine/base/options.h"

static const struct {
    const char *names[6]; /* the first is the standard one */
    enum type_kind family;
    enum text_flavor flavor;
} kinds[DB_KIND_COUNT] = {
    [DB_TEXT] = {{"VARCHAR", "TEXT", "CHAR", "STRING", "CHARACTER VARYING"}, TYPE_TEXT, FLAVOR_PLAIN},
    [DB_INTEGER] = {{"BIGINT", "INTEGER", "INT", "SMALLINT"}, TYPE_INTEGER, FLAVOR_PLAIN},
    [DB_DECIMAL] = {{"NUMERIC", "DECIMAL"}, TYPE_NUMBER, FLAVOR_PLAIN},
    [DB_REAL] = {{"REAL"}, TYPE_NUMBER, FLAVOR_PLAIN},
    [DB_DOUBLE] = {{"DOUBLE PRECISION", "DOUBLE", "FLOAT"}, TYPE_NUMBER, FLAVOR_PLAIN},
    [DB_DATE] = {{"DATE"}, TYPE_DATE, FLAVOR_PLAIN},
    [DB_TIMESTAMP] = {{"TIMESTAMP", "DATETIME"}, TYPE_DATE, FLAVOR_PLAIN},
    [DB_INSTANT] = {{"TIMESTAMP"}, TYPE_DATE, FLAVOR_PLAIN},
    [DB_ZONED] = {{"TIMESTAMP WITH TIME ZONE"}, TYPE_DATE, FLAVOR_PLAIN},
    [DB_TIME] = {{"TIME"}, TYPE_TEXT, FLAVOR_PLAIN},
    [DB_INTERVAL] = {{"INTERVAL"}, TYPE_TEXT, FLAVOR_PLAIN},
    [DB_BOOLEAN] = {{"BOOLEAN"}, TYPE_TEXT, FLAVOR_BOOLEAN},
    [DB_BINARY] = {{"VARBINARY", "BINARY", "BLOB"}, TYPE_TEXT, FLAVOR_BINARY},
    [DB_JSON] = {{"JSON"}, TYPE_TEXT, FLAVOR_JSON},
    [DB_JSONB] = {{"JSONB"}, TYPE_TEXT, FLAVOR_JSON},
    [DB_UUID] = {{"UUID"}, TYPE_TEXT, FLAVOR_PLAIN},
    [DB_BITS] = {{"NUMERIC"}, TYPE_INTEGER, FLAVOR_PLAIN},
    [DB_AFFINITY] = {{""}, TYPE_NUMBER, FLAVOR_PLAIN},
    [DB_ANY] = {{""}, TYPE_TEXT, FLAVOR_PLAIN},
};

enum type_kind db_kind_family(enum db_kind kind)
{
    return kinds[kind].family;
}

static enum db_kind kind_named(const char *text, size_t length)
{
    for (enum db_kind kind = 0; length && kind < DB_KIND_COUNT; kind++)
        for (const char *const *name = kinds[kind].names; *name; name++)
            if (strlen(*name) == length && strncasecmp(*name, text, length) == 0)
                return kind;
    return DB_ANY;
}

struct db_type db_type_parse(const char *declared)
{
    const char *bracket = strchrnul(declared, '(');
    struct db_type type = db_type_of(kind_named(declared, (size_t)(bracket - declared)));
    if (*bracket && (type.kind == DB_TEXT || type.kind == DB_DECIMAL)) {
        char *end;
        long length = strtol(bracket + 1, &end, 10), scale = *end == ',' ? strtol(end + 1, nullptr, 10) : 0;
        if (length > 0 && length < DB_UNLIMITED && scale >= 0 && scale <= length) {
            type.length = (int32_t)length;
            type.scale = type.kind == DB_DECIMAL ? (int32_t)scale : DB_UNLIMITED;
        }
    }
    return type;
}

/* The words are those by which SQLite chooses an affinity, in its order, and then those that people use by custom. */
struct db_type db_type_in_sqlite(const char *declared, bool writing)
{
    static const struct {
        const char *word;
        enum db_kind read, written;
    } words[] = {{"INT", DB_INTEGER, DB_AFFINITY},     {"CHAR", DB_TEXT, DB_TEXT},
                 {"CLOB", DB_TEXT, DB_TEXT},           {"TEXT", DB_TEXT, DB_TEXT},
                 {"BLOB", DB_BINARY, DB_ANY},          {"REAL", DB_DOUBLE, DB_DOUBLE},
                 {"FLOA", DB_DOUBLE, DB_DOUBLE},       {"DOUB", DB_DOUBLE, DB_DOUBLE},
                 {"DATETIME", DB_TIMESTAMP, DB_ZONED}, {"TIMESTAMP", DB_TIMESTAMP, DB_ZONED},
                 {"DATE", DB_DATE, DB_ZONED},          {"BOOL", DB_INTEGER, DB_BOOLEAN}};
    if (!declared || !*declared)
        return db_type_of(DB_ANY);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasestr(declared, words[i].word))
            return db_type_of(writing ? words[i].written : words[i].read);
    return db_type_of(DB_AFFINITY);
}

struct type db_type_to_engine(const struct db_type *type)
{
    enum db_kind kind = type->kind;
    struct type out = {.kind = kinds[kind].family, .flavor = kinds[kind].flavor};
    out.has_zone = kind == DB_ZONED;
    out.has_time = out.kind == TYPE_DATE && kind != DB_DATE;
    const char *name = kinds[kind].names[0];
    if (kind == DB_DECIMAL && type->length != DB_UNLIMITED && type->scale >= 0 && type->scale <= type->length)
        snprintf(out.declared, sizeof out.declared, "NUMERIC(%d,%d)", type->length, type->scale);
    else if (kind == DB_TEXT && type->length != DB_UNLIMITED)
        snprintf(out.declared, sizeof out.declared, "VARCHAR(%d)", type->length);
    else
        snprintf(out.declared, sizeof out.declared, "%s", name);
    return out;
}

struct db_type db_type_from_engine(const struct type *type)
{
    static const enum db_kind by_flavor[] = {
        [FLAVOR_PLAIN] = DB_TEXT, [FLAVOR_BOOLEAN] = DB_BOOLEAN, [FLAVOR_JSON] = DB_JSON, [FLAVOR_BINARY] = DB_BINARY};
    struct db_type declared = db_type_parse(type->declared);
    enum type_kind family = kinds[declared.kind].family;
    switch (type->kind) {
    case TYPE_INTEGER:
        return family == TYPE_NUMBER ? declared : db_type_of(DB_INTEGER);
    case TYPE_NUMBER:
        return family == TYPE_NUMBER ? declared : db_type_of(DB_DECIMAL);
    case TYPE_DATE:
        if (type->has_zone || type->has_time)
            return db_type_of(type->has_zone ? DB_ZONED : DB_TIMESTAMP);
        return family == TYPE_DATE ? declared : db_type_of(DB_DATE);
    default: /* it may be a column of numbers or dates that only its server can read, as with Infinity */
        if (declared.kind != DB_ANY && kinds[declared.kind].flavor == type->flavor)
            return declared;
        return db_type_of(by_flavor[type->flavor]);
    }
}

const struct db_column *db_columns_find(const struct db_columns *columns, const char *name, struct error *err)
{
    const struct db_column *alike = nullptr;
    struct nearest nearest = {.typed = name};
    for (const struct db_column *column = columns->items; column < columns->items + columns->count; column++) {
        if (strcmp(column->name, name) == 0)
            return column;
        if (!alike && schema_names_match(column->name, name))
            alike = column;
    }
    for (uint32_t i = 0; !alike && i < columns->count; i++)
        nearest_offer(&nearest, columns->items[i].name);
    if (!alike) {
        error_set(err, EINVAL, "the table has no column '%s'", name);
        nearest_hint(&nearest, err);
    }
    return alike;
}
