/* The rows for which a condition is true, in order. They keep their text, file and line. */
#ifndef ROWFS_FILTER_H
#define ROWFS_FILTER_H
#include "engine/expr/expr.h"
#include "engine/plan/plan.h"

struct plan *filter_plan(struct arena *arena, const struct plan *input, const struct expr *condition,
                         struct error *err);
const struct expr *filter_condition(const struct plan *filter);
#endif
