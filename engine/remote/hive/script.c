/* TABLE.hql: the statements that create the table and register its partitions. */
#include "engine/base/file.h"
#include "engine/remote/hive/hive.h"

#define SCRIPT_NAME "the table's script"

static const char *quoted_name(const struct hive_table *table, uint32_t place)
{
    return pad_quote(table->export->pad, table->staged->columns.items[place].name, '`');
}

static const char *typed_columns(const struct hive_table *table, uint32_t first, uint32_t end)
{
    struct phrase list = {.pad = table->export->pad};
    for (uint32_t i = first; i < end; i++)
        phrase_item(&list, ", ", "%s %s", quoted_name(table, i), table->types[i]);
    return phrase_text(&list);
}

static const char *key_columns(const struct hive_table *table, const struct key *key, bool directed)
{
    struct phrase list = {.pad = table->export->pad};
    for (const struct key_part *part = key->parts; part < key->parts + key->count; part++)
        phrase_item(&list, ", ", "%s%s", quoted_name(table, table->places[part->column]),
                    !directed          ? ""
                    : part->descending ? " DESC"
                                       : " ASC");
    return phrase_text(&list);
}

const char *hive_definition(const struct hive_table *table)
{
    const struct export *export = table->export;
    struct phrase text = {.pad = export->pad};
    phrase_add(&text, " (%s)\n", typed_columns(table, 0, table->file_width));
    if (export->partition_by.count)
        phrase_add(&text, "PARTITIONED BY (%s)\n",
                   typed_columns(table, table->file_width, table->staged->columns.count));
    if (table->buckets)
        phrase_add(&text, "CLUSTERED BY (%s) ", key_columns(table, &export->clustered_by, false));
    if (export->sorted_by.count)
        phrase_add(&text, "SORTED BY (%s) ", key_columns(table, &export->sorted_by, true));
    if (table->buckets)
        phrase_add(&text, "INTO %d BUCKETS\n", (int)table->buckets);
    phrase_add(&text, "ROW FORMAT DELIMITED FIELDS TERMINATED BY '\\001' ESCAPED BY '\\\\' STORED AS TEXTFILE\n");
    return phrase_text(&text);
}

const char *hive_properties(const struct hive_table *table)
{
    return pad_printf(table->export->pad,
                      "TBLPROPERTIES ('bucketing_version'='%d', 'serialization.escape.crlf'='true')",
                      (int)table->bucketing_version);
}

const char *hive_declared_type(struct pad *pad, const char *script, const char *column)
{
    const char *name = pad_printf(pad, "%s ", pad_quote(pad, column, '`')), *list = strstr(script, "` (");
    const char *type = list ? strstr(list + 1, name) : nullptr;
    if (!type)
        return nullptr;
    type += strlen(name);
    size_t length = strcspn(type, "(,)");
    if (type[length] == '(')
        length = strcspn(type, ")") + 1;
    return pad_printf(pad, "%.*s", (int)length, type);
}

/* Clients cut a script at semicolons and replace ${…}, inside strings too. So those bytes are written in octal. */
static const char *literal(struct pad *pad, const char *text)
{
    struct phrase out = {.pad = pad};
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        phrase_add(&out, *at < ' ' || strchr("\x7f;$'\"\\`", *at) ? "\\%03o" : "%c", *at);
    return pad_printf(pad, "'%s'", phrase_text(&out));
}

struct registering {
    const struct hive_table *table;
    int fd;
    const char *name;          /* the table's, quoted */
    const char *values, *path; /* of the directory being listed */
    uint32_t column;           /* that its entries stand for */
    bool is_default, *any_default;
};

/* Hive refuses to add the partition of nulls by name, so that one is left for it to find. */
static int register_entry(void *context, int parent, const char *name, bool is_directory, struct error *err)
{
    struct registering below = *(struct registering *)context;
    const char *equals = strchr(name, '=');
    if (!is_directory || !equals || name[0] == '.')
        return 0;
    struct pad pad = {};
    const char *column = pad_quote(&pad, below.table->staged->columns.items[below.column++].name, '`');
    below.is_default |= strcmp(equals + 1, HIVE_DEFAULT_PARTITION) == 0;
    below.values = pad_printf(&pad, "%s%s%s=%s", below.values, *below.values ? ", " : "", column,
                              literal(&pad, pad_percent_decode(&pad, span_of(equals + 1))));
    below.path = pad_printf(&pad, "%s/%s", below.path, name);
    const char *line = pad_printf(&pad, "ALTER TABLE %s ADD IF NOT EXISTS PARTITION (%s) LOCATION %s;\n", below.name,
                                  below.values, literal(&pad, below.path));
    int status = pad_check(&pad, err);
    if (status == 0 && below.column < below.table->staged->columns.count)
        status = tree_each(parent, name, register_entry, &below, err);
    else if (status == 0 && !below.is_default)
        status = file_write(below.fd, line, strlen(line), SCRIPT_NAME, err);
    *below.any_default |= below.is_default;
    pad_release(&pad);
    return status;
}

int hive_write_script(const struct hive_table *table, int directory, int fd, struct error *err)
{
    const struct export *export = table->export;
    struct pad *pad = export->pad;
    const char *dot = strchr(table->name, '.');
    const char *name = dot ? pad_printf(pad, "`%.*s`.`%s`", (int)(dot - table->name), table->name, dot + 1)
                           : pad_printf(pad, "`%s`", table->name);
    const char *path = pad_printf(pad, "file://%s", hive_path(table, ""));
    const char *start =
        pad_printf(pad, "%sCREATE EXTERNAL TABLE %s%s%sLOCATION %s %s;\n",
                   export->mode == MODE_REPLACE ? pad_printf(pad, "DROP TABLE IF EXISTS %s;\n", name) : "",
                   export->mode == MODE_APPEND ? "IF NOT EXISTS " : "", name, hive_definition(table),
                   literal(pad, path), hive_properties(table));
    const char *repair = pad_printf(pad, "MSCK REPAIR TABLE %s;\n", name);
    bool any_default = false;
    struct registering top = {table, fd, name, "", path, table->file_width, false, &any_default};
    if (pad_check(pad, err) < 0 || file_write(fd, start, strlen(start), SCRIPT_NAME, err) < 0 ||
        (export->partition_by.count && tree_each(directory, ".", register_entry, &top, err) < 0))
        return -1;
    return any_default ? file_write(fd, repair, strlen(repair), SCRIPT_NAME, err) : 0;
}
