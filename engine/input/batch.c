/* What a reader notes while it parses. Nothing leaves the batch before its turn, since the parse may be a guess
 * that is thrown away, and lines are known only from the batch's start. */
#include "engine/input/batch.h"

#include <stdlib.h>

struct fault {
    uint64_t line;
    size_t reason, text, text_size; /* offsets in fault_text */
};

/* What one long record blew up is not kept by every worker that meets one. */
static void release_if_large(struct buffer *buffer)
{
    if (buffer->capacity > 2 * MIB)
        buffer_release(buffer);
}

int batch_begin(struct batch *batch, struct run *run, uint32_t width, struct error *err)
{
    release_if_large(&batch->morsel.store);
    release_if_large(&batch->scratch);
    release_if_large(&batch->fault_text);
    batch->morsel = (struct morsel){.store = batch->morsel.store};
    batch->scratch.size = 0;
    batch->last = false;
    memset(batch->note, 0, sizeof batch->note);
    chunk_free(batch->chunk);
    batch->chunk = chunk_new(run, batch->worker, width, 0, err);
    batch->mark_store.size = 0;
    if (!batch->chunk || buffer_reserve(&batch->mark_store, &run->memory, width, err) < 0)
        return -1;
    batch->marks = (uint8_t *)batch->mark_store.data;
    batch_restart(batch);
    return 0;
}

void batch_restart(struct batch *batch)
{
    struct chunk *chunk = batch->chunk;
    chunk->text = chunk->store.data;
    chunk->size = chunk->rows = 0;
    chunk->bounds = chunk->lines = nullptr;
    memset(batch->marks, 0, chunk->width);
    batch->lines = batch->short_rows = 0;
    batch->faults.size = batch->fault_text.size = 0;
    batch->failed = batch->lines_known = false;
    json_object_clear(batch->new_columns);
}

void batch_release(struct batch *batch)
{
    chunk_free(batch->chunk);
    buffer_release(&batch->morsel.store);
    buffer_release(&batch->scratch);
    buffer_release(&batch->mark_store);
    buffer_release(&batch->faults);
    buffer_release(&batch->fault_text);
    json_decref(batch->new_columns);
}

int batch_fail(uint64_t line, struct error *err)
{
    err->line = line + 1;
    return -1;
}

int batch_reject(struct batch *batch, uint64_t line, struct span text, struct error *err)
{
    if (!batch->skips)
        return batch_fail(line, err);
    struct account *memory = &batch->chunk->run->memory;
    size_t reason_size = strlen(err->message) + 1;
    struct fault fault = {line, batch->fault_text.size, batch->fault_text.size + reason_size, text.size};
    if (buffer_append(&batch->fault_text, memory, err->message, reason_size, err) < 0 ||
        buffer_append(&batch->fault_text, memory, text.data, text.size, err) < 0)
        return -1;
    return buffer_append(&batch->faults, memory, &fault, sizeof fault, err);
}

int batch_place_row(struct batch *batch, uint64_t line, struct error *err)
{
    struct chunk *chunk = batch->chunk;
    chunk->line_store.size = chunk->rows * sizeof *chunk->lines;
    if (buffer_reserve(&chunk->line_store, &chunk->run->memory, sizeof *chunk->lines, err) < 0)
        return -1;
    chunk->lines = (uint32_t *)chunk->line_store.data;
    chunk->lines[chunk->rows] = (uint32_t)line;
    return 0;
}

int batch_add_column(struct batch *batch, struct span name, struct error *err)
{
    if (!batch->new_columns && !(batch->new_columns = json_object()))
        return error_no_memory(err);
    if (json_object_getn(batch->new_columns, name.data, name.size))
        return 0;
    if (memchr(name.data, 0, name.size))
        return error_set(err, EINVAL, "a column's name holds a NUL character");
    if (json_object_size(batch->new_columns) > SCHEMA_MAX_COLUMNS) /* enough for the scan to refuse them */
        return 0;
    return json_object_setn_new_nocheck(batch->new_columns, name.data, name.size, json_null()) < 0
               ? error_no_memory(err)
               : 0;
}

size_t batch_fault_count(const struct batch *batch)
{
    return batch->faults.size / sizeof(struct fault);
}

void batch_first_fault(const struct batch *batch, const struct cursor *cursor, struct error *out)
{
    const struct fault *fault = (const struct fault *)batch->faults.data;
    error_format(out, EINVAL, "%s", batch->fault_text.data + fault->reason);
    error_locate(out, cursor->source.part->name, cursor->line + fault->line + 1, 0);
}

static int compare_faults(const void *left, const void *right)
{
    const struct fault *a = left, *b = right;
    return a->line != b->line ? (a->line > b->line) - (a->line < b->line) : (a->text > b->text) - (a->text < b->text);
}

int batch_report_faults(struct batch *batch, const struct cursor *cursor, struct error *err)
{
    struct fault *faults = (struct fault *)batch->faults.data;
    size_t count = batch_fault_count(batch);
    if (count)
        qsort(faults, count, sizeof *faults, compare_faults);
    struct run *run = cursor->run;
    for (size_t i = 0; i < count; i++) {
        struct span text = {batch->fault_text.data + faults[i].text, faults[i].text_size};
        if (run->reject(run->reject_context, cursor->source.part->name, cursor->line + faults[i].line + 1,
                        batch->fault_text.data + faults[i].reason, text, err) < 0)
            return -1;
    }
    return 0;
}
