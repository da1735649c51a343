/* Opening a table. It starts with no columns, and samples its files until it gains no more: the first pass finds the
 * columns, and the second their types. */
#include <stdlib.h>

#include "engine/base/options.h"
#include "engine/input/scan/scan.h"

int table_check_options(const json_t *options, const char *const *also, struct error *err)
{
    struct read_options parsed;
    return read_options_check_keys(options, also, err) < 0 ? -1 : read_options_parse(&parsed, options, err);
}

static struct table *table_new(const char *name, struct error *err)
{
    struct table *table = calloc(1, sizeof *table);
    if (!table) {
        error_no_memory(err);
        return nullptr;
    }
    pthread_mutex_init(&table->lock, nullptr);
    if ((table->name = arena_copy(&table->arena, name, strlen(name), err)))
        return table;
    table_close(table);
    return nullptr;
}

void table_close(struct table *table)
{
    if (!table)
        return;
    json_decref(table->json);
    json_decref(table->description);
    arena_release(&table->first_arena);
    arena_release(&table->arena);
    pthread_mutex_destroy(&table->lock);
    free(table);
}

static int find_directory_keys(struct table *table, const char *path, struct error *err)
{
    struct arena scratch = {};
    int result = 0;
    for (struct span key, value; result == 0 && directory_next(&path, &key, &value);) {
        struct column column = {.name = directory_decode(key, &scratch, err)};
        if (!column.name)
            result = -1;
        else if (schema_find(&table->directory_keys, column.name) < 0)
            result = schema_add(&table->directory_keys, &table->arena, &column, err);
    }
    arena_release(&scratch);
    return result;
}

/* Files with nothing in them have the columns that the option names. */
static int use_named_columns(struct table *table, struct error *err)
{
    struct schema found = {};
    for (size_t i = 0; i < options_count(table->options.columns); i++) {
        struct column column = {.name = json_string_value(options_item(table->options.columns, i))};
        if (schema_add(&found, &table->arena, &column, err) < 0)
            return -1;
    }
    return layout_build(table, &found, err);
}

static int sample(struct table *table, const struct run_control *control, struct error *err)
{
    struct run_control own = {.budget = control->budget, .threads = 1, .spill_dir = control->spill_dir};
    struct run run;
    if (run_open(&run, &own, err) < 0)
        return -1;
    int result = 0;
    for (const struct layout *sampled = nullptr; result == 0 && sampled != table->layout;) {
        sampled = table->layout;
        result = scan_sample(table, &run, err);
    }
    run_close(&run);
    if (result == 0 && !table->layout->found.count && table->has_all_columns)
        return use_named_columns(table, err);
    return result < 0 ? -1 : layout_check_options(table, err);
}

struct table *table_open(const char *name, const struct part *parts, size_t count, json_t *options,
                         struct run_control *control, struct error *err)
{
    struct table *table = table_new(name, err);
    if (!table)
        return nullptr;
    table->parts = parts;
    table->part_count = count;
    table->json = json_incref(options);
    int result = read_options_parse(&table->options, options, err);
    for (size_t i = 0; i < count && result == 0; i++) {
        table->bytes += (uint64_t)parts[i].status.st_size;
        result = find_directory_keys(table, parts[i].relative, err);
    }
    if (result == 0 && layout_build(table, &(struct schema){}, err) == 0 && sample(table, control, err) == 0)
        return table;
    table_close(table);
    return nullptr;
}

/* A view's types stay as they are. Only a text column is ever judged again. */
static void trust_columns(struct layout *layout, const struct schema *schema)
{
    for (uint32_t i = 0; i < layout->count; i++) {
        struct table_column *column = &layout->columns[i];
        const struct type *type = &layout->found.columns[i].type;
        column->column.provisional = schema->columns[i].provisional;
        column->checked = true;
        column->hints.decimal = type->decimal_comma ? ',' : 0;
        column->hints.date_format = type->date_format[0] ? type->date_format : nullptr;
    }
}

struct table *table_open_rows(const char *name, const struct schema *schema, int fd, uint64_t start, uint64_t end,
                              uint64_t lines_before, struct error *err)
{
    struct table *table = table_new(name, err);
    struct part *part = table ? arena_array(&table->arena, struct part, 1, err) : nullptr;
    if (!part || layout_build(table, schema, err) < 0) {
        table_close(table);
        return nullptr;
    }
    *part = (struct part){.name = table->name, .relative = "", .status.st_size = (off_t)end};
    trust_columns(table->layout, schema);
    table->parts = part;
    table->part_count = 1;
    table->is_view = table->has_all_columns = true;
    table->fd = fd;
    table->start = start;
    table->lines_before = lines_before;
    table->bytes = table->bytes_hint = end - start;
    table->rows_hint = table->bytes / (8 * MAX(schema->count, 1));
    table->description = json_pack("{s:s}", "format", "view");
    return table;
}

int table_settle(struct table *table, struct run *run, struct error *err)
{
    int changed = 0;
    for (const struct layout *settled = nullptr; !table->is_view && settled != table->layout;) {
        settled = table->layout;
        int result = scan_settle(table, run, err);
        if (result < 0)
            return -1;
        changed |= result;
    }
    return changed;
}

bool table_may_gain_columns(const struct table *table)
{
    return !table->has_all_columns;
}

json_t *table_describe(const struct table *table)
{
    struct arena scratch = {};
    struct schema schema;
    struct error unused;
    json_t *entry =
        json_pack("{s:o, s:I}", "name", json_text(span_of(table->name)), "parts", (json_int_t)table->part_count);
    json_object_update(entry, table->description);
    if (layout_copy_schema(table->layout, &schema, &scratch, &unused) == 0)
        json_object_set_new(entry, "columns", schema_describe(&schema));
    arena_release(&scratch);
    return entry;
}

json_t *table_list_inner(const struct part *part, const json_t *options)
{
    struct budget budget = {.limit = 64 * MIB};
    struct run_control control = {.budget = &budget, .threads = 1};
    struct read_options parsed;
    struct source source = {};
    struct run run;
    struct error unused;
    if (read_options_parse(&parsed, options, &unused) < 0 || !reader_may_hold_tables(part->name, &parsed) ||
        run_open(&run, &control, &unused) < 0)
        return nullptr;
    const struct reader *reader = reader_choose(&source, part, &parsed, &run, &unused);
    source_close(&source);
    run_close(&run);
    return reader && reader->list_tables ? reader->list_tables(part) : nullptr;
}
