/* Text eight bytes at a time. Every text that is evaluated may be read past its end. */
#ifndef ROWFS_WORDS_H
#define ROWFS_WORDS_H
#include "engine/base/span.h"

#define WORD_ONES 0x0101010101010101ULL
#define WORD_HIGH_BITS (WORD_ONES << 7)

/* All ones in the first `size` bytes. */
ALWAYS_INLINE uint64_t word_mask(size_t size)
{
    static const uint64_t ones_then_zeros[2] = {UINT64_MAX};
    return load64((const char *)ones_then_zeros + 8 - MIN(size, 8));
}

/* The first NUL is marked by its high bit, and perhaps some bytes after it. */
ALWAYS_INLINE uint64_t word_nuls(uint64_t word)
{
    return (word - WORD_ONES) & ~word & WORD_HIGH_BITS;
}

/* Turns the case of the 26 letters from `first` on. */
ALWAYS_INLINE uint64_t word_turn_case(uint64_t word, char first)
{
    uint64_t low = word & ~WORD_HIGH_BITS;
    uint64_t letters = (low + WORD_ONES * (uint64_t)(128 - first)) & ~(low + WORD_ONES * (uint64_t)(128 - first - 26));
    return word ^ (letters & ~word & WORD_HIGH_BITS) >> 2;
}

/* Whether text has no NUL and, if `ascii`, no character of more than one byte. */
ALWAYS_INLINE bool text_is_plain(struct span text, bool ascii)
{
    uint64_t odd = 0;
    for (size_t done = 0; done < text.size; done += 8) {
        uint64_t word = load64(text.data + done);
        odd |= (word_nuls(word) | (ascii ? word & WORD_HIGH_BITS : 0)) & word_mask(text.size - done);
    }
    return !odd;
}

/* Up to 16 bytes, it takes no branch on the text. */
ALWAYS_INLINE bool text_equal(struct span a, struct span b)
{
    uint64_t head = (load64(a.data) ^ load64(b.data)) & word_mask(b.size);
    uint64_t tail = (load64(a.data + 8) ^ load64(b.data + 8)) & word_mask(MAX(b.size, 8) - 8);
    bool alike = !(head | tail | (a.size ^ b.size));
    return unlikely(b.size > 16) ? alike && memcmp(a.data, b.data, b.size) == 0 : alike;
}
#endif
