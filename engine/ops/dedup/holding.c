/* When a later row can change a key's fate, all rows are loaded into a row table, and then walked in their order.
 * A merge or an override deals with a whole key at its first row, by going round its ring. */
#include "engine/ops/dedup/choosing.h"

struct walker {
    struct chooser chooser;
    size_t number;               /* of its segment */
    uint32_t left;               /* records of that still to do */
    const struct record *record; /* the first of those */
    const struct record *member; /* the next in its ring, if a chunk filled up on the way round */
    uint64_t last_label;         /* of that ring */
    uint32_t warm;               /* rings have been prefetched until `left` falls to this */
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
    for (const struct record *record = walker->record; walker->left;
         walker->left--, record = record_after(record, form))
        if (chooser_sift(&walker->chooser, record_text(record, form), record_label(record, form), record_bits(record),
                         err) < 0)
            return -1;
    return 0;
}

static void prefetch_rings(const struct row_table *table, struct walker *walker)
{
    uint32_t refs[ROW_TABLE_RINGS], count = 0;
    const struct record *record = walker->record;
    for (walker->warm = walker->left; walker->warm && count < ROW_TABLE_RINGS; walker->warm--) {
        refs[count] = record->next;
        count += (record_bits(record) & (RECORD_REPEATS | RECORD_FOLLOWED)) == RECORD_FOLLOWED;
        record = record_after(record, table->form);
    }
    row_table_prefetch_rings(table, refs, count);
}

static const struct record *next_in_ring(const struct row_table *table, const struct record *record)
{
    return record_bits(record) & RECORD_FOLLOWED ? row_table_at(table, record->next) : NULL;
}

static int merge_ring(const struct row_table *table, struct walker *walker, struct error *err)
{
    const struct record_form form = table->form;
    uint64_t first = record_label(walker->record, form);
    for (const struct record *member = walker->record; member; member = next_in_ring(table, member))
        if (chooser_merge(&walker->chooser, record_text(member, form), record_label(member, form), record_bits(member),
                          first, err) < 0)
            return -1;
    return 0;
}

static int override_ring(const struct row_table *table, struct walker *walker, struct error *err)
{
    const struct record_form form = table->form;
    if (!walker->member) {
        for (const struct record *member = walker->record; member; member = next_in_ring(table, member))
            walker->last_label = record_label(member, form);
        walker->member = walker->record;
    }
    do {
        if (chooser_override(&walker->chooser, record_text(walker->member, form), record_label(walker->member, form),
                             record_label(walker->record, form), walker->last_label, err) < 0)
            return -1;
        walker->member = next_in_ring(table, walker->member);
    } while (walker->member && !row_output_is_full(&walker->chooser.out));
    return 0;
}

static int gather_rings(const struct row_table *table, struct walker *walker, struct error *err)
{
    bool merges = walker->chooser.dedup->options->keep == DEDUP_MERGE;
    while (walker->left && !row_output_is_full(&walker->chooser.out)) {
        if (walker->left <= walker->warm)
            prefetch_rings(table, walker);
        if (!(record_bits(walker->record) & (RECORD_REPEATS | RECORD_MATCHED)) &&
            (merges ? merge_ring(table, walker, err) : override_ring(table, walker, err)) < 0)
            return -1;
        if (!walker->member) {
            walker->record = record_after(walker->record, table->form);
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
        walker->record = row_table_at(self->table, segment.ref);
        walker->left = walker->warm = segment.count;
    }
    if (chooser_open_chunk(&walker->chooser, worker, self->numbered, err) < 0)
        return -1;
    int status = dedup_sifts(self->dedup->options) ? sift_records(self->table, walker, err)
                                                   : gather_rings(self->table, walker, err);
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
        return NULL;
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
    bool labelled = dedup->options->keep >= DEDUP_MERGE, numbered = feed->numbered;
    struct row_table *table = row_table_load(feed, labelled, key_index_share(dedup->run), err);
    if (table && !table->complete) {
        uint64_t held = table->rows;
        return dedup_open_divided(dedup, row_table_unload(table, feed, err), held, level, err);
    }
    row_feed_close(feed);
    return table ? dedup_open_table(dedup, table, numbered, err) : NULL;
}
