/* Looks names up and digests what they stand for. A view's digest covers its spec and its inputs' digests, so
 * whether a result is fresh can be told without planning, and without any upstream result being at hand. */
#include "views/jobs/survey.h"

#include <search.h>

#include "views/clock.h"

/* The memory that a listed part takes, with its path. A long list leaves that much less of the budget to the rows. */
#define BYTES_PER_LOOK (sizeof(struct part) + 128)

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const struct origin *)left)->name, ((const struct origin *)right)->name);
}

static void find_view(struct survey *survey, struct origin *origin)
{
    struct job *job = survey->candidate;
    pthread_mutex_lock(&survey->workspace->lock);
    if (!job || strcmp(job->spec.name, origin->name) != 0)
        job = roster_find(survey->roster, origin->name);
    if (job) {
        origin->job = job_hold(job);
        origin->inputs = json_incref(job->inputs);
        origin->generation = job->generation;
        origin->cancellations = job->cancellations;
    }
    pthread_mutex_unlock(&survey->workspace->lock);
}

static int find_dataset(struct survey *survey, struct origin *origin, struct error *err)
{
    int found = catalog_find(survey->workspace->catalog, origin->name, &survey->arena, &origin->dataset, err);
    origin->is_dataset = found != 0;
    if (found < 0) {
        origin->fault = (const struct error *)arena_copy(&survey->arena, err, sizeof *err, err);
        return origin->fault ? 0 : -1;
    }
    origin->journal = survey_journal(&origin->dataset);
    survey_trim_growing(survey, origin);
    return 0;
}

struct origin *survey_origin(struct survey *survey, const char *name, struct error *err)
{
    struct origin **known = tfind(&(struct origin){.name = name}, &survey->index, compare_names);
    if (known)
        return *known;
    struct origin *origin = arena_array(&survey->arena, struct origin, 1, err);
    if (!origin || !(origin->name = arena_copy(&survey->arena, name, strlen(name), err)))
        return nullptr;
    if (!survey->origins)
        survey->started = clock_now(CLOCK_REALTIME);
    origin->next = survey->origins;
    survey->origins = origin;
    find_view(survey, origin);
    if (!origin->job && find_dataset(survey, origin, err) < 0)
        return nullptr;
    size_t looks = 1 + origin->dataset.files.count;
    survey->looks += looks;
    survey->workspace->budget.working += looks * BYTES_PER_LOOK;
    if (tsearch(origin, &survey->index, compare_names))
        return origin;
    error_no_memory(err);
    return nullptr;
}

static int digest_dataset(struct origin *origin, struct error *err)
{
    const struct part_list *files = &origin->dataset.files;
    int64_t state[] = {origin->is_dataset, origin->fault != nullptr, origin->journal.st_size,
                       clock_from(origin->journal.st_mtim)};
    digest_add(&origin->digest, state, sizeof state);
    for (size_t i = 0; i < files->count; i++) {
        const struct part *part = &files->parts[i];
        /* Not the device, whose number may differ after a reboot. */
        int64_t identity[] = {(int64_t)XXH3_64bits(part->path, strlen(part->path)),
                              part->name - part->path,
                              (int64_t)part->status.st_ino,
                              part->status.st_size,
                              clock_from(part->status.st_mtim),
                              clock_from(part->status.st_ctim)};
        digest_add(&origin->digest, identity, sizeof identity);
    }
    return digest_add_json(&origin->digest, origin->dataset.options, err);
}

static int digest_origin(struct survey *survey, struct origin *origin, unsigned depth, struct error *err);

static int digest_view(struct survey *survey, struct origin *view, unsigned depth, struct error *err)
{
    const struct job *job = view->job;
    uint64_t fetch[] = {view->generation, job->spec.kind->refreshed ? job->home : 0};
    const char *name;
    json_t *unused;
    view->digest = job->digest;
    digest_add(&view->digest, fetch, sizeof fetch);
    view->height = 1;
    json_object_foreach (view->inputs, name, unused) {
        struct origin *input = survey_origin(survey, name, err);
        if (!input || digest_origin(survey, input, depth + 1, err) < 0)
            return -1;
        digest_add(&view->digest, &input->digest, sizeof input->digest);
        view->height = MAX(view->height, input->height + 1);
    }
    return 0;
}

/* `depth` is how many views lie above this origin. */
static int digest_origin(struct survey *survey, struct origin *origin, unsigned depth, struct error *err)
{
    if (origin->visiting)
        return error_set(err, ELOOP, "view '%s' would be built on itself, which is a cycle", origin->name);
    if (origin->job && depth + MAX(origin->height, 1) > VIEWS_MAX_DEPTH)
        return error_set(err, ELOOP, "views may be built on each other at most %d deep", VIEWS_MAX_DEPTH);
    if (origin->digested)
        return 0;
    origin->visiting = true;
    int status = origin->job ? digest_view(survey, origin, depth, err) : digest_dataset(origin, err);
    origin->visiting = false;
    origin->digested = status == 0;
    return status;
}

int survey_digest(struct survey *survey, struct origin *origin, struct error *err)
{
    return digest_origin(survey, origin, 0, err);
}

struct artifact *survey_cached(struct survey *survey, struct origin *view, enum product product, bool use)
{
    struct error ignored;
    if (survey_digest(survey, view, &ignored) < 0)
        return nullptr;
    return cache_find(survey->workspace->cache, job_product_key(view->job, view->digest, product), use);
}

static void leave_alone(void *)
{
}

void survey_renew(struct survey *survey)
{
    tdestroy(survey->index, leave_alone);
    for (struct origin *origin = survey->origins; origin; origin = origin->next) {
        job_release(origin->job);
        json_decref(origin->inputs);
        artifact_release(origin->rows);
    }
    arena_release(&survey->arena);
    survey->workspace->budget.working -= survey->looks * BYTES_PER_LOOK;
    *survey = (struct survey){survey->workspace, survey->roster, survey->candidate, .growing = survey->growing,
                              .tries = survey->tries};
}

void survey_release(struct survey *survey)
{
    survey_renew(survey);
    json_decref(survey->growing);
    survey->growing = nullptr;
}
