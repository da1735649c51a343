/* Copies chosen fields of indexed rows, neighbouring fields in one move. Read-only once made. */
#ifndef ROWFS_COPIER_H
#define ROWFS_COPIER_H
#include "engine/base/chunk.h"

/* In place of a field: write a null. */
#define FIELD_NULL UINT32_MAX

struct copier {
    struct copier_move {
        uint32_t first, count; /* first may be FIELD_NULL */
    } *moves;
    uint32_t move_count;
    uint32_t width;   /* fields written */
    uint32_t repeats; /* the most times that one field is written */
};

int copier_init(struct copier *copier, struct run *run, const uint32_t *fields, uint32_t count, struct error *err);

/* The most bytes written for `rows` rows that take `size` bytes in their chunk. */
static inline size_t copier_bound(const struct copier *copier, size_t size, size_t rows)
{
    return size * copier->repeats + rows * (copier->width + 1);
}

/* Writes the fields, each with a comma after it, and returns their end. To end a row, set end[-1] to LF. */
ALWAYS_INLINE char *copier_put(const struct copier *copier, const struct chunk *chunk, uint32_t row, char *to)
{
    const uint32_t *bounds = chunk->bounds + (size_t)row * chunk->width;
    const char *text = chunk->text;
    for (const struct copier_move *move = copier->moves, *end = move + copier->move_count; move < end; move++) {
        if (unlikely(move->first == FIELD_NULL)) {
            to = (char *)memset(to, ',', move->count) + move->count;
        } else {
            uint32_t start = bounds[move->first];
            to = copy_over(to, text + start, bounds[move->first + move->count] - start);
            to[-1] = ',';
        }
    }
    return to;
}

/* A new chunk of the listed rows (the first `count`, if rows is nullptr), with the seq and origin of `from`, which
 * is indexed if need be. A copier of no fields gives rows of one null. */
struct chunk *copier_select(const struct copier *copier, struct chunk *from, const uint32_t *rows, uint32_t count,
                            unsigned worker, struct error *err);
#endif
