#include "engine/base/copier.h"

static int count_repeats(struct copier *copier, struct run *run, const uint32_t *fields, struct error *err)
{
    uint32_t span = 0;
    for (uint32_t i = 0; i < copier->width; i++)
        if (fields[i] != FIELD_NULL)
            span = MAX(span, fields[i] + 1);
    uint32_t *uses = run_array(run, uint32_t, span, err);
    if (!uses)
        return -1;
    for (uint32_t i = 0; i < copier->width; i++)
        if (fields[i] != FIELD_NULL && ++uses[fields[i]] > copier->repeats)
            copier->repeats++;
    memory_free(uses);
    return 0;
}

int copier_init(struct copier *copier, struct run *run, const uint32_t *fields, uint32_t count, struct error *err)
{
    *copier = (struct copier){.moves = run_array(run, struct copier_move, count, err), .width = count};
    if (!copier->moves)
        return -1;
    for (uint32_t i = 0; i < count; i++) {
        bool follows = i && (fields[i] == FIELD_NULL ? fields[i - 1] == FIELD_NULL
                                                     : fields[i - 1] != FIELD_NULL && fields[i] == fields[i - 1] + 1);
        if (follows)
            copier->moves[copier->move_count - 1].count++;
        else
            copier->moves[copier->move_count++] = (struct copier_move){fields[i], 1};
    }
    return count_repeats(copier, run, fields, err);
}

static int copy_origin(struct chunk *to, const struct chunk *from, const uint32_t *rows, struct error *err)
{
    to->file = from->file;
    to->line = from->line;
    if (!from->file || (!rows && !from->lines))
        return 0;
    if (buffer_reserve(&to->line_store, &to->run->memory, to->rows * sizeof(uint32_t), err) < 0)
        return -1;
    to->lines = (uint32_t *)to->line_store.data;
    if (rows && from->lines) {
        for (uint32_t i = 0; i < to->rows; i++)
            to->lines[i] = from->lines[rows[i]];
    } else {
        memcpy(to->lines, rows ? rows : from->lines, to->rows * sizeof(uint32_t));
    }
    return 0;
}

static char *put_rows(const struct copier *copier, const struct chunk *from, const uint32_t *rows, uint32_t count,
                      char *to)
{
    if (copier->width == 0)
        return (char *)memset(to, '\n', count) + count;
    /* Local copies stay in registers, which the compiler cannot assume of memory while bytes are stored. */
    const struct copier moves = *copier;
    const struct chunk source = *from;
    for (uint32_t i = 0; i < count; i++) {
        to = copier_put(&moves, &source, rows ? rows[i] : i, to);
        to[-1] = '\n';
    }
    return to;
}

struct chunk *copier_select(const struct copier *copier, struct chunk *from, const uint32_t *rows, uint32_t count,
                            unsigned worker, struct error *err)
{
    if (count && copier->width && chunk_index(from, err) < 0)
        return nullptr;
    struct chunk *to =
        chunk_new(from->run, worker, MAX(copier->width, 1), copier_bound(copier, from->size, count), err);
    if (!to)
        return nullptr;
    to->rows = count;
    to->seq = from->seq;
    to->more = from->more;
    to->size = (size_t)(put_rows(copier, from, rows, count, to->text) - to->text);
    if (copy_origin(to, from, rows, err) < 0) {
        chunk_free(to);
        return nullptr;
    }
    return to;
}
