/* Fitting a merge of any number of runs into the memory that there is. */
#ifndef ROWFS_SORT_PASSES_H
#define ROWFS_SORT_PASSES_H
#include "engine/ops/sort/merger.h"

/* Merges runs into longer ones until one merger can take all that are left, and returns that.
 * *workers is set to how many may use it. */
struct merger *passes_finish(const struct sort_task *task, struct run_set *set, unsigned *workers, struct error *err);
#endif
