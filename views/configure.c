/* The configuration's views. Each is stored with the spec that the configuration gave for it, so a remount plans only
 * those that were edited, and a replacement written to `control` stands until then. They may come in any order. */
#include <stdlib.h>

#include "views/jobs/compute.h"
#include "views/submit.h"
#include "views/vetting.h"

static struct job *read_view(struct workspace *workspace, json_t *entry, struct error *err)
{
    struct statement statement;
    struct job *job = nullptr;
    int status = statement_from_json(entry, &statement, err);
    if (status == 0 && statement.verb != VERB_DEFINE)
        error_set(err, EINVAL, "a command cannot stand in the configuration");
    else if (status == 0 && (job = job_new(workspace, statement.json, err)))
        job->configured = json_incref(statement.json);
    json_decref(statement.json);
    return job;
}

static int list_view(struct roster *listed, struct job *job, struct error *err)
{
    if (job->spec.kind->act)
        return error_set(err, EINVAL, "an %s runs once, when submitted, so it cannot stand in the configuration",
                         job->spec.kind->name);
    if (roster_find(listed, job->spec.name))
        return error_set(err, EINVAL, "'%s' is defined twice", job->spec.name);
    return submit_install(listed, job, err);
}

static int list_views(struct workspace *workspace, struct roster *listed, struct error *err)
{
    size_t index;
    json_t *entry;
    json_array_foreach (workspace->conf->views, index, entry) {
        struct job *job = read_view(workspace, entry, err);
        int status = job ? list_view(listed, job, err) : -1;
        job_release(job);
        if (status < 0)
            return error_prefix(err, "entry %zu of 'views': ", index + 1);
    }
    return 0;
}

/* Whether a stored view came from the configuration alone, has left it, and is safe to let go. */
static bool is_withdrawn(const struct job *job, const struct roster *listed)
{
    return json_equal(job->configured, job->spec.json) && !roster_find(listed, job->spec.name) && !job_holds_rows(job);
}

/* The roster as it will be: `edited` over the stored views that stay. */
static int plan_roster(struct workspace *workspace, const struct roster *listed, struct roster *edited,
                       struct roster *future, struct error *err)
{
    for (size_t i = 0; i < workspace->roster.count; i++)
        if (!is_withdrawn(workspace->roster.jobs[i], listed) &&
            submit_install(future, workspace->roster.jobs[i], err) < 0)
            return -1;
    for (size_t i = 0; i < listed->count; i++) {
        struct job *job = listed->jobs[i], *old = roster_find(&workspace->roster, job->spec.name);
        if (old && json_equal(old->configured, job->configured))
            continue;
        if (submit_prepare(job, old, err) < 0 || submit_install(edited, job, err) < 0 ||
            submit_install(future, job, err) < 0)
            return -1;
    }
    return 0;
}

/* One planner serves them all, so each dataset is sampled once however many views read it. */
static int vet_edited(struct workspace *workspace, const struct roster *edited, const struct roster *future,
                      struct error *err)
{
    struct run_control control = compute_control(workspace);
    struct survey survey = {workspace, .roster = future};
    struct planner planner = {&survey, .control = &control, .offline = true};
    int status = 0;
    for (size_t i = 0; status == 0 && i < edited->count; i++) {
        survey.candidate = edited->jobs[i];
        if ((status = vet_spec(&planner, err)) < 0)
            error_prefix(err, "view '%s': ", survey.candidate->spec.name);
    }
    planner_release(&planner);
    survey_release(&survey);
    return status;
}

static int adopt(struct workspace *workspace, const struct roster *edited, const struct roster *future,
                 struct error *err)
{
    struct roster *roster = &workspace->roster;
    for (size_t i = roster->count; i-- > 0;)
        if (!roster_find(future, roster->jobs[i]->spec.name) && submit_remove(roster, roster->jobs[i], err) < 0)
            return -1;
    for (size_t i = 0; i < edited->count; i++)
        if (submit_install(roster, edited->jobs[i], err) < 0)
            return -1;
    return 0;
}

int workspace_configure(struct workspace *workspace, struct error *err)
{
    struct roster listed = {}, edited = {}, future = {};
    int status = 0;
    if (list_views(workspace, &listed, err) < 0 || plan_roster(workspace, &listed, &edited, &future, err) < 0 ||
        vet_edited(workspace, &edited, &future, err) < 0 || adopt(workspace, &edited, &future, err) < 0)
        status = error_locate(err, workspace->conf->config, 0, 0);
    roster_release(&listed);
    roster_release(&edited);
    roster_release(&future);
    return status;
}
