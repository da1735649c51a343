/* Planning the views that have "engine":"spark". */
#ifndef ROWFS_CLUSTER_H
#define ROWFS_CLUSTER_H
#include "engine/derive/definition.h"
#include "views/planning/planner.h"

/* Puts blueprint->plan on Spark. It may fail with ERROR_REDO, and planning again then succeeds. */
int cluster_place(struct blueprint *blueprint, struct error *err);
/* The same for the tables of a map or reduce. */
int cluster_place_chain(const struct planning *planning, struct derive_chain *chain, struct error *err);
/* False once it has turned out that the views which this one reads must be computed one by one. */
bool cluster_may_chain(const struct planning *planning);
/* Whether Spark must give all the rows of the kind's plan, with `select` and `limit` applied here afterwards. That is
 * so where the types of a query's columns are found from its rows. */
bool cluster_stops_at_kind(const struct blueprint *blueprint);
/* If the view being planned can take in another one, so that both are one application, gives that one's plan and a
 * table with its columns. Returns 1 then, or else 0 or -1. */
int cluster_chain(struct planning *planning, struct origin *view, const struct plan **plan, struct table **table,
                  uint64_t *bytes, struct error *err);
#endif
