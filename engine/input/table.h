/* Tables: a dataset's files at one moment, with how they are to be read.
 *
 * Opening one looks at a sample only, so its columns and types are guesses. A scan checks them against every row.
 * Where a guess that mattered was wrong, the table learns the truth and the run fails with ERROR_REDO; planning
 * again with the same table then succeeds. A table serves one job at a time, and outlives its plans and runs. */
#ifndef ROWFS_TABLE_H
#define ROWFS_TABLE_H
#include <sys/stat.h>

#include "engine/plan/plan.h"

struct part {
    const char *path;     /* to open; the scan fails with ESTALE if it is no longer the file in `status` */
    const char *name;     /* for messages: its path under SOURCE */
    const char *relative; /* under its dataset, with any key=value directories; file_column shows it */
    struct stat status;   /* bytes past this size are not read */
};

struct table;

/* Checks dataset options, for keys and types alone. Keys in `also`, a list that ends with nullptr, are let through. */
int table_check_options(const json_t *options, const char *const *also, struct error *err);
/* Borrows parts and control for the table's life, and takes a reference to options, which may be nullptr.
 * Bad rows do not fail it: they are for the scan to report. */
struct table *table_open(const char *name, const struct part *parts, size_t count, json_t *options,
                         struct run_control *control, struct error *err);
/* Another view's result: rows in chunk form between two offsets of fd, which is borrowed, after `lines_before`
 * lines. Copies the schema, whose types are trusted; only `mostly` is found anew. With an fd of -1 it can be
 * planned but not read. */
struct table *table_open_rows(const char *name, const struct schema *schema, int fd, uint64_t start, uint64_t end,
                              uint64_t lines_before, struct error *err);
void table_close(struct table *table);

/* Reads every row, so that no column is missing and no type is provisional. Returns 1 if the schema changed. */
int table_settle(struct table *table, struct run *run, struct error *err);
/* Whether rows past the sample could still add a column, as in JSON. */
bool table_may_gain_columns(const struct table *table);
/* For schema.json: format, dialect, header, skipped lines, columns and types. */
json_t *table_describe(const struct table *table);

/* A scan, with a copy of the table's schema as it now stands. Its chunks know their file and line.
 * It counts rows_in, progress, short_rows and rejected, and holds run->open_inputs until its last row is checked. */
struct plan *scan_plan(struct arena *arena, struct table *table, struct error *err);
/* The files that a scan reads, or nullptr if it reads a view. */
const struct part *scan_parts(const struct plan *scan, size_t *count);
/* The delimiter of the first file, if that is delimited text and the delimiter one byte; else 0. */
char scan_delimiter(const struct plan *scan);

/* The values of the option `format`, and then nullptr. */
const char *table_format_at(size_t index);
/* The length of a file name without its format and compression extensions. */
size_t table_stem_length(const char *file_name);
/* The names of the tables in a file that holds several (SQLite, amazon-meta) as a JSON list, else nullptr.
 * The option `table` picks one. */
json_t *table_list_inner(const struct part *part, const json_t *options);
#endif
