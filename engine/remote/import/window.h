/* The fetches of an import with `append`. */
#ifndef ROWFS_IMPORT_WINDOW_H
#define ROWFS_IMPORT_WINDOW_H
#include "engine/remote/import/fetch.h"
#include "engine/remote/import/store.h"

/* Adds the new rows to the store, without committing them, and puts what the next fetch needs under notes["append"].
 * `appending` says whether the store holds an earlier fetch. */
int window_fetch(const struct team *team, struct origin *origin, struct import_store *store, bool appending,
                 json_t *notes, struct error *err);
#endif
