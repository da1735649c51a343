#include "engine/remote/export/oracle_ddl.h"

#include <ctype.h>
#include <strings.h>

#include "engine/base/options.h"
#include "engine/remote/net/transport.h"

#define NAME_MAX_BYTES 128
#define DEFAULT_READ_SIZE (512 * KIB)

const struct dialect oracle_dialect = {
    .types = {[DB_TEXT] = {"CLOB", "VARCHAR2", 4000},
              [DB_INTEGER] = {.plain = "NUMBER(19)"},
              [DB_DECIMAL] = {nullptr, "NUMBER", 38},
              [DB_DOUBLE] = {.plain = "BINARY_DOUBLE"},
              [DB_DATE] = {.plain = "DATE"},
              [DB_INSTANT] = {"TIMESTAMP(9)", nullptr, 9},
              [DB_BOOLEAN] = {.plain = "NUMBER(1)"},
              [DB_BINARY] = {nullptr, "RAW", 2000}},
    .most_scale = 38,
    .length_unit = " BYTE",
    .sizes_text = true,
};

const struct notation oracle_notation = {.bytes = BYTES_HEX, .second_digits = 9};

static bool needs_no_quotes(const char *name)
{
    return isalpha((unsigned char)name[0]) && is_plain_name(name, "_$#");
}

/* A name that needs no quotes is put in upper case, as Oracle would, so that queries need none either. */
static const char *quote_name(struct pad *pad, const char *name, struct error *err)
{
    if (!*name || strlen(name) > NAME_MAX_BYTES || strpbrk(name, "\"\r\n")) {
        error_set(err, EINVAL, "Oracle has no name '%s': one takes 1 to %d bytes, with no quote or line break", name,
                  NAME_MAX_BYTES);
        return nullptr;
    }
    struct phrase quoted = {.pad = pad};
    phrase_add(&quoted, "\"%s\"", name);
    for (size_t i = 0; needs_no_quotes(name) && i < quoted.size; i++)
        quoted.data[i] = (char)toupper((unsigned char)quoted.data[i]);
    return phrase_text(&quoted);
}

/* Passes spaces and then the word, in any case. nullptr if it is not there, or if `at` is nullptr. */
static const char *after_word(const char *at, const char *word)
{
    while (at && isspace((unsigned char)*at))
        at++;
    return at && strncasecmp(at, word, strlen(word)) == 0 ? at + strlen(word) : nullptr;
}

static struct span location_in(const char *ddl)
{
    for (const char *at = ddl; (at = strcasestr(at, "LOCATION")); at++) {
        const char *list = after_word(at + strlen("LOCATION"), "("), *name = list ? strchr(list, '\'') : nullptr;
        if (name)
            return (struct span){name + 1, strcspn(name + 1, "'")};
    }
    return (struct span){};
}

static int read_own_ddl(struct external_table *out, struct pad *pad, struct error *err)
{
    const char *name = after_word(after_word(after_word(out->ddl, "CREATE"), "TABLE"), ""), *end = name;
    for (bool quoted = false; end && *end && (quoted || (*end != '(' && !isspace((unsigned char)*end))); end++)
        quoted ^= *end == '"';
    if (end == name || !strcasestr(end, "EXTERNAL"))
        return error_set(err, EINVAL, "'ddl' must be one CREATE TABLE … ORGANIZATION EXTERNAL statement");
    out->ddl_name = (struct span){name, (size_t)(end - name)};
    out->ddl_file = location_in(end);
    out->name = pad_printf(pad, "%.*s", (int)out->ddl_name.size, name);
    if (!out->ddl_file.size)
        return error_set(err, EINVAL, "'ddl' has no LOCATION that names the file");
    if (!out->path)
        out->path = pad_printf(pad, "%.*s", (int)out->ddl_file.size, out->ddl_file.data);
    if (!span_equal(span_of(path_file(out->path)), out->ddl_file))
        return error_set(err, EINVAL, "'path' must end with the file that the LOCATION in 'ddl' names");
    return 0;
}

/* A driver takes a statement without its closing semicolon. */
static const char *own_ddl(const struct external_table *table, struct pad *pad)
{
    const char *middle = table->ddl_name.data + table->ddl_name.size,
               *rest = table->ddl_file.data + table->ddl_file.size;
    size_t length = strlen(rest);
    while (length && (rest[length - 1] == ';' || isspace((unsigned char)rest[length - 1])))
        length--;
    return pad_printf(pad, "CREATE TABLE %s%.*s%s%.*s", table->name, (int)(table->ddl_file.data - middle), middle,
                      path_file(table->path), (int)length, rest);
}

static int read_names(struct external_table *out, const struct export *export, struct error *err)
{
    struct pad *pad = export->pad;
    struct table_name table;
    struct phrase name = {.pad = pad};
    const char *quoted;
    if (table_name_parse(&table, pad, json_object_get(export->body, "table"), true, err) < 0)
        return -1;
    for (unsigned i = 0; i < table.count; i++) {
        if (!(quoted = quote_name(pad, table.parts[i], err)))
            return -1;
        phrase_item(&name, ".", "%s", quoted);
    }
    out->name = phrase_text(&name);
    if (!out->path)
        out->path = pad_printf(pad, "%s.csv", table.parts[table.count - 1]);
    if (!out->directory)
        return error_set(err, EINVAL, "'directory' must name the Oracle directory in which the file arrives");
    if (!(quoted = quote_name(pad, out->directory, err)))
        return -1;
    out->directory =
        needs_no_quotes(out->directory) ? pad_printf(pad, "%.*s", (int)strlen(out->directory), quoted + 1) : quoted;
    for (uint32_t i = 0; i < export->plan->schema.count; i++)
        if (!quote_name(pad, export->plan->schema.columns[i].name, err))
            return -1;
    return 0;
}

int external_table_parse(struct external_table *out, const struct export *export, struct error *err)
{
    *out = (struct external_table){};
    if (options_string(export->body, "directory", &out->directory, err) < 0 ||
        options_string(export->body, "path", &out->path, err) < 0 ||
        options_string(export->body, "ddl", &out->ddl, err) < 0 ||
        (out->ddl ? read_own_ddl(out, export->pad, err) : read_names(out, export, err)) < 0)
        return -1;
    if (strpbrk(path_file(out->path), "'?*:")) {
        error_set(err, EINVAL, "Oracle would misread the file name '%s'", out->path);
        return error_hint(err, "give another with \"path\"");
    }
    return transport_check_path(out->path, err);
}

/* With no length, a field would take only 255 bytes; with no mask, a date would follow each reader's settings. */
static const char *field_type(struct pad *pad, enum db_kind kind, const struct profile *profile)
{
    if (kind == DB_DATE)
        return "CHAR(10) DATE_FORMAT DATE MASK \"YYYY-MM-DD\"";
    if (kind == DB_INSTANT)
        return "CHAR(29) DATE_FORMAT TIMESTAMP MASK \"YYYY-MM-DD HH24:MI:SS.FF\"";
    return pad_printf(pad, "CHAR(%zu)", MAX(profile->longest, 1));
}

/* The territory makes the point the decimal separator, whatever the database's own is. */
const char *external_table_ddl(const struct external_table *table, const struct export *export, struct staged *staged,
                               struct error *err)
{
    struct pad *pad = export->pad;
    if (table->ddl)
        return own_ddl(table, pad);
    struct phrase columns = {.pad = pad}, fields = {.pad = pad};
    for (uint32_t i = 0; i < staged->columns.count; i++) {
        const struct column *column = &export->plan->schema.columns[i];
        const char *name = quote_name(pad, column->name, err);
        const char *type = name ? staged_declare(staged, i, &column->type, false, &oracle_dialect, pad, err) : nullptr;
        if (!type)
            return nullptr;
        phrase_item(&columns, ", ", "%s %s", name, type);
        phrase_item(&fields, ", ", "%s %s", name,
                    field_type(pad, staged->columns.items[i].type.kind, &staged->profiles[i]));
    }
    size_t longest = staged->longest_row + 2 * staged->columns.count; /* with quotes around every value */
    return pad_printf(pad,
                      "CREATE TABLE %s (%s)\n"
                      "ORGANIZATION EXTERNAL (TYPE ORACLE_LOADER DEFAULT DIRECTORY %s\n"
                      "  ACCESS PARAMETERS (RECORDS DELIMITED BY NEWLINE CHARACTERSET AL32UTF8 TERRITORY AMERICA\n"
                      "    STRING SIZES ARE IN BYTES%s\n"
                      "    FIELDS CSV WITH EMBEDDED TERMINATED BY ',' OPTIONALLY ENCLOSED BY '\"' NOTRIM"
                      " MISSING FIELD VALUES ARE NULL\n"
                      "    (%s))\n"
                      "  LOCATION ('%s')) REJECT LIMIT 0",
                      table->name, phrase_text(&columns), table->directory,
                      longest > DEFAULT_READ_SIZE ? pad_printf(pad, " READSIZE %zu", 2 * longest) : "",
                      phrase_text(&fields), path_file(table->path));
}
