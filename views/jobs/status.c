/* A view's state is not kept anywhere. It follows from what is being computed, what has failed, and what the cache
 * holds for the inputs as they are now. */
#include "views/jobs/status.h"

#include "views/clock.h"
#include "views/jobs/compute.h"

json_t *status_new(const char *state, const json_t *report, const struct error *error)
{
    static const char *const figures[] = {"rows_in", "rows_out", "bytes", "seconds", "counters", "application_id"};
    json_t *status = json_pack("{ss si si si si si si s{} so}", "state", state, "computations", 0, "progress",
                               !strcmp(state, "ready"), "rows_in", 0, "rows_out", 0, "bytes", 0, "seconds", 0,
                               "counters", "error", error ? error_to_json(error) : json_null());
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        json_object_set(status, figures[i], json_object_get(report, figures[i]));
    return status;
}

/* With the lock held. */
static json_t *status_running(const struct computation *computation)
{
    json_t *status = status_new("running", nullptr, nullptr);
    if (!computation)
        return status;
    const struct origin *below = computation->survey->innermost->view;
    if (below != computation->view)
        json_object_set_new(status, "waiting_for", json_string(below->name));
    const struct run_control *control = &computation->control;
    double done = (double)control->work_done, total = (double)control->work_total;
    json_object_set_new(status, "progress", json_real(total > 0 ? MIN(done / total, 0.99) : 0));
    json_object_set_new(status, "rows_in", json_integer((json_int_t)control->rows_in));
    json_object_set_new(status, "seconds",
                        json_real((double)(clock_now(CLOCK_MONOTONIC) - computation->started) / SECOND));
    run_describe_remote(control, status);
    return status;
}

/* With the lock held. nullptr unless the job is being computed, or acts. */
static json_t *status_active(const struct job *job)
{
    const struct computation *making = job->making[job->making[PRODUCT_ROWS] ? PRODUCT_ROWS : PRODUCT_VIEW];
    if (job->outcome)
        return json_copy(job->outcome);
    return (making && !making->control.cancelled) || job->spec.kind->act ? status_running(making) : nullptr;
}

struct artifact *status_result(struct survey *survey, struct origin *view)
{
    struct artifact *artifact = survey_cached(survey, view, PRODUCT_VIEW, false);
    return artifact ? artifact : survey_cached(survey, view, PRODUCT_ROWS, false);
}

static json_t *status_at_rest(struct survey *survey, struct origin *view)
{
    struct job *job = view->job;
    struct artifact *fresh = status_result(survey, view), *last = nullptr;
    json_t *status = nullptr;
    pthread_mutex_lock(&job->workspace->lock);
    const struct failure *failure = job->failure;
    struct digest stamped = job->stamp.inputs;
    if (failure && (digest_equal(failure->inputs, view->digest) || failure->unsteady))
        status = status_new("failed", nullptr, &failure->error);
    else if (fresh)
        status = status_new("ready", fresh->report, nullptr);
    else if (!(status = status_active(job)) && !failure &&
             (digest_equal(stamped, view->digest) || digest_is_zero(stamped)))
        status = status_new("defined", nullptr, nullptr);
    pthread_mutex_unlock(&job->workspace->lock);
    if (!status) {
        last = cache_find(job->workspace->cache, job_product_key(job, stamped, PRODUCT_VIEW), false);
        status = status_new("stale", last ? last->report : nullptr, nullptr);
    }
    artifact_release(fresh);
    artifact_release(last);
    return status;
}

json_t *status_of(struct survey *survey, struct origin *view)
{
    struct job *job = view->job;
    pthread_mutex_lock(&job->workspace->lock);
    json_t *status = status_active(job);
    pthread_mutex_unlock(&job->workspace->lock);
    if (!status)
        status = status_at_rest(survey, view);
    pthread_mutex_lock(&job->workspace->lock);
    json_object_set_new(status, "computations", json_integer((json_int_t)job->computations));
    pthread_mutex_unlock(&job->workspace->lock);
    return status;
}
