#include "views/planning/cluster.h"

#include "engine/spark/spark.h"
#include "engine/sql/typed.h"

/* A view that two others read is planned, and computed, for each of them. So a chain could double at every level. */
#define MOST_CHAINED 64

bool cluster_stops_at_kind(const struct blueprint *blueprint)
{
    return typed_guesses(blueprint->source);
}

static int read_settings(struct spark_options *options, const struct planning *planning, struct error *err)
{
    options->view = planning->name;
    options->learned = planning->learned;
    return spark_settings_read(&options->settings, planning->arena, planning->conf->spark, planning->conf->base_dir,
                               err);
}

int cluster_place_chain(const struct planning *planning, struct derive_chain *chain, struct error *err)
{
    struct spark_options options = {};
    for (uint32_t i = 0; i < chain->count; i++)
        if (chain->tables[i]->kind == DERIVE_INPUT &&
            json_array_append_new(chain->specs, json_string(chain->tables[i]->input.version)) < 0)
            return error_no_memory(err);
    if (read_settings(&options, planning, err) < 0)
        return -1;
    return (chain->remote = spark_derived_plan(planning->arena, chain, &options, err)) ? 0 : -1;
}

bool cluster_may_chain(const struct planning *planning)
{
    return spark_may_chain(planning->learned, planning->name);
}

int cluster_place(struct blueprint *blueprint, struct error *err)
{
    const struct planning *planning = &blueprint->planning;
    const struct plan *plan = blueprint->plan;
    struct spark_options options = {
        .observed = planning->observed, .selected = blueprint->selected, .guessed = typed_guesses(plan)};
    if (read_settings(&options, planning, err) < 0)
        return -1;
    blueprint->plan = spark_plan(planning->arena, options.guessed ? plan->inputs[0] : plan, &options, err);
    if (blueprint->plan && options.guessed)
        blueprint->plan = typed_over(planning->arena, plan, blueprint->plan, err);
    return blueprint->plan ? 0 : -1;
}

static void release_blueprint(void *blueprint)
{
    blueprint_release(blueprint);
}

static void close_table(void *table)
{
    table_close(table);
}

/* Expectations are checked on a view's own result, and one run has one policy for bad rows. Derived tables
 * make chains only with one another. */
static bool can_chain(const struct planning *planning, const struct spec *other)
{
    const struct spec *own = &planning->state->view->job->spec;
    return own->on_spark && other->on_spark && own != other && !own->skips && !other->skips && !planning->dropped &&
           !json_object_get(other->json, "expect") && cluster_may_chain(planning) && other->kind != &map_kind &&
           other->kind != &reduce_kind;
}

int cluster_chain(struct planning *planning, struct origin *view, const struct plan **plan, struct table **table,
                  uint64_t *bytes, struct error *err)
{
    struct planner *planner = planning->state->planner;
    struct error fault; /* reading the view in the usual way meets it again, and reports it */
    if (!can_chain(planning, &view->job->spec) || planner->chained >= MOST_CHAINED ||
        survey_digest(planner->survey, view, &fault) < 0)
        return 0;
    planner->chained++;
    struct blueprint *other = arena_array(planning->arena, struct blueprint, 1, err);
    if (!other || arena_defer(planning->arena, release_blueprint, other, err) < 0)
        return -1;
    if (planner_plan(planner, view, PLAN_CHAINED, other, &fault) < 0) {
        planner->bad_data = false;
        return 0;
    }
    if (!(*table = table_open_rows(view->name, &other->plan->schema, -1, 0, 0, 0, err)) ||
        arena_defer(planning->arena, close_table, *table, err) < 0)
        return -1;
    const struct plan *scan = scan_plan(planning->arena, *table, err);
    *bytes = other->planning.state->bytes;
    return scan && (*plan = spark_chained_plan(planning->arena, other->plan, &scan->schema, err)) ? 1 : -1;
}
