/* Reading a map's or reduce's act or expressions from its spec. */
#include <ctype.h>
#include <strings.h>

#include "engine/base/options.h"
#include "engine/derive/map.h"
#include "engine/derive/reduce.h"
#include "engine/value/number.h"

/* An act goes by the last part of a dotted name. */
static const char *short_name(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

static bool is_called(const char *name, struct nearest *nearest)
{
    nearest_offer(nearest, name);
    return strcasecmp(name, nearest->typed) == 0;
}

static const struct map_act *find_map_act(struct nearest *nearest)
{
    const struct map_act *act = map_acts;
    while (act->name && !is_called(act->name, nearest))
        act++;
    return act->name ? act : nullptr;
}

static const struct reduce_act *find_reduce_act(struct nearest *nearest)
{
    const struct reduce_act *act = reduce_acts;
    while (act->name && !is_called(act->name, nearest))
        act++;
    return act->name ? act : nullptr;
}

static int refuse_act(const char *name, bool in_map, const struct nearest *nearest, struct error *err)
{
    struct nearest other = {.typed = nearest->typed};
    if (in_map ? find_reduce_act(&other) != nullptr : find_map_act(&other) != nullptr)
        return error_set(err, EINVAL, "'%s' is an act for a %s", name, in_map ? "reduce" : "map");
    error_format(err, EINVAL, "unknown act '%s'", name);
    return nearest_hint(nearest, err);
}

/* An expression is a string. A number stands for itself, as in "zero":0. */
static int read_formula(const json_t *spec, const char *key, struct arena *arena, const char **out, struct error *err)
{
    const json_t *value = json_object_get(spec, key);
    char text[2 * REAL_TEXT_MAX];
    if (!json_is_number(value))
        return options_string(spec, key, out, err);
    char *end = json_is_real(value) ? double_print(text, json_real_value(value))
                                    : integer_print(text, json_integer_value(value));
    return (*out = arena_copy(arena, text, (size_t)(end - text), err)) ? 0 : -1;
}

/* `act` is the name of the spec's act, or nullptr. */
static int check_formulas(const struct formula *formulas, unsigned count, const char *act,
                          const struct expr_connector *sql, struct error *err)
{
    for (const struct formula *formula = formulas; formula < formulas + count; formula++) {
        if (formula->text && act)
            return error_set(err, EINVAL, "'%s' stands in place of an act, and cannot go with '%s'", formula->role,
                             act);
        if (formula->text && formula_check(sql, *formula, err) < 0)
            return -1;
    }
    return 0;
}

static int choose_map_act(struct derive_rule *rule, const char *name, bool as_second, bool paired, struct error *err)
{
    struct nearest nearest = {.typed = short_name(name)};
    if (!(rule->act = find_map_act(&nearest)))
        return refuse_act(name, true, &nearest, err);
    name = rule->act->name;
    if (rule->act->paired != as_second || as_second != paired)
        return error_set(err, EINVAL,
                         rule->act->paired ? "%s goes in 'act2', with 'fromprefix'"
                                           : "%s goes in 'act', without 'fromprefix'",
                         name);
    if (rule->field ? rule->act->field == FIELD_UNUSED : rule->act->field == FIELD_REQUIRED)
        return error_set(err, EINVAL, rule->field ? "%s takes no 'field'" : "%s needs 'field'", name);
    return 0;
}

static const char *lower_case(struct arena *arena, const char *text, struct error *err)
{
    char *copy = arena_copy(arena, text, strlen(text), err);
    for (char *at = copy; at && *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return copy;
}

int derive_parse_rule(struct derive_rule *rule, struct arena *arena, const json_t *map,
                      const struct expr_connector *sql, struct error *err)
{
    static const char *const keys[] = {"from",  "act", "act2",  "field", "toprefix", "fromprefix",
                                       "dedup", "key", "value", "where", "each",     nullptr};
    const char *act = nullptr, *second = nullptr, *prefix = nullptr;
    struct formula formulas[RULE_FORMULAS];
    *rule = (struct derive_rule){.act = &map_by_formulas};
    if (options_check(map, keys, "map", err) < 0 || options_string(map, "act", &act, err) < 0 ||
        options_string(map, "act2", &second, err) < 0 || options_string(map, "field", &rule->field, err) < 0 ||
        options_string(map, "fromprefix", &prefix, err) < 0 || options_bool(map, "dedup", &(bool){false}, err) < 0 ||
        read_formula(map, "key", arena, &rule->key, err) < 0 ||
        read_formula(map, "value", arena, &rule->value, err) < 0 ||
        read_formula(map, "where", arena, &rule->where, err) < 0 ||
        read_formula(map, "each", arena, &rule->each, err) < 0)
        return -1;
    if (act && second)
        return error_set(err, EINVAL, "a map has 'act' or 'act2', and not both");
    act = act ? act : second;
    map_list_formulas(rule, prefix, formulas);
    if (check_formulas(formulas, RULE_FORMULAS, act, sql, err) < 0)
        return -1;
    if (!act && (rule->field || !(rule->key || rule->value || rule->where || rule->each)))
        return error_set(err, EINVAL, "a map needs an 'act', or expressions in 'key', 'value', 'where' or 'each'");
    if (act && choose_map_act(rule, act, second, prefix, err) < 0)
        return -1;
    bool names_prefix = prefix && rule->act->field == FIELD_OPTIONAL && !rule->field;
    return names_prefix && !(rule->field = lower_case(arena, prefix, err)) ? -1 : 0;
}

int derive_parse_reduce(struct derive_table *table, struct arena *arena, const json_t *spec,
                        const struct expr_connector *sql, struct error *err)
{
    static const char *const keys[] = {"from", "act", "size", "zero", "item", "add", "subtract", "out", nullptr};
    struct derive_reduce *reduce = &table->reduce;
    struct formula formulas[REDUCE_FORMULAS];
    const char *act = nullptr;
    int64_t size = 1;
    if (options_check(spec, keys, "reduce", err) < 0 || options_string(spec, "act", &act, err) < 0 ||
        options_integer(spec, "size", 0, INT32_MAX, &size, err) < 0 ||
        read_formula(spec, "zero", arena, &reduce->zero, err) < 0 ||
        read_formula(spec, "item", arena, &reduce->item, err) < 0 ||
        read_formula(spec, "add", arena, &reduce->add, err) < 0 ||
        read_formula(spec, "subtract", arena, &reduce->subtract, err) < 0 ||
        read_formula(spec, "out", arena, &reduce->out, err) < 0)
        return -1;
    table->size = (uint32_t)size;
    reduce_list_formulas(reduce, formulas);
    if (check_formulas(formulas, REDUCE_FORMULAS, act, sql, err) < 0)
        return -1;
    if (!act) {
        reduce->act = reduce->subtract ? &reduce_by_formulas_reversibly : &reduce_by_formulas;
        return reduce->zero && reduce->add
                   ? 0
                   : error_set(err, EINVAL, "a reduce needs an 'act', or expressions in 'zero' and 'add'");
    }
    struct nearest nearest = {.typed = short_name(act)};
    return (reduce->act = find_reduce_act(&nearest)) ? 0 : refuse_act(act, false, &nearest, err);
}
