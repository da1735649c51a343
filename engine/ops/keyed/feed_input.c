/* The feed over an input's chunks. Carried cells that are neighbours stay where they lie; others are gathered. */
#include <strings.h>

#include "engine/ops/basic.h"
#include "engine/ops/keyed/feed.h"
#include "engine/ops/keyed/record.h"

struct input_feed {
    struct row_feed feed;
    struct row_feed_input input;
    struct stream *stream;
    struct key_reader reader;
    struct copier copier;
    uint32_t deletes_field;
};

void row_feed_count_matched(struct run *run, const char *name, uint64_t rows)
{
    run_count(run, "matched", name, rows);
    run_count(run, "unmatched", name, -rows);
}

int row_feed_read_mark(struct span cell)
{
    static const char *const words[] = {"false", "true", "f", "t", "no", "yes", "n", "y", "0", "1", "\"\""};
    while (cell.size && cell.data[0] == ' ')
        cell = (struct span){cell.data + 1, cell.size - 1};
    while (cell.size && cell.data[cell.size - 1] == ' ')
        cell.size--;
    for (size_t i = 0; cell.size && i < COUNT_OF(words); i++)
        if (strlen(words[i]) == cell.size && strncasecmp(words[i], cell.data, cell.size) == 0)
            return i % 2;
    return cell.size ? -1 : 0;
}

static int read_labels(const struct input_feed *self, struct row_batch *batch, struct error *err)
{
    uint64_t *restrict labels = batch->labels, label = self->input.number << LABEL_INPUT_SHIFT;
    for (uint32_t row = 0, count = batch->count; row < count; row++)
        labels[row] = label;
    for (uint32_t row = 0; self->deletes_field != FIELD_NULL && row < batch->count; row++) {
        struct span cell = chunk_cell(batch->chunk, row, self->deletes_field);
        int mark = row_feed_read_mark(cell);
        if (mark < 0) {
            error_format(err, EINVAL, "'%.*s' in column '%s' does not say whether the row is deleted", SPAN_ARGS(cell),
                         self->input.plan->schema.columns[*self->input.deletes].name);
            error_hint(err, "it takes true/false, t/f, yes/no, y/n, 1/0 or empty");
            return chunk_locate(batch->chunk, row, err);
        }
        labels[row] |= mark ? LABEL_DELETES : 0;
    }
    return 0;
}

static int read_texts(const struct input_feed *self, struct row_batch *batch, struct error *err)
{
    /* Copies, which the stores below cannot alias. */
    const struct chunk chunk = *batch->chunk;
    const struct copier copier = self->copier;
    struct span *texts = batch->texts;
    size_t bound = copier_bound(&copier, chunk.size, chunk.rows);
    if (copier.move_count == 0) {
        for (uint32_t row = 0; row < chunk.rows; row++)
            texts[row] = (struct span){chunk.text, 0};
    } else if (copier.move_count == 1 && copier.moves->first != FIELD_NULL) {
        const struct copier_move move = *copier.moves;
        for (uint32_t row = 0; row < chunk.rows; row++) {
            struct span cells = chunk_cells(&chunk, row, move.first, move.count);
            texts[row] = (struct span){cells.data, cells.size + 1};
        }
    } else {
        if (buffer_reserve(&batch->bytes, &chunk.run->memory, bound, err) < 0)
            return -1;
        char *to = batch->bytes.data;
        for (uint32_t row = 0; row < chunk.rows; row++) {
            char *end = copier_put(&copier, &chunk, row, to);
            texts[row] = (struct span){to, (size_t)(end - to)};
            to = end;
        }
    }
    for (uint32_t row = 0; bound >= RECORD_TEXT_LIMIT && row < chunk.rows; row++) {
        if (texts[row].size >= RECORD_TEXT_LIMIT) {
            error_format(err, EFBIG, "a row has grown to more than %zu MiB", RECORD_TEXT_LIMIT / MIB);
            return chunk_locate(&chunk, row, err);
        }
    }
    return 0;
}

static int input_next(struct row_feed *feed, unsigned worker, struct row_batch *batch, struct error *err)
{
    const struct input_feed *self = (struct input_feed *)feed;
    struct chunk *chunk;
    int status = stream_next(self->stream, worker, &chunk, err);
    if (status <= 0)
        return status;
    batch->chunk = chunk;
    batch->seq = chunk->seq;
    batch->more = chunk->more;
    if (row_batch_resize(batch, feed->run, chunk->rows, err) < 0 ||
        key_reader_read(&self->reader, chunk, &batch->keys, err) < 0 || read_texts(self, batch, err) < 0 ||
        read_labels(self, batch, err) < 0)
        return -1;
    if (self->input.counted_as)
        run_count(feed->run, "unmatched", self->input.counted_as, chunk->rows);
    return 1;
}

static void input_close(struct row_feed *feed)
{
    stream_close(((struct input_feed *)feed)->stream);
}

/* Opens the plan for the carried cells, the key and the mark, and gives their fields in that order. */
static uint32_t *open_columns(struct input_feed *self, struct error *err)
{
    const struct row_feed_input *input = &self->input;
    struct run *run = self->feed.run;
    uint32_t count = input->want_count + input->key->count + 1, present = 0;
    struct want *wants = run_array(run, struct want, count, err);
    uint32_t *fields = wants ? run_array(run, uint32_t, count, err) : nullptr;
    if (!fields)
        return nullptr;
    for (uint32_t i = 0; i < count; i++) {
        struct want want = {input->deletes ? *input->deletes : COLUMN_MISSING, USE_TEXT};
        if (i < input->want_count) {
            want = input->wants[i];
        } else if (i + 1 < count) {
            const struct key_part *part = &input->key->parts[i - input->want_count];
            want = (struct want){part->column, part->use};
        }
        fields[i] = want.column == COLUMN_MISSING ? FIELD_NULL : present;
        if (want.column != COLUMN_MISSING)
            wants[present++] = want;
    }
    if (!(self->stream = plan_open(input->plan, run, wants, present, err)))
        return nullptr;
    for (uint32_t i = 0; i < count; i++)
        if (fields[i] != FIELD_NULL)
            fields[i] = self->stream->fields[fields[i]];
    return fields;
}

struct row_feed *row_feed_from_input(const struct row_feed_input *input, struct run *run, struct error *err)
{
    struct row_feed like = {.run = run, .words = input->layout->words, .rows = input->plan->rows_hint};
    struct input_feed *self = row_feed_new(&like, sizeof *self, err);
    if (!self)
        return nullptr;
    self->feed.next = input_next;
    self->feed.close = input_close;
    self->input = *input;
    const uint32_t *fields = open_columns(self, err);
    if (!fields || copier_init(&self->copier, run, fields, input->want_count, err) < 0) {
        row_feed_close(&self->feed);
        return nullptr;
    }
    self->reader = (struct key_reader){input->layout, input->key, fields + input->want_count};
    self->deletes_field = self->reader.fields[input->key->count];
    if (input->counted_as)
        row_feed_count_matched(run, input->counted_as, 0);
    return &self->feed;
}
