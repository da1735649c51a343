/* The sort reads its inputs when it is opened. If they fit in memory they are cut into ranges (sort/ranges.h);
 * if any worker had to spill, all do, and the runs are merged (sort/merger.h). Either way a worker that asks for a
 * chunk claims the next range, sorts it in its cache and prints it. */
#include "engine/ops/sort.h"

#include "engine/ops/sort/intake.h"
#include "engine/ops/sort/passes.h"
#include "engine/ops/sort/ranges.h"
#include "engine/value/key_inline.h"

#define PRINT_BYTES MIB /* most ranges make one chunk, so that no worker waits in the middle of its own */
#define FEW_ROWS 100000 /* under a limit below this, dropping rows early beats sorting bare integers */

struct sort {
    struct plan plan;
    struct key key;     /* over the result's columns, as it is compared */
    struct key *keys;   /* over each input's */
    uint32_t **columns; /* as in struct alignment; NULL for one input */
    bool unique;
    uint64_t limit;
};

struct printer {
    struct sort_batch batch;
    struct merger_claim claim; /* its range is used without a merger too */
    size_t printed;
    bool admitted;
} CACHE_ALIGNED;

struct sort_stream {
    struct stream stream;
    struct sort_task task;
    bool descending;
    struct store_pool pool;
    struct collector *collectors;
    struct printer *printers;

    struct buffer slabs; /* of every store */
    struct ranges ranges;
    atomic_size_t next_range;

    struct run_set runs;
    struct merger *merger; /* NULL if nothing was spilled */

    atomic_int places; /* for workers that print: long rows, or many runs, leave memory for only a few */
    atomic_uint_fast64_t rows_loaded;
};

/* Fills a worker's batch with the next range. Returns 1, or 0 at the end, or -1. */
static int load_range(struct sort_stream *self, struct printer *printer, struct error *err)
{
    printer->admitted = printer->admitted || atomic_fetch_sub(&self->places, 1) > 0;
    if (!printer->admitted || self->rows_loaded >= self->task.limit)
        return 0;
    if (self->merger)
        return merger_next(self->merger, &printer->claim, &printer->batch, err);
    if ((printer->claim.range = self->next_range++) >= self->ranges.count)
        return 0;
    return ranges_load(&self->ranges, printer->claim.range, &printer->batch, err) < 0 ? -1 : 1;
}

static int sort_next(struct stream *stream, unsigned worker, struct chunk **out, struct error *err)
{
    struct sort_stream *self = (struct sort_stream *)stream;
    struct printer *printer = &self->printers[worker];
    const struct sort_batch *batch = &printer->batch;
    if (printer->printed == batch->count) {
        int status = load_range(self, printer, err);
        if (status <= 0)
            return status;
        printer->printed = 0;
        self->rows_loaded += batch->count;
    }
    struct chunk *chunk = *out = chunk_new(stream->run, worker, stream->width, 0, err);
    if (!chunk)
        return -1;
    size_t left = batch->count - printer->printed;
    ssize_t rows = left ? self->task.method->print(batch->items + printer->printed, left, self->descending, chunk,
                                                   PRINT_BYTES, err)
                        : 0;
    if (rows < 0)
        return -1;
    printer->printed += (size_t)rows;
    chunk->rows = (uint32_t)rows;
    chunk->seq = printer->claim.range;
    chunk->more = printer->printed < batch->count;
    return 1;
}

static void sort_close(struct stream *stream)
{
    struct sort_stream *self = (struct sort_stream *)stream;
    for (unsigned worker = 0; worker < stream->run->threads; worker++) {
        collector_release_scratch(&self->collectors[worker]);
        sort_store_release(&self->collectors[worker].store);
        sort_batch_release(&self->printers[worker].batch);
        merger_claim_release(&self->printers[worker].claim);
    }
    ranges_release(&self->ranges);
    buffer_release(&self->slabs);
    merger_free(self->merger);
    run_set_close(&self->runs);
}

static int cut_slab(void *context, unsigned worker, size_t slab, struct error *err)
{
    struct sort_stream *self = context;
    return ranges_cut_slab(&self->ranges, slab, &self->collectors[worker].scratch, err);
}

static int prepare_ranges(struct sort_stream *self, struct error *err)
{
    struct run *run = self->task.run;
    size_t longest = 1;
    for (unsigned worker = 0; worker < run->threads; worker++) {
        longest = MAX(longest, self->collectors[worker].most_asked);
        const struct buffer *list = &self->collectors[worker].store.list;
        if (buffer_append(&self->slabs, &run->memory, list->data, list->size, err) < 0)
            return -1;
    }
    self->places = (int)MIN(run->threads, 1 + 3 * memory_record_limit(run->control->budget) / longest);
    size_t count = self->slabs.size / sizeof(struct slab);
    if (ranges_choose(&self->ranges, &self->task, (struct slab *)self->slabs.data, count, err) < 0 ||
        run_tasks(run, count, cut_slab, self, err) < 0)
        return -1;
    for (unsigned worker = 0; worker < run->threads; worker++)
        collector_release_scratch(&self->collectors[worker]);
    return 0;
}

static int spill_the_rest(void *context, unsigned worker, struct error *err)
{
    struct collector *collector = &((struct sort_stream *)context)->collectors[worker];
    int status = collector_spill(collector, err);
    collector_release_scratch(collector);
    sort_store_release(&collector->store);
    return status;
}

static int prepare_merger(struct sort_stream *self, struct error *err)
{
    struct run *run = self->task.run;
    unsigned workers;
    if (run_parallel(run, run->threads, spill_the_rest, self, err) < 0 ||
        !(self->merger = passes_finish(&self->task, &self->runs, &workers, err)))
        return -1;
    self->places = (int)workers;
    return 0;
}

static uint32_t column_in(const struct sort *sort, uint32_t input, uint32_t column)
{
    return sort->columns ? sort->columns[input][column] : column;
}

static const struct sort_method *choose_method(const struct sort *sort, const struct want *wants, uint32_t count)
{
    bool bare = count == 1 && sort->key.count == 1 && wants[0].column == sort->key.parts[0].column;
    for (uint32_t input = 0; bare && input < sort->plan.input_count; input++)
        bare = key_path_of(sort->keys[input].parts) == KEY_PATH_INTEGER;
    return bare && sort->limit >= FEW_ROWS ? &sort_integers : &sort_records;
}

static int read_inputs(const struct sort *sort, struct sort_stream *self, const struct want *wants, uint32_t count,
                       struct error *err)
{
    struct want *own = run_array(self->task.run, struct want, count, err);
    if (!own)
        return -1;
    for (uint32_t input = 0; input < sort->plan.input_count; input++) {
        for (uint32_t i = 0; i < count; i++)
            own[i] = (struct want){column_in(sort, input, wants[i].column), wants[i].use};
        if (intake_read(sort->plan.inputs[input], &sort->keys[input], own, count, self->collectors, err) < 0)
            return -1;
    }
    return run_set_count(&self->runs) ? prepare_merger(self, err) : prepare_ranges(self, err);
}

static struct stream *sort_open(const struct plan *plan, struct run *run, const struct want *wants, uint32_t count,
                                struct error *err)
{
    const struct sort *sort = (const struct sort *)plan;
    for (uint32_t i = 0; i < count; i++)
        if (column_check_use(&plan->schema.columns[wants[i].column], wants[i].use, err) < 0)
            return NULL;
    struct sort_stream *self = stream_new(run, sizeof *self, count, err);
    if (!self || !(self->collectors = run_array(run, struct collector, run->threads, err)) ||
        !(self->printers = run_array(run, struct printer, run->threads, err)))
        return NULL;
    self->stream.next = sort_next;
    self->stream.close = sort_close;
    self->task = (struct sort_task){run, choose_method(sort, wants, count), sort->unique, sort->limit};
    self->descending = sort->key.count && sort->key.parts[0].descending;
    self->pool = (struct store_pool){.run = run, .overdraft = PTHREAD_MUTEX_INITIALIZER};
    self->runs = (struct run_set){.run = run, .lock = PTHREAD_MUTEX_INITIALIZER};
    for (unsigned worker = 0; worker < run->threads; worker++)
        self->collectors[worker] = (struct collector){&self->task, &self->runs, worker, .store.pool = &self->pool};
    if (read_inputs(sort, self, wants, count, err) < 0) {
        sort_close(&self->stream);
        return NULL;
    }
    return &self->stream;
}

static void sort_describe(const struct plan *plan, json_t *entry)
{
    const struct sort *sort = (const struct sort *)plan;
    json_object_set_new(entry, "keys", key_describe(&sort->key, &plan->schema));
    if (sort->unique)
        json_object_set_new(entry, "unique", json_true());
    if (sort->limit <= INT64_MAX)
        json_object_set_new(entry, "top", json_integer((json_int_t)sort->limit));
}

static const struct plan_ops sort_ops = {.name = "sort", .open = sort_open, .describe = sort_describe};

static int copy_key(struct key *to, const struct key *from, struct arena *arena, struct error *err)
{
    *to = (struct key){arena_array(arena, struct key_part, from->count, err), from->count};
    for (uint32_t i = 0; to->parts && i < from->count; i++)
        to->parts[i] = from->parts[i];
    return to->parts ? 0 : -1;
}

static int resolve_keys(struct sort *sort, const struct key *key, struct arena *arena, struct error *err)
{
    uint32_t count = sort->plan.input_count;
    const struct schema **schemas = arena_array(arena, const struct schema *, count, err);
    if (!schemas || !(sort->keys = arena_array(arena, struct key, count, err)))
        return -1;
    for (uint32_t input = 0; input < count; input++) {
        schemas[input] = &sort->plan.inputs[input]->schema;
        if (copy_key(&sort->keys[input], key, arena, err) < 0)
            return -1;
        for (uint32_t i = 0; i < key->count; i++)
            sort->keys[input].parts[i].column = column_in(sort, input, key->parts[i].column);
    }
    if (key_resolve(sort->keys, schemas, count, true, err) < 0 || copy_key(&sort->key, sort->keys, arena, err) < 0)
        return -1;
    for (uint32_t i = 0; i < key->count; i++)
        sort->key.parts[i].column = key->parts[i].column;
    return 0;
}

struct plan *sort_plan(struct arena *arena, const struct plan *const *inputs, uint32_t count,
                       const struct alignment *alignment, const struct sort_options *options, struct error *err)
{
    struct sort *sort = plan_new(arena, sizeof *sort, &sort_ops, inputs, count, err);
    if (!sort)
        return NULL;
    if (alignment) {
        sort->plan.schema = alignment->schema;
        sort->columns = alignment->columns;
    }
    for (uint32_t input = 1; input < count; input++) {
        sort->plan.rows_hint += inputs[input]->rows_hint;
        sort->plan.bytes_hint += inputs[input]->bytes_hint;
    }
    sort->unique = options->unique;
    sort->limit = options->limit;
    if (resolve_keys(sort, &options->key, arena, err) < 0)
        return NULL;
    /* The sort stops at the end of a range, and leaves the last cut to a limit. */
    return sort->limit == UINT64_MAX ? &sort->plan : limit_plan(arena, &sort->plan, 0, sort->limit, err);
}
