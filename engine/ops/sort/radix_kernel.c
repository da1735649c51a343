/* Words are sorted by two counting passes over the highest bits in which they differ. That leaves few ties, and
 * those are sorted the same way on the bits below. Records are sorted as words that hold their next key bytes above
 * their index, and those that tie go round again further along the key. */
#include "engine/ops/sort/radix_kernel.h"

#include "engine/base/vector.h"
#include "engine/ops/sort/record.h"

#define DIGIT_BITS 11 /* the counters of both passes stay in L1 */

static unsigned bit_width(uint64_t value)
{
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

#ifdef SIMD_WITH_AVX512
#define FEW_WORDS 48

/* Each word's place is the number of words that belong before it, counted for eight at a time. */
static void sort_few(uint64_t *words, size_t count)
{
    uint64_t copy[FEW_WORDS], places[FEW_WORDS];
    __m512i one = _mm512_set1_epi64(1);
    for (size_t first = 0; first < count; first += 8) {
        __m512i these = _mm512_maskz_loadu_epi64((__mmask8)mask_first(count - first), words + first);
        __m512i before = _mm512_setzero_si512();
        for (size_t i = 0; i < count; i++) {
            __m512i other = _mm512_set1_epi64((int64_t)words[i]);
            __mmask8 later = i < first ? 0xff : (__mmask8)(0xfe << MIN(i - first, 8));
            __mmask8 after = _mm512_cmpgt_epu64_mask(these, other) | _mm512_mask_cmpeq_epu64_mask(later, these, other);
            before = _mm512_mask_add_epi64(before, after, before, one);
        }
        _mm512_storeu_si512(copy + first, these);
        _mm512_storeu_si512(places + first, before);
    }
    for (size_t i = 0; i < count; i++)
        words[places[i]] = copy[i];
}
#else
#define FEW_WORDS 24

static void sort_few(uint64_t *words, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        uint64_t word = words[i];
        size_t place = i;
        for (; place && words[place - 1] > word; place--)
            words[place] = words[place - 1];
        words[place] = word;
    }
}
#endif

struct survey {
    uint64_t least, most;
    bool sorted;
};

static struct survey survey_words(const uint64_t *words, size_t count)
{
    struct survey survey = {words[0], words[0], true};
    size_t i = 1;
#ifdef SIMD_WITH_AVX512
    __m512i least = _mm512_set1_epi64((int64_t)survey.least), most = least;
    __mmask8 falls = 0;
    for (; i + 8 <= count; i += 8) {
        __m512i these = _mm512_loadu_si512(words + i);
        falls |= _mm512_cmplt_epu64_mask(these, _mm512_loadu_si512(words + i - 1));
        least = _mm512_min_epu64(least, these);
        most = _mm512_max_epu64(most, these);
    }
    survey = (struct survey){_mm512_reduce_min_epu64(least), _mm512_reduce_max_epu64(most), !falls};
#endif
    for (; i < count; i++) {
        survey.least = MIN(survey.least, words[i]);
        survey.most = MAX(survey.most, words[i]);
        survey.sorted &= words[i] >= words[i - 1];
    }
    return survey;
}

/* Sorts by (word - base) >> shift, which has at most twice `bits` bits. Not inlined, to keep its counters off the
 * stack while its caller recurses. */
[[gnu::noinline]] static void sort_by_digits(uint64_t *words, uint64_t *spare, size_t count, uint64_t base,
                                             unsigned shift, unsigned bits)
{
    uint32_t low[1 << DIGIT_BITS], high[1 << DIGIT_BITS];
    size_t mask = ((size_t)1 << bits) - 1;
    memset(low, 0, (mask + 1) * sizeof *low);
    memset(high, 0, (mask + 1) * sizeof *high);
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        uint64_t digits = (words[i] - base) >> shift;
        low[digits & mask]++;
        high[digits >> bits]++;
    }
    for (uint32_t digit = 0, low_start = 0, high_start = 0; digit <= mask; digit++) {
        uint32_t low_count = low[digit], high_count = high[digit];
        low[digit] = low_start;
        high[digit] = high_start;
        low_start += low_count;
        high_start += high_count;
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        spare[low[(words[i] - base) >> shift & mask]++] = words[i];
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        words[high[(spare[i] - base) >> shift >> bits]++] = spare[i];
}

/* Finds the next stretch, from *first on, of words that are the same in (word - base) >> shift. Returns its size,
 * or 0 if there is none. */
ALWAYS_INLINE size_t next_tie(const uint64_t *words, size_t count, size_t *first, uint64_t base, unsigned shift)
{
    size_t start = *first;
    /* NOLINTNEXTLINE(*BitwiseShift): some bit stays above the shift */
    while (start + 1 < count && (words[start] - base) >> shift != (words[start + 1] - base) >> shift)
        start++;
    if (start + 1 >= count)
        return 0;
    size_t end = start + 2;
    while (end < count && (words[end] - base) >> shift == (words[start] - base) >> shift)
        end++;
    *first = start;
    return end - start;
}

/* The lowest `ignored` bits need not end up in order. */
static void sort_words(uint64_t *words, uint64_t *spare, size_t count, unsigned ignored)
{
    if (count <= FEW_WORDS) {
        sort_few(words, count);
        return;
    }
    struct survey survey = survey_words(words, count);
    uint64_t base = survey.least >> ignored << ignored;
    unsigned width = bit_width((survey.most - base) >> ignored);
    if (survey.sorted || !width)
        return;
    unsigned bits = MIN(MIN(DIGIT_BITS, bit_width(count)), (width + 1) / 2);
    unsigned shift = ignored + width - MIN(width, 2 * bits);
    sort_by_digits(words, spare, count, base, shift, bits);
    if (shift > ignored)
        for (size_t first = 0, size; (size = next_tie(words, count, &first, base, shift)); first += size)
            sort_words(words + first, spare, size, ignored);
}

void SIMD_NAME(radix_sort_words)(uint64_t *words, uint64_t *spare, size_t count)
{
    sort_words(words, spare, count, 0);
}

/* Loads each record's word at *depth, moving on if that is the same in all.
 * Returns the bits in which the words differ. */
static uint64_t load_words(const uint64_t *items, uint64_t *words, size_t count, size_t *depth)
{
    const char *first = record_of(items[0]);
    for (;;) {
        uint64_t difference = 0, model = record_word(first, *depth);
        for (size_t i = 0; i < count; i++) {
            words[i] = record_word(record_of(items[i]), *depth);
            difference |= words[i] ^ model;
        }
        if (difference)
            return difference;
        size_t shared = SIZE_MAX;
        for (size_t i = count - 1; i && shared > *depth + 8; i--)
            shared = record_shared(first, record_of(items[i]), *depth + 8, shared);
        *depth = shared;
    }
}

static void sort_records(uint64_t *items, uint64_t *words, uint64_t *spare, size_t count, size_t depth)
{
    while (count > 2) {
        unsigned same_bits = 64 - bit_width(load_words(items, words, count, &depth));
        unsigned index_bits = bit_width(count - 1);
        uint64_t index_mask = mask_first(index_bits);
        for (size_t i = 0; i < count; i++)
            /* NOLINTNEXTLINE(*BitwiseShift): no two records are equal, so some bit differs */
            words[i] = (words[i] << same_bits & ~index_mask) | i;
        sort_words(words, spare, count, index_bits);
        for (size_t i = 0; i < count; i++)
            spare[i] = items[words[i] & index_mask];
        memcpy(items, spare, count * sizeof *items);
        depth += MIN(64, same_bits + 64 - index_bits) / 8;

        /* A tie of more than half is left to this loop, so that the recursion stays shallow. */
        size_t big_first = 0, big_size = 0;
        for (size_t first = 0, size; (size = next_tie(words, count, &first, 0, index_bits)); first += size) {
            if (size > count / 2) {
                big_first = first;
                big_size = size;
            } else {
                sort_records(items + first, words + first, spare, size, depth);
            }
        }
        items += big_first;
        count = big_size;
    }
    if (count == 2) {
        bool swap = record_follows(record_of(items[0]), record_of(items[1]), depth);
        uint64_t first = items[swap], second = items[!swap];
        items[0] = first;
        items[1] = second;
    }
}

void SIMD_NAME(radix_sort_records)(uint64_t *items, uint64_t *spare, size_t count)
{
    sort_records(items, spare, spare + count, count, 0);
}
