#include "engine/ops/keyed/lanes_kernel.h"

#include "engine/base/vector.h"

ALWAYS_INLINE void lanes_of_some(const uint64_t *restrict codes, const uint8_t *restrict blank, uint32_t count,
                                 uint32_t bits, uint8_t *restrict lanes)
{
    for (uint32_t i = 0; i < count; i++)
        lanes[i] = (uint8_t)(hash_shard(codes[i], bits) | -blank[i]);
}

void SIMD_NAME(lanes_of_keys)(const struct key_batch *keys, uint32_t bits, uint8_t *lanes)
{
    enum { STEP = 64 }; /* the compiler turns a loop of a fixed length into vector code */
    uint32_t row = 0;
    for (; row + STEP <= keys->count; row += STEP)
        lanes_of_some(keys->codes + row, keys->blank + row, STEP, bits, lanes + row);
    lanes_of_some(keys->codes + row, keys->blank + row, keys->count - row, bits, lanes + row);
}

uint32_t SIMD_NAME(list_equal_bytes)(const uint8_t *bytes, uint32_t count, uint8_t value, uint32_t *rows)
{
    uint32_t *to = rows;
    for (uint32_t row = 0; row < count; row += 64)
        to = mask_positions(to, vector_equal(vector_load(bytes + row), (char)value) & mask_first(count - row), row);
    return (uint32_t)(to - rows);
}
