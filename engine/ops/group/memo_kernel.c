/* A key's text is its bytes at the end of zeroed words, with its length in the first byte; an empty line has none. */
#include "engine/ops/group/memo_kernel.h"

#include "engine/expr/fetch.h"

static_assert(MEMO_MAX_WORDS <= FETCH_MAX_WORDS, "a key is fetched whole");

/* Leaves the keys' texts in `block`, and lists where their lines start. One that is too long gets a text that no line
 * has. */
ALWAYS_INLINE void locate(const struct memo *memo, const struct cells *keys, size_t first, size_t count, size_t words,
                          struct fetched *block, uint64_t *places)
{
    const uint64_t shift = memo->shift;
    fetch(block, keys, first, count, words);
    for (size_t i = 0; i < count; i += LANES) {
        signed_lanes sizes = fetched_sizes(block, i);
        lanes hash = {};
        for (size_t word = 0; word < words; word++) {
            lanes text = fetched_word(block, i, word) & fetched_mask(sizes, word);
            if (word == words - 1)
                text |= (lanes)(sizes + 1) | (lanes)(sizes >= (int64_t)(8 * words));
            *(lanes *)&block->words[word][i] = text;
            hash += text;
            hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15;
        }
        *(lanes *)&places[i] = (hash >> shift) * (words + 1);
    }
}

ALWAYS_INLINE uint32_t recall(const struct memo *memo, const struct cells *keys, char **entries, uint32_t *missed,
                              size_t words)
{
    struct fetched block;
    uint64_t places[FETCH_BLOCK] CACHE_ALIGNED;
    const uint64_t *lines = memo->lines;
    uint32_t missed_count = 0;
    for (size_t first = 0; first < keys->count; first += FETCH_BLOCK) {
        size_t count = MIN(FETCH_BLOCK, keys->count - first);
        locate(memo, keys, first, count, words, &block, places);
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++) {
            const uint64_t *line = lines + places[i];
            uint64_t difference = 0;
            for (size_t word = 0; word < words; word++)
                difference |= line[word] ^ block.words[word][i];
            memcpy(&entries[first + i], &line[words], sizeof *entries);
            if (unlikely(difference))
                missed[missed_count++] = (uint32_t)(first + i);
        }
    }
    return missed_count;
}

uint32_t SIMD_NAME(memo_recall)(const struct memo *memo, const struct cells *keys, char **entries, uint32_t *missed)
{
    if (memo->words == 1)
        return recall(memo, keys, entries, missed, 1);
    return memo->words == 2 ? recall(memo, keys, entries, missed, 2) : recall(memo, keys, entries, missed, 3);
}

void SIMD_NAME(memo_note)(const struct memo *memo, const struct cells *keys, char *const *entries)
{
    struct fetched block;
    uint64_t places[FETCH_BLOCK] CACHE_ALIGNED;
    const size_t words = MIN(memo->words, MEMO_MAX_WORDS);
    for (size_t first = 0; first < keys->count; first += FETCH_BLOCK) {
        size_t count = MIN(FETCH_BLOCK, keys->count - first);
        locate(memo, keys, first, count, words, &block, places);
        for (size_t i = 0; i < count; i++) {
            if ((size_t)block.lengths[i] > 8 * words)
                continue;
            uint64_t *line = memo->lines + places[i];
            for (size_t word = 0; word < words; word++)
                line[word] = block.words[word][i];
            memcpy(&line[words], &entries[first + i], sizeof *entries);
        }
    }
}
