/* When a later row can change a key's fate, all rows are loaded into a row table, and then walked in their order.
 * A merge or an override deals with a whole key at its first row, from the list of its kin. */
#include "engine/ops/dedup/choosing.h"

struct walker {
    struct chooser chooser;
    size_t number;   /* of its segment */
    uint32_t left;   /* records of that still to do */
    uint32_t ref;    /* the first of those */
    uint32_t member; /* the next of its kin, if a chunk filled up among them */
    uint32_t warm;   /* kin have been prefetched until `left` falls to this */
} CACHE_ALIGNED;

struct holding {
    struct stream stream;
    const struct dedup_run *dedup;
    struct row_table *table;
    bool numbered;
    atomic_size_t next_segment;
    struct walker workers[];
};

static int sift_records(const struct row_table *table, struct walker *walker, struct error *err)
{
    const struct record_form form = table->form;
    for (const struct record *record = row_table_at(table, walker->ref); walker->left;
         walker->left--, record = record_after(record, form))
        if (chooser_sift(&walker->chooser, record_text(record, form), record_label(record, form), record_bits(record),
                         err) < 0)
            return -1;
    return 0;
}

static void prefetch_kin(const struct row_table *table, struct walker *walker)
{
    uint32_t refs[ROW_TABLE_PREFETCH], count = 0, ref = walker->ref;
    for (walker->warm = walker->left; walker->warm && count < ROW_TABLE_PREFETCH; walker->warm--) {
        refs[count] = ref;
        count += (record_bits(row_table_at(table, ref)) & (RECORD_REPEATS | RECORD_FOLLOWED)) == RECORD_FOLLOWED;
        ref = row_table_after(table, ref);
    }
    row_table_prefetch_members(table, refs, count);
}

/* Goes on with the key whose first record is the walker's, and leaves `member` 0 once that is done. */
static int gather_key(const struct row_table *table, struct walker *walker, struct error *err)
{
    const struct record_form form = table->form;
    struct chooser *chooser = &walker->chooser;
    const struct members members = row_table_members(table, &walker->ref);
    uint64_t first = record_label(row_table_at(table, walker->ref), form);
    bool merges = chooser->dedup->options->keep == DEDUP_MERGE;
    uint64_t last = merges ? 0 : record_label(row_table_at(table, members.refs[members.count - 1]), form);
    do {
        const struct record *member = row_table_at(table, members.refs[walker->member]);
        struct span text = record_text(member, form);
        uint64_t label = record_label(member, form);
        if ((merges ? chooser_merge(chooser, text, label, record_bits(member), first, err)
                    : chooser_override(chooser, text, label, first, last, err)) < 0)
            return -1;
    } while (++walker->member < members.count && !row_output_is_full(&chooser->out));
    if (walker->member == members.count)
        walker->member = 0;
    return 0;
}

static int gather_keys(const struct row_table *table, struct walker *walker, struct error *err)
{
    while (walker->left && !row_output_is_full(&walker->chooser.out)) {
        if (walker->left <= walker->warm)
            prefetch_kin(table, walker);
        if (!(record_bits(row_table_at(table, walker->ref)) & (RECORD_REPEATS | RECORD_MATCHED)) &&
            gather_key(table, walker, err) < 0)
            return -1;
        if (!walker->member) {
            walker->ref = row_table_after(table, walker->ref);
            walker->left--;
        }
    }
    return 0;
}

static int holding_next(struct stream *stream, unsigned worker, struct chunk **chunk, struct error *err)
{
    struct holding *self = (struct holding *)stream;
    struct walker *walker = &self->workers[worker];
    if (!walker->left) {
        if ((walker->number = self->next_segment++) >= row_table_segment_count(self->table))
            return 0;
        struct segment segment = row_table_segment(self->table, walker->number);
        walker->ref = segment.ref;
        walker->left = walker->warm = segment.count;
    }
    if (chooser_open_chunk(&walker->chooser, worker, self->numbered, err) < 0)
        return -1;
    int status = dedup_sifts(self->dedup->options) ? sift_records(self->table, walker, err)
                                                   : gather_keys(self->table, walker, err);
    return chooser_close_chunk(&walker->chooser, status, walker->number, walker->left > 0, chunk);
}

static void holding_close(struct stream *stream)
{
    struct holding *self = (struct holding *)stream;
    for (unsigned worker = 0; worker < stream->run->threads; worker++)
        chooser_release(&self->workers[worker].chooser);
    row_table_free(self->table);
    memory_free(self);
}

struct stream *dedup_open_table(const struct dedup_run *dedup, struct row_table *table, bool numbered,
                                struct error *err)
{
    struct run *run = dedup->run;
    struct holding *self = memory_alloc(&run->memory, sizeof *self + run->threads * sizeof *self->workers, err);
    if (!self) {
        row_table_free(table);
        return nullptr;
    }
    self->stream = (struct stream){.next = holding_next, .close = holding_close, .run = run, .width = dedup->width};
    self->dedup = dedup;
    self->table = table;
    self->numbered = numbered;
    for (unsigned worker = 0; worker < run->threads; worker++)
        self->workers[worker].chooser.dedup = dedup;
    return &self->stream;
}

struct stream *dedup_open_holding(const struct dedup_run *dedup, struct row_feed *feed, unsigned level,
                                  struct error *err)
{
    const struct dedup_options *options = dedup->options;
    unsigned keeps = (options->keep >= DEDUP_MERGE ? ROW_TABLE_LABELS : 0) | (dedup_sifts(options) ? 0 : ROW_TABLE_KIN);
    bool numbered = feed->numbered;
    struct row_table *table = row_table_load(feed, keeps, key_index_share(dedup->run), err);
    if (table && !table->complete) {
        uint64_t held = table->rows;
        return dedup_open_divided(dedup, row_table_unload(table, feed, err), held, level, err);
    }
    row_feed_close(feed);
    return table ? dedup_open_table(dedup, table, numbered, err) : nullptr;
}
