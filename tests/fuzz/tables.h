/* What the fuzz targets of the readers share. */
#ifndef ROWFS_FUZZ_TABLES_H
#define ROWFS_FUZZ_TABLES_H
#include "engine/base/span.h"

#define FUZZ_MAX_PARTS 2

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Reads the parts as one table under options given as JSON, with the vector kernels and again with their portable
 * twins. It aborts unless both give the same rows, each of them whole, or the same error. */
void fuzz_table(const struct span *contents, size_t count, const char *relative, const char *options, bool skips);
#endif
