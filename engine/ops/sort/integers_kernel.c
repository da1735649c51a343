/* The vector forms hold an integer as 16 bytes of text that end with its last digit: one at a time with AVX2, and
 * eight at a time with AVX-512. Nulls and longer integers go the plain way. */
#include "engine/ops/sort/integers_kernel.h"

#include "engine/base/vector.h"
#include "engine/value/number.h"

#ifdef SIMD_WITH_AVX2
#define SHORT_LIMIT UINT64_C(1000000000000000)
#define COUNTING _mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)

/* A cell of 1 to 16 bytes. A minus sign counts as a zero. */
ALWAYS_INLINE uint64_t read_short(struct span cell)
{
    __m128i digits = _mm_subs_epu8(_mm_loadu_si128((const void *)(cell.data + cell.size - 16)), _mm_set1_epi8('0'));
    digits = _mm_and_si128(digits, _mm_cmpgt_epi8(COUNTING, _mm_set1_epi8((char)(15 - cell.size))));
    __m128i fours = _mm_madd_epi16(_mm_maddubs_epi16(digits, _mm_set1_epi16(0x010a)), _mm_set1_epi32(0x10064));
    uint64_t halves =
        (uint64_t)_mm_cvtsi128_si64(_mm_madd_epi16(_mm_packus_epi32(fours, fours), _mm_set1_epi32(0x12710)));
    uint64_t value = (halves & UINT32_MAX) * 100000000 + (halves >> 32), sign = -(uint64_t)(cell.data[0] == '-');
    return (value ^ sign) - sign;
}

/* A value of up to 15 digits, and a line end. Each step splits every group of digits in two. */
ALWAYS_INLINE char *print_short(char *to, int64_t value)
{
    uint64_t size = (uint64_t)(value < 0 ? -value : value);
    __m128i groups = _mm_set_epi64x((int64_t)(size % 10000000 * 10), (int64_t)(size / 10000000));
    __m128i high = _mm_srli_epi64(_mm_mul_epu32(groups, _mm_set1_epi64x(3518437209)), 45);
    groups = _mm_or_si128(high, _mm_slli_epi64(_mm_sub_epi64(groups, _mm_mul_epu32(high, _mm_set1_epi64x(10000))), 32));
    high = _mm_srli_epi16(_mm_mulhi_epu16(groups, _mm_set1_epi16(5243)), 3);
    groups = _mm_or_si128(high, _mm_slli_epi32(_mm_sub_epi16(groups, _mm_mullo_epi16(high, _mm_set1_epi16(100))), 16));
    high = _mm_mulhi_epu16(groups, _mm_set1_epi16(6554));
    groups = _mm_or_si128(high, _mm_slli_epi16(_mm_sub_epi16(groups, _mm_mullo_epi16(high, _mm_set1_epi16(10))), 8));
    unsigned zeros = _tzcnt_u32((unsigned)_mm_movemask_epi8(_mm_cmpgt_epi8(groups, _mm_setzero_si128())) | 0x4000);
    __m128i text = _mm_add_epi8(groups, _mm_set_epi64x(0x0a30303030303030, 0x3030303030303030));
    *to = '-';
    to += value < 0;
    _mm_storeu_si128((void *)to, _mm_shuffle_epi8(text, _mm_add_epi8(COUNTING, _mm_set1_epi8((char)zeros))));
    return to + 16 - zeros;
}
#endif

ALWAYS_INLINE uint64_t read_one(const char *text, const uint32_t *bound, uint64_t turn, uint64_t null)
{
    struct span cell = {text + bound[0], bound[1] - bound[0] - 1};
#ifdef SIMD_WITH_AVX2
    if (likely(cell.size - 1 < 16))
        return read_short(cell) ^ turn;
#endif
    return likely(cell.size) ? (uint64_t)integer_parse_plain(cell) ^ turn : null;
}

ALWAYS_INLINE char *print_one(char *to, uint64_t item, uint64_t turn)
{
#ifdef SIMD_WITH_AVX2
    if (likely((item ^ turn) + SHORT_LIMIT - 1 < 2 * SHORT_LIMIT - 1))
        return print_short(to, (int64_t)(item ^ turn));
#endif
    if (likely(!integer_is_null(item)))
        to = integer_print(to, (int64_t)(item ^ turn));
    *to = '\n';
    return to + 1;
}

#ifdef SIMD_WITH_AVX512
#define EACH_LANE(bits) ((uint64_t)(bits) * 0x0001000100010001)

/* Reads four cells, `step` bounds apart, into halves of eight digits: the low, the high, and two unused.
 * Notes which lanes are negative, and which hold no cell of 1 to 15 bytes. */
ALWAYS_INLINE __m512i read_four(const char *text, const uint32_t *bound, size_t step, uint64_t *negative, bool *odd)
{
    text -= 17;
    __m512i bytes = _mm512_castsi128_si512(_mm_loadu_si128((const void *)(text + bound[1])));
    bytes = _mm512_inserti32x4(bytes, _mm_loadu_si128((const void *)(text + bound[step + 1])), 1);
    bytes = _mm512_inserti32x4(bytes, _mm_loadu_si128((const void *)(text + bound[2 * step + 1])), 2);
    bytes = _mm512_inserti32x4(bytes, _mm_loadu_si128((const void *)(text + bound[3 * step + 1])), 3);
    /* Turned round, a cell is all that comes before the first separator, which is below '-'. */
    bytes = _mm512_shuffle_epi8(bytes, _mm512_set4_epi32(0x00010203, 0x04050607, 0x08090a0b, 0x0c0d0e0f));
    uint64_t separators = _mm512_cmplt_epu8_mask(bytes, _mm512_set1_epi8('-'));
    uint64_t stops = separators | EACH_LANE(0x8000), inside = (stops - EACH_LANE(1)) & ~stops;
    uint64_t cut = (inside + EACH_LANE(1)) & EACH_LANE(0x8000) & ~separators;
    *odd |= cut | (separators & EACH_LANE(1));
    uint64_t signs = _mm512_mask_cmpeq_epi8_mask(inside, bytes, _mm512_set1_epi8('-'));
    *negative = _pext_u64(signs + EACH_LANE(0x7fff), EACH_LANE(0x8000));
    __m512i digits = _mm512_maskz_subs_epu8(inside, bytes, _mm512_set1_epi8('0'));
    __m512i fours =
        _mm512_madd_epi16(_mm512_maddubs_epi16(digits, _mm512_set1_epi16(0x0a01)), _mm512_set1_epi32(0x640001));
    return _mm512_madd_epi16(_mm512_packus_epi32(fours, fours), _mm512_set1_epi32(10000 << 16 | 1));
}

ALWAYS_INLINE bool read_eight(const char *text, const uint32_t *bound, size_t step, uint64_t turn, __m512i *items)
{
    uint64_t negative[2];
    bool odd = false;
    __m512i first = read_four(text, bound, step, &negative[0], &odd);
    __m512i second = read_four(text, bound + 4 * step, step, &negative[1], &odd);
    __m512i halves = _mm512_permutex2var_epi64(first, _mm512_setr_epi64(0, 2, 4, 6, 8, 10, 12, 14), second);
    __m512i values = _mm512_add_epi64(_mm512_mul_epu32(_mm512_srli_epi64(halves, 32), _mm512_set1_epi64(100000000)),
                                      _mm512_maskz_mov_epi32(0x5555, halves));
    values = _mm512_mask_sub_epi64(values, (__mmask8)(negative[0] | negative[1] << 4), _mm512_setzero_si512(), values);
    *items = _mm512_xor_si512(values, _mm512_set1_epi64((int64_t)turn));
    return !odd;
}

/* Each value below 10^8 as eight digits, from 0 to 9, in the order of text. */
ALWAYS_INLINE __m512i spread_digits(__m512i values)
{
    __m512i high = _mm512_srli_epi64(_mm512_mul_epu32(values, _mm512_set1_epi64(3518437209)), 45);
    __m512i low = _mm512_sub_epi64(values, _mm512_mul_epu32(high, _mm512_set1_epi64(10000)));
    values = _mm512_or_si512(high, _mm512_slli_epi64(low, 32));
    high = _mm512_srli_epi16(_mm512_mulhi_epu16(values, _mm512_set1_epi16(5243)), 3);
    low = _mm512_sub_epi16(values, _mm512_mullo_epi16(high, _mm512_set1_epi16(100)));
    values = _mm512_or_si512(high, _mm512_slli_epi32(low, 16));
    high = _mm512_mulhi_epu16(values, _mm512_set1_epi16(6554));
    low = _mm512_sub_epi16(values, _mm512_mullo_epi16(high, _mm512_set1_epi16(10)));
    return _mm512_or_si512(high, _mm512_slli_epi16(low, 8));
}

/* Each lane has a place for the sign, 14 digits and a place for the line end. */
ALWAYS_INLINE char *print_four(char *to, __m512i digits, unsigned negative)
{
    uint64_t shown = _mm512_test_epi8_mask(digits, digits) | EACH_LANE(0x4000);
    uint64_t kept = ~((shown - EACH_LANE(1)) & ~shown) | _pdep_u64(negative, EACH_LANE(1));
    __m512i text = _mm512_add_epi8(digits, _mm512_set4_epi32(0x0a303030, 0x30303030, 0x30303030, 0x3030302d));
    _mm512_storeu_si512(to, _mm512_maskz_compress_epi8(kept, text));
    return to + __builtin_popcountll(kept);
}

/* Returns nullptr if one has more than 14 digits, as a null's item has. */
ALWAYS_INLINE char *print_eight(char *to, const uint64_t *items, uint64_t turn)
{
    __m512i values = _mm512_xor_si512(_mm512_loadu_si512(items), _mm512_set1_epi64((int64_t)turn));
    unsigned negative = _mm512_movepi64_mask(values);
    values = _mm512_abs_epi64(values);
    if (_mm512_cmpge_epu64_mask(values, _mm512_set1_epi64(100000000000000)))
        return nullptr;
    /* The half keeps the product's rounding from crossing a whole number. */
    __m512d quotient =
        _mm512_mul_pd(_mm512_add_pd(_mm512_cvtepu64_pd(values), _mm512_set1_pd(0.5)), _mm512_set1_pd(1e-7));
    __m512i high = _mm512_cvttpd_epu64(quotient);
    __m512i low = _mm512_sub_epi64(values, _mm512_mul_epu32(high, _mm512_set1_epi64(10000000)));
    high = spread_digits(high);
    low = spread_digits(_mm512_mul_epu32(low, _mm512_set1_epi64(10)));
    to = print_four(to, _mm512_permutex2var_epi64(high, _mm512_setr_epi64(0, 8, 1, 9, 2, 10, 3, 11), low), negative);
    return print_four(to, _mm512_permutex2var_epi64(high, _mm512_setr_epi64(4, 12, 5, 13, 6, 14, 7, 15), low),
                      negative >> 4);
}
#endif

struct integer_bounds SIMD_NAME(integers_read)(const struct chunk *chunk, uint32_t field, const struct key_part *part,
                                               uint32_t first, uint32_t count, uint64_t *items)
{
    uint64_t turn = integer_turn(part->descending), null = part->nulls_first ? INTEGER_NULL_FIRST : INTEGER_NULL_LAST;
    struct integer_bounds bounds = {UINT64_MAX, 0};
    const char *text = chunk->text;
    size_t step = chunk->width;
    const uint32_t *bound = chunk->bounds + first * step + field;
    for (size_t done = 0; done < count;) {
#ifdef SIMD_WITH_AVX512
        __m512i least = _mm512_set1_epi64((int64_t)bounds.least), most = _mm512_set1_epi64((int64_t)bounds.most), eight;
        /* The chunk's first cell has no separator before it. */
        for (; done && done + 8 <= count && read_eight(text, bound + done * step, step, turn, &eight); done += 8) {
            _mm512_storeu_si512(items + done, eight);
            least = _mm512_min_epu64(least, eight);
            most = _mm512_max_epu64(most, eight);
        }
        bounds = (struct integer_bounds){_mm512_reduce_min_epu64(least), _mm512_reduce_max_epu64(most)};
#endif
        for (size_t end = MIN(done + 16, count); done < end; done++) {
            items[done] = read_one(text, bound + done * step, turn, null);
            bounds.least = MIN(bounds.least, items[done]);
            bounds.most = MAX(bounds.most, items[done]);
        }
    }
    return bounds;
}

char *SIMD_NAME(integers_print)(char *to, const uint64_t *items, size_t count, uint64_t turn)
{
    for (size_t done = 0; done < count;) {
#ifdef SIMD_WITH_AVX512
        for (char *end; done + 8 <= count && (end = print_eight(to, items + done, turn)); done += 8)
            to = end;
#endif
        for (size_t end = MIN(done + 16, count); done < end; done++)
            to = print_one(to, items[done], turn);
    }
    return to;
}

/* The fixed inner loops below are for the compiler to turn into vectors. */
void SIMD_NAME(integers_narrow)(const uint64_t *restrict items, size_t count, uint64_t base, uint32_t *restrict handles)
{
    size_t done = 0;
    for (; done + 16 <= count; done += 16)
        for (size_t i = 0; i < 16; i++)
            handles[done + i] = (uint32_t)(items[done + i] - base);
    for (; done < count; done++)
        handles[done] = (uint32_t)(items[done] - base);
}

void SIMD_NAME(integers_widen)(const uint32_t *restrict handles, size_t count, uint64_t base, uint64_t *restrict items)
{
    size_t done = 0;
    for (; done + 16 <= count; done += 16)
        for (size_t i = 0; i < 16; i++)
            items[done + i] = base + handles[done + i];
    for (; done < count; done++)
        items[done] = base + handles[done];
}
