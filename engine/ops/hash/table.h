/* The one hash table. It finds entries in a store by their keys, a batch at a time.
 *
 * An entry is a payload of fixed size and then its key: a word, or a 32-bit size and bytes. Slots hold half of the
 * hash beside the reference, so a miss rarely touches an entry and growing never does. A bucket of slots is a cache
 * line, searched in one vector step; a full one overflows into the next.
 * While word keys are dense, an array indexed by the word takes the place of the slots.
 *
 * One thread at a time may change a table; any number may search one that is not changing. Adding never fails for
 * lack of budget: it sets the store's `full` (store.h), which the caller checks between batches. */
#ifndef ROWFS_HASH_TABLE_H
#define ROWFS_HASH_TABLE_H
#include "engine/ops/hash/keys.h"
#include "engine/ops/hash/store.h"

#define HASH_MAX_SHARD_BITS 5
#define HASH_BUCKET_SLOTS 8

struct hash_bucket {
    uint32_t tags[HASH_BUCKET_SLOTS], refs[HASH_BUCKET_SLOTS]; /* both 0 in an empty slot */
};

struct hash_table {
    /* Set these, and leave the rest zero. */
    struct store *store;
    uint32_t payload;    /* a multiple of 8 */
    uint32_t shard_bits; /* if it is one of several tables that hash_shard chooses among */
    uint64_t expected;   /* an estimate of the keys to come, or 0 */

    uint64_t count, rows;        /* the keys that it holds, and the rows that they came in */
    struct hash_bucket *buckets; /* nullptr while it is an array */
    uint32_t mask, shift;
    uint32_t *array; /* array[i] is for the word whose bits above shard_bits are low + i */
    int64_t low;
    uint64_t span;
} CACHE_ALIGNED;

/* Frees the slots, and leaves an empty table. The entries are the store's. */
void hash_table_clear(struct hash_table *table);
/* The same, but it keeps slots that are few, for a table that is filled again and again. */
void hash_table_empty(struct hash_table *table);

/* The next two take the `count` listed rows of a batch in turn (the first `count`, if rows is nullptr), whether
 * blank or not. Their arrays are indexed by row. */

/* Finds each key's entry, or adds one with a zeroed payload. `added` may be nullptr. */
int hash_table_insert(struct hash_table *table, struct store_cursor *cursor, const struct key_batch *keys,
                      const uint32_t *rows, uint32_t count, char **entries, uint8_t *added, struct error *err);
/* Makes refs[row], an entry that the caller wrote, the one for its key, and gives the one it replaces, or 0. */
int hash_table_exchange(struct hash_table *table, const struct key_batch *keys, const uint32_t *rows, uint32_t count,
                        const uint32_t *refs, uint32_t *replaced, struct error *err);

/* A quicker way before hash_table_insert, for a few hundred keys of which nearly all are known. Gives the entries
 * that one look finds, lists the other rows, and returns how many those are. The table must not be empty. */
uint32_t hash_table_recall(const struct hash_table *table, const struct key_batch *keys, char **entries,
                           uint32_t *missed);

/* Gives the entry of each key, or 0, in a table or its shards. A blank key has none. */
void hash_table_find(const struct hash_table *shards, const struct key_batch *keys, uint32_t *refs);
/* Visits the entries in no fixed order. Start with *position at 0; nullptr is the end. */
char *hash_table_next(const struct hash_table *table, uint64_t *position);

/* Which of 2^bits tables a key belongs in. Neighbouring words fall in different ones, so that each stays dense. */
ALWAYS_INLINE uint32_t hash_shard(uint64_t code, uint32_t bits)
{
    uint64_t turn = (uint64_t)((int64_t)code >> bits) * 0x9e3779b97f4a7c15 >> (64 - HASH_MAX_SHARD_BITS);
    return (uint32_t)(code + turn) & ((1U << bits) - 1);
}

/* The key that follows an entry's payload. */

ALWAYS_INLINE size_t hash_key_size(const struct key_batch *keys, uint32_t row)
{
    return keys->words ? sizeof(uint64_t) : sizeof(uint32_t) + keys->spans[row].size;
}

/* Returns the end, and may write MEMORY_SLACK bytes past it. */
ALWAYS_INLINE char *hash_key_write(char *to, const struct key_batch *keys, uint32_t row)
{
    if (keys->words) {
        store64(to, keys->codes[row]);
        return to + sizeof(uint64_t);
    }
    struct span key = keys->spans[row];
    store32(to, (uint32_t)key.size);
    return copy_over(to + sizeof(uint32_t), key.data, key.size);
}

ALWAYS_INLINE struct span hash_key_bytes(const char *key)
{
    return (struct span){key + sizeof(uint32_t), load32(key)};
}
#endif
