/* How a spec names columns and keys. */
#include <strings.h>

#include "engine/base/options.h"
#include "views/planning/planner.h"

static int refuse_unknown(const struct schema *schema, const char *input, const char *name, struct error *err)
{
    struct nearest nearest = {.typed = name};
    for (uint32_t i = 0; i < schema->count; i++)
        nearest_offer(&nearest, schema->columns[i].name);
    if (input)
        error_set(err, ENXIO, "'%s' has no column '%s'", input, name);
    else
        error_set(err, ENXIO, "there is no column '%s'", name);
    return nearest_hint(&nearest, err);
}

int planning_column(const struct schema *schema, const char *input, const json_t *column, uint32_t *out,
                    struct error *err)
{
    if (json_is_integer(column)) {
        json_int_t position = json_integer_value(column);
        if (position < 1 || position > schema->count)
            return error_set(err, position < 1 ? EINVAL : ENXIO,
                             "there is no column %" JSON_INTEGER_FORMAT ": those of '%s' count from 1 to %u", position,
                             input ? input : "the result", schema->count);
        *out = position - 1;
        return 0;
    }
    const char *name = json_string_value(column);
    if (!name)
        return error_set(err, EINVAL, "a column must be a name, or a position from 1");
    int found = schema_find(schema, name);
    size_t length = input ? strlen(input) : 0;
    if (found < 0 && input && !strncasecmp(name, input, length) && name[length] == '.') {
        name += length + 1;
        found = schema_find(schema, name);
    }
    if (found < 0)
        return refuse_unknown(schema, input, name, err);
    *out = found;
    return 0;
}

static bool find_alias(const struct planning *planning, const char *wanted, uint32_t *out)
{
    for (int exact = 1; exact >= 0; exact--) {
        for (uint32_t i = 0; i < planning->alias_count; i++) {
            const struct column_alias *alias = &planning->aliases[i];
            size_t length = strlen(alias->input);
            if (strncasecmp(wanted, alias->input, length) != 0 || wanted[length] != '.')
                continue;
            const char *name = wanted + length + 1;
            if (exact ? !strncmp(wanted, alias->input, length) && !strcmp(name, alias->name)
                      : schema_names_match(name, alias->name)) {
                *out = alias->column;
                return true;
            }
        }
    }
    return false;
}

int planning_result_column(const struct planning *planning, const struct schema *schema, const json_t *column,
                           uint32_t *out, struct error *err)
{
    const char *name = json_string_value(column);
    if (name && schema_find(schema, name) < 0 && find_alias(planning, name, out))
        return 0;
    const struct table_use *only = planning->state->uses;
    return planning_column(schema, only && !only->next ? only->name : nullptr, column, out, err);
}

static int read_part_options(const json_t *item, bool ordering, struct key_part *part, struct error *err)
{
    static const char *const keys[] = {"desc", "nulls", "column", "as", "ignore_case", "trim", nullptr};
    static const char *const readings[] = {"text", "number", "date", "natural", nullptr};
    static const enum key_mode modes[] = {KEY_TEXT, KEY_NUMBER, KEY_DATE, KEY_NATURAL};
    int reading = -1, nulls_first = 0;
    if (options_check(item, ordering ? keys : keys + 2, "a key column", err) < 0 ||
        options_choice(item, "as", readings, &reading, err) < 0 ||
        options_choice(item, "nulls", (const char *const[]){"last", "first", nullptr}, &nulls_first, err) < 0 ||
        options_bool(item, "ignore_case", &part->ignore_case, err) < 0 ||
        options_bool(item, "trim", &part->trim, err) < 0 || options_bool(item, "desc", &part->descending, err) < 0)
        return -1;
    part->mode = reading < 0 ? KEY_AUTO : modes[reading];
    part->nulls_first = nulls_first;
    return json_object_get(item, "column") ? 0 : error_set(err, EINVAL, "a key column's object needs a 'column'");
}

/* Where a key's columns are looked up: in one input, or else in the kind's result. */
struct scope {
    struct planning *planning;
    const struct schema *schema;
    const char *input;
    bool of_result, ordering;
};

static int read_part(const struct scope *scope, const json_t *item, struct key_part *part, struct error *err)
{
    if (json_is_object(item)) {
        if (read_part_options(item, scope->ordering, part, err) < 0)
            return -1;
        item = json_object_get(item, "column");
    }
    return scope->of_result ? planning_result_column(scope->planning, scope->schema, item, &part->column, err)
                            : planning_column(scope->schema, scope->input, item, &part->column, err);
}

static int read_key(const struct scope *scope, json_t *key, struct key *out, struct error *err)
{
    size_t count = key ? options_count(key) : scope->schema->count;
    if (key && (!count || count > SCHEMA_MAX_COLUMNS))
        return error_set(err, EINVAL, "a key must have from 1 to %d columns", SCHEMA_MAX_COLUMNS);
    *out = (struct key){arena_array(scope->planning->arena, struct key_part, count, err), count};
    if (!out->parts)
        return -1;
    for (uint32_t i = 0; i < count; i++) {
        out->parts[i].column = i;
        if (key && read_part(scope, options_item(key, i), &out->parts[i], err) < 0)
            return -1;
    }
    return 0;
}

int planning_key(struct planning *planning, const struct schema *schema, const char *input, json_t *key, bool ordering,
                 struct key *out, struct error *err)
{
    return read_key(&(struct scope){planning, schema, input, .ordering = ordering}, key, out, err);
}

int planning_result_key(struct planning *planning, const struct schema *schema, json_t *key, struct key *out,
                        struct error *err)
{
    return read_key(&(struct scope){planning, schema, .of_result = true}, key, out, err);
}
