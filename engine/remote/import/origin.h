/* An import's table or query in an open session, and the statements that read parts of it. */
#ifndef ROWFS_IMPORT_ORIGIN_H
#define ROWFS_IMPORT_ORIGIN_H
#include "engine/remote/db/database.h"
#include "engine/remote/import/import.h"

struct origin { /* its strings are in the session's pad */
    const struct import_spec *spec;
    struct database *db;
    struct table_name name; /* these two if it is a table */
    const char *table;
    const char *query;       /* with its parameters, if it is a query */
    const char *from, *list; /* for a SELECT of the rows */
    const char *window;      /* a condition on the rows to fetch, or nullptr for all */
    struct db_columns columns;
    struct db_columns all; /* those not imported too; none if the server will not tell */
    struct schema schema;  /* as the server declares it, in the arena that origin_open was given */
};

struct origin_column {
    const char *sql;
    enum db_kind kind;
    int place; /* among the imported columns, or -1 */
};

/* Connects, and describes the rows. Close it even if this fails. */
int origin_open(struct origin *origin, const struct import_spec *spec, struct arena *arena, struct run *run,
                struct error *err);
void origin_close(struct origin *origin);

int origin_column(struct origin *origin, const char *name, struct origin_column *out, struct error *err);
/* SELECT `list` of the rows in the window that meet `condition`, which may be nullptr. */
const char *origin_select(struct origin *origin, const char *list, const char *condition);

/* Conditions that between them hold exactly once for every row, whatever the bounds and the server's collation.
 * There are at most spec->parallel; a lone one is nullptr. */
int origin_split(struct origin *origin, const char **conditions, unsigned *count, struct error *err);
#endif
