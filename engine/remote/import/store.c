#include "engine/remote/import/store.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/base/file.h"

#define STORE_VERSION 1
#define MANIFEST "import.json"

static int sync_directory(const char *dir)
{
    int fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC), status = fd < 0 ? -1 : fsync(fd);
    if (fd >= 0)
        close(fd);
    return status;
}

int json_save(const char *dir, const char *name, const json_t *value, struct error *err)
{
    char path[PATH_MAX], draft[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", dir, name);
    snprintf(draft, sizeof draft, "%s/draft.XXXXXX", dir);
    char *text = json_dumps(value, JSON_INDENT(1));
    int status = text ? file_make_dirs(dir, err) : error_no_memory(err), fd = -1;
    if (status == 0 && ((fd = mkostemp(draft, O_CLOEXEC)) < 0 || dprintf(fd, "%s\n", text) < 0 || fsync(fd) < 0 ||
                        rename(draft, path) < 0 || sync_directory(dir) < 0))
        status = error_errno(err, "cannot save '%s'", path);
    if (fd >= 0 && status < 0)
        unlink(draft);
    if (fd >= 0)
        close(fd);
    free(text);
    return status;
}

static void close_store(void *object)
{
    struct import_store *store = object;
    row_file_close(&store->rows);
    json_decref(store->manifest);
}

json_int_t import_store_number(const struct import_store *store, const char *key)
{
    return json_integer_value(json_object_get(store->manifest, key));
}

static int read_manifest(struct import_store *store, struct error *err)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" MANIFEST, store->dir);
    FILE *file = fopen(path, "re");
    if (!file)
        return errno == ENOENT ? 0 : error_errno(err, "cannot read '%s'", path);
    store->manifest = json_loadf(file, 0, nullptr);
    fclose(file);
    if (import_store_number(store, "version") != STORE_VERSION)
        return error_set(err, EINVAL, "'%s' is damaged, or was written by another version of rowfs", path);
    store->serial = import_store_number(store, "serial");
    return schema_load(&store->schema, store->arena, json_object_get(store->manifest, "schema"), err);
}

struct import_store *import_store_load(struct arena *arena, const char *dir, struct error *err)
{
    struct import_store *store = arena_array(arena, struct import_store, 1, err);
    if (!store)
        return nullptr;
    *store = (struct import_store){.arena = arena, .dir = dir, .rows = ROW_FILE_CLOSED};
    return arena_defer(arena, close_store, store, err) < 0 || (dir && read_manifest(store, err) < 0) ? nullptr : store;
}

static int open_numbered(const struct import_store *store, const char *stem, json_int_t number, int flags,
                         struct error *err)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s.%lld", store->dir, stem, number);
    int fd = open(path, flags | O_CLOEXEC, 0600);
    return fd < 0 ? error_errno(err, "cannot open '%s'", path) : fd;
}

static int open_rows(struct import_store *store, int flags, struct error *err)
{
    struct row_file *rows = &store->rows;
    rows->lasting = true;
    rows->data_fd = open_numbered(store, "rows", store->serial, flags, err);
    rows->index_fd = rows->data_fd < 0 ? -1 : open_numbered(store, "blocks", store->serial, flags, err);
    return rows->index_fd < 0 ? -1 : 0;
}

static int open_committed(struct import_store *store, int flags, struct error *err)
{
    store->rows.width = store->schema.count;
    store->rows.size = (uint64_t)import_store_number(store, "size");
    store->rows.blocks = (uint64_t)import_store_number(store, "blocks");
    store->rows.rows = (uint64_t)import_store_number(store, "rows");
    return open_rows(store, flags, err);
}

int import_store_read(struct import_store *store, struct error *err)
{
    return open_committed(store, O_RDONLY, err);
}

int import_store_write(struct import_store *store, struct run *run, uint32_t width, bool appending, struct error *err)
{
    if (!store->dir)
        return row_file_open_temporary(&store->rows, run, width, err);
    if (appending)
        return open_committed(store, O_RDWR, err);
    store->serial++;
    store->rows.width = width;
    return file_make_dirs(store->dir, err) < 0 ? -1 : open_rows(store, O_RDWR | O_CREAT | O_TRUNC, err);
}

int import_store_open_seen(struct import_store *store, struct run *run, bool next, struct error *err)
{
    if (!store->dir)
        return file_open_temporary(run->control->spill_dir, err);
    return open_numbered(store, "seen", import_store_number(store, "fetches") + next,
                         next ? O_RDWR | O_CREAT | O_TRUNC : O_RDONLY, err);
}

/* An earlier fetch that failed may have left bytes past the ends. */
static int settle_file(int fd, uint64_t size, struct error *err)
{
    return ftruncate(fd, (off_t)size) < 0 || fdatasync(fd) < 0 ? error_errno(err, "cannot save the imported rows") : 0;
}

int import_store_commit(struct import_store *store, const struct schema *schema, json_t *notes, struct error *err)
{
    const struct row_file *rows = &store->rows;
    json_t *facts =
        json_pack("{s:i, s:I, s:I, s:I, s:I, s:I, s:o}", "version", STORE_VERSION, "serial", store->serial, "fetches",
                  import_store_number(store, "fetches") + 1, "size", (json_int_t)rows->size, "blocks",
                  (json_int_t)rows->blocks, "rows", (json_int_t)rows->rows, "schema", schema_save(schema));
    if (json_object_update_new(notes, facts) < 0)
        return error_no_memory(err);
    if (store->dir && (settle_file(rows->data_fd, rows->size, err) < 0 ||
                       settle_file(rows->index_fd, rows->blocks * sizeof(struct row_block), err) < 0 ||
                       json_save(store->dir, MANIFEST, notes, err) < 0))
        return -1;
    json_decref(store->manifest);
    store->manifest = json_incref(notes);
    store->schema = *schema;
    store->rows.read_once = store->rows.lasting;
    return 0;
}

static bool is_stale(const struct import_store *saved, const char *name)
{
    static const struct {
        const char *stem, *key;
    } files[] = {{"rows.", "serial"}, {"blocks.", "serial"}, {"seen.", "fetches"}};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (strncmp(name, files[i].stem, strlen(files[i].stem)) == 0)
            return strtoll(name + strlen(files[i].stem), nullptr, 10) != import_store_number(saved, files[i].key);
    return strncmp(name, "draft.", strlen("draft.")) == 0;
}

/* It goes by the manifest on disk, which a commit that reported a failure may still have replaced. */
void import_store_sweep(struct import_store *store)
{
    struct error ignored;
    const struct import_store *saved = store->dir ? import_store_load(store->arena, store->dir, &ignored) : nullptr;
    DIR *dir = saved ? opendir(store->dir) : nullptr;
    if (!dir)
        return;
    for (const struct dirent *entry; (entry = readdir(dir));)
        if (is_stale(saved, entry->d_name))
            unlinkat(dirfd(dir), entry->d_name, 0);
    closedir(dir);
}
