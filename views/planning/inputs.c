/* The entries of `from`. An entry gives a name and options, never a path, so a spec reaches only what the mount has. */
#include "engine/base/options.h"
#include "views/kinds/derived.h"
#include "views/planning/cluster.h"

#define MAX_INPUTS 1000
#define MAX_OWN_KEYS 16

static void release_json(void *json)
{
    json_decref(json);
}

/* The keys of an entry that are not dataset options, ending with nullptr. */
static void list_own_keys(const char *const *also, const char *own[MAX_OWN_KEYS + 1])
{
    size_t count = 0;
    own[count++] = "name";
    own[count++] = "as";
    while (also && *also && count < MAX_OWN_KEYS)
        own[count++] = *also++;
    own[count] = nullptr;
}

static int read_entry(json_t *entry, const char *const *own, const char **name, const char **alias, struct error *err)
{
    *name = json_string_value(entry);
    *alias = nullptr;
    if (json_is_object(entry) &&
        (table_check_options(entry, own, err) < 0 || options_string(entry, "name", name, err) < 0 ||
         options_string(entry, "as", alias, err) < 0))
        return -1;
    return *name ? 0 : error_set(err, EINVAL, "an input must be a name, or an object with a 'name'");
}

static json_t *merge_options(struct planning *planning, const struct origin *origin, json_t *entry,
                             const char *const *own, const char *table, struct error *err)
{
    json_t *options = origin->dataset.options ? json_copy(origin->dataset.options) : json_object();
    if (arena_defer(planning->arena, release_json, options, err) < 0)
        return nullptr;
    if (!options || (json_is_object(entry) && json_object_update(options, entry) < 0) ||
        (table && json_object_set_new(options, "table", json_string(table)) < 0)) {
        error_no_memory(err);
        return nullptr;
    }
    json_object_del(options, "path");
    while (*own)
        json_object_del(options, *own++);
    return options;
}

static struct table *open_view(struct planning *planning, struct origin *view, json_t *options, uint64_t *bytes,
                               struct error *err)
{
    if (view == planning->state->view)
        error_set(err, ELOOP, "view '%s' would be built on itself, which is a cycle", view->name);
    else if (view->job->spec.kind->act)
        error_set(err, EINVAL, "'%s' is an %s, which has no rows to read", view->name, view->job->spec.kind->name);
    else if (json_object_size(options))
        error_set(err, EINVAL, "the option '%s' is for datasets, and '%s' is a view",
                  json_object_iter_key(json_object_iter(options)), view->name);
    else
        return planner_open_view(planning->state->planner, view, bytes, err);
    return nullptr;
}

static int open_input(struct planning *planning, struct origin *origin, json_t *options, struct input *out,
                      struct error *err)
{
    struct planning_state *state = planning->state;
    uint64_t bytes = 0;
    const char *subtable = json_string_value(json_object_get(options, "table"));
    if (origin->job && subtable && json_object_size(options) == 1)
        return (out->plan = derived_plan_subtable(planning, origin, subtable, err)) ? 0 : -1;
    struct table *table = nullptr;
    int chained = origin->job && !json_object_size(options)
                      ? cluster_chain(planning, origin, &out->plan, &table, &bytes, err)
                      : 0;
    if (chained < 0)
        return -1;
    if (!chained)
        table = origin->job ? open_view(planning, origin, options, &bytes, err)
                            : planner_open_dataset(state->planner, origin, options, &bytes, err);
    struct table_use *use = table ? arena_array(planning->arena, struct table_use, 1, err) : nullptr;
    if (!use || (!chained && !(out->plan = scan_plan(planning->arena, table, err))))
        return -1;
    *use = (struct table_use){state->uses, out->name, table};
    state->uses = use;
    state->bytes += bytes;
    if (!out->plan->schema.count)
        state->empty_input = out->name;
    out->parts = origin->dataset.files.parts;
    out->part_count = origin->dataset.files.count;
    out->options = origin->job ? nullptr : options;
    out->spec = origin->job ? origin->job->spec.json : nullptr;
    return 0;
}

int planning_input(struct planning *planning, json_t *entry, const char *const *also, struct input *out,
                   struct error *err)
{
    const char *own[MAX_OWN_KEYS + 1], *name, *alias, *table;
    list_own_keys(also, own);
    planning->state->planner->bad_data = false;
    if (read_entry(entry, own, &name, &alias, err) < 0)
        return -1;
    struct origin *origin = planning_resolve(planning, name, &table, err);
    json_t *options = origin ? merge_options(planning, origin, entry, own, table, err) : nullptr;
    if (!options)
        return -1;
    *out = (struct input){.name = arena_printf(planning->arena, err, "%s", alias ? alias : name)};
    return out->name ? open_input(planning, origin, options, out, err) : -1;
}

int planning_inputs(struct planning *planning, json_t *from, uint32_t least, struct input **out, uint32_t *count,
                    struct error *err)
{
    struct planner *planner = planning->state->planner;
    size_t listed = options_count(from);
    if (listed < least)
        return error_set(err, EINVAL, "'from' must name at least %u input%s", least, least == 1 ? "" : "s");
    if (listed > MAX_INPUTS)
        return error_set(err, EINVAL, "'from' may name at most %d inputs", MAX_INPUTS);
    if (!(*out = arena_array(planning->arena, struct input, listed, err)))
        return -1;
    *count = listed;
    /* Bad data in one input must not hide a mistake in the next, nor that the view depends on it. */
    bool bad_data = false;
    for (size_t i = 0; i < listed; i++) {
        struct error fault;
        if (planning_input(planning, options_item(from, i), nullptr, &(*out)[i], &fault) == 0)
            continue;
        if (!bad_data || !planner->bad_data)
            *err = fault;
        if (!planner->bad_data || planning->computing)
            return -1;
        bad_data = true;
    }
    planner->bad_data = bad_data;
    return bad_data ? -1 : 0;
}
