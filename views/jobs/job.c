/* A job's life: its record in the store, its directories, and its keys in the cache. */
#include "views/jobs/job.h"

#include <ftw.h>
#include <stdlib.h>

#include "views/clock.h"
#include "views/planning/shelf.h"
#include "views/storage/layout.h"

#define MOST_QUICK_LOOKS 64

struct job *job_new(struct workspace *workspace, json_t *spec, struct error *err)
{
    struct job *job = malloc(sizeof *job);
    if (!job) {
        error_no_memory(err);
        return nullptr;
    }
    *job = (struct job){.references = 1,
                        .workspace = workspace,
                        .home = clock_now(CLOCK_REALTIME),
                        .stamp.mtime = clock_now(CLOCK_REALTIME_COARSE)};
    if (spec_parse(&job->spec, spec, err) == 0 && digest_add_json(&job->digest, spec, err) == 0)
        return job;
    job_release(job);
    return nullptr;
}

static json_t *stamp_save(const struct stamp *stamp)
{
    char inputs[DIGEST_TEXT_SIZE];
    return json_pack("[sIIII]", digest_print(stamp->inputs, inputs), (json_int_t)stamp->mtime,
                     (json_int_t)stamp->result_id, (json_int_t)stamp->size, (json_int_t)stamp->looks);
}

static void stamp_load(struct stamp *stamp, const json_t *saved)
{
    digest_parse(json_string_value(json_array_get(saved, 0)), &stamp->inputs);
    stamp->mtime = json_integer_value(json_array_get(saved, 1));
    stamp->result_id = json_integer_value(json_array_get(saved, 2));
    stamp->size = json_integer_value(json_array_get(saved, 3));
    stamp->looks = json_integer_value(json_array_get(saved, 4));
}

struct job *job_load(struct workspace *workspace, json_t *record, struct error *err)
{
    struct job *job = job_new(workspace, json_object_get(record, "spec"), err);
    if (!job)
        return nullptr;
    job->home = json_integer_value(json_object_get(record, "home"));
    job->generation = json_integer_value(json_object_get(record, "generation"));
    job->inputs = json_incref(json_object_get(record, "inputs"));
    job->configured = json_incref(json_object_get(record, "configured"));
    job->outcome = json_incref(json_object_get(record, "outcome"));
    stamp_load(&job->stamp, json_object_get(record, "stamp"));
    return job;
}

int job_save(const struct job *job, struct error *err)
{
    json_t *record = json_pack("{sO sI sI sO* sO* so}", "spec", job->spec.json, "home", (json_int_t)job->home,
                               "generation", (json_int_t)job->generation, "inputs", job->inputs, "configured",
                               job->configured, "stamp", stamp_save(&job->stamp));
    return store_put(job->workspace->store, job->spec.name, record, err);
}

int job_amend(const struct job *job, json_t *members, struct error *err)
{
    return store_amend(job->retired ? nullptr : job->workspace->store, job->spec.name, members, err);
}

void job_set_stamp(struct job *job, struct stamp stamp)
{
    struct error ignored; /* a stamp that is lost only makes the mtime advance once more */
    job->stamp = stamp;
    job_amend(job, json_pack("{so}", "stamp", stamp_save(&stamp)), &ignored);
}

void job_set_failure(struct job *job, const struct failure *failure)
{
    if (job->failure || (job->failure = malloc(sizeof *job->failure)))
        *job->failure = *failure;
}

void job_forget_failure(struct job *job)
{
    free(job->failure);
    job->failure = nullptr;
}

bool job_is_quick_to_check(const struct job *job)
{
    return job->stamp.looks && job->stamp.looks <= MOST_QUICK_LOOKS;
}

char *job_dir(const struct job *job, const char *root, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/" LAYOUT_JOBS "/%s.%jx", root, job->spec.name, (uintmax_t)job->home);
    return path;
}

bool job_holds_rows(const struct job *job)
{
    char dir[PATH_MAX];
    return job->workspace->store && job->spec.kind->holds_rows &&
           job->spec.kind->holds_rows(job->spec.body, job_dir(job, job->workspace->conf->state_dir, dir));
}

struct digest job_product_key(const struct job *job, struct digest inputs, enum product product)
{
    uint64_t words[] = {job->workspace->program.high, job->workspace->program.low, product};
    digest_add(&inputs, words, sizeof words);
    return inputs;
}

void job_uncache(const struct job *job, struct digest inputs)
{
    for (enum product product = 0; product < PRODUCT_COUNT && !digest_is_zero(inputs); product++)
        cache_remove(job->workspace->cache, job_product_key(job, inputs, product));
}

struct job *job_hold(struct job *job)
{
    if (job)
        job->references++;
    return job;
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    remove(path);
    return 0;
}

static void remove_dir(const struct job *job, const char *root)
{
    char dir[PATH_MAX];
    nftw(job_dir(job, root, dir), remove_entry, 4, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

void job_release(struct job *job)
{
    if (!job || --job->references)
        return;
    if (job->discarded && job->workspace->store) {
        remove_dir(job, job->workspace->conf->state_dir);
        remove_dir(job, job->workspace->conf->cache_dir);
        shelf_discard(job);
    }
    spec_release(&job->spec);
    json_decref(job->configured);
    json_decref(job->inputs);
    json_decref(job->outcome);
    free(job->failure);
    free(job);
}
