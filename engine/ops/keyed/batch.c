#include "engine/ops/keyed/batch.h"

#define KEPT_BYTES MIB

int row_batch_resize(struct row_batch *batch, struct run *run, uint32_t count, struct error *err)
{
    size_t room = (size_t)count + MEMORY_SLACK / sizeof *batch->rows;
    size_t row_size = sizeof *batch->texts + sizeof *batch->labels + 2 * sizeof *batch->refs + sizeof *batch->rows +
                      sizeof *batch->lanes + sizeof *batch->flags;
    if (buffer_reserve(&batch->arrays, &run->memory, room * row_size, err) < 0)
        return -1;
    batch->count = count;
    batch->texts = (struct span *)batch->arrays.data;
    batch->labels = (uint64_t *)(batch->texts + room);
    batch->refs = (uint32_t *)(batch->labels + room);
    batch->replaced = batch->refs + room;
    batch->rows = batch->replaced + room;
    batch->lanes = (uint8_t *)(batch->rows + room);
    batch->flags = batch->lanes + room;
    return 0;
}

void row_batch_keep_found(struct row_batch *batch)
{
    uint32_t kept = 0;
    for (uint32_t row = 0; row < batch->count; row++) {
        batch->rows[kept] = row;
        kept += batch->refs[row] != 0;
    }
    struct key_batch *keys = &batch->keys;
    for (uint32_t i = 0; i < kept; i++) {
        uint32_t row = batch->rows[i];
        batch->texts[i] = batch->texts[row];
        batch->labels[i] = batch->labels[row];
        keys->codes[i] = keys->codes[row];
        keys->blank[i] = keys->blank[row];
        if (!keys->words)
            keys->spans[i] = keys->spans[row];
    }
    batch->count = keys->count = kept;
}

void row_batch_empty(struct row_batch *batch)
{
    chunk_free(batch->chunk);
    batch->chunk = nullptr;
    batch->count = 0;
    if (batch->bytes.capacity > KEPT_BYTES)
        buffer_release(&batch->bytes);
    if (batch->keys.bytes.capacity > KEPT_BYTES)
        buffer_release(&batch->keys.bytes);
}

size_t row_batch_footprint(const struct row_batch *batch)
{
    size_t size = batch->arrays.capacity + batch->bytes.capacity + batch->keys.arrays.capacity;
    size += batch->keys.bytes.capacity;
    return size + (batch->chunk ? batch->chunk->store.capacity + batch->chunk->bound_store.capacity : 0);
}

void row_batch_release(struct row_batch *batch)
{
    chunk_free(batch->chunk);
    key_batch_release(&batch->keys);
    buffer_release(&batch->arrays);
    buffer_release(&batch->bytes);
    *batch = (struct row_batch){};
}
