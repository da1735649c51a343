#include "engine/ops/keyed/key_index.h"

int key_index_init(struct key_index *index, const struct row_feed *feed, uint32_t payload, size_t limit,
                   struct error *err)
{
    if (store_init(&index->store, feed->run, err) < 0)
        return -1;
    index->store.limit = limit;
    /* No more keys are expected than could fit. */
    uint64_t expected = MIN(feed->rows, limit / (payload + 2 * sizeof(uint64_t)));
    lanes_init(&index->lanes, feed->run);
    uint32_t bits = index->lanes.bits;
    for (uint32_t lane = 0; lane < 1U << bits; lane++)
        index->tables[lane] = (struct hash_table){
            .store = &index->store, .payload = payload, .shard_bits = bits, .expected = expected >> bits};
    return 0;
}

void key_index_release(struct key_index *index)
{
    for (uint32_t lane = 0; lane < LANES_MAX; lane++)
        hash_table_clear(&index->tables[lane]);
    store_release(&index->store);
}

struct adding {
    struct key_index *index;
    struct store_cursor *cursor;
};

static int insert_keys(void *context, uint32_t lane, struct row_batch *batch, uint32_t count, struct error *err)
{
    const struct adding *adding = context;
    return hash_table_insert(&adding->index->tables[lane], adding->cursor, &batch->keys, batch->rows, count, nullptr,
                             batch->flags, err);
}

int key_index_add(struct key_index *index, unsigned worker, struct row_batch *batch, struct error *err)
{
    memset(batch->flags, true, batch->count);
    lanes_choose_by_key(&index->lanes, batch);
    return lanes_pass(&index->lanes, batch, insert_keys, &(struct adding){index, &index->workers[worker].cursor}, err);
}
