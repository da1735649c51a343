#include "engine/ops/join/slices.h"

#define SLICE_BYTES (2 * CHUNK_BYTES)
/* Pairs for each row from which joining takes so much longer than reading that one reader keeps up. */
#define MULTIPLIES 6

struct slicer {
    struct row_feed feed, *input;
    const struct row_table *table;
    pthread_mutex_t lock; /* guards the rest */
    struct row_batch whole;
    uint32_t row; /* the first of `whole` that no slice has */
    uint64_t seq;
    bool failed;
};

/* Where the next slice ends. */
static uint32_t slice_end(const struct slicer *self)
{
    const struct row_batch *whole = &self->whole;
    const size_t right_size = self->table->index.store.size / self->table->rows;
    uint32_t row = self->row;
    for (size_t bytes = 0; row < whole->count && bytes < SLICE_BYTES; row++) {
        if (row % ROW_TABLE_PREFETCH == 0)
            row_table_prefetch_kin(self->table, whole->refs + row, MIN(ROW_TABLE_PREFETCH, whole->count - row));
        bytes += row_table_members(self->table, &whole->refs[row]).count * (whole->texts[row].size + right_size);
    }
    return row;
}

/* Copies the next slice's rows into the batch as records, and sets its count. */
static int cut_slice(struct slicer *self, struct row_batch *batch, struct error *err)
{
    struct row_batch *whole = &self->whole;
    if (self->row == whole->count) {
        self->row = 0;
        int status = row_feed_next(self->input, 0, whole, err);
        if (status <= 0) {
            whole->count = 0;
            return status;
        }
        hash_table_find(self->table->index.tables, &whole->keys, whole->refs);
    }
    uint32_t end = slice_end(self);
    batch->count = end - self->row;
    batch->position = whole->position + self->row;
    batch->seq = self->seq++;
    batch->more = false;
    for (batch->bytes.size = 0; self->row < end; self->row++) {
        size_t size = record_size(whole, self->row, true);
        if (buffer_reserve(&batch->bytes, &self->feed.run->memory, size, err) < 0)
            return -1;
        record_write(batch->bytes.data + batch->bytes.size, whole, self->row, &whole->labels[self->row]);
        batch->bytes.size += size;
    }
    return 1;
}

static int slicer_next(struct row_feed *feed, unsigned, struct row_batch *batch, struct error *err)
{
    struct slicer *self = (struct slicer *)feed;
    pthread_mutex_lock(&self->lock);
    int status = self->failed ? error_set(err, ECANCELED, "cancelled") : cut_slice(self, batch, err);
    self->failed = status < 0;
    pthread_mutex_unlock(&self->lock);
    struct record_form form = {feed->words, true};
    return status > 0 && records_read(batch->bytes.data, batch->count, form, feed->run, batch, err) < 0 ? -1 : status;
}

static void slicer_close(struct row_feed *feed)
{
    struct slicer *self = (struct slicer *)feed;
    row_batch_release(&self->whole);
    row_feed_close(self->input);
}

static bool multiplies(const struct row_table *table, const struct row_batch *batch)
{
    uint64_t pairs = 0;
    hash_table_find(table->index.tables, &batch->keys, batch->refs);
    for (uint32_t row = 0; row < batch->count; row++)
        pairs += row_table_members(table, &batch->refs[row]).count;
    return pairs >= (uint64_t)MULTIPLIES * batch->count;
}

struct row_feed *row_feed_sliced(struct row_feed *feed, const struct row_table *table, struct error *err)
{
    const struct row_batch *first;
    row_feed_renumber(feed);
    if (!(feed = row_feed_peek(feed, &first, err)) || !first->count || !multiplies(table, first))
        return feed;
    struct slicer *self = row_feed_new(feed, sizeof *self, err);
    if (!self) {
        row_feed_close(feed);
        return nullptr;
    }
    self->feed.next = slicer_next;
    self->feed.close = slicer_close;
    self->input = feed;
    self->table = table;
    self->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    return &self->feed;
}
