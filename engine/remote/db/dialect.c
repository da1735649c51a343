#include "engine/remote/db/dialect.h"

#include <ctype.h>

const struct dialect postgres_dialect = {
    .family = DIALECT_POSTGRES,
    .quote = '"',
    .name_limit = 63,
    .types = {[DB_TEXT] = {"TEXT", "VARCHAR", 10485760},
              [DB_INTEGER] = {.plain = "BIGINT"},
              [DB_DECIMAL] = {"NUMERIC", "NUMERIC", 1000},
              [DB_REAL] = {.plain = "REAL"},
              [DB_DOUBLE] = {.plain = "DOUBLE PRECISION"},
              [DB_DATE] = {.plain = "DATE"},
              [DB_TIMESTAMP] = {"TIMESTAMP", nullptr, 6},
              [DB_ZONED] = {"TIMESTAMP WITH TIME ZONE", nullptr, 6},
              [DB_TIME] = {"TIME", nullptr, 6},
              [DB_INTERVAL] = {.plain = "INTERVAL"},
              [DB_BOOLEAN] = {.plain = "BOOLEAN"},
              [DB_BINARY] = {.plain = "BYTEA"},
              [DB_JSON] = {.plain = "JSON"},
              [DB_JSONB] = {.plain = "JSONB"},
              [DB_UUID] = {.plain = "UUID"}},
    .most_scale = 1000,
    .transactional_ddl = true,
    /* With the last setting, which older servers lack, a query ends when its client has gone. */
    .setup = "SELECT set_config(name, value, false) FROM pg_settings JOIN (VALUES ('DateStyle', 'ISO'), "
             "('IntervalStyle', 'postgres'), ('TimeZone', 'UTC'), ('extra_float_digits', '3'), "
             "('bytea_output', 'hex'), ('standard_conforming_strings', 'on'), ('row_security', 'off'), "
             "('synchronize_seqscans', 'off'), ('client_connection_check_interval', '1000')) "
             "AS wanted (name, value) USING (name)",
    .read_only = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
    .horizon = "SELECT txid_snapshot_xmin(txid_current_snapshot()), txid_snapshot_xmax(txid_current_snapshot())",
    .primary_key = "SELECT attname FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey) "
                   "WHERE indisprimary AND indrelid = to_regclass(concat_ws('.', quote_ident(%s), quote_ident(%s)))",
};

const struct dialect mysql_dialect = {
    .family = DIALECT_MYSQL,
    .quote = '`',
    .types = {[DB_TEXT] = {"LONGTEXT", "VARCHAR", 768},
              [DB_INTEGER] = {.plain = "BIGINT"},
              [DB_DECIMAL] = {nullptr, "DECIMAL", 65},
              [DB_DOUBLE] = {.plain = "DOUBLE"},
              [DB_DATE] = {.plain = "DATE"},
              [DB_INSTANT] = {"DATETIME(6)", nullptr, 6},
              [DB_TIME] = {"TIME(6)", nullptr, 6},
              [DB_BOOLEAN] = {.plain = "BOOLEAN"},
              [DB_BINARY] = {"LONGBLOB", "VARBINARY", 3072}},
    .most_scale = 30,
    .table_options = " ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin",
    .setup = "SET time_zone = '+00:00', net_write_timeout = 3600, net_read_timeout = 3600",
    /* MariaDB joins unindexed keys by hashing only from this join_cache_level on. */
    .write_setup = "SET sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION', sql_notes = 1 "
                   "/*M! , join_cache_level = 4 */",
    .read_only = "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
    .primary_key = "SELECT column_name FROM information_schema.statistics WHERE index_name = 'PRIMARY' "
                   "AND table_schema = coalesce(%s, database()) AND table_name = %s",
    .hazards = "SELECT concat('its engine, ', engine, ', has no transactions') FROM information_schema.tables "
               "JOIN information_schema.engines USING (engine) WHERE transactions <> 'YES' "
               "AND table_schema = coalesce(%s, database()) AND table_name = %s",
    .cascades = "SELECT table_name FROM information_schema.referential_constraints "
                "WHERE delete_rule IN ('CASCADE', 'SET NULL') "
                "AND unique_constraint_schema = coalesce(%s, database()) AND referenced_table_name = %s",
};

const struct dialect sqlite_dialect = {
    .family = DIALECT_SQLITE,
    .quote = '"',
    .types = {[DB_TEXT] = {.plain = "TEXT"},
              [DB_INTEGER] = {.plain = "INTEGER"},
              [DB_DOUBLE] = {.plain = "REAL"},
              [DB_DATE] = {.plain = "DATE"},
              [DB_TIMESTAMP] = {"TIMESTAMP", nullptr, 9},
              [DB_ZONED] = {"TIMESTAMP", nullptr, 9},
              [DB_BOOLEAN] = {.plain = "BOOLEAN"},
              [DB_BINARY] = {.plain = "BLOB"}},
    .transactional_ddl = true,
    .read_only = "PRAGMA query_only = 1",
    .primary_key = "SELECT name FROM pragma_table_info WHERE pk AND schema = coalesce(%s, 'main') AND arg = %s",
};

static void split_at_dots(struct table_name *out, struct pad *pad, const char *text)
{
    struct table_name split = {};
    for (const char *part = text, *end; split.count < COUNT_OF(split.parts); part = end + 1) {
        if ((end = strchrnul(part, '.')) == part)
            return;
        split.parts[split.count++] = pad_printf(pad, "%.*s", (int)(end - part), part);
        if (!*end) {
            *out = split;
            return;
        }
    }
}

int table_name_parse(struct table_name *out, struct pad *pad, const json_t *table, bool has_schemas, struct error *err)
{
    *out = (struct table_name){{json_string_value(table)}, 1};
    if (json_is_string(table) && has_schemas)
        split_at_dots(out, pad, out->parts[0]);
    if (json_array_size(table) > 0 && json_array_size(table) <= COUNT_OF(out->parts))
        for (out->count = 0; out->count < json_array_size(table); out->count++)
            out->parts[out->count] = json_string_value(json_array_get(table, out->count));
    for (unsigned i = 0; i < out->count; i++)
        if (!out->parts[i] || !out->parts[i][0])
            return error_set(err, EINVAL, "'table' must be a name, or a list of a schema and a name");
    return 0;
}

int dialect_check_name(const struct dialect *dialect, const char *name, struct error *err)
{
    if (dialect->name_limit && strlen(name) > dialect->name_limit)
        return error_set(err, ENAMETOOLONG, "the name '%s' is too long: the server would cut it to %zu bytes", name,
                         dialect->name_limit);
    for (const char *at = name; !dialect->quote && *at; at++)
        if (!isalnum((unsigned char)*at) && *at != '_')
            return error_set(err, EINVAL, "the name '%s' needs quotes, and the driver has none", name);
    return 0;
}

const char *dialect_name(const struct dialect *dialect, struct pad *pad, const char *name)
{
    return dialect->quote ? pad_quote(pad, name, dialect->quote) : name;
}

const char *dialect_table(const struct dialect *dialect, struct pad *pad, const struct table_name *table)
{
    struct phrase phrase = {.pad = pad};
    for (unsigned i = 0; i < table->count; i++)
        phrase_item(&phrase, ".", "%s", dialect_name(dialect, pad, table->parts[i]));
    return phrase_text(&phrase);
}

/* Each form means the same whatever the session's settings say about backslashes. */
static const char *string_literal(const struct dialect *dialect, struct pad *pad, const char *text)
{
    struct phrase phrase = {.pad = pad};
    bool ascii = true;
    for (const char *at = text; *at; at++)
        ascii &= *at > 0;
    if (!strchr(text, '\\') || dialect->family == DIALECT_SQLITE)
        return pad_printf(pad, "%s%s", ascii || dialect->family != DIALECT_OTHER ? "" : "N",
                          pad_quote(pad, text, '\''));
    if (dialect->family == DIALECT_OTHER)
        return nullptr;
    phrase_add(&phrase, dialect->family == DIALECT_MYSQL ? "_utf8mb4 X'" : "E'");
    for (const char *at = text; *at; at++)
        phrase_add(&phrase, dialect->family == DIALECT_MYSQL ? "%02X" : "\\x%02X", (unsigned char)*at);
    phrase_add(&phrase, "'");
    return phrase_text(&phrase);
}

const char *dialect_ask(const struct dialect *dialect, struct pad *pad, const char *question,
                        const struct table_name *table)
{
    const char *schema = table->count > 1 ? string_literal(dialect, pad, table->parts[table->count - 2]) : "NULL";
    return pad_printf(pad, question, schema, string_literal(dialect, pad, table->parts[table->count - 1]));
}

static bool is_numeral(const char *text)
{
    static const char digits[] = "0123456789";
    text += *text == '-';
    size_t whole = strspn(text, digits);
    text += whole;
    if (*text == '.')
        text += 1 + strspn(text + 1, digits);
    size_t sign = *text == 'e' || *text == 'E' ? 1 + (text[1] == '-' || text[1] == '+') : 0;
    size_t exponent = sign ? strspn(text + sign, digits) : 0;
    return whole && !text[exponent ? sign + exponent : 0];
}

const char *dialect_literal(const struct dialect *dialect, struct pad *pad, const char *value, enum db_kind kind,
                            struct error *err)
{
    enum type_kind family = db_kind_family(kind);
    bool numeric = family == TYPE_INTEGER || family == TYPE_NUMBER || kind == DB_ANY;
    /* PostgreSQL gives a quoted numeral the column's own type, without which a REAL would not equal itself. */
    if (numeric && is_numeral(value) && !(dialect->family == DIALECT_POSTGRES && kind == DB_REAL))
        return value[0] == '-' ? pad_printf(pad, "(%s)", value) : value;
    const char *literal = string_literal(dialect, pad, value);
    if (!literal)
        error_set(err, EINVAL, "a value with a backslash cannot be written safely for this server");
    else if (family == TYPE_DATE && dialect->family == DIALECT_OTHER) /* ODBC's escapes suit every driver */
        return pad_printf(pad, "{%s %s}", strchr(value, ':') ? "ts" : "d", literal);
    return literal;
}
