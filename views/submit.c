/* Carries out statements. A change is vetted first, then stored, and only then made, so a refusal leaves no trace
 * and whatever was accepted survives a crash. A draft takes the same path on a roster of its own. */
#include <stdlib.h>

#include "engine/base/options.h"
#include "views/clock.h"
#include "views/jobs/act.h"
#include "views/jobs/compute.h"
#include "views/jobs/demand.h"
#include "views/submit.h"
#include "views/vetting.h"

#define MAX_VIEWS 10000

struct draft {
    struct roster roster;
};

struct submission {
    struct workspace *workspace;
    struct roster *roster;
    bool real; /* not a draft */
    const struct statement *statement;
    struct outcome *outcome;
    struct job *old; /* the job that has the statement's name, or nullptr */
};

struct draft *workspace_draft_new(struct workspace *workspace, struct error *err)
{
    struct draft *draft = calloc(1, sizeof *draft);
    if (!draft) {
        error_no_memory(err);
        return nullptr;
    }
    pthread_mutex_lock(&workspace->lock);
    int status = roster_reserve(&draft->roster, workspace->roster.count, err);
    for (size_t i = 0; status == 0 && i < workspace->roster.count; i++)
        draft->roster.jobs[draft->roster.count++] = job_hold(workspace->roster.jobs[i]);
    pthread_mutex_unlock(&workspace->lock);
    if (status == 0)
        return draft;
    free(draft);
    return nullptr;
}

void workspace_draft_free(struct draft *draft)
{
    if (draft)
        roster_release(&draft->roster);
    free(draft);
}

static int refuse_losing_rows(const struct job *job, struct error *err)
{
    error_set(err, EPERM, "'%s' holds imported rows that may exist nowhere else", job->spec.name);
    return error_hint(err, "to let them go, drop it with \"discard\":true");
}

static bool has_same_body(const struct job *job, const struct job *old)
{
    return old && old->spec.kind == job->spec.kind && !job->spec.kind->act &&
           json_equal(old->spec.body, job->spec.body);
}

/* With the lock held. A successor with the same inputs will want the views below that are being computed. */
static void retire(struct job *job, const struct job *successor)
{
    job->retired = true;
    job->discarded = !successor || successor->home != job->home;
    demand_cancel(job, !successor || !json_equal(successor->inputs, job->inputs));
}

/* Drops the reference that a roster had to a job which is no longer in it. */
static void let_go(struct job *job, bool real)
{
    if (job && real) {
        pthread_mutex_lock(&job->workspace->lock);
        struct digest inputs = job->stamp.inputs;
        pthread_mutex_unlock(&job->workspace->lock);
        job_uncache(job, inputs);
    }
    job_release(job);
}

int submit_prepare(struct job *job, struct job *old, struct error *err)
{
    struct workspace *workspace = job->workspace;
    if (!old) {
        if (!catalog_has(workspace->catalog, job->spec.name))
            return 0;
        error_set(err, EEXIST, "'%s' is the name of a dataset", job->spec.name);
        return error_hint(err, "give the view another name");
    }
    bool continues = has_same_body(job, old);
    if (!continues && job_holds_rows(old))
        return refuse_losing_rows(old, err);
    pthread_mutex_lock(&workspace->lock);
    job->stamp.mtime = MAX(job->stamp.mtime, old->stamp.mtime);
    job->computations = old->computations;
    if (continues) {
        job->home = old->home;
        job->generation = old->generation;
    }
    pthread_mutex_unlock(&workspace->lock);
    return 0;
}

int submit_install(struct roster *roster, struct job *job, struct error *err)
{
    struct workspace *workspace = job->workspace;
    bool real = roster == &workspace->roster;
    struct job *old = nullptr;
    int status = 0;
    pthread_mutex_lock(&workspace->lock);
    if (roster->count >= MAX_VIEWS && !roster_find(roster, job->spec.name))
        status = error_set(err, EINVAL, "a mount may have at most %d views", MAX_VIEWS);
    else if (roster_reserve(roster, 1, err) < 0 || (real && job_save(job, err) < 0))
        status = -1;
    else if ((old = roster_put(roster, job)) && real)
        retire(old, job);
    pthread_mutex_unlock(&workspace->lock);
    let_go(old, real);
    return status;
}

int submit_remove(struct roster *roster, struct job *job, struct error *err)
{
    struct workspace *workspace = job->workspace;
    bool real = roster == &workspace->roster;
    pthread_mutex_lock(&workspace->lock);
    int status = real ? store_drop(workspace->store, job->spec.name, err) : 0;
    struct job *removed = status == 0 ? roster_remove(roster, job->spec.name) : nullptr;
    if (removed && real)
        retire(removed, nullptr);
    pthread_mutex_unlock(&workspace->lock);
    let_go(removed, real);
    return status;
}

/* Submitting an export again would run it again, so nothing puts one back. */
static void set_undo(const struct submission *submission)
{
    const struct job *old = submission->old;
    json_t *undo = old ? json_incref(old->spec.json) : json_pack("{ss}", "drop", submission->outcome->name);
    if (!old || !old->spec.kind->act)
        submission->outcome->undo = json_dumps(undo, JSON_COMPACT);
    json_decref(undo);
}

static void set_path(struct outcome *outcome, const struct job *job)
{
    if (*job->spec.file && asprintf(&outcome->path, "views/%s", job->spec.file) < 0)
        outcome->path = nullptr;
}

static int vet(const struct submission *submission, struct job *job, struct error *err)
{
    struct run_control control = compute_control(submission->workspace);
    struct survey survey = {submission->workspace, submission->roster, .candidate = job};
    struct planner planner = {&survey, .control = &control};
    int status = submit_prepare(job, submission->old, err) < 0 ? -1 : vet_spec(&planner, err);
    planner_release(&planner);
    survey_release(&survey);
    if (status < 0)
        return -1;
    return submission->old ? vet_readers(submission->workspace, submission->roster, job, err)
                           : vet_new_name(submission->workspace, submission->roster, job->spec.name, err);
}

static int admit(const struct submission *submission, struct job *job, struct error *err)
{
    const struct view_kind *kind = job->spec.kind;
    struct error ignored;
    job->configured = submission->old ? json_incref(submission->old->configured) : nullptr;
    if (vet(submission, job, err) < 0 || submit_install(submission->roster, job, err) < 0)
        return -1;
    set_undo(submission);
    if (submission->real && (kind->holds_rows || kind->act)) /* what it fetches or sends must not outlast its record */
        store_sync(submission->workspace->store, &ignored);
    if (submission->real && kind->act)
        act_start(job);
    return 0;
}

static int define(const struct submission *submission, struct error *err)
{
    const struct job *old = submission->old;
    if (old && !old->spec.kind->act &&
        (submission->statement->if_missing || json_equal(old->spec.json, submission->statement->json))) {
        set_path(submission->outcome, old);
        return 0;
    }
    struct job *job = job_new(submission->workspace, submission->statement->json, err);
    int status = job ? admit(submission, job, err) : -1;
    if (status == 0)
        set_path(submission->outcome, job);
    job_release(job);
    return status;
}

static int drop(const struct submission *submission, struct error *err)
{
    struct job *job = submission->old;
    pthread_mutex_lock(&submission->workspace->lock);
    const struct job *reader = roster_reader(submission->roster, job->spec.name);
    if (reader)
        error_set(err, EBUSY, "dropping '%s' would break '%s', which is built on it", job->spec.name,
                  reader->spec.name);
    pthread_mutex_unlock(&submission->workspace->lock);
    if (reader)
        return error_hint(err, "drop or replace that one first");
    if (!submission->statement->discard && job_holds_rows(job))
        return refuse_losing_rows(job, err);
    if (submit_remove(submission->roster, job, err) < 0)
        return -1;
    set_undo(submission);
    return 0;
}

static int cancel(const struct submission *submission)
{
    struct job *job = submission->old;
    bool active = job->spec.kind->act;
    pthread_mutex_lock(&submission->workspace->lock);
    for (enum product product = 0; product < PRODUCT_COUNT; product++)
        active = active || job->making[product] || (product < PRODUCT_ROWS && job->lanes[product].served);
    if (active && submission->real)
        demand_cancel(job, true);
    pthread_mutex_unlock(&submission->workspace->lock);
    return 0;
}

/* A kind whose source is outside is fetched again at once. Any other forgets its result or failure. */
static int refresh(const struct submission *submission, struct error *err)
{
    struct job *job = submission->old;
    bool fetches = job->spec.kind->refreshed;
    if (job->spec.kind->act)
        return error_set(err, EINVAL, "an %s runs once, so submit '%s' again", job->spec.kind->name, job->spec.name);
    set_path(submission->outcome, job);
    if (!submission->real)
        return 0;
    pthread_mutex_lock(&submission->workspace->lock);
    int status = fetches ? job_amend(job, json_pack("{sI}", "generation", (json_int_t)job->generation + 1), err) : 0;
    job->generation += fetches && status == 0;
    struct digest inputs = job->stamp.inputs;
    job_forget_failure(job);
    pthread_mutex_unlock(&submission->workspace->lock);
    if (!fetches)
        job_uncache(job, inputs);
    else if (status == 0 && submission->workspace->store)
        demand_start(submission->workspace, job->spec.name);
    return status;
}

static int refuse_unknown(const struct submission *submission, struct error *err)
{
    struct nearest nearest = {.typed = submission->outcome->name};
    error_set(err, ENOENT, "there is no view named '%s'", nearest.typed);
    pthread_mutex_lock(&submission->workspace->lock);
    for (size_t i = 0; i < submission->roster->count; i++)
        nearest_offer(&nearest, submission->roster->jobs[i]->spec.name);
    nearest_hint(&nearest, err);
    pthread_mutex_unlock(&submission->workspace->lock);
    return -1;
}

static int carry_out(struct submission *submission, struct error *err)
{
    enum verb verb = submission->statement->verb;
    pthread_mutex_lock(&submission->workspace->lock);
    if (submission->outcome->name)
        submission->old = job_hold(roster_find(submission->roster, submission->outcome->name));
    pthread_mutex_unlock(&submission->workspace->lock);
    if (verb == VERB_DEFINE)
        return define(submission, err);
    if (!submission->old)
        return submission->statement->if_exists ? 0 : refuse_unknown(submission, err);
    return verb == VERB_DROP     ? drop(submission, err)
           : verb == VERB_CANCEL ? cancel(submission)
                                 : refresh(submission, err);
}

int workspace_submit(struct workspace *workspace, struct draft *draft, struct span statement, struct outcome *outcome,
                     struct error *err)
{
    struct statement parsed;
    struct submission submission = {workspace, draft ? &draft->roster : &workspace->roster, !draft, &parsed, outcome,
                                    nullptr};
    *outcome = (struct outcome){};
    int status = statement_parse(statement, !workspace->store, &parsed, err);
    if (parsed.name && !(outcome->name = spec_job_name(parsed.name)))
        status = error_no_memory(err);
    if (status == 0) {
        /* Vetting may wait for a server, and a cancel must not wait for that. */
        bool changes_specs = parsed.verb == VERB_DEFINE || parsed.verb == VERB_DROP;
        if (changes_specs)
            pthread_mutex_lock(&workspace->submit_lock);
        status = carry_out(&submission, err);
        if (changes_specs)
            pthread_mutex_unlock(&workspace->submit_lock);
    }
    job_release(submission.old);
    json_decref(parsed.json);
    return status;
}
