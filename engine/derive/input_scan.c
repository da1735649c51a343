/* Reading any input but JSON Lines. Its rows are spelt as a .jsonl view would have them, and read as such lines.
 *
 * How a row reads can depend on all the others, through its columns' types, so the whole input is scanned. The rows
 * that each file had before only go into its fingerprint, which must come out as it was. */
#include "engine/derive/input.h"
#include "engine/output/binary_text.h"
#include "engine/output/writer.h"

struct scanning {
    struct input_state *input;
    struct stream *stream;
    struct output_options options;
    struct writing writing;
    struct encoded *encoded; /* by worker */

    struct turnstile gate; /* guards `current`, and the files' sizes */
    struct input_file *current;
};

/* Finds the chunk's file, and how many of that file's rows come before it. */
static int place_chunk(struct scanning *scanning, const struct chunk *chunk, struct input_file **file, uint64_t *first,
                       struct error *err)
{
    const struct input_file *last = scanning->input->files + scanning->input->file_count - 1;
    if (chunk_turn_enter(&scanning->gate, chunk, err) < 0)
        return -1;
    while (chunk->rows && scanning->current < last && strcmp(scanning->current->part->name, chunk->file) != 0)
        scanning->current++;
    *file = scanning->current;
    *first = scanning->current->now.size;
    scanning->current->now.size += chunk->rows;
    chunk_turn_leave(&scanning->gate, chunk);
    return 0;
}

static int spell_rows(struct scanning *scanning, unsigned worker, struct chunk *chunk, struct error *err)
{
    const struct writing *writing = &scanning->writing;
    struct encoded *encoded = &scanning->encoded[worker];
    struct chunk *respelt = nullptr;
    encoded->bytes.size = encoded->scratch.size = 0;
    if (binary_text_applies(writing->schema) && !(respelt = binary_text_chunk(writing->schema, chunk, worker, err)))
        return -1;
    int status = scanning->options.writer->encode(writing, respelt ? respelt : chunk, encoded, err);
    chunk_free(respelt);
    if (status == 0)
        encoded->bytes.data[encoded->bytes.size] = '\0';
    return status;
}

static int take_rows(struct scanning *scanning, struct task *task, const struct chunk *chunk, struct input_file *file,
                     uint64_t first, struct error *err)
{
    struct input_state *input = scanning->input;
    struct input_lane *lane = &input->lanes[task->worker];
    const struct buffer *text = &scanning->encoded[task->worker].bytes;
    const char *at = text->data, *end = at + text->size;
    struct fingerprint old = {}, new = {};
    for (uint32_t row = 0; row < chunk->rows; row++) {
        struct span line = {at, (size_t)(line_end(at, end) - at)};
        bool known = first + row < file->before.size;
        at += line.size + 1;
        fingerprint_add(known ? &old : &new, line, first + row);
        if (known)
            continue;
        lane->rows++;
        if ((SIMD_CALL(line_read)(&lane->reader, line.data, end, false, err)
                 ? input_gather(input, task->worker, file, first + row, chunk_line(chunk, row), err)
                 : input_reject(input, task, file, chunk_line(chunk, row), line, err)) < 0)
            return -1;
    }
    fingerprint_join(&file->old_part, old);
    fingerprint_join(&file->now.print, old);
    fingerprint_join(&file->now.print, new);
    return 0;
}

static int take_chunk(void *context, struct task *task, struct error *err)
{
    struct scanning *scanning = context;
    struct chunk *chunk;
    struct input_file *file;
    uint64_t first;
    int status = stream_next(scanning->stream, task->worker, &chunk, err);
    if (status <= 0)
        return status;
    task->number = chunk->seq;
    status = place_chunk(scanning, chunk, &file, &first, err);
    if (status == 0 && chunk->rows && (status = spell_rows(scanning, task->worker, chunk, err)) == 0)
        status = take_rows(scanning, task, chunk, file, first, err);
    chunk_free(chunk);
    return status < 0 ? -1 : 1;
}

static int scan(struct scanning *scanning, struct error *err)
{
    const struct plan *plan = scanning->input->stage->table->input.scan;
    struct writing *writing = &scanning->writing;
    struct run *run = writing->run;
    struct want *wants = run_array(run, struct want, plan->schema.count, err);
    if (!wants || output_parse(".jsonl", nullptr, &scanning->options, err) < 0)
        return -1;
    const struct writer *writer = scanning->options.writer;
    for (uint32_t i = 0; i < plan->schema.count; i++)
        wants[i] = (struct want){i, writer->use(&plan->schema.columns[i].type)};
    if (!(writing->state = arena_alloc(writing->arena, writer->state_size, err)) || writer->open(writing, err) < 0 ||
        !(scanning->stream = plan_open_exact(plan, run, wants, plan->schema.count, err)))
        return -1;
    /* The scan lists the rows that it rejects on its own turns, so ours must not come between. */
    struct pass pass = {run, .bytes = plan->bytes_hint, .alone = run->reject_context};
    int status = pass_run(&pass, take_chunk, scanning, err);
    stream_close(scanning->stream);
    return status;
}

static int pass_over(void *, const char *, uint64_t, const char *, struct span, struct error *)
{
    return 0;
}

/* The scan runs under its own table's `on_error`, and what it counts is kept apart for the ledger. */
static int scan_apart(struct scanning *scanning, struct error *err)
{
    const struct derive_table *table = scanning->input->stage->table;
    struct run *run = scanning->writing.run;
    run_reject_fn *reject = run->reject;
    json_t *counters = run->counters;
    uint64_t rows_in = run->control->rows_in;
    if (!(scanning->input->counters = json_object()))
        return error_no_memory(err);
    run->counters = scanning->input->counters;
    if (!table->is_own)
        run->reject = table->skips ? pass_over : nullptr;
    int status = scan(scanning, err);
    run->reject = reject;
    run->counters = counters;
    run->control->rows_in = rows_in;
    return status;
}

int input_read_scan(struct input_state *input, struct error *err)
{
    const struct schema *schema = &input->stage->table->input.scan->schema;
    struct run *run = input->stage->update->run;
    struct arena arena = {};
    struct scanning scanning = {input, .writing = {&scanning.options, schema, run, .arena = &arena},
                                .encoded = run_array(run, struct encoded, run->threads, err), .current = input->files};
    if (!scanning.encoded)
        return -1;
    int status = input->file_count ? scan_apart(&scanning, err) : 0;
    for (unsigned i = 0; i < run->threads; i++) {
        buffer_release(&scanning.encoded[i].bytes);
        buffer_release(&scanning.encoded[i].scratch);
    }
    arena_release(&arena);
    for (const struct input_file *file = input->files; status == 0 && file < input->files + input->file_count; file++)
        if (!input_file_kept_its_start(file))
            status = input_refuse_rewritten(err);
    return status;
}
