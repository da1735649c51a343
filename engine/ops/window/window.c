/* The window operator records its input on a tape when it is opened. Then a worker claims a block, and gives the rows
 * of the partitions that start in it, however far they reach. A row is the input's and then the wanted calls. */
#include "engine/base/options.h"
#include "engine/expr/evaluate.h"
#include "engine/ops/window/call.h"

struct window {
    struct plan plan;
    struct window_options options;
};

struct walker {
    struct window_place place;
    struct tape_cursor partition_scout, peers_scout;
    struct call_state calls[WINDOW_MAX_CALLS];
    size_t block;
    int64_t block_end; /* a partition that starts here or later is another block's */
    bool busy;
} CACHE_ALIGNED;

struct window_stream {
    struct stream stream;
    struct evaluation needs; /* the input's columns that are read */
    struct tape tape;
    const struct window_call *calls[WINDOW_MAX_CALLS]; /* those that are wanted */
    uint32_t call_count;
    struct walker *walkers;
    atomic_size_t next_block;
};

/* Finds the ends of the partition and the peers that start at the current row, if any do. */
static int survey(struct walker *walker, struct error *err)
{
    struct window_place *place = &walker->place;
    int64_t row = place->row;
    if (row == place->partition_end) {
        place->partition_start = place->peers_end = row;
        place->partition_end = tape_find(&place->reader, &walker->partition_scout, row + 1, TAPE_NEW_PARTITION, err);
        place->dense_rank = 0;
    }
    if (row == place->peers_end) {
        place->peers_start = row;
        place->peers_end = tape_find(&place->reader, &walker->peers_scout, row + 1, TAPE_NEW_PEERS, err);
        place->dense_rank++;
    }
    return place->partition_end < 0 || place->peers_end < 0 ? -1 : tape_seek(&place->reader, &place->cursor, row, err);
}

static int write_row(const struct window_stream *self, struct walker *walker, struct chunk *chunk, struct error *err)
{
    struct span cells = tape_cells(&walker->place.cursor, walker->place.row, 0, self->tape.width);
    char *to = chunk_reserve(chunk, cells.size + 1, err);
    if (!to)
        return -1;
    to = copy_over(to, cells.data, cells.size);
    for (uint32_t i = 0; i < self->call_count; i++) {
        struct sql_value value;
        *to = ',';
        chunk->size = (size_t)(to + 1 - chunk->text);
        if (call_evaluate(&walker->calls[i], &walker->place, &value, err) < 0 ||
            !(to = chunk_reserve(chunk, sql_value_bound(&value) + 1, err)))
            return -1;
        if (value.class == SQL_CLASS_INTEGER)
            to = integer_print(to, value.integer);
        else
            to = self->calls[i]->result.type.kind == TYPE_ANY ? sql_value_write(to, &value)
                                                              : sql_value_print(to, &value);
    }
    *to = '\n';
    chunk->size = (size_t)(to + 1 - chunk->text);
    chunk->rows++;
    return 0;
}

/* Returns 1, or 0 at the end, or -1. */
static int claim_block(struct window_stream *self, struct walker *walker, struct error *err)
{
    if ((walker->block = self->next_block++) >= tape_block_count(&self->tape))
        return 0;
    const struct tape_block *block = tape_block(&self->tape, walker->block);
    struct window_place *place = &walker->place;
    walker->block_end = block->first + block->rows;
    walker->busy = block->has_partition_start;
    if (walker->busy)
        place->row = place->partition_end =
            tape_find(&place->reader, &walker->partition_scout, block->first, TAPE_NEW_PARTITION, err);
    return place->row < 0 ? -1 : 1;
}

static int window_next(struct stream *stream, unsigned worker, struct chunk **out, struct error *err)
{
    struct window_stream *self = (struct window_stream *)stream;
    struct walker *walker = &self->walkers[worker];
    struct window_place *place = &walker->place;
    int status = walker->busy ? 1 : claim_block(self, walker, err);
    if (status <= 0)
        return status;
    struct chunk *chunk = *out = chunk_new(stream->run, worker, stream->width, CHUNK_BYTES, err);
    if (!chunk)
        return -1;
    while (walker->busy && chunk->size < 2 * CHUNK_BYTES) {
        if (survey(walker, err) < 0 || write_row(self, walker, chunk, err) < 0)
            return -1;
        walker->busy = ++place->row < MAX(place->partition_end, walker->block_end);
    }
    chunk->seq = walker->block;
    chunk->more = walker->busy;
    return 1;
}

static void window_close(struct stream *stream)
{
    struct window_stream *self = (struct window_stream *)stream;
    for (struct walker *walker = self->walkers; walker < self->walkers + stream->run->threads; walker++) {
        tape_reader_release(&walker->place.reader);
        for (uint32_t i = 0; i < self->call_count; i++)
            call_release(&walker->calls[i]);
    }
    tape_release(&self->tape);
    evaluation_release(&self->needs);
}

static enum use use_by(const struct window_call *call, const struct column *operand)
{
    if (call->function == WINDOW_COUNT)
        return USE_EQUALITY;
    return call->function > WINDOW_COUNT && operand->type.kind == TYPE_TEXT ? USE_ORDER : USE_VALUE;
}

/* Has a call computed unless it is already, and returns its place among those that are. */
static uint32_t ask_for(struct window_stream *self, const struct schema *input, const struct window_call *call,
                        enum use use)
{
    uint32_t index = 0;
    while (index < self->call_count && self->calls[index] != call)
        index++;
    self->calls[index] = call;
    self->call_count = MAX(self->call_count, index + 1);
    for (const uint32_t *operand = call->operands; operand < call->operands + COUNT_OF(call->operands); operand++)
        if (*operand != COLUMN_MISSING) /* a min or max hands on its operand's type */
            evaluation_want(
                &self->needs, *operand,
                MAX(use_by(call, &input->columns[*operand]), call->function >= WINDOW_MIN ? use : USE_TEXT));
    return index;
}

static bool needs_peers(const struct window_call *call)
{
    if (call->function < WINDOW_FIRST_VALUE)
        return call->function >= WINDOW_RANK && call->function <= WINDOW_CUME_DIST;
    return call->frame.peers && (!call->frame.first || !call->frame.last);
}

/* The order's parts are compared only if some call tells peers apart. */
static struct window_options marking_for(const struct window_stream *self, struct window_options options)
{
    bool peers = false;
    for (uint32_t i = 0; i < self->call_count; i++)
        peers |= needs_peers(self->calls[i]);
    options.key.count = peers ? options.key.count : options.partition_count;
    return options;
}

static void start_walker(struct window_stream *self, unsigned worker, const struct schema *input)
{
    struct walker *walker = &self->walkers[worker];
    walker->place.reader = (struct tape_reader){.tape = &self->tape, .worker = worker};
    for (uint32_t i = 0; i < self->call_count; i++) {
        struct call_state *state = &walker->calls[i];
        state->call = self->calls[i];
        for (size_t k = 0; k < COUNT_OF(state->columns); k++) {
            uint32_t column = state->call->operands[k];
            state->columns[k] = column == COLUMN_MISSING ? nullptr : &input->columns[column];
            state->fields[k] = column == COLUMN_MISSING ? 0 : evaluation_field(&self->needs, column);
        }
    }
}

static struct stream *window_open(const struct plan *plan, struct run *run, const struct want *wants, uint32_t count,
                                  struct error *err)
{
    const struct window_options *options = &((const struct window *)plan)->options;
    const struct schema *schema = &plan->inputs[0]->schema;
    struct window_stream *self = stream_new(run, sizeof *self, 0, err);
    uint32_t *fields = self ? run_array(run, uint32_t, count + options->key.count, err) : nullptr;
    if (!fields || !(self->walkers = run_array(run, struct walker, run->threads, err)) ||
        evaluation_init(&self->needs, run, schema->count, err) < 0)
        return nullptr;
    for (uint32_t i = 0; i < count; i++) {
        if (wants[i].column < schema->count)
            evaluation_want(&self->needs, wants[i].column, wants[i].use);
        else
            fields[i] = ask_for(self, schema, &options->calls[wants[i].column - schema->count], wants[i].use);
    }
    const struct window_options marking = marking_for(self, *options);
    for (uint32_t i = 0; i < marking.key.count; i++)
        evaluation_want(&self->needs, marking.key.parts[i].column, marking.key.parts[i].use);
    struct stream *input = evaluation_open_input(&self->needs, plan->inputs[0], err);
    if (!input)
        return nullptr;
    for (uint32_t i = 0; i < count; i++)
        fields[i] = wants[i].column < schema->count ? evaluation_field(&self->needs, wants[i].column)
                                                    : input->width + fields[i];
    for (uint32_t i = 0; i < marking.key.count; i++)
        fields[count + i] = evaluation_field(&self->needs, marking.key.parts[i].column);
    for (unsigned worker = 0; worker < run->threads; worker++)
        start_walker(self, worker, schema);
    self->stream = (struct stream){window_next, window_close, run, input->width + self->call_count, fields};
    int status = tape_record(&self->tape, input, &marking, fields + count, err);
    stream_close(input);
    if (status == 0)
        return &self->stream;
    window_close(&self->stream);
    return nullptr;
}

static void window_describe(const struct plan *plan, json_t *entry)
{
    const struct window_options *options = &((const struct window *)plan)->options;
    struct key partition = {options->key.parts, options->partition_count};
    struct key order = {options->key.parts + partition.count, options->key.count - partition.count};
    json_t *calls = json_array();
    for (uint32_t i = 0; i < options->call_count; i++)
        json_array_append_new(calls, json_text(span_of(options->calls[i].result.name)));
    json_object_set_new(entry, "partition", key_describe(&partition, &plan->schema));
    json_object_set_new(entry, "order", key_describe(&order, &plan->schema));
    json_object_set_new(entry, "functions", calls);
}

struct plan *window_plan(struct arena *arena, const struct plan *input, const struct window_options *options,
                         struct error *err)
{
    static const struct plan_ops ops = {.name = "window", .open = window_open, .describe = window_describe};
    uint32_t width = input->schema.count, count = width + options->call_count;
    struct window *window = plan_new(arena, sizeof *window, &ops, &input, 1, err);
    struct column *columns = window ? arena_array(arena, struct column, count, err) : nullptr;
    if (!columns)
        return nullptr;
    for (uint32_t i = 0; i < count; i++)
        columns[i] = i < width ? input->schema.columns[i] : options->calls[i - width].result;
    window->plan.schema = (struct schema){.columns = columns, .count = count};
    window->options = *options;
    return &window->plan;
}
