/* Readers of one product wait in a lane, and one thread serves them in batches: a single look at the inputs, and at
 * most one computation, for all who were waiting when it began. Those who come later may have changed an input since,
 * so they form the next batch, which usually finds the result fresh. */
#include "views/jobs/demand.h"

#include <stdlib.h>

#include "views/clock.h"
#include "views/jobs/act.h"
#include "views/jobs/produce.h"

struct waiter {
    struct waiter *next;
    workspace_answer_fn *answer;
    void *context;
};

struct counted_result {
    struct result result;
    atomic_uint references;
    struct artifact *artifact;
    uint64_t part_ends[];
};

struct result *result_hold(struct result *result)
{
    ((struct counted_result *)result)->references++;
    return result;
}

void result_release(struct result *result)
{
    struct counted_result *counted = (struct counted_result *)result;
    if (!counted || --counted->references)
        return;
    artifact_release(counted->artifact);
    free(counted);
}

/* Takes over the reference to the artifact. */
static struct result *result_new(struct job *job, struct artifact *artifact, struct error *err)
{
    const json_t *ends = json_object_get(artifact->report, "part_ends");
    uint32_t parts = json_array_size(ends);
    struct counted_result *counted = malloc(sizeof *counted + parts * sizeof *counted->part_ends);
    if (!counted) {
        artifact_release(artifact);
        error_no_memory(err);
        return nullptr;
    }
    pthread_mutex_lock(&job->workspace->lock);
    int64_t mtime = job->stamp.mtime;
    pthread_mutex_unlock(&job->workspace->lock);
    counted->result = (struct result){
        produce_result_id(artifact, mtime), artifact->fd, artifact->size, clock_to(mtime), parts, counted->part_ends};
    counted->references = 1;
    counted->artifact = artifact;
    for (uint32_t i = 0; i < parts; i++)
        counted->part_ends[i] = json_integer_value(json_array_get(ends, i));
    return &counted->result;
}

/* The view, if its last result is of the inputs as they are now; and then its mtime. */
static struct origin *find_unchanged(struct survey *survey, const char *name, int64_t *mtime)
{
    struct error ignored;
    struct origin *view = survey_origin(survey, name, &ignored);
    if (!view || !view->job || survey_digest(survey, view, &ignored) < 0)
        return nullptr;
    pthread_mutex_lock(&survey->workspace->lock);
    bool unchanged = digest_equal(view->digest, view->job->stamp.inputs);
    *mtime = view->job->stamp.mtime;
    pthread_mutex_unlock(&survey->workspace->lock);
    return unchanged ? view : nullptr;
}

struct result *workspace_peek(struct workspace *workspace, const char *name, enum product product)
{
    pthread_mutex_lock(&workspace->lock);
    const struct job *job = roster_find(&workspace->roster, name);
    bool quick = job && job_is_quick_to_check(job);
    pthread_mutex_unlock(&workspace->lock);
    if (!quick)
        return nullptr;
    struct error ignored;
    struct survey survey = {workspace, .roster = &workspace->roster};
    int64_t mtime;
    struct origin *view = find_unchanged(&survey, name, &mtime);
    struct artifact *artifact = view ? survey_cached(&survey, view, product, true) : nullptr;
    struct result *result = artifact ? result_new(view->job, artifact, &ignored) : nullptr;
    survey_release(&survey);
    return result;
}

struct timespec workspace_mtime(struct workspace *workspace, const char *name)
{
    struct survey survey = {workspace, .roster = &workspace->roster};
    int64_t mtime;
    if (!find_unchanged(&survey, name, &mtime))
        mtime = clock_now(CLOCK_REALTIME_COARSE);
    survey_release(&survey);
    return clock_to(mtime);
}

static struct result *obtain(struct survey *survey, enum product product, struct error *err)
{
    struct job *job = survey->candidate;
    struct artifact *artifact = nullptr;
    if (job->spec.kind->act) {
        artifact = act_product(job, product, err);
    } else {
        /* The survey is of this very job, so once that is retired, another cannot help. */
        for (bool retired = false; !retired;) {
            struct origin *view = survey_origin(survey, job->spec.name, err);
            if (!view || (artifact = produce(survey, view, product, err)) || !produce_again(survey, err))
                break;
            pthread_mutex_lock(&job->workspace->lock);
            retired = job->retired;
            pthread_mutex_unlock(&job->workspace->lock);
        }
    }
    if (artifact)
        return result_new(job, artifact, err);
    if (err->code == ENOENT) /* to the caller, that would mean that there is no such view */
        err->code = EIO;
    return nullptr;
}

/* The readers of a job that was replaced meanwhile get its successor. */
static void answer_all(struct job *job, enum product product, struct waiter **waiters, struct result *result,
                       const struct error *err)
{
    pthread_mutex_lock(&job->workspace->lock);
    struct waiter *waiter = *waiters;
    bool retired = job->retired;
    *waiters = nullptr;
    pthread_mutex_unlock(&job->workspace->lock);
    for (struct waiter *next; waiter; waiter = next) {
        next = waiter->next;
        if (retired)
            workspace_demand(job->workspace, job->spec.name, product, waiter->answer, waiter->context);
        else
            waiter->answer(waiter->context, result ? result_hold(result) : nullptr, result ? nullptr : err);
        free(waiter);
    }
}

/* With the lock held. */
static void move_waiters(struct waiter **to, struct waiter **from)
{
    while (*to)
        to = &(*to)->next;
    *to = *from;
    *from = nullptr;
}

static bool take_batch(struct job *job, struct lane *lane)
{
    pthread_mutex_lock(&job->workspace->lock);
    move_waiters(&lane->batch, &lane->waiting);
    bool served = lane->served = lane->batch;
    pthread_mutex_unlock(&job->workspace->lock);
    return served;
}

static void serve(void *object, int product)
{
    struct job *job = object;
    while (take_batch(job, &job->lanes[product])) {
        struct survey survey = {job->workspace, &job->workspace->roster, .candidate = job};
        struct error err;
        struct result *result = obtain(&survey, product, &err);
        answer_all(job, product, &job->lanes[product].batch, result, &err);
        result_release(result);
        survey_release(&survey);
    }
    job_release(job);
}

/* With the lock held. */
static int enqueue(struct workspace *workspace, const char *name, enum product product, struct waiter *waiter,
                   struct error *err)
{
    struct job *job = roster_find(&workspace->roster, name);
    if (!job)
        return error_set(err, ENOENT, "there is no view named '%s'", name);
    if (workspace->closing)
        return error_set(err, ECANCELED, "interrupted, as the mount ended");
    struct lane *lane = &job->lanes[product];
    if (!lane->served) {
        if (crew_start(&workspace->crew, serve, job, product, err) < 0)
            return -1;
        job_hold(job); /* for that thread, which needs the lock before it can finish */
        lane->served = true;
    }
    waiter->next = lane->waiting;
    lane->waiting = waiter;
    return 0;
}

void workspace_demand(struct workspace *workspace, const char *name, enum product product, workspace_answer_fn *answer,
                      void *context)
{
    struct error err;
    struct waiter *waiter = malloc(sizeof *waiter);
    int status = waiter ? 0 : error_no_memory(&err);
    if (waiter) {
        *waiter = (struct waiter){.answer = answer, .context = context};
        pthread_mutex_lock(&workspace->lock);
        status = enqueue(workspace, name, product, waiter, &err);
        pthread_mutex_unlock(&workspace->lock);
    }
    if (status < 0) {
        free(waiter);
        answer(context, nullptr, &err);
    }
}

static void turn_away(void *object, int product)
{
    struct job *job = object;
    struct error err;
    error_set(&err, ECANCELED, "cancelled");
    answer_all(job, product, &job->lanes[product].cancelled, nullptr, &err);
    job_release(job);
}

/* The lane's own thread may be busy with a view below that others still want, so another thread answers. If none can
 * be started, the lane's thread does when it can. */
void demand_cancel(struct job *job, bool upstream)
{
    struct error ignored;
    produce_cancel(job, upstream);
    for (enum product product = 0; product < PRODUCT_ROWS; product++) {
        struct lane *lane = &job->lanes[product];
        if (!lane->batch || !job->making[product] ||
            crew_start(&job->workspace->crew, turn_away, job, product, &ignored) < 0)
            continue;
        job_hold(job);
        move_waiters(&lane->cancelled, &lane->batch);
        move_waiters(&lane->cancelled, &lane->waiting);
    }
}

static void ignore_answer(void *, struct result *result, const struct error *)
{
    result_release(result);
}

void demand_start(struct workspace *workspace, const char *name)
{
    workspace_demand(workspace, name, PRODUCT_VIEW, ignore_answer, nullptr);
}
