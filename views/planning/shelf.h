/* The shelves of derived tables (engine/derive/derive.h), kept in the cache beside the results and under its limit. */
#ifndef ROWFS_SHELF_H
#define ROWFS_SHELF_H
#include "engine/derive/derive.h"
#include "views/planning/planner.h"

/* A job's shelf for its own table if `name` is empty, and else for a subtable that it reads. It is the planner's. */
struct shelf *shelf_find(struct planner *planner, const struct job *job, const char *name, struct error *err);
/* Removes what the job keeps for its own table. */
void shelf_discard(const struct job *job);
#endif
