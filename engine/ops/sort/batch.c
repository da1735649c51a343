#include "engine/ops/sort/method.h"

int sort_batch_start(struct sort_batch *batch, struct run *run, size_t count, struct error *err)
{
    if (buffer_reserve(&batch->words, &run->memory, 3 * count * sizeof(uint64_t), err) < 0)
        return -1;
    batch->items = (uint64_t *)batch->words.data;
    batch->count = 0;
    return 0;
}

void sort_batch_finish(struct sort_batch *batch, const struct sort_task *task, const uint64_t *previous)
{
    uint64_t *items = batch->items;
    task->method->sort(items, items + batch->count, batch->count);
    if (!task->unique || !batch->count)
        return;
    size_t kept = !previous || !task->method->same_key(*previous, items[0]);
    uint64_t last = items[0];
    for (size_t i = 1; i < batch->count; i++) {
        uint64_t item = items[i];
        items[kept] = item;
        kept += !task->method->same_key(last, item);
        last = item;
    }
    batch->count = kept;
}

void sort_batch_release(struct sort_batch *batch)
{
    buffer_release(&batch->words);
    buffer_release(&batch->bytes);
    *batch = (struct sort_batch){};
}
