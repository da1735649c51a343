#include "engine/base/chunk.h"

#include "engine/base/index_kernel.h"

/* What a worker keeps for reuse: enough for the deepest pipeline, and nothing that a long record blew up. */
#define SPARE_CHUNKS 6
#define SPARE_BYTES (2 * MIB)

struct chunk *chunk_new(struct run *run, unsigned worker, uint32_t width, size_t capacity, struct error *err)
{
    pthread_mutex_lock(&run->lock);
    struct chunk *chunk = run->spare_chunks[worker];
    if (chunk)
        run->spare_chunks[worker] = chunk->next;
    pthread_mutex_unlock(&run->lock);
    if (!chunk && !(chunk = run_array(run, struct chunk, 1, err)))
        return nullptr;

    *chunk = (struct chunk){.width = width,
                            .run = run,
                            .worker = worker,
                            .store = {chunk->store.data, 0, chunk->store.capacity},
                            .bound_store = {chunk->bound_store.data, 0, chunk->bound_store.capacity},
                            .line_store = {chunk->line_store.data, 0, chunk->line_store.capacity}};
    if (buffer_reserve(&chunk->store, &run->memory, capacity, err) < 0) {
        chunk_free(chunk);
        return nullptr;
    }
    chunk->text = chunk->store.data;
    return chunk;
}

static bool keep_for_reuse(struct chunk *chunk)
{
    struct run *run = chunk->run;
    if (chunk->store.capacity > SPARE_BYTES || chunk->bound_store.capacity > SPARE_BYTES)
        return false;
    pthread_mutex_lock(&run->lock);
    unsigned count = 0;
    for (const struct chunk *spare = run->spare_chunks[chunk->worker]; spare; spare = spare->next)
        count++;
    if (count < SPARE_CHUNKS) {
        chunk->next = run->spare_chunks[chunk->worker];
        run->spare_chunks[chunk->worker] = chunk;
    }
    pthread_mutex_unlock(&run->lock);
    return count < SPARE_CHUNKS;
}

void chunk_free(struct chunk *chunk)
{
    if (!chunk || keep_for_reuse(chunk))
        return;
    buffer_release(&chunk->store);
    buffer_release(&chunk->bound_store);
    buffer_release(&chunk->line_store);
    memory_free(chunk);
}

int chunk_grow(struct chunk *chunk, size_t extra, struct error *err)
{
    size_t start = (size_t)(chunk->text - chunk->store.data);
    if (chunk->size + extra > INT32_MAX)
        return error_set(err, EFBIG, "a row is longer than 2 GiB");
    chunk->store.size = start + chunk->size;
    if (buffer_grow(&chunk->store, &chunk->run->memory, extra, err) < 0)
        return -1;
    chunk->text = chunk->store.data + start;
    return 0;
}

int chunk_add_row(struct chunk *chunk, const struct span *values, struct error *err)
{
    size_t bound = 0;
    for (uint32_t i = 0; i < chunk->width; i++)
        bound += CELL_BOUND(values[i].size) + 1;
    char *to = chunk_reserve(chunk, bound, err);
    if (!to)
        return -1;
    for (uint32_t i = 0; i < chunk->width; i++) {
        if (values[i].data)
            to = cell_encode(to, values[i]);
        *to++ = ',';
    }
    to[-1] = '\n';
    chunk->size = (size_t)(to - chunk->text);
    chunk->rows++;
    chunk->bounds = nullptr;
    return 0;
}

int chunk_index(struct chunk *chunk, struct error *err)
{
    if (chunk->bounds)
        return 0;
    size_t cells = (size_t)chunk->rows * chunk->width;
    chunk->bound_store.size = 0;
    if (buffer_reserve(&chunk->bound_store, &chunk->run->memory, (cells + 1) * sizeof(uint32_t), err) < 0)
        return -1;
    uint32_t *bounds = (uint32_t *)chunk->bound_store.data;
    bounds[0] = 0;
    if (SIMD_CALL(index_cells)(chunk->text, chunk->size, bounds + 1, cells) != cells)
        return error_set(err, EIO, "internal error: a chunk does not hold %u rows of %u cells", chunk->rows,
                         chunk->width);
    chunk->bounds = bounds;
    return 0;
}

int chunk_locate(const struct chunk *chunk, uint32_t row, struct error *err)
{
    return chunk->file ? error_locate(err, chunk->file, chunk_line(chunk, row), 0) : -1;
}
