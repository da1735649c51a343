/* Schemas: finding, adding, and storing columns, and the type of a column that several inputs fill.
 * Callers copy schemas and rename their columns freely, so no index of names is kept; each call is one pass. */
#include "engine/value/schema.h"

#include <stdio.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "engine/base/options.h"
#include "engine/value/spelling.h"

/* Spare places after a schema's columns. Of the copies that share it, only one that ends at `used` may append. */
struct schema_room {
    uint32_t used, capacity;
    struct column columns[];
};

bool type_equal(const struct type *a, const struct type *b)
{
    static_assert(offsetof(struct type, date_format) == 3 * sizeof(int) + 9, "no padding may be compared");
    return memcmp(a, b, offsetof(struct type, date_format)) == 0 && strcmp(a->date_format, b->date_format) == 0 &&
           strcmp(a->declared, b->declared) == 0;
}

const char *type_name(const struct type *type)
{
    switch (type->kind) {
    case TYPE_INTEGER:
        return "integer";
    case TYPE_NUMBER:
        return "number";
    case TYPE_DATE:
        return "date";
    default:
        return "text";
    }
}

/* TYPE_NUMBER or TYPE_DATE if values are read from the column's cells, else TYPE_EMPTY. */
static enum type_kind family_of(const struct type *type)
{
    if (type->kind == TYPE_TEXT)
        return type->mostly;
    return type->kind == TYPE_INTEGER ? TYPE_NUMBER : type->kind;
}

/* Whether cells of `type` keep their values when read in the style of `other`. */
static bool reads_as(const struct type *type, const struct type *other)
{
    if (strcmp(type->date_format, other->date_format) != 0) {
        /* A format that starts with the year could take an ISO date for something else. */
        bool year_first = other->date_format[0] && strchr("Yy", other->date_format[other->date_format[0] == '%']);
        if (type->date_format[0] || year_first || !(type->any_style || type->plain))
            return false;
    }
    if (type->any_style || (type->plain && type->kind != TYPE_NUMBER))
        return true;
    return type->decimal_comma == other->decimal_comma && type->day_first == other->day_first;
}

/* The type whose style serves both, or nullptr. An ambiguous column yields, as its own scan refuses it where its values
 * count, and asks for a redo if it turns out to have a style. */
static const struct type *common_style(const struct type *a, const struct type *b)
{
    if (!family_of(b) || reads_as(b, a))
        return family_of(a) ? a : b;
    if (!family_of(a) || reads_as(a, b) || a->ambiguous)
        return b;
    return b->ambiguous ? a : nullptr;
}

struct type type_unify(const struct type *a, const struct type *b)
{
    if (a->kind == TYPE_EMPTY || b->kind == TYPE_EMPTY)
        return a->kind == TYPE_EMPTY ? *b : *a;
    if (a->kind == TYPE_ANY || b->kind == TYPE_ANY)
        return (struct type){.kind = TYPE_ANY};
    enum type_kind family = family_of(a) ? family_of(a) : family_of(b);
    if (family_of(b) && family_of(b) != family)
        return (struct type){.kind = TYPE_TEXT};
    const struct type *style = common_style(a, b);
    if (!style || a->clashing || b->clashing)
        return (struct type){.kind = TYPE_TEXT, .clashing = style || (a->kind != TYPE_TEXT && b->kind != TYPE_TEXT)};

    struct type both = *style;
    both.kind = a->kind == b->kind ? a->kind : TYPE_NUMBER;
    if (a->kind == TYPE_TEXT || b->kind == TYPE_TEXT) {
        both.kind = TYPE_TEXT;
        both.mostly = family;
    }
    if (a->flavor != b->flavor)
        both.flavor = a->flavor == FLAVOR_BINARY || b->flavor == FLAVOR_BINARY ? FLAVOR_BINARY : FLAVOR_PLAIN;
    both.plain = a->plain && b->plain && both.kind != TYPE_TEXT;
    both.any_style = a->any_style && b->any_style;
    both.ambiguous = a->ambiguous || b->ambiguous;
    both.long_digits = a->long_digits || b->long_digits;
    both.has_time = a->has_time || b->has_time;
    both.has_zone = a->has_zone || b->has_zone;
    if (strcmp(a->declared, b->declared) != 0)
        memset(both.declared, 0, sizeof both.declared);
    return both;
}

int column_check_use(const struct column *column, enum use use, struct error *err)
{
    if (!column->type.clashing || use == USE_TEXT)
        return 0;
    error_format(err, EINVAL, "the inputs write column '%s' in different styles of number or date", column->name);
    return error_hint(err, "check each input's `decimal` or `date_format`, and respell one of them in a SQL view; "
                           "or set `types` to compare the column as text");
}

/* The next character in lower case. A byte that is not UTF-8 stands for itself. */
static int32_t take_folded(struct span *text)
{
    int32_t point = (unsigned char)text->data[0];
    utf8proc_ssize_t size = 1;
    if (point < 0x80) {
        point |= is_letter((char)point) ? 0x20 : 0;
    } else if ((size = utf8proc_iterate((const uint8_t *)text->data, (utf8proc_ssize_t)text->size, &point)) > 0) {
        point = utf8proc_tolower(point);
    } else {
        point = -(unsigned char)text->data[0];
        size = 1;
    }
    *text = (struct span){text->data + size, text->size - (size_t)size};
    return point;
}

bool schema_names_match(const char *a, const char *b)
{
    struct span left = without_outer_spaces(span_of(a)), right = without_outer_spaces(span_of(b));
    while (left.size && right.size)
        if (take_folded(&left) != take_folded(&right))
            return false;
    return left.size == right.size;
}

static int find_exact(const struct schema *schema, const char *name)
{
    for (uint32_t i = 0; i < schema->count; i++)
        if (strcmp(schema->columns[i].name, name) == 0)
            return (int)i;
    return -1;
}

int schema_find(const struct schema *schema, const char *name)
{
    int found = find_exact(schema, name);
    for (uint32_t i = 0; found < 0 && i < schema->count; i++)
        if (schema_names_match(schema->columns[i].name, name))
            found = (int)i;
    return found;
}

/* The least N from 2 for which no column is called name_N. */
static unsigned free_suffix(const struct schema *schema, const char *name)
{
    bool taken[SCHEMA_MAX_COLUMNS + 2] = {false};
    size_t length = strlen(name);
    for (uint32_t i = 0; i < schema->count; i++) {
        const char *other = schema->columns[i].name;
        if (strncmp(other, name, length) != 0 || other[length] != '_' || other[length + 1] == '0')
            continue;
        size_t suffix = 0;
        for (other += length + 1; is_digit(*other) && suffix < sizeof taken; other++)
            suffix = suffix * 10 + (size_t)(*other - '0');
        if (!*other && suffix < sizeof taken)
            taken[suffix] = true;
    }
    unsigned suffix = 2;
    while (taken[suffix])
        suffix++;
    return suffix;
}

static int make_room(struct schema *schema, struct arena *arena, struct error *err)
{
    struct schema_room *room = schema->room;
    if (room && room->columns == schema->columns && room->used == schema->count && room->used < room->capacity)
        return 0;
    uint32_t capacity = MAX(2 * schema->count, 8);
    room = arena_alloc(arena, sizeof *room + capacity * sizeof(struct column), err);
    if (!room)
        return -1;
    room->capacity = capacity;
    if (schema->count)
        memcpy(room->columns, schema->columns, schema->count * sizeof(struct column));
    schema->room = room;
    schema->columns = room->columns;
    return 0;
}

int schema_add(struct schema *schema, struct arena *arena, const struct column *column, struct error *err)
{
    if (schema->count >= SCHEMA_MAX_COLUMNS)
        return error_set(err, E2BIG, "more than 10,000 columns");
    struct column copy = *column;
    if (find_exact(schema, column->name) < 0)
        copy.name = arena_copy(arena, column->name, strlen(column->name), err);
    else
        copy.name = arena_printf(arena, err, "%s_%u", column->name, free_suffix(schema, column->name));
    if (!copy.name || make_room(schema, arena, err) < 0)
        return -1;
    schema->columns[schema->count++] = copy;
    schema->room->used = schema->count;
    return 0;
}

static json_t *list_columns(const struct schema *schema, json_t *(*entry_of)(const struct column *))
{
    json_t *list = json_array();
    for (uint32_t i = 0; list && i < schema->count; i++) {
        if (json_array_append_new(list, entry_of(&schema->columns[i])) < 0) {
            json_decref(list);
            return nullptr;
        }
    }
    return list;
}

static json_t *describe_column(const struct column *column)
{
    return json_pack("{s:o, s:s, s:o*}", "name", json_text(span_of(column->name)), "type", type_name(&column->type),
                     "provisional", column->provisional ? json_true() : nullptr);
}

json_t *schema_describe(const struct schema *schema)
{
    return list_columns(schema, describe_column);
}

/* A stored column has each of these that is true. */
static const struct {
    const char *key;
    size_t offset;
} flags[] = {
    {"unnamed", offsetof(struct column, unnamed)},
    {"provisional", offsetof(struct column, provisional)},
    {"plain", offsetof(struct column, type.plain)},
    {"decimal_comma", offsetof(struct column, type.decimal_comma)},
    {"day_first", offsetof(struct column, type.day_first)},
    {"ambiguous", offsetof(struct column, type.ambiguous)},
    {"any_style", offsetof(struct column, type.any_style)},
    {"clashing", offsetof(struct column, type.clashing)},
    {"long_digits", offsetof(struct column, type.long_digits)},
    {"has_time", offsetof(struct column, type.has_time)},
    {"has_zone", offsetof(struct column, type.has_zone)},
};

static json_t *save_column(const struct column *column)
{
    const struct type *type = &column->type;
    json_t *saved = json_pack("{s:o, s:i, s:i, s:i, s:s, s:s}", "name", json_text(span_of(column->name)), "kind",
                              (int)type->kind, "flavor", (int)type->flavor, "mostly", (int)type->mostly, "date_format",
                              type->date_format, "declared", type->declared);
    for (size_t i = 0; saved && i < COUNT_OF(flags); i++) {
        bool set = *(const bool *)((const char *)column + flags[i].offset);
        if (set && json_object_set_new(saved, flags[i].key, json_true()) < 0) {
            json_decref(saved);
            return nullptr;
        }
    }
    return saved;
}

json_t *schema_save(const struct schema *schema)
{
    return list_columns(schema, save_column);
}

static int load_column(struct column *column, struct arena *arena, json_t *saved, struct error *err)
{
    const char *name, *date_format, *declared;
    int kind, flavor, mostly;
    if (json_unpack(saved, "{s:s, s:i, s:i, s:i, s:s, s:s}", "name", &name, "kind", &kind, "flavor", &flavor, "mostly",
                    &mostly, "date_format", &date_format, "declared", &declared) < 0 ||
        (unsigned)kind > TYPE_ANY || (unsigned)flavor > FLAVOR_BINARY || (unsigned)mostly > TYPE_DATE)
        return error_set(err, EINVAL, "a stored schema has a damaged column");
    column->type = (struct type){.kind = kind, .flavor = flavor, .mostly = mostly};
    snprintf(column->type.date_format, sizeof column->type.date_format, "%s", date_format);
    snprintf(column->type.declared, sizeof column->type.declared, "%s", declared);
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        *(bool *)((char *)column + flags[i].offset) = json_is_true(json_object_get(saved, flags[i].key));
    column->name = arena_copy(arena, name, strlen(name), err);
    return column->name ? 0 : -1;
}

int schema_load(struct schema *schema, struct arena *arena, const json_t *saved, struct error *err)
{
    size_t count = json_array_size(saved);
    if (!json_is_array(saved) || count > SCHEMA_MAX_COLUMNS)
        return error_set(err, EINVAL, "a stored schema is damaged");
    struct column *columns = arena_array(arena, struct column, count + 1, err);
    if (!columns)
        return -1;
    for (size_t i = 0; i < count; i++)
        if (load_column(&columns[i], arena, json_array_get(saved, i), err) < 0)
            return -1;
    *schema = (struct schema){.columns = columns, .count = (uint32_t)count};
    return 0;
}
