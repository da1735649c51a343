/* A condition, tested on whole chunks by all of a run's workers: for filters, and for what is left of a join's ON. */
#ifndef ROWFS_PREDICATE_H
#define ROWFS_PREDICATE_H
#include "engine/expr/expr.h"
#include "engine/plan/plan.h"

struct predicate {
    const struct want *wants; /* the columns that it reads, each once; there may be none */
    uint32_t want_count;
    const uint32_t *fields; /* fields[i] holds wants[i] in the chunks tested: 0, 1, 2… unless the caller sets it */
};

/* `column_count` is the width of the schema that the condition was built over. */
struct predicate *predicate_open(struct run *run, const struct expr *condition, uint32_t column_count,
                                 struct error *err);
/* Lists, in rising order, the rows for which the condition is true, indexing the chunk if need be. The list lasts
 * until the worker's next call. Returns its length, or -1. */
int64_t predicate_select(struct predicate *predicate, unsigned worker, struct chunk *chunk, const uint32_t **rows,
                         struct error *err);
/* Accepts nullptr. */
void predicate_close(struct predicate *predicate);
#endif
