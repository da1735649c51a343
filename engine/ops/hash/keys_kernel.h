/* The inner loops of keys.c. */
#ifndef ROWFS_HASH_KEYS_KERNEL_H
#define ROWFS_HASH_KEYS_KERNEL_H
#include "engine/base/chunk.h"
#include "engine/base/simd.h"

#define HASH_SECRET_WORDS 4

SIMD_DECLARE(void, hash_spans, (const struct span *spans, uint32_t count, const uint64_t *secret, uint64_t *hashes));
/* The words of a field of plain integers or dates in an indexed chunk. Each returns whether any was null. */
SIMD_DECLARE(bool, integer_words, (const struct chunk *chunk, uint32_t field, uint64_t *words));
SIMD_DECLARE(bool, date_words, (const struct chunk *chunk, uint32_t field, uint64_t *words));
#endif
