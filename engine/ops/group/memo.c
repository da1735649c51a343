/* A memo that no longer fits starts afresh, as the table can always refill it. */
#include "engine/ops/group/memo_kernel.h"

#define LINES_PER_GROUP 16
#define FEWEST_LINES_PER_GROUP 2
#define FEWEST_BITS 12
#define MOST_BITS 15

uint32_t memo_find(const struct memo *memo, const struct cells *keys, char **entries, uint32_t *missed)
{
    return SIMD_CALL(memo_recall)(memo, keys, entries, missed);
}

void memo_clear(struct memo *memo)
{
    memory_free(memo->lines);
    *memo = (struct memo){};
}

static void fit(struct memo *memo, struct account *account, uint32_t words, uint64_t groups)
{
    uint32_t bits = FEWEST_BITS;
    while (bits < MOST_BITS && groups * LINES_PER_GROUP > 1U << bits)
        bits += 3;
    if (words == memo->words && 64 - bits == memo->shift)
        return;
    memo_clear(memo);
    size_t size = (words + 1) * sizeof(uint64_t) << bits;
    *memo = (struct memo){.words = words, .shift = 64 - bits};
    memo->lines = size < memory_spare(account) / 8 ? memory_try(account, size) : nullptr;
}

void memo_learn(struct memo *memo, struct account *account, const struct cells *keys, char *const *entries,
                uint64_t groups)
{
    if (groups * FEWEST_LINES_PER_GROUP > 1U << MOST_BITS) {
        memo_clear(memo);
        return;
    }
    size_t words = memo->words;
    for (uint32_t i = 0; i < keys->count; i++) {
        size_t needed = cells_get(keys, i).size / 8 + 1;
        words = needed <= MEMO_MAX_WORDS ? MAX(words, needed) : words;
    }
    if (words)
        fit(memo, account, (uint32_t)words, groups);
    if (memo->lines)
        SIMD_CALL(memo_note)(memo, keys, entries);
}
