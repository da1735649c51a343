/* Finding a dataset's files: one file, all below a directory, or the matches of a glob. */
#ifndef ROWFS_WALK_H
#define ROWFS_WALK_H
#include "engine/input/table.h"

struct walk {
    const json_t *places; /* from fence_places */
    const char *base;     /* a real directory; messages name files from here */
    const char *path;     /* relative to base, or absolute */
    bool configured;      /* path is the user's own word: it may be a glob, and its links are trusted */
    const char *only;     /* if not nullptr, just the parts at or below this path within the dataset */
    bool first;           /* stop at the first part */
};

struct part_list {
    struct part *parts; /* in natural order */
    size_t count;
    const char *real_file; /* where the path names a single file, its real path; else nullptr */
};

/* The list lasts as long as the arena. */
int walk_parts(const struct walk *walk, struct arena *arena, struct part_list *out, struct error *err);

/* The names in a directory that could be data, in natural order. They last as long as the arena. */
int walk_names(const char *dir, struct arena *arena, const char ***names, size_t *count, struct error *err);
#endif
