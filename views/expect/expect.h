/* A spec's `expect`: what must hold of a view's rows, after select and limit, for the view to be given out. */
#ifndef ROWFS_EXPECT_H
#define ROWFS_EXPECT_H
#include "views/spec.h"

/* What can be checked of `expect` with no columns, and then with the plan of the view's rows. */
int expect_check_keys(const struct spec *spec, struct error *err);
int expect_check_columns(struct planning *planning, const struct plan *rows, struct error *err);

/* The rows, with not_null checked as they pass: closing their stream sets *verdict, which starts zeroed, on a miss. */
const struct plan *expect_guard(struct planning *planning, const struct plan *rows, struct error *verdict,
                                struct error *err);
/* Whether there are expectations, unique and check, for which expect_finish reads the rows again. */
bool expect_rereads(const struct spec *spec);
/* Checks the rest after the run, given the plan of its rows, how many there were, and its counters. */
int expect_finish(struct planning *planning, const struct spec *spec, const struct plan *rows, uint64_t count,
                  const json_t *counters, struct error *err);
#endif
