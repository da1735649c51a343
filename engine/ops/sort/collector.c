#include "engine/ops/sort/collector.h"

#include "engine/ops/sort/ranges.h"
#include "engine/ops/sort/record.h"

#define PRUNE_SURPLUS 512               /* rows; fewer are not worth sorting */
#define RECORD_KEPT ((uint32_t)1 << 31) /* in a record's row size, during a prune */

typedef int visit_fn(void *context, const struct sort_task *task, const uint64_t *items, size_t count,
                     struct error *err);

static int set_threshold(struct collector *collector, const char *record, struct error *err)
{
    struct buffer *threshold = &collector->threshold;
    if (record_key(record).size > LONG_RECORD) /* the old one, if any, still holds */
        return 0;
    threshold->size = 0;
    return buffer_append(threshold, &collector->task->run->memory, record, RECORD_OVERHEAD + record_key(record).size,
                         err);
}

/* Sorts the rows held on this worker alone, and visits them in order up to the limit. */
static int visit_in_order(struct collector *collector, visit_fn *visit, void *context, struct error *err)
{
    const struct sort_task *task = collector->task;
    struct sort_batch *batch = &collector->batch;
    struct ranges ranges;
    int status = ranges_choose(&ranges, task, sort_store_slabs(&collector->store),
                               sort_store_slab_count(&collector->store), err);
    for (size_t slab = 0; status == 0 && slab < ranges.slab_count; slab++)
        status = ranges_cut_slab(&ranges, slab, &collector->scratch, err);
    uint64_t left = task->limit;
    for (size_t range = 0; status == 0 && left && range < ranges.count; range++) {
        if ((status = ranges_load(&ranges, range, batch, err)) < 0)
            break;
        size_t count = MIN(batch->count, left);
        left -= count;
        if (!left && task->method == &sort_records)
            status = set_threshold(collector, record_of(batch->items[count - 1]), err);
        if (status == 0)
            status = visit(context, task, batch->items, count, err);
    }
    ranges_release(&ranges);
    return status;
}

static int save_items(void *writer, const struct sort_task *task, const uint64_t *items, size_t count,
                      struct error *err)
{
    return task->method->save(writer, items, count, err);
}

int collector_spill(struct collector *collector, struct error *err)
{
    struct sort_store *store = &collector->store;
    uint64_t size = 0;
    for (const struct slab *slab = sort_store_slabs(store);
         slab < sort_store_slabs(store) + sort_store_slab_count(store); slab++)
        size += MAX(slab->used, slab->count * sizeof(uint64_t));
    if (!size)
        return 0;
    struct run_writer writer;
    int status = run_writer_open(&writer, collector->runs, collector->worker, size, err);
    if (status == 0 && (status = visit_in_order(collector, save_items, &writer, err)) == 0)
        status = run_writer_finish(&writer, err);
    run_writer_release(&writer);
    sort_store_empty(store);
    return status;
}

struct slab *collector_room(struct collector *collector, size_t size, struct error *err)
{
    struct slab *slab = nullptr;
    int status;
    collector->most_asked = MAX(collector->most_asked, size);
    while ((status = sort_store_find_room(&collector->store, size, &slab, err)) == 0)
        if (collector_spill(collector, err) < 0)
            return nullptr;
    return status > 0 ? slab : nullptr;
}

static void toggle_kept(char *record)
{
    store32(record + 4, load32(record + 4) ^ RECORD_KEPT);
}

static int mark_kept(void *, const struct sort_task *, const uint64_t *items, size_t count, struct error *)
{
    for (size_t i = 0; i < count; i++)
        toggle_kept(record_of(items[i]));
    return 0;
}

static void sweep(struct slab *slab)
{
    const char *end = slab->data + slab->used;
    slab->used = slab->count = 0;
    for (char *record = slab->data, *next; record < end; record = next) {
        bool kept = record_row(record).size & RECORD_KEPT;
        if (kept)
            toggle_kept(record);
        next = record + record_size(record);
        if (kept) {
            memmove(slab->data + slab->used, record, (size_t)(next - record));
            slab_add_record(slab, (size_t)(next - record));
        }
    }
}

int collector_prune(struct collector *collector, struct error *err)
{
    struct sort_store *store = &collector->store;
    uint64_t rows = sort_store_rows(store);
    if (rows < PRUNE_SURPLUS || (rows - PRUNE_SURPLUS) / 2 < collector->task->limit)
        return 0;
    if (visit_in_order(collector, mark_kept, nullptr, err) < 0)
        return -1;
    for (size_t i = 0; i < sort_store_slab_count(store); i++)
        sweep(&sort_store_slabs(store)[i]);
    store->current = 0;
    return 0;
}

void collector_release_scratch(struct collector *collector)
{
    buffer_release(&collector->threshold);
    buffer_release(&collector->scratch);
    sort_batch_release(&collector->batch);
}
