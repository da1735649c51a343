#include "engine/ops/origin.h"

#include "engine/ops/basic.h"
#include "engine/ops/keyed/feed.h"
#include "engine/value/number.h"

#define LINE_DIGITS 20

struct origin {
    struct plan plan;
    struct origin_options options;
};

struct origin_stream {
    struct stream stream, *input;
    const struct origin_options *options;
};

static const char *reason_for(const struct origin_options *options, const struct chunk *chunk, uint32_t row)
{
    if (options->deletes != COLUMN_MISSING && row_feed_read_mark(chunk_cell(chunk, row, options->deletes)) > 0)
        return "marked as deleted";
    for (uint32_t i = 0; options->key && i < options->key->count; i++)
        if (key_is_null(&options->key->parts[i], chunk_cell(chunk, row, options->key->parts[i].column)))
            return "empty key";
    return options->reason;
}

static int add_row(const struct origin_options *options, const struct chunk *from, uint32_t row, struct chunk *chunk,
                   struct error *err)
{
    struct span text = chunk_cells(from, row, 0, from->width), reason = span_of(reason_for(options, from, row));
    struct span file = span_of(from->file ? from->file : options->name);
    size_t bound = text.size + CELL_BOUND(file.size) + LINE_DIGITS + CELL_BOUND(reason.size) + CELL_BOUND(text.size);
    char *to = chunk_reserve(chunk, bound + ORIGIN_COLUMNS + 1, err);
    if (!to)
        return -1;
    to = copy_over(to, text.data, text.size);
    *to++ = ',';
    to = cell_encode(to, file);
    *to++ = ',';
    if (from->file)
        to = integer_print(to, (int64_t)chunk_line(from, row));
    *to++ = ',';
    to = cell_encode(to, reason);
    *to++ = ',';
    to = cell_encode(to, text);
    *to++ = '\n';
    chunk->size = (size_t)(to - chunk->text);
    chunk->rows++;
    return 0;
}

static int origin_next(struct stream *stream, unsigned worker, struct chunk **out, struct error *err)
{
    const struct origin_stream *self = (struct origin_stream *)stream;
    struct chunk *from;
    int status = stream_next(self->input, worker, &from, err);
    if (status <= 0)
        return status;
    struct chunk *chunk = chunk_new(stream->run, worker, stream->width, CHUNK_BYTES, err);
    status = chunk ? chunk_index(from, err) : -1;
    for (uint32_t row = 0; status == 0 && row < from->rows; row++)
        status = add_row(self->options, from, row, chunk, err);
    if (status == 0) {
        chunk->seq = from->seq;
        chunk->more = from->more;
        *out = chunk;
    } else {
        chunk_free(chunk);
    }
    chunk_free(from);
    return status < 0 ? -1 : 1;
}

static void origin_close(struct stream *stream)
{
    stream_close(((struct origin_stream *)stream)->input);
}

static struct stream *origin_open(const struct plan *plan, struct run *run, const struct want *wants, uint32_t count,
                                  struct error *err)
{
    uint32_t width = plan->inputs[0]->schema.count;
    struct origin_stream *self = stream_new(run, sizeof *self, 0, err);
    struct want *all = self ? run_array(run, struct want, width, err) : nullptr;
    uint32_t *fields = all ? run_array(run, uint32_t, count, err) : nullptr;
    if (!fields)
        return nullptr;
    for (uint32_t i = 0; i < width; i++)
        all[i] = (struct want){i, USE_TEXT};
    for (uint32_t i = 0; i < count; i++) {
        fields[i] = wants[i].column;
        if (fields[i] < width)
            all[fields[i]].use = MAX(all[fields[i]].use, wants[i].use);
    }
    self->stream = (struct stream){origin_next, origin_close, run, plan->schema.count, fields};
    self->options = &((const struct origin *)plan)->options;
    self->input = plan_open_exact(plan->inputs[0], run, all, width, err);
    return self->input ? &self->stream : nullptr;
}

static const struct plan_ops origin_ops = {.name = "origin", .open = origin_open};

struct plan *origin_plan(struct arena *arena, const struct plan *input, const struct origin_options *options,
                         struct error *err)
{
    static const char *const names[ORIGIN_COLUMNS] = {"file", "line", "reason", "text"};
    uint32_t width = input->schema.count;
    struct origin *origin = plan_new(arena, sizeof *origin, &origin_ops, &input, 1, err);
    struct column *columns = origin ? arena_array(arena, struct column, width + ORIGIN_COLUMNS, err) : nullptr;
    if (!columns)
        return nullptr;
    for (uint32_t i = 0; i < width; i++)
        columns[i] = input->schema.columns[i];
    for (uint32_t i = 0; i < ORIGIN_COLUMNS; i++)
        columns[width + i] =
            (struct column){.name = names[i], .type = {.kind = i == ORIGIN_LINE ? TYPE_INTEGER : TYPE_TEXT}};
    origin->options = *options;
    origin->plan.schema = (struct schema){.columns = columns, .count = width + ORIGIN_COLUMNS};
    return &origin->plan;
}
