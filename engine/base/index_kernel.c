#include "engine/base/index_kernel.h"

#include "engine/base/vector.h"

size_t SIMD_NAME(index_cells)(const char *text, size_t size, uint32_t *bounds, size_t most)
{
    uint32_t *next = bounds;
    uint64_t inside = 0; /* all ones while a quoted cell runs on into the next block */
    for (size_t offset = 0; offset < size; offset += 64) {
        vector bytes = vector_load(text + offset);
        uint64_t quotes = vector_equal(bytes, '"');
        uint64_t ends = (vector_equal(bytes, ',') | vector_equal(bytes, '\n')) & mask_first(size - offset);
        if (quotes | inside) {
            uint64_t quoted = mask_prefix_xor(quotes) ^ inside;
            ends &= ~quoted;
            inside = -(quoted >> 63);
        }
        if (unlikely((size_t)(next - bounds) + (size_t)__builtin_popcountll(ends) > most))
            return SIZE_MAX;
        next = mask_positions(next, ends, (uint32_t)offset + 1);
    }
    return (size_t)(next - bounds);
}
