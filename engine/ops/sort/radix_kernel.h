/* Sorting what fits in the cache. */
#ifndef ROWFS_SORT_RADIX_KERNEL_H
#define ROWFS_SORT_RADIX_KERNEL_H
#include "engine/base/simd.h"
#include "engine/base/span.h"

/* Sorts words by value. `spare` holds `count` more. */
SIMD_DECLARE(void, radix_sort_words, (uint64_t *words, uint64_t *spare, size_t count));
/* Sorts the addresses of distinct records. `spare` holds twice `count` words. */
SIMD_DECLARE(void, radix_sort_records, (uint64_t *items, uint64_t *spare, size_t count));

/* How many of `count` sorted words, at least one, are below `word`. It does not branch on them. */
ALWAYS_INLINE size_t words_below(const uint64_t *words, size_t count, uint64_t word)
{
    size_t below = 0;
    for (; count > 1; count -= count / 2)
        below += -(size_t)(words[below + count / 2 - 1] < word) & count / 2;
    return below + (words[below] < word);
}
#endif
