/* ODBC's type codes, to and from ours. */
#include "engine/remote/db/odbc_host.h"

/* The first row for a code says how it is read. The first for a kind that a driver has gives its name in new tables. */
static const struct {
    SQLSMALLINT code;
    enum db_kind kind;
    enum { NAME_PLAIN, NAME_SIZED, NAME_UNUSED } name;
} codes[] = {
    {SQL_BIGINT, DB_INTEGER, NAME_PLAIN},
    {SQL_INTEGER, DB_INTEGER, NAME_UNUSED},
    {SQL_SMALLINT, DB_INTEGER, NAME_UNUSED},
    {SQL_TINYINT, DB_INTEGER, NAME_UNUSED},
    {SQL_DECIMAL, DB_DECIMAL, NAME_SIZED},
    {SQL_NUMERIC, DB_DECIMAL, NAME_SIZED},
    {SQL_REAL, DB_REAL, NAME_UNUSED},
    {SQL_DOUBLE, DB_DOUBLE, NAME_PLAIN},
    {SQL_FLOAT, DB_DOUBLE, NAME_PLAIN},
    {SQL_TYPE_DATE, DB_DATE, NAME_PLAIN},
    {SQL_TYPE_TIMESTAMP, DB_INSTANT, NAME_PLAIN},
    {SQL_TYPE_TIME, DB_TIME, NAME_UNUSED},
    {SQL_BIT, DB_BOOLEAN, NAME_PLAIN},
    {SQL_GUID, DB_UUID, NAME_UNUSED},
    {SQL_VARBINARY, DB_BINARY, NAME_SIZED},
    {SQL_LONGVARBINARY, DB_BINARY, NAME_PLAIN},
    {SQL_BINARY, DB_BINARY, NAME_UNUSED},
    {SQL_WVARCHAR, DB_TEXT, NAME_SIZED},
    {SQL_VARCHAR, DB_TEXT, NAME_SIZED},
    {SQL_WLONGVARCHAR, DB_TEXT, NAME_PLAIN},
    {SQL_LONGVARCHAR, DB_TEXT, NAME_PLAIN},
};

/* A null reads as 0. */
static int32_t integer_at(struct host *host, SQLUSMALLINT column)
{
    SQLINTEGER value = 0;
    odbc.SQLGetData(host->statement, column, SQL_C_SLONG, &value, sizeof value, &(SQLLEN){});
    return value;
}

void host_learn_type_names(struct host *host)
{
    enum { TYPE_NAME = 1, DATA_TYPE, COLUMN_SIZE }; /* columns of the result */
    enum { WHOLE_SECONDS = sizeof "YYYY-MM-DD HH:MM:SS." - 1 };
    size_t chosen[DB_KIND_COUNT][2] = {{}}; /* a row of `codes`, from 1 */
    if (!SQL_SUCCEEDED(odbc.SQLGetTypeInfo(host->statement, SQL_ALL_TYPES)))
        return;
    while (SQL_SUCCEEDED(odbc.SQLFetch(host->statement))) { /* each code's closest type comes first */
        struct driver_type type = {};
        odbc.SQLGetData(host->statement, TYPE_NAME, SQL_C_CHAR, type.name, sizeof type.name, &(SQLLEN){});
        int32_t code = integer_at(host, DATA_TYPE);
        type.most = integer_at(host, COLUMN_SIZE);
        if (code == SQL_TYPE_TIMESTAMP)
            type.most = MAX(type.most - WHOLE_SECONDS, 0);
        for (size_t i = 0; i < COUNT_OF(codes); i++) {
            if (codes[i].code != code || codes[i].name == NAME_UNUSED)
                continue;
            size_t *best = &chosen[codes[i].kind][codes[i].name];
            if (!*best || i + 1 < *best) {
                *best = i + 1;
                host->facts.types[codes[i].kind][codes[i].name] = type;
            }
        }
    }
}

static struct db_type type_of(SQLSMALLINT code, SQLULEN size, SQLSMALLINT decimals)
{
    struct db_type type = db_type_of(DB_TEXT);
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (codes[i].code == code)
            type.kind = codes[i].kind;
    bool counted = code == SQL_CHAR || code == SQL_VARCHAR || code == SQL_WCHAR || code == SQL_WVARCHAR;
    if ((counted || type.kind == DB_DECIMAL) && size > 0 && size < DB_UNLIMITED)
        type.length = (int32_t)size;
    if ((type.kind == DB_DECIMAL && size > 0) || type.kind == DB_INSTANT || type.kind == DB_TIME)
        type.scale = decimals;
    return type;
}

/* PostgreSQL's driver makes up limits for columns that have none, and has no codes for some of its types. */
static void correct_postgres(struct db_type *type, const char *name)
{
    enum { MADE_UP_DIGITS = 28, MADE_UP_DECIMALS = 6, MADE_UP_LENGTH = 255 };
    static const struct {
        const char *name;
        enum db_kind kind;
    } named[] = {{"bool", DB_BOOLEAN}, {"timestamp", DB_TIMESTAMP}, {"timestamptz", DB_ZONED}};
    for (size_t i = 0; i < COUNT_OF(named); i++)
        if (strcmp(name, named[i].name) == 0)
            *type = (struct db_type){named[i].kind, DB_UNLIMITED, type->scale, DB_EXACT};
    if ((type->kind == DB_DECIMAL && type->length == MADE_UP_DIGITS && type->scale == MADE_UP_DECIMALS) ||
        (type->kind == DB_TEXT && type->length == MADE_UP_LENGTH))
        *type = db_type_of(type->kind);
}

static bool is_unsigned(struct host *host, SQLUSMALLINT number)
{
    SQLLEN answer = SQL_FALSE;
    odbc.SQLColAttribute(host->statement, number, SQL_DESC_UNSIGNED, nullptr, 0, nullptr, &answer);
    return answer == SQL_TRUE;
}

int host_column(struct host *host, SQLUSMALLINT number, bool writing, struct driver_column *out, struct error *err)
{
    SQLSMALLINT code, decimals;
    SQLULEN size;
    char name[64] = "";
    SQLRETURN result = odbc.SQLDescribeCol(host->statement, number, (SQLCHAR *)out->name, sizeof out->name,
                                           &(SQLSMALLINT){}, &code, &size, &decimals, &(SQLSMALLINT){});
    if (host_step(host, result, err) < 0)
        return -1;
    odbc.SQLColAttribute(host->statement, number, SQL_DESC_TYPE_NAME, name, sizeof name, &(SQLSMALLINT){}, nullptr);
    out->type = type_of(code, size, decimals);
    if (code == SQL_BIGINT && is_unsigned(host, number))
        out->type = (struct db_type){DB_DECIMAL, DB_UNSIGNED_DIGITS, 0, DB_EXACT};
    if (strcmp(host->facts.server, "PostgreSQL") == 0)
        correct_postgres(&out->type, name);
    else if (strcmp(host->facts.server, "SQLite") == 0 && out->type.kind != DB_BINARY)
        out->type = db_type_in_sqlite(name, writing);
    return 0;
}
