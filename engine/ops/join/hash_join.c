/* The hash join: the right side is loaded into a row table, and the left streams past it.
 *
 * A right side that does not fit is divided, together with the left. One key whose rows do not fit is joined a block
 * at a time, each against the partition's whole left side. A left side that is much the smaller is loaded first, so
 * that only the right rows which can match it are kept. */
#include "engine/ops/join/pairing.h"
#include "engine/ops/join/slices.h"
#include "engine/ops/keyed/crowd.h"
#include "engine/ops/keyed/divide.h"
#include "engine/ops/keyed/row_table.h"

/* Loading the left as well pays once the right has this many times its rows. */
#define MUCH_LARGER 4

struct prober {
    struct pairing pairing;
    uint32_t member; /* how many matches of row `listed` have been listed */
    uint32_t warm;   /* the kin of the rows before this have been prefetched */
    bool in_crowd;
} CACHE_ALIGNED;

struct probe {
    struct stream stream;
    const struct join_run *join;
    struct row_table *table;
    struct row_feed *left;
    pairing_list_fn *list;
    struct crowd probing;
    atomic_size_t next_segment; /* to search for orphans */
    struct prober workers[];
};

ALWAYS_INLINE struct pair pair_of(struct record *record, struct record_form form, uint32_t row)
{
    struct span text = record_text(record, form);
    __builtin_prefetch(text.data + MAX(text.size, 32) - 1); /* as far as copy_over reads */
    __builtin_prefetch(text.data + text.size / 2);
    return (struct pair){text, &record->bits, row, 0};
}

/* For a table in which no key repeats. */
static int list_single(void *context, struct pairing *pairing, struct error *)
{
    enum { AHEAD = 32 };
    const struct row_table *table = ((struct probe *)context)->table;
    const struct record_form form = table->form;
    char *const *blocks = table->index.store.blocks;
    const uint32_t *refs = pairing->batch.refs, rows = pairing->batch.count;
    const uint32_t end = MIN(rows, pairing->listed + PAIRS_AT_ONCE);
    uint32_t count = 0;
    for (uint32_t row = pairing->listed; row < end; row++) {
        const char *ahead = store_at(blocks, refs[MIN(row + AHEAD, rows - 1)]);
        __builtin_prefetch(ahead);
        if (refs[row])
            pairing->pairs[count++] = pair_of((struct record *)store_at(blocks, refs[row]), form, row);
    }
    pairing->pair_count = count;
    pairing->listed = end;
    return 0;
}

/* For a semi or anti join with no condition, where one pair stands for all of a row's. */
static int list_one_for_all(void *context, struct pairing *pairing, struct error *)
{
    const struct probe *self = context;
    const uint32_t *refs = pairing->batch.refs, end = MIN(pairing->batch.count, pairing->listed + PAIRS_AT_ONCE);
    if (self->join->marks)
        row_table_prefetch_kin(self->table, refs + pairing->listed, end - pairing->listed);
    for (uint32_t row = pairing->listed; row < end; row++) {
        if (!refs[row])
            continue;
        uint32_t others = self->join->marks ? row_table_members(self->table, &refs[row]).count - 1 : 0;
        pairing->pairs[pairing->pair_count++] =
            (struct pair){.bits = &row_table_at(self->table, refs[row])->bits, .row = row, .others = others};
    }
    pairing->listed = end;
    return 0;
}

static int list_kin(void *context, struct pairing *pairing, struct error *)
{
    struct probe *self = context;
    struct prober *prober = &self->workers[pairing->worker];
    const struct row_table *table = self->table;
    const uint32_t *refs = pairing->batch.refs;
    if (prober->member && pairing->row_matched && join_only_filters(self->join->options->how) && !self->join->marks) {
        prober->member = 0;
        pairing->listed++;
    }
    struct record *records[PAIRS_AT_ONCE];
    uint32_t row = pairing->listed, member = prober->member, count = 0;
    while (row < pairing->batch.count && count < PAIRS_AT_ONCE) {
        if (row >= prober->warm) {
            prober->warm = MIN(row + ROW_TABLE_PREFETCH, pairing->batch.count);
            row_table_prefetch_kin(table, refs + row, prober->warm - row);
        }
        const struct members members = row_table_members(table, &refs[row]);
        for (; member < members.count && count < PAIRS_AT_ONCE; member++, count++) {
            __builtin_prefetch(records[count] = row_table_at(table, members.refs[member]));
            pairing->pairs[count].row = row;
        }
        if (member == members.count) {
            member = 0;
            row++;
        }
    }
    for (uint32_t i = 0; i < count; i++)
        pairing->pairs[i] = pair_of(records[i], table->form, pairing->pairs[i].row);
    pairing->pair_count = count;
    pairing->listed = row;
    prober->member = member;
    return 0;
}

static bool one_pair_is_enough(const struct join_run *join)
{
    return join_only_filters(join->options->how) && !join->predicate;
}

static struct row_table *load_right(const struct join_run *join, struct row_feed *right, struct error *err)
{
    bool lists = join->marks || !one_pair_is_enough(join);
    return row_table_load(right, lists ? ROW_TABLE_KIN : 0, key_index_share(join->run), err);
}

static int next_orphans(struct probe *self, unsigned worker, struct chunk **chunk, struct error *err)
{
    const struct row_table *table = self->table;
    if (crowd_wait(&self->probing, self->stream.run, err) < 0)
        return -1;
    size_t number = self->next_segment++;
    if (number >= row_table_segment_count(table))
        return 0;
    struct row_output out;
    if (row_output_open(&out, self->stream.run, worker, self->stream.width, self->left->numbered, err) < 0)
        return -1;
    struct segment segment = row_table_segment(table, number);
    const struct record *record = row_table_at(table, segment.ref);
    int status = 0;
    for (uint32_t i = 0; i < segment.count && status == 0; i++, record = record_after(record, table->form))
        if (!(record_bits(record) & RECORD_MATCHED))
            status = join_write_orphan(self->join, &out, record_text(record, table->form),
                                       record_label(record, table->form), err);
    return row_output_close(&out, status, self->left->seqs_given - self->left->first_seq + number, false, chunk);
}

static int probe_next(struct stream *stream, unsigned worker, struct chunk **chunk, struct error *err)
{
    struct probe *self = (struct probe *)stream;
    struct prober *prober = &self->workers[worker];
    struct row_batch *batch = &prober->pairing.batch;
    if (!prober->in_crowd)
        crowd_enter(&self->probing);
    int status = 1;
    if (pairing_is_idle(&prober->pairing) && (status = pairing_fetch(&prober->pairing, self->left, err)) > 0) {
        hash_table_find(self->table->index.tables, &batch->keys, batch->refs);
        prober->warm = 0;
    }
    if (status > 0)
        status = pairing_write(&prober->pairing, self->list, self, chunk, err);
    prober->in_crowd = status < 0 || (status > 0 && (*chunk)->more);
    if (!prober->in_crowd)
        crowd_leave(&self->probing);
    return status == 0 && join_keeps_orphans(self->join->options->how) ? next_orphans(self, worker, chunk, err)
                                                                       : status;
}

static void probe_close(struct stream *stream)
{
    struct probe *self = (struct probe *)stream;
    for (unsigned worker = 0; worker < stream->run->threads; worker++)
        pairing_release(&self->workers[worker].pairing);
    row_feed_close(self->left);
    row_table_free(self->table);
    memory_free(self);
}

/* Takes the table and the feed. */
static struct stream *probe_open(const struct join_run *join, struct row_table *table, struct row_feed *left,
                                 const struct earlier_blocks *earlier, struct error *err)
{
    struct run *run = join->run;
    if (left && run->threads > 1 && table->repeats && !one_pair_is_enough(join))
        left = row_feed_sliced(left, table, err);
    struct probe *self =
        left ? memory_alloc(&run->memory, sizeof *self + run->threads * sizeof *self->workers, err) : nullptr;
    if (!self) {
        row_table_free(table);
        row_feed_close(left);
        return nullptr;
    }
    self->stream = (struct stream){.next = probe_next, .close = probe_close, .run = run, .width = join->width};
    self->join = join;
    self->table = table;
    self->left = left;
    self->list = one_pair_is_enough(join) ? list_one_for_all : table->repeats ? list_kin : list_single;
    row_feed_renumber(left);
    for (unsigned worker = 0; worker < run->threads; worker++) {
        struct pairing *pairing = &self->workers[worker].pairing;
        pairing->join = join;
        pairing->worker = worker;
        pairing->numbered = left->numbered;
        pairing->earlier = earlier;
    }
    return &self->stream;
}

static int join_in_blocks(const struct join_run *join, const struct share *left, struct row_feed *right,
                          struct runs *runs, struct error *err)
{
    struct earlier_blocks earlier = {.matched = run_array(join->run, atomic_uchar, left->rows / 8 + 1, err)};
    int rc = earlier.matched && right ? 0 : -1;
    while (rc == 0 && !earlier.last) {
        struct row_table *table = load_right(join, right, err);
        earlier.last = table && table->complete;
        rc = table ? runs_add(runs, probe_open(join, table, share_open(left, err), &earlier, err), err) : -1;
    }
    memory_free(earlier.matched);
    row_feed_close(right);
    return rc;
}

static struct stream *join_feeds(const struct join_run *join, struct row_feed *left, struct row_feed *right,
                                 unsigned level, struct error *err);

/* The right side is divided first, so that its table is freed early. */
static int join_partition(void *context, const struct share *shares, unsigned level, struct runs *runs,
                          struct error *err)
{
    const struct join_run *join = context;
    const struct share *right = &shares[0], *left = &shares[1];
    if (!left->rows && !join_keeps_orphans(join->options->how))
        return 0;
    if (right->one_key)
        return join_in_blocks(join, left, share_open(right, err), runs, err);
    return runs_add(runs, join_feeds(join, share_open(left, err), share_open(right, err), level, err), err);
}

static struct stream *join_feeds(const struct join_run *join, struct row_feed *left, struct row_feed *right,
                                 unsigned level, struct error *err)
{
    struct row_table *table = left && right ? load_right(join, right, err) : nullptr;
    if (!table || table->complete) {
        row_feed_close(right);
        if (table)
            return probe_open(join, table, left, nullptr, err);
        row_feed_close(left);
        return nullptr;
    }
    struct division division = {.feed_count = 2,
                                .rows_held = table->rows,
                                .level = level,
                                .width = join->width,
                                .solve = join_partition,
                                .context = (void *)join};
    division.feeds[0] = row_table_unload(table, right, err);
    division.feeds[1] = left;
    return divide(&division, err);
}

struct stream *hash_join_open(const struct join_run *join, struct row_feed *left, struct row_feed *right,
                              struct error *err)
{
    const struct join_options *options = join->options;
    if (left->rows < right->rows / MUCH_LARGER && !join_keeps_orphans(options->how) && options->keys->count) {
        struct row_table *table = row_table_load(left, 0, key_index_share(join->run) / 3, err);
        if (table && table->complete)
            right = row_table_filter(table, right, err);
        if (table) {
            left = row_table_unload(table, left, err);
        } else {
            row_feed_close(left);
            left = nullptr;
        }
    }
    return join_feeds(join, left, right, 0, err);
}
