#include "engine/input/formats/avro_schema.h"

#include <stdio.h>

#include "engine/codec/avro.h"

/* By enum avro_kind. */
static const char *const kind_names[] = {"null",   "boolean", "int",   "long",   "float", "double", "bytes",
                                         "string", "enum",    "fixed", "record", "array", "map",    "union"};

static const struct {
    const char *name;
    enum avro_kind kind;
    enum avro_logical logical;
    unsigned scale;
} logical_types[] = {
    {"date", AVRO_INT, LOGICAL_DATE, 0},
    {"time-millis", AVRO_INT, LOGICAL_TIME, 3},
    {"time-micros", AVRO_LONG, LOGICAL_TIME, 6},
    {"timestamp-millis", AVRO_LONG, LOGICAL_INSTANT, 3},
    {"timestamp-micros", AVRO_LONG, LOGICAL_INSTANT, 6},
    {"timestamp-nanos", AVRO_LONG, LOGICAL_INSTANT, 9},
    {"local-timestamp-millis", AVRO_LONG, LOGICAL_LOCAL, 3},
    {"local-timestamp-micros", AVRO_LONG, LOGICAL_LOCAL, 6},
    {"local-timestamp-nanos", AVRO_LONG, LOGICAL_LOCAL, 9},
    {"decimal", AVRO_BYTES, LOGICAL_DECIMAL, 0},
    {"decimal", AVRO_FIXED, LOGICAL_DECIMAL, 0},
    {"uuid", AVRO_FIXED, LOGICAL_UUID, 0},
};

struct compiler {
    struct arena *arena;
    json_t *names; /* the place in `named` of each full name */
    const struct avro_type **named;
    struct error *err;
};

static const struct avro_type *compile(struct compiler *compiler, const json_t *json, const char *space);

static void *refuse(struct compiler *compiler, const char *problem, const char *name)
{
    error_format(compiler->err, EBADMSG, "the Avro schema is not valid: %s '%s'", problem, name);
    return nullptr;
}

static const char *string_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

/* One that is unknown or not valid is read as the type beneath it. */
static void set_logical(struct avro_type *type, const json_t *json)
{
    const char *name = string_at(json, "logicalType");
    for (size_t i = 0; name && i < COUNT_OF(logical_types); i++) {
        if (logical_types[i].kind == type->kind && strcmp(logical_types[i].name, name) == 0) {
            type->logical = logical_types[i].logical;
            type->scale = logical_types[i].scale;
        }
    }
    if (type->logical == LOGICAL_DECIMAL) {
        json_int_t precision = json_integer_value(json_object_get(json, "precision"));
        json_int_t scale = json_integer_value(json_object_get(json, "scale"));
        if (precision < 1 || precision > AVRO_DECIMAL_DIGITS || scale < 0 || scale > precision)
            type->logical = LOGICAL_NONE;
        type->precision = (unsigned)precision;
        type->scale = (unsigned)scale;
    }
    if (type->logical == LOGICAL_UUID && type->size != 16)
        type->logical = LOGICAL_NONE;
}

static const char *full_name(struct compiler *compiler, const char *name, const char *space)
{
    return strchr(name, '.') || !*space ? name : arena_printf(compiler->arena, compiler->err, "%s.%s", space, name);
}

/* Makes a type known by its name, before its members are compiled, as they may refer to it. Returns their namespace. */
static const char *define(struct compiler *compiler, const struct avro_type *type, const json_t *json,
                          const char *space)
{
    const char *name = string_at(json, "name"), *own_space = string_at(json, "namespace");
    if (!name)
        return refuse(compiler, "there is no name on a", kind_names[type->kind]);
    if (!(name = full_name(compiler, name, own_space ? own_space : space)))
        return nullptr;
    size_t place = json_object_size(compiler->names);
    if (json_object_get(compiler->names, name))
        return refuse(compiler, "two types are called", name);
    if (json_object_set_new(compiler->names, name, json_integer((json_int_t)place)) < 0) {
        error_no_memory(compiler->err);
        return nullptr;
    }
    compiler->named[place] = type;
    const char *dot = strrchr(name, '.');
    return arena_copy(compiler->arena, name, dot ? (size_t)(dot - name) : 0, compiler->err);
}

static const struct avro_type *find_named(struct compiler *compiler, const char *name, const char *space)
{
    const char *full = full_name(compiler, name, space);
    if (!full)
        return nullptr;
    const json_t *place = json_object_get(compiler->names, full);
    if (!place && !(place = json_object_get(compiler->names, name)))
        return refuse(compiler, "unknown type", name);
    return compiler->named[json_integer_value(place)];
}

/* A record's fields, an enum's symbols, or a union's branches. */
static const struct avro_type *add_members(struct compiler *compiler, struct avro_type *type, const json_t *list,
                                           const char *space)
{
    if (!json_is_array(list))
        return refuse(compiler, "no list of members in a", kind_names[type->kind]);
    if (!(type->members = arena_array(compiler->arena, struct avro_member, json_array_size(list) + 1, compiler->err)))
        return nullptr;
    for (; type->count < json_array_size(list); type->count++) {
        struct avro_member *member = &type->members[type->count];
        const json_t *item = json_array_get(list, type->count);
        const char *name = type->kind == AVRO_UNION  ? ""
                           : type->kind == AVRO_ENUM ? json_string_value(item)
                                                     : string_at(item, "name");
        if (!name)
            return refuse(compiler, "a member has no name in a", kind_names[type->kind]);
        member->name = (struct span){arena_copy(compiler->arena, name, strlen(name), compiler->err), strlen(name)};
        if (!member->name.data)
            return nullptr;
        if (type->kind == AVRO_ENUM)
            continue;
        if (!(member->type = compile(compiler, type->kind == AVRO_UNION ? item : json_object_get(item, "type"), space)))
            return nullptr;
        if (type->kind == AVRO_UNION && member->type->kind == AVRO_UNION)
            return refuse(compiler, "a union stands directly in a", "union");
    }
    return type;
}

static const struct avro_type *complete(struct compiler *compiler, struct avro_type *type, const json_t *json,
                                        const char *space)
{
    if (type->kind == AVRO_ARRAY || type->kind == AVRO_MAP) {
        const json_t *items = json_object_get(json, type->kind == AVRO_ARRAY ? "items" : "values");
        type->members = arena_array(compiler->arena, struct avro_member, 1, compiler->err);
        return type->members && (type->members->type = compile(compiler, items, space)) ? type : nullptr;
    }
    if (type->kind > AVRO_STRING && !(space = define(compiler, type, json, space)))
        return nullptr;
    if (type->kind == AVRO_RECORD || type->kind == AVRO_ENUM)
        return add_members(compiler, type, json_object_get(json, type->kind == AVRO_ENUM ? "symbols" : "fields"),
                           space);
    const json_t *size = json_object_get(json, "size");
    if (type->kind == AVRO_FIXED && (!json_is_integer(size) || (type->size = json_integer_value(size)) < 0))
        return refuse(compiler, "there is no size on a", "fixed");
    set_logical(type, json);
    return type;
}

/* Jansson's limit on nesting bounds the recursion. */
static const struct avro_type *compile(struct compiler *compiler, const json_t *json, const char *space)
{
    const json_t *inner = json_is_object(json) ? json_object_get(json, "type") : json;
    const char *name = json_string_value(inner);
    if (!name && !json_is_array(json))
        return inner && inner != json ? compile(compiler, inner, space)
                                      : refuse(compiler, "something lacks its", "type");
    enum avro_kind kind = name ? AVRO_NULL : AVRO_UNION;
    if (name && json_is_object(json) && strcmp(name, "error") == 0)
        name = "record";
    while (kind < AVRO_UNION && strcmp(kind_names[kind], name) != 0)
        kind++;
    if (name && (kind == AVRO_UNION || (kind > AVRO_STRING && inner == json)))
        return find_named(compiler, name, space);
    struct avro_type *type = arena_array(compiler->arena, struct avro_type, 1, compiler->err);
    if (!type)
        return nullptr;
    type->kind = kind;
    return name ? complete(compiler, type, json, space) : add_members(compiler, type, json, space);
}

static struct type scalar_column(const struct avro_type *avro)
{
    static const struct type by_kind[AVRO_FIXED + 1] = {
        [AVRO_BOOLEAN] = {.kind = TYPE_TEXT, .flavor = FLAVOR_BOOLEAN, .declared = "BOOLEAN"},
        [AVRO_INT] = {.kind = TYPE_INTEGER, .declared = "INTEGER"},
        [AVRO_LONG] = {.kind = TYPE_INTEGER, .declared = "BIGINT"},
        [AVRO_FLOAT] = {.kind = TYPE_NUMBER, .declared = "REAL"},
        [AVRO_DOUBLE] = {.kind = TYPE_NUMBER, .declared = "DOUBLE PRECISION"},
        [AVRO_BYTES] = {.kind = TYPE_TEXT, .flavor = FLAVOR_BINARY},
        [AVRO_STRING] = {.kind = TYPE_TEXT},
        [AVRO_ENUM] = {.kind = TYPE_TEXT},
        [AVRO_FIXED] = {.kind = TYPE_TEXT, .flavor = FLAVOR_BINARY},
    };
    static const struct type by_logical[] = {
        [LOGICAL_DATE] = {.kind = TYPE_DATE, .declared = "DATE"},
        [LOGICAL_TIME] = {.kind = TYPE_TEXT, .declared = "TIME"},
        [LOGICAL_INSTANT] = {.kind = TYPE_DATE, .declared = "TIMESTAMP WITH TIME ZONE"},
        [LOGICAL_LOCAL] = {.kind = TYPE_DATE, .declared = "TIMESTAMP"},
        [LOGICAL_DECIMAL] = {.kind = TYPE_NUMBER},
        [LOGICAL_UUID] = {.kind = TYPE_TEXT},
    };
    struct type type = avro->logical ? by_logical[avro->logical] : by_kind[avro->kind];
    if (avro->logical == LOGICAL_DECIMAL)
        snprintf(type.declared, sizeof type.declared, "NUMERIC(%u,%u)", avro->precision, avro->scale);
    return type;
}

/* A union of unlike scalars has no declared type: it is judged from its values. */
static struct type column_type(struct avro_column *column)
{
    const struct avro_type *avro = column->type;
    size_t count = avro->kind == AVRO_UNION ? avro->count : 1;
    struct type type = {};
    bool unlike = false;
    for (size_t i = 0; i < count; i++) {
        const struct avro_type *branch = avro->kind == AVRO_UNION ? avro->members[i].type : avro;
        if ((column->as_json = avro_is_nested(branch)))
            return (struct type){.kind = TYPE_TEXT, .flavor = FLAVOR_JSON};
        struct type own = scalar_column(branch);
        unlike |= own.kind && type.kind && (own.kind == TYPE_TEXT) != (type.kind == TYPE_TEXT);
        type = type_unify(&type, &own);
    }
    return unlike && type.flavor != FLAVOR_BINARY ? (struct type){} : type;
}

static struct avro_column *list_columns(const struct avro_type *root, const json_t *json, struct schema *schema,
                                        struct arena *arena, struct error *err)
{
    bool record = root->kind == AVRO_RECORD;
    size_t count = record ? root->count : 1;
    struct avro_column *columns = arena_array(arena, struct avro_column, count + 1, err);
    for (size_t i = 0; columns && i < count; i++) {
        const json_t *field = record ? json_array_get(json_object_get(json, "fields"), i) : nullptr;
        const char *name = string_at(field, AVRO_COLUMN_NAME);
        columns[i].type = record ? root->members[i].type : root;
        struct column column = {.name = name     ? name
                                        : record ? root->members[i].name.data
                                                 : "value",
                                .type = column_type(&columns[i])};
        columns[i].holds_json = json_is_true(json_object_get(field, AVRO_HOLDS_JSON)) &&
                                column.type.kind == TYPE_TEXT && !column.type.flavor;
        if (columns[i].holds_json)
            column.type.flavor = FLAVOR_JSON;
        if (schema_add(schema, arena, &column, err) < 0)
            return nullptr;
    }
    return columns;
}

struct avro_column *avro_schema_compile(struct span json, struct schema *schema, struct arena *arena, struct error *err)
{
    json_error_t problem;
    /* A default may be a string of bytes, NUL among them. */
    json_t *parsed = json_loadb(json.data, json.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, &problem);
    struct compiler compiler = {.arena = arena, .names = json_object(), .err = err};
    const struct avro_type *root = nullptr;
    if (!parsed)
        error_format(err, EBADMSG, "the Avro schema is not JSON: %s", problem.text);
    else if (!compiler.names)
        error_no_memory(err);
    else if ((compiler.named =
                  arena_array(arena, const struct avro_type *, json.size / sizeof "{\"name\":\"\"}" + 1, err)))
        root = compile(&compiler, parsed, "");
    struct avro_column *columns = root ? list_columns(root, parsed, schema, arena, err) : nullptr;
    json_decref(compiler.names);
    json_decref(parsed);
    return columns;
}
