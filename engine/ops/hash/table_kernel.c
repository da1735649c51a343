/* Adding works on three rows at once: it prefetches the slot of one far ahead, prefetches the entry of one whose
 * slot has arrived, and settles one whose entry has. The loops are specialised by inlining them with constant flags. */
#include "engine/ops/hash/table_kernel.h"

#include "engine/base/vector.h"

#define SLOT_AHEAD 48
#define ENTRY_AHEAD 20
#define FIND_STEP 256
/* A table of fewer keys stays in cache, where prefetching only costs. */
#define CACHED_KEYS 4096

#if defined(SIMD_WITH_AVX2) || defined(SIMD_WITH_AVX512)
/* A bit for each of 32 bytes that differ. */
ALWAYS_INLINE uint32_t differences(const char *a, const char *b)
{
    __m256i same = _mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)a), _mm256_loadu_si256((const void *)b));
    return ~(uint32_t)_mm256_movemask_epi8(same);
}
#endif

ALWAYS_INLINE bool same_bytes(const char *a, const char *b, size_t size)
{
    /* This reads past a short key, where another thread may write: harmless, but not to ThreadSanitizer. */
#if (defined(SIMD_WITH_AVX2) || defined(SIMD_WITH_AVX512)) && !defined(__SANITIZE_THREAD__)
    if (size <= 32)
        return !_bzhi_u32(differences(a, b), (unsigned)size);
    if (size <= 64)
        return !(differences(a, b) | differences(a + size - 32, b + size - 32));
#elif defined(SIMD_WITH_NEON) && !defined(__SANITIZE_THREAD__)
    if (size <= 32) {
        const uint8x16_t places = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15},
                         end = vdupq_n_u8((uint8_t)size);
        uint8x16x2_t x = vld1q_u8_x2((const uint8_t *)a), y = vld1q_u8_x2((const uint8_t *)b);
        return !vmaxvq_u8(((x.val[0] ^ y.val[0]) & vcltq_u8(places, end)) |
                          ((x.val[1] ^ y.val[1]) & vcltq_u8(places + 16, end)));
    }
#endif
    return memcmp(a, b, size) == 0;
}

/* Bit i is set if slot i of a bucket has this tag. */
ALWAYS_INLINE uint32_t bucket_match(const struct hash_bucket *bucket, uint32_t tag)
{
#if defined(SIMD_WITH_AVX2) || defined(SIMD_WITH_AVX512)
    __m256i same = _mm256_cmpeq_epi32(_mm256_load_si256((const void *)bucket->tags), _mm256_set1_epi32((int)tag));
    return (uint32_t)_mm256_movemask_ps(_mm256_castsi256_ps(same));
#elif defined(SIMD_WITH_NEON)
    uint16x8_t same = vuzp1q_u16(vreinterpretq_u16_u32(vceqq_u32(vld1q_u32(bucket->tags), vdupq_n_u32(tag))),
                                 vreinterpretq_u16_u32(vceqq_u32(vld1q_u32(bucket->tags + 4), vdupq_n_u32(tag))));
    return vaddvq_u16(same & (uint16x8_t){1, 2, 4, 8, 16, 32, 64, 128});
#else
    uint32_t hits = 0;
#pragma GCC unroll 8
    for (int i = 0; i < HASH_BUCKET_SLOTS; i++)
        hits |= (uint32_t)(bucket->tags[i] == tag) << i;
    return hits;
#endif
}

/* The half of a key's hash that its slot holds. Its top bits choose the bucket, and it is never 0. */
ALWAYS_INLINE uint32_t tag_of(uint64_t code)
{
    return (uint32_t)(hash_mix(code) >> 32) | 1;
}

ALWAYS_INLINE bool same_key(const char *stored, const struct key_batch *keys, uint32_t row)
{
    if (keys->words)
        return load64(stored) == keys->codes[row];
    struct span key = hash_key_bytes(stored);
    return key.size == keys->spans[row].size && same_bytes(key.data, keys->spans[row].data, key.size);
}

ALWAYS_INLINE uint64_t array_index(const struct hash_table *table, uint64_t word)
{
    return (uint64_t)((int64_t)word >> table->shard_bits) - (uint64_t)table->low;
}

ALWAYS_INLINE struct hash_bucket *bucket_at(const struct hash_table *table, uint32_t index)
{
    if (!table->buckets) /* an empty table is never probed */
        unreachable();
    return &table->buckets[index];
}

/* The reference in the slot that has this key, or in the empty one where it belongs. */
ALWAYS_INLINE uint32_t *probe(const struct hash_table *table, char *const *blocks, const struct key_batch *keys,
                              uint32_t row, uint32_t tag)
{
    for (uint32_t at = tag >> table->shift;; at = (at + 1) & table->mask) {
        struct hash_bucket *bucket = bucket_at(table, at);
        for (uint32_t hits = bucket_match(bucket, tag); hits; hits &= hits - 1) {
            uint32_t *ref = &bucket->refs[__builtin_ctz(hits)];
            if (likely(same_key(store_at(blocks, *ref) + table->payload, keys, row)))
                return ref;
        }
        uint32_t empty = bucket_match(bucket, 0);
        if (likely(empty))
            return &bucket->refs[__builtin_ctz(empty)];
    }
}

ALWAYS_INLINE void prefetch_slot(const struct hash_table *table, uint64_t code, bool array)
{
    if (array)
        __builtin_prefetch(table->array + MIN(array_index(table, code), table->span));
    else
        __builtin_prefetch(&table->buckets[tag_of(code) >> table->shift]);
}

/* Prefetches what probing will most likely read next: an entry, or the following bucket. It has no branch, as none
 * would be predictable. Returns that entry, or 0. */
ALWAYS_INLINE uint32_t prefetch_entry(const struct hash_table *table, char *const *blocks, const struct key_batch *keys,
                                      uint32_t row, bool array)
{
    uint32_t ref;
    if (array) {
        ref = table->array[MIN(array_index(table, keys->codes[row]), table->span)];
    } else {
        uint32_t tag = tag_of(keys->codes[row]);
        const struct hash_bucket *bucket = bucket_at(table, tag >> table->shift);
        uint32_t hits = bucket_match(bucket, tag);
        ref = bucket->refs[__builtin_ctz(hits | 1U << (HASH_BUCKET_SLOTS - 1))] & -(uint32_t)(hits != 0);
        __builtin_prefetch(bucket + ((hits == 0) & (bucket->tags[HASH_BUCKET_SLOTS - 1] != 0)));
    }
    const char *entry = store_at(blocks, ref);
    size_t last = table->payload + (keys->words ? 15 : sizeof(uint32_t) + MIN(MAX(keys->spans[row].size, 32), 128) - 1);
    __builtin_prefetch(entry);
    __builtin_prefetch(entry + last);
    if (!keys->words)
        __builtin_prefetch(entry + last / 2);
    return ref;
}

ALWAYS_INLINE uint32_t add_entry(const struct hash_table *table, struct store_cursor *cursor,
                                 const struct key_batch *keys, uint32_t row, struct error *err)
{
    uint32_t ref = store_take(table->store, cursor, store_round(table->payload + hash_key_size(keys, row)), err);
    if (likely(ref)) {
        char *entry = store_at(table->store->blocks, ref);
        if (table->payload)
            memset(entry, 0, table->payload);
        hash_key_write(entry + table->payload, keys, row);
    }
    return ref;
}

ALWAYS_INLINE int apply(struct hash_table *shared, const struct key_batch *batch, const struct table_change *request,
                        bool words, bool array, bool exchange, struct error *err)
{
    /* Copies, which the stores below cannot alias. */
    const struct hash_table table = *shared;
    const struct table_change change = *request;
    const struct key_batch keys = {.words = words, .codes = batch->codes, .spans = batch->spans};
    char *const *blocks = table.store->blocks;
    const uint32_t *rows = change.rows;
    uint32_t prefetched = table.count < CACHED_KEYS ? 0 : change.count, added = 0;
    for (uint32_t i = 0; i < MIN(SLOT_AHEAD, prefetched); i++)
        prefetch_slot(&table, keys.codes[rows ? rows[i] : i], array);
    for (uint32_t i = 0; i < change.count; i++) {
        if (i + SLOT_AHEAD < prefetched)
            prefetch_slot(&table, keys.codes[rows ? rows[i + SLOT_AHEAD] : i + SLOT_AHEAD], array);
        if (i + ENTRY_AHEAD < prefetched && !(array && exchange))
            prefetch_entry(&table, blocks, &keys, rows ? rows[i + ENTRY_AHEAD] : i + ENTRY_AHEAD, array);
        uint32_t row = rows ? rows[i] : i, tag = tag_of(keys.codes[row]);
        uint32_t *cell =
            array ? &table.array[array_index(&table, keys.codes[row])] : probe(&table, blocks, &keys, row, tag);
        uint32_t old = *cell, ref = old;
        if (exchange || !old) {
            ref = exchange ? change.refs[row] : add_entry(&table, change.cursor, &keys, row, err);
            if (!exchange && unlikely(!ref))
                return -1;
            *cell = ref;
            if (!array)
                cell[-HASH_BUCKET_SLOTS] = tag;
            added += !old;
        }
        if (exchange)
            change.replaced[row] = old;
        if (!exchange && change.entries)
            change.entries[row] = store_at(blocks, ref);
        if (!exchange && change.added)
            change.added[row] = !old;
    }
    shared->count += added;
    return 0;
}

ALWAYS_INLINE int apply_in_form(struct hash_table *table, const struct key_batch *keys,
                                const struct table_change *change, bool exchange, struct error *err)
{
    if (table->array)
        return apply(table, keys, change, true, true, exchange, err);
    if (keys->words)
        return apply(table, keys, change, true, false, exchange, err);
    return apply(table, keys, change, false, false, exchange, err);
}

int SIMD_NAME(table_apply)(struct hash_table *table, const struct key_batch *keys, const struct table_change *change,
                           struct error *err)
{
    return change->refs ? apply_in_form(table, keys, change, true, err)
                        : apply_in_form(table, keys, change, false, err);
}

/* Three short loops, where `apply` has one long one: with no branch to mispredict, more of the waits overlap. */
ALWAYS_INLINE uint32_t recall(const struct hash_table *shared, const struct key_batch *batch, char **restrict entries,
                              uint32_t *restrict missed, bool words, bool array)
{
    const struct hash_table table = *shared;
    const struct key_batch keys = {.count = batch->count, .words = words, .codes = batch->codes, .spans = batch->spans};
    char *const *blocks = table.store->blocks;
    for (uint32_t row = 0; table.count >= CACHED_KEYS && row < keys.count; row++)
        prefetch_slot(&table, keys.codes[row], array);
    for (uint32_t row = 0; row < keys.count; row++) {
        uint32_t ref = prefetch_entry(&table, blocks, &keys, row, array);
        entries[row] = ref ? store_at(blocks, ref) : nullptr;
    }
    uint32_t count = 0;
    for (uint32_t row = 0; row < keys.count; row++)
        if (unlikely(!entries[row] || !(array || same_key(entries[row] + table.payload, &keys, row))))
            missed[count++] = row;
    return count;
}

uint32_t SIMD_NAME(table_recall)(const struct hash_table *table, const struct key_batch *keys, char **entries,
                                 uint32_t *missed)
{
    if (table->array)
        return recall(table, keys, entries, missed, true, true);
    return keys->words ? recall(table, keys, entries, missed, true, false)
                       : recall(table, keys, entries, missed, false, false);
}

/* Finds at most FIND_STEP keys, in short loops like `recall`. Most misses are settled by their bucket alone, and an
 * array needs no entry at all, so only the rest are listed for probing. */
ALWAYS_INLINE void find_some(const struct hash_table *restrict shards, const struct key_batch *keys, uint32_t first,
                             uint32_t count, uint32_t *restrict refs)
{
    static const struct hash_bucket CACHE_ALIGNED no_bucket;
    const uint32_t bits = shards->shard_bits;
    const void *places[FIND_STEP];
    uint32_t tags[FIND_STEP], open[FIND_STEP], open_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t code = keys->codes[first + i];
        const struct hash_table *table = &shards[hash_shard(code, bits)];
        if (keys->words && table->array) { /* a blank key is a null word, and no array reaches that far */
            tags[i] = 0;
            places[i] = table->array + MIN(array_index(table, code), table->span);
        } else {
            tags[i] = tag_of(code);
            places[i] = table->buckets ? &table->buckets[tags[i] >> table->shift] : &no_bucket;
        }
        __builtin_prefetch(places[i]);
    }
    for (uint32_t i = 0; i < count; i++) {
        const struct hash_bucket *bucket = places[i];
        refs[first + i] = tags[i] ? 0 : *(const uint32_t *)places[i];
        open[open_count] = i;
        if (tags[i])
            open_count +=
                ((bucket_match(bucket, tags[i]) | bucket->tags[HASH_BUCKET_SLOTS - 1]) != 0) & !keys->blank[first + i];
    }
    char *const *blocks = shards->store->blocks;
    for (uint32_t i = 0; shards->count << bits >= CACHED_KEYS && i < open_count; i++)
        prefetch_entry(&shards[hash_shard(keys->codes[first + open[i]], bits)], blocks, keys, first + open[i], false);
    for (uint32_t i = 0; i < open_count; i++) {
        uint32_t row = first + open[i];
        refs[row] = *probe(&shards[hash_shard(keys->codes[row], bits)], blocks, keys, row, tags[open[i]]);
    }
}

ALWAYS_INLINE void find(const struct hash_table *shards, const struct key_batch *batch, uint32_t *refs, bool words)
{
    const struct key_batch keys = {.words = words, .codes = batch->codes, .spans = batch->spans, .blank = batch->blank};
    for (uint32_t row = 0; row < batch->count; row += FIND_STEP)
        find_some(shards, &keys, row, MIN(FIND_STEP, batch->count - row), refs);
}

void SIMD_NAME(table_find)(const struct hash_table *shards, const struct key_batch *keys, uint32_t *refs)
{
    if (keys->words)
        find(shards, keys, refs, true);
    else
        find(shards, keys, refs, false);
}

ALWAYS_INLINE void place(const struct hash_table *table, uint32_t tag, uint32_t ref)
{
    for (uint32_t at = tag >> table->shift;; at = (at + 1) & table->mask) {
        struct hash_bucket *bucket = &table->buckets[at];
        uint32_t empty = bucket_match(bucket, 0);
        if (likely(empty)) {
            bucket->tags[__builtin_ctz(empty)] = tag;
            bucket->refs[__builtin_ctz(empty)] = ref;
            return;
        }
    }
}

void SIMD_NAME(table_move)(const struct hash_table *from, const struct hash_table *to)
{
    enum { STEP = 32 }; /* a slot of each of these buckets at a time, so that no load waits for the store before it */
    const struct hash_table target = *to;
    for (uint64_t start = 0; from->buckets && start <= from->mask; start += STEP) {
        uint32_t tags[STEP * HASH_BUCKET_SLOTS], refs[STEP * HASH_BUCKET_SLOTS], count = 0;
        for (int slot = 0; slot < HASH_BUCKET_SLOTS; slot++) {
            for (const struct hash_bucket *bucket = from->buckets + start; bucket < from->buckets + start + STEP;
                 bucket++) {
                refs[count] = bucket->refs[slot];
                count += (tags[count] = bucket->tags[slot]) != 0;
            }
        }
        for (uint32_t i = 0; i < count; i++)
            place(&target, tags[i], refs[i]);
    }
    for (uint64_t i = 0; i < from->span; i++)
        if (from->array[i])
            place(&target, tag_of(load64(store_at(from->store->blocks, from->array[i]) + from->payload)),
                  from->array[i]);
}
