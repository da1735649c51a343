/* Each loop works on three rows at once: it prefetches the slot of one far ahead, prefetches the entry of one whose
 * slot has arrived, and settles one whose entry has. The loops are specialised by inlining them with constant flags. */
#include "engine/ops/hash/table_kernel.h"

#include "engine/base/vector.h"

#define SLOT_AHEAD 48
#define ENTRY_AHEAD 20
/* A table of fewer keys stays in cache, where prefetching only costs. */
#define CACHED_KEYS 4096

ALWAYS_INLINE bool same_bytes(const char *a, const char *b, size_t size)
{
#if defined(SIMD_WITH_AVX512)
    if (likely(size <= 64)) {
        __mmask64 wanted = _bzhi_u64(UINT64_MAX, (unsigned)size);
        return !_mm512_cmpneq_epi8_mask(_mm512_maskz_loadu_epi8(wanted, a), _mm512_maskz_loadu_epi8(wanted, b));
    }
#elif defined(SIMD_WITH_AVX2) && !defined(__SANITIZE_THREAD__) /* it reads past the key, where others may write */
    if (likely(size <= 32)) {
        __m256i same = _mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)a), _mm256_loadu_si256((const void *)b));
        return !_bzhi_u32(~(uint32_t)_mm256_movemask_epi8(same), (unsigned)size);
    }
#endif
    return memcmp(a, b, size) == 0;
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

/* The slot that has this key, or the empty one where it belongs. */
ALWAYS_INLINE uint64_t *probe(const struct hash_table *table, char *const *blocks, const struct key_batch *keys,
                              uint32_t row, uint32_t tag)
{
    for (uint32_t at = tag >> table->shift;; at = (at + 1) & table->mask) {
        uint64_t slot = table->slots[at];
        if (slot >> 32 == tag && slot && likely(same_key(store_at(blocks, (uint32_t)slot) + table->payload, keys, row)))
            return &table->slots[at];
        if (!slot)
            return &table->slots[at];
    }
}

ALWAYS_INLINE void prefetch_slot(const struct hash_table *table, uint64_t code, bool array)
{
    if (array)
        __builtin_prefetch(table->array + MIN(array_index(table, code), table->span));
    else
        __builtin_prefetch(table->slots + (slot_tag(code) >> table->shift));
}

/* The reference that probing will most likely end at, or 0. It has no branch, as none would be predictable. */
ALWAYS_INLINE uint32_t likely_ref(const struct hash_table *table, uint64_t code, bool array)
{
    if (array)
        return table->array[MIN(array_index(table, code), table->span)];
    uint32_t tag = slot_tag(code);
    const uint64_t *slots = table->slots + (tag >> table->shift); /* past the last lies zeroed slack */
#if defined(SIMD_WITH_AVX2) || defined(SIMD_WITH_AVX512)
    __m256i same = _mm256_cmpeq_epi32(_mm256_loadu_si256((const void *)slots), _mm256_set1_epi32((int)tag));
    uint32_t hits = (uint32_t)_mm256_movemask_ps(_mm256_castsi256_ps(same)) & 0xaa;
    return (uint32_t)slots[_tzcnt_u32(hits) / 2 % 4] & -(uint32_t)(hits != 0);
#else
    uint64_t slot = slots[slots[0] >> 32 != tag];
    return (uint32_t)slot & -(uint32_t)(slot >> 32 == tag);
#endif
}

ALWAYS_INLINE void prefetch_entry(char *const *blocks, uint32_t ref, bool words)
{
    const char *entry = store_at(blocks, ref);
    __builtin_prefetch(entry);
    __builtin_prefetch(entry + (words ? 23 : 55));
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
        if (i + ENTRY_AHEAD < prefetched && !(array && exchange)) {
            uint64_t code = keys.codes[rows ? rows[i + ENTRY_AHEAD] : i + ENTRY_AHEAD];
            uint32_t ref = likely_ref(&table, code, array);
            prefetch_entry(blocks, ref, words);
        }
        uint32_t row = rows ? rows[i] : i, tag = slot_tag(keys.codes[row]);
        uint32_t *cell = array ? &table.array[array_index(&table, keys.codes[row])] : NULL;
        uint64_t *slot = array ? NULL : probe(&table, blocks, &keys, row, tag);
        uint32_t old = array ? *cell : (uint32_t)*slot, ref = old;
        if (exchange || !old) {
            ref = exchange ? change.refs[row] : add_entry(&table, change.cursor, &keys, row, err);
            if (!exchange && unlikely(!ref))
                return -1;
            if (array)
                *cell = ref;
            else
                *slot = (uint64_t)tag << 32 | ref;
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

ALWAYS_INLINE void find(const struct hash_table *restrict shards, const struct key_batch *batch, uint32_t first,
                        uint32_t end, uint32_t *restrict refs, bool words)
{
    const struct key_batch keys = {.words = words, .codes = batch->codes, .spans = batch->spans};
    const uint32_t bits = shards->shard_bits, prefetched = shards->count << bits < CACHED_KEYS ? 0 : end;
    char *const *blocks = shards->store->blocks;
    for (uint32_t row = first; row < end; row++) {
        if (row + SLOT_AHEAD < prefetched) {
            const struct hash_table *table = &shards[hash_shard(keys.codes[row + SLOT_AHEAD], bits)];
            if (table->count)
                prefetch_slot(table, keys.codes[row + SLOT_AHEAD], words && table->array);
        }
        if (row + ENTRY_AHEAD < prefetched) {
            const struct hash_table *table = &shards[hash_shard(keys.codes[row + ENTRY_AHEAD], bits)];
            uint32_t ref = table->slots ? likely_ref(table, keys.codes[row + ENTRY_AHEAD], false) : 0;
            prefetch_entry(blocks, ref, words);
        }
        const struct hash_table *table = &shards[hash_shard(keys.codes[row], bits)];
        if (unlikely(batch->blank[row] || !table->count))
            refs[row] = 0;
        else if (words && table->array)
            refs[row] = likely_ref(table, keys.codes[row], true);
        else
            refs[row] = (uint32_t)*probe(table, blocks, &keys, row, slot_tag(keys.codes[row]));
    }
}

/* When every shard is an array, no entry is touched. */
static void find_in_arrays(const struct hash_table *restrict shards, const struct key_batch *keys, uint32_t first,
                           uint32_t end, uint32_t *restrict refs)
{
    enum { STEP = 256 };
    const uint32_t bits = shards->shard_bits, *cells[STEP];
    for (uint32_t start = first; start < end; start += STEP) {
        uint32_t count = MIN(STEP, end - start);
        for (uint32_t i = 0; i < count; i++) {
            uint64_t word = keys->codes[start + i];
            const struct hash_table *table = &shards[hash_shard(word, bits)];
            cells[i] = table->array + MIN(array_index(table, word), table->span);
            __builtin_prefetch(cells[i]);
        }
        for (uint32_t i = 0; i < count; i++) /* a blank key is a null word, and no array reaches that far */
            refs[start + i] = *cells[i];
    }
}

void SIMD_NAME(table_find)(const struct hash_table *shards, const struct key_batch *keys, uint32_t first, uint32_t end,
                           uint32_t *refs)
{
    bool arrays = true;
    for (uint32_t shard = 0; shard < 1U << shards->shard_bits; shard++)
        arrays &= shards[shard].array != NULL;
    if (arrays)
        find_in_arrays(shards, keys, first, end, refs);
    else if (keys->words)
        find(shards, keys, first, end, refs, true);
    else
        find(shards, keys, first, end, refs, false);
}
