/* A depth-first walk that keeps two paths for each entry: the one that users see, and the real one, which the fence
 * judges. A directory is read whole and closed before its entries are visited, so depth costs no descriptors. */
#include "views/datasets/walk.h"

#include <ctype.h>
#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>

#include "views/datasets/fence.h"

#define WILDCARDS "*?["

struct walker {
    const struct walk *walk;
    struct arena *arena;
    struct part *parts;
    size_t count, capacity;
    char path[PATH_MAX];               /* of the entry being visited */
    size_t name_start, relative_start; /* where in it a part's name and relative path begin */
    struct error *err;
};

struct place {
    char real[PATH_MAX];
    struct stat status;
    const struct place *parent;
    const char *pattern, *only; /* the components of each that are still to be matched below here */
};

static bool is_left_out(const char *name)
{
    static const char *const arriving[] = {".tmp", ".part", ".crdownload", "._COPYING_"};
    const char *extension = strrchr(name, '.');
    for (size_t i = 0; extension && i < COUNT_OF(arriving); i++)
        if (!strcasecmp(extension, arriving[i]))
            return true;
    return *name == '.' || *name == '_';
}

static struct span take_number(const char **text)
{
    const char *start = *text + strspn(*text, "0");
    *text = start + strspn(start, "0123456789");
    return (struct span){start, *text - start};
}

/* Runs of digits compare by value, and names that then tie, by their bytes. */
static int compare_naturally(const void *left_name, const void *right_name)
{
    const char *left = *(const char *const *)left_name, *right = *(const char *const *)right_name;
    while (*left || *right) {
        int order;
        if (isdigit((unsigned char)*left) && isdigit((unsigned char)*right)) {
            struct span a = take_number(&left), b = take_number(&right);
            order = a.size == b.size ? span_compare(a, b) : a.size < b.size ? -1 : 1;
        } else {
            order = (unsigned char)*left++ - (unsigned char)*right++;
        }
        if (order)
            return order;
    }
    return strcmp(*(const char *const *)left_name, *(const char *const *)right_name);
}

/* Makes room for one more item in an array from malloc. */
static void *make_room(void *items, size_t count, size_t *capacity, size_t item_size, struct error *err)
{
    if (count < *capacity)
        return items;
    *capacity = MAX(2 * *capacity, 4);
    void *grown = reallocarray(items, *capacity, item_size);
    if (!grown)
        error_no_memory(err);
    return grown;
}

static int read_names(DIR *stream, struct arena *arena, const char ***names, size_t *count, struct error *err)
{
    size_t capacity = 0;
    for (const struct dirent *entry; errno = 0, entry = readdir(stream);) {
        if (is_left_out(entry->d_name))
            continue;
        const char **grown = make_room(*names, *count, &capacity, sizeof **names, err);
        if (!grown)
            return -1;
        *names = grown;
        if (!(grown[(*count)++] = arena_copy(arena, entry->d_name, strlen(entry->d_name), err)))
            return -1;
    }
    return errno ? error_errno(err, "cannot read a directory") : 0;
}

int walk_names(const char *dir, struct arena *arena, const char ***names, size_t *count, struct error *err)
{
    *names = nullptr;
    *count = 0;
    DIR *stream = opendir(dir);
    if (!stream)
        return errno == ENOENT ? 0 : error_errno(err, "cannot read the directory '%s'", dir);
    int status = read_names(stream, arena, names, count, err);
    closedir(stream);
    if (arena_defer(arena, free, *names, err) < 0 || status < 0)
        return -1;
    if (*count)
        qsort(*names, *count, sizeof **names, compare_naturally);
    return 0;
}

static int add_part(struct walker *walker, const struct stat *status)
{
    struct part *parts = make_room(walker->parts, walker->count, &walker->capacity, sizeof *parts, walker->err);
    if (!parts)
        return -1;
    walker->parts = parts;
    const char *path = arena_copy(walker->arena, walker->path, strlen(walker->path), walker->err);
    if (!path)
        return -1;
    parts[walker->count++] = (struct part){
        .path = path, .name = path + walker->name_start, .relative = path + walker->relative_start, .status = *status};
    return 0;
}

/* Copies the first component of a path, and returns the rest. */
static const char *take_component(const char *path, char component[NAME_MAX + 1])
{
    size_t length = strcspn(path, "/");
    snprintf(component, NAME_MAX + 1, "%.*s", (int)length, path);
    return path + length + strspn(path + length, "/");
}

static bool is_own_ancestor(const struct place *place)
{
    for (const struct place *above = place->parent; above; above = above->parent)
        if (above->status.st_ino == place->status.st_ino && above->status.st_dev == place->status.st_dev)
            return true;
    return false;
}

static int visit_directory(struct walker *walker, const struct place *dir);

static int visit_entry(struct walker *walker, struct place *entry, const char *name)
{
    memcpy(entry->real, entry->parent->real, strlen(entry->parent->real) + 1);
    if (fence_follow(walker->walk->places, entry->real, name, false, &entry->status) < 0) {
        if (errno == ENOENT || errno == EPERM || errno == ELOOP || errno == ENOTDIR)
            return 0;
        return error_errno(walker->err, "cannot read '%s/%s'", walker->path, name);
    }
    size_t length = strlen(walker->path), room = sizeof walker->path - length;
    if ((size_t)snprintf(walker->path + length, room, "/%s", name) >= room)
        return error_set(walker->err, ENAMETOOLONG, "a path is too long: '%s'", walker->path);
    int status = 0;
    if (S_ISDIR(entry->status.st_mode) && !is_own_ancestor(entry))
        status = visit_directory(walker, entry);
    else if (S_ISREG(entry->status.st_mode) && !*entry->pattern && !*entry->only)
        status = add_part(walker, &entry->status);
    walker->path[length] = 0;
    return status;
}

static int visit_directory(struct walker *walker, const struct place *dir)
{
    char pattern[NAME_MAX + 1], only[NAME_MAX + 1];
    struct place entry = {
        .parent = dir, .pattern = take_component(dir->pattern, pattern), .only = take_component(dir->only, only)};
    if (*pattern && !strpbrk(pattern, WILDCARDS))
        return *only && strcmp(only, pattern) != 0 ? 0 : visit_entry(walker, &entry, pattern);

    struct arena scratch = {};
    const char *wanted = only, **names = &wanted;
    size_t count = !is_left_out(only);
    int status = *only ? 0 : walk_names(dir->real, &scratch, &names, &count, walker->err);
    for (size_t i = 0; status == 0 && i < count && !(walker->walk->first && walker->count); i++)
        if (!*pattern || fnmatch(pattern, names[i], 0) == 0)
            status = visit_entry(walker, &entry, names[i]);
    arena_release(&scratch);
    return status;
}

/* Follows the first `length` bytes of the walk's path. */
static int reach(const struct walk *walk, size_t length, struct place *root)
{
    char fixed[PATH_MAX];
    snprintf(fixed, sizeof fixed, "%.*s", (int)length, walk->path);
    snprintf(root->real, sizeof root->real, "%s", walk->base);
    return fence_follow(walk->places, root->real, fixed, walk->configured, &root->status);
}

/* The root is the whole path if that exists, else the directories before its first wildcard. */
static int find_root(struct walker *walker, struct place *root)
{
    const struct walk *walk = walker->walk;
    size_t length = strlen(walk->path);
    const char *wildcard = walk->configured ? strpbrk(walk->path, WILDCARDS) : nullptr;
    int status = reach(walk, length, root);
    if (status < 0 && wildcard) {
        const char *slash = memrchr(walk->path, '/', wildcard - walk->path);
        length = slash ? slash + 1 - walk->path : 0;
        status = reach(walk, length, root);
    }
    if (status < 0 && errno == EPERM)
        return error_set(walker->err, EPERM, "'%s' leads to rowfs's own files, or through another user's link",
                         walk->path);
    if (status < 0)
        return error_errno(walker->err, "cannot read '%s'", walk->path);

    root->pattern = walk->path + length;
    bool absolute = *walk->path == '/';
    walker->name_start = absolute ? 0 : strlen(walk->base) + 1;
    length = snprintf(walker->path, sizeof walker->path, "%s%s%.*s", absolute ? "" : walk->base, absolute ? "" : "/",
                      (int)length, walk->path);
    length = MIN(length, sizeof walker->path - 1);
    while (length && walker->path[length - 1] == '/')
        walker->path[--length] = 0;
    walker->relative_start = length + 1;
    return 0;
}

static int visit_root(struct walker *walker, struct part_list *out)
{
    struct place root = {.only = walker->walk->only ? walker->walk->only : ""};
    if (find_root(walker, &root) < 0)
        return -1;
    if (S_ISDIR(root.status.st_mode))
        return visit_directory(walker, &root);
    if (!S_ISREG(root.status.st_mode) || *root.pattern)
        return error_set(walker->err, EINVAL, "'%s' is neither a regular file nor a directory", walker->walk->path);
    const char *name = strrchr(walker->path, '/') + 1;
    walker->relative_start = name - walker->path;
    if (!(out->real_file = arena_copy(walker->arena, root.real, strlen(root.real), walker->err)))
        return -1;
    return *root.only && strcmp(root.only, name) != 0 ? 0 : add_part(walker, &root.status);
}

int walk_parts(const struct walk *walk, struct arena *arena, struct part_list *out, struct error *err)
{
    struct walker walker = {.walk = walk, .arena = arena, .err = err};
    *out = (struct part_list){};
    int status = visit_root(&walker, out);
    if (arena_defer(arena, free, walker.parts, err) < 0 || status < 0)
        return -1;
    out->parts = walker.parts;
    out->count = walker.count;
    return 0;
}
