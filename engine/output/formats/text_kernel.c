#include "engine/output/formats/text_kernel.h"

#include "engine/base/vector.h"

bool SIMD_NAME(text_may_start_null)(const char *text, size_t size)
{
    uint64_t carry = 1;
    for (size_t at = 0; at < size; at += 64) {
        vector bytes = vector_load(text + at);
        uint64_t ends = vector_equal(bytes, '\n'), nulls = (ends << 1 | carry) & (ends | vector_equal(bytes, ','));
        if (unlikely(nulls) && (nulls & mask_first(size - at)))
            return true;
        carry = ends >> 63;
    }
    return false;
}

bool SIMD_NAME(text_needs_escapes)(const char *text, size_t size)
{
    for (size_t at = 0; at < size; at += 64) {
        vector bytes = vector_load(text + at);
        uint64_t special = (vector_between(bytes, 0, 0x1f) & ~vector_equal(bytes, '\n')) | vector_equal(bytes, '\\');
        if (unlikely(special) && (special & mask_first(size - at)))
            return true;
    }
    return false;
}

void SIMD_NAME(text_replace_commas)(char *text, size_t size, char delimiter)
{
    for (char *step = text; step < text + size; step += 64)
        for (int i = 0; i < 64; i++) /* the compiler makes this one compare and one blend */
            step[i] = step[i] == ',' ? delimiter : step[i];
}
