/* Each cell's last 8 or 16 bytes are fetched into a lane or two, so that its last digit is the top byte. Then all lanes
 * at once lose the bytes before the cell, close the gap of the point, and fold their digits into a value. */
#include "engine/expr/decimal_kernel.h"

#include "engine/expr/fetch.h"
#include "engine/expr/words.h"

/* Eight bytes of a cell. Marks are all ones in the bytes that they stand for. */
struct word {
    lanes digits, point, minus, strange;
};

ALWAYS_INLINE struct word classify(const struct fetched *block, size_t i, size_t word)
{
    lanes kept = fetched_mask(fetched_sizes(block, i), word);
    byte_lanes text = (byte_lanes)(fetched_word(block, i, word) & kept), figures = text - '0';
    lanes is_digit = (lanes)(figures < 10), point = (lanes)(text == '.'), minus = (lanes)(text == '-');
    return (struct word){(lanes)figures & is_digit, point, minus, kept & ~(is_digit | point | minus)};
}

ALWAYS_INLINE lanes fold_digits(lanes digits)
{
    quarter_lanes pairs = (quarter_lanes)digits * (1 + (10 << 8)) >> 8;
    lanes fours = (lanes)((half_lanes)pairs * (1 + (100 << 16)) >> 16);
    return (lanes)((half_lanes)(fours & UINT32_MAX) * 10000) + (fours >> 32);
}

/* The bytes up to the point, and the point itself. */
ALWAYS_INLINE lanes through_point(lanes point)
{
    return (point | (point - 1)) & (lanes)(point != 0);
}

/* Moves the digits before the point up over it, and returns how many follow it. */
ALWAYS_INLINE lanes close_gap(struct word *high, struct word *low)
{
    lanes in_low = through_point(low->point), in_high = through_point(high->point) | (lanes)(low->point != 0);
    low->digits = (low->digits & ~in_low) | ((low->digits << 8 | high->digits >> 56) & in_low);
    high->digits = (high->digits & ~in_high) | (high->digits << 8 & in_high);
    lanes after = (~in_low & WORD_ONES) + (~in_high & WORD_ONES);
    after += after >> 32;
    after += after >> 16;
    return (after + (after >> 8)) & 0xff & (lanes)(in_high != 0);
}

/* Returns whether every cell was read. *too_long says that it must be done again, `wide`. */
ALWAYS_INLINE bool convert(const struct cells *cells, size_t first, size_t count, bool wide, int64_t *digits,
                           int64_t *scales, bool *too_long)
{
    struct fetched block;
    lanes irregular = {}, long_ones = {};
    fetch(&block, cells, first, count, wide ? 2 : 1);
    for (size_t i = 0; i < count; i += LANES) {
        signed_lanes size = fetched_sizes(&block, i);
        struct word low = classify(&block, i, 0), high = {};
        if (wide)
            high = classify(&block, i, 1);
        lanes strange = low.strange | high.strange;
        if (scales)
            *(lanes *)&scales[i] = close_gap(&high, &low);
        else
            strange |= low.point | high.point;
        lanes value = fold_digits(low.digits), negative = (lanes)((low.minus | high.minus) != 0);
        if (wide)
            value += fold_digits(high.digits) * 100000000;
        lanes other = (lanes)((strange != 0) | (size > 16)), unread = other | (lanes)(size == 0);
        *(lanes *)&digits[i] =
            (((value ^ negative) - negative) & ~unread) | (((uint64_t)DECIMAL_NULL - other) & unread);
        irregular |= unread;
        long_ones |= (lanes)(size > 8);
    }
    *too_long = !wide && lanes_any(long_ones);
    return !lanes_any(irregular);
}

bool SIMD_NAME(read_decimals)(const struct cells *cells, int64_t *digits, int64_t *scales)
{
    bool regular = true, wide = false;
    for (size_t first = 0; first < cells->count; first += FETCH_BLOCK) {
        size_t count = MIN(FETCH_BLOCK, cells->count - first);
        bool read = false, too_long = false;
        if (scales)
            read = convert(cells, first, count, true, digits + first, scales + first, &too_long);
        else if (!wide)
            read = convert(cells, first, count, false, digits + first, nullptr, &too_long);
        if ((wide |= too_long))
            read = convert(cells, first, count, true, digits + first, nullptr, &too_long);
        regular &= read;
    }
    return regular;
}
