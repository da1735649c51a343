/* The layout of the mounted tree: what each path stands for, and what each directory holds. */
#ifndef ROWFS_ENTRY_H
#define ROWFS_ENTRY_H
#include "views/workspace.h"

#define WHOLE_RESULT UINT32_MAX

enum entry_kind {
    ENTRY_ROOT,
    ENTRY_DATASETS,
    ENTRY_VIEWS,
    ENTRY_JOBS,
    ENTRY_DATASET_DIR,
    ENTRY_PARTS_DIR,
    ENTRY_JOB_DIR,
    /* Files from here on. */
    ENTRY_CONTROL,
    ENTRY_LOG,
    ENTRY_DOCUMENT,
    ENTRY_DATASET_FILE,
    ENTRY_RESULT,
};

struct tree_entry {
    enum entry_kind kind;
    const char *path;       /* from the root, as in "/views/pay.csv"; "" for the root itself */
    char job[NAME_MAX + 1]; /* the job that it belongs to, or empty */
    enum document document;
    enum product product;
    uint32_t part; /* of a result, or WHOLE_RESULT */
};

static inline bool entry_is_directory(const struct tree_entry *entry)
{
    return entry->kind < ENTRY_CONTROL;
}

/* False if nothing has that path. The entry borrows it. */
bool entry_find(struct workspace *workspace, const char *path, struct tree_entry *out);
/* A directory's children: {"name": true if it is a directory}. nullptr if it is gone. */
json_t *entry_list(struct workspace *workspace, const struct tree_entry *directory);
/* The path of a dataset's file outside the mount, for the caller to free; or nullptr. */
char *entry_real_path(struct workspace *workspace, const struct tree_entry *entry);
#endif
