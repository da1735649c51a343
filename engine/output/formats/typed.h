/* Reading cells as the values that Avro files and SequenceFiles hold, never with a loss. */
#ifndef ROWFS_TYPED_H
#define ROWFS_TYPED_H
#include "engine/output/writer.h"
#include "engine/value/judge.h"
#include "engine/value/number.h"

/* In a column of numbers or dates, markers such as NA are null too. From a typed source, NaN is a value. */
static inline bool typed_is_null(struct span cell, const struct type *type)
{
    return !cell.size || (type->kind != TYPE_TEXT && !type->plain && !type->declared[0] && judge_is_null_marker(cell));
}

/* Each is false if the cell, which lies in a chunk, is no such value. */
/* A signed integer of `size` bytes. */
ALWAYS_INLINE bool typed_integer(struct span cell, const struct type *type, unsigned size, int64_t *out)
{
    struct number number;
    if (likely(type->plain && type->kind == TYPE_INTEGER && cell.size))
        *out = integer_parse_plain(cell);
    else if (!number_parse(cell, type, &number) || !number_to_integer(&number, out))
        return false;
    return size == 8 || (*out >> (8 * size - 1)) == (*out >> 63);
}

bool typed_boolean(struct span cell, bool *out);
/* The bits of a double, or of a float if `size` is 4, that prints as the same number. NaN and Infinity are taken. */
bool typed_real(struct span cell, const struct type *type, unsigned size, uint64_t *bits);

/* Fails, saying that a cell cannot be written as `what`. */
int typed_refuse(const struct writing *writing, const struct chunk *chunk, uint32_t row, uint32_t field,
                 const char *what, struct error *err);
/* A sync marker of WIRE_SYNC_SIZE bytes. It is drawn from the header and not by chance, so that output repeats. */
void typed_sync_marker(char *to, struct span header);
/* Makes room for the chunk's row ends, and for any one of its cells in the scratch. Indexes the chunk. */
int typed_prepare(struct chunk *chunk, struct encoded *out, struct error *err);
#endif
