/* What a name in a spec means. In order: the view or dataset with exactly that name; one with it in another case; a
 * subtable as VIEW.PREFIX; a table as FILE.TABLE; a table by its bare name. The name as written is recorded as an input
 * even when it matched nothing, so that a result goes stale if it starts to. */
#include <strings.h>

#include "engine/base/options.h"
#include "views/planning/planner.h"

struct search {
    struct planning *planning;
    const char *wanted;
    struct nearest nearest;
    const char *found[2], *table; /* the first two datasets or views that match, and the first one's table */
    unsigned count;
};

/* A computation's key was made from the inputs that were known. If planning meets another, it must start again. */
static int learn_input(struct planning_state *state, const char *name, struct error *err)
{
    struct survey *survey = state->planner->survey;
    struct job *job = state->view->job;
    pthread_mutex_lock(&survey->workspace->lock);
    json_t *inputs = job->inputs ? json_copy(job->inputs) : json_object();
    int status = json_object_set_new_nocheck(inputs, name, json_true());
    if (status == 0) {
        json_decref(job->inputs);
        job->inputs = json_incref(inputs);
        job_amend(job, json_pack("{sO}", "inputs", inputs), err);
    }
    pthread_mutex_unlock(&survey->workspace->lock);
    json_decref(inputs);
    survey->outdated = status == 0;
    return status < 0 ? error_no_memory(err) : error_set(err, ESTALE, "the view's inputs have changed");
}

static struct origin *look_up(struct planning *planning, const char *name, struct error *err)
{
    struct planning_state *state = planning->state;
    if (json_object_set_new(state->inputs, name, json_true()) < 0) {
        error_set(err, EINVAL, "the name '%s' is not UTF-8", name);
        return nullptr;
    }
    if (planning->computing && !json_object_get(state->view->inputs, name)) {
        learn_input(state, name, err);
        return nullptr;
    }
    return survey_origin(state->planner->survey, name, err);
}

/* The names of all datasets and then all views, as a list. */
static json_t *all_names(struct survey *survey, size_t *dataset_count, struct error *err)
{
    json_t *names = catalog_names(survey->workspace->catalog, err);
    *dataset_count = json_array_size(names);
    pthread_mutex_lock(&survey->workspace->lock);
    for (size_t i = 0; names && i < survey->roster->count; i++)
        json_array_append_new(names, json_string(survey->roster->jobs[i]->spec.name));
    pthread_mutex_unlock(&survey->workspace->lock);
    return names;
}

static void add_match(struct search *search, const char *name, const char *table)
{
    if (!search->count)
        search->table = table;
    if (search->count < COUNT_OF(search->found))
        search->found[search->count++] = name;
}

/* Matches the tables of one dataset, under their bare names or their full ones. */
static int match_tables(struct search *search, const char *dataset, bool bare, struct error *err)
{
    struct planning *planning = search->planning;
    json_t *tables = catalog_tables(planning->state->planner->survey->workspace->catalog, dataset), *table;
    size_t index;
    int status = 0;
    json_array_foreach (tables, index, table) {
        const char *full = arena_printf(planning->arena, err, "%s.%s", dataset, json_string_value(table));
        if (!full) {
            status = -1;
            break;
        }
        const char *inner = full + strlen(dataset) + 1;
        nearest_offer(&search->nearest, bare ? inner : full);
        if (!strcasecmp(search->wanted, bare ? inner : full))
            add_match(search, dataset, inner);
    }
    json_decref(tables);
    return status;
}

static bool is_qualified_by(const char *wanted, const char *dataset)
{
    size_t length = strlen(dataset);
    return !strncasecmp(wanted, dataset, length) && wanted[length] == '.';
}

static int find_matches(struct search *search, const json_t *names, size_t dataset_count, struct error *err)
{
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        nearest_offer(&search->nearest, name);
        if (!strcasecmp(name, search->wanted))
            add_match(search, name, nullptr);
    }
    for (size_t i = dataset_count; !search->count && i < json_array_size(names); i++) {
        const char *view = json_string_value(json_array_get(names, i));
        if (is_qualified_by(search->wanted, view))
            add_match(search, view, search->wanted + strlen(view) + 1);
    }
    for (int bare = 0; bare <= 1 && !search->count; bare++) {
        for (size_t i = 0; i < dataset_count; i++) {
            const char *name = json_string_value(json_array_get(names, i));
            if ((bare || is_qualified_by(search->wanted, name)) && match_tables(search, name, bare, err) < 0)
                return -1;
        }
    }
    return 0;
}

static struct origin *choose(struct search *search, struct error *err)
{
    if (search->count > 1) {
        error_set(err, EINVAL, "'%s' could mean %s'%s' or '%s'", search->wanted, search->table ? "a table of " : "",
                  search->found[0], search->found[1]);
        error_hint(err, search->table ? "write it as FILE.TABLE" : "write it in the same case");
    } else {
        struct origin *origin = search->count ? look_up(search->planning, search->found[0], err) : nullptr;
        if (search->count && (!origin || origin->job || origin->is_dataset))
            return origin;
        error_set(err, ENOENT, "there is no dataset or view named '%s'", search->wanted);
        nearest_hint(&search->nearest, err);
    }
    search->planning->state->planner->survey->fleeting = true;
    return nullptr;
}

struct origin *planning_resolve(struct planning *planning, const char *name, const char **table, struct error *err)
{
    *table = nullptr;
    struct origin *origin = look_up(planning, name, err);
    if (!origin || origin->job || origin->is_dataset)
        return origin;
    struct search search = {.planning = planning, .wanted = name, .nearest.typed = name};
    size_t dataset_count;
    json_t *names = all_names(planning->state->planner->survey, &dataset_count, err);
    origin = names && find_matches(&search, names, dataset_count, err) == 0 ? choose(&search, err) : nullptr;
    json_decref(names);
    *table = search.table;
    return origin;
}
