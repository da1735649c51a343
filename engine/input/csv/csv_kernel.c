/* The kernels work on masks of a block's quotes, delimiters and line ends. The running parity of the quotes gives
 * the bytes inside them. To learn which values hold a byte that calls for quotes, the mask of those bytes is added
 * to the mask of all values: the carry runs to the value's end, and sets the bit of its separator. */
#include "engine/input/csv/csv_kernel.h"

#include "engine/base/vector.h"

#define CSV_STRETCH_BYTES (4 * KIB)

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

/* `left` is how many bytes the text has from this block on. */
ALWAYS_INLINE struct quoting find_quoting(const char *block, size_t left, struct carries *carries)
{
    uint64_t quotes = vector_equal(vector_load(block), '"') & mask_first(left);
    uint64_t next = vector_equal(vector_load(block + 1), '"') & mask_first(left - 1);
    uint64_t inside = mask_prefix_xor(quotes) ^ carries->inside, leaving = quotes & ~inside;
    uint64_t after_leaving = shift_in(leaving, &carries->after_closing);
    carries->inside = (uint64_t)((int64_t)inside >> 63);
    uint64_t opening = quotes & inside & ~after_leaving;
    return (struct quoting){inside, opening | (leaving & ~next), leaving & next, opening, after_leaving & ~quotes};
}

/* The separators that end a value with a `special` byte in it. */
ALWAYS_INLINE uint64_t find_needy_ends(uint64_t separators, uint64_t special, struct carries *carries)
{
    uint64_t sum, first = ckd_add(&sum, ~separators, special);
    carries->needy = first | ckd_add(&sum, sum, carries->needy);
    return sum & separators;
}

struct indexing {
    const char *text;
    size_t size, at;
    uint32_t *to;
    size_t rows;
    uint64_t high, inner_lines;
    struct carries carries;
};

ALWAYS_INLINE void add_bounds(struct indexing *state, uint64_t separators, uint64_t ends)
{
    state->rows += (size_t)__builtin_popcountll(ends);
    state->to = mask_positions(state->to, separators, (uint32_t)state->at + 1);
    state->at += 64;
}

/* Takes whole blocks up to `end` for as long as they have no quote or CR. */
ALWAYS_INLINE void index_plain_blocks(struct indexing *state, size_t end)
{
    size_t start = state->at;
    while (state->at + 64 <= end) {
        vector bytes = vector_load(state->text + state->at);
        if (vector_equal(bytes, '"') | vector_equal(bytes, '\r'))
            break;
        uint64_t ends = vector_equal(bytes, '\n');
        state->high |= vector_high(bytes);
        add_bounds(state, vector_equal(bytes, ',') | ends, ends);
    }
    if (state->at > start)
        state->carries.after_separator = state->to[-1] == state->at;
}

/* Takes any block. False if it is not in chunk form. */
ALWAYS_INLINE bool index_block(struct indexing *state)
{
    vector bytes = vector_load(state->text + state->at);
    uint64_t valid = mask_first(state->size - state->at);
    uint64_t ends = vector_equal(bytes, '\n') & valid, separators = (vector_equal(bytes, ',') & valid) | ends;
    uint64_t returns = vector_equal(bytes, '\r') & valid;
    struct quoting quoting = find_quoting(state->text + state->at, state->size - state->at, &state->carries);
    uint64_t special = ((separators | returns) & quoting.inside) | quoting.doubled;
    separators &= ~quoting.inside;
    uint64_t misplaced = quoting.opening & ~shift_in(separators, &state->carries.after_separator);
    uint64_t needless = quoting.after_closing & valid & ~find_needy_ends(separators, special, &state->carries);
    state->high |= vector_high(bytes) & valid;
    state->inner_lines |= ends & quoting.inside;
    add_bounds(state, separators, ends & ~quoting.inside);
    return !(misplaced | needless | (returns & ~quoting.inside));
}

/* Whether each row from `first` to `end` ends at a line end and has a value. As there are no more line ends than rows,
 * this leaves no room for a row of another width. */
ALWAYS_INLINE bool rows_are_whole(const char *text, const struct csv_index *index, size_t first, size_t end)
{
    size_t width = index->width, blank = index->trusted ? 0 : width;
    const uint32_t *bound = index->bounds + first * width;
    for (size_t start = *bound; first < end; first++) {
        bound += width;
        uint64_t tail = load64(text + *bound - 8);
        if (unlikely(tail >> 56 != '\n' || *bound - start == blank || (tail & index->tail_mask) == index->odd_tail))
            return false;
        start = *bound;
    }
    return true;
}

enum csv_outcome SIMD_NAME(csv_index)(const char *text, size_t size, struct csv_index *index)
{
    struct indexing state = {.text = text, .size = size, .to = index->bounds + 1, .carries.after_separator = 1};
    bool whole = true;
    index->bounds[0] = 0;
    while (state.at < size) { /* a stretch at a time, so that its rows are checked while they are in L1 */
        size_t end = MIN(state.at + CSV_STRETCH_BYTES, size), first_row = state.rows;
        if ((size_t)(state.to - index->bounds) + (end - state.at) > index->room)
            return CSV_NO_ROOM;
        if (!(state.carries.inside | state.carries.after_closing))
            index_plain_blocks(&state, end);
        while (state.at < end)
            if (!index_block(&state) && !index->trusted)
                return CSV_REWRITE;
        whole = whole && state.rows * index->width < (size_t)(state.to - index->bounds) &&
                rows_are_whole(text, index, first_row, state.rows);
    }
    index->rows = (uint32_t)state.rows;
    index->has_high_bytes = state.high;
    index->has_inner_lines = state.inner_lines;
    return whole ? CSV_DONE : CSV_RAGGED;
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

ALWAYS_INLINE size_t after_last(uint64_t mask, size_t block)
{
    return 64 * block + 64 - (size_t)__builtin_clzll(mask);
}

/* Where the value starts that ends at the lowest bit of `end`. */
ALWAYS_INLINE size_t value_start(const struct csv_edits *edits, size_t block, uint64_t end)
{
    uint64_t before = edits[block].before_value & (end - 1) & ~end;
    while (unlikely(!before) && block)
        before = edits[--block].before_value;
    return before ? after_last(before, block) : 0;
}

struct editing {
    const char *text;
    size_t size;
    struct csv_edits *edits;
    char delimiter;
    struct carries carries;
    uint64_t after_return, in_padding, faults;
    size_t added;
};

/* What text may have. A loop is compiled for each usual set, since the masks of all together overflow the registers. */
enum { WITH_QUOTES = 1, WITH_PADDING = 2, WITH_TRAILING = 4, WITH_END = 8 };

/* False, with nothing done, if the block has quotes and `with` does not. */
ALWAYS_INLINE bool edit_block(struct editing *state, size_t block, unsigned with)
{
    const char *text = state->text + 64 * block;
    size_t left = with & WITH_END ? state->size - 64 * block : 65;
    vector bytes = vector_load(text);
    uint64_t valid = mask_first(left), newlines = vector_equal(bytes, '\n') & valid;
    uint64_t returns = vector_equal(bytes, '\r') & valid;
    if (!(with & WITH_QUOTES) && vector_equal(bytes, '"'))
        return false;
    struct quoting quoting = with & WITH_QUOTES ? find_quoting(text, left, &state->carries) : (struct quoting){};
    uint64_t ends = (newlines | returns) & ~quoting.inside;
    uint64_t delimiters = vector_equal(bytes, state->delimiter) & valid & ~(quoting.inside | ends);
    uint64_t separators = delimiters | ends, before_value = separators, drop = quoting.enclosing;
    drop |= newlines & shift_in(returns & ends, &state->after_return);
    if (with & WITH_PADDING) {
        uint64_t spaces = vector_equal(bytes, ' ') & valid;
        spaces &= ~(spaces + (spaces & (delimiters << 1 | state->in_padding))); /* a carry clears each such run */
        state->in_padding = (delimiters | spaces) >> 63;
        before_value |= spaces;
        drop |= spaces;
    }
    if (with & WITH_TRAILING) {
        vector next = vector_load(text + 1);
        drop |= delimiters & (vector_equal(next, '\n') | vector_equal(next, '\r'));
    }
    state->faults |= (quoting.opening & ~shift_in(before_value, &state->carries.after_separator)) |
                     (quoting.after_closing & valid & ~separators);
    state->edits[block] = (struct csv_edits){drop, delimiters, ends, before_value, 0};

    uint64_t special = ((vector_equal(bytes, ',') | newlines | returns) & valid & ~separators) | quoting.doubled;
    if (!(special | state->carries.needy))
        return true;
    for (uint64_t needy = find_needy_ends(separators, special, &state->carries); needy; needy &= needy - 1)
        state->added += keep_quoted(state->text, value_start(state->edits, block, needy),
                                    64 * block + (size_t)__builtin_ctzll(needy), state->edits);
    return true;
}

/* Takes blocks that have a byte after them, and returns the first that it left. */
ALWAYS_INLINE size_t edit_blocks(struct editing *state, size_t block, unsigned with)
{
    for (size_t end = (state->size - 1) / 64; block < end && edit_block(state, block, with);)
        block++;
    return block;
}

bool SIMD_NAME(csv_find_edits)(const char *text, size_t size, struct csv_rewrite *rewrite)
{
    if (!rewrite->quotes && memchr(text, '"', size))
        return false;
    struct csv_edits *edits = rewrite->edits;
    struct editing state = {text, size, edits, rewrite->delimiter, .carries.after_separator = 1};
    unsigned unusual = (rewrite->padded ? WITH_PADDING : 0) | (rewrite->trailing ? WITH_TRAILING : 0);
    size_t block = 0;
    if (!unusual) {
        block = edit_blocks(&state, block, 0);
        block = edit_blocks(&state, block, WITH_QUOTES);
    }
    for (; 64 * block < size; block++)
        edit_block(&state, block, WITH_QUOTES | WITH_END | unusual);

    while (block && !edits[block - 1].to_newline)
        block--;
    size_t taken = block ? after_last(edits[block - 1].to_newline, block - 1) : 0;
    edits[taken / 64].drop |= ~mask_first(taken % 64);
    edits[taken / 64].quote_before &= mask_first(taken % 64);
    rewrite->taken = taken;
    rewrite->size = taken + state.added;
    return !state.faults;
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
    _mm512_storeu_si512(to, _mm512_mask_compress_epi8(bytes, keep, bytes));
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

struct stripping {
    char *to;
    char delimiter;
    uint64_t inside, after_separator, after_closing, after_return;
};

#if defined(SIMD_WITH_AVX2)
/* Without byte masks or a compress instruction, it is quicker to find the bytes again, and to move a line at a time. */
ALWAYS_INLINE __m256i respell_half(__m256i bytes, char delimiter)
{
    __m256i to_comma = _mm256_set1_epi8(delimiter == '\n' ? 0 : delimiter ^ ',');
    return bytes ^ (_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(delimiter)) & to_comma) ^
           (_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\r')) & _mm256_set1_epi8('\r' ^ '\n'));
}

ALWAYS_INLINE vector respell(const char *text, char delimiter)
{
    vector bytes = vector_load(text);
    return (vector){respell_half(bytes.low, delimiter), respell_half(bytes.high, delimiter)};
}

ALWAYS_INLINE void put_respelt(char *to, const char *text, char delimiter)
{
    vector bytes = respell(text, delimiter);
    _mm256_storeu_si256((__m256i *)to, bytes.low);
    _mm256_storeu_si256((__m256i *)to + 1, bytes.high);
}

/* A block that is `inner` has two after it, and drops only line ends. */
ALWAYS_INLINE char *put_stripped(char *to, const char *text, char delimiter, uint64_t keep, bool inner)
{
    if (!inner || __builtin_popcountll(~keep) > 2)
        return put_kept(to, respell(text, delimiter), keep);
    put_respelt(to, text, delimiter);
    if (~keep) {
        size_t first = _tzcnt_u64(~keep), second = _tzcnt_u64(_blsr_u64(~keep));
        put_respelt(to + first, text + first + 1, delimiter);
        put_respelt(to + second - 1, text + second + 1, delimiter); /* past the block, if there is no second */
    }
    return to + __builtin_popcountll(keep);
}
#else
ALWAYS_INLINE char *put_stripped(char *to, const char *text, char delimiter, uint64_t keep, bool)
{
    vector bytes = vector_load(text);
    uint64_t delimiters = vector_equal(bytes, delimiter) & ~vector_equal(bytes, '\n'),
             returns = vector_equal(bytes, '\r');
    return put_kept(to, replace_bytes(replace_bytes(bytes, delimiters, ','), returns, '\n'), keep);
}
#endif

ALWAYS_INLINE bool strip_block(struct stripping *state, const char *text, size_t left, bool with_quotes)
{
    uint64_t valid = mask_first(left);
    vector bytes = vector_load(text);
    uint64_t delimiters = vector_equal(bytes, state->delimiter), quotes = vector_equal(bytes, '"') & valid;
    uint64_t newlines = vector_equal(bytes, '\n'), returns = vector_equal(bytes, '\r');
    uint64_t separators = delimiters | newlines | returns, faults = vector_equal(bytes, ',') & ~delimiters;
    if (with_quotes) {
        uint64_t inside = mask_prefix_xor(quotes) ^ state->inside;
        state->inside = (uint64_t)((int64_t)inside >> 63);
        faults |= (inside & (separators | (quotes & ~shift_in(separators, &state->after_separator)))) |
                  (shift_in(quotes & ~inside, &state->after_closing) & ~separators);
    }
    if (unlikely((with_quotes ? faults : faults | quotes) & valid))
        return false;
    uint64_t drop = (with_quotes ? quotes : 0) | (newlines & shift_in(returns, &state->after_return));
    state->to = put_stripped(state->to, text, state->delimiter, valid & ~drop, !with_quotes && left >= 192);
    return true;
}

ALWAYS_INLINE char *strip_blocks(const char *text, size_t size, char delimiter, char *to, bool with_quotes)
{
    struct stripping state = {to, delimiter, .after_separator = 1};
    size_t at = 0;
    for (; at + 192 <= size; at += 64)
        if (!strip_block(&state, text + at, 192, with_quotes))
            return nullptr;
    for (; at < size; at += 64)
        if (!strip_block(&state, text + at, MIN(size - at, 64), with_quotes))
            return nullptr;
    return state.to;
}

char *SIMD_NAME(csv_strip)(const char *text, size_t size, const struct csv_rewrite *rewrite, char *to)
{
    if (rewrite->padded || rewrite->trailing || text[size - 1] != '\n')
        return nullptr;
    char *end = strip_blocks(text, size, rewrite->delimiter, to, false);
    return end || !rewrite->quotes ? end : strip_blocks(text, size, rewrite->delimiter, to, true);
}
