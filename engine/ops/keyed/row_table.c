/* Each worker copies its batch into the store, and then links the records in the lanes. */
#include "engine/ops/keyed/row_table.h"

struct linking {
    struct row_table *table;
    struct store_cursor *cursor;
};

/* A list has room for 3, 7, 15… references, so its count tells when it is full. */
ALWAYS_INLINE int kin_append(const struct linking *linking, uint32_t last_ref, uint32_t ref, struct error *err)
{
    struct row_table *table = linking->table;
    struct record *last = row_table_at(table, last_ref);
    uint32_t count = last->kin ? row_table_kin(table, last)->count : 1;
    if (!(count & (count + 1))) {
        const uint32_t *refs = last->kin ? row_table_kin(table, last)->refs : &last_ref;
        if (!(last->kin = store_take(&table->index.store, linking->cursor, (count + (size_t)1) * 2 * sizeof ref, err)))
            return -1;
        memcpy(row_table_kin(table, last)->refs, refs, count * sizeof ref);
        row_table_at(table, refs[0])->kin = last->kin;
    }
    struct kin *kin = row_table_kin(table, last);
    kin->refs[count] = ref;
    kin->count = count + 1;
    row_table_at(table, ref)->kin = last->kin;
    return 0;
}

/* Takes rows that repeat a key, and the records that were the last with theirs. */
static int link_repeats(const struct linking *linking, const struct row_batch *batch, const uint32_t *rows,
                        const uint32_t *lasts, uint32_t count, struct error *err)
{
    const struct row_table *table = linking->table;
    row_table_prefetch_kin(table, lasts, count);
    for (uint32_t i = 0; i < count; i++) {
        record_mark(row_table_at(table, batch->refs[rows[i]]), RECORD_REPEATS);
        record_mark(row_table_at(table, lasts[i]), RECORD_FOLLOWED);
        if (table->lists_kin && kin_append(linking, lasts[i], batch->refs[rows[i]], err) < 0)
            return -1;
    }
    return 0;
}

static int link_records(void *context, uint32_t lane, struct row_batch *batch, uint32_t count, struct error *err)
{
    const struct linking *linking = context;
    struct row_table *table = linking->table;
    if (lane == 0 && batch->count) {
        struct segment segment = {batch->refs[0], batch->count};
        table->rows += batch->count;
        if (buffer_append(&table->segments, &table->index.lanes.run->memory, &segment, sizeof segment, err) < 0)
            return -1;
    }
    uint32_t *replaced = batch->replaced, *rows = batch->rows, repeats = 0;
    if (hash_table_exchange(&table->index.tables[lane], &batch->keys, rows, count, batch->refs, replaced, err) < 0)
        return -1;
    for (uint32_t i = 0; i < count; i++) { /* rows rise, so no item is overwritten before it is read */
        uint32_t row = rows[i], last = replaced[row];
        rows[repeats] = row;
        replaced[repeats] = last;
        repeats += last != 0;
    }
    if (repeats && !table->repeats)
        table->repeats = true;
    for (uint32_t i = 0; i < repeats; i += ROW_TABLE_PREFETCH)
        if (link_repeats(linking, batch, rows + i, replaced + i, MIN(ROW_TABLE_PREFETCH, repeats - i), err) < 0)
            return -1;
    return 0;
}

ALWAYS_INLINE int copy_records(struct row_table *table, unsigned worker, const struct row_batch *shared, bool words,
                               struct error *err)
{
    struct row_batch batch = *shared; /* a copy, which the stores below cannot alias */
    batch.keys.words = words;
    const bool labelled = table->form.labelled;
    size_t total = 0;
    for (uint32_t row = 0; row < batch.count; row++)
        total += record_size(&batch, row, labelled);
    uint32_t ref = store_take(&table->index.store, &table->index.workers[worker].cursor, total, err);
    if (!ref)
        return -1;
    char *to = (char *)row_table_at(table, ref);
    for (uint32_t row = 0; row < batch.count; row++) {
        size_t size = record_size(&batch, row, labelled);
        batch.refs[row] = ref;
        record_write(to, &batch, row, labelled ? &batch.labels[row] : nullptr);
        to += size;
        ref += (uint32_t)(size / STORE_UNIT);
    }
    return 0;
}

static int add_batch(void *context, unsigned worker, struct row_batch *batch, struct error *err)
{
    struct row_table *table = context;
    if ((table->form.words ? copy_records(table, worker, batch, true, err)
                           : copy_records(table, worker, batch, false, err)) < 0)
        return -1;
    lanes_choose_by_key(&table->index.lanes, batch);
    struct linking linking = {table, &table->index.workers[worker].cursor};
    if (lanes_pass(&table->index.lanes, batch, link_records, &linking, err) < 0)
        return -1;
    return key_index_is_full(&table->index);
}

struct row_table *row_table_load(struct row_feed *feed, unsigned keeps, size_t limit, struct error *err)
{
    struct row_table *table = run_array(feed->run, struct row_table, 1, err);
    if (!table)
        return nullptr;
    table->form = (struct record_form){feed->words, keeps & ROW_TABLE_LABELS || feed->numbered};
    table->lists_kin = keeps & ROW_TABLE_KIN;
    int status = key_index_init(&table->index, feed, (uint32_t)record_key_offset(table->form), limit, err);
    if (status < 0 || (status = row_feed_drain(feed, add_batch, table, err)) < 0) {
        row_table_free(table);
        return nullptr;
    }
    table->complete = status == 0;
    return table;
}

void row_table_free(struct row_table *table)
{
    if (!table)
        return;
    key_index_release(&table->index);
    buffer_release(&table->segments);
    memory_free(table);
}

void row_table_prefetch_kin(const struct row_table *table, const uint32_t *refs, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        __builtin_prefetch(row_table_at(table, refs[i]));
        __builtin_prefetch((const char *)row_table_at(table, refs[i]) + 63);
    }
    for (uint32_t i = 0; table->lists_kin && table->repeats && i < count; i++)
        if (refs[i])
            __builtin_prefetch(row_table_kin(table, row_table_at(table, refs[i])));
}

void row_table_prefetch_members(const struct row_table *table, const uint32_t *refs, uint32_t count)
{
    enum { MOST = 7 }; /* so many of each list still fit in L2 */
    row_table_prefetch_kin(table, refs, count);
    for (uint32_t i = 0; table->repeats && i < count; i++) {
        const struct members members = row_table_members(table, &refs[i]);
        for (uint32_t member = 0; members.count > 1 && member < MIN(members.count, MOST); member++) {
            __builtin_prefetch(row_table_at(table, members.refs[member]));
            __builtin_prefetch((const char *)row_table_at(table, members.refs[member]) + 63);
        }
    }
}

struct replay {
    struct row_feed feed;
    struct row_table *table;
    atomic_size_t next;
};

static int replay_next(struct row_feed *feed, unsigned, struct row_batch *batch, struct error *err)
{
    struct replay *self = (struct replay *)feed;
    size_t number = self->next++;
    if (number >= row_table_segment_count(self->table))
        return 0;
    struct segment segment = row_table_segment(self->table, number);
    batch->seq = number;
    batch->more = false;
    const char *records = (const char *)row_table_at(self->table, segment.ref);
    return records_read(records, segment.count, self->table->form, feed->run, batch, err) < 0 ? -1 : 1;
}

static void replay_close(struct row_feed *feed)
{
    row_table_free(((struct replay *)feed)->table);
}

struct row_feed *row_table_unload(struct row_table *table, struct row_feed *rest, struct error *err)
{
    struct replay *self = row_feed_new(rest, sizeof *self, err);
    if (!self) {
        row_table_free(table);
        row_feed_close(rest);
        return nullptr;
    }
    self->feed.next = replay_next;
    self->feed.close = replay_close;
    self->feed.rows = table->rows;
    self->table = table;
    return row_feed_chain(&self->feed, rest, err);
}

struct filter {
    struct row_feed feed, *input;
    const struct row_table *table;
};

static int filter_next(struct row_feed *feed, unsigned worker, struct row_batch *batch, struct error *err)
{
    const struct filter *self = (struct filter *)feed;
    int status = row_feed_next(self->input, worker, batch, err);
    if (status > 0) {
        hash_table_find(self->table->index.tables, &batch->keys, batch->refs);
        row_batch_keep_found(batch);
    }
    return status;
}

static void filter_close(struct row_feed *feed)
{
    row_feed_close(((struct filter *)feed)->input);
}

struct row_feed *row_table_filter(const struct row_table *table, struct row_feed *feed, struct error *err)
{
    struct filter *self = row_feed_new(feed, sizeof *self, err);
    if (!self) {
        row_feed_close(feed);
        return nullptr;
    }
    self->feed.next = filter_next;
    self->feed.close = filter_close;
    self->feed.rows = table->rows;
    self->input = feed;
    self->table = table;
    return &self->feed;
}
