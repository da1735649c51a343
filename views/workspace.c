/* Opening and closing a workspace, and the calls that only look things up. */
#include <stdlib.h>

#include "engine/remote/connection.h"
#include "views/clock.h"
#include "views/jobs/act.h"
#include "views/jobs/demand.h"
#include "views/jobs/survey.h"

/* Two builds of one version may differ in what they compute, so the program's file counts too. */
static struct digest identify_program()
{
    struct digest digest = {};
    struct stat program;
    digest_add_text(&digest, ROWFS_VERSION);
    if (stat("/proc/self/exe", &program) == 0)
        digest_add(&digest, (int64_t[]){program.st_size, clock_from(program.st_mtim)}, 2 * sizeof(int64_t));
    return digest;
}

static int check_connections(const struct mountconf *conf, struct error *err)
{
    const char *name;
    json_t *settings;
    json_object_foreach (conf->connections, name, settings)
        if (connection_check(name, settings, err) < 0)
            return error_locate(err, conf->config, 0, 0);
    return 0;
}

static int load_jobs(struct workspace *workspace, json_t *records, struct error *err)
{
    const char *name;
    json_t *record;
    if (roster_reserve(&workspace->roster, json_object_size(records), err) < 0)
        return -1;
    json_object_foreach (records, name, record) {
        struct job *job = job_load(workspace, record, err);
        if (!job)
            return error_prefix(err, "the view '%s' in '%s': ", name, workspace->conf->state_dir);
        if (job->spec.kind->act && !job->outcome)
            act_mark_interrupted(job);
        job_release(roster_put(&workspace->roster, job));
        job_release(job);
    }
    return 0;
}

static int open_storage(struct workspace *workspace, struct error *err)
{
    const struct mountconf *conf = workspace->conf;
    json_t *records = nullptr;
    int status = -1;
    if ((workspace->store = store_open(conf->state_dir, &records, err)) &&
        (workspace->cache = cache_open(conf->cache_dir, conf->cache_size, err)))
        status = load_jobs(workspace, records, err);
    json_decref(records);
    return status;
}

struct workspace *workspace_open(const struct mountconf *conf, bool stored, struct error *err)
{
    struct workspace *workspace = malloc(sizeof *workspace);
    if (!workspace) {
        error_no_memory(err);
        return nullptr;
    }
    *workspace = (struct workspace){.conf = conf,
                                    .program = identify_program(),
                                    .catalog = catalog_open(conf, err),
                                    .budget.limit = conf->memory,
                                    .gate = GATE_INITIALIZER,
                                    .crew = CREW_INITIALIZER,
                                    .log.lock = PTHREAD_MUTEX_INITIALIZER,
                                    .submit_lock = PTHREAD_MUTEX_INITIALIZER,
                                    .lock = PTHREAD_MUTEX_INITIALIZER,
                                    .changed = PTHREAD_COND_INITIALIZER};
    if (workspace->catalog && check_connections(conf, err) == 0 && (!stored || open_storage(workspace, err) == 0) &&
        workspace_configure(workspace, err) == 0)
        return workspace;
    workspace_close(workspace);
    return nullptr;
}

void workspace_close(struct workspace *workspace)
{
    if (!workspace)
        return;
    pthread_mutex_lock(&workspace->lock);
    workspace->closing = true;
    for (size_t i = 0; i < workspace->roster.count; i++)
        demand_cancel(workspace->roster.jobs[i], true);
    pthread_mutex_unlock(&workspace->lock);
    crew_dismiss(&workspace->crew);
    roster_release(&workspace->roster);
    cache_close(workspace->cache);
    store_close(workspace->store);
    catalog_close(workspace->catalog);
    log_release(&workspace->log);
    free(workspace);
}

void workspace_report_failures(struct workspace *workspace, void (*report)(const char *name))
{
    workspace->report_failure = report;
}

struct job *workspace_hold_job(struct workspace *workspace, const char *name)
{
    pthread_mutex_lock(&workspace->lock);
    struct job *job = job_hold(roster_find(&workspace->roster, name));
    pthread_mutex_unlock(&workspace->lock);
    return job;
}

json_t *workspace_jobs(struct workspace *workspace)
{
    json_t *jobs = json_array();
    pthread_mutex_lock(&workspace->lock);
    for (size_t i = 0; jobs && i < workspace->roster.count; i++) {
        const struct spec *spec = &workspace->roster.jobs[i]->spec;
        json_t *entry = json_pack("{sssssi}", "name", spec->name, "file", spec->file, "parts", (int)spec->output.parts);
        if (json_array_append_new(jobs, entry) < 0) {
            json_decref(jobs);
            jobs = nullptr;
        }
    }
    pthread_mutex_unlock(&workspace->lock);
    return jobs;
}

bool workspace_job(struct workspace *workspace, const char *name, struct job_info *info)
{
    pthread_mutex_lock(&workspace->lock);
    const struct job *job = roster_find(&workspace->roster, name);
    if (job) {
        const struct output_options *output = &job->spec.output;
        *info = (struct job_info){.parts = output->parts,
                                  .quick = job_is_quick_to_check(job),
                                  .size = job->stamp.size,
                                  .mtime = clock_to(job->stamp.mtime)};
        snprintf(info->file, sizeof info->file, "%s", job->spec.file);
        snprintf(info->extension, sizeof info->extension, "%s", output->extension ? output->extension : "");
    }
    pthread_mutex_unlock(&workspace->lock);
    return job;
}

bool workspace_job_at(struct workspace *workspace, const char *file, char name[NAME_MAX + 1], struct job_info *info)
{
    snprintf(name, NAME_MAX + 1, "%.*s", (int)strcspn(file, "."), file);
    return workspace_job(workspace, name, info) && !strcmp(info->file, file);
}

char *workspace_log(struct workspace *workspace)
{
    return log_text(&workspace->log);
}

json_t *workspace_datasets(struct workspace *workspace)
{
    struct error ignored;
    return catalog_names(workspace->catalog, &ignored);
}

json_t *workspace_dataset_entries(struct workspace *workspace, const char *dir)
{
    return catalog_entries(workspace->catalog, dir);
}

bool workspace_dataset_find(struct workspace *workspace, const char *path, char **real)
{
    return catalog_locate(workspace->catalog, path, real);
}

bool workspace_inputs_allow(struct workspace *workspace, const char *name,
                            bool (*allowed)(void *context, const char *path), void *context)
{
    struct survey survey = {workspace, .roster = &workspace->roster};
    struct error ignored;
    struct origin *view = survey_origin(&survey, name, &ignored);
    bool allow = view && view->job && survey_digest(&survey, view, &ignored) == 0;
    for (const struct origin *origin = survey.origins; allow && origin; origin = origin->next) {
        const struct view_kind *kind = origin->job ? origin->job->spec.kind : nullptr;
        allow = kind ? !kind->refreshed && !kind->act : !origin->fault;
        for (size_t i = 0; allow && i < origin->dataset.files.count; i++)
            allow = allowed(context, origin->dataset.files.parts[i].path);
    }
    survey_release(&survey);
    return allow;
}
