/* Borrowed bytes, and the small helpers that every layer uses. */
#ifndef ROWFS_SPAN_H
#define ROWFS_SPAN_H
#include <stdckdint.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h> /* MIN, MAX */

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE [[gnu::always_inline]] static inline
/* For per-worker structs in an array, so that two workers never share a cache line. */
#define CACHE_ALIGNED __attribute__((aligned(64)))

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

struct span {
    const char *data;
    size_t size;
};

/* For printf("%.*s", SPAN_ARGS(value)): at most 200 bytes of it. */
#define SPAN_ARGS(span) (int)MIN((span).size, 200), (span).data

static inline struct span span_of(const char *text)
{
    return (struct span){text, strlen(text)};
}

static inline bool span_equal(struct span a, struct span b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

/* Orders by unsigned bytes, a prefix first. */
static inline int span_compare(struct span a, struct span b)
{
    int order = a.size && b.size ? memcmp(a.data, b.data, MIN(a.size, b.size)) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

ALWAYS_INLINE uint64_t load64(const void *from)
{
    uint64_t word;
    memcpy(&word, from, sizeof word);
    return word;
}

ALWAYS_INLINE uint32_t load32(const void *from)
{
    uint32_t word;
    memcpy(&word, from, sizeof word);
    return word;
}

ALWAYS_INLINE void store64(void *to, uint64_t word)
{
    memcpy(to, &word, sizeof word);
}

ALWAYS_INLINE void store32(void *to, uint32_t word)
{
    memcpy(to, &word, sizeof word);
}

/* Copies in whole steps, so it may read and write up to 64 bytes past the ends: both sides need the slack
 * that memory.h gives. They must not overlap. Returns to + size. */
ALWAYS_INLINE char *copy_over(char *to, const char *from, size_t size)
{
    memcpy(to, from, 32);
    if (size > 32) {
        memcpy(to + 32, from + 32, 32);
        for (size_t done = 64; done < size; done += 64)
            memcpy(to + done, from + done, 64);
    }
    return to + size;
}
#endif
