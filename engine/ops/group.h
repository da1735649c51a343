/* GROUP BY, aggregates without it, and DISTINCT. */
#ifndef ROWFS_GROUP_H
#define ROWFS_GROUP_H
#include "engine/expr/expr.h"
#include "engine/plan/plan.h"

struct grouping {                   /* the lists are copied */
    const struct expr *const *keys; /* any expressions over the input; with none there is always one row */
    uint32_t key_count;
    const struct expr *const *aggregates; /* each an EXPR_AGGREGATE; with none this is DISTINCT */
    uint32_t aggregate_count;
    bool any_order; /* the consumer's result cannot depend on the order of the groups, so they need not be sorted */
};

/* One row for each group, in SQLite's order of the keys. Its columns are the keys and then the aggregates, with the
 * types that expr_type gives; refer to them with expr_result. There must be at least one. */
struct plan *group_plan(struct arena *arena, const struct plan *input, const struct grouping *grouping,
                        struct error *err);
/* What a group operator was made with. *ranking is the min or max whose row gives the bare columns, or nullptr. */
struct grouping group_settings(const struct plan *plan, const struct expr **ranking);
#endif
