/* The kind `join`: {"from":[…], "on":…, "how":…, "empty_keys":…}. More than two inputs are joined one at a time,
 * always on the first input's key columns. */
#include "engine/ops/join.h"

#include <strings.h>

#include "engine/base/options.h"
#include "engine/ops/origin.h"
#include "views/kinds/keyed.h"

enum { HOW_OVERRIDE = JOIN_ANTI + 1 };

/* The entry of an object that has an input's name, exactly or else ignoring case. */
static json_t *entry_for(json_t *object, const char *input)
{
    const char *name;
    json_t *value = json_object_get(object, input);
    if (value)
        return value;
    json_object_foreach (object, name, value)
        if (strcasecmp(name, input) == 0)
            return value;
    return nullptr;
}

static int check_input_names(const struct keyed *keyed, json_t *on, struct error *err)
{
    const char *name;
    json_t *value;
    json_object_foreach (on, name, value) {
        struct nearest nearest = {.typed = name};
        uint32_t input = 0;
        for (; input < keyed->count && strcasecmp(name, keyed->inputs[input].name) != 0; input++)
            nearest_offer(&nearest, keyed->inputs[input].name);
        if (input == keyed->count) {
            error_format(err, EINVAL, "'on' names '%s', which is not an input of the join", name);
            return nearest_hint(&nearest, err);
        }
    }
    return 0;
}

static int read_keys(struct keyed *keyed, json_t *on, struct error *err)
{
    if (!on)
        return error_set(err, EINVAL, "a join needs 'on': a key, or one for each input");
    /* An object is either a key for each input, or one key column with its options. */
    bool per_input = json_is_object(on) && (!json_object_get(on, "column") || entry_for(on, keyed->inputs[0].name));
    if ((per_input && check_input_names(keyed, on, err) < 0) ||
        !(keyed->keys = arena_array(keyed->planning->arena, struct key, keyed->count, err)))
        return -1;
    for (uint32_t input = 0; input < keyed->count; input++) {
        json_t *key = per_input ? entry_for(on, keyed->inputs[input].name) : on;
        if (!key)
            return error_set(err, EINVAL, "'on' has no key for '%s'", keyed->inputs[input].name);
        if (keyed_find_key(keyed, &keyed->plans[input]->schema, input, key, &keyed->keys[input], err) < 0)
            return -1;
    }
    return keyed_resolve(keyed, err);
}

/* The first input's column that an input's column is joined on, or COLUMN_MISSING if it is no part of the key. */
static uint32_t joined_on(const struct keyed *keyed, uint32_t input, uint32_t column)
{
    for (uint32_t i = 0; i < keyed->keys[input].count; i++)
        if (keyed->keys[input].parts[i].column == column)
            return keyed->keys[0].parts[i].column;
    return COLUMN_MISSING;
}

static const char *prefixed(const struct keyed *keyed, uint32_t input, const char *name, struct error *err)
{
    return arena_printf(keyed->planning->arena, err, "%s_%s", keyed->inputs[input].name, name);
}

/* An input with its key columns named as the first input's are, so that aligning by name brings them together. */
static const struct plan *rename_key(const struct keyed *keyed, uint32_t input, struct error *err)
{
    const struct plan *plan = keyed->plans[input];
    const struct schema *first = &keyed->plans[0]->schema;
    uint32_t count = plan->schema.count, *all = arena_array(keyed->planning->arena, uint32_t, count, err);
    for (uint32_t i = 0; all && i < count; i++)
        all[i] = i;
    struct plan *renamed = all ? select_plan(keyed->planning->arena, plan, all, count, err) : nullptr;
    for (uint32_t i = 0; renamed && i < count; i++) {
        struct column *column = &renamed->schema.columns[i];
        uint32_t key = joined_on(keyed, input, i);
        int namesake = schema_find(first, column->name);
        if (column->unnamed || first->columns[0].unnamed)
            continue;
        if (key != COLUMN_MISSING)
            column->name = first->columns[key].name;
        else if (namesake >= 0 && joined_on(keyed, 0, (uint32_t)namesake) != COLUMN_MISSING &&
                 !(column->name = prefixed(keyed, input, column->name, err)))
            return nullptr;
    }
    return renamed;
}

static const struct plan *plan_override(struct keyed *keyed, struct error *err)
{
    for (uint32_t input = 1; input < keyed->count; input++)
        if (!(keyed->plans[input] = rename_key(keyed, input, err)))
            return nullptr;
    struct dedup_options options = {.alignment = keyed_align(keyed, nullptr, err), .keep = DEDUP_OVERRIDE};
    return options.alignment ? keyed_choose(keyed, options, "overridden by a later input", err) : nullptr;
}

/* A right or full join puts other inputs' cells in the key's columns, and so may widen their types. */
static int retype_key(struct key *key, const struct plan *joined, struct arena *arena, struct error *err)
{
    struct key_part *parts = arena_array(arena, struct key_part, key->count, err);
    if (!parts)
        return -1;
    for (uint32_t i = 0; i < key->count; i++) {
        parts[i] = key->parts[i];
        if (parts[i].use != USE_TEXT)
            parts[i].type = joined->schema.columns[parts[i].column].type;
    }
    key->parts = parts;
    return 0;
}

static const struct plan *join_all(const struct keyed *keyed, enum join_how how, struct error *err)
{
    struct join_options options = {.inputs = {keyed->plans[0]},
                                   .keys = {keyed->keys[0]},
                                   .how = how,
                                   .nulls_match = keyed->nulls_match,
                                   .share_keys = true,
                                   .names = keyed->names,
                                   .name_count = keyed->count};
    for (; options.step + 1 < keyed->count; options.step++) {
        options.inputs[1] = keyed->plans[options.step + 1];
        options.keys[1] = keyed->keys[options.step + 1];
        if (!(options.inputs[0] = join_plan(keyed->planning->arena, &options, err)) ||
            retype_key(&options.keys[0], options.inputs[0], keyed->planning->arena, err) < 0)
            return nullptr;
    }
    return options.inputs[0];
}

/* Leaves out the later inputs' keys, and renames what clashes. */
static const struct plan *name_columns(const struct keyed *keyed, const struct plan *joined, struct error *err)
{
    struct arena *arena = keyed->planning->arena;
    struct schema schema = {};
    uint32_t *kept = arena_array(arena, uint32_t, joined->schema.count, err);
    if (!kept || keyed_start_aliases(keyed, err) < 0)
        return nullptr;
    for (uint32_t input = 0, at = 0; at < joined->schema.count; input++) {
        for (uint32_t i = 0; i < keyed->plans[input]->schema.count; i++, at++) {
            uint32_t key = input ? joined_on(keyed, input, i) : COLUMN_MISSING;
            keyed_add_alias(keyed, input, i, key == COLUMN_MISSING ? schema.count : key);
            if (key != COLUMN_MISSING)
                continue;
            struct column column = joined->schema.columns[at];
            if (input && !column.unnamed && schema_find(&schema, column.name) >= 0)
                column.name = prefixed(keyed, input, column.name, err);
            kept[schema.count] = at;
            if (!column.name || schema_add(&schema, arena, &column, err) < 0)
                return nullptr;
        }
    }
    struct plan *named = select_plan(arena, joined, kept, schema.count, err);
    if (!named || keyed_number_unnamed(keyed, &schema, err) < 0)
        return nullptr;
    named->schema = schema;
    return named;
}

/* The rows of `plan`, which has the key of `input`, that match another input or do not. Accepts nullptr. */
static const struct plan *filter_by(const struct keyed *keyed, const struct plan *plan, uint32_t input,
                                    enum join_how how, uint32_t other, struct error *err)
{
    struct join_options options = {.inputs = {plan, keyed->plans[other]},
                                   .keys = {keyed->keys[input], keyed->keys[other]},
                                   .how = how,
                                   .nulls_match = keyed->nulls_match};
    return plan ? join_plan(keyed->planning->arena, &options, err) : nullptr;
}

/* Whether rows of `input` are left out for what `other` has or lacks. */
static bool can_drop(enum join_how how, uint32_t input, uint32_t other)
{
    switch (how) {
    case JOIN_INNER:
        return input != other;
    case JOIN_LEFT:
        return input > 0 && other == 0;
    case JOIN_RIGHT:
        return other > input;
    case JOIN_FULL:
        return false;
    default:
        return input == 0 && other > 0;
    }
}

/* The rows of `input` that `other` is the first to rule out. */
static const struct plan *dropped_by(const struct keyed *keyed, enum join_how how, uint32_t input, uint32_t other,
                                     struct error *err)
{
    struct arena *arena = keyed->planning->arena;
    bool anti = how == JOIN_ANTI;
    struct origin_options origin = {
        .name = keyed->inputs[input].name,
        .reason = arena_printf(arena, err, anti ? "has a match in %s" : "no match in %s", keyed->inputs[other].name),
        .key = keyed->nulls_match ? nullptr : &keyed->keys[input],
        .deletes = COLUMN_MISSING};
    const struct plan *rows = origin.reason ? origin_plan(arena, keyed->plans[input], &origin, err) : nullptr;
    for (uint32_t earlier = 0; earlier < other; earlier++)
        if (can_drop(how, input, earlier))
            rows = filter_by(keyed, rows, input, anti ? JOIN_ANTI : JOIN_SEMI, earlier, err);
    return keyed_only_origins(arena, filter_by(keyed, rows, input, anti ? JOIN_SEMI : JOIN_ANTI, other, err), err);
}

static const struct plan *plan_dropped(const struct keyed *keyed, enum join_how how, struct error *err)
{
    struct arena *arena = keyed->planning->arena;
    const struct plan **lists = arena_array(arena, const struct plan *, (size_t)keyed->count * keyed->count, err);
    struct alignment alignment;
    uint32_t count = 0;
    if (!lists)
        return nullptr;
    for (uint32_t input = 0; input < keyed->count; input++)
        for (uint32_t other = 0; other < keyed->count; other++)
            if (can_drop(how, input, other) && !(lists[count++] = dropped_by(keyed, how, input, other, err)))
                return nullptr;
    if (count == 0) {
        const struct plan *columns = dropped_by(keyed, JOIN_INNER, 0, 1, err);
        return columns ? limit_plan(arena, columns, 0, 0, err) : nullptr;
    }
    if (align_by_position(&alignment, arena, lists, count, err) < 0)
        return nullptr;
    return concat_plan(arena, lists, count, &alignment, err);
}

static const struct plan *plan_join(struct planning *planning, json_t *body, struct error *err)
{
    static const char *const known[] = {"from", "on", "how", "empty_keys", nullptr};
    const char *hows[HOW_OVERRIDE + 2] = {[HOW_OVERRIDE] = "override"};
    memcpy(hows, join_how_names, HOW_OVERRIDE * sizeof *hows);
    struct keyed keyed;
    int how = JOIN_INNER;
    if (keyed_read(&keyed, planning, body, "join", known, 2, err) < 0 ||
        options_choice(body, "how", hows, &how, err) < 0 || read_keys(&keyed, json_object_get(body, "on"), err) < 0)
        return nullptr;
    if (how == HOW_OVERRIDE)
        return plan_override(&keyed, err);
    if (planning->dropped)
        return plan_dropped(&keyed, how, err);
    const struct plan *joined = join_all(&keyed, how, err);
    return joined ? name_columns(&keyed, joined, err) : nullptr;
}

const struct view_kind join_kind = {.name = "join", .lists_dropped = true, .plan = plan_join};
