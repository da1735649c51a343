/* Rows that are computed once, kept in a spill file, and read any number of times. Unlike other plans a spool changes:
 * it is filled when it is first opened, and stays so until its arena is released. */
#ifndef ROWFS_SPOOL_H
#define ROWFS_SPOOL_H
#include "engine/plan/plan.h"

struct plan *spool_plan(struct arena *arena, const struct plan *input, struct error *err);
/* For a further reader of a spool: the same rows, with no inputs to list again in plan.json. Any other plan is
 * returned as it is. */
const struct plan *spool_again(struct arena *arena, const struct plan *plan, struct error *err);
/* The plan whose rows a spool holds. */
const struct plan *spool_input(const struct plan *spool);
#endif
