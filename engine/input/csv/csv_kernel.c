/* Both kernels work on masks of a block's quotes, delimiters and line ends. The running parity of the quotes gives
 * the bytes inside them. To learn which values hold a byte that calls for quotes, the mask of those bytes is added
 * to the mask of all values: the carry runs to the value's end, and sets the bit of its separator. */
#include "engine/input/csv/csv_kernel.h"

#include "engine/base/vector.h"

/* What one block leaves to the next. Each is 0 or 1, but `inside` is no bits or all. */
struct carries {
    uint64_t inside, after_separator, after_closing, needy;
};

struct quoting {
    uint64_t inside;    /* from an opening quote up to the closing one */
    uint64_t enclosing; /* the quotes at a value's two ends */
    uint64_t doubled;   /* the first of each pair inside */
    uint64_t opening, after_closing;
};

/* The bits after those of `mask`. */
ALWAYS_INLINE uint64_t shift_in(uint64_t mask, uint64_t *carry)
{
    uint64_t shifted = mask << 1 | *carry;
    *carry = mask >> 63;
    return shifted;
}

/* `next` has the quotes one byte on. An `opening` bit stands at a value's first quote only. */
ALWAYS_INLINE struct quoting find_quoting(uint64_t quotes, uint64_t next, struct carries *carries)
{
    uint64_t inside = mask_prefix_xor(quotes) ^ carries->inside, leaving = quotes & ~inside;
    uint64_t after_leaving = shift_in(leaving, &carries->after_closing);
    carries->inside = (uint64_t)((int64_t)inside >> 63);
    uint64_t opening = quotes & inside & ~after_leaving;
    return (struct quoting){inside, opening | (leaving & ~next), leaving & next, opening, after_leaving & ~quotes};
}

/* The separators that end a value with a `special` byte in it. */
ALWAYS_INLINE uint64_t find_needy_ends(uint64_t separators, uint64_t special, struct carries *carries)
{
    uint64_t sum, first = __builtin_add_overflow(~separators, special, &sum);
    carries->needy = first | __builtin_add_overflow(sum, carries->needy, &sum);
    return sum & separators;
}

/* With as many line ends as rows, this leaves no room for a row of another width. */
static bool rows_are_whole(const char *text, const struct csv_index *index)
{
    const uint32_t *bound = index->bounds;
    uint32_t width = index->width, blank = index->trusted ? 0 : width, faults = 0;
    for (uint32_t row = 0, start = 0; row < index->rows; row++) {
        bound += width;
        faults |= (uint32_t)(text[*bound - 1] ^ '\n') | (*bound - start == blank);
        start = *bound;
    }
    return !faults;
}

enum csv_outcome SIMD_NAME(csv_index)(const char *text, size_t size, struct csv_index *index)
{
    uint32_t *to = index->bounds, *full = to + index->room - 64;
    struct carries carries = {.after_separator = 1};
    uint64_t high = 0, inner_lines = 0;
    size_t rows = 0;
    *to++ = 0;
    for (size_t at = 0; at < size; at += 64) {
        vector bytes = vector_load(text + at);
        uint64_t valid = mask_first(size - at);
        uint64_t ends = vector_equal(bytes, '\n') & valid, separators = (vector_equal(bytes, ',') & valid) | ends;
        uint64_t quotes = vector_equal(bytes, '"') & valid, returns = vector_equal(bytes, '\r') & valid;
        high |= vector_high(bytes) & valid;
        if (unlikely(quotes | returns | carries.inside | carries.after_closing)) {
            uint64_t next = vector_equal(vector_load(text + at + 1), '"') & mask_first(size - at - 1);
            struct quoting quoting = find_quoting(quotes, next, &carries);
            uint64_t special = ((separators | returns) & quoting.inside) | quoting.doubled;
            inner_lines |= ends & quoting.inside;
            ends &= ~quoting.inside;
            separators &= ~quoting.inside;
            uint64_t misplaced = quoting.opening & ~(separators << 1 | carries.after_separator);
            uint64_t needless = quoting.after_closing & valid & ~find_needy_ends(separators, special, &carries);
            if ((misplaced | needless | (returns & ~quoting.inside)) && !index->trusted)
                return CSV_REWRITE;
        }
        if (unlikely(to > full))
            return CSV_NO_ROOM;
        carries.after_separator = separators >> 63;
        rows += (size_t)__builtin_popcountll(ends);
        to = mask_positions(to, separators, (uint32_t)at + 1);
    }
    index->rows = (uint32_t)rows;
    index->has_high_bytes = high;
    index->has_inner_lines = inner_lines;
    return rows * index->width < (size_t)(to - index->bounds) && rows_are_whole(text, index) ? CSV_DONE : CSV_IRREGULAR;
}

/* Keeps the quotes of the value from `start` to `end`, or gives it some. Returns the bytes that this adds. */
ALWAYS_INLINE size_t keep_quoted(const char *text, size_t start, size_t end, struct csv_edits *edits)
{
    if (text[end - 1] != '"') {
        edits[start / 64].quote_before |= (uint64_t)1 << start % 64;
        edits[end / 64].quote_before |= (uint64_t)1 << end % 64;
        return 2;
    }
    edits[start / 64].drop &= ~((uint64_t)1 << start % 64);
    edits[(end - 1) / 64].drop &= ~((uint64_t)1 << (end - 1) % 64);
    return 0;
}

/* The offset after the last bit of a block's mask, or `otherwise` if it has none. */
ALWAYS_INLINE size_t after_last(uint64_t mask, size_t at, size_t otherwise)
{
    return mask ? at + 64 - (size_t)__builtin_clzll(mask) : otherwise;
}

bool SIMD_NAME(csv_find_edits)(const char *text, size_t size, struct csv_rewrite *rewrite)
{
    struct carries carries = {.after_separator = 1};
    uint64_t after_return = 0, after_delimiter = 0, faults = 0;
    uint64_t stray = rewrite->quotes ? 0 : UINT64_MAX;
    size_t value_start = 0, taken = 0, added = 0;
    char delimiter = rewrite->delimiter;
    bool padded = rewrite->padded, trailing = rewrite->trailing;
    struct csv_edits *edits = rewrite->edits;
    for (size_t at = 0; at < size; at += 64) {
        vector bytes = vector_load(text + at);
        uint64_t valid = mask_first(size - at), quotes = vector_equal(bytes, '"') & valid;
        uint64_t newlines = vector_equal(bytes, '\n') & valid, returns = vector_equal(bytes, '\r') & valid;
        struct quoting quoting = {0};
        if (quotes | carries.inside | carries.after_closing) {
            uint64_t next = vector_equal(vector_load(text + at + 1), '"') & mask_first(size - at - 1);
            quoting = find_quoting(quotes, next, &carries);
        }
        uint64_t ends = (newlines | returns) & ~quoting.inside;
        uint64_t delimiters = vector_equal(bytes, delimiter) & valid & ~(quoting.inside | ends);
        uint64_t separators = delimiters | ends;
        uint64_t drop = quoting.enclosing | (newlines & shift_in(returns & ends, &after_return));
        uint64_t before_value = separators;
        if (padded) {
            uint64_t spaces = vector_equal(bytes, ' ') & shift_in(delimiters, &after_delimiter);
            before_value |= spaces;
            drop |= spaces;
        }
        if (trailing) {
            vector next = vector_load(text + at + 1);
            drop |= delimiters & (vector_equal(next, '\n') | vector_equal(next, '\r'));
        }
        faults |= (quoting.opening & ~shift_in(before_value, &carries.after_separator)) |
                  (quoting.after_closing & valid & ~separators) | (quotes & stray);
        edits[at / 64] = (struct csv_edits){drop, delimiters, returns & ends, 0};

        uint64_t special = ((vector_equal(bytes, ',') | newlines | returns) & valid & ~separators) | quoting.doubled;
        for (uint64_t needy = find_needy_ends(separators, special, &carries); needy; needy &= needy - 1) {
            size_t start = after_last(before_value & (needy - 1) & ~needy, at, value_start);
            added += keep_quoted(text, start, at + (size_t)__builtin_ctzll(needy), edits);
        }
        value_start = after_last(before_value, at, value_start);
        taken = after_last(ends, at, taken);
    }
    edits[taken / 64].drop |= ~mask_first(taken % 64);
    edits[taken / 64].quote_before &= mask_first(taken % 64);
    rewrite->taken = taken;
    rewrite->size = taken + added;
    return !faults;
}

/* replace_bytes sets the bytes in a mask. put_kept writes those in a mask side by side and returns their end; it may
 * write 64 bytes past that. */
#if defined(SIMD_WITH_AVX512)
ALWAYS_INLINE vector replace_bytes(vector bytes, uint64_t mask, char byte)
{
    return _mm512_mask_set1_epi8(bytes, mask, byte);
}

ALWAYS_INLINE char *put_kept(char *to, vector bytes, uint64_t keep)
{
    _mm512_storeu_si512(to, _mm512_maskz_compress_epi8(keep, bytes));
    return to + __builtin_popcountll(keep);
}

#elif defined(SIMD_WITH_AVX2)
ALWAYS_INLINE __m256i replace_half(__m256i bytes, uint32_t mask, char byte)
{
    __m256i spread = _mm256_setr_epi64x(0, 0x0101010101010101, 0x0202020202020202, 0x0303030303030303);
    __m256i bits = _mm256_set1_epi64x((int64_t)0x8040201008040201);
    __m256i chosen = _mm256_and_si256(_mm256_shuffle_epi8(_mm256_set1_epi32((int)mask), spread), bits);
    return _mm256_blendv_epi8(bytes, _mm256_set1_epi8(byte), _mm256_cmpeq_epi8(chosen, bits));
}

ALWAYS_INLINE vector replace_bytes(vector bytes, uint64_t mask, char byte)
{
    return (vector){replace_half(bytes.low, (uint32_t)mask, byte), replace_half(bytes.high, mask >> 32, byte)};
}

ALWAYS_INLINE char *put_kept(char *to, vector bytes, uint64_t keep)
{
    uint64_t words[8];
    _mm256_storeu_si256((__m256i *)words, bytes.low);
    _mm256_storeu_si256((__m256i *)words + 1, bytes.high);
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++) {
        uint64_t bits = keep >> 8 * i & 0xff;
        store64(to, _pext_u64(words[i], _pdep_u64(bits, 0x0101010101010101) * 0xff));
        to += __builtin_popcountll(bits);
    }
    return to;
}

#else
ALWAYS_INLINE vector replace_bytes(vector bytes, uint64_t mask, char byte)
{
    for (; mask; mask &= mask - 1)
        ((char *)&bytes)[__builtin_ctzll(mask)] = byte;
    return bytes;
}

ALWAYS_INLINE char *put_kept(char *to, vector bytes, uint64_t keep)
{
    vector padded[2] = {bytes, bytes};
    while (keep) { /* one move for each run of kept bytes */
        uint64_t past_run = keep + (keep & -keep);
        memcpy(to, (const char *)padded + __builtin_ctzll(keep), 64);
        to += __builtin_popcountll(keep & ~past_run);
        keep &= past_run;
    }
    return to;
}
#endif

char *SIMD_NAME(csv_apply_edits)(const char *text, const struct csv_rewrite *rewrite, char *to)
{
    const struct csv_edits *edits = rewrite->edits;
    for (size_t at = 0, taken = rewrite->taken; at < taken; at += 64, edits++) {
        vector bytes = replace_bytes(vector_load(text + at), edits->to_comma, ',');
        bytes = replace_bytes(bytes, edits->to_newline, '\n');
        uint64_t keep = ~edits->drop;
        for (uint64_t quotes = edits->quote_before; quotes; quotes &= quotes - 1) {
            uint64_t before = (quotes - 1) & ~quotes;
            to = put_kept(to, bytes, keep & before);
            *to++ = '"';
            keep &= ~before;
        }
        to = put_kept(to, bytes, keep);
    }
    return to;
}
