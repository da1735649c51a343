/* Naming the entries of SOURCE takes a look at all of them, so the listing is kept until the directory changes. */
#include "views/datasets/catalog.h"

#include <stdlib.h>

#include "views/clock.h"
#include "views/datasets/fence.h"

struct catalog {
    const struct mountconf *conf;
    struct fence *fence;
    pthread_mutex_t lock; /* guards the fields below */
    json_t *listing;      /* dataset name → file name; never changed once it is here */
    struct stat listed;   /* SOURCE when it was listed */
};

/* Files that SQLite keeps beside a database belong to it. */
static bool is_companion(const json_t *files, const char *name)
{
    const char *dash = strrchr(name, '-');
    return dash && (!strcmp(dash, "-wal") || !strcmp(dash, "-shm") || !strcmp(dash, "-journal")) &&
           json_object_getn(files, name, dash - name);
}

/* Adds file name → the length of its stem. A link that leads nowhere yet makes the listing unfit to keep. */
static int admit(const char *dir, const json_t *places, const char *name, json_t *files, bool *lasting)
{
    char real[PATH_MAX];
    struct stat status;
    snprintf(real, sizeof real, "%s", dir);
    if (fence_follow(places, real, name, false, &status) < 0) {
        *lasting = *lasting && errno == EPERM;
        return 0;
    }
    bool is_dir = S_ISDIR(status.st_mode);
    if (!is_dir && (!S_ISREG(status.st_mode) || is_companion(files, name)))
        return 0;
    return json_object_set_new_nocheck(files, name, json_integer(is_dir ? strlen(name) : table_stem_length(name)));
}

static json_t *name_files(json_t *files)
{
    json_t *sharers = json_object(), *listing = json_object(), *stem;
    const char *file;
    int status = sharers && listing ? 0 : -1;
    json_object_foreach (files, file, stem) {
        size_t length = json_integer_value(stem);
        bool shared =
            json_object_getn(sharers, file, length) || (file[length] && json_object_getn(files, file, length));
        status |= json_object_setn_new_nocheck(sharers, file, length, json_boolean(shared));
    }
    json_object_foreach (files, file, stem) {
        size_t length = json_integer_value(stem);
        if (json_is_true(json_object_getn(sharers, file, length)))
            length = strlen(file);
        status |= json_object_setn_new_nocheck(listing, file, length, json_string_nocheck(file));
    }
    json_decref(sharers);
    if (status == 0)
        return listing;
    json_decref(listing);
    return nullptr;
}

static json_t *list_source(struct catalog *catalog, bool *lasting, struct error *err)
{
    struct arena arena = {};
    const char **names;
    size_t count;
    json_t *places = fence_places(catalog->fence, err), *listing = nullptr;
    if (places && walk_names(catalog->conf->source_dir, &arena, &names, &count, err) == 0) {
        json_t *files = json_object();
        int status = files ? 0 : -1;
        for (size_t i = 0; status == 0 && i < count; i++)
            status = admit(catalog->conf->source_dir, places, names[i], files, lasting);
        if (status < 0 || !(listing = name_files(files)))
            error_no_memory(err);
        json_decref(files);
    }
    json_decref(places);
    arena_release(&arena);
    return listing;
}

static json_t *current_listing(struct catalog *catalog, struct error *err)
{
    struct stat now;
    json_t *listing = nullptr;
    if (!catalog->conf->source_dir || stat(catalog->conf->source_dir, &now) < 0) {
        if (!(listing = json_object()))
            error_no_memory(err);
        return listing;
    }
    pthread_mutex_lock(&catalog->lock);
    if (now.st_ino == catalog->listed.st_ino && clock_from(now.st_ctim) == clock_from(catalog->listed.st_ctim))
        listing = json_incref(catalog->listing);
    pthread_mutex_unlock(&catalog->lock);

    bool lasting = clock_file_age(&now) > 0;
    if (!listing && (listing = list_source(catalog, &lasting, err)) && lasting) {
        pthread_mutex_lock(&catalog->lock);
        json_decref(catalog->listing);
        catalog->listing = json_incref(listing);
        catalog->listed = now;
        pthread_mutex_unlock(&catalog->lock);
    }
    return listing;
}

/* A file's full name works too, so that a spec can be proof against a namesake arriving. */
static const char *file_of(const json_t *listing, const char *name)
{
    const char *file = json_string_value(json_object_get(listing, name));
    if (file)
        return file;
    file = json_string_value(json_object_getn(listing, name, table_stem_length(name)));
    return file && !strcmp(file, name) ? file : nullptr;
}

/* Completes and runs a walk of which the caller has set `only` and `first`. */
static int find(struct catalog *catalog, const char *name, struct walk walk, struct arena *arena, struct dataset *out,
                struct error *err)
{
    json_t *listing = nullptr, *places = nullptr;
    *out = (struct dataset){.options = json_object_get(catalog->conf->datasets, name)};
    walk.path = json_string_value(json_object_get(out->options, "path"));
    walk.configured = walk.path;
    walk.base = walk.configured ? catalog->conf->base_dir : catalog->conf->source_dir;
    if (!walk.configured) {
        if (!(listing = current_listing(catalog, err)))
            return -1;
        walk.path = file_of(listing, name);
    }
    int found = 0;
    if (walk.path) {
        walk.places = places = fence_places(catalog->fence, err);
        found = places && walk_parts(&walk, arena, &out->files, err) == 0 ? 1 : -1;
    }
    json_decref(places);
    json_decref(listing);
    return found;
}

int catalog_find(struct catalog *catalog, const char *name, struct arena *arena, struct dataset *out, struct error *err)
{
    return find(catalog, name, (struct walk){}, arena, out, err);
}

static bool has_path(const struct catalog *catalog, const char *name)
{
    return json_object_get(json_object_get(catalog->conf->datasets, name), "path");
}

bool catalog_has(struct catalog *catalog, const char *name)
{
    struct error ignored;
    json_t *listing = current_listing(catalog, &ignored);
    bool found = has_path(catalog, name) || json_object_get(listing, name);
    json_decref(listing);
    return found;
}

json_t *catalog_names(struct catalog *catalog, struct error *err)
{
    json_t *listing = current_listing(catalog, err), *value;
    if (!listing)
        return nullptr;
    json_t *names = json_array();
    const char *name;
    int status = names ? 0 : -1;
    json_object_foreach (catalog->conf->datasets, name, value)
        if (has_path(catalog, name))
            status |= json_array_append_new(names, json_string(name));
    json_object_foreach (listing, name, value)
        if (!has_path(catalog, name))
            status |= json_array_append_new(names, json_string_nocheck(name));
    json_decref(listing);
    if (status == 0)
        return names;
    json_decref(names);
    error_no_memory(err);
    return nullptr;
}

json_t *catalog_tables(struct catalog *catalog, const char *name)
{
    struct arena arena = {};
    struct dataset dataset;
    struct error ignored;
    json_t *tables = nullptr;
    if (find(catalog, name, (struct walk){.first = true}, &arena, &dataset, &ignored) > 0 && dataset.files.count &&
        !json_object_get(dataset.options, "table"))
        tables = table_list_inner(dataset.files.parts, dataset.options);
    arena_release(&arena);
    return tables;
}

/* Finds the parts at or below NAME/SUB/…, and returns SUB/…; or nullptr if there is no such entry. */
static const char *find_below(struct catalog *catalog, const char *path, bool first, struct arena *arena,
                              struct part_list *out)
{
    struct error ignored;
    struct dataset dataset = {};
    size_t length = strcspn(path, "/");
    const char *name = arena_copy(arena, path, length, &ignored), *below = path + length + (path[length] == '/');
    if (!name || !catalog_has(catalog, name))
        return nullptr;
    if (*below || !first)
        find(catalog, name, (struct walk){.only = below, .first = first}, arena, &dataset, &ignored);
    *out = dataset.files;
    return out->count || !*below ? below : nullptr;
}

json_t *catalog_entries(struct catalog *catalog, const char *dir)
{
    struct arena arena = {};
    struct part_list files;
    const char *below = find_below(catalog, dir, false, &arena, &files);
    json_t *entries = below ? json_object() : nullptr;
    for (size_t i = 0; entries && i < files.count; i++) {
        const char *entry = files.parts[i].relative + strlen(below);
        entry += *entry == '/';
        size_t length = strcspn(entry, "/");
        if (!length || json_object_setn_new_nocheck(entries, entry, length, json_boolean(entry[length])) < 0) {
            json_decref(entries);
            entries = nullptr;
        }
    }
    arena_release(&arena);
    return entries;
}

bool catalog_locate(struct catalog *catalog, const char *path, char **real)
{
    struct arena arena = {};
    struct part_list files;
    const char *below = find_below(catalog, path, true, &arena, &files);
    bool is_file = below && files.count && !strcmp(files.parts->relative, below);
    *real = is_file ? strdup(files.parts->path) : nullptr;
    arena_release(&arena);
    return below && (*real || !is_file);
}

struct catalog *catalog_open(const struct mountconf *conf, struct error *err)
{
    const char *name;
    json_t *options;
    json_object_foreach (conf->datasets, name, options) {
        if (table_check_options(options, (const char *const[]){"path", nullptr}, err) < 0) {
            error_prefix(err, "dataset '%s': ", name);
            error_locate(err, conf->config, 0, 0);
            return nullptr;
        }
    }
    struct catalog *catalog = malloc(sizeof *catalog);
    if (!catalog) {
        error_no_memory(err);
        return nullptr;
    }
    *catalog = (struct catalog){.conf = conf, .fence = fence_open(conf, err), .lock = PTHREAD_MUTEX_INITIALIZER};
    if (catalog->fence)
        return catalog;
    free(catalog);
    return nullptr;
}

void catalog_close(struct catalog *catalog)
{
    if (!catalog)
        return;
    fence_close(catalog->fence);
    json_decref(catalog->listing);
    free(catalog);
}
