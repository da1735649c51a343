/* A memo that no longer fits starts afresh, as the table can always refill it. */
#include "engine/ops/group/memo_kernel.h"

#define LINES_PER_GROUP 16
#define FEWEST_LINES_PER_GROUP 2
#define FEWEST_BITS 12
#define MOST_BITS 15

uint32_t memo_find(const struct memo *memo, const struct key_source *keys, char **entries, uint32_t *missed)
{
    if (memo->lines)
        return SIMD_CALL(memo_recall)(memo, keys, entries, missed);
    for (uint32_t i = 0; i < keys->count; i++)
        missed[i] = i;
    return keys->count;
}

void memo_clear(struct memo *memo)
{
    memory_free(memo->lines);
    *memo = (struct memo){0};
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
    *memo = (struct memo){.words = words, .shift = 64 - bits, .multiplier = 0x9e3779b97f4a7c15};
    if (words <= MEMO_MAX_WORDS && size < memory_spare(account) / 8 && (memo->lines = memory_try(account, size)))
        memo->size = size;
}

void memo_learn(struct memo *memo, struct account *account, const struct key_batch *keys, char *const *entries,
                uint64_t groups)
{
    size_t longest = 0;
    for (uint32_t i = 0; i < keys->count; i++)
        longest = MAX(longest, keys->spans[i].size);
    uint32_t words = MAX(memo->words, MIN(longest / 8 + 1, MEMO_MAX_WORDS));
    fit(memo, account, groups * FEWEST_LINES_PER_GROUP > 1U << MOST_BITS ? MEMO_MAX_WORDS + 1 : words, groups);
    for (uint32_t i = 0; memo->lines && i < keys->count; i++) {
        if (keys->spans[i].size >= 8 * memo->words)
            continue;
        uint64_t text[MEMO_MAX_WORDS + 1];
        memo_text(keys->spans[i], memo->words, text);
        memcpy(&text[memo->words], &entries[i], sizeof entries[i]);
        memcpy(memo_line(memo, text, memo->words), text, (memo->words + 1) * sizeof *text);
    }
}
