/* Plain integers as items: words that order as the rows should, with null at one end or the other. */
#ifndef ROWFS_SORT_INTEGERS_KERNEL_H
#define ROWFS_SORT_INTEGERS_KERNEL_H
#include "engine/base/chunk.h"
#include "engine/base/simd.h"
#include "engine/value/key.h"

#define INTEGER_NULL_FIRST 0
#define INTEGER_NULL_LAST UINT64_MAX
#define INTEGER_ROW_BOUND 21

/* An item is its value with these bits turned. */
static inline uint64_t integer_turn(bool descending)
{
    return descending ? INT64_MAX : (uint64_t)1 << 63;
}

static inline bool integer_is_null(uint64_t item)
{
    return item == INTEGER_NULL_FIRST || item == INTEGER_NULL_LAST;
}

struct integer_bounds {
    uint64_t least, most;
};

/* Reads `count` rows of one field of an indexed chunk, from row `first` on. */
SIMD_DECLARE(struct integer_bounds, integers_read,
             (const struct chunk *chunk, uint32_t field, const struct key_part *part, uint32_t first, uint32_t count,
              uint64_t *items));
/* Writes each item as a row, and returns the end. It may write 64 bytes past that. */
SIMD_DECLARE(char *, integers_print, (char *to, const uint64_t *items, size_t count, uint64_t turn));
/* To and from handles of four bytes. */
SIMD_DECLARE(void, integers_narrow, (const uint64_t *items, size_t count, uint64_t base, uint32_t *handles));
SIMD_DECLARE(void, integers_widen, (const uint32_t *handles, size_t count, uint64_t base, uint64_t *items));
#endif
