/* What such a job did cannot be done again, so its outcome goes to the store and its rejects to its state directory.
 * It is tried again only if an input changed before anything was sent. */
#include "views/jobs/act.h"

#include "engine/base/file.h"
#include "views/jobs/produce.h"
#include "views/jobs/status.h"

static char *rejects_path(const struct job *job, char path[PATH_MAX])
{
    size_t length = strlen(job_dir(job, job->workspace->conf->state_dir, path));
    snprintf(path + length, PATH_MAX - length, "/rejects");
    return path;
}

static int open_rejects(const struct job *job, struct error *err)
{
    char path[PATH_MAX];
    const struct workspace *workspace = job->workspace;
    return file_open_temporary(
        workspace->store ? job_dir(job, workspace->conf->state_dir, path) : workspace->conf->cache_dir, err);
}

/* Takes over fd. */
static void keep_rejects(const struct job *job, int fd, uint64_t size)
{
    char path[PATH_MAX];
    struct error ignored;
    struct artifact *artifact = artifact_new(fd, size, json_object(), job->digest, &ignored);
    if (artifact && size && job->workspace->store && artifact_save(artifact, rejects_path(job, path), job->digest))
        artifact_seal(path, job->digest);
    artifact_release(artifact);
}

static void finish(struct job *job, const json_t *report, const struct error *error)
{
    struct error ignored; /* an outcome that is not stored reads as an interruption */
    json_t *outcome = status_new(error ? "failed" : "ready", report, error);
    pthread_mutex_lock(&job->workspace->lock);
    job->outcome = outcome ? outcome : json_null();
    job_forget_failure(job); /* a cancel may have come too late to stop it */
    if (error)
        job_set_failure(job, &(struct failure){.error = *error});
    job_amend(job, json_pack("{sO}", "outcome", outcome), &ignored);
    pthread_cond_broadcast(&job->workspace->changed);
    pthread_mutex_unlock(&job->workspace->lock);
}

static int run_once(struct computation *computation, const struct job *job, struct error *err)
{
    if (!(computation->view = survey_origin(computation->survey, job->spec.name, err)))
        return -1;
    computation->view->cancellations = 0; /* any since it was submitted count */
    return produce_run(computation, err);
}

/* With the lock held. */
static bool has_earlier_act(const struct job *job)
{
    const struct roster *roster = &job->workspace->roster;
    const char *key = job->spec.kind->queue_key;
    for (size_t i = 0; i < roster->count; i++) {
        const struct job *other = roster->jobs[i];
        if (other->turn && other->turn < job->turn && !other->outcome &&
            json_equal(json_object_get(other->spec.body, key), json_object_get(job->spec.body, key)))
            return true;
    }
    return false;
}

static void await_turn(const struct job *job)
{
    pthread_mutex_lock(&job->workspace->lock);
    while (!job->cancellations && has_earlier_act(job))
        pthread_cond_wait(&job->workspace->changed, &job->workspace->lock);
    pthread_mutex_unlock(&job->workspace->lock);
}

static void run_job(void *object, int)
{
    struct job *job = object;
    struct survey survey = {job->workspace, &job->workspace->roster, .candidate = job};
    struct computation computation = {};
    struct error err;
    await_turn(job);
    int fd = open_rejects(job, &err), status = -1;
    if (fd >= 0) {
        do {
            json_decref(computation.report);
            computation = (struct computation){&survey, .product = PRODUCT_VIEW, .target = TARGET_ACT, .fd = fd};
            status = run_once(&computation, job, &err);
        } while (status < 0 && !computation.acted && produce_again(&survey, &err));
        keep_rejects(job, fd, computation.size);
    }
    survey_release(&survey);
    finish(job, computation.report, status < 0 ? &err : nullptr);
    json_decref(computation.report);
    job_release(job);
}

void act_start(struct job *job)
{
    static atomic_uint_fast64_t turns;
    struct error err;
    pthread_mutex_lock(&job->workspace->lock);
    job->turn = ++turns;
    pthread_mutex_unlock(&job->workspace->lock);
    if (crew_start(&job->workspace->crew, run_job, job_hold(job), 0, &err) == 0)
        return;
    finish(job, nullptr, &err);
    job_release(job);
}

int act_wait(struct job *job, struct error *err)
{
    pthread_mutex_lock(&job->workspace->lock);
    while (!job->outcome)
        pthread_cond_wait(&job->workspace->changed, &job->workspace->lock);
    bool failed = json_is_object(json_object_get(job->outcome, "error"));
    if (job->failure)
        *err = job->failure->error;
    else if (failed)
        error_set(err, EIO, "'%s' failed", job->spec.name);
    pthread_mutex_unlock(&job->workspace->lock);
    return failed ? -1 : 0;
}

void act_mark_interrupted(struct job *job)
{
    struct error err;
    error_set(&err, ECANCELED, "interrupted, as the mount ended");
    error_hint(&err, "see how much reached the target, and submit it again");
    job->outcome = status_new("failed", nullptr, &err);
}

struct artifact *act_product(struct job *job, enum product product, struct error *err)
{
    char path[PATH_MAX];
    if (act_wait(job, err) < 0 && product == PRODUCT_VIEW)
        return nullptr;
    struct artifact *artifact =
        product == PRODUCT_REJECTS ? artifact_load(rejects_path(job, path), job->digest) : nullptr;
    if (artifact)
        return artifact;
    int fd = file_open_temporary(job->workspace->conf->cache_dir, err);
    if (fd >= 0 && (artifact = artifact_new(fd, 0, json_object(), job->digest, err)))
        artifact->serial = job->digest.low + product; /* it is the same empty file each time */
    return artifact;
}
