/* An export to a database table, as table.c and upsert.c share it. */
#ifndef ROWFS_EXPORT_TABLE_H
#define ROWFS_EXPORT_TABLE_H
#include "engine/remote/export/export.h"
#include "engine/remote/export/stage.h"

struct table_export {
    struct export *export;
    struct database *db;
    struct table_name name;
    const char *table; /* quoted */
    struct staged *staged;
    const char *litter; /* a table to drop once the session is closed, or nullptr */
};

/* A quoted name beside the target's that nothing else has. */
const char *table_scratch_name(struct table_export *target);
/* Makes a table for the staged rows. */
int table_create(struct table_export *target, const char *table, struct error *err);
int table_load(struct table_export *target, const char *table, struct error *err);
/* Begins a transaction, and leaves it for the caller to commit. */
int table_upsert(struct table_export *target, struct error *err);
#endif
