/* Ruling out empty cells in text that is in chunk form, without indexing it. */
#ifndef ROWFS_EMPTY_KERNEL_H
#define ROWFS_EMPTY_KERNEL_H
#include "engine/base/simd.h"
#include "engine/base/span.h"

/* True if any cell is empty, and also for two separators in a row inside quotes. The text needs
 * MEMORY_SLACK after it. */
SIMD_DECLARE(bool, may_have_empty_cell, (const char *text, size_t size));
#endif
