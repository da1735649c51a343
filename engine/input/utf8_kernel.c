/* UTF-8 as RFC 3629 has it: each lead byte says which of the bytes after it must be continuations, and exactly
 * those must be. Four lead bytes also narrow their second byte, to rule out overlong forms, surrogates and code
 * points past U+10FFFF. */
#include "engine/base/vector.h"
#include "engine/input/utf8.h"

ALWAYS_INLINE uint64_t bad_second_bytes(vector bytes, vector next)
{
    uint64_t below_90 = vector_between(next, 0x80, 0x8f), below_a0 = vector_between(next, 0x80, 0x9f);
    return (vector_equal(bytes, '\xe0') & below_a0) | (vector_equal(bytes, '\xed') & ~below_a0) |
           (vector_equal(bytes, '\xf0') & below_90) | (vector_equal(bytes, '\xf4') & ~below_90);
}

bool SIMD_NAME(utf8_check)(const char *text, size_t size)
{
    uint64_t owed = 0, bad = 0;
    for (size_t at = 0; at < size; at += 64) {
        vector bytes = vector_load(text + at);
        uint64_t high = vector_high(bytes) & mask_first(size - at);
        if (!(high | owed))
            continue;
        uint64_t follows = vector_between(bytes, 0x80, 0xbf) & high, leads = vector_between(bytes, 0xc2, 0xf4) & high;
        uint64_t of_three = vector_between(bytes, 0xe0, 0xf4) & high, expected = owed | leads << 1;
        owed = leads >> 63;
        if (of_three) {
            uint64_t of_four = vector_between(bytes, 0xf0, 0xf4) & high;
            expected |= of_three << 2 | of_four << 3;
            owed |= of_three >> 62 | of_four >> 61;
            bad |= bad_second_bytes(bytes, vector_load(text + at + 1)) & high;
        }
        bad |= (expected ^ follows) | (high & ~(follows | leads));
    }
    return !(bad | owed);
}
