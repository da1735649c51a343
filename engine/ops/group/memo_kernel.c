/* No branch depends on a key, so the processor works on many rows at once and needs no prefetching. */
#include "engine/ops/group/memo_kernel.h"

ALWAYS_INLINE uint32_t recall(const struct memo memo, const struct key_source keys, char **entries, uint32_t *missed,
                              uint32_t words)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < keys.count; i++) {
        uint64_t text[MEMO_MAX_WORDS], difference = 0;
        memo_text(key_source_get(&keys, i), words, text);
        const uint64_t *line = memo_line(&memo, text, words);
        for (uint32_t word = 0; word < words; word++)
            difference |= line[word] ^ text[word];
        memcpy(&entries[i], &line[words], sizeof entries[i]);
        missed[count] = i;
        count += (difference != 0) | !line[words];
    }
    return count;
}

uint32_t SIMD_NAME(memo_recall)(const struct memo *memo, const struct key_source *keys, char **entries,
                                uint32_t *missed)
{
    if (memo->words == 1)
        return recall(*memo, *keys, entries, missed, 1);
    if (memo->words == 2)
        return recall(*memo, *keys, entries, missed, 2);
    return recall(*memo, *keys, entries, missed, MEMO_MAX_WORDS);
}
