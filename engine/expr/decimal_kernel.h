/* Reading a column of numbers into arrays, several cells at a time. */
#ifndef ROWFS_DECIMAL_KERNEL_H
#define ROWFS_DECIMAL_KERNEL_H
#include "engine/base/simd.h"
#include "engine/expr/cells.h"

/* In place of digits: an empty cell, and one that needs number_parse, as it is longer than 16 bytes or holds more than
 * digits, a minus and a point. */
#define DECIMAL_NULL INT64_MIN
#define DECIMAL_OTHER (INT64_MIN + 1)

/* Reads cells of an integer or number column as digits[i] / 10^scales[i]. With no `scales`,
 * a point makes a cell DECIMAL_OTHER. The arrays have room for a multiple of VALUES_STEP. Returns whether every cell
 * was read. */
SIMD_DECLARE(bool, read_decimals, (const struct cells *cells, int64_t *digits, int64_t *scales));
#endif
