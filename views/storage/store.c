/* The journal is a line with the format's version, and then one line for each change: [verb, name, members].
 * A change is one append, so a crash can only tear the end, which is cut off at the next mount. Once the file has
 * doubled, it is rewritten with one line for each view, synced, and renamed into place. */
#include "views/storage/store.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "engine/base/file.h"
#include "views/clock.h"
#include "views/storage/chore.h"
#include "views/storage/layout.h"

#define HEADER "rowfs views 1\n"
#define NEXT_JOURNAL "." LAYOUT_JOURNAL
#define SYNC_DELAY SECOND
#define LOCK_PATIENCE SECOND /* a daemon that was just unmounted needs a moment to leave */
#define LEAST_TO_COMPACT (256 * KIB)

struct store {
    char path[PATH_MAX];
    int dir;
    struct chore upkeep;
    pthread_mutex_t lock; /* guards the fields below */
    int fd;
    uint64_t size, compact_size;
};

static bool apply(json_t *records, const json_t *change)
{
    const char *verb, *name;
    json_t *members;
    if (json_unpack((json_t *)change, "[sso]", &verb, &name, &members) < 0 || !json_is_object(members))
        return false;
    json_t *record = json_object_get(records, name);
    if (!strcmp(verb, "put"))
        return json_object_set(records, name, members) == 0;
    if (!strcmp(verb, "amend"))
        return !record || json_object_update(record, members) == 0;
    json_object_del(records, name);
    return !strcmp(verb, "drop");
}

/* Returns the length of the sound lines. What a crash leaves after them lacks its line end, or starts with a hole. */
static ssize_t replay_lines(const struct store *store, FILE *file, json_t *records, struct error *err)
{
    char *line = nullptr;
    size_t capacity = 0;
    ssize_t sound = 0, length;
    for (uint64_t number = 1; (length = getline(&line, &capacity, file)) > 0; number++) {
        if (line[length - 1] != '\n' || memchr(line, 0, length))
            break;
        json_t *change = sound ? json_loadb(line, length, 0, nullptr) : nullptr;
        bool valid = sound ? apply(records, change) : !strcmp(line, HEADER);
        json_decref(change);
        if (!valid) {
            error_set(err, EINVAL,
                      sound ? "the stored views are damaged" : "the stored views are in another version's format");
            sound = error_locate(err, store->path, number, 0);
            break;
        }
        sound += length;
    }
    if (length < 0 && !feof(file))
        sound = error_errno(err, "cannot read '%s'", store->path);
    free(line);
    return sound;
}

static json_t *replay(struct store *store, struct error *err)
{
    json_t *records = json_object();
    FILE *file = records ? fopen(store->path, "re") : nullptr;
    ssize_t sound = file ? replay_lines(store, file, records, err) : error_errno(err, "cannot read '%s'", store->path);
    if (file)
        fclose(file);
    if (sound < 0) {
        json_decref(records);
        return nullptr;
    }
    store->size = sound;
    return records;
}

static int append_text(const struct store *store, int fd, uint64_t *size, struct span text, struct error *err)
{
    if (file_write_at(fd, text.data, text.size, *size, store->path, err) < 0)
        return -1;
    *size += text.size;
    return 0;
}

/* What a failed write leaves has no line end, so it is overwritten by the next change or cut off by the next mount. */
static int append_change(const struct store *store, int fd, uint64_t *size, const char *verb, const char *name,
                         json_t *members, struct error *err)
{
    json_t *change = json_pack("[ssO]", verb, name, members);
    char *text = json_dumps(change, JSON_COMPACT);
    json_decref(change);
    if (!text)
        return error_no_memory(err);
    size_t length = strlen(text);
    text[length] = '\n';
    int status = append_text(store, fd, size, (struct span){text, length + 1}, err);
    free(text);
    return status;
}

/* If this fails, the longer journal serves as well. */
static void compact(struct store *store)
{
    struct error ignored;
    const char *name;
    uint64_t size = 0;
    json_t *records = replay(store, &ignored), *record;
    int fd = records ? openat(store->dir, NEXT_JOURNAL, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600) : -1;
    bool written = fd >= 0 && append_text(store, fd, &size, span_of(HEADER), &ignored) == 0;
    json_object_foreach (records, name, record)
        written = written && append_change(store, fd, &size, "put", name, record, &ignored) == 0;
    json_decref(records);
    if (written && fdatasync(fd) == 0 && renameat(store->dir, NEXT_JOURNAL, store->dir, LAYOUT_JOURNAL) == 0) {
        close(store->fd);
        store->fd = fd;
        store->size = size;
    } else if (fd >= 0) {
        close(fd);
        unlinkat(store->dir, NEXT_JOURNAL, 0);
    }
    store->compact_size = store->size;
}

int store_sync(struct store *store, struct error *err)
{
    if (!store)
        return 0;
    int fd = openat(store->dir, LAYOUT_JOURNAL, O_WRONLY | O_CLOEXEC), status = 0;
    if (fd < 0 || fdatasync(fd) < 0 || fsync(store->dir) < 0)
        status = error_errno(err, "cannot sync '%s'", store->path);
    if (fd >= 0)
        close(fd);
    return status;
}

static void keep_up(void *context)
{
    struct store *store = context;
    struct error ignored;
    pthread_mutex_lock(&store->lock);
    if (store->size > 2 * store->compact_size + LEAST_TO_COMPACT)
        compact(store);
    pthread_mutex_unlock(&store->lock);
    store_sync(store, &ignored);
}

static int change(struct store *store, const char *verb, const char *name, json_t *members, struct error *err)
{
    int status = 0;
    if (store) {
        pthread_mutex_lock(&store->lock);
        status = append_change(store, store->fd, &store->size, verb, name, members, err);
        pthread_mutex_unlock(&store->lock);
        chore_request(&store->upkeep);
    }
    json_decref(members);
    return status;
}

int store_put(struct store *store, const char *name, json_t *record, struct error *err)
{
    return change(store, "put", name, record, err);
}

int store_amend(struct store *store, const char *name, json_t *members, struct error *err)
{
    return change(store, "amend", name, members, err);
}

int store_drop(struct store *store, const char *name, struct error *err)
{
    return change(store, "drop", name, json_object(), err);
}

static int lock_directory(struct store *store, const char *dir, struct error *err)
{
    if (file_make_dirs(dir, err) < 0)
        return -1;
    if ((store->dir = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return error_errno(err, "cannot open the state directory '%s'", dir);
    for (int64_t waited = 0; flock(store->dir, LOCK_EX | LOCK_NB) < 0; waited += 10 * MILLISECOND) {
        if (errno != EWOULDBLOCK)
            return error_errno(err, "cannot lock the state directory '%s'", dir);
        if (waited >= LOCK_PATIENCE) {
            error_set(err, EBUSY, "the state directory '%s' is in use by another mount", dir);
            return error_hint(err, "unmount that one, or give this one its own --state-dir");
        }
        clock_sleep(10 * MILLISECOND);
    }
    return 0;
}

static int open_journal(struct store *store, json_t **records, struct error *err)
{
    unlinkat(store->dir, NEXT_JOURNAL, 0);
    if ((store->fd = openat(store->dir, LAYOUT_JOURNAL, O_WRONLY | O_CREAT | O_CLOEXEC, 0600)) < 0)
        return error_errno(err, "cannot open '%s'", store->path);
    if (!(*records = replay(store, err)))
        return -1;
    if (ftruncate(store->fd, (off_t)store->size) < 0)
        return error_errno(err, "cannot repair '%s'", store->path);
    return store->size ? 0 : append_text(store, store->fd, &store->size, span_of(HEADER), err);
}

struct store *store_open(const char *dir, json_t **records, struct error *err)
{
    struct store *store = malloc(sizeof *store);
    *records = nullptr;
    if (!store) {
        error_no_memory(err);
        return nullptr;
    }
    *store = (struct store){.dir = -1, .fd = -1, .lock = PTHREAD_MUTEX_INITIALIZER};
    snprintf(store->path, sizeof store->path, "%s/" LAYOUT_JOURNAL, dir);
    chore_init(&store->upkeep, SYNC_DELAY, keep_up, store);
    if (lock_directory(store, dir, err) == 0 && open_journal(store, records, err) == 0)
        return store;
    store_close(store);
    return nullptr;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    chore_stop(&store->upkeep);
    if (store->upkeep.wanted)
        keep_up(store);
    if (store->fd >= 0)
        close(store->fd);
    if (store->dir >= 0)
        close(store->dir);
    free(store);
}
