#include "views/expect/empty_kernel.h"

#include "engine/base/vector.h"

bool SIMD_NAME(may_have_empty_cell)(const char *text, size_t size)
{
    uint64_t starts_cell = 1; /* whether the next block's first byte does */
    for (size_t offset = 0; offset < size; offset += 64) {
        vector bytes = vector_load(text + offset);
        uint64_t ends = vector_equal(bytes, ',') | vector_equal(bytes, '\n');
        if (ends & (ends << 1 | starts_cell) & mask_first(size - offset))
            return true;
        starts_cell = ends >> 63;
    }
    return false;
}
