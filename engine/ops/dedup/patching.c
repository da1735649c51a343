/* The usual merge is of a large base, whose keys are unique, and small changes to it. Then only the changes need be
 * held: the base streams past them and is patched on the way, and the new keys follow.
 *
 * That the keys are unique is a guess, verified by an index of them. So the merge holds run->open_inputs until the
 * base has ended, and if a key repeats, it asks for a redo in which all rows are held. */
#include "engine/ops/dedup/choosing.h"
#include "engine/ops/keyed/crowd.h"

/* Memory that a key is likely to take in the index, with its slot. */
#define BYTES_PER_KEY 32
/* A smaller base is held as quickly, and with no risk of a redo. */
#define PATCH_FROM_ROWS 10000

struct patcher {
    struct row_batch batch;
    uint32_t row; /* the next to write */
    struct chooser chooser;
    bool continues; /* its last chunk had `more` */
} CACHE_ALIGNED;

struct patching {
    struct stream stream;
    struct row_feed *base;
    struct key_index base_keys;
    const struct row_table *changes;
    struct stream *new_keys; /* owns the changes, and passes over those marked RECORD_MATCHED */
    struct crowd in_base;
    atomic_bool certain;
    struct patcher workers[];
};

static int start_batch(struct patching *self, unsigned worker, struct error *err)
{
    struct row_batch *batch = &self->workers[worker].batch;
    self->workers[worker].row = 0;
    int status = row_feed_next(self->base, worker, batch, err);
    if (status <= 0)
        return status;
    if (key_index_add(&self->base_keys, worker, batch, err) < 0)
        return -1;
    if (memchr(batch->flags, false, batch->count) || key_index_is_full(&self->base_keys)) {
        self->stream.run->control->unsorted = true;
        return error_set(err, ERROR_REDO, "the keys of a merge's first input are not known to be unique");
    }
    hash_table_find(self->changes->index.tables, &batch->keys, batch->refs);
    return 1;
}

/* Merges a row of the base with its key's changes, of which `last` is the last. */
static int patch_row(const struct row_table *changes, struct chooser *chooser, struct span text, uint64_t label,
                     uint32_t last, struct error *err)
{
    if (chooser_merge(chooser, text, label, last ? RECORD_FOLLOWED : 0, label, err) < 0)
        return -1;
    const struct members members = row_table_members(changes, &last);
    for (uint32_t i = 0; i < members.count; i++) {
        struct record *change = row_table_at(changes, members.refs[i]);
        record_mark(change, RECORD_MATCHED);
        if (chooser_merge(chooser, record_text(change, changes->form), record_label(change, changes->form),
                          record_bits(change) | RECORD_REPEATS, label, err) < 0)
            return -1;
    }
    return 0;
}

static int patch_rows(const struct row_table *changes, struct patcher *patcher, struct error *err)
{
    const struct row_batch batch = patcher->batch; /* a copy, which the stores below cannot alias */
    struct chooser *chooser = &patcher->chooser;
    uint32_t row = patcher->row;
    int status = 0;
    for (; row < batch.count && status == 0 && !row_output_is_full(&chooser->out); row++) {
        if (row % ROW_TABLE_PREFETCH == 0)
            row_table_prefetch_members(changes, batch.refs + row, MIN(ROW_TABLE_PREFETCH, batch.count - row));
        if (batch.refs[row] || batch.labels[row] & LABEL_DELETES)
            status = patch_row(changes, chooser, batch.texts[row], batch.labels[row], batch.refs[row], err);
        else
            status = row_output_put(&chooser->out, batch.texts[row], 0, err);
    }
    patcher->row = row;
    return status;
}

static int next_new_keys(struct patching *self, unsigned worker, struct chunk **chunk, struct error *err)
{
    if (crowd_wait(&self->in_base, self->stream.run, err) < 0)
        return -1;
    if (!atomic_exchange(&self->certain, true))
        self->stream.run->open_inputs--;
    int status = stream_next(self->new_keys, worker, chunk, err);
    if (status > 0)
        (*chunk)->seq += self->base->seqs_given;
    return status;
}

static int patching_next(struct stream *stream, unsigned worker, struct chunk **chunk, struct error *err)
{
    struct patching *self = (struct patching *)stream;
    struct patcher *patcher = &self->workers[worker];
    const struct row_batch *batch = &patcher->batch;
    if (!patcher->continues)
        crowd_enter(&self->in_base);
    int status = patcher->row < batch->count ? 1 : start_batch(self, worker, err);
    if (status < 0 || (status > 0 && chooser_open_chunk(&patcher->chooser, worker, false, err) < 0))
        return -1;
    if (status > 0) {
        status = patch_rows(self->changes, patcher, err);
        patcher->continues = batch->more || patcher->row < batch->count;
        status = chooser_close_chunk(&patcher->chooser, status, batch->seq, patcher->continues, chunk);
    }
    if (status >= 0 && !patcher->continues)
        crowd_leave(&self->in_base);
    return status == 0 ? next_new_keys(self, worker, chunk, err) : status;
}

static void patching_close(struct stream *stream)
{
    struct patching *self = (struct patching *)stream;
    for (unsigned worker = 0; worker < stream->run->threads; worker++) {
        row_batch_release(&self->workers[worker].batch);
        chooser_release(&self->workers[worker].chooser);
    }
    row_feed_close(self->base);
    key_index_release(&self->base_keys);
    stream_close(self->new_keys);
    memory_free(self);
}

/* Takes the feed and the table. */
static struct stream *patching_open(const struct dedup_run *dedup, struct row_feed *base, struct row_table *changes,
                                    struct error *err)
{
    struct run *run = dedup->run;
    struct stream *new_keys = dedup_open_table(dedup, changes, false, err);
    struct patching *self =
        new_keys ? memory_alloc(&run->memory, sizeof *self + run->threads * sizeof *self->workers, err) : nullptr;
    if (!self || key_index_init(&self->base_keys, base, 0, key_index_share(run), err) < 0) {
        row_feed_close(base);
        stream_close(new_keys);
        return nullptr;
    }
    self->stream = (struct stream){.next = patching_next, .close = patching_close, .run = run, .width = dedup->width};
    self->base = base;
    self->changes = changes;
    self->new_keys = new_keys;
    for (unsigned worker = 0; worker < run->threads; worker++)
        self->workers[worker].chooser.dedup = dedup;
    run->open_inputs++;
    return &self->stream;
}

struct stream *dedup_open_patching(const struct dedup_run *dedup, struct row_feed *base, struct row_feed *changes,
                                   struct error *err)
{
    struct run *run = dedup->run;
    size_t room = key_index_share(run) / 2;
    if (!run->control->unsorted && base->rows >= MAX(PATCH_FROM_ROWS, changes->rows) &&
        base->rows < room / BYTES_PER_KEY) {
        struct row_table *table = row_table_load(changes, ROW_TABLE_LABELS | ROW_TABLE_KIN, room, err);
        if (table && !table->complete) {
            changes = row_table_unload(table, changes, err);
        } else {
            row_feed_close(changes);
            if (table)
                return patching_open(dedup, base, table, err);
            changes = nullptr;
        }
    }
    struct row_feed *all = row_feed_chain(base, changes, err);
    return all ? dedup_open_holding(dedup, all, 0, err) : nullptr;
}
