/* Writing a keyed operator's result into a chunk.
 *
 * The result for a spilled partition is numbered: each row has its label and its size before it, for runs.h to
 * restore the order by. Such a chunk is never indexed. */
#ifndef ROWFS_KEYED_OUTPUT_H
#define ROWFS_KEYED_OUTPUT_H
#include "engine/base/chunk.h"

#define NUMBERED_HEADER (sizeof(uint64_t) + sizeof(uint32_t))

struct row_output {
    struct chunk *chunk;
    char *to, *end;
    uint32_t rows, header;
    size_t enough;
};

static inline int row_output_open(struct row_output *out, struct run *run, unsigned worker, uint32_t width,
                                  bool numbered, struct error *err)
{
    struct chunk *chunk = chunk_new(run, worker, width, CHUNK_BYTES, err);
    if (!chunk)
        return -1;
    /* While a worker continues a chunk, those behind it can only wait. So chunks may grow well past the usual size. */
    size_t enough = MIN(7 * CHUNK_BYTES, MAX(CHUNK_BYTES, run->control->budget->limit / 16 / run->threads));
    *out = (struct row_output){
        chunk, chunk->text, chunk->text + chunk->store.capacity, 0, numbered ? NUMBERED_HEADER : 0, enough};
    return 0;
}

ALWAYS_INLINE bool row_output_is_full(const struct row_output *out)
{
    return (size_t)(out->to - out->chunk->text) >= out->enough;
}

/* Where to write a row of at most `size` bytes, with slack after it; or nullptr. */
ALWAYS_INLINE char *row_output_begin(struct row_output *out, size_t size, struct error *err)
{
    if (unlikely(out->header + size > (size_t)(out->end - out->to))) {
        out->chunk->size = (size_t)(out->to - out->chunk->text);
        if (chunk_grow(out->chunk, out->header + size, err) < 0)
            return nullptr;
        out->to = out->chunk->text + out->chunk->size;
        out->end = out->chunk->text + out->chunk->store.capacity;
    }
    return out->to + out->header;
}

/* Ends the row, whose last byte becomes its line end. */
ALWAYS_INLINE void row_output_end(struct row_output *out, char *end, uint64_t label)
{
    end[-1] = '\n';
    if (out->header) {
        store64(out->to, label);
        store32(out->to + sizeof label, (uint32_t)(end - out->to - NUMBERED_HEADER));
    }
    out->to = end;
    out->rows++;
}

/* As copy_over. Reading past a text in a row table is harmless, but not to ThreadSanitizer, as another worker may be
 * marking the next record. */
ALWAYS_INLINE char *copy_text(char *to, struct span text)
{
#ifdef __SANITIZE_THREAD__
    return (char *)memcpy(to, text.data, text.size) + text.size;
#else
    return copy_over(to, text.data, text.size);
#endif
}

/* Adds a row that is one text (batch.h). */
ALWAYS_INLINE int row_output_put(struct row_output *out, struct span text, uint64_t label, struct error *err)
{
    char *to = row_output_begin(out, text.size, err);
    if (unlikely(!to))
        return -1;
    row_output_end(out, copy_text(to, text), label);
    return 0;
}

/* Hands over the chunk and returns 1, as a stream's next does; or, if `status` is negative, frees it and fails. */
static inline int row_output_close(struct row_output *out, int status, uint64_t seq, bool more, struct chunk **chunk)
{
    if (status < 0) {
        chunk_free(out->chunk);
        return -1;
    }
    *chunk = out->chunk;
    out->chunk->size = (size_t)(out->to - out->chunk->text);
    out->chunk->rows = out->rows;
    out->chunk->seq = seq;
    out->chunk->more = more;
    return 1;
}
#endif
