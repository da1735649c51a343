/* Imports: a table or query of a database, as a plan.
 *
 * The rows are fetched into a store, once for each generation of the view, and the plan reads that. So a view's bytes
 * change only on a refresh, whatever becomes of the cache, and its types are known from all of its rows. */
#ifndef ROWFS_IMPORT_H
#define ROWFS_IMPORT_H
#include "engine/plan/plan.h"
#include "engine/remote/connection.h"

#define IMPORT_MAX_PARALLEL 64

struct import_spec { /* borrows from the body */
    struct connection *connection;
    json_t *body;
    json_t *table, *columns, *params, *bounds; /* each may be nullptr, as may the strings */
    const char *query, *split_by, *append;
    unsigned parallel;
};

struct import_setting {
    const char *state_dir; /* for the store; nullptr to keep nothing */
    const char *cache_dir; /* for columns that were learned before the first fetch, or nullptr */
    uint64_t generation;
    struct run_control *control; /* to fetch with. If nullptr, the plan can be described but not opened */
    bool columns_needed;         /* if not, the server is left alone, and such a plan may have no columns */
};

/* Checks the body of a spec, without contacting the server. */
int import_parse(struct import_spec *out, struct connection *connection, json_t *body, struct error *err);
/* Fetches first, if there is a control and the store is not of this generation. */
struct plan *import_plan(struct arena *arena, const struct import_spec *spec, const struct import_setting *setting,
                         struct error *err);
/* Whether the store has appended rows, which may exist nowhere else. */
bool import_holds_rows(const char *state_dir);
#endif
