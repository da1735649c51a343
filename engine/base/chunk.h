/* Chunks: how rows travel between operators.
 *
 * A chunk is whole rows of cells (cell.h), each cell followed by a comma and a row's last by LF. Every row has
 * `width` cells. A clean CSV file already has this form and so does CSV output, so most rows are read, moved
 * and written without being parsed. The text has MEMORY_SLACK on both sides. */
#ifndef ROWFS_CHUNK_H
#define ROWFS_CHUNK_H
#include "engine/base/cell.h"
#include "engine/base/run.h"

/* The size to aim for: a chunk, its index and its output stay in L2. One long row may exceed it. */
#define CHUNK_BYTES (128 * KIB)

struct chunk {
    char *text; /* inside store; a reader may start it later than store.data */
    size_t size;
    uint32_t rows, width; /* width is at least 1 */
    /* nullptr until chunk_index. Then cell i, counting across rows, is bounds[i] up to bounds[i + 1] - 1. */
    uint32_t *bounds;

    /* A stream numbers its chunks 0, 1, 2… in row order, with no gaps; a chunk may have no rows. With `more`
     * set, the same worker's next chunk continues this number. */
    uint64_t seq;
    bool more;

    /* Where the rows came from, or nullptr once that is lost: see chunk_line. `file` outlives the run. */
    const char *file;
    uint64_t line;
    uint32_t *lines; /* in line_store; nullptr if each row follows on the line after the last */

    struct run *run;
    unsigned worker;
    struct buffer store, bound_store, line_store; /* kept when the chunk is reused */
    struct chunk *next;                           /* free for the chunk's holder to use */
};

/* An empty chunk with room for `capacity` bytes. It reuses the worker's last one, which is still in cache. */
struct chunk *chunk_new(struct run *run, unsigned worker, uint32_t width, size_t capacity, struct error *err);
/* Any thread may free a chunk. Chunks still held when the run closes go with it. */
void chunk_free(struct chunk *chunk);

int chunk_grow(struct chunk *chunk, size_t extra, struct error *err);
/* Where to write up to `extra` more bytes, or nullptr. It may move the text. Add to size and rows afterwards. */
static inline char *chunk_reserve(struct chunk *chunk, size_t extra, struct error *err)
{
    size_t used = (size_t)(chunk->text - chunk->store.data) + chunk->size;
    if (unlikely(extra > chunk->store.capacity - used) && chunk_grow(chunk, extra, err) < 0)
        return nullptr;
    return chunk->text + chunk->size;
}

/* Adds a row of `width` values; one whose data is nullptr is null. The plain way, for rows that are not hot. */
int chunk_add_row(struct chunk *chunk, const struct span *values, struct error *err);
/* Fills in bounds with one vector pass, unless it is there. `rows` must be right. */
int chunk_index(struct chunk *chunk, struct error *err);

/* Cells first to first + count - 1 of an indexed row, with the commas between them. */
ALWAYS_INLINE struct span chunk_cells(const struct chunk *chunk, uint32_t row, uint32_t first, uint32_t count)
{
    const uint32_t *bound = chunk->bounds + (size_t)row * chunk->width + first;
    return (struct span){chunk->text + bound[0], bound[count] - bound[0] - 1};
}

ALWAYS_INLINE struct span chunk_cell(const struct chunk *chunk, uint32_t row, uint32_t field)
{
    return chunk_cells(chunk, row, field, 1);
}

/* The line of `file` on which a row starts. */
static inline uint64_t chunk_line(const struct chunk *chunk, uint32_t row)
{
    return chunk->line + (chunk->lines ? chunk->lines[row] : row);
}

/* Adds a row's file and line, where known, to an error. Returns -1. */
int chunk_locate(const struct chunk *chunk, uint32_t row, struct error *err);
#endif
