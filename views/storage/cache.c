/* Each artifact is a file named by its key. It is written with no name and linked when whole, so a crash leaves nothing
 * behind. The directory is the only index: mtimes give the order of use, and its size is counted anew whenever
 * someone else has changed it. The artifacts used last stay open, which makes a hit free of system calls. */
#include "views/storage/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "engine/base/file.h"
#include "views/clock.h"
#include "views/storage/chore.h"
#include "views/storage/layout.h"

#define OPEN_ARTIFACTS 64
/* By then the kernel has written most of a file back by itself, and its first readers are done. */
#define SEAL_DELAY (30 * SECOND)
/* With more files than this, eviction frees a tenth more than it must, so that it need not count them for each one. */
#define MANY_FILES 256

struct slot {
    struct digest key;
    struct artifact *artifact;
};

struct unsealed {
    struct unsealed *next;
    struct digest key;
};

struct cache {
    char dir[PATH_MAX - DIGEST_TEXT_SIZE - sizeof ARTIFACT_LABEL];
    uint64_t configured_limit;
    struct chore sealing;
    atomic_bool closing;

    pthread_mutex_t lock;             /* guards the four fields below */
    struct slot open[OPEN_ARTIFACTS]; /* the last used first */
    size_t open_count;
    struct unsealed *recent, *ripe; /* added during this turn of sealing, and during the one before */

    pthread_mutex_t dir_lock; /* guards the fields below, and this process's changes to the directory */
    uint64_t used, limit;
    int64_t counted_at; /* the directory's ctime for which `used` holds */
};

struct file {
    struct digest key;
    uint64_t size;
    int64_t used_at;
};

static char *path_of(const struct cache *cache, struct digest key, char path[PATH_MAX])
{
    char name[DIGEST_TEXT_SIZE];
    snprintf(path, PATH_MAX, "%s/%s", cache->dir, digest_print(key, name));
    return path;
}

static void seal_ripe(void *context)
{
    struct cache *cache = context;
    char path[PATH_MAX];
    pthread_mutex_lock(&cache->lock);
    struct unsealed *due = cache->ripe;
    cache->ripe = cache->recent;
    cache->recent = nullptr;
    bool more = cache->ripe;
    pthread_mutex_unlock(&cache->lock);
    for (struct unsealed *next; due; due = next) {
        next = due->next;
        if (!cache->closing)
            artifact_seal(path_of(cache, due->key, path), due->key);
        free(due);
    }
    if (more && !cache->closing)
        chore_request(&cache->sealing);
}

static void seal_later(struct cache *cache, struct digest key)
{
    struct unsealed *unsealed = malloc(sizeof *unsealed);
    if (!unsealed)
        return;
    pthread_mutex_lock(&cache->lock);
    *unsealed = (struct unsealed){cache->recent, key};
    cache->recent = unsealed;
    pthread_mutex_unlock(&cache->lock);
    chore_request(&cache->sealing);
}

/* With the lock held. Returns open_count if the key has no slot. */
static size_t slot_of(const struct cache *cache, struct digest key)
{
    size_t at = 0;
    while (at < cache->open_count && !digest_equal(cache->open[at].key, key))
        at++;
    return at;
}

/* With the lock held. Puts a slot first, in place of the one at `at`. */
static void move_to_front(struct cache *cache, size_t at, struct slot slot)
{
    memmove(cache->open + 1, cache->open, at * sizeof slot);
    cache->open[0] = slot;
}

static void keep_open(struct cache *cache, struct digest key, struct artifact *artifact)
{
    pthread_mutex_lock(&cache->lock);
    size_t at = slot_of(cache, key);
    at = MIN(at, OPEN_ARTIFACTS - 1);
    struct artifact *displaced = at < cache->open_count ? cache->open[at].artifact : nullptr;
    cache->open_count += !displaced;
    move_to_front(cache, at, (struct slot){key, artifact_hold(artifact)});
    pthread_mutex_unlock(&cache->lock);
    artifact_release(displaced);
}

static void stop_keeping(struct cache *cache, struct digest key)
{
    struct artifact *artifact = nullptr;
    pthread_mutex_lock(&cache->lock);
    size_t at = slot_of(cache, key);
    if (at < cache->open_count) {
        artifact = cache->open[at].artifact;
        memmove(cache->open + at, cache->open + at + 1, (--cache->open_count - at) * sizeof *cache->open);
    }
    pthread_mutex_unlock(&cache->lock);
    artifact_release(artifact);
}

static void mark_used(const struct artifact *artifact)
{
    futimens(artifact->fd, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, clock_to(clock_now(CLOCK_REALTIME))});
}

struct artifact *cache_find(struct cache *cache, struct digest key, bool use)
{
    char path[PATH_MAX];
    if (!cache)
        return nullptr;
    pthread_mutex_lock(&cache->lock);
    size_t at = slot_of(cache, key);
    struct artifact *artifact = at < cache->open_count ? artifact_hold(cache->open[at].artifact) : nullptr;
    if (artifact && use)
        move_to_front(cache, at, cache->open[at]);
    pthread_mutex_unlock(&cache->lock);
    if (artifact && at == 0)
        return artifact;

    if (!artifact && (artifact = artifact_load(path_of(cache, key, path), key)) && use) {
        keep_open(cache, key, artifact);
        if (!artifact->sealed)
            seal_later(cache, key);
    }
    if (artifact && use)
        mark_used(artifact);
    return artifact;
}

static int64_t directory_time(const struct cache *cache)
{
    struct stat status;
    return stat(cache->dir, &status) == 0 ? clock_from(status.st_ctim) : -1;
}

/* Closes the artifacts whose files were deleted by others, so that their space comes back. */
static void close_deleted(struct cache *cache)
{
    struct digest deleted[OPEN_ARTIFACTS];
    struct stat status;
    size_t count = 0;
    pthread_mutex_lock(&cache->lock);
    for (size_t i = 0; i < cache->open_count; i++)
        if (fstat(cache->open[i].artifact->fd, &status) == 0 && !status.st_nlink)
            deleted[count++] = cache->open[i].key;
    pthread_mutex_unlock(&cache->lock);
    while (count)
        stop_keeping(cache, deleted[--count]);
}

/* Each artifact is found by its label, which comes first and goes last. One that has lost its file is the oldest. */
static bool read_file(DIR *stream, const char *label, struct file *out)
{
    char name[DIGEST_TEXT_SIZE];
    struct stat status;
    snprintf(name, sizeof name, "%.*s", DIGEST_TEXT_SIZE - 1, label);
    *out = (struct file){};
    if (!digest_parse(name, &out->key) || strcmp(label + strlen(name), ARTIFACT_LABEL) != 0 ||
        fstatat(dirfd(stream), label, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return false;
    out->size = status.st_size;
    if (fstatat(dirfd(stream), name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
        out->size += status.st_size;
        out->used_at = clock_from(status.st_mtim);
    }
    return true;
}

static size_t list_files(const struct cache *cache, struct file **files)
{
    size_t count = 0, capacity = 0;
    DIR *stream = opendir(cache->dir);
    *files = nullptr;
    if (!stream)
        return 0;
    for (const struct dirent *found; (found = readdir(stream));) {
        struct file file;
        if (!read_file(stream, found->d_name, &file))
            continue;
        if (count == capacity) {
            struct file *grown = reallocarray(*files, capacity += capacity + MANY_FILES, sizeof *grown);
            if (!grown)
                break;
            *files = grown;
        }
        (*files)[count++] = file;
    }
    closedir(stream);
    return count;
}

static int compare_use(const void *left, const void *right)
{
    int64_t a = ((const struct file *)left)->used_at, b = ((const struct file *)right)->used_at;
    return (a > b) - (a < b);
}

/* With dir_lock held. */
static void remove_file(struct cache *cache, struct digest key)
{
    char path[PATH_MAX];
    uint64_t freed = artifact_delete(path_of(cache, key, path));
    cache->used -= MIN(cache->used, freed);
}

static uint64_t current_limit(const struct cache *cache)
{
    struct statvfs disk;
    if (cache->configured_limit)
        return cache->configured_limit;
    return statvfs(cache->dir, &disk) == 0 ? ((uint64_t)disk.f_bavail * disk.f_frsize + cache->used) / 2 : UINT64_MAX;
}

/* With dir_lock held. Counts the files, and evicts until `incoming` more bytes fit. A result that is larger than the
 * whole cache evicts nothing. */
static void make_room(struct cache *cache, uint64_t incoming)
{
    struct file *files;
    size_t count = list_files(cache, &files);
    cache->used = 0;
    for (size_t i = 0; i < count; i++)
        cache->used += files[i].size;
    cache->limit = current_limit(cache);
    close_deleted(cache);
    uint64_t allowed = incoming > cache->limit ? cache->limit : cache->limit - incoming;
    if (count && cache->used > allowed) {
        allowed -= count > MANY_FILES ? allowed / 10 : 0;
        qsort(files, count, sizeof *files, compare_use);
        for (size_t i = 0; i < count && cache->used > allowed; i++) {
            remove_file(cache, files[i].key);
            stop_keeping(cache, files[i].key);
        }
    }
    free(files);
}

void cache_add(struct cache *cache, struct digest key, struct artifact *artifact)
{
    char path[PATH_MAX];
    struct error ignored;
    if (!cache)
        return;
    mark_used(artifact);
    pthread_mutex_lock(&cache->dir_lock);
    if (directory_time(cache) != cache->counted_at || cache->used + artifact->size > cache->limit) {
        file_make_dirs(cache->dir, &ignored);
        make_room(cache, artifact->size);
    }
    remove_file(cache, key); /* one that could not be trusted, or another mount's copy */
    uint64_t saved = artifact->size <= cache->limit ? artifact_save(artifact, path_of(cache, key, path), key) : 0;
    cache->used += saved;
    if (cache->used > cache->limit) /* by its label */
        make_room(cache, 0);
    cache->counted_at = directory_time(cache);
    keep_open(cache, key, artifact);
    pthread_mutex_unlock(&cache->dir_lock);
    if (saved)
        seal_later(cache, key);
}

void cache_remove(struct cache *cache, struct digest key)
{
    char path[PATH_MAX];
    if (!cache)
        return;
    if (access(path_of(cache, key, path), F_OK) == 0) {
        pthread_mutex_lock(&cache->dir_lock);
        bool counted = directory_time(cache) == cache->counted_at;
        remove_file(cache, key);
        if (counted)
            cache->counted_at = directory_time(cache);
        pthread_mutex_unlock(&cache->dir_lock);
    }
    stop_keeping(cache, key);
}

struct cache *cache_open(const char *dir, uint64_t limit, struct error *err)
{
    struct cache *cache = malloc(sizeof *cache);
    if (!cache) {
        error_no_memory(err);
        return nullptr;
    }
    *cache = (struct cache){
        .configured_limit = limit, .lock = PTHREAD_MUTEX_INITIALIZER, .dir_lock = PTHREAD_MUTEX_INITIALIZER};
    snprintf(cache->dir, sizeof cache->dir, "%s/" LAYOUT_RESULTS, dir);
    chore_init(&cache->sealing, SEAL_DELAY, seal_ripe, cache);
    if (file_make_dirs(cache->dir, err) < 0) {
        free(cache);
        return nullptr;
    }
    if (limit) /* it may be lower than the last mount's */
        make_room(cache, 0);
    return cache;
}

void cache_close(struct cache *cache)
{
    if (!cache)
        return;
    cache->closing = true;
    chore_stop(&cache->sealing);
    while (cache->ripe || cache->recent)
        seal_ripe(cache);
    for (size_t i = 0; i < cache->open_count; i++)
        artifact_release(cache->open[i].artifact);
    free(cache);
}
