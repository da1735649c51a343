#include "views/kinds/keyed.h"

#include "engine/base/options.h"
#include "engine/ops/origin.h"

int keyed_read(struct keyed *keyed, struct planning *planning, json_t *body, const char *kind, const char *const *known,
               uint32_t least, struct error *err)
{
    static const char *const empty_keys[] = {"distinct", "match", nullptr};
    struct arena *arena = planning->arena;
    int nulls_match = 0;
    *keyed = (struct keyed){.planning = planning};
    if (options_check(body, known, kind, err) < 0 ||
        options_choice(body, "empty_keys", empty_keys, &nulls_match, err) < 0 ||
        planning_inputs(planning, json_object_get(body, "from"), least, &keyed->inputs, &keyed->count, err) < 0 ||
        !(keyed->plans = arena_array(arena, const struct plan *, keyed->count, err)) ||
        !(keyed->names = arena_array(arena, const char *, keyed->count, err)))
        return -1;
    keyed->nulls_match = nulls_match;
    for (uint32_t i = 0; i < keyed->count; i++) {
        const char *name = keyed->inputs[i].name;
        uint32_t uses = 1;
        for (uint32_t earlier = 0; earlier < i; earlier++)
            uses += strcmp(keyed->inputs[earlier].name, name) == 0;
        keyed->plans[i] = keyed->inputs[i].plan;
        if (!(keyed->names[i] = uses == 1 ? name : arena_printf(arena, err, "%s_%u", name, uses)))
            return -1;
    }
    return 0;
}

int keyed_find_key(const struct keyed *keyed, const struct schema *schema, uint32_t input, json_t *key, struct key *out,
                   struct error *err)
{
    if (planning_key(keyed->planning, schema, keyed->inputs[input].name, key, false, out, err) == 0)
        return 0;
    struct error ignored;
    for (uint32_t other = 0; err->code == ENXIO && other < keyed->count; other++)
        if (planning_key(keyed->planning, schema, keyed->inputs[other].name, key, false, out, &ignored) == 0)
            return 0;
    return -1;
}

int keyed_resolve(struct keyed *keyed, struct error *err)
{
    const struct schema **schemas = arena_array(keyed->planning->arena, const struct schema *, keyed->count, err);
    if (!schemas)
        return -1;
    for (uint32_t i = 0; i < keyed->count; i++)
        schemas[i] = &keyed->plans[i]->schema;
    return key_resolve(keyed->keys, schemas, keyed->count, false, err);
}

/* One input's version of a key over the aligned columns. */
static int project_key(struct keyed *keyed, const struct alignment *alignment, const struct key *aligned,
                       uint32_t input, struct error *err)
{
    struct key_part *parts = arena_array(keyed->planning->arena, struct key_part, aligned->count, err);
    if (!parts)
        return -1;
    keyed->keys[input] = (struct key){parts, aligned->count};
    for (uint32_t i = 0; i < aligned->count; i++) {
        parts[i] = aligned->parts[i];
        parts[i].column = alignment->columns[input][aligned->parts[i].column];
        if (parts[i].column != COLUMN_MISSING)
            continue;
        const struct schema *own = &keyed->plans[input]->schema;
        struct nearest nearest = {.typed = alignment->schema.columns[aligned->parts[i].column].name};
        for (uint32_t column = 0; column < own->count; column++)
            nearest_offer(&nearest, own->columns[column].name);
        if (own->count) { /* an empty file has no columns, and no rows that would need a key */
            error_format(err, ENXIO, "'%s' lacks the key column '%s'", keyed->inputs[input].name, nearest.typed);
            return nearest_hint(&nearest, err);
        }
    }
    return 0;
}

struct alignment *keyed_align(struct keyed *keyed, json_t *key, struct error *err)
{
    struct arena *arena = keyed->planning->arena;
    struct alignment *alignment = arena_array(arena, struct alignment, 1, err);
    if (!alignment || align_by_name(alignment, arena, keyed->plans, keyed->count, err) < 0)
        return nullptr;
    if (!key)
        return alignment;
    struct key aligned;
    if (keyed_find_key(keyed, &alignment->schema, 0, key, &aligned, err) < 0 ||
        !(keyed->keys = arena_array(arena, struct key, keyed->count, err)))
        return nullptr;
    for (uint32_t input = 0; input < keyed->count; input++)
        if (project_key(keyed, alignment, &aligned, input, err) < 0)
            return nullptr;
    return keyed_resolve(keyed, err) < 0 ? nullptr : alignment;
}

int keyed_number_unnamed(const struct keyed *keyed, struct schema *schema, struct error *err)
{
    struct arena *arena = keyed->planning->arena;
    struct schema numbered = {};
    for (uint32_t i = 0; i < schema->count; i++) {
        struct column column = schema->columns[i];
        if ((column.unnamed && !(column.name = arena_printf(arena, err, "c%u", i + 1))) ||
            schema_add(&numbered, arena, &column, err) < 0)
            return -1;
    }
    *schema = numbered;
    return 0;
}

int keyed_start_aliases(const struct keyed *keyed, struct error *err)
{
    size_t count = 0;
    for (uint32_t input = 0; input < keyed->count; input++)
        count += keyed->inputs[input].plan->schema.count;
    keyed->planning->alias_count = 0;
    keyed->planning->aliases = arena_array(keyed->planning->arena, struct column_alias, count, err);
    return keyed->planning->aliases ? 0 : -1;
}

void keyed_add_alias(const struct keyed *keyed, uint32_t input, uint32_t own_column, uint32_t column)
{
    const struct input *from = &keyed->inputs[input];
    keyed->planning->aliases[keyed->planning->alias_count++] =
        (struct column_alias){from->name, from->plan->schema.columns[own_column].name, column};
}

const struct plan *keyed_only_origins(struct arena *arena, const struct plan *plan, struct error *err)
{
    if (!plan)
        return nullptr;
    uint32_t columns[ORIGIN_COLUMNS];
    for (uint32_t i = 0; i < ORIGIN_COLUMNS; i++)
        columns[i] = plan->schema.count - ORIGIN_COLUMNS + i;
    return select_plan(arena, plan, columns, ORIGIN_COLUMNS, err);
}

/* The same choice, turned round, over rows that carry only their origins. */
static const struct plan *plan_dropped(const struct keyed *keyed, struct dedup_options options, const char *reason,
                                       struct error *err)
{
    struct arena *arena = keyed->planning->arena;
    const struct plan **origins = arena_array(arena, const struct plan *, keyed->count, err);
    struct alignment *alignment = origins ? arena_array(arena, struct alignment, 1, err) : nullptr;
    if (!alignment || !(alignment->columns = arena_array(arena, uint32_t *, keyed->count, err)) ||
        (!options.keys && !(options.keys = dedup_whole_row_keys(arena, &options, err))))
        return nullptr;
    for (uint32_t input = 0; input < keyed->count; input++) {
        struct origin_options origin = {.name = keyed->inputs[input].name,
                                        .reason = reason,
                                        .deletes = options.deleted ? options.deleted[input] : COLUMN_MISSING};
        if (!(origins[input] = origin_plan(arena, keyed->plans[input], &origin, err)) ||
            !(alignment->columns[input] = arena_array(arena, uint32_t, ORIGIN_COLUMNS, err)))
            return nullptr;
        uint32_t first = keyed->plans[input]->schema.count;
        for (uint32_t i = 0; i < ORIGIN_COLUMNS; i++)
            alignment->columns[input][i] = first + i;
        alignment->schema = (struct schema){.columns = origins[input]->schema.columns + first, .count = ORIGIN_COLUMNS};
    }
    options.inputs = origins;
    options.alignment = alignment;
    options.inverted = true;
    return dedup_plan(arena, &options, err);
}

const struct plan *keyed_choose(const struct keyed *keyed, struct dedup_options options, const char *reason,
                                struct error *err)
{
    options.inputs = keyed->plans;
    options.input_count = keyed->count;
    options.keys = keyed->keys;
    options.nulls_match = keyed->nulls_match;
    options.names = keyed->names;
    if (keyed->planning->dropped)
        return plan_dropped(keyed, options, reason, err);
    if (keyed_start_aliases(keyed, err) < 0)
        return nullptr;
    for (uint32_t input = 0; input < keyed->count; input++)
        for (uint32_t column = 0; column < options.alignment->schema.count; column++)
            if (options.alignment->columns[input][column] != COLUMN_MISSING)
                keyed_add_alias(keyed, input, options.alignment->columns[input][column], column);
    options.counted = true;
    return dedup_plan(keyed->planning->arena, &options, err);
}
