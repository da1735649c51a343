/* An export to Hive, as the files in this directory share it. */
#ifndef ROWFS_HIVE_H
#define ROWFS_HIVE_H
#include "engine/remote/export/export.h"
#include "engine/remote/export/stage.h"

#define HIVE_DEFAULT_PARTITION "__HIVE_DEFAULT_PARTITION__"

struct hive_table {
    struct export *export;
    const char *name; /* TABLE or DATABASE.TABLE, which is also its directory's */
    int64_t buckets;  /* 0 if it is not clustered */
    int64_t bucketing_version;

    /* The columns as they are staged: those of the files, and then those of the partitions. */
    const struct plan *plan;
    uint32_t file_width;
    uint32_t *places; /* of each of the export's columns among them */
    struct staged *staged;
    const char **types;
};

/* hive.c: the absolute path of the table's directory, with a suffix. */
const char *hive_path(const struct hive_table *table, const char *suffix);

/* bucket.c: the bucket of an indexed row of staged cells. `scratch` has room for any cell. */
uint32_t hive_bucket(const struct hive_table *table, const struct chunk *chunk, uint32_t row, char *scratch);

/* files.c: writes the staged rows under an open directory, beside any files that are there. */
int hive_write_files(const struct hive_table *table, int directory, struct error *err);

/* script.c */
/* What must be the same for rows to be appended: from the list of columns to the row format, and the properties. */
const char *hive_definition(const struct hive_table *table);
const char *hive_properties(const struct hive_table *table);
/* The type that a script of ours gives a column, or nullptr. */
const char *hive_declared_type(struct pad *pad, const char *script, const char *column);
/* Writes TABLE.hql to fd, with the partitions that it finds under an open directory. */
int hive_write_script(const struct hive_table *table, int directory, int fd, struct error *err);
/* command.c: runs the connection's command with the script's path. */
int hive_run_script(const struct export *export, const char *path, struct error *err);

/* tree.c: each takes a directory's name under an open one. */
/* Makes it if `make`. */
int tree_open(int parent, const char *name, bool make, struct error *err);
/* Calls `visit` for each of its entries, in name order. */
typedef int tree_visit_fn(void *context, int parent, const char *name, bool is_directory, struct error *err);
int tree_each(int parent, const char *name, tree_visit_fn *visit, void *context, struct error *err);
/* Links each of its files into the open directory `to`, under the same path. */
int tree_link(int parent, const char *name, int to, struct error *err);
/* It may fail unnoticed. */
void tree_remove(int parent, const char *name);
#endif
