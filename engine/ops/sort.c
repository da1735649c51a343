/* The sort reads its inputs into a sorter when it is opened. A worker that asks for a chunk prints its next range. */
#include "engine/ops/sort.h"

#include "engine/ops/sort/intake.h"
#include "engine/ops/sort/sorter.h"
#include "engine/value/key_inline.h"

#define PRINT_BYTES MIB /* most ranges make one chunk, so that no worker waits in the middle of its own */
#define FEW_ROWS 100000 /* under a limit below this, dropping rows early beats sorting bare integers */

struct sort {
    struct plan plan;
    struct key key;     /* over the result's columns, as it is compared */
    struct key *keys;   /* over each input's */
    uint32_t **columns; /* as in struct alignment; nullptr for one input */
    bool unique;
    uint64_t limit;
};

struct sort_stream {
    struct stream stream;
    struct sorter sorter;
    bool descending;
};

static int sort_next(struct stream *stream, unsigned worker, struct chunk **out, struct error *err)
{
    struct sort_stream *self = (struct sort_stream *)stream;
    struct sort_reader *reader = &self->sorter.readers[worker];
    const struct sort_batch *batch = &reader->batch;
    if (reader->taken == batch->count) {
        int status = sorter_next(&self->sorter, worker, err);
        if (status <= 0)
            return status;
    }
    struct chunk *chunk = *out = chunk_new(stream->run, worker, stream->width, 0, err);
    if (!chunk)
        return -1;
    size_t left = batch->count - reader->taken;
    ssize_t rows = left ? self->sorter.task.method->print(batch->items + reader->taken, left, self->descending, chunk,
                                                          PRINT_BYTES, err)
                        : 0;
    if (rows < 0)
        return -1;
    reader->taken += (size_t)rows;
    chunk->rows = (uint32_t)rows;
    chunk->seq = reader->claim.range;
    chunk->more = reader->taken < batch->count;
    return 1;
}

static void sort_close(struct stream *stream)
{
    sorter_close(&((struct sort_stream *)stream)->sorter);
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
    struct want *own = run_array(self->stream.run, struct want, count, err);
    if (!own)
        return -1;
    for (uint32_t input = 0; input < sort->plan.input_count; input++) {
        for (uint32_t i = 0; i < count; i++)
            own[i] = (struct want){column_in(sort, input, wants[i].column), wants[i].use};
        if (intake_read(sort->plan.inputs[input], &sort->keys[input], own, count, self->sorter.collectors, err) < 0)
            return -1;
    }
    return sorter_finish(&self->sorter, err);
}

static struct stream *sort_open(const struct plan *plan, struct run *run, const struct want *wants, uint32_t count,
                                struct error *err)
{
    const struct sort *sort = (const struct sort *)plan;
    for (uint32_t i = 0; i < count; i++)
        if (column_check_use(&plan->schema.columns[wants[i].column], wants[i].use, err) < 0)
            return nullptr;
    struct sort_stream *self = stream_new(run, sizeof *self, count, err);
    if (!self)
        return nullptr;
    self->stream.next = sort_next;
    self->stream.close = sort_close;
    struct sort_task task = {run, choose_method(sort, wants, count), sort->unique, sort->limit};
    self->descending = sort->key.count && sort->key.parts[0].descending;
    if (sorter_open(&self->sorter, &task, err) < 0 || read_inputs(sort, self, wants, count, err) < 0) {
        sort_close(&self->stream);
        return nullptr;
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
        return nullptr;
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
        return nullptr;
    /* The sort stops at the end of a range, and leaves the last cut to a limit. */
    return sort->limit == UINT64_MAX ? &sort->plan : limit_plan(arena, &sort->plan, 0, sort->limit, err);
}

struct sort_settings sort_settings(const struct plan *plan)
{
    const struct sort *sort = (const struct sort *)plan;
    return (struct sort_settings){sort->keys, sort->columns, sort->unique};
}
