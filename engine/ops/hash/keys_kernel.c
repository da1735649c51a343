#include "engine/ops/hash/keys_kernel.h"

#include "engine/base/vector.h"
#include "engine/ops/hash/keys.h"
#include "engine/value/number.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

ALWAYS_INLINE uint64_t multiply_fold(uint64_t a, uint64_t b)
{
    unsigned __int128 product = (unsigned __int128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Up to 32 bytes, with no branch on their size: with keys of mixed lengths, such a branch costs more than the hash. */
ALWAYS_INLINE uint64_t hash_short(struct span key, const uint64_t *secret)
{
    static const uint64_t ones_then_zeros[8] = {UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX};
    const char *mask = (const char *)ones_then_zeros + 32 - key.size;
    uint64_t words[4];
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++)
        words[i] = (load64(key.data + 8 * i) & load64(mask + 8 * i)) ^ secret[i];
    return multiply_fold(words[0], words[1]) + multiply_fold(words[2], words[3]) + key.size;
}

void SIMD_NAME(hash_spans)(const struct span *spans, uint32_t count, const uint64_t *secret, uint64_t *hashes)
{
    for (uint32_t row = 0; row < count; row++) {
        struct span key = spans[row];
        if (key.size <= 32)
            hashes[row] = hash_short(key, secret);
        else
            hashes[row] = XXH3_64bits_withSeed(key.data, key.size, secret[0]);
    }
}

#if defined(SIMD_WITH_AVX512)
/* Reads eight rows at a time while their cells are 1 to 8 digits, and returns the row that it came to. */
static uint32_t short_integer_words(const struct chunk *chunk, uint32_t field, uint32_t row, uint64_t *words)
{
    const uint32_t width = chunk->width;
    for (; row + 8 <= chunk->rows; row += 8) {
        const uint32_t *bound = chunk->bounds + (size_t)row * width + field;
        uint64_t tails[8];
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++, bound += width) {
            uint32_t size = bound[1] - bound[0] - 1;
            if (unlikely(size - 1 > 7))
                return row;
            tails[i] = load64(chunk->text + bound[0]) << (64 - 8 * size);
        }
        __m512i digits =
            _mm512_set_epi64(tails[7], tails[6], tails[5], tails[4], tails[3], tails[2], tails[1], tails[0]);
        if (unlikely(vector_equal(digits, '-')))
            return row;
        digits = _mm512_and_si512(digits, _mm512_set1_epi8(0x0f));
        __m512i pairs = _mm512_maddubs_epi16(digits, _mm512_set1_epi16(0x010a));
        __m512i fours = _mm512_madd_epi16(pairs, _mm512_set1_epi32(0x00010064));
        __m512i high = _mm512_mul_epu32(fours, _mm512_set1_epi64(10000));
        _mm512_storeu_si512(words + row, _mm512_add_epi64(high, _mm512_srli_epi64(fours, 32)));
    }
    return row;
}
#endif

bool SIMD_NAME(integer_words)(const struct chunk *chunk, uint32_t field, uint64_t *words)
{
    enum { PLAIN_STRETCH = 64 };
    const struct chunk local = *chunk; /* stores to words cannot alias a copy */
    bool nulls = false;
    for (uint32_t row = 0; row < local.rows;) {
#if defined(SIMD_WITH_AVX512)
        row = short_integer_words(&local, field, row, words);
#endif
        for (uint32_t end = MIN(row + PLAIN_STRETCH, local.rows); row < end; row++) {
            struct span cell = chunk_cell(&local, row, field);
            nulls |= !cell.size;
            words[row] = (uint64_t)(likely(cell.size) ? integer_parse_plain(cell) : KEY_WORD_NULL);
        }
    }
    return nulls;
}

/* With months of 32 days and years of 13 months, words rise with dates and stay dense. */
bool SIMD_NAME(date_words)(const struct chunk *chunk, uint32_t field, uint64_t *words)
{
    bool nulls = false;
    for (uint32_t row = 0; row < chunk->rows; row++) {
        struct span cell = chunk_cell(chunk, row, field);
        uint64_t month = digits_value(cell.data + 4, 4) * 13 + digits_value(cell.data + 7, 2);
        nulls |= !cell.size;
        words[row] = cell.size ? month * 32 + digits_value(cell.data + 10, 2) : KEY_WORD_NULL;
    }
    return nulls;
}
