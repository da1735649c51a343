/* The merge join, for inputs that are both in key order: each left batch is walked beside the window of right rows
 * (window.h), so memory does not grow with the inputs. Orphans must come last, and wait in a spill file meanwhile.
 *
 * The order is a guess from the first rows, verified on the way. So the join holds run->open_inputs to its end. */
#include "engine/ops/join/pairing.h"
#include "engine/ops/join/window.h"
#include "engine/ops/keyed/crowd.h"

struct place {
    struct shelf *shelf; /* nullptr past the end */
    uint32_t row;
};

struct walker {
    struct pairing pairing;
    struct place start; /* no right row before it can match what is left of the batch; its shelf is pinned */
    struct place scan;  /* the next right row to try for row `listed`, if `scanning` */
    bool scanning;
} CACHE_ALIGNED;

struct merge_join {
    struct stream stream;
    const struct join_run *join;
    const struct key_layout *layout;
    struct row_feed *left;
    struct window *window;
    struct crowd arriving; /* workers with a left batch that is not pinned yet */
    struct turnstile gate; /* guards order */
    struct key_order order;
    atomic_bool certain;
    struct partitions orphans; /* blocks of finished rows */
    atomic_size_t next_orphans;
    struct walker workers[];
};

/* Pairs rows for as long as their words are less than the last on the shelf, so that all their matches are on it. */
static void list_within_shelf(struct walker *walker)
{
    struct pairing *pairing = &walker->pairing;
    const struct shelf *shelf = walker->start.shelf;
    const int64_t *left = (const int64_t *)pairing->batch.keys.codes, *right = (const int64_t *)shelf->batch.keys.codes;
    const struct span *texts = shelf->batch.texts;
    const int64_t last = right[shelf->batch.count - 1];
    const uint32_t rows = last == KEY_WORD_NULL ? 0 : pairing->batch.count;
    uint32_t row = pairing->listed, at = walker->start.row, count = pairing->pair_count;
    for (; row < rows && left[row] < last; row++) {
        while (right[at] < left[row])
            at++;
        uint32_t end = at, listed = count;
        for (; right[end] == left[row] && listed < PAIRS_AT_ONCE; end++)
            pairing->pairs[listed++] = (struct pair){texts[end], &shelf->bits[end], row, 0};
        if (listed == PAIRS_AT_ONCE || right[end] == KEY_WORD_NULL) /* a blank may hide further matches */
            break;
        count = listed;
    }
    pairing->listed = row;
    pairing->pair_count = count;
    walker->start.row = at;
}

/* How a right row compares with the key of row `listed`. A blank one counts as less. */
static int compare_at(const struct merge_join *self, const struct pairing *pairing, struct place place)
{
    const struct key_batch *keys = &place.shelf->batch.keys;
    if (keys->blank[place.row])
        return -1;
    return key_order_compare(self->layout, keys, place.row, &pairing->batch.keys, pairing->listed);
}

/* Moves `start` to the first right row that is not less. Returns 0 if it must first leave a shelf that listed pairs
 * point into, else 1 or -1. */
static int seek(struct merge_join *self, struct walker *walker, struct error *err)
{
    for (struct place *start = &walker->start; start->shelf;) {
        for (; start->row < start->shelf->batch.count; start->row++)
            if (compare_at(self, &walker->pairing, *start) >= 0)
                return 1;
        if (walker->pairing.pair_count)
            return 0;
        start->row = 0;
        if (window_next(self->window, walker->pairing.worker, start->shelf, true, &start->shelf, err) < 0)
            return -1;
    }
    return 1;
}

/* Lists the matches of one row from `scan` on. Returns 0 if the list filled up first, else 1 or -1. */
static int scan_matches(struct merge_join *self, struct walker *walker, struct error *err)
{
    struct pairing *pairing = &walker->pairing;
    for (struct place *scan = &walker->scan; scan->shelf;) {
        for (; scan->row < scan->shelf->batch.count; scan->row++) {
            int order = compare_at(self, pairing, *scan);
            if (order > 0)
                return 1;
            if (order < 0)
                continue;
            if (pairing->pair_count == PAIRS_AT_ONCE)
                return 0;
            atomic_uint *bits = &scan->shelf->bits[scan->row];
            pairing->pairs[pairing->pair_count++] =
                (struct pair){scan->shelf->batch.texts[scan->row], bits, pairing->listed, 0};
            bool first = scan->shelf == walker->start.shelf && scan->row == walker->start.row;
            if (first && pairing_needs_only_one(self->join, bits))
                return 1;
        }
        scan->row = 0;
        if (window_next(self->window, pairing->worker, scan->shelf, false, &scan->shelf, err) < 0)
            return -1;
    }
    return 1;
}

static int list_matches(void *context, struct pairing *pairing, struct error *err)
{
    struct merge_join *self = context;
    struct walker *walker = &self->workers[pairing->worker];
    bool quick = self->layout->words && !join_only_filters(self->join->options->how);
    for (int status; pairing->listed < pairing->batch.count; pairing->listed++, walker->scanning = false) {
        if (!walker->scanning) {
            if (quick && walker->start.shelf && walker->start.row < walker->start.shelf->batch.count)
                list_within_shelf(walker);
            if (pairing->listed == pairing->batch.count)
                break;
            if (pairing->batch.keys.blank[pairing->listed])
                continue;
            if ((status = seek(self, walker, err)) <= 0)
                return status;
            walker->scan = walker->start;
            walker->scanning = true;
        }
        if ((status = scan_matches(self, walker, err)) <= 0)
            return status;
    }
    return 0;
}

static int set_orphans_aside(void *context, const struct shelf *shelf, struct error *err)
{
    struct merge_join *self = context;
    struct row_output out;
    struct chunk *chunk;
    int status = row_output_open(&out, self->stream.run, 0, self->stream.width, false, err);
    if (status < 0)
        return -1;
    for (uint32_t row = 0; row < shelf->batch.count && status == 0; row++)
        if (!atomic_load_explicit(&shelf->bits[row], memory_order_relaxed))
            status = join_write_orphan(self->join, &out, shelf->batch.texts[row], 0, err);
    if (row_output_close(&out, status, 0, false, &chunk) < 0)
        return -1;
    if (chunk->rows)
        status = partitions_add(&self->orphans, 0, (struct span){chunk->text, chunk->size}, chunk->rows, err);
    chunk_free(chunk);
    return status;
}

static int next_orphans(struct merge_join *self, unsigned worker, struct chunk **out, struct error *err)
{
    size_t number = self->next_orphans++;
    if (number >= partitions_block_count(&self->orphans, 0))
        return 0;
    struct partition_block block;
    struct chunk *chunk = chunk_new(self->stream.run, worker, self->stream.width, 0, err);
    if (!chunk || partitions_read(&self->orphans, 0, number, &chunk->store, &block, err) < 0) {
        chunk_free(chunk);
        return -1;
    }
    chunk->text = block.data;
    chunk->size = block.size;
    chunk->rows = block.records;
    chunk->seq = self->left->seqs_given + number;
    *out = chunk;
    return 1;
}

/* Takes a left batch, verifies its order, and pins the window for it. */
static int start_batch(struct merge_join *self, struct walker *walker, struct error *err)
{
    struct run *run = self->stream.run;
    const struct row_batch *batch = &walker->pairing.batch;
    if (!batch->more)
        crowd_enter(&self->arriving);
    int status = pairing_fetch(&walker->pairing, self->left, err);
    if (status > 0) {
        if (!key_order_holds_within(self->layout, &batch->keys))
            return key_order_give_up(run, err);
        if (turnstile_enter(&self->gate, run, batch->seq, err) < 0 ||
            key_order_continue(&self->order, &batch->keys, run, err) < 0)
            return -1;
        walker->start = (struct place){window_pin(self->window, walker->pairing.worker, batch->seq), 0};
        if (!batch->more)
            turnstile_leave(&self->gate);
    }
    if (status >= 0 && !batch->more)
        crowd_leave(&self->arriving);
    return status;
}

static int finish(struct merge_join *self, unsigned worker, struct chunk **chunk, struct error *err)
{
    struct run *run = self->stream.run;
    if (crowd_wait(&self->arriving, run, err) < 0 || window_finish(self->window, worker, err) < 0)
        return -1;
    if (!atomic_exchange(&self->certain, true))
        run->open_inputs--;
    return next_orphans(self, worker, chunk, err);
}

static int merge_next(struct stream *stream, unsigned worker, struct chunk **chunk, struct error *err)
{
    struct merge_join *self = (struct merge_join *)stream;
    struct walker *walker = &self->workers[worker];
    int status = pairing_is_idle(&walker->pairing) ? start_batch(self, walker, err) : 1;
    if (status <= 0)
        return status < 0 ? -1 : finish(self, worker, chunk, err);
    if (pairing_write(&walker->pairing, list_matches, self, chunk, err) < 0)
        return -1;
    if (pairing_is_idle(&walker->pairing) && window_unpin(self->window, worker, err) < 0) {
        chunk_free(*chunk);
        return -1;
    }
    return 1;
}

static void merge_close(struct stream *stream)
{
    struct merge_join *self = (struct merge_join *)stream;
    for (unsigned worker = 0; worker < stream->run->threads; worker++)
        pairing_release(&self->workers[worker].pairing);
    row_feed_close(self->left);
    window_close(self->window);
    partitions_release(&self->orphans);
    buffer_release(&self->order.bytes);
    memory_free(self);
}

struct stream *merge_join_open(const struct join_run *join, const struct key_layout *layout, struct row_feed *left,
                               struct row_feed *right, struct error *err)
{
    struct run *run = join->run;
    struct merge_join *self = memory_alloc(&run->memory, sizeof *self + run->threads * sizeof *self->workers, err);
    if (!self) {
        row_feed_close(left);
        row_feed_close(right);
        return nullptr;
    }
    self->stream = (struct stream){.next = merge_next, .close = merge_close, .run = run, .width = join->width};
    self->join = join;
    self->layout = self->order.layout = layout;
    self->left = left;
    for (unsigned worker = 0; worker < run->threads; worker++) {
        self->workers[worker].pairing.join = join;
        self->workers[worker].pairing.worker = worker;
    }
    window_retire_fn *retire = join_keeps_orphans(join->options->how) ? set_orphans_aside : nullptr;
    if (!(self->window = window_open(right, layout, retire, self, err)) ||
        partitions_init(&self->orphans, run, 1, false, err) < 0) {
        merge_close(&self->stream);
        return nullptr;
    }
    run->open_inputs++;
    return &self->stream;
}
