/* Reading what an application wrote. */
#ifndef ROWFS_SPARK_RESULT_H
#define ROWFS_SPARK_RESULT_H
#include "engine/plan/plan.h"
#include "engine/spark/staging.h"
#include "engine/spark/translate/script.h"

/* The rows of a directory's parts, in order. If `classes` is not nullptr, marked cells are printed, and classes[i]
 * gains bit 1 << class for each class of value in column i. */
struct stream *result_open(const struct staging *staging, const char *name, struct run *run, uint32_t count,
                           atomic_uint *classes, struct error *err);
/* Adds the script's facts to the run's counters. */
int result_count(const struct staging *staging, const struct script *script, struct run *run, struct error *err);
#endif
