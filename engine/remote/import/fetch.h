/* Fetching an origin's rows, with a session and a thread for each slice. */
#ifndef ROWFS_IMPORT_FETCH_H
#define ROWFS_IMPORT_FETCH_H
#include "engine/remote/import/origin.h"

struct team {
    struct database *sessions[IMPORT_MAX_PARALLEL]; /* the first is the origin's */
    unsigned count;
};

/* Opens as many sessions as the spec asks for and can share a snapshot. Call it before any row is read, and close it
 * even if it fails. */
int team_open(struct team *team, struct origin *origin, struct error *err);
void team_close(struct team *team);

/* Adds the rows in the window to `rows`, slice after slice, and gives origin->schema the types that they turn out to
 * have. Where `earlier` is not nullptr, those also suit rows of that schema. */
int team_fetch(const struct team *team, struct origin *origin, struct row_file *rows, const struct schema *earlier,
               struct error *err);
#endif
