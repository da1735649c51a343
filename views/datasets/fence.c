/* The set of places is rebuilt when the kernel reports a change in the mount table, and shared read-only. */
#include "views/datasets/fence.h"

#include <mntent.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "views/storage/layout.h"

#define MAX_LINKS 40 /* as in the kernel */

struct fence {
    const struct mountconf *conf;
    pthread_mutex_t lock; /* guards the fields below */
    FILE *mounts;         /* nullptr without /proc */
    json_t *places;
};

static int fail_with(int code)
{
    errno = code;
    return -1;
}

static void leave_directory(char *real)
{
    char *slash = strrchr(real, '/');
    slash[slash == real] = 0;
}

static int enter(char *real, struct span name)
{
    size_t length = real[1] ? strlen(real) : 0;
    if (length + 1 + name.size >= PATH_MAX)
        return fail_with(ENAMETOOLONG);
    real[length] = '/';
    *(char *)mempcpy(real + length + 1, name.data, name.size) = 0;
    return 0;
}

struct trail {
    const json_t *places;
    bool any_owner;
    unsigned links;
    char *real;
    struct stat *status;
};

static int follow(struct trail *trail, const char *path);

static int follow_link(struct trail *trail)
{
    char target[PATH_MAX];
    if (!trail->any_owner && trail->status->st_uid != 0 && trail->status->st_uid != geteuid())
        return fail_with(EPERM);
    if (++trail->links > MAX_LINKS)
        return fail_with(ELOOP);
    ssize_t length = readlink(trail->real, target, sizeof target - 1);
    if (length < 0)
        return -1;
    target[length] = 0;
    leave_directory(trail->real);
    return follow(trail, target);
}

static int follow(struct trail *trail, const char *path)
{
    if (*path == '/')
        memcpy(trail->real, "/", 2);
    do {
        path += strspn(path, "/");
        struct span name = {path, strcspn(path, "/")};
        path += name.size;
        if (span_equal(name, span_of("..")))
            leave_directory(trail->real);
        else if (name.size && !span_equal(name, span_of(".")) && enter(trail->real, name) < 0)
            return -1;
        if (json_object_get(trail->places, trail->real))
            return fail_with(EPERM);
        if (lstat(trail->real, trail->status) < 0 || (S_ISLNK(trail->status->st_mode) && follow_link(trail) < 0))
            return -1;
    } while (*path);
    return 0;
}

int fence_follow(const json_t *places, char real[PATH_MAX], const char *path, bool any_owner, struct stat *status)
{
    return follow(&(struct trail){places, any_owner, 0, real, status}, path);
}

static bool holds(const char *dir, const char *path)
{
    size_t length = dir[1] ? strlen(dir) : 0;
    return path && !strncmp(dir, path, length) && (path[length] == '/' || !path[length]);
}

/* A place that holds SOURCE itself cannot be left out. */
static int add_real(const struct mountconf *conf, json_t *places, const char *real)
{
    return holds(real, conf->source_dir) ? 0 : json_object_set_new_nocheck(places, real, json_true());
}

/* For a path that does not exist yet, this adds its first missing directory, which rowfs is about to make. */
static int add_path(const struct mountconf *conf, json_t *places, const char *base, const char *path)
{
    char real[PATH_MAX] = "/";
    struct stat status;
    if (!path)
        return 0;
    if (*path != '/' && fence_follow(places, real, base, true, &status) < 0)
        return errno == ENOENT ? add_real(conf, places, real) : 0;
    if (fence_follow(places, real, path, true, &status) < 0 && errno != ENOENT)
        return 0;
    return add_real(conf, places, real);
}

static int add_mounts(struct fence *fence, json_t *places)
{
    struct mntent entry;
    char line[2 * PATH_MAX];
    int status = 0;
    if (fence->conf->mountpoint)
        status |= add_real(fence->conf, places, fence->conf->mountpoint);
    if (!fence->mounts)
        return status;
    fseek(fence->mounts, 0, SEEK_SET);
    while (getmntent_r(fence->mounts, &entry, line, sizeof line))
        if (!strcmp(entry.mnt_type, "fuse.rowfs"))
            status |= add_real(fence->conf, places, entry.mnt_dir);
    return status;
}

static json_t *gather_places(struct fence *fence)
{
    const struct mountconf *conf = fence->conf;
    json_t *places = json_object(), *connection;
    const char *name;
    if (!places)
        return nullptr;
    int status = add_mounts(fence, places);
    status |= add_path(conf, places, "/", conf->config);
    /* The entries count by themselves where the cache or state directory is SOURCE, or lies above it. */
    const char *const own[][2] = {
        {conf->cache_dir, "."}, {conf->cache_dir, LAYOUT_RESULTS}, {conf->cache_dir, LAYOUT_JOBS},
        {conf->state_dir, "."}, {conf->state_dir, LAYOUT_JOURNAL}, {conf->state_dir, LAYOUT_JOBS}};
    for (size_t i = 0; i < COUNT_OF(own); i++)
        status |= add_path(conf, places, own[i][0], own[i][1]);
    status |= add_path(conf, places, conf->base_dir, json_string_value(json_object_get(conf->spark, "staging")));
    json_object_foreach (conf->connections, name, connection) {
        status |=
            add_path(conf, places, conf->base_dir, json_string_value(json_object_get(connection, "password_file")));
        status |= add_path(conf, places, conf->base_dir, json_string_value(json_object_get(connection, "key_file")));
    }
    if (status == 0)
        return places;
    json_decref(places);
    return nullptr;
}

json_t *fence_places(struct fence *fence, struct error *err)
{
    pthread_mutex_lock(&fence->lock);
    struct pollfd change = {.fd = fence->mounts ? fileno(fence->mounts) : -1, .events = POLLPRI};
    if (poll(&change, 1, 0) > 0 || !fence->places) {
        json_decref(fence->places);
        fence->places = gather_places(fence);
    }
    json_t *places = json_incref(fence->places);
    pthread_mutex_unlock(&fence->lock);
    if (!places)
        error_no_memory(err);
    return places;
}

struct fence *fence_open(const struct mountconf *conf, struct error *err)
{
    if (conf->mountpoint && holds(conf->mountpoint, conf->source_dir)) {
        error_set(err, EINVAL, "the mountpoint '%s' would hide the source", conf->mountpoint);
        return nullptr;
    }
    struct fence *fence = malloc(sizeof *fence);
    if (fence)
        *fence = (struct fence){conf, PTHREAD_MUTEX_INITIALIZER, setmntent("/proc/self/mounts", "re"), nullptr};
    else
        error_no_memory(err);
    return fence;
}

void fence_close(struct fence *fence)
{
    if (!fence)
        return;
    if (fence->mounts)
        endmntent(fence->mounts);
    json_decref(fence->places);
    free(fence);
}
