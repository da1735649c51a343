/* The datasets of a mount, by name: those in the configuration, and the entries of SOURCE as they are now.
 * Every call is thread-safe, and returned JSON is the caller's. */
#ifndef ROWFS_CATALOG_H
#define ROWFS_CATALOG_H
#include "mountconf/mountconf.h"
#include "views/datasets/walk.h"

struct catalog;

struct dataset {
    json_t *options; /* borrowed from the configuration, "path" included; or nullptr */
    struct part_list files;
};

/* Borrows conf, and checks its datasets' options. */
struct catalog *catalog_open(const struct mountconf *conf, struct error *err);
void catalog_close(struct catalog *catalog);

/* A list, in no particular order. */
json_t *catalog_names(struct catalog *catalog, struct error *err);
bool catalog_has(struct catalog *catalog, const char *name);
/* Lists a dataset's files in the arena. Returns 1, or 0 if there is no such dataset, or -1. */
int catalog_find(struct catalog *catalog, const char *name, struct arena *arena, struct dataset *out,
                 struct error *err);
/* The tables of a dataset that holds several, as a list; else nullptr. */
json_t *catalog_tables(struct catalog *catalog, const char *name);

/* The tree under datasets/, as workspace_dataset_entries and workspace_dataset_find describe it. */
json_t *catalog_entries(struct catalog *catalog, const char *dir);
bool catalog_locate(struct catalog *catalog, const char *path, char **real);
#endif
