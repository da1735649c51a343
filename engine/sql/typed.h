/* The type of a computed column may be known only from its values: a + b overflows, and json_extract gives anything.
 * A consumer that only copies text never notices. For one that relies on the types, such as a JSON writer, this
 * operator holds the rows back until all have been seen, and asks for a redo if the guess was wrong. */
#ifndef ROWFS_TYPED_H
#define ROWFS_TYPED_H
#include "engine/plan/plan.h"

/* `result` and `observed` are from project_result_plan; computed[i] says whether column i is computed. `learned` is
 * as in struct sql_query. Returns `result` itself if no type is in doubt. */
const struct plan *typed_plan(struct arena *arena, const struct plan *result, const struct schema *observed,
                              const bool *computed, json_t *learned, struct error *err);
/* For each column of a plan, whether its type is such a guess; nullptr if the plan is of another operator. */
const bool *typed_guesses(const struct plan *plan);
/* The same check over another plan that gives the same rows, and fills in the same `observed`. */
const struct plan *typed_over(struct arena *arena, const struct plan *plan, const struct plan *result,
                              struct error *err);
#endif
