/* For kernels: the ends of a block of cells, fetched into arrays from which they can be taken in lanes. This is the one
 * step that goes cell by cell, so it does nothing else. */
#ifndef ROWFS_FETCH_H
#define ROWFS_FETCH_H
#include "engine/expr/cells.h"
#include "engine/expr/lanes.h"

#define FETCH_BLOCK 128
#define FETCH_MAX_WORDS 3

struct fetched {
    uint64_t words[FETCH_MAX_WORDS][FETCH_BLOCK]; /* a cell's last 8 bytes, the 8 before those, and so on */
    int64_t lengths[FETCH_BLOCK];                 /* with the separator */
} CACHE_ALIGNED;

ALWAYS_INLINE void fetch_one(struct fetched *to, size_t i, const char *text, size_t start, size_t end, size_t words)
{
    for (size_t word = 0; word < words; word++)
        to->words[word][i] = load64(text + end - 9 - 8 * word);
    to->lengths[i] = (int64_t)(end - start);
}

/* Fetches `count` cells from `first` on, and fills the last lanes with a 0. */
ALWAYS_INLINE void fetch(struct fetched *to, const struct cells *cells, size_t first, size_t count, size_t words)
{
    const uint32_t *rows = cells->rows + first, *bounds = cells->bounds;
    const size_t width = cells->width, span = cells->span;
    const char *text = cells->text;
    if (rows[count - 1] - rows[0] == count - 1) {
        bounds += rows[0] * width;
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++, bounds += width)
            fetch_one(to, i, text, bounds[0], bounds[span], words);
    } else {
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++)
            fetch_one(to, i, text, bounds[rows[i] * width], bounds[rows[i] * width + span], words);
    }
    static const char zero[8 * FETCH_MAX_WORDS + 1] = {[8 * FETCH_MAX_WORDS - 1] = '0'};
    for (size_t i = count; i % LANES; i++)
        fetch_one(to, i, zero, sizeof zero - 2, sizeof zero, words);
}

ALWAYS_INLINE signed_lanes fetched_sizes(const struct fetched *fetched, size_t i)
{
    return *(const signed_lanes *)&fetched->lengths[i] - 1;
}

/* All ones in the bytes of a word that belong to cells of these sizes. */
ALWAYS_INLINE lanes fetched_mask(signed_lanes sizes, size_t word)
{
    signed_lanes inside = sizes - (int64_t)(8 * word);
    return (lanes)(inside > 0) << ((lanes)((8 - inside) & (inside < 8)) * 8 & 63);
}

ALWAYS_INLINE lanes fetched_word(const struct fetched *fetched, size_t i, size_t word)
{
    return *(const lanes *)&fetched->words[word][i];
}
#endif
