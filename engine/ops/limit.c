/* Limit: each chunk learns its first row's number in turn, and is then cut in place. */
#include "engine/ops/basic.h"

struct limit {
    struct plan plan;
    uint64_t start, end; /* the rows to keep */
};

struct limit_stream {
    struct stream stream, *input;
    const struct limit *limit;
    struct turnstile gate;
    uint64_t rows_seen; /* guarded by gate */
};

static int keep_rows(struct chunk *chunk, uint32_t first, uint32_t end, struct error *err)
{
    if (first == end) {
        chunk->size = chunk->rows = 0;
    } else if (end - first < chunk->rows) {
        if (chunk_index(chunk, err) < 0)
            return -1;
        uint32_t start = chunk->bounds[(size_t)first * chunk->width];
        chunk->size = chunk->bounds[(size_t)end * chunk->width] - start;
        chunk->text += start;
        chunk->rows = end - first;
        chunk->bounds = nullptr;
        if (chunk->lines)
            chunk->lines += first;
        else
            chunk->line += first;
    }
    return 0;
}

/* The position in a chunk of the stream's row number `row`, or the chunk's nearer end. */
static uint32_t position_in(const struct chunk *chunk, uint64_t rows_before, uint64_t row)
{
    return (uint32_t)MIN(row - MIN(row, rows_before), chunk->rows);
}

static int limit_next(struct stream *stream, unsigned worker, struct chunk **out, struct error *err)
{
    struct limit_stream *self = (struct limit_stream *)stream;
    int status = stream_next(self->input, worker, out, err);
    if (status <= 0)
        return status;
    struct chunk *chunk = *out;
    if (chunk_turn_enter(&self->gate, chunk, err) < 0)
        return -1;
    uint64_t before = self->rows_seen;
    self->rows_seen += chunk->rows;
    chunk_turn_leave(&self->gate, chunk);
    uint32_t first = position_in(chunk, before, self->limit->start), end = position_in(chunk, before, self->limit->end);
    return keep_rows(chunk, first, end, err) < 0 ? -1 : 1;
}

static void limit_close(struct stream *stream)
{
    stream_close(((struct limit_stream *)stream)->input);
}

static struct stream *limit_open(const struct plan *plan, struct run *run, const struct want *wants, uint32_t count,
                                 struct error *err)
{
    struct limit_stream *self = run_array(run, struct limit_stream, 1, err);
    if (!self || !(self->input = plan_open(plan->inputs[0], run, wants, count, err)))
        return nullptr;
    self->stream = (struct stream){limit_next, limit_close, run, self->input->width, self->input->fields};
    self->limit = (const struct limit *)plan;
    return &self->stream;
}

static void limit_describe(const struct plan *plan, json_t *entry)
{
    const struct limit *limit = (const struct limit *)plan;
    if (limit->start)
        json_object_set_new(entry, "offset", json_integer((json_int_t)limit->start));
    if (limit->end <= INT64_MAX)
        json_object_set_new(entry, "limit", json_integer((json_int_t)(limit->end - limit->start)));
}

static const struct plan_ops limit_ops = {.name = "limit", .open = limit_open, .describe = limit_describe};

struct plan *limit_plan(struct arena *arena, const struct plan *input, uint64_t offset, uint64_t limit,
                        struct error *err)
{
    struct limit *self = plan_new(arena, sizeof *self, &limit_ops, &input, 1, err);
    if (!self)
        return nullptr;
    self->start = offset;
    self->end = offset + MIN(limit, UINT64_MAX - offset);
    if (limit < input->rows_hint) {
        self->plan.rows_hint = limit;
        self->plan.bytes_hint = input->bytes_hint / input->rows_hint * limit;
    }
    return &self->plan;
}

void limit_range(const struct plan *plan, uint64_t *start, uint64_t *end)
{
    *start = ((const struct limit *)plan)->start;
    *end = ((const struct limit *)plan)->end;
}
