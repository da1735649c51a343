/* Each file is an artifact, and the ledger is the report of an empty one. The planner holds all that it has met, so a
 * redo finds them even where there is no cache. */
#include "views/planning/shelf.h"

#include <fcntl.h>

#include "engine/base/file.h"

#define LEDGER_ID 0

struct held {
    struct held *next;
    uint64_t id;
    struct artifact *artifact;
};

struct cached_shelf {
    struct shelf shelf;
    struct cached_shelf *next;
    struct planner *planner;
    struct digest name;
    struct held *held; /* the newest first */
};

static struct digest name_of(const struct job *job, const char *name)
{
    struct digest digest = job->workspace->program;
    digest_add_text(&digest, job->spec.name);
    digest_add(&digest, &job->home, sizeof job->home);
    digest_add_text(&digest, name);
    return digest;
}

static struct digest key_of(struct digest name, uint64_t id)
{
    digest_add(&name, &id, sizeof id);
    return name;
}

static struct cache *cache_of(const struct cached_shelf *self)
{
    return self->planner->survey->workspace->cache;
}

static void release_artifact(void *artifact)
{
    artifact_release(artifact);
}

/* Takes over the reference. */
static int hold(struct cached_shelf *self, uint64_t id, struct artifact *artifact, struct error *err)
{
    struct arena *arena = &self->planner->arena;
    struct held *held =
        arena_defer(arena, release_artifact, artifact, err) < 0 ? nullptr : arena_array(arena, struct held, 1, err);
    if (!held)
        return -1;
    *held = (struct held){self->held, id, artifact};
    self->held = held;
    return 0;
}

static const struct artifact *find(struct cached_shelf *self, uint64_t id)
{
    struct error ignored;
    for (const struct held *held = self->held; held; held = held->next)
        if (held->id == id)
            return held->artifact;
    struct artifact *artifact = cache_find(cache_of(self), key_of(self->name, id), self->planner->rows_of);
    return artifact && hold(self, id, artifact, &ignored) == 0 ? artifact : nullptr;
}

/* Takes over fd and report. */
static int add(struct cached_shelf *self, uint64_t id, int fd, uint64_t size, json_t *report, struct error *err)
{
    struct artifact *artifact = artifact_new(fd, size, report, key_of(self->name, id), err);
    if (!artifact)
        return -1;
    cache_add(cache_of(self), key_of(self->name, id), artifact);
    return hold(self, id, artifact, err);
}

static json_t *read_ledger(struct shelf *shelf)
{
    const struct artifact *artifact = find((struct cached_shelf *)shelf, LEDGER_ID);
    return artifact ? artifact->report : nullptr;
}

static int open_file(struct shelf *shelf, uint64_t id)
{
    const struct artifact *artifact = find((struct cached_shelf *)shelf, id);
    return artifact ? fcntl(artifact->fd, F_DUPFD_CLOEXEC, 0) : -1;
}

static int keep_file(struct shelf *shelf, uint64_t id, int fd, uint64_t size, struct error *err)
{
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return copy < 0 ? error_errno(err, "cannot keep a derived table's rows")
                    : add((struct cached_shelf *)shelf, id, copy, size, json_object(), err);
}

/* Removes the files that one ledger lists and another, which may be nullptr, does not. */
static void remove_files(struct cache *cache, struct digest name, const json_t *ledger, const json_t *kept)
{
    const json_t *id, *other;
    size_t index, place;
    json_array_foreach (json_object_get(ledger, "files"), index, id) {
        bool stays = false;
        json_array_foreach (json_object_get(kept, "files"), place, other)
            stays = stays || json_equal(id, other);
        if (!stays)
            cache_remove(cache, key_of(name, json_integer_value(id)));
    }
}

static int commit(struct shelf *shelf, json_t *ledger, struct error *err)
{
    struct cached_shelf *self = (struct cached_shelf *)shelf;
    struct survey *survey = self->planner->survey;
    const json_t *old = read_ledger(shelf);
    int fd = survey_verify(survey, err) < 0 ? -1 : file_open_temporary(survey->workspace->conf->cache_dir, err);
    int status = fd < 0 ? -1 : add(self, LEDGER_ID, fd, 0, json_incref(ledger), err);
    remove_files(cache_of(self), self->name, status == 0 ? old : ledger, status == 0 ? ledger : old);
    return status;
}

struct shelf *shelf_find(struct planner *planner, const struct job *job, const char *name, struct error *err)
{
    struct digest digest = name_of(job, name);
    struct cached_shelf *self = planner->shelves;
    while (self && !digest_equal(self->name, digest))
        self = self->next;
    if (!self && (self = arena_array(&planner->arena, struct cached_shelf, 1, err))) {
        *self = (struct cached_shelf){
            {read_ledger, open_file, keep_file, .commit = commit}, planner->shelves, planner, .name = digest};
        planner->shelves = self;
    }
    return self ? &self->shelf : nullptr;
}

void shelf_discard(const struct job *job)
{
    struct cache *cache = job->workspace->cache;
    struct digest name = name_of(job, "");
    struct artifact *ledger = cache_find(cache, key_of(name, LEDGER_ID), false);
    if (!ledger)
        return;
    cache_remove(cache, key_of(name, LEDGER_ID));
    remove_files(cache, name, ledger->report, nullptr);
    artifact_release(ledger);
}
