/* Reading a group's whole input into its groupers. */
#ifndef ROWFS_GROUP_GATHER_H
#define ROWFS_GROUP_GATHER_H
#include "engine/ops/group/grouper.h"

/* A DISTINCT aggregate first groups by its value and the keys. Each of those groups then counts as one row. */
struct distinct {
    const struct aggregate *target;
    struct grouper grouper;
    struct aggregate first; /* the value as a bare column, where its first row matters */
    struct expr bare;
};

struct gathering {
    /* Set these and the run and aggregates of `groups`, and add them all to the evaluation. Leave the rest zero. */
    struct evaluation evaluation;
    const struct expr *const *keys;
    uint32_t key_count;
    struct grouper groups;

    struct distinct *distincts;
    uint32_t distinct_count;
    struct gather_place {
        uint64_t next; /* the position of the worker's next row if its last chunk had more, else 0 */
    } CACHE_ALIGNED *places;
};

/* Leaves `groups` finished, and all else closed. */
int gather(struct gathering *gathering, const struct plan *input, struct error *err);
#endif
