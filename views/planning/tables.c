/* The tables that a planner has open. In a plan that will run, each use of a dataset has a table of its own, and gets
 * the same one in every attempt. A view that is only planned on takes its columns from its cached result if that is
 * fresh, and else from a plan of its own. */
#include "views/jobs/rejects.h"
#include "views/planning/planner.h"

#define CHAIN_ROOM 700 /* an error grows by the name of each view that it passes, while its cause still fits */

struct opened {
    struct opened *next;
    const struct origin *origin; /* nullptr once it is out of date */
    json_t *options;
    struct table *table;
    struct artifact *rows;
    uint64_t bytes;
    unsigned round; /* the planning that used it last */
};

static struct opened *reuse(struct planner *planner, const struct origin *origin, const json_t *options)
{
    for (struct opened *opened = planner->tables; opened; opened = opened->next) {
        bool taken = planner->rows_of && opened->round == planner->round;
        if (opened->origin == origin && !taken && (!options || json_equal(options, opened->options)))
            return opened;
    }
    return nullptr;
}

static struct opened *add(struct planner *planner, struct error *err)
{
    struct opened **end = &planner->tables;
    while (*end)
        end = &(*end)->next;
    return *end = arena_array(&planner->arena, struct opened, 1, err);
}

static struct table *use(struct planner *planner, struct opened *opened, const struct origin *origin, uint64_t *bytes)
{
    opened->origin = opened->table ? origin : nullptr;
    opened->round = planner->round;
    *bytes = opened->bytes;
    return opened->table;
}

static void read_dataset(struct planner *planner, struct origin *dataset, struct opened *opened, struct error *err)
{
    const struct part_list *files = &dataset->dataset.files;
    if (dataset->fault) {
        *err = *dataset->fault;
        planner->survey->fleeting = planner->bad_data = true;
        return;
    }
    if (planner->rows_of && survey_settle(planner->survey, dataset, err) < 0)
        return;
    for (size_t i = 0; i < files->count; i++)
        opened->bytes += files->parts[i].status.st_size;
    opened->table = table_open(dataset->name, files->parts, files->count, opened->options, planner->control, err);
    /* Options that do not suit the dataset are the spec's fault, and such an error names no file. */
    if (!opened->table)
        planner->bad_data = err->file[0] || (err->code != EINVAL && err->code != ENXIO);
}

struct table *planner_open_dataset(struct planner *planner, struct origin *dataset, json_t *options, uint64_t *bytes,
                                   struct error *err)
{
    struct opened *opened = reuse(planner, dataset, options);
    if (!opened) {
        if (!(opened = add(planner, err)))
            return nullptr;
        opened->options = json_incref(options);
        read_dataset(planner, dataset, opened, err);
    }
    return use(planner, opened, dataset, bytes);
}

static struct table *open_result(struct planner *planner, const struct origin *view, const struct artifact *rows,
                                 struct error *err)
{
    struct schema schema = {};
    if (schema_load(&schema, &planner->arena, json_object_get(rows->report, "schema"), err) < 0)
        return nullptr;
    uint64_t start = json_integer_value(json_object_get(rows->report, "rows_start"));
    return table_open_rows(view->name, &schema, planner->rows_of ? rows->fd : -1, start, rows->size, start > 0, err);
}

static struct table *open_planned(struct planner *planner, struct origin *view, struct error *err)
{
    struct blueprint blueprint;
    struct table *table = nullptr;
    bool fetched = view->job->spec.kind->refreshed, unasked = fetched && planner->offline;
    int status = planner_plan(planner, view, unasked ? PLAN_CHECK : PLAN_ROWS, &blueprint, err);
    if (status == 0 && unasked && !blueprint.plan->schema.count)
        status = error_set(err, EAGAIN, "its columns are not known yet");
    if (status == 0)
        table = table_open_rows(view->name, &blueprint.plan->schema, -1, 0, 0, 0, err);
    else if (err->code != ELOOP) /* a server that was asked and cannot name the columns is reason to refuse a view */
        planner->bad_data = !fetched || unasked;
    blueprint_release(&blueprint);
    return table;
}

static void read_view(struct planner *planner, struct origin *view, struct opened *opened, struct error *err)
{
    struct survey *survey = planner->survey;
    if (survey_digest(survey, view, err) < 0)
        return;
    if (planner->depth > VIEWS_MAX_DEPTH) {
        error_set(err, ELOOP, "view '%s' would be built on itself, which is a cycle", view->name);
        return;
    }
    if (planner->rows_of)
        opened->rows = planner->rows_of(survey, view, err);
    else if (!(opened->rows = survey_cached(survey, view, PRODUCT_VIEW, false)))
        opened->rows = survey_cached(survey, view, PRODUCT_ROWS, false);

    if (opened->rows) {
        opened->bytes = opened->rows->size;
        opened->table = open_result(planner, view, opened->rows, err);
    } else if (!planner->rows_of) {
        opened->table = open_planned(planner, view, err);
    }
}

struct table *planner_open_view(struct planner *planner, struct origin *view, uint64_t *bytes, struct error *err)
{
    struct opened *opened = reuse(planner, view, nullptr);
    if (!opened) {
        if (!(opened = add(planner, err)))
            return nullptr;
        read_view(planner, view, opened, err);
        if (!opened->table && planner->depth && err->code != ELOOP && strlen(err->message) < CHAIN_ROOM)
            error_prefix(err, "view '%s' failed: ", view->name);
    }
    return use(planner, opened, view, bytes);
}

/* Bad rows are for the view's own run to report or skip. */
static int settle(struct planner *planner, struct table *table, struct error *err)
{
    struct run run;
    if (run_open(&run, planner->control, err) < 0)
        return -1;
    run.reject = rejects_add;
    int changed = table_settle(table, &run, err);
    run_close(&run);
    return changed;
}

int planner_find_late_columns(struct planner *planner, struct error *err)
{
    int found = 0;
    for (struct opened *opened = planner->tables; opened; opened = opened->next) {
        bool may_gain = opened->origin && opened->origin->is_dataset && table_may_gain_columns(opened->table);
        int changed = may_gain ? settle(planner, opened->table, err) : 0;
        if (changed < 0)
            return -1;
        found |= changed;
    }
    for (struct opened *opened = planner->tables; found && opened; opened = opened->next)
        if (opened->origin && opened->origin->job && !opened->rows)
            opened->origin = nullptr;
    return found;
}

void planner_close_tables(struct planner *planner)
{
    for (struct opened *opened = planner->tables; opened; opened = opened->next) {
        if (opened->table)
            table_close(opened->table);
        artifact_release(opened->rows);
        json_decref(opened->options);
    }
    planner->tables = nullptr;
}
