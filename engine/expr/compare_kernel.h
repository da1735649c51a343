/* Comparing two arrays of numbers. */
#ifndef ROWFS_COMPARE_KERNEL_H
#define ROWFS_COMPARE_KERNEL_H
#include "engine/base/simd.h"
#include "engine/expr/values.h"

/* A comparison is the set of outcomes for which it holds. */
enum { OUTCOME_LESS = 1, OUTCOME_EQUAL = 2, OUTCOME_GREATER = 4 };

/* Sets left's integers to 1 or 0, whatever the classes say. Both hold integers, or both `reals`. */
SIMD_DECLARE(void, compare_numbers, (struct values * left, const struct values *right, bool reals, unsigned outcomes));
#endif
