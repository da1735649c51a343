/* The inner loop of memo.c. */
#ifndef ROWFS_GROUP_MEMO_KERNEL_H
#define ROWFS_GROUP_MEMO_KERNEL_H
#include "engine/base/simd.h"
#include "engine/ops/group/memo.h"

/* A key with the separator after it, which shows where it ends, padded with zeros to `words`. One that is too long
 * for that gives a text that no key has. */
ALWAYS_INLINE void memo_text(struct span key, uint32_t words, uint64_t *text)
{
    static const uint64_t ones_then_zeros[2 * MEMO_MAX_WORDS] = {UINT64_MAX, UINT64_MAX, UINT64_MAX};
    const char *mask = (const char *)(ones_then_zeros + MEMO_MAX_WORDS) - (key.size < 8 * words ? key.size + 1 : 0);
    for (uint32_t i = 0; i < words; i++)
        text[i] = load64(key.data + 8 * i) & load64(mask + 8 * i);
}

/* A line is a text and then its entry. */
ALWAYS_INLINE uint64_t *memo_line(const struct memo *memo, const uint64_t *text, uint32_t words)
{
    uint64_t hash = 0;
    for (uint32_t i = 0; i < words; i++)
        hash = ((hash << 32 | hash >> 32) + text[i]) * memo->multiplier;
    return memo->lines + (hash >> memo->shift) * (words + 1);
}

SIMD_DECLARE(uint32_t, memo_recall,
             (const struct memo *memo, const struct key_source *keys, char **entries, uint32_t *missed));
#endif
