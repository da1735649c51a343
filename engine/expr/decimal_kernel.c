/* Each cell's last 8 or 16 bytes are fetched into a lane or two, so that its last digit is the top byte. Then all lanes
 * at once lose the bytes before the cell, close the gap of the point, and fold their digits into a value. */
#include "engine/expr/decimal_kernel.h"

#include "engine/expr/lanes.h"
#include "engine/expr/values.h"

#define BLOCK 128

/* Eight bytes of a cell. Marks are all ones in the bytes that they stand for. */
struct word {
    lanes digits, point, minus, strange;
};

/* Keeps the top `size` bytes: none if it is below 1, and all if above 8. */
ALWAYS_INLINE struct word classify(lanes bytes, signed_lanes size)
{
    lanes dropped = (lanes)((8 - size) & (size < 8));
    lanes kept = (lanes)(size > 0) << (8 * dropped & 63);
    byte_lanes text = (byte_lanes)(bytes & kept), figures = text - '0';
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
    lanes after = (~in_low & EVERY_BYTE(1)) + (~in_high & EVERY_BYTE(1));
    after += after >> 32;
    after += after >> 16;
    return (after + (after >> 8)) & 0xff & (lanes)(in_high != 0);
}

struct block {
    uint64_t low[BLOCK], high[BLOCK];
    int64_t sizes[BLOCK];
};

ALWAYS_INLINE bool convert(const struct block *block, uint32_t count, bool wide, int64_t *digits, int64_t *scales)
{
    lanes irregular = {0};
    for (uint32_t i = 0; i < count; i += LANES) {
        signed_lanes size = *(const signed_lanes *)&block->sizes[i];
        struct word low = classify(*(const lanes *)&block->low[i], size), high = {0};
        if (wide)
            high = classify(*(const lanes *)&block->high[i], size - 8);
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
    }
    return !lanes_any(irregular);
}

ALWAYS_INLINE uint32_t fetch(struct block *block, const struct chunk *chunk, uint32_t field, const uint32_t *rows,
                             uint32_t count, bool wide)
{
    const uint32_t *bounds = chunk->bounds + field;
    const char *text = chunk->text;
    size_t width = chunk->width;
    uint32_t sizes = 0;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t *bound = bounds + rows[i] * width;
        uint32_t size = bound[1] - bound[0] - 1;
        block->low[i] = load64(text + bound[1] - 9);
        if (wide)
            block->high[i] = load64(text + bound[1] - 17);
        block->sizes[i] = size;
        sizes = MAX(sizes, size);
    }
    for (uint32_t i = count; i % LANES; i++) {
        block->low[i] = block->high[i] = EVERY_BYTE('0');
        block->sizes[i] = 1;
    }
    return sizes;
}

bool SIMD_NAME(read_decimals)(const struct chunk *chunk, uint32_t field, const uint32_t *rows, uint32_t count,
                              int64_t *digits, int64_t *scales)
{
    struct block block;
    bool regular = true, wide = scales;
    for (uint32_t done = 0; done < count; done += BLOCK) {
        uint32_t step = MIN(BLOCK, count - done);
        wide = wide || fetch(&block, chunk, field, rows + done, step, false) > 8;
        if (wide)
            fetch(&block, chunk, field, rows + done, step, true);
        if (scales)
            regular &= convert(&block, step, true, digits + done, scales + done);
        else if (wide)
            regular &= convert(&block, step, true, digits + done, NULL);
        else
            regular &= convert(&block, step, false, digits + done, NULL);
    }
    return regular;
}
