/* The rows that one worker holds in memory, in slabs that are reused after each spill. */
#ifndef ROWFS_SORT_STORE_H
#define ROWFS_SORT_STORE_H
#include "engine/base/run.h"

/* From this size on, not every worker can be given room for a copy at once. */
#define LONG_RECORD (512 * KIB)

/* Records fill a slab from the front. Each row has a handle, and those fill it from the back: the offset of a
 * record, or an integer itself, less `base`. */
struct slab {
    char *data;
    size_t capacity, used;
    size_t count;
    size_t handle_size; /* 4 or 8; whoever adds the first row chooses */
    uint64_t base;
    size_t claimed; /* bulk memory set aside for sorting it */
};

static inline void *slab_handles(const struct slab *slab)
{
    return slab->data + slab->capacity - slab->count * slab->handle_size;
}

/* The free bytes between records and handles, less the slack that copy_over needs. */
static inline size_t slab_room(const struct slab *slab)
{
    size_t gap = slab->capacity - slab->used - slab->count * slab->handle_size;
    return gap - MIN(gap, MEMORY_SLACK);
}

/* Takes in the record that has been written after the others. */
static inline void slab_add_record(struct slab *slab, size_t size)
{
    slab->handle_size = sizeof(uint32_t);
    slab->count++;
    store32(slab_handles(slab), (uint32_t)slab->used);
    slab->used += size;
}

/* What the stores of one sort have in common. Set run and overdraft, and leave the rest zero. */
struct store_pool {
    struct run *run;
    atomic_size_t held;
    atomic_size_t share; /* the most for each store, once one has had to spill; 0 until then */
    /* Held by the one store that has a long record beyond the budget. It must spill and be released before long. */
    pthread_mutex_t overdraft;
};

struct sort_store {
    struct store_pool *pool;
    struct buffer list; /* of struct slab */
    size_t current;     /* slabs before this one are full */
    size_t held;
    bool overdrawn;
};

static inline struct slab *sort_store_slabs(const struct sort_store *store)
{
    return (struct slab *)store->list.data;
}

static inline size_t sort_store_slab_count(const struct sort_store *store)
{
    return store->list.size / sizeof(struct slab);
}

uint64_t sort_store_rows(const struct sort_store *store);
/* Finds a slab with `size` bytes of room and returns 1, or returns 0 if the store must be emptied first, or -1.
 * An empty store is never refused. */
int sort_store_find_room(struct sort_store *store, size_t size, struct slab **out, struct error *err);
/* Forgets the rows, and keeps no more than a fair share of the memory. */
void sort_store_empty(struct sort_store *store);
void sort_store_release(struct sort_store *store);
#endif
