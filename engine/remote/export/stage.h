/* Staging: reading all of an export's rows, fitted to the target, into a temporary file before any is sent. */
#ifndef ROWFS_STAGE_H
#define ROWFS_STAGE_H
#include "engine/remote/export/fit.h"

struct staged {
    /* The caller's: one for each of the plan's columns. DB_ANY stands for a column yet to be made, and becomes the
     * kind that its values are spelled for. */
    struct db_columns columns;
    struct row_file rows;
    struct profile *profiles;
    size_t longest_row;
};

/* The plan's columns, all DB_ANY, and no rows. The rows are closed when the arena is released. */
struct staged *staged_new(struct arena *arena, const struct schema *schema, struct error *err);
int stage_rows(struct staged *staged, const struct plan *plan, struct run *run, const struct dialect *dialect,
               const struct notation *notation, struct error *err);

/* The type in which a new table keeps a staged column: its own if the dialect has one that holds every value, and
 * else text. It sets the column's kind to match. nullptr if there is none. */
const char *staged_declare(struct staged *staged, uint32_t column, const struct type *source, bool is_key,
                           const struct dialect *dialect, struct pad *pad, struct error *err);
#endif
