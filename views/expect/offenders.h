/* The first rows that miss an expectation, as an error shows them. */
#ifndef ROWFS_OFFENDERS_H
#define ROWFS_OFFENDERS_H
#include "engine/plan/plan.h"
#include "engine/value/key.h"

#define OFFENDERS_SHOWN 5

struct offenders { /* all zero is none */
    uint64_t count;
    char rows[OFFENDERS_SHOWN][128]; /* each cut short if need be */
};

/* Counts a row of an indexed chunk, and keeps its text if it is among the first. Call it in row order. */
void offenders_add(struct offenders *offenders, const struct chunk *chunk, uint32_t row);
/* Runs a plan, all of whose rows offend. */
int offenders_collect(struct offenders *offenders, const struct plan *plan, struct run_control *control,
                      struct error *err);
/* Adds the rows to the message of an error that is already set. Returns -1. */
int offenders_show(const struct offenders *offenders, struct error *err);

/* The rows of `input`, unchanged. If any has a null in a column of the resolved key, closing the
 * stream sets *verdict. */
struct plan *not_null_plan(struct arena *arena, const struct plan *input, const struct key *key, struct error *verdict,
                           struct error *err);
#endif
