/* Exports to Hive: a directory in its layout, and a script beside it. Both are made under other names, with links to
 * the old files if rows are appended, and then change places with the old ones. If the script fails,
 * they change back. */
#include "engine/remote/hive/hive.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "engine/base/file.h"
#include "engine/base/options.h"
#include "engine/ops/basic.h"
#include "engine/remote/net/local.h"

#define MAX_BUCKETS 4096
#define MAX_NAME_BYTES 200
#define DEFINITION_MAX_BYTES (4 * MIB)

static const struct dialect hive_dialect = {
    .types = {[DB_TEXT] = {.plain = "STRING"},
              [DB_INTEGER] = {.plain = "BIGINT"},
              [DB_DECIMAL] = {nullptr, "DECIMAL", 38},
              [DB_DOUBLE] = {.plain = "DOUBLE"},
              [DB_DATE] = {.plain = "DATE"},
              [DB_INSTANT] = {"TIMESTAMP", nullptr, 9},
              [DB_BOOLEAN] = {.plain = "BOOLEAN"},
              [DB_BINARY] = {.plain = "BINARY"}},
    .most_scale = 38,
};

const char *hive_path(const struct hive_table *table, const char *suffix)
{
    const char *root = table->export->connection->path;
    return pad_printf(table->export->pad, "%s%s%s%s", root, root[strlen(root) - 1] == '/' ? "" : "/", table->name,
                      suffix);
}

static int check_columns(const struct export *export, struct error *err)
{
    const struct schema *schema = &export->plan->schema;
    for (uint32_t i = 0; i < schema->count; i++) {
        const char *name = schema->columns[i].name;
        bool partitions = key_has_column(&export->partition_by, i);
        bool usable =
            partitions ? is_plain_name(name, "_") && name[0] != '_' : !strpbrk(name, ".:,;\r\n") && !strstr(name, "${");
        if (!usable) {
            error_set(err, EINVAL, "Hive cannot have a %scolumn named '%s'", partitions ? "partition " : "", name);
            return error_hint(err, "rename it with \"columns\"");
        }
        if (partitions && (key_has_column(&export->clustered_by, i) || key_has_column(&export->sorted_by, i)))
            return error_set(err, EINVAL, "the partition column '%s' cannot also cluster or sort the rows", name);
    }
    if (export->partition_by.count == schema->count)
        return error_set(err, EINVAL, "'partition_by' must leave a column for the files");
    return 0;
}

static int parse(struct hive_table *table, struct export *export, struct error *err)
{
    *table = (struct hive_table){.export = export, .name = "", .bucketing_version = 2};
    if (options_string(export->body, "table", &table->name, err) < 0 ||
        options_integer(export->body, "buckets", 1, MAX_BUCKETS, &table->buckets, err) < 0 ||
        options_integer(export->body, "bucketing_version", 1, 2, &table->bucketing_version, err) < 0)
        return -1;
    const char *dot = strchr(table->name, '.');
    if (!is_plain_name(table->name, "_.") || strlen(table->name) > MAX_NAME_BYTES || strchr("_.", table->name[0]) ||
        (dot && !is_plain_name(dot + 1, "_")))
        return error_set(err, EINVAL, "'table' must be NAME or DATABASE.NAME, of letters, digits and underscores");
    if (!table->buckets != !export->clustered_by.count)
        return error_set(err, EINVAL, "'clustered_by' and 'buckets' go together");
    if (export->sorted_by.count && !table->buckets)
        return error_set(err, EINVAL, "'sorted_by' needs 'clustered_by'");
    return check_columns(export, err);
}

static int check_hive(struct export *export, struct error *err)
{
    return parse(&(struct hive_table){}, export, err);
}

static int arrange_columns(struct hive_table *table, struct error *err)
{
    struct export *export = table->export;
    uint32_t width = export->plan->schema.count, count = 0;
    uint32_t *order = arena_array(export->arena, uint32_t, width, err);
    table->places = arena_array(export->arena, uint32_t, width, err);
    table->types = arena_array(export->arena, const char *, width, err);
    if (!order || !table->places || !table->types)
        return -1;
    for (uint32_t i = 0; i < width; i++)
        if (!key_has_column(&export->partition_by, i))
            order[count++] = i;
    table->file_width = count;
    for (uint32_t i = 0; i < export->partition_by.count; i++)
        order[count++] = export->partition_by.parts[i].column;
    for (uint32_t i = 0; i < width; i++)
        table->places[order[i]] = i;
    table->plan = select_plan(export->arena, export->plan, order, width, err);
    return table->plan && (table->staged = staged_new(export->arena, &table->plan->schema, err)) ? 0 : -1;
}

/* Appended rows take the types that the table has. */
static void adopt_types(struct hive_table *table, const char *old_script)
{
    for (uint32_t i = 0; i < table->staged->columns.count; i++) {
        struct db_column *column = &table->staged->columns.items[i];
        if (old_script && (table->types[i] = hive_declared_type(table->export->pad, old_script, column->name)))
            column->type = db_type_parse(table->types[i]);
        if (column->type.kind == DB_TIMESTAMP)
            column->type.kind = DB_INSTANT;
        column->type.loss = i < table->file_width ? DB_EXACT : DB_BLANKS;
    }
}

/* Whatever else names a partition or chooses a bucket is a STRING, whose spelling and hash are beyond doubt. Hive reads
 * a value that is not of its column's type as null, with no error. */
static int declare_types(struct hive_table *table, struct error *err)
{
    const struct export *export = table->export;
    for (uint32_t column = 0; column < table->staged->columns.count; column++) {
        uint32_t i = table->places[column];
        struct db_column *staged = &table->staged->columns.items[i];
        enum db_kind *kind = &staged->type.kind;
        if (table->types[i] && table->staged->profiles[i].odd)
            return error_set(err, ERANGE, "the column '%s' has a value that is no %s", staged->name, table->types[i]);
        if (*kind != DB_INTEGER &&
            (key_has_column(&export->clustered_by, column) || (i >= table->file_width && *kind != DB_DATE)))
            *kind = DB_TEXT;
        if (*kind == DB_BINARY && key_has_column(&export->sorted_by, column))
            return error_set(err, EINVAL, "the column '%s' is binary, so it cannot sort the rows", staged->name);
        if (!table->types[i] &&
            !(table->types[i] = staged_declare(table->staged, i, &table->plan->schema.columns[i].type, false,
                                               &hive_dialect, export->pad, err)))
            return -1;
    }
    return 0;
}

struct entry { /* under the connection's directory */
    const char *name, *scratch;
    bool existed;
};

struct warehouse {
    int root;
    struct entry files, script;
};

static int read_old_script(const struct warehouse *warehouse, struct run *run, const char **out, struct error *err)
{
    int fd = openat(warehouse->root, warehouse->script.name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return error_errno(err, "cannot read '%s'", warehouse->script.name);
    char *text = memory_alloc(&run->memory, DEFINITION_MAX_BYTES + 1, err);
    ssize_t size = text ? file_read_at(fd, text, DEFINITION_MAX_BYTES, 0, warehouse->script.name, err) : -1;
    close(fd);
    *out = text;
    return size < 0 ? -1 : 0;
}

static int stage_for_hive(struct hive_table *table, const struct warehouse *warehouse, struct error *err)
{
    static const struct notation notation = {.bytes = BYTES_BASE64, .boolean_words = true};
    struct export *export = table->export;
    const char *old = nullptr;
    if (arrange_columns(table, err) < 0 || (export->mode == MODE_APPEND && warehouse->files.existed &&
                                            read_old_script(warehouse, export->run, &old, err) < 0))
        return -1;
    adopt_types(table, old);
    if (stage_rows(table->staged, table->plan, export->run, &hive_dialect, &notation, err) < 0 ||
        declare_types(table, err) < 0)
        return -1;
    export->run->control->work_total -= table->staged->rows.size; /* the plan that reads them counts them again */
    if (!old || (strstr(old, hive_definition(table)) && strstr(old, hive_properties(table))))
        return 0;
    error_set(err, EINVAL, "cannot append: '%s' defines other columns, partitions or buckets", warehouse->script.name);
    return error_hint(err, "export as before, or with the mode \"replace\"");
}

static int build(const struct hive_table *table, const struct warehouse *warehouse, struct error *err)
{
    bool appending = table->export->mode == MODE_APPEND && warehouse->files.existed;
    int directory = tree_open(warehouse->root, warehouse->files.scratch, true, err);
    if (directory < 0)
        return -1;
    int script = openat(warehouse->root, warehouse->script.scratch, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    int status = script < 0 ? error_errno(err, "cannot write '%s'", warehouse->script.name) : 0;
    if (status < 0 || (appending && tree_link(warehouse->root, warehouse->files.name, directory, err) < 0) ||
        hive_write_files(table, directory, err) < 0 || hive_write_script(table, directory, script, err) < 0)
        status = -1;
    else if (syncfs(directory) < 0)
        status = error_errno(err, "cannot write the table's files");
    if (script >= 0)
        close(script);
    close(directory);
    return status;
}

/* Puts the new entry under its name, and any old one under the scratch name; or with `back`, undoes that. */
static int swap(int root, const struct entry *entry, bool back, struct error *err)
{
    const char *from = back ? entry->name : entry->scratch, *to = back ? entry->scratch : entry->name;
    if (local_rename(root, from, root, to, entry->existed ? RENAME_EXCHANGE : RENAME_NOREPLACE) == 0)
        return 0;
    return error_errno(err, "cannot put '%s' in place", entry->name);
}

static int publish(const struct hive_table *table, const struct warehouse *warehouse, struct error *err)
{
    const struct export *export = table->export;
    const char *script = hive_path(table, ".hql");
    struct error ignored;
    if (pad_check(export->pad, err) < 0 || run_check(export->run, err) < 0 ||
        swap(warehouse->root, &warehouse->files, false, err) < 0)
        return -1;
    if (swap(warehouse->root, &warehouse->script, false, err) == 0) {
        fsync(warehouse->root);
        if (!export->connection->run || hive_run_script(export, script, err) == 0)
            return 0;
        swap(warehouse->root, &warehouse->script, true, &ignored);
    }
    swap(warehouse->root, &warehouse->files, true, &ignored);
    return -1;
}

static struct entry find_entry(struct transport *transport, int root, const char *name)
{
    return (struct entry){name, transport_scratch_name(transport, name),
                          faccessat(root, name, F_OK, AT_SYMLINK_NOFOLLOW) == 0};
}

static int deliver(struct hive_table *table, struct transport *transport, int root, struct error *err)
{
    struct export *export = table->export;
    struct warehouse warehouse = {root, find_entry(transport, root, table->name),
                                  find_entry(transport, root, pad_printf(&transport->pad, "%s.hql", table->name))};
    if (warehouse.files.existed && export->mode == MODE_CREATE)
        return export_refuse_existing("table", table->name, err);
    if (warehouse.files.existed && !warehouse.script.existed)
        return error_set(err, EEXIST, "'%s' is there without '%s', so it is not an exported table", table->name,
                         warehouse.script.name);
    if (pad_check(&transport->pad, err) < 0 || stage_for_hive(table, &warehouse, err) < 0)
        return -1;
    int status = build(table, &warehouse, err) < 0 ? -1 : publish(table, &warehouse, err);
    tree_remove(root, warehouse.files.scratch);
    unlinkat(root, warehouse.script.scratch, 0);
    export->rows = status == 0 ? table->staged->rows.rows : 0;
    export->bytes = status == 0 ? export->bytes : 0;
    return status;
}

static int send_hive(struct export *export, struct error *err)
{
    struct hive_table table;
    if (parse(&table, export, err) < 0 || export_claim(export, table.name, err) < 0)
        return -1;
    struct transport *transport = transport_open(export->connection, export->run, err);
    int root = transport ? local_open_directory(transport, "", true, err) : -1;
    int status = root < 0 ? -1 : deliver(&table, transport, root, err);
    if (root >= 0)
        close(root);
    transport_close(transport);
    return status;
}

const struct exporter hive_exporter = {
    .keys = (const char *const[]){EXPORT_KEYS, "table", "partition_by", "clustered_by", "sorted_by", "buckets",
                                  "bucketing_version", nullptr},
    .modes = (const char *const[]){"create", "append", "replace", nullptr},
    .check = check_hive,
    .send = send_hive,
};
