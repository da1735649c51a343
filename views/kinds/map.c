/* The kind `map`: one map or a list of them, and beside it `prefix`, which declares subtables. */
#include <strings.h>

#include "engine/base/options.h"
#include "views/kinds/derived.h"
#include "views/spec.h"

#define MAX_MAPS 1000

static const char *name_of(const json_t *prefix)
{
    return json_string_value(json_object_get(prefix, "name"));
}

static json_t *find_prefix(const struct spec *spec, struct nearest *nearest)
{
    json_t *prefixes = json_object_get(spec->json, "prefix");
    for (size_t i = 0; i < options_count(prefixes); i++) {
        const char *name = name_of(options_item(prefixes, i));
        if (name && strcasecmp(name, nearest->typed) == 0)
            return options_item(prefixes, i);
        if (name)
            nearest_offer(nearest, name);
    }
    return nullptr;
}

const char *map_find_subtable(const struct spec *spec, const char *name, struct error *err)
{
    struct nearest nearest = {.typed = name};
    const json_t *prefix = find_prefix(spec, &nearest);
    if (!prefix) {
        error_format(err, EINVAL, "'%s' declares no subtable '%s' in 'prefix'", spec->name, name);
        nearest_hint(&nearest, err);
    }
    return name_of(prefix);
}

static int check_prefix(const struct spec *spec, const json_t *prefix, struct error *err)
{
    const char *name = "";
    if (options_check(prefix, (const char *const[]){"name", "size", nullptr}, "prefix", err) < 0 ||
        options_string(prefix, "name", &name, err) < 0 ||
        options_integer(prefix, "size", 0, INT32_MAX, &(int64_t){}, err) < 0)
        return -1;
    if (!*name || !json_object_get(prefix, "size"))
        return error_set(err, EINVAL, "a prefix needs a 'name' and a 'size'");
    return find_prefix(spec, &(struct nearest){.typed = name}) == prefix
               ? 0
               : error_set(err, EINVAL, "the prefix '%s' is declared twice", name);
}

/* Adds a map to the table if that is where its rows go. */
static int add_rule(struct chaining *chaining, struct derive_table *table, const char *subtable, json_t *map,
                    struct error *err)
{
    const char *target = nullptr, *prefix = nullptr;
    struct derive_rule *rule = &table->rules[table->rule_count];
    json_t *from = json_object_get(map, "from");
    if (options_string(map, "toprefix", &target, err) < 0 || options_string(map, "fromprefix", &prefix, err) < 0 ||
        (target && !(target = map_find_subtable(chaining->spec, target, err))))
        return -1;
    if (target != subtable)
        return 0;
    if (derive_parse_rule(rule, chaining->planning->arena, map, chaining->chain->sql, err) < 0)
        return -1;
    if (!options_count(from))
        return error_set(err, EINVAL, "a map needs 'from'");
    for (size_t i = 0; i < options_count(from); i++) {
        rule[i] = *rule;
        if (!(rule[i].from = chaining_source(chaining, options_item(from, i), nullptr, err)) ||
            (prefix && !(rule[i].prefix = chaining_source(chaining, options_item(from, i), prefix, err))))
            return -1;
        table->rule_count++;
    }
    return 0;
}

const struct derive_table *map_define(struct chaining *chaining, const char *subtable, struct error *err)
{
    const struct spec *spec = chaining->spec;
    struct arena *arena = chaining->planning->arena;
    json_t *prefixes = json_object_get(spec->json, "prefix");
    struct derive_table table = {DERIVE_MAP, spec->name, .is_subtable = subtable};
    size_t sources = 0;
    for (size_t i = 0; i < options_count(spec->body); i++)
        sources += MAX(options_count(json_object_get(options_item(spec->body, i), "from")), 1);
    if (!sources || sources > MAX_MAPS || options_count(prefixes) > MAX_MAPS) {
        error_format(err, EINVAL, "'map' must have from 1 to %d sources, and 'prefix' at most as many subtables",
                     MAX_MAPS);
        return nullptr;
    }
    /* A view fails with any of its subtables, so they are all in the chain of its main table. */
    for (size_t i = 0; !subtable && i < options_count(prefixes); i++)
        if (check_prefix(spec, options_item(prefixes, i), err) < 0 ||
            !chaining_subtable(chaining, name_of(options_item(prefixes, i)), err))
            return nullptr;
    if (subtable) {
        table.size = (uint32_t)json_integer_value(
            json_object_get(find_prefix(spec, &(struct nearest){.typed = subtable}), "size"));
        table.name = arena_printf(arena, err, "%s.%s", spec->name, subtable);
    }
    if (!table.name || !(table.rules = arena_array(arena, struct derive_rule, sources, err)))
        return nullptr;
    for (size_t i = 0; i < options_count(spec->body); i++)
        if (add_rule(chaining, &table, subtable, options_item(spec->body, i), err) < 0)
            return nullptr;
    return chaining_add(chaining, table, err);
}

const struct view_kind map_kind = {
    .name = "map", .extension = ".jsonl", .more_keys = (const char *const[]){"prefix", nullptr}, .plan = derived_plan};
