/* In the sorter's record, the row is the origin and then the value. */
#include "engine/derive/gather.h"

#include "engine/derive/json_text.h"

int gather_add(struct gather *gather, unsigned worker, const struct pair *pair, uint64_t order, struct error *err)
{
    struct collector *collector = &gather->sorter.collectors[worker];
    struct sort_store *store = &collector->store;
    size_t bound = RECORD_OVERHEAD + pair->key.size + sizeof pair->origin + pair->value.size + sizeof(uint32_t);
    struct slab *slab =
        store->current < sort_store_slab_count(store) ? sort_store_slabs(store) + store->current : nullptr;
    if (unlikely(!slab || slab_room(slab) < bound || bound > collector->most_asked) &&
        !(slab = collector_room(collector, bound, err)))
        return -1;
    char *record = slab->data + slab->used;
    char *row = key_put_bytes(copy_over(record + RECORD_HEADER, pair->key.data, pair->key.size), order, RECORD_ORDINAL);
    char *end = row;
    if (pair->value.size || pair->origin) {
        store64(row, pair->origin);
        end = json_text_tidy(row + sizeof pair->origin, pair->value);
    }
    record_set_sizes(record, pair->key.size, (size_t)(end - row));
    slab_add_record(slab, (size_t)(end - record));
    gather->lanes[worker].bytes += (size_t)(end - record);
    if (likely(!store->overdrawn))
        return 0;
    int status = collector_spill(collector, err);
    sort_store_release(store);
    return status;
}

static int take_pair(struct sink *sink, unsigned worker, const struct pair *pair, struct error *err)
{
    struct gather *gather = (struct gather *)sink;
    return gather_add(gather, worker, pair, gather->lanes[worker].rows++ * RUN_MAX_THREADS + worker, err);
}

int gather_open(struct gather *gather, struct run *run, struct error *err)
{
    *gather = (struct gather){{take_pair}, .lanes = run_array(run, struct gather_lane, run->threads, err)};
    return gather->lanes ? sorter_open(&gather->sorter, &(struct sort_task){run, &sort_records, false, UINT64_MAX}, err)
                         : -1;
}

void gather_close(struct gather *gather)
{
    sorter_close(&gather->sorter);
    memory_free(gather->lanes);
    gather->lanes = nullptr;
}

struct giving {
    struct sorter *sorter;
    gather_put_fn *put;
    void *context;
    struct turnstile gate; /* guards last_key */
    struct buffer last_key;
};

/* Says whether a range's first key ended the one before, and leaves its last key for the next. */
static int hand_over(struct giving *giving, struct task *task, const struct sort_batch *batch, bool *repeats,
                     struct error *err)
{
    struct run *run = task->pass->run;
    struct buffer *last = &giving->last_key;
    if (turnstile_enter(&giving->gate, run, task->number, err) < 0)
        return -1;
    int status = 0;
    if (batch->count) {
        struct span key = record_key(record_of(batch->items[batch->count - 1]));
        *repeats = span_equal((struct span){last->data, last->size}, record_key(record_of(batch->items[0])));
        last->size = 0;
        status = buffer_append(last, &run->memory, key.data, key.size, err);
    }
    turnstile_leave(&giving->gate);
    return status;
}

static int give_range(void *context, struct task *task, struct error *err)
{
    struct giving *giving = context;
    const struct sort_reader *reader = &giving->sorter->readers[task->worker];
    int status = sorter_next(giving->sorter, task->worker, err);
    if (status <= 0)
        return status;
    task->number = reader->claim.range;
    bool repeats = false;
    if (hand_over(giving, task, &reader->batch, &repeats, err) < 0)
        return -1;
    for (size_t i = 0; i < reader->batch.count; i++) {
        const char *record = record_of(reader->batch.items[i]);
        struct span row = record_row(record);
        struct pair pair = {.key = record_key(record)};
        if (row.size) {
            pair.origin = load64(row.data);
            pair.value = (struct span){row.data + sizeof pair.origin, row.size - sizeof pair.origin};
        }
        if (i)
            repeats = !pair_compare_keys(pair.key, record_key(record_of(reader->batch.items[i - 1])));
        if ((giving->put ? giving->put(giving->context, task, &pair, record_word(record, pair.key.size), repeats, err)
                         : task_put(task, ADDED, &pair, err)) < 0)
            return -1;
    }
    return 1;
}

int gather_finish(struct gather *gather, struct pass *pass, gather_put_fn *put, void *context, struct error *err)
{
    struct giving giving = {&gather->sorter, put, .context = context};
    for (unsigned i = 0; i < pass->run->threads; i++)
        pass->bytes += gather->lanes[i].bytes;
    if (!pass->bytes)
        return 0;
    int status = sorter_finish(&gather->sorter, err) < 0 ? -1 : pass_run(pass, give_range, &giving, err);
    buffer_release(&giving.last_key);
    return status;
}
