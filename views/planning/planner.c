/* Has a spec's kind plan its part, and puts around it what all specs share. */
#include "views/planning/planner.h"

#include "engine/base/options.h"
#include "engine/ops/basic.h"
#include "views/expect/expect.h"
#include "views/planning/cluster.h"

/* A column that is selected twice gets a second name, and one with no name is called by its new position. */
static int name_selected(struct plan *plan, struct arena *arena, struct error *err)
{
    struct schema named = {};
    for (uint32_t i = 0; i < plan->schema.count; i++) {
        struct column column = plan->schema.columns[i];
        if (column.unnamed && !(column.name = arena_printf(arena, err, "c%u", i + 1)))
            return -1;
        if (schema_add(&named, arena, &column, err) < 0)
            return -1;
    }
    plan->schema = named;
    return 0;
}

/* The inputs' names go on to mean the columns that were selected. */
static void move_aliases(struct planning *planning, const uint32_t *selected, uint32_t count)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < planning->alias_count; i++) {
        struct column_alias alias = planning->aliases[i];
        uint32_t place = 0;
        while (place < count && selected[place] != alias.column)
            place++;
        alias.column = place;
        if (place < count)
            planning->aliases[kept++] = alias;
    }
    planning->alias_count = kept;
}

static int apply_select(struct blueprint *blueprint, json_t *select, struct error *err)
{
    size_t count = options_count(select);
    if (!count || count > SCHEMA_MAX_COLUMNS)
        return error_set(err, EINVAL, "'select' must list from 1 to %d columns", SCHEMA_MAX_COLUMNS);
    uint32_t *columns = arena_array(&blueprint->arena, uint32_t, count, err);
    if (!columns)
        return -1;
    for (size_t i = 0; i < count; i++)
        if (planning_result_column(&blueprint->planning, &blueprint->source->schema, options_item(select, i),
                                   &columns[i], err) < 0)
            return -1;
    struct plan *plan = select_plan(&blueprint->arena, blueprint->plan, columns, count, err);
    blueprint->plan = plan;
    blueprint->selected = columns;
    move_aliases(&blueprint->planning, columns, count);
    return plan ? name_selected(plan, &blueprint->arena, err) : -1;
}

static int apply_shared_keys(struct blueprint *blueprint, const struct spec *spec, struct error *err)
{
    json_t *select = json_object_get(spec->json, "select");
    if (select && apply_select(blueprint, select, err) < 0)
        return -1;
    if (spec->limit != UINT64_MAX &&
        !(blueprint->plan = limit_plan(&blueprint->arena, blueprint->plan, 0, spec->limit, err)))
        return -1;
    return expect_check_columns(&blueprint->planning, blueprint->plan, err);
}

static const char *own_dir(struct arena *arena, const struct job *job, const char *root, struct error *err)
{
    char dir[PATH_MAX];
    return arena_printf(arena, err, "%s", job_dir(job, root, dir));
}

static int prepare(struct planner *planner, struct origin *view, enum plan_purpose purpose, struct blueprint *out,
                   struct error *err)
{
    const struct workspace *workspace = planner->survey->workspace;
    const struct spec *spec = &view->job->spec;
    if (!planner->learned)
        planner->learned = json_object();
    struct planning *planning = &out->planning;
    *planning = (struct planning){.arena = &out->arena,
                                  .conf = workspace->conf,
                                  .name = spec->name,
                                  .spec = spec->json,
                                  .limit = purpose == PLAN_DROPPED ? UINT64_MAX : spec->limit,
                                  .computing = planner->rows_of,
                                  .once = !workspace->store,
                                  .dropped = purpose == PLAN_DROPPED,
                                  .generation = view->generation,
                                  .learned = planner->learned,
                                  .control = planner->control,
                                  .columns_needed = purpose != PLAN_CHECK,
                                  .state = arena_array(&out->arena, struct planning_state, 1, err)};
    if (!planning->state)
        return -1;
    *planning->state = (struct planning_state){.planner = planner, .view = view, .inputs = json_object()};
    if (!planning->state->inputs || !planner->learned)
        return error_no_memory(err);
    if (planning->once)
        return 0;
    planning->state_dir = own_dir(&out->arena, view->job, workspace->conf->state_dir, err);
    planning->cache_dir = own_dir(&out->arena, view->job, workspace->conf->cache_dir, err);
    return planning->state_dir && planning->cache_dir ? 0 : -1;
}

static int plan_once(struct planner *planner, struct origin *view, enum plan_purpose purpose, struct blueprint *out,
                     struct error *err)
{
    const struct spec *spec = &view->job->spec;
    *out = (struct blueprint){};
    planner->bad_data = false;
    planner->round++;
    planner->chained = planner->depth ? planner->chained : 0;
    if (prepare(planner, view, purpose, out, err) < 0)
        return -1;
    planner->depth++;
    out->plan = out->source = spec->kind->plan(&out->planning, spec->body, err);
    planner->depth--;
    if (!out->plan)
        return -1;
    bool columns_unknown = purpose == PLAN_CHECK && !out->plan->schema.count;
    if (purpose == PLAN_DROPPED || columns_unknown)
        return 0;
    if (!spec->on_spark || purpose == PLAN_CHAINED || derive_chain_of(out->plan))
        return apply_shared_keys(out, spec, err);
    bool early = cluster_stops_at_kind(out);
    if ((!early && apply_shared_keys(out, spec, err) < 0) || cluster_place(out, err) < 0)
        return -1;
    return early ? apply_shared_keys(out, spec, err) : 0;
}

static int plan_view(struct planner *planner, struct origin *view, enum plan_purpose purpose, struct blueprint *out,
                     struct error *err)
{
    int status = plan_once(planner, view, purpose, out, err);
    if (status == 0 || err->code != ERROR_REDO)
        return status;
    blueprint_release(out);
    return plan_once(planner, view, purpose, out, err);
}

int planner_plan(struct planner *planner, struct origin *view, enum plan_purpose purpose, struct blueprint *out,
                 struct error *err)
{
    int status = plan_view(planner, view, purpose, out, err);
    if (status == 0 || err->code != ENXIO)
        return status;
    if (out->planning.state->empty_input) {
        planner->bad_data = true;
        return error_hint(err, "'%s' is empty", out->planning.state->empty_input);
    }
    if (planner->depth)
        return -1;
    struct error reading;
    int found = planner_find_late_columns(planner, &reading);
    if (found < 0) {
        planner->bad_data = true;
        *err = reading;
    }
    if (found <= 0)
        return -1;
    blueprint_release(out);
    return plan_view(planner, view, purpose, out, err);
}

static int describe_uses(const struct table_use *use, json_t *inputs)
{
    if (!use)
        return 0;
    return describe_uses(use->next, inputs) < 0 ? -1
                                                : json_object_set_new(inputs, use->name, table_describe(use->table));
}

json_t *blueprint_describe_inputs(const struct blueprint *blueprint)
{
    json_t *inputs = json_object();
    describe_uses(blueprint->planning.state->uses, inputs);
    return inputs;
}

void blueprint_release(struct blueprint *blueprint)
{
    if (blueprint->planning.state)
        json_decref(blueprint->planning.state->inputs);
    arena_release(&blueprint->arena);
    *blueprint = (struct blueprint){};
}

void planner_release(struct planner *planner)
{
    planner_close_tables(planner);
    json_decref(planner->learned);
    arena_release(&planner->arena);
}
