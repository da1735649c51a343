/* The remote result is stored as any other, since its columns' types are known only once all its rows are. */
#include "engine/derive/remote.h"

#include "engine/derive/keycode.h"
#include "engine/derive/update.h"

int remote_list_input(const struct derive_table *table, struct run *run, struct sink *sink, struct error *err)
{
    struct update update = {&(struct derive_chain){}, .run = run};
    struct stage stage = {table, &update, .stored = true, .listener = sink};
    int status = input_update(&stage, err);
    run->control->rows_in += update.rows_read;
    stage.counter = stage.counted[ADDED];
    if (status == 0)
        stage_report(&stage);
    input_release(&stage);
    json_decref(stage.notes);
    buffer_release(&update.files);
    return status;
}

static int put_row(struct task *task, const struct chunk *chunk, uint32_t row, struct error *err)
{
    struct span key = chunk_cell(chunk, row, COLUMN_KEY), value = chunk_cell(chunk, row, COLUMN_VALUE);
    struct buffer *room = &task->scratch;
    if (buffer_reserve(room, &chunk->run->memory, value.size + key.size + KEYCODE_BOUND(key.size), err) < 0)
        return -1;
    char *code = room->data + value.size + key.size;
    char *end = keycode_put(code, cell_decode(key, room->data + value.size), err);
    if (!end)
        return -1;
    return task_put(task, ADDED, &(struct pair){{code, (size_t)(end - code)}, .value = cell_decode(value, room->data)},
                    err);
}

static int store_chunk(void *stream, struct task *task, struct error *err)
{
    struct chunk *chunk;
    int status = stream_next(stream, task->worker, &chunk, err);
    if (status <= 0)
        return status;
    task->number = chunk->seq;
    status = chunk_index(chunk, err);
    for (uint32_t row = 0; status == 0 && row < chunk->rows; row++)
        status = put_row(task, chunk, row, err);
    chunk_free(chunk);
    return status < 0 ? -1 : 1;
}

/* What the run counts meanwhile goes into the ledger, so that a redo for the types reports it again. */
int remote_update(struct stage *stage, struct error *err)
{
    static const struct want both[] = {{COLUMN_KEY, USE_TEXT}, {COLUMN_VALUE, USE_TEXT}};
    struct update *update = stage->update;
    struct run *run = update->run;
    if (!(stage->notes = update->resumes ? json_incref(stage->before) : json_pack("{s:{}}", "counters")))
        return error_no_memory(err);
    if (update->resumes)
        return 0;
    json_t *counters = run->counters;
    uint64_t rows_in = run->control->rows_in;
    run->counters = json_object_get(stage->notes, "counters");
    struct stream *stream = plan_open_exact(update->chain->remote, run, both, COUNT_OF(both), err);
    run->counters = counters;
    update->rows_read = run->control->rows_in - rows_in;
    run->control->rows_in = rows_in;
    struct pass pass = stage_pass(stage);
    pass.bytes = update->chain->remote->bytes_hint;
    int status = stream ? pass_run(&pass, store_chunk, stream, err) : -1;
    stream_close(stream);
    return status;
}
