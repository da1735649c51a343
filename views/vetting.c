/* A spec is vetted by planning it, and a replacement by planning every view above it, as if it had been made. */
#include "views/vetting.h"

#include "views/jobs/compute.h"

/* With `inputs`, gives a reference to the names that planning looked up. */
static int try_plan(struct planner *planner, const char *name, json_t **inputs, struct error *err)
{
    struct blueprint blueprint;
    struct origin *view = survey_origin(planner->survey, name, err);
    if (!view)
        return -1;
    int status = planner_plan(planner, view, PLAN_CHECK, &blueprint, err);
    if (inputs && blueprint.planning.state)
        *inputs = json_incref(blueprint.planning.state->inputs);
    blueprint_release(&blueprint);
    return planner->bad_data ? 0 : status;
}

static int check_shape(struct survey *survey, const char *name, struct error *err)
{
    struct origin *view = survey_origin(survey, name, err);
    return view ? survey_digest(survey, view, err) : -1;
}

int vet_spec(struct planner *planner, struct error *err)
{
    struct survey *survey = planner->survey;
    struct job *job = survey->candidate;
    struct origin *view = survey_origin(survey, job->spec.name, err);
    if (!view)
        return -1;
    /* Digesting any view that leads back here now fails as a cycle. */
    view->visiting = true;
    int status = try_plan(planner, view->name, &job->inputs, err);
    view->visiting = false;
    view->digested = false;
    json_decref(view->inputs);
    view->inputs = json_incref(job->inputs);
    return status < 0 ? -1 : check_shape(survey, view->name, err);
}

int vet_new_name(struct workspace *workspace, const struct roster *roster, const char *name, struct error *err)
{
    pthread_mutex_lock(&workspace->lock);
    struct job *reader = job_hold(roster_reader(roster, name));
    pthread_mutex_unlock(&workspace->lock);
    if (!reader)
        return 0;
    struct run_control control = compute_control(workspace);
    struct survey survey = {workspace, .roster = roster};
    struct planner planner = {&survey, .control = &control};
    bool taken = try_plan(&planner, reader->spec.name, nullptr, err) == 0;
    if (taken) {
        error_set(err, EEXIST, "a view named '%s' would hide what '%s' reads by that name", name, reader->spec.name);
        error_hint(err, "give the view another name");
    }
    planner_release(&planner);
    survey_release(&survey);
    job_release(reader);
    return taken ? -1 : 0;
}

/* Maps each name to a list of the jobs that read it. With the lock held. */
static int index_readers(const struct roster *roster, json_t *index)
{
    for (size_t i = 0; i < roster->count; i++) {
        const struct job *job = roster->jobs[i];
        const char *input;
        json_t *unused;
        json_object_foreach (job->inputs, input, unused) {
            if (!roster_find(roster, input) || !roster_reads(job, input))
                continue;
            if (!json_object_get(index, input))
                json_object_set_new(index, input, json_array());
            if (json_array_append_new(json_object_get(index, input), json_string(job->spec.name)) < 0)
                return -1;
        }
    }
    return 0;
}

/* Adds the views that are built on `name`, directly or not, as keys. */
static int gather_readers(const json_t *index, const char *name, json_t *readers)
{
    size_t position;
    json_t *listed;
    json_array_foreach (json_object_get(index, name), position, listed) {
        const char *reader = json_string_value(listed);
        if (!json_object_get(readers, reader) &&
            (json_object_set_new(readers, reader, json_true()) < 0 || gather_readers(index, reader, readers) < 0))
            return -1;
    }
    return 0;
}

static int check_reader(struct planner *planner, const char *name, struct error *err)
{
    return check_shape(planner->survey, name, err) < 0 ? -1 : try_plan(planner, name, nullptr, err);
}

int vet_readers(struct workspace *workspace, const struct roster *roster, struct job *candidate, struct error *err)
{
    json_t *index = json_object(), *readers = json_object(), *unused;
    pthread_mutex_lock(&workspace->lock);
    int status = index_readers(roster, index);
    pthread_mutex_unlock(&workspace->lock);
    if (status < 0 || gather_readers(index, candidate->spec.name, readers) < 0)
        status = error_no_memory(err);
    json_decref(index);

    struct run_control control = compute_control(workspace);
    struct survey with = {workspace, roster, .candidate = candidate}, without = {workspace, .roster = roster};
    struct planner after = {&with, .control = &control}, before = {&without, .control = &control};
    struct error already;
    const char *name;
    json_object_foreach (readers, name, unused)
        if (status == 0 && check_reader(&after, name, err) < 0 && check_reader(&before, name, &already) == 0)
            status = error_prefix(err, "replacing '%s' would break view '%s': ", candidate->spec.name, name);
    planner_release(&after);
    planner_release(&before);
    survey_release(&with);
    survey_release(&without);
    json_decref(readers);
    return status;
}
