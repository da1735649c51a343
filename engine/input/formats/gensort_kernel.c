#include "engine/input/formats/gensort_kernel.h"

#include "engine/base/vector.h"

#define SECOND_LOAD (GENSORT_RECORD - 64) /* two vectors cover a record, and overlap within its value */

ALWAYS_INLINE uint64_t separators_in(vector bytes)
{
    return vector_equal(bytes, ',') | vector_equal(bytes, '\r') | vector_equal(bytes, '\n');
}

ALWAYS_INLINE char *put_cell(char *to, struct span value, bool has_quotes, bool has_separators, char after)
{
    if (unlikely(has_quotes)) {
        to = cell_encode(to, value);
    } else {
        *to = '"';
        to = copy_over(to + has_separators, value.data, value.size);
        *to = '"';
        to += has_separators;
    }
    *to = after;
    return to + 1;
}

char *SIMD_NAME(gensort_to_rows)(char *to, const char *records, size_t count, bool *binary)
{
    uint64_t key = mask_first(GENSORT_KEY), text = UINT64_MAX;
    for (const char *record = records; count--; record += GENSORT_RECORD) {
        vector front = vector_load(record), back = vector_load(record + SECOND_LOAD);
        uint64_t quotes = vector_equal(front, '"'), separators = separators_in(front);
        text &= vector_between(front, 1, 0x7f) & vector_between(back, 1, 0x7f);
        to = put_cell(to, (struct span){record, GENSORT_KEY}, quotes & key, separators & key, ',');
        to = put_cell(to, (struct span){record + GENSORT_KEY, GENSORT_RECORD - GENSORT_KEY},
                      (quotes & ~key) | vector_equal(back, '"'), (separators & ~key) | separators_in(back), '\n');
    }
    *binary = text != UINT64_MAX;
    return to;
}
