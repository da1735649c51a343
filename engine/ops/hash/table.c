/* Sizing: before each batch, the table makes room for all of its keys to be new. */
#include "engine/ops/hash/table.h"

#include "engine/ops/hash/table_kernel.h"

#define FEWEST_BUCKETS 32
#define MOST_BUCKETS ((uint64_t)1 << 30)
#define KEYS_PER_BUCKET 6
/* An array is used while it has at most this many cells for a key, where it takes about the memory of buckets. */
#define CELLS_PER_KEY 5
#define SMALL_ARRAY (32 * KIB)

void hash_table_clear(struct hash_table *table)
{
    memory_free(table->buckets);
    memory_free(table->array);
    *table = (struct hash_table){
        .store = table->store, .payload = table->payload, .shard_bits = table->shard_bits, .expected = table->expected};
}

void hash_table_empty(struct hash_table *table)
{
    size_t size = ((size_t)table->mask + 1) * sizeof *table->buckets;
    if (table->buckets && size <= MIN(MIB, table->store->limit / 2))
        memset(table->buckets, 0, size);
    else
        hash_table_clear(table);
    table->count = table->rows = 0;
}

/* Rounds up to whole huge pages where that wastes little, as small ones are several times slower to fault in. */
static void *try_pages(struct hash_table *table, size_t size)
{
    return store_try_pages(table->store, size > MIB ? roundup(size, 2 * MIB) : size);
}

/* Tries to make the array cover the listed words. A cell past its span stays 0, for the words outside. */
static bool array_make_room(struct hash_table *table, const uint64_t *words, const uint32_t *rows, uint32_t count)
{
    int64_t low = INT64_MAX, high = INT64_MIN;
    for (uint32_t i = 0; i < count; i++) {
        int64_t word = (int64_t)words[rows ? rows[i] : i];
        low = MIN(low, word);
        high = MAX(high, word);
    }
    if (high > INT64_MAX / 4 || low < INT64_MIN / 4)
        return false;
    low >>= table->shard_bits;
    high = (high >> table->shard_bits) + 1;
    int64_t old_low = table->array ? table->low : low, old_high = table->array ? old_low + (int64_t)table->span : high;
    if (table->array && low >= old_low && high <= old_high)
        return true;
    int64_t needed = MAX(high, old_high) - MIN(low, old_low);
    if ((uint64_t)needed > MAX(SMALL_ARRAY, CELLS_PER_KEY * MAX(table->count + count, table->expected)))
        return false;
    /* Scattered words show nearly their whole range at once; rising or falling ones keep pushing at one end. */
    int64_t margin = table->array ? needed / 2 : needed / 32;
    low = low < old_low || !table->array ? low - margin : old_low;
    high = high > old_high || !table->array ? high + margin : old_high;
    uint32_t *array = try_pages(table, (size_t)(high - low + 1) * sizeof *array);
    if (!array)
        return false;
    if (table->array)
        memcpy(array + (old_low - low), table->array, table->span * sizeof *array);
    memory_free(table->array);
    table->array = array;
    table->low = low;
    table->span = (uint64_t)(high - low);
    return true;
}

static uint64_t buckets_for(uint64_t keys)
{
    uint64_t buckets = FEWEST_BUCKETS;
    while (buckets < MOST_BUCKETS && buckets * KEYS_PER_BUCKET < keys)
        buckets *= 2;
    return buckets;
}

/* The estimate counts rows, which may repeat few keys or many. Among n rows drawn from k keys about n * n / 2k are
 * repeats, which tells k. That is believed only in part, since rows are seldom drawn at random. */
static uint64_t buckets_wanted(const struct hash_table *table, uint64_t keys)
{
    double rows = (double)table->rows, drawn_from = rows * rows / (2 * (rows - (double)table->count) + 1);
    uint64_t likely = (uint64_t)MIN(MIN(drawn_from, (double)table->expected), 64.0 * (double)keys);
    uint64_t size = buckets_for(MAX(keys, likely));
    bool ample =
        size * sizeof(struct hash_bucket) < memory_spare(&table->store->run->memory) / (2U << table->shard_bits);
    return ample ? size : buckets_for(keys);
}

static int buckets_make_room(struct hash_table *table, uint32_t count, struct error *err)
{
    uint64_t keys = table->count + count, held = table->buckets ? (uint64_t)table->mask + 1 : 0;
    if (keys <= held * KEYS_PER_BUCKET)
        return 0;
    uint64_t size = buckets_wanted(table, keys);
    struct hash_bucket *buckets = size > held ? try_pages(table, size * sizeof *buckets) : nullptr;
    if (!buckets) {
        table->store->full = true;
        if (keys <= held * HASH_BUCKET_SLOTS * 15 / 16)
            return 0;
        size = buckets_for(keys);
        if (!(buckets = run_array(table->store->run, struct hash_bucket, size, err)))
            return -1;
    }
    struct hash_table old = *table;
    table->buckets = buckets;
    table->mask = (uint32_t)(size - 1);
    table->shift = 32 - (uint32_t)__builtin_ctzll(size);
    table->array = nullptr;
    table->span = 0;
    SIMD_CALL(table_move)(&old, table);
    hash_table_clear(&old);
    return 0;
}

static int change_table(struct hash_table *table, const struct key_batch *keys, const struct table_change *change,
                        struct error *err)
{
    if (!change->count)
        return 0;
    bool dense = keys->words && !table->buckets && array_make_room(table, keys->codes, change->rows, change->count);
    if (!dense && buckets_make_room(table, change->count, err) < 0)
        return -1;
    table->rows += change->count;
    return SIMD_CALL(table_apply)(table, keys, change, err);
}

int hash_table_insert(struct hash_table *table, struct store_cursor *cursor, const struct key_batch *keys,
                      const uint32_t *rows, uint32_t count, char **entries, uint8_t *added, struct error *err)
{
    struct table_change change = {.rows = rows, .count = count, .cursor = cursor, .entries = entries, .added = added};
    return change_table(table, keys, &change, err);
}

int hash_table_exchange(struct hash_table *table, const struct key_batch *keys, const uint32_t *rows, uint32_t count,
                        const uint32_t *refs, uint32_t *replaced, struct error *err)
{
    struct table_change change = {.rows = rows, .count = count, .refs = refs, .replaced = replaced};
    return change_table(table, keys, &change, err);
}

uint32_t hash_table_recall(const struct hash_table *table, const struct key_batch *keys, char **entries,
                           uint32_t *missed)
{
    return SIMD_CALL(table_recall)(table, keys, entries, missed);
}

void hash_table_find(const struct hash_table *shards, const struct key_batch *keys, uint32_t *refs)
{
    SIMD_CALL(table_find)(shards, keys, refs);
}

char *hash_table_next(const struct hash_table *table, uint64_t *position)
{
    uint64_t end = table->buckets ? ((uint64_t)table->mask + 1) * HASH_BUCKET_SLOTS : table->span;
    while (*position < end) {
        uint32_t ref = table->buckets
                           ? table->buckets[*position / HASH_BUCKET_SLOTS].refs[*position % HASH_BUCKET_SLOTS]
                           : table->array[*position];
        ++*position;
        if (ref)
            return store_at(table->store->blocks, ref);
    }
    return nullptr;
}
