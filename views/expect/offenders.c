/* Offending rows are gathered in row order, so that an error reads the same whatever the threads. */
#include "views/expect/offenders.h"

struct collector {
    struct offenders *offenders;
    struct turnstile order;
};

void offenders_add(struct offenders *offenders, const struct chunk *chunk, uint32_t row)
{
    if (offenders->count++ >= OFFENDERS_SHOWN)
        return;
    char *text = offenders->rows[offenders->count - 1];
    struct span cells = chunk_cells(chunk, row, 0, chunk->width);
    size_t room = sizeof *offenders->rows - sizeof "...", length = MIN(cells.size, room);
    while (length < cells.size && length && (cells.data[length] & 0xc0) == 0x80) /* not inside a character */
        length--;
    for (size_t i = 0; i < length; i++)
        text[i] = (unsigned char)cells.data[i] < ' ' ? ' ' : cells.data[i];
    snprintf(text + length, sizeof "...", "%s", length < cells.size ? "..." : "");
}

static int collect_chunk(void *context, unsigned, struct chunk *chunk, struct error *err)
{
    struct collector *collector = context;
    if (chunk_index(chunk, err) < 0 || chunk_turn_enter(&collector->order, chunk, err) < 0)
        return -1;
    for (uint32_t row = 0; row < chunk->rows; row++)
        offenders_add(collector->offenders, chunk, row);
    chunk_turn_leave(&collector->order, chunk);
    return 0;
}

int offenders_collect(struct offenders *offenders, const struct plan *plan, struct run_control *control,
                      struct error *err)
{
    struct run run;
    if (run_open(&run, control, err) < 0)
        return -1;
    struct stream *stream = plan_open_all(plan, &run, USE_TEXT, err);
    int status = stream ? stream_drain(stream, collect_chunk, &(struct collector){.offenders = offenders}, err) : -1;
    stream_close(stream);
    run_close(&run);
    return status;
}

int offenders_show(const struct offenders *offenders, struct error *err)
{
    for (uint64_t i = 0; i < MIN(offenders->count, OFFENDERS_SHOWN); i++) {
        size_t length = strlen(err->message);
        snprintf(err->message + length, sizeof err->message - length, "%s[%s]", i ? ", " : ", starting with ",
                 offenders->rows[i]);
    }
    return -1;
}
