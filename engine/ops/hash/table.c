/* Sizing: before each batch, the table makes room for all of its keys to be new. */
#include "engine/ops/hash/table.h"

#include "engine/ops/hash/table_kernel.h"

#define FEWEST_SLOTS 256
#define MOST_SLOTS ((uint64_t)1 << 32)
/* An array is used while it has at most this many cells for a key, where it takes no more memory than slots. */
#define CELLS_PER_KEY 6
#define SMALL_ARRAY (32 * KIB)

void hash_table_clear(struct hash_table *table)
{
    memory_free(table->slots);
    memory_free(table->array);
    *table = (struct hash_table){
        .store = table->store, .payload = table->payload, .shard_bits = table->shard_bits, .expected = table->expected};
}

/* Rounds up to whole huge pages where that wastes little, as small ones are several times slower to fault in. */
static void *try_pages(struct hash_table *table, size_t size)
{
    return memory_try(&table->store->run->memory, size > MIB ? roundup(size, 2 * MIB) : size);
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

static uint64_t slots_for(uint64_t keys)
{
    uint64_t slots = FEWEST_SLOTS;
    while (slots < MOST_SLOTS && slots * 5 / 8 < keys)
        slots *= 2;
    return slots;
}

static inline void place(uint64_t *slots, uint32_t mask, uint32_t shift, uint64_t slot)
{
    uint32_t at = (uint32_t)(slot >> 32) >> shift;
    while (slots[at])
        at = (at + 1) & mask;
    slots[at] = slot;
}

static void move_to(struct hash_table *table, uint64_t *slots, uint64_t size)
{
    enum { STEP = 256 };
    uint32_t mask = (uint32_t)(size - 1), shift = 32 - (uint32_t)__builtin_ctzll(size);
    for (uint64_t start = 0; table->slots && start <= table->mask; start += STEP) {
        uint64_t taken[STEP]; /* gathered first, as a branch on each slot would be a coin toss */
        uint32_t count = 0;
        for (uint32_t i = 0; i < STEP; i++)
            count += (taken[count] = table->slots[start + i]) != 0;
        for (uint32_t i = 0; i < count; i++)
            place(slots, mask, shift, taken[i]);
    }
    for (uint64_t i = 0; i < table->span; i++) {
        if (table->array[i]) {
            uint64_t word = load64(store_at(table->store->blocks, table->array[i]) + table->payload);
            place(slots, mask, shift, (uint64_t)slot_tag(word) << 32 | table->array[i]);
        }
    }
    uint64_t count = table->count;
    hash_table_clear(table);
    table->count = count;
    table->slots = slots;
    table->mask = mask;
    table->shift = shift;
}

/* An estimate counts rows, which may all have the same few keys. So it is believed only as far as the keys seen so
 * far make it likely: the table grows towards it in long steps. */
static uint64_t slots_wanted(const struct hash_table *table, uint64_t keys)
{
    uint64_t size = slots_for(MIN(MAX(table->expected, keys), 8 * keys));
    return size * sizeof(uint64_t) < memory_spare(&table->store->run->memory) / (4U << table->shard_bits)
               ? size
               : slots_for(keys);
}

static int slots_make_room(struct hash_table *table, uint32_t count, struct error *err)
{
    uint64_t keys = table->count + count, held = table->slots ? (uint64_t)table->mask + 1 : 0;
    if (keys <= held * 5 / 8)
        return 0;
    uint64_t size = slots_wanted(table, keys), *slots = size > held ? try_pages(table, size * sizeof *slots) : NULL;
    if (!slots) {
        table->store->full = true;
        if (keys <= held * 15 / 16)
            return 0;
        size = slots_for(keys);
        if (!(slots = run_array(table->store->run, uint64_t, size, err)))
            return -1;
    }
    move_to(table, slots, size);
    return 0;
}

static int change_table(struct hash_table *table, const struct key_batch *keys, const struct table_change *change,
                        struct error *err)
{
    if (!change->count)
        return 0;
    bool dense = keys->words && !table->slots && array_make_room(table, keys->codes, change->rows, change->count);
    if (!dense && slots_make_room(table, change->count, err) < 0)
        return -1;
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

void hash_table_find(const struct hash_table *shards, const struct key_batch *keys, uint32_t first, uint32_t end,
                     uint32_t *refs)
{
    SIMD_CALL(table_find)(shards, keys, first, end, refs);
}

char *hash_table_next(const struct hash_table *table, uint64_t *position)
{
    uint64_t end = table->slots ? (uint64_t)table->mask + 1 : table->span;
    while (*position < end) {
        uint32_t ref = table->slots ? (uint32_t)table->slots[*position] : table->array[*position];
        ++*position;
        if (ref)
            return store_at(table->store->blocks, ref);
    }
    return NULL;
}
