/* Turning one input's chunks into what the collectors hold. */
#ifndef ROWFS_SORT_INTAKE_H
#define ROWFS_SORT_INTAKE_H
#include "engine/base/copier.h"
#include "engine/ops/sort/collector.h"
#include "engine/plan/plan.h"
#include "engine/value/key.h"

/* Reads a whole input with all workers, each into its own collector. `wants` are the input's own columns, of which
 * some may be COLUMN_MISSING, and so may those of the key. Its rows follow those that the collectors have had. */
int intake_read(const struct plan *input, const struct key *key, const struct want *wants, uint32_t count,
                struct collector *collectors, struct error *err);
#endif
