/* Both kernels first copy the start of each cell into a slot of fixed size, so that one vector holds many cells.
 * A cell's length is never needed: its separator is copied with it. */
#include "engine/value/plain_kernel.h"

#include "engine/base/vector.h"

static char separator_of(const struct sifting *sifting)
{
    return sifting->field + 1 == sifting->chunk->width ? '\n' : ',';
}

static const uint32_t *first_bound(const struct sifting *sifting)
{
    return sifting->chunk->bounds + (size_t)sifting->first_row * sifting->chunk->width + sifting->field;
}

/* Each mask covers 64 / slot cells, and arithmetic on it works on all of them at once. Setting every slot's top bit
 * before subtracting keeps a borrow inside its slot. */
ALWAYS_INLINE void sift_slots(struct sifting *sifting, const unsigned slot, bool any_length)
{
    alignas(64) char slots[SIFT_ROWS * 32 + 64];
    const char *text = sifting->chunk->text;
    const uint32_t *bound = first_bound(sifting);
    const size_t width = sifting->chunk->width, size = (size_t)sifting->rows * slot;
    const char separator = separator_of(sifting);
#pragma GCC unroll 8
    for (size_t at = 0; at < size; at += slot, bound += width)
        memcpy(slots + at, text + *bound, slot);
    memset(slots + size, separator, 64);

    const uint64_t low = UINT64_MAX / mask_first(slot), top = low << (slot - 1);
    uint64_t points = 0, only_points = 0;
    uint32_t plain = 0;
    for (size_t at = 0; at < size; at += 64) {
        vector bytes = vector_load(slots + at);
        uint64_t separators = vector_equal(bytes, separator), digits = vector_between(bytes, '0', '9');
        uint64_t inside = ((separators | top) - low) & ~(separators | top), end = inside + low;
        uint64_t sign = vector_equal(bytes, '-') & low, lead = low + sign;
        uint64_t after_zero = (vector_equal(bytes, '0') & lead) << 1;
        uint64_t bad = (end & ~separators) | (sign << 1 & ~digits) | (after_zero & (digits | (end & sign << 2)));
        uint64_t others = inside & ~(digits | sign), point = 0;
        if (others) {
            point = vector_equal(bytes, '.') & inside;
            bad |= (others & ~point) | (point & (low | ((point | top) - low))) | (point << 1 & ~digits);
        }
        if (slot == 32) { /* a 19th digit, unless a point comes before it */
            uint64_t after_point = ~(((point | top) - low) ^ (point | top)) | point;
            bad |= inside & ((lead << 18 & ~after_point) | (any_length ? 0 : lead << 19));
        }
        while (unlikely(bad)) {
            unsigned cell = (unsigned)__builtin_ctzll(bad) / slot;
            uint64_t keep = ~(mask_first(slot) << cell * slot);
            sifting->doubts[sifting->doubtful++] = (uint16_t)(at / slot + cell);
            bad &= keep;
            inside &= keep;
            point &= keep;
        }
        plain += (uint32_t)__builtin_popcountll(inside & low);
        if (point && !only_points) {
            uint64_t before_group = (end & ~(low * 15)) >> 4 & lead * 14 & ~after_zero;
            points |= point;
            only_points = point & ~before_group;
        }
    }
    sifting->plain = plain;
    sifting->point = points != 0;
    sifting->only_point = only_points != 0;
}

void SIMD_NAME(sift_numbers)(struct sifting *sifting, unsigned slot, bool any_length)
{
    if (slot == 8)
        sift_slots(sifting, 8, false);
    else if (slot == 16)
        sift_slots(sifting, 16, false);
    else
        sift_slots(sifting, 32, any_length);
}

#if defined(SIMD_WITH_AVX512)
#define LANES 16
#elif defined(SIMD_WITH_AVX2)
#define LANES 8
#else
#define LANES 4
#endif
typedef int32_t lanes __attribute__((vector_size(4 * LANES), may_alias));
typedef uint32_t words __attribute__((vector_size(4 * LANES), may_alias));

/* From four bytes less '0' in each: bits that are set only where one of them was no digit. */
ALWAYS_INLINE words not_digits(words values)
{
    return (values | (values + 0x06060606)) & 0xf0f0f0f0;
}

/* The two digits in the middle of each lane. */
ALWAYS_INLINE lanes middle_value(words values)
{
    words tens = values >> 8 & 0xff;
    return (lanes)((tens << 3) + (tens << 1) + (values >> 16 & 0xff));
}

void SIMD_NAME(sift_dates)(struct sifting *sifting)
{
    /* YYYY, -MM- and -DD with its separator. */
    uint32_t years[SIFT_ROWS + LANES] CACHE_ALIGNED, months[SIFT_ROWS + LANES] CACHE_ALIGNED;
    uint32_t days[SIFT_ROWS + LANES] CACHE_ALIGNED;
    int32_t verdicts[SIFT_ROWS] CACHE_ALIGNED;
    const char *text = sifting->chunk->text;
    const uint32_t *bound = first_bound(sifting);
    const size_t width = sifting->chunk->width, rows = sifting->rows;
    const uint32_t separator = (uint32_t)separator_of(sifting);
#pragma GCC unroll 4
    for (size_t row = 0; row < rows; row++, bound += width) {
        const char *cell = text + *bound;
        years[row] = load32(cell);
        months[row] = load32(cell + 4);
        days[row] = load32(cell + 7);
    }
    for (size_t row = rows; row % LANES; row++)
        years[row] = months[row] = days[row] = separator;

    lanes plain = {}, any_doubt = {};
    for (size_t row = 0; row < rows; row += LANES) {
        words year = *(words *)(years + row), month = *(words *)(months + row) ^ 0x2d30302d;
        words day = *(words *)(days + row) ^ (separator << 24 | 0x30302d);
        words misspelt =
            not_digits(year ^ 0x30303030) | not_digits(month) | not_digits(day) | ((month | day) & 0xff0000ff);
        lanes month_value = middle_value(month), day_value = middle_value(day);
        /* 29 February is left in doubt. */
        lanes last_day = 30 + ((month_value + (month_value >> 3)) & 1) - ((month_value == 2) & 2);
        lanes good =
            (misspelt == 0) & (month_value > 0) & (month_value < 13) & (day_value > 0) & (day_value <= last_day);
        lanes doubt = ~good & ((year & 0xff) != separator);
        *(lanes *)(verdicts + row) = doubt;
        plain -= good;
        any_doubt |= doubt;
    }
    bool doubts = false;
    for (int i = 0; i < LANES; i++) {
        sifting->plain += (uint32_t)plain[i];
        doubts |= any_doubt[i] != 0;
    }
    for (size_t row = 0; doubts && row < rows; row++) {
        sifting->doubts[sifting->doubtful] = (uint16_t)row;
        sifting->doubtful += verdicts[row] != 0;
    }
}
