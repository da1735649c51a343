/* A key index: a hash table that all workers fill at once and in row order, as one table in each lane. */
#ifndef ROWFS_KEYED_KEY_INDEX_H
#define ROWFS_KEYED_KEY_INDEX_H
#include "engine/ops/keyed/feed.h"
#include "engine/ops/keyed/lanes.h"

struct key_index {
    struct lanes lanes;
    struct hash_table tables[LANES_MAX];
    struct store store;
    struct {
        struct store_cursor cursor;
    } CACHE_ALIGNED workers[RUN_MAX_THREADS];
};

/* For the rows left in a feed, whose entries may take `limit` bytes. */
int key_index_init(struct key_index *index, const struct row_feed *feed, uint32_t payload, size_t limit,
                   struct error *err);
/* Accepts a zeroed index. */
void key_index_release(struct key_index *index);

/* Adds a batch's keys, and sets batch->flags for the rows whose key is new, as blank ones are. */
int key_index_add(struct key_index *index, unsigned worker, struct row_batch *batch, struct error *err);

/* The usual limit. It leaves room for the slots, and for the plan's other operators. */
static inline size_t key_index_share(struct run *run)
{
    return memory_spare(&run->memory) / 3 * 2;
}

/* Whether to stop filling it. It always takes a little, so that partitioning comes to an end. */
static inline bool key_index_is_full(const struct key_index *index)
{
    return index->store.full && index->store.size >= MIB;
}
#endif
