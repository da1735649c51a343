/* 128-bit digests, which name results by what they were made from. */
#ifndef ROWFS_DIGEST_H
#define ROWFS_DIGEST_H
#include <stdio.h>
#include <xxhash.h>

#include "engine/base/error.h"
#include "engine/base/span.h"

#define DIGEST_TEXT_SIZE 33

struct digest { /* all zero is the digest of nothing */
    uint64_t high, low;
};

/* Each piece is hashed by itself and then chained, so no two lists of pieces run together. */
static inline void digest_add(struct digest *digest, const void *data, size_t size)
{
    XXH128_hash_t piece = XXH3_128bits(data, size);
    uint64_t link[] = {digest->high, digest->low, piece.high64, piece.low64};
    XXH128_hash_t chained = XXH3_128bits(link, sizeof link);
    *digest = (struct digest){chained.high64, chained.low64};
}

static inline void digest_add_text(struct digest *digest, const char *text)
{
    digest_add(digest, text, strlen(text));
}

static inline bool digest_equal(struct digest a, struct digest b)
{
    return a.high == b.high && a.low == b.low;
}

static inline bool digest_is_zero(struct digest digest)
{
    return !digest.high && !digest.low;
}

/* The order of an object's keys does not count. nullptr adds nothing. */
int digest_add_json(struct digest *digest, const json_t *value, struct error *err);
/* Returns text. */
char *digest_print(struct digest digest, char text[DIGEST_TEXT_SIZE]);
bool digest_parse(const char *text, struct digest *out);
#endif
