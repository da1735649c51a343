/* A table's columns are those of its files, then its key=value directories, then the file's name. A directory's key
 * that the files have as a column too is that one column. */
#include "engine/input/scan/layout.h"

#include <ctype.h>
#include <stdlib.h>

#include "engine/base/options.h"

bool directory_next(const char **path, struct span *key, struct span *value)
{
    for (const char *slash; (slash = strchr(*path, '/'));) {
        const char *start = *path, *equals = memchr(start, '=', (size_t)(slash - start));
        *path = slash + 1;
        if (equals && equals > start) {
            *key = (struct span){start, (size_t)(equals - start)};
            *value = (struct span){equals + 1, (size_t)(slash - equals - 1)};
            return true;
        }
    }
    return false;
}

char *directory_decode(struct span text, struct arena *arena, struct error *err)
{
    if (span_equal(text, span_of("__HIVE_DEFAULT_PARTITION__")))
        text.size = 0;
    char *decoded = arena_copy(arena, text.data, text.size, err), *to = decoded;
    if (!decoded)
        return nullptr;
    for (const char *at = decoded; *at; to++) {
        bool escape = at[0] == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]);
        char byte = escape ? (char)strtol((char[]){at[1], at[2], 0}, nullptr, 16) : 0;
        *to = (char)(byte ? byte : *at);
        at += byte ? 3 : 1;
    }
    *to = 0;
    return decoded;
}

int layout_align(const struct names *names, uint32_t count, const struct schema *part, int **places,
                 struct arena *arena, struct error *err)
{
    bool *taken = arena_array(arena, bool, count + 1, err);
    if (!taken || !(*places = arena_array(arena, int, part->count + 1, err)))
        return -1;
    for (int exact = 1; exact >= 0; exact--) {
        for (uint32_t i = 0; i < part->count; i++) {
            if (!exact && (*places)[i] >= 0)
                continue;
            int place = (exact ? names_find_exact : names_find)(names, part->columns[i].name);
            (*places)[i] = place >= 0 && !taken[place] ? place : -1;
            if (place >= 0)
                taken[place] = true;
        }
    }
    return 0;
}

int layout_copy_schema(const struct layout *layout, struct schema *out, struct arena *arena, struct error *err)
{
    *out = (struct schema){.columns = arena_array(arena, struct column, layout->count + 1, err)};
    if (!out->columns)
        return -1;
    for (; out->count < layout->count; out->count++)
        out->columns[out->count] = layout->columns[out->count].column;
    return 0;
}

static void add_column(struct layout *layout, enum origin origin, const struct column *column)
{
    layout->columns[layout->count++] = (struct table_column){
        .origin = origin,
        .key = column->name,
        .declared = column->type,
        .column = {.name = column->name, .unnamed = column->unnamed, .provisional = true, .type = column->type}};
}

/* Gives the columns the names that users see. */
static int name_columns(struct table *table, struct layout *layout, struct schema *named, struct error *err)
{
    if (layout_copy_schema(layout, named, &table->arena, err) < 0)
        return -1;
    for (uint32_t i = 0; i < MIN(options_count(table->options.columns), layout->found.count); i++) {
        const char *name = json_string_value(options_item(table->options.columns, i));
        if (name[0])
            named->columns[i] = (struct column){.name = name};
    }
    if (names_make_unique(named, &table->arena, err) < 0)
        return -1;
    for (uint32_t i = 0; i < layout->count; i++) {
        layout->columns[i].column.name = named->columns[i].name;
        layout->columns[i].column.unnamed = named->columns[i].unnamed;
    }
    return 0;
}

static void force_type(struct table_column *column, enum type_kind kind)
{
    column->forced = kind != TYPE_TEXT;
    column->hints.forced = column->column.type.kind = kind;
}

static void set_hints(const struct table *table, struct layout *layout, const struct schema *named)
{
    const struct read_options *options = &table->options;
    for (struct table_column *column = layout->columns; column < layout->columns + layout->count; column++) {
        bool declared = column->declared.kind != TYPE_EMPTY && column->declared.kind != TYPE_TEXT;
        column->hints = (struct judge_hints){.decimal = (char)(declared ? '.' : options->decimal),
                                             .delimiter = table->delimiter,
                                             .date_format = declared ? nullptr : options->date_format,
                                             .forced = column->declared.kind};
        if (json_is_string(options->types) && column->origin != FROM_FILE_NAME)
            force_type(column, read_options_kind(options->types));
    }
    const char *name;
    json_t *kind;
    json_object_foreach (options->types, name, kind) {
        int found = schema_find(named, name);
        if (found >= 0)
            force_type(&layout->columns[found], read_options_kind(kind));
    }
}

/* The files' columns keep their places. What was learned of a directory's key is lost if the files now have it. */
static void keep_learning(struct layout *layout, const struct layout *old)
{
    for (uint32_t i = 0; i < old->count; i++) {
        const struct table_column *from = &old->columns[i];
        uint32_t place = from->origin == FROM_FILE ? i : layout->count - (old->count - i);
        struct table_column *to = &layout->columns[place];
        if (from->origin != to->origin || from->declared.kind != to->declared.kind || strcmp(from->key, to->key) != 0)
            continue;
        to->column.type = from->column.type;
        to->column.provisional = from->column.provisional;
        to->seen = from->seen;
        to->marks = from->marks;
        to->checked = from->checked;
        to->counted = from->counted;
    }
}

static void release_names(void *names)
{
    names_release(names);
}

int layout_build(struct table *table, const struct schema *found, struct error *err)
{
    struct arena *arena = &table->arena;
    const struct schema *keys = &table->directory_keys;
    struct layout *layout = arena_array(arena, struct layout, 1, err);
    if (!layout || arena_defer(arena, release_names, &layout->names, err) < 0 ||
        !(layout->found.columns = arena_array(arena, struct column, found->count + 1, err)) ||
        !(layout->columns = arena_array(arena, struct table_column, found->count + keys->count + 1, err)))
        return -1;
    for (uint32_t i = 0; i < found->count; i++) {
        struct column *column = &layout->found.columns[layout->found.count++];
        *column = found->columns[i];
        if (!(column->name = arena_copy(arena, column->name, strlen(column->name), err)))
            return -1;
        add_column(layout, FROM_FILE, column);
    }
    if (names_index(&layout->names, &layout->found, err) < 0)
        return -1;
    for (uint32_t i = 0; i < keys->count; i++)
        if (names_find(&layout->names, keys->columns[i].name) < 0)
            add_column(layout, FROM_DIRECTORY, &keys->columns[i]);
    if (table->options.file_column)
        add_column(layout, FROM_FILE_NAME,
                   &(struct column){.name = table->options.file_column, .type.kind = TYPE_TEXT});

    struct schema named;
    if (names_check_count(layout->count, err) < 0 || name_columns(table, layout, &named, err) < 0)
        return -1;
    set_hints(table, layout, &named);
    if (table->layout)
        keep_learning(layout, table->layout);
    table->layout = layout;
    return 0;
}

int layout_check_options(const struct table *table, struct error *err)
{
    const struct layout *layout = table->layout;
    size_t named = options_count(table->options.columns);
    if (!layout->found.count || (!table->has_all_columns && table->reader && table->reader->gains_columns))
        return 0;
    if (named > layout->found.count) {
        error_format(err, EINVAL, "'columns' has %zu names, but '%s' has %u", named, table->name, layout->found.count);
        return error_hint(err, "check the names, and the option \"delimiter\"");
    }
    const char *name;
    json_t *kind;
    json_object_foreach (table->has_all_columns ? table->options.types : nullptr, name, kind) {
        struct nearest nearest = {.typed = name};
        uint32_t i = 0;
        for (; i < layout->count && !schema_names_match(layout->columns[i].column.name, name); i++)
            nearest_offer(&nearest, layout->columns[i].column.name);
        if (i == layout->count) {
            error_format(err, EINVAL, "'types' names the column '%s', which '%s' lacks", name, table->name);
            return nearest_hint(&nearest, err);
        }
    }
    return 0;
}
