/* A source that is itself a map or reduce is not computed. Its definition is planned in its place, with the names in it
 * looked up on its behalf, so that changes flow through it without its rows being written out. */
#include "views/kinds/derived.h"

#include "engine/base/options.h"
#include "engine/derive/line.h"
#include "engine/sql/session.h"
#include "views/planning/cluster.h"
#include "views/planning/shelf.h"

struct link { /* a table that is in the chain already */
    struct link *next;
    const struct origin *origin;
    const json_t *entry;  /* an input's; nullptr for a view's table */
    const char *subtable; /* as declared, or nullptr */
    const struct derive_table *table;
};

static void release_json(void *json)
{
    json_decref(json);
}

/* Takes over `facts`. */
static int note(struct chaining *chaining, json_t *facts, struct error *err)
{
    return json_array_append_new(chaining->chain->specs, facts) < 0 ? error_no_memory(err) : 0;
}

const struct derive_table *chaining_add(struct chaining *chaining, struct derive_table table, struct error *err)
{
    struct arena *arena = chaining->planning->arena;
    struct derive_chain *chain = chaining->chain;
    if (!(chain->count & (chain->count - 1))) {
        const struct derive_table **tables = arena_array(arena, const struct derive_table *, 2 * chain->count + 1, err);
        for (uint32_t i = 0; tables && i < chain->count; i++)
            tables[i] = chain->tables[i];
        if (!(chain->tables = tables))
            return nullptr;
    }
    table.number = chain->count;
    table.skips = chaining->spec->skips;
    table.is_own = chaining->is_own;
    const struct derive_table *copy = (const struct derive_table *)arena_copy(arena, &table, sizeof table, err);
    if (copy)
        chain->tables[chain->count++] = copy;
    return copy;
}

static const struct derive_table *add_link(struct chaining *chaining, struct link link, struct error *err)
{
    link.next = chaining->links;
    struct link *copy =
        link.table ? (struct link *)arena_copy(chaining->planning->arena, &link, sizeof link, err) : nullptr;
    if (copy)
        chaining->links = copy;
    return copy ? link.table : nullptr;
}

/* Inputs */

/* Whether its files alone say what its rows are, with no option or directory that adds to them. */
static bool is_plain_json(const struct planning *planning, const struct input *input, bool keyed)
{
    json_t *description = input->options ? table_describe(planning->state->uses->table) : nullptr;
    const char *format = json_string_value(json_object_get(description, "format"));
    bool plain = format && strcmp(format, "jsonl") == 0 &&
                 json_object_size(input->options) == (size_t)(json_object_get(input->options, "format") != nullptr) +
                                                         (json_object_get(input->options, "encoding") != nullptr);
    json_decref(description);
    for (size_t i = 0; plain && keyed && i < input->part_count; i++)
        plain = !strchr(input->parts[i].relative, '=');
    return plain;
}

static int find_key(struct planning *planning, const struct input *input, json_t *key, struct derive_input *out,
                    struct error *err)
{
    const struct schema *schema = &input->plan->schema;
    if (!key) {
        int column = schema_find(schema, "key");
        if (!schema->count || (column >= 0 && strcmp(schema->columns[column].name, "key") == 0))
            return 0;
        error_format(err, ENXIO, "'%s' is not a key/value table, as it has no column 'key'", input->name);
        return error_hint(err, "name the column that is its key: {\"name\":\"%s\",\"key\":\"%s\"}", input->name,
                          schema->columns[0].name);
    }
    if (!options_count(key) || options_count(key) > LINE_KEY_MOST)
        return error_set(err, EINVAL, "an input's 'key' must list from 1 to %d columns", LINE_KEY_MOST);
    out->key_count = schema->count ? (uint32_t)options_count(key) : 0;
    out->key_is_list = schema->count && json_is_array(key);
    if (!(out->key = arena_array(planning->arena, const char *, out->key_count, err)))
        return -1;
    for (uint32_t i = 0, column; i < out->key_count; i++) {
        if (planning_column(schema, input->name, options_item(key, i), &column, err) < 0)
            return -1;
        out->key[i] = schema->columns[column].name;
        for (uint32_t earlier = 0; earlier < i; earlier++)
            if (out->key[earlier] == out->key[i])
                return error_set(err, EINVAL, "the key of '%s' has the column '%s' twice", input->name, out->key[i]);
    }
    return 0;
}

static const struct derive_table *define_input(struct chaining *chaining, struct origin *origin, json_t *entry,
                                               struct error *err)
{
    struct planning *planning = chaining->planning;
    struct input input;
    char version[DIGEST_TEXT_SIZE];
    json_t *key = json_object_get(entry, "key");
    if (planning_input(planning, entry, (const char *const[]){"key", nullptr}, &input, err) < 0 ||
        survey_digest(planning->state->planner->survey, origin, err) < 0)
        return nullptr;
    struct derive_input definition = {input.plan,
                                      input.parts,
                                      input.part_count,
                                      input.options,
                                      arena_printf(planning->arena, err, "%s", digest_print(origin->digest, version)),
                                      .is_json = is_plain_json(planning, &input, key)};
    if (!definition.version || find_key(planning, &input, key, &definition, err) < 0 ||
        note(chaining, json_pack("[O?b]", input.options, definition.is_json), err) < 0)
        return nullptr;
    for (uint32_t i = 0; i < definition.key_count; i++)
        if (note(chaining, json_text(span_of(definition.key[i])), err) < 0)
            return nullptr;
    return chaining_add(chaining, (struct derive_table){DERIVE_INPUT, input.name, .input = definition}, err);
}

static const struct derive_table *find_input(struct chaining *chaining, struct origin *origin, json_t *entry,
                                             struct error *err)
{
    for (const struct link *link = chaining->links; link; link = link->next)
        if (link->origin == origin && json_equal(link->entry, entry) && link->table->skips == chaining->spec->skips &&
            (link->table->is_own == chaining->is_own || !link->table->skips))
            return link->table;
    return add_link(
        chaining, (struct link){.origin = origin, .entry = entry, .table = define_input(chaining, origin, entry, err)},
        err);
}

/* Views */

static const struct derive_table *define(struct chaining *chaining, const char *subtable, struct error *err)
{
    const struct spec *spec = chaining->spec;
    if (note(chaining, json_pack("[OO?bs?]", spec->body, json_object_get(spec->json, "prefix"), spec->skips, subtable),
             err) < 0)
        return nullptr;
    return spec->kind == &map_kind ? map_define(chaining, subtable, err) : reduce_define(chaining, err);
}

static const struct derive_table *define_for(struct chaining *chaining, struct origin *view, const char *subtable,
                                             struct error *err)
{
    struct planning_state *state = chaining->planning->state;
    struct origin *outer = state->view;
    json_t *inputs = state->inputs;
    const struct spec *spec = chaining->spec;
    bool is_own = chaining->is_own;
    const struct derive_table *table = nullptr;
    state->view = view;
    chaining->spec = &view->job->spec;
    chaining->is_own = false;
    state->planner->depth++;
    if ((state->inputs = json_object()))
        table = define(chaining, subtable, err);
    else
        error_no_memory(err);
    json_decref(state->inputs);
    state->planner->depth--;
    state->inputs = inputs;
    state->view = outer;
    chaining->spec = spec;
    chaining->is_own = is_own;
    state->planner->bad_data = !table && err->code != ELOOP; /* it is not this spec's fault */
    return table;
}

static const struct derive_table *find_view(struct chaining *chaining, struct origin *view, const char *subtable,
                                            struct error *err)
{
    const struct planning_state *state = chaining->planning->state;
    if (view == state->view || state->planner->depth > VIEWS_MAX_DEPTH) {
        error_format(err, ELOOP, "view '%s' would be built on itself, which is a cycle", view->name);
        return nullptr;
    }
    if (survey_digest(state->planner->survey, view, err) < 0 ||
        (subtable && !(subtable = map_find_subtable(&view->job->spec, subtable, err))))
        return nullptr;
    for (const struct link *link = chaining->links; link; link = link->next)
        if (link->origin == view && !link->entry && link->subtable == subtable)
            return link->table;
    return add_link(
        chaining,
        (struct link){.origin = view, .subtable = subtable, .table = define_for(chaining, view, subtable, err)}, err);
}

const struct derive_table *chaining_subtable(struct chaining *chaining, const char *name, struct error *err)
{
    struct link link = {.origin = chaining->planning->state->view, .subtable = name};
    for (const struct link *known = chaining->links; known; known = known->next)
        if (known->origin == link.origin && known->subtable == name)
            return known->table;
    link.table = map_define(chaining, name, err);
    return add_link(chaining, link, err);
}

static bool is_on_spark(const struct planning *planning)
{
    const char *engine = json_string_value(json_object_get(planning->spec, "engine"));
    return engine && strcmp(engine, "spark") == 0;
}

/* Whether a view's rows are just those of its definition, and are to be made where this chain's are. */
static bool is_link(const struct chaining *chaining, const struct spec *spec)
{
    return (spec->kind == &map_kind || spec->kind == &reduce_kind) && !json_object_get(spec->json, "select") &&
           spec->limit == UINT64_MAX && spec->on_spark == is_on_spark(chaining->planning) &&
           cluster_may_chain(chaining->planning);
}

static const struct derive_table *find_source(struct chaining *chaining, json_t *entry, const char *subtable,
                                              struct error *err)
{
    struct planning *planning = chaining->planning;
    const char *name = json_string_value(json_is_object(entry) ? json_object_get(entry, "name") : entry), *inner;
    planning->state->planner->bad_data = false;
    if (!name) {
        error_format(err, EINVAL, "'from' must be a name, or an object with a 'name'");
        return nullptr;
    }
    struct origin *origin = planning_resolve(planning, name, &inner, err);
    if (!origin)
        return nullptr;
    if (subtable && (!origin->job || inner)) {
        error_format(err, EINVAL, "'%s' has no subtable '%s', as it is not a map", name, subtable);
        return nullptr;
    }
    bool has_options = json_object_size(entry) > 1 + (size_t)(json_object_get(entry, "as") != nullptr);
    if (subtable || (origin->job && inner && !has_options))
        return find_view(chaining, origin, subtable ? subtable : inner, err);
    if (!origin->job || has_options || !is_link(chaining, &origin->job->spec))
        return find_input(chaining, origin, entry, err);
    /* Only its own computation can show that it meets its expectations. */
    if (json_object_get(origin->job->spec.json, "expect") &&
        planning_input(planning, entry, nullptr, &(struct input){}, err) < 0)
        return nullptr;
    return find_view(chaining, origin, nullptr, err);
}

/* Bad data in one source must not hide a mistake in the next, nor that the view depends on it. */
const struct derive_table *chaining_source(struct chaining *chaining, json_t *entry, const char *subtable,
                                           struct error *err)
{
    static const struct derive_table unknown = {.name = ""};
    const struct planning *planning = chaining->planning;
    const struct derive_table *table = find_source(chaining, entry, subtable, err);
    if (table || planning->computing || !planning->state->planner->bad_data || !chaining->is_own)
        return table;
    if (!chaining->has_bad_data)
        chaining->fault = *err;
    chaining->has_bad_data = true;
    return &unknown;
}

static const struct plan *plan_chain(struct planning *planning, struct origin *view, const char *subtable,
                                     struct error *err)
{
    struct planning_state *state = planning->state;
    struct derive_chain *chain = arena_array(planning->arena, struct derive_chain, 1, err);
    struct chaining chaining = {planning, chain, .spec = &state->view->job->spec, .is_own = !subtable};
    if (!chain || !(chain->sql = session_rules(planning->arena, false, err)) ||
        arena_defer(planning->arena, release_json, chain->specs = json_array(), err) < 0 ||
        !(chain->result = subtable ? find_view(&chaining, view, subtable, err) : define(&chaining, nullptr, err)))
        return nullptr;
    if (chaining.has_bad_data) {
        state->planner->bad_data = true;
        *err = chaining.fault;
        return nullptr;
    }
    if (is_on_spark(planning) && cluster_place_chain(planning, chain, err) < 0)
        return nullptr;
    struct shelf *shelf = shelf_find(state->planner, state->view->job, subtable ? chain->result->name : "", err);
    return shelf ? derive_plan(planning->arena, chain, shelf, err) : nullptr;
}

const struct plan *derived_plan(struct planning *planning, json_t *, struct error *err)
{
    return plan_chain(planning, planning->state->view, nullptr, err);
}

const struct plan *derived_plan_subtable(struct planning *planning, struct origin *view, const char *name,
                                         struct error *err)
{
    return plan_chain(planning, view, name, err);
}
