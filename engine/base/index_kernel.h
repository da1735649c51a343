/* Finding the cells in text that is in chunk form. */
#ifndef ROWFS_INDEX_KERNEL_H
#define ROWFS_INDEX_KERNEL_H
#include "engine/base/simd.h"
#include "engine/base/span.h"

/* Writes the offset after each separator, and returns how many there are, or SIZE_MAX if more than `most`.
 * Both buffers need MEMORY_SLACK after them. */
SIMD_DECLARE(size_t, index_cells, (const char *text, size_t size, uint32_t *bounds, size_t most));
#endif
