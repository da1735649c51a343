/* The state directory's journal: one JSON record for each view. Every call is thread-safe.
 * A change outlives the process as soon as its call returns, and reaches the disk a moment later.
 * A nullptr store takes every change and keeps nothing. */
#ifndef ROWFS_STORE_H
#define ROWFS_STORE_H
#include "engine/base/error.h"

struct store;

/* Locks the directory against other mounts. *records, which the caller releases, maps each name to its record. */
struct store *store_open(const char *dir, json_t **records, struct error *err);
/* Syncs and unlocks. */
void store_close(struct store *store);

/* These two take over the caller's reference, and take nullptr as a failed allocation. */
int store_put(struct store *store, const char *name, json_t *record, struct error *err);
/* Lays some members over a record, if there is one. */
int store_amend(struct store *store, const char *name, json_t *members, struct error *err);
int store_drop(struct store *store, const char *name, struct error *err);
/* Waits until every change so far is on the disk. */
int store_sync(struct store *store, struct error *err);
#endif
