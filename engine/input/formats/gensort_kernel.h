/* The records of the sort benchmark, as rows. */
#ifndef ROWFS_GENSORT_KERNEL_H
#define ROWFS_GENSORT_KERNEL_H
#include "engine/base/cell.h"
#include "engine/base/simd.h"

#define GENSORT_KEY 10
#define GENSORT_RECORD 100
#define GENSORT_ROW_BOUND (CELL_BOUND(GENSORT_RECORD) + 4)

/* Writes each record as a key and a value, and returns the end. Both sides need slack.
 * Sets *binary if a byte is NUL or not ASCII. */
SIMD_DECLARE(char *, gensort_to_rows, (char *to, const char *records, size_t count, bool *binary));
#endif
