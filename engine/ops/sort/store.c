#include "engine/ops/sort/store.h"

#define SLAB_LEAST (128 * KIB)
#define SLAB_HUGE (2 * MIB)
#define SLAB_MOST (64 * MIB)

uint64_t sort_store_rows(const struct sort_store *store)
{
    uint64_t rows = 0;
    for (size_t i = 0; i < sort_store_slab_count(store); i++)
        rows += sort_store_slabs(store)[i].count;
    return rows;
}

static void drop_last_slab(struct sort_store *store)
{
    struct slab *slab = &sort_store_slabs(store)[sort_store_slab_count(store) - 1];
    memory_free(slab->data);
    memory_unclaim(&store->pool->run->memory, slab->claimed);
    store->held -= slab->capacity;
    store->pool->held -= slab->capacity;
    store->list.size -= sizeof *slab;
}

/* Slabs grow with the store, since every range takes a slice of each. They shrink as memory runs out. */
static size_t next_slab_size(const struct sort_store *store)
{
    const struct run *run = store->pool->run;
    size_t size = store->held ? MAX(SLAB_HUGE, MIN(store->held / 16, SLAB_MOST)) : SLAB_LEAST;
    size = MIN(size, memory_spare(&run->memory) / (2 * run->threads));
    return size >= SLAB_HUGE ? size / SLAB_HUGE * SLAB_HUGE : MAX(size, SLAB_LEAST);
}

static bool try_slab(struct sort_store *store, struct slab *slab)
{
    struct account *memory = &store->pool->run->memory;
    size_t share = store->pool->share, scratch = slab->capacity / 8;
    if ((share && store->held >= share) || !memory_claim(memory, scratch))
        return false;
    slab->data = memory_try(memory, slab->capacity);
    if (slab->data)
        slab->claimed = scratch;
    else
        memory_unclaim(memory, scratch);
    return slab->data;
}

int sort_store_find_room(struct sort_store *store, size_t size, struct slab **out, struct error *err)
{
    for (; store->current < sort_store_slab_count(store); store->current++) {
        *out = &sort_store_slabs(store)[store->current];
        if (slab_room(*out) >= size)
            return 1;
    }
    struct account *memory = &store->pool->run->memory;
    if (size > INT32_MAX)
        return error_set(err, EFBIG, "a row and its key are too long to sort");
    struct slab slab = {.capacity = roundup(MAX(next_slab_size(store), size + MEMORY_SLACK), 64)};
    if (buffer_reserve(&store->list, memory, sizeof slab, err) < 0)
        return -1;
    if (!try_slab(store, &slab)) {
        if (sort_store_rows(store))
            return 0;
        while (store->list.size)
            drop_last_slab(store);
        if (size > LONG_RECORD && !store->overdrawn) {
            pthread_mutex_lock(&store->pool->overdraft);
            store->overdrawn = true;
        }
        if (!(slab.data = memory_alloc(memory, slab.capacity, err)))
            return -1;
    }
    store->held += slab.capacity;
    store->pool->held += slab.capacity;
    store->current = sort_store_slab_count(store);
    store->list.size += sizeof slab;
    *out = &sort_store_slabs(store)[store->current];
    **out = slab;
    return 1;
}

void sort_store_empty(struct sort_store *store)
{
    struct store_pool *pool = store->pool;
    size_t share = MAX((pool->held + memory_spare(&pool->run->memory)) / pool->run->threads, SLAB_LEAST);
    pool->share = share;
    while (store->held > share + share / 4)
        drop_last_slab(store);
    for (size_t i = 0; i < sort_store_slab_count(store); i++)
        sort_store_slabs(store)[i].used = sort_store_slabs(store)[i].count = 0;
    store->current = 0;
}

void sort_store_release(struct sort_store *store)
{
    while (store->list.size)
        drop_last_slab(store);
    buffer_release(&store->list);
    if (store->overdrawn)
        pthread_mutex_unlock(&store->pool->overdraft);
    store->overdrawn = false;
    store->current = 0;
}
