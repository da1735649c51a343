/* What the readers of Avro files and SequenceFiles share: a header and blocks of unknown length, and cells. */
#ifndef ROWFS_BINARY_H
#define ROWFS_BINARY_H
#include "engine/codec/wire.h"
#include "engine/input/reader.h"
#include "engine/input/utf8.h"

/* Passes over one header, block or record, and returns how many rows it holds. It breaks the wire if that is bad. */
typedef uint64_t binary_pass_fn(const struct cursor *cursor, struct wire *wire);

/* Shows the header, which lasts until the source's next call, and passes over it. An empty file has an empty one. */
int binary_read_header(struct cursor *cursor, binary_pass_fn *pass, struct span *header, struct error *err);
/* A reader's `take`: as many whole blocks as make about a chunk. */
int binary_take(struct cursor *cursor, struct batch *batch, binary_pass_fn *pass, struct error *err);
/* Fails the batch at the row that it was about to add, with the message in *err. Returns -1. */
int binary_fail(struct batch *batch, struct error *err);

/* Takes in the row that has been written up to `end`. batch->lines counts records, those set aside too. */
static inline int binary_end_row(struct batch *batch, const char *end, struct error *err)
{
    struct chunk *chunk = batch->chunk;
    if (batch->skips && batch_place_row(batch, batch->lines, err) < 0)
        return -1;
    batch->lines++;
    chunk->size = (size_t)(end - chunk->text);
    chunk->rows++;
    return 0;
}

/* Writes text from a block with slack as a cell, and returns the end, or nullptr if it is not UTF-8. */
ALWAYS_INLINE char *binary_put_text(char *to, struct span text)
{
    const uint64_t ones = 0x0101010101010101;
    uint64_t doubts = !text.size << 7;
    for (size_t at = 0; at < text.size; at += 8) { /* bytes that are not ASCII, or that come before '-' */
        uint64_t bytes = load64(text.data + at), spaces = bytes ^ ' ' * ones;
        uint64_t low = ~((bytes | 0x80 * ones) - '-' * ones) & (spaces + 0x7f * ones);
        store64(to + at, bytes);
        doubts |= (bytes | low) << (text.size - at < 8 ? 8 * (8 - (text.size - at)) : 0);
    }
    if (likely(!(doubts & 0x80 * ones)))
        return to + text.size;
    return utf8_valid(text) ? cell_encode(to, text) : nullptr;
}
#endif
