/* The operators that only rearrange: select, limit and concat. Each returns nullptr with *err set on failure. */
#ifndef ROWFS_BASIC_H
#define ROWFS_BASIC_H
#include "engine/plan/plan.h"

/* In a list of an input's columns: one that it lacks, which reads as null. */
#define COLUMN_MISSING UINT32_MAX

/* The listed columns, at no cost. The new plan has its own copy of them, which the caller may rename. */
struct plan *select_plan(struct arena *arena, const struct plan *input, const uint32_t *columns, uint32_t count,
                         struct error *err);

/* At most `limit` rows after the first `offset`. The input is still read to its end, since a later row may be bad
 * or change a type. */
struct plan *limit_plan(struct arena *arena, const struct plan *input, uint64_t offset, uint64_t limit,
                        struct error *err);

/* Several inputs' columns under one schema, with unified types. */
struct alignment {
    struct schema schema;
    uint32_t **columns; /* columns[input][i] is that input's column for column i, or COLUMN_MISSING */
};

/* Aligns by name, in order of first appearance; an input whose columns have no names goes by position. */
int align_by_name(struct alignment *out, struct arena *arena, const struct plan *const *inputs, uint32_t count,
                  struct error *err);
/* Aligns by position, under the first input's names. The inputs must be equally wide. */
int align_by_position(struct alignment *out, struct arena *arena, const struct plan *const *inputs, uint32_t count,
                      struct error *err);

/* Like plan_open_exact, for one input of an alignment: `wants` are the alignment's columns, and `columns` the
 * input's row of it. */
struct stream *aligned_open(const struct plan *input, const uint32_t *columns, struct run *run,
                            const struct want *wants, uint32_t count, struct error *err);

/* The rows of each input in turn. */
struct plan *concat_plan(struct arena *arena, const struct plan *const *inputs, uint32_t count,
                         const struct alignment *alignment, struct error *err);

/* What these operators were made with. Each takes a plan of its own operator. */
const uint32_t *select_columns(const struct plan *plan);
void limit_range(const struct plan *plan, uint64_t *start, uint64_t *end);
uint32_t *const *concat_columns(const struct plan *plan);
#endif
