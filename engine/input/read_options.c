#include "engine/input/read_options.h"

#include <iconv.h>

#include "engine/base/options.h"
#include "engine/input/reader.h"
#include "engine/value/date.h"

static const char *const KEYS[] = {"format", "delimiter", "skip",   "header", "columns",    "types",
                                   "null",   "decimal",   "quote",  "escape", "comment",    "date_format",
                                   "footer", "encoding",  "widths", "table",  "file_column"};

enum type_kind read_options_kind(const json_t *name)
{
    for (struct type type = {.kind = TYPE_INTEGER}; type.kind <= TYPE_TEXT; type.kind++)
        if (json_is_string(name) && strcmp(json_string_value(name), type_name(&type)) == 0)
            return type.kind;
    return TYPE_EMPTY;
}

int read_options_check_keys(const json_t *json, const char *const *also, struct error *err)
{
    const char *known[COUNT_OF(KEYS) + 16] = {};
    memcpy(known, KEYS, sizeof KEYS);
    for (size_t count = COUNT_OF(KEYS); also && *also && count + 1 < COUNT_OF(known);)
        known[count++] = *also++;
    return json ? options_check(json, known, "the dataset's options", err) : 0;
}

/* One ASCII character, or "" or false for none. */
static int parse_character(const json_t *json, const char *key, char *out, struct error *err)
{
    const char *text = nullptr;
    if (json_is_false(json_object_get(json, key)))
        text = "";
    else if (options_string(json, key, &text, err) < 0)
        return -1;
    if (text && (strlen(text) > 1 || text[0] & 0x80 || text[0] == '\n' || text[0] == '\r'))
        return error_set(err, EINVAL, "'%s' must be one character, or \"\" for none", key);
    if (text)
        *out = text[0];
    return 0;
}

static int parse_mark(const json_t *json, const char *key, const char **out, struct error *err)
{
    if (options_string(json, key, out, err) < 0)
        return -1;
    return *out && (!**out || strpbrk(*out, "\r\n"))
               ? error_set(err, EINVAL, "'%s' must not be empty or hold a line end", key)
               : 0;
}

static int parse_strings(const json_t *json, const char *key, json_t **out, struct error *err)
{
    *out = json_object_get(json, key);
    for (size_t i = 0; i < options_count(*out); i++)
        if (!json_is_string(options_item(*out, i)))
            return error_set(err, EINVAL, "'%s' must be a list of strings", key);
    return 0;
}

static int check_types(json_t *types, struct error *err)
{
    bool valid = !types || json_is_object(types) || read_options_kind(types);
    const char *name;
    json_t *kind;
    json_object_foreach (types, name, kind)
        valid = valid && read_options_kind(kind);
    return valid ? 0 : error_set(err, EINVAL, "'types' takes integer, number, date or text, alone or by column name");
}

static int check_widths(const struct read_options *options, struct error *err)
{
    size_t count = json_array_size(options->widths);
    bool fixed = options->format && strcmp(options->format->name, "fixed") == 0;
    if (!options->widths)
        return fixed ? error_set(err, EINVAL, "the format 'fixed' needs 'widths'") : 0;
    if (!fixed)
        return error_set(err, EINVAL, "'widths' is for the format 'fixed'");
    bool valid = count && count <= SCHEMA_MAX_COLUMNS;
    for (size_t i = 0; i < count; i++) {
        json_int_t width = json_integer_value(json_array_get(options->widths, i));
        valid = valid && width > 0 && width <= INT32_MAX;
    }
    return valid ? 0
                 : error_set(err, EINVAL, "'widths' must be a list of 1 to %d positive numbers", SCHEMA_MAX_COLUMNS);
}

static int check_encoding(const char *name, struct error *err)
{
    if (!name)
        return 0;
    /* After a slash iconv takes requests to drop or change what it cannot convert. */
    iconv_t converter = iconv_open("UTF-8", name);
    bool known = (intptr_t)converter != -1;
    if (known)
        iconv_close(converter);
    if (known && !strchr(name, '/'))
        return 0;
    error_format(err, EINVAL, "unknown encoding '%s'", name);
    return error_hint(err, "`iconv -l` lists the names");
}

static int parse_dialect(struct read_options *options, const json_t *json, struct error *err)
{
    if (parse_mark(json, "delimiter", &options->delimiter, err) < 0 ||
        parse_mark(json, "comment", &options->comment, err) < 0 ||
        parse_mark(json, "encoding", &options->encoding, err) < 0 || check_encoding(options->encoding, err) < 0 ||
        parse_character(json, "quote", &options->quote, err) < 0 ||
        parse_character(json, "escape", &options->escape, err) < 0 ||
        options_integer(json, "skip", 0, INT64_MAX, &options->skip, err) < 0 ||
        options_integer(json, "footer", 0, INT32_MAX, &options->footer, err) < 0)
        return -1;
    options->quote_given = json_object_get(json, "quote") != nullptr;
    if (options->escape == options->quote) /* doubled quotes are always read */
        options->escape = 0;
    const char *delimiter = options->delimiter;
    if (delimiter && ((options->quote && delimiter[0] == options->quote) || delimiter[0] == options->escape))
        return error_set(err, EINVAL, "'delimiter' must differ from 'quote' and 'escape'");
    return 0;
}

static int parse_values(struct read_options *options, const json_t *json, struct error *err)
{
    static const char *const marks[] = {".", ",", nullptr};
    int decimal = -1;
    options->types = json_object_get(json, "types");
    if (options_choice(json, "decimal", marks, &decimal, err) < 0 || check_types(options->types, err) < 0 ||
        parse_strings(json, "null", &options->nulls, err) < 0 ||
        parse_mark(json, "date_format", &options->date_format, err) < 0)
        return -1;
    if (decimal >= 0)
        options->decimal = marks[decimal][0];
    return options->date_format ? date_check_format(options->date_format, err) : 0;
}

int read_options_parse(struct read_options *options, const json_t *json, struct error *err)
{
    *options = (struct read_options){.quote = '"', .skip = -1, .widths = json_object_get(json, "widths")};
    if (!json)
        return 0;
    const char *format = options->widths ? "fixed" : nullptr;
    bool header = false;
    if (options_string(json, "format", &format, err) < 0 || (format && !(options->format = reader_find(format, err))) ||
        check_widths(options, err) < 0 || options_string(json, "table", &options->table, err) < 0 ||
        options_bool(json, "header", &header, err) < 0 || parse_strings(json, "columns", &options->columns, err) < 0 ||
        parse_mark(json, "file_column", &options->file_column, err) < 0)
        return -1;
    if (json_object_get(json, "header"))
        options->header = header ? HEADER_YES : HEADER_NO;
    return parse_dialect(options, json, err) < 0 ? -1 : parse_values(options, json, err);
}
