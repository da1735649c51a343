/* A row as the sort holds it, in memory and on disk: a header, its key, its ordinal, and its text.
 *
 * The ordinal is the row's place in the input. It counts as the end of the key, which makes the sort stable however
 * rows are spread over workers and runs, and means that no two records are equal or a prefix of one another. So a
 * comparison meets a difference before it meets either record's end, and a hot key splits like any other. */
#ifndef ROWFS_SORT_RECORD_H
#define ROWFS_SORT_RECORD_H
#include "engine/value/key_inline.h"

#define RECORD_HEADER 8
#define RECORD_ORDINAL 8
#define RECORD_OVERHEAD (RECORD_HEADER + RECORD_ORDINAL)

/* A batch holds records by address, in the words that also hold integers. */
ALWAYS_INLINE char *record_of(uint64_t item)
{
    return (char *)(uintptr_t)item;
}

ALWAYS_INLINE void record_set_sizes(char *record, size_t key_size, size_t row_size)
{
    store64(record, key_size | (uint64_t)row_size << 32);
}

ALWAYS_INLINE struct span record_key(const char *record)
{
    return (struct span){record + RECORD_HEADER, load32(record)};
}

ALWAYS_INLINE struct span record_row(const char *record)
{
    return (struct span){record + RECORD_OVERHEAD + load32(record), load32(record + 4)};
}

ALWAYS_INLINE size_t record_size(const char *record)
{
    return RECORD_OVERHEAD + record_key(record).size + record_row(record).size;
}

ALWAYS_INLINE uint64_t record_word(const char *record, size_t depth)
{
    return key_word(record + RECORD_HEADER + depth);
}

/* Copies a record or a part of one. Unlike copy_over it reads little past the end, where lines are not in cache. */
ALWAYS_INLINE char *record_copy(char *to, const char *from, size_t size)
{
    if (size <= 32)
        return (char *)memcpy(to, from, 32) + size;
    for (size_t done = 0; done < size - 32; done += 32)
        memcpy(to + done, from + done, 32);
    return (char *)memcpy(to + size - 32, from + size - 32, 32) + 32;
}

/* Whether a comes after b, given that their first `depth` bytes are the same. One may be a copy of the other. */
ALWAYS_INLINE bool record_follows(const char *a, const char *b, size_t depth)
{
    size_t ordinal = record_key(a).size;
    for (; depth < ordinal; depth += 8)
        if (record_word(a, depth) != record_word(b, depth))
            return record_word(a, depth) > record_word(b, depth);
    return record_word(a, ordinal) > record_word(b, ordinal);
}

/* How many bytes two records share, given that they share `depth`. It stops at `most`, or at their first difference. */
ALWAYS_INLINE size_t record_shared(const char *a, const char *b, size_t depth, size_t most)
{
    for (; depth < most; depth += 8) {
        uint64_t difference = record_word(a, depth) ^ record_word(b, depth);
        if (difference)
            return MIN(most, depth + (size_t)__builtin_clzll(difference) / 8);
    }
    return most;
}
#endif
