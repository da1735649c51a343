/* What a table knows: its parts, how they are read, and its columns with all that has been learned of them. */
#ifndef ROWFS_LAYOUT_H
#define ROWFS_LAYOUT_H
#include "engine/input/names.h"
#include "engine/input/reader.h"
#include "engine/value/judge.h"

enum origin { FROM_FILE, FROM_DIRECTORY, FROM_FILE_NAME };

struct table_column {
    enum origin origin;
    const char *key; /* its name in the files or directories, whatever `columns` calls it */
    struct type declared;
    struct judge_hints hints;
    bool forced; /* by the option `types`: a value of another type is a bad row */

    /* Guarded by the table's lock. */
    struct column column;
    uint32_t seen;         /* the evidence behind column.type */
    unsigned marks;        /* and the reader's */
    bool checked, counted; /* the type holds for all rows; so does `mostly` */
};

/* A list of columns that never changes. A table that gains one gets a new layout, and running scans keep the old. */
struct layout {
    struct schema found; /* the files' own columns, which come first, as the readers gave them */
    struct names names;  /* of those */
    struct table_column *columns;
    uint32_t count;
};

struct table {
    const char *name;
    const struct part *parts;
    size_t part_count;
    uint64_t bytes;
    json_t *json;
    struct read_options options;
    struct schema directory_keys;

    /* Another view's result has one part, which is this stretch of a descriptor. */
    bool is_view;
    int fd;
    uint64_t start, lines_before;

    /* The first part that had columns. These are set while the table is opened. */
    const struct reader *reader;
    size_t first_part;
    const void *first_state;
    struct arena first_arena;
    char delimiter;
    json_t *description;
    uint64_t rows_hint, bytes_hint;

    pthread_mutex_t lock; /* guards the rest */
    struct arena arena;
    struct layout *layout;
    bool has_all_columns;
};

/* Gives the table a layout for these columns of its files, keeping what it has learned of those that it had. */
int layout_build(struct table *table, const struct schema *found, struct error *err);
/* Fails if `columns` or `types` names a column that the table lacks. */
int layout_check_options(const struct table *table, struct error *err);
/* The columns as they now stand. Their names last as long as the table. */
int layout_copy_schema(const struct layout *layout, struct schema *out, struct arena *arena, struct error *err);
/* Finds each of a part's columns among `count` others, or sets its place to -1. No two get the same place. */
int layout_align(const struct names *names, uint32_t count, const struct schema *part, int **places,
                 struct arena *arena, struct error *err);

/* Takes the next key=value directory off a part's relative path. False if there is none. */
bool directory_next(const char **path, struct span *key, struct span *value);
/* Undoes Hive's %XX escapes. Its name for null gives no bytes. */
char *directory_decode(struct span text, struct arena *arena, struct error *err);
#endif
