/* One thread at a time makes each product of a job, and the others wait and then find it in the cache. A thread holds
 * its claim on a view while it claims the views below, and views form no cycle, so claims cannot deadlock. */
#include "views/jobs/produce.h"

#include <unistd.h>

#include "engine/base/file.h"
#include "views/clock.h"
#include "views/expect/expect.h"
#include "views/jobs/status.h"

#define MAX_SURVEYS 6
#define LEAST_ADVANCE (MILLISECOND / 100) /* of an mtime: enough to show in a double of seconds */

static bool deserves_retry(const struct survey *survey, const struct error *err)
{
    return err->code == ESTALE && (survey->outdated || survey->tries + 1 < MAX_SURVEYS);
}

static bool makes_rows(const struct computation *computation)
{
    return !computation->derived && (computation->product == PRODUCT_VIEW || computation->product == PRODUCT_ROWS);
}

/* With the lock held. */
static int check_wanted(const struct computation *computation, struct error *err)
{
    const struct job *job = computation->view->job;
    const struct computation *outer = computation->survey->innermost;
    if (job->workspace->closing)
        return error_set(err, ECANCELED, "interrupted, as the mount ended");
    if (job->retired && !job->spec.kind->act) {
        computation->survey->outdated = true;
        return error_set(err, ESTALE, "the view was replaced or dropped");
    }
    if (job->cancellations != computation->view->cancellations || (outer && outer->control.cancelled))
        return error_set(err, ECANCELED, "cancelled");
    return 0;
}

static bool may_use_directories(const struct computation *computation)
{
    return !computation->derived && computation->product != PRODUCT_DROPPED;
}

/* With the lock held. */
static bool is_claimed(const struct computation *computation)
{
    struct computation *const *making = computation->view->job->making;
    for (enum product product = 0; product < PRODUCT_COUNT; product++)
        if (making[product] && (product == computation->product ||
                                (may_use_directories(computation) && may_use_directories(making[product]))))
            return true;
    return false;
}

static int claim(struct computation *computation, struct error *err)
{
    struct survey *survey = computation->survey;
    struct workspace *workspace = survey->workspace;
    computation->control = compute_control(workspace);
    int status;
    pthread_mutex_lock(&workspace->lock);
    while ((status = check_wanted(computation, err)) == 0 && is_claimed(computation))
        pthread_cond_wait(&workspace->changed, &workspace->lock);
    if (status == 0) {
        computation->view->job->making[computation->product] = computation;
        computation->outer = survey->innermost;
        computation->started = clock_now(CLOCK_MONOTONIC);
        survey->innermost = computation;
    }
    pthread_mutex_unlock(&workspace->lock);
    return status;
}

static void unclaim(struct computation *computation)
{
    struct workspace *workspace = computation->survey->workspace;
    pthread_mutex_lock(&workspace->lock);
    computation->view->job->making[computation->product] = nullptr;
    computation->survey->innermost = computation->outer;
    pthread_cond_broadcast(&workspace->changed);
    pthread_mutex_unlock(&workspace->lock);
}

static bool is_lasting(const struct computation *computation, int code)
{
    static const int passing[] = {ECANCELED, ESTALE, ENOSPC, EDQUOT, EFBIG,  ENOMEM, EMFILE,
                                  ENFILE,    EAGAIN, EIO,    EROFS,  EACCES, ENOENT, ENOTDIR};
    for (size_t i = 0; i < COUNT_OF(passing); i++)
        if (code == passing[i])
            return false;
    return !computation->survey->fleeting && !computation->view->job->spec.kind->refreshed;
}

/* With the lock held. Keeps the view's failure for its status, and for later readers of the same inputs. */
static void keep_failure(const struct computation *computation, struct failure failure)
{
    struct job *job = computation->view->job;
    failure.inputs = computation->view->digest;
    failure.product = computation->product;
    if (failure.product == PRODUCT_VIEW || failure.product == PRODUCT_ROWS)
        job_set_failure(job, &failure);
}

static void remember_failure(const struct computation *computation, const struct error *err)
{
    struct survey *survey = computation->survey;
    if (deserves_retry(survey, err))
        return;
    bool lasting = is_lasting(computation, err->code);
    survey->fleeting = !lasting;
    pthread_mutex_lock(&survey->workspace->lock);
    keep_failure(
        computation,
        (struct failure){.lasting = lasting, .unsteady = err->code == ESTALE || survey->growing, .error = *err});
    pthread_mutex_unlock(&survey->workspace->lock);
}

static bool has_readers(const struct job *job)
{
    return job->lanes[PRODUCT_VIEW].served || job->lanes[PRODUCT_PREVIEW].served;
}

/* It counts as failed from now on, however long it takes to notice. */
static void mark_cancelled(struct computation *computation)
{
    struct failure failure = {};
    error_set(&failure.error, ECANCELED, "cancelled");
    keep_failure(computation, failure);
    computation->control.cancelled = true;
}

static void stop(struct computation *computation, bool upstream)
{
    struct computation *innermost = computation->survey->innermost;
    for (struct computation *inner = innermost; inner != computation; inner = inner->outer)
        upstream = upstream && !has_readers(inner->view->job);
    for (struct computation *inner = innermost; upstream && inner != computation; inner = inner->outer)
        mark_cancelled(inner);
    mark_cancelled(computation);
}

void produce_cancel(struct job *job, bool upstream)
{
    job->cancellations++;
    for (enum product product = 0; product < PRODUCT_COUNT; product++)
        if (job->making[product])
            stop(job->making[product], upstream);
    pthread_cond_broadcast(&job->workspace->changed);
}

/* A view that failed in its output format may still have rows for others. */
static int recall_failure(const struct computation *computation, struct error *err)
{
    struct job *job = computation->view->job;
    pthread_mutex_lock(&job->workspace->lock);
    const struct failure *failure = job->failure;
    bool known = failure && failure->lasting && digest_equal(failure->inputs, computation->view->digest) &&
                 (computation->product == PRODUCT_VIEW || computation->product == failure->product);
    if (known)
        *err = failure->error;
    pthread_mutex_unlock(&job->workspace->lock);
    return known ? -1 : 0;
}

static void record(struct computation *computation, const struct error *failure)
{
    struct job *job = computation->view->job;
    int64_t elapsed = clock_now(CLOCK_MONOTONIC) - computation->started;
    json_object_set_new(computation->report, "seconds", json_real((double)elapsed / SECOND));
    if (!makes_rows(computation))
        return;
    pthread_mutex_lock(&job->workspace->lock);
    job->computations++;
    pthread_mutex_unlock(&job->workspace->lock);
    json_t *status = status_new(failure ? "failed" : "ready", computation->report, failure);
    log_add(&job->workspace->log, job->spec.name, status);
    json_decref(status);
    if (failure && failure->code != ECANCELED && job->workspace->report_failure)
        job->workspace->report_failure(job->spec.name);
}

/* Whatever went wrong with inputs that were changing says nothing about them as they are now. */
static int compute_verified(struct computation *computation, struct error *err)
{
    struct survey *survey = computation->survey;
    int status = compute(computation, err);
    if (status < 0 && computation->control.cancelled) {
        pthread_mutex_lock(&survey->workspace->lock);
        check_wanted(computation, err);
        pthread_mutex_unlock(&survey->workspace->lock);
    } else if (!computation->acted && survey_verify(survey, err) < 0) {
        status = -1;
    }
    if (status == 0 || computation->acted || !deserves_retry(survey, err))
        record(computation, status < 0 ? err : nullptr);
    return status;
}

int produce_run(struct computation *computation, struct error *err)
{
    if (survey_digest(computation->survey, computation->view, err) < 0 || claim(computation, err) < 0)
        return -1;
    int status = compute_verified(computation, err);
    unclaim(computation);
    return status;
}

/* A derived product tells of the computation that made its rows, and of its own bytes. */
static void inherit_report(struct computation *computation)
{
    static const char *const inherited[] = {"rows_in", "counters",  "seconds",       "schema",
                                            "inputs",  "operators", "application_id"};
    for (size_t i = 0; i < COUNT_OF(inherited); i++)
        json_object_set(computation->report, inherited[i],
                        json_object_get(computation->view->rows->report, inherited[i]));
}

static struct artifact *make(struct computation *computation, struct error *err)
{
    struct workspace *workspace = computation->survey->workspace;
    const struct spec *spec = &computation->view->job->spec;
    enum product product = computation->product;
    if ((computation->fd = file_open_temporary(workspace->conf->cache_dir, err)) < 0)
        return nullptr;
    if ((product == PRODUCT_REJECTS && !spec->skips) || (product == PRODUCT_DROPPED && !spec->kind->lists_dropped)) {
        computation->report = json_object();
    } else if (compute_verified(computation, err) < 0) {
        close(computation->fd);
        json_decref(computation->report);
        return nullptr;
    }
    if (computation->derived)
        inherit_report(computation);
    struct digest key = job_product_key(computation->view->job, computation->view->digest, product);
    struct artifact *artifact = artifact_new(computation->fd, computation->size, computation->report, key, err);
    if (artifact)
        cache_add(workspace->cache, key, artifact);
    return artifact;
}

uint64_t produce_result_id(const struct artifact *artifact, int64_t mtime)
{
    return XXH3_64bits_withSeed(&artifact->serial, sizeof artifact->serial, (uint64_t)mtime) >> 1 | 1;
}

/* Called with the lock held, which it drops to wait. On the clock that stamps files, the mtime is after every file
 * that was written before the request, and not after any that is written from the answer, so `make` is exact. */
static void await_new_mtime(const struct survey *survey)
{
    while (clock_now(CLOCK_REALTIME_COARSE) <= survey->started && clock_now(CLOCK_REALTIME) >= survey->started) {
        pthread_mutex_unlock(&survey->workspace->lock);
        clock_sleep(MILLISECOND / 2);
        pthread_mutex_lock(&survey->workspace->lock);
    }
}

/* Notes that the job has a result for these inputs. If they are new, its mtime advances and the old results go. */
static void stamp(const struct survey *survey, const struct origin *view, enum product product,
                  const struct artifact *artifact)
{
    struct job *job = view->job;
    pthread_mutex_lock(&job->workspace->lock);
    if (!digest_is_zero(job->stamp.inputs) && !digest_equal(job->stamp.inputs, view->digest))
        await_new_mtime(survey);
    struct stamp old = job->stamp, new = old;
    bool changed = !digest_equal(old.inputs, view->digest);
    if (changed) {
        int64_t now = clock_now(CLOCK_REALTIME_COARSE);
        new = (struct stamp){.inputs = view->digest, .mtime = MAX(now, old.mtime + LEAST_ADVANCE)};
    }
    if (product == PRODUCT_VIEW) {
        new.result_id = produce_result_id(artifact, new.mtime);
        new.size = artifact->size;
    }
    if (changed || survey->looks < old.looks) /* a survey for a view above has counted more */
        new.looks = survey->looks;
    if (changed || new.result_id != old.result_id || new.looks != old.looks)
        job_set_stamp(job, new);
    const struct failure *failure = job->failure;
    if (failure &&
        (product == PRODUCT_VIEW || product == failure->product || !digest_equal(failure->inputs, view->digest)))
        job_forget_failure(job);
    pthread_mutex_unlock(&job->workspace->lock);
    if (changed)
        job_uncache(job, old.inputs);
}

/* A file that other views cannot read is made from the bare rows if those are needed anyway, so that the view is
 * computed once for both. */
static bool is_derived(struct survey *survey, struct origin *view, enum product product)
{
    const struct spec *spec = &view->job->spec;
    if (product != PRODUCT_VIEW || spec_is_plain_csv(spec))
        return product == PRODUCT_PREVIEW;
    pthread_mutex_lock(&survey->workspace->lock);
    bool needed = expect_rereads(spec) || view->job->making[PRODUCT_ROWS] || roster_reader(survey->roster, view->name);
    pthread_mutex_unlock(&survey->workspace->lock);
    struct artifact *rows = needed ? nullptr : survey_cached(survey, view, PRODUCT_ROWS, false);
    artifact_release(rows);
    return needed || rows;
}

static struct artifact *make_once(struct computation *computation, struct error *err)
{
    if (claim(computation, err) < 0) {
        remember_failure(computation, err);
        return nullptr;
    }
    struct artifact *artifact = survey_cached(computation->survey, computation->view, computation->product, true);
    if (!artifact && recall_failure(computation, err) == 0 && !(artifact = make(computation, err)))
        remember_failure(computation, err);
    unclaim(computation);
    return artifact;
}

struct artifact *produce(struct survey *survey, struct origin *view, enum product product, struct error *err)
{
    struct computation computation = {survey, view, .product = product};
    if (survey_digest(survey, view, err) < 0) {
        remember_failure(&computation, err);
        return nullptr;
    }
    struct artifact *artifact = survey_cached(survey, view, product, true);
    if (!artifact) {
        computation.derived = is_derived(survey, view, product);
        artifact = make_once(&computation, err);
    }
    if (artifact)
        stamp(survey, view, product, artifact);
    return artifact;
}

static struct artifact *find_rows(struct survey *survey, struct origin *view, struct error *err)
{
    if (spec_is_plain_csv(&view->job->spec)) {
        struct artifact *file = produce(survey, view, PRODUCT_VIEW, err);
        if (!file || json_is_integer(json_object_get(file->report, "rows_start")))
            return file;
        artifact_release(file);
    }
    return produce(survey, view, PRODUCT_ROWS, err);
}

struct artifact *produce_rows(struct survey *survey, struct origin *view, struct error *err)
{
    if (!view->rows)
        view->rows = find_rows(survey, view, err);
    return view->rows ? artifact_hold(view->rows) : nullptr;
}

bool produce_again(struct survey *survey, const struct error *err)
{
    if (!deserves_retry(survey, err))
        return false;
    survey->tries += !survey->outdated;
    survey_renew(survey);
    return true;
}
