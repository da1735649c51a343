/* Sorting: stable, in parallel, and on disk when memory is short. engine/ops/sort/ holds the parts. */
#ifndef ROWFS_SORT_H
#define ROWFS_SORT_H
#include "engine/ops/basic.h"
#include "engine/value/key.h"

struct sort_options {
    /* Over the result's columns. Leave it unresolved: the plan settles a copy for each input, in that input's style.
     * Parts that key_resolve has seen are taken as they are. */
    struct key key;
    bool unique;    /* keep only the first of the rows with equal keys; nulls are equal */
    uint64_t limit; /* give only this many rows, or UINT64_MAX */
};

/* The rows of all inputs in key order, and equal keys in input order. `alignment` may be nullptr for one input. */
struct plan *sort_plan(struct arena *arena, const struct plan *const *inputs, uint32_t count,
                       const struct alignment *alignment, const struct sort_options *options, struct error *err);

struct sort_settings {
    const struct key *keys;   /* resolved, one for each input */
    uint32_t *const *columns; /* as in struct alignment, or nullptr */
    bool unique;
};

struct sort_settings sort_settings(const struct plan *plan);
#endif
