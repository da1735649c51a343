#include "engine/remote/row_file.h"

#include <fcntl.h>
#include <unistd.h>
#include <xxhash.h>

#include "engine/base/file.h"

#define ROWS_NAME "the stored rows"

int row_file_open_temporary(struct row_file *file, struct run *run, uint32_t width, struct error *err)
{
    *file = ROW_FILE_CLOSED;
    file->width = width;
    file->data_fd = file_open_temporary(run->control->spill_dir, err);
    if (file->data_fd >= 0)
        file->index_fd = file_open_temporary(run->control->spill_dir, err);
    return file->index_fd < 0 ? -1 : 0;
}

void row_file_close(struct row_file *file)
{
    if (file->data_fd >= 0)
        close(file->data_fd);
    if (file->index_fd >= 0)
        close(file->index_fd);
    *file = ROW_FILE_CLOSED;
}

int row_file_put(struct row_file *file, const struct chunk *chunk, struct row_block *block, struct error *err)
{
    *block = (struct row_block){.offset = atomic_fetch_add(&file->size, chunk->size),
                                .hash = XXH3_64bits_withSeed(chunk->text, chunk->size, chunk->rows),
                                .size = (uint32_t)chunk->size,
                                .rows = chunk->rows};
    return file_write_at(file->data_fd, chunk->text, chunk->size, block->offset, ROWS_NAME, err);
}

int row_file_list(struct row_file *file, const struct row_block *blocks, size_t count, struct error *err)
{
    if (file_write_at(file->index_fd, blocks, count * sizeof *blocks, file->blocks * sizeof *blocks, ROWS_NAME, err) <
        0)
        return -1;
    file->blocks += count;
    for (size_t i = 0; i < count; i++)
        file->rows += blocks[i].rows;
    return 0;
}

static int refuse_damage(struct error *err)
{
    return error_set(err, EIO, "%s are damaged", ROWS_NAME);
}

static int read_whole(int fd, void *to, size_t size, uint64_t offset, struct error *err)
{
    ssize_t count = file_read_at(fd, to, size, offset, ROWS_NAME, err);
    return count < 0 ? -1 : (size_t)count < size ? refuse_damage(err) : 0;
}

/* Whatever is made of the rows then takes over their pages, which is far cheaper than getting new ones. */
static void release_block(const struct row_file *file, const struct row_block *block)
{
    if (file->lasting)
        posix_fadvise(file->data_fd, (off_t)block->offset, block->size, POSIX_FADV_DONTNEED);
    else
        spill_discard(&(struct spill){.fd = file->data_fd, .open = true}, block->offset, block->size);
}

static int read_block(const struct row_file *file, uint64_t number, struct chunk *chunk, struct error *err)
{
    struct row_block block;
    if (read_whole(file->index_fd, &block, sizeof block, number * sizeof block, err) < 0)
        return -1;
    if (block.size > file->size)
        return refuse_damage(err);
    if (!chunk_reserve(chunk, block.size, err) ||
        read_whole(file->data_fd, chunk->text, block.size, block.offset, err) < 0)
        return -1;
    if (XXH3_64bits_withSeed(chunk->text, block.size, block.rows) != block.hash)
        return refuse_damage(err);
    if (file->read_once)
        release_block(file, &block);
    chunk->size = block.size;
    chunk->rows = block.rows;
    chunk->seq = number;
    chunk->run->control->work_done += block.size;
    return 0;
}

struct chunk *row_file_read(const struct row_file *file, struct run *run, unsigned worker, uint64_t block,
                            struct error *err)
{
    struct chunk *chunk = run_check(run, err) < 0 ? nullptr : chunk_new(run, worker, file->width, CHUNK_BYTES, err);
    if (chunk && read_block(file, block, chunk, err) < 0) {
        chunk_free(chunk);
        return nullptr;
    }
    return chunk;
}

int row_file_each(const struct row_file *file, struct run *run, row_file_take_fn *take, void *context,
                  struct error *err)
{
    int status = 0;
    for (uint64_t block = 0; status == 0 && block < file->blocks; block++) {
        struct chunk *chunk = row_file_read(file, run, 0, block, err);
        status = chunk ? take(context, chunk, err) : -1;
        chunk_free(chunk);
    }
    return status;
}

struct block_stream {
    struct stream stream;
    const struct row_file *file;
    atomic_uint_fast64_t next;
};

static int next_block(struct stream *stream, unsigned worker, struct chunk **out, struct error *err)
{
    struct block_stream *blocks = (struct block_stream *)stream;
    uint64_t block = blocks->next++;
    if (block >= blocks->file->blocks)
        return 0;
    *out = row_file_read(blocks->file, stream->run, worker, block, err);
    return *out ? 1 : -1;
}

struct stream *row_file_stream(const struct row_file *file, struct run *run, const struct want *wants, uint32_t count,
                               struct error *err)
{
    struct block_stream *blocks = stream_new(run, sizeof *blocks, 0, err);
    uint32_t *fields = blocks ? run_array(run, uint32_t, count, err) : nullptr;
    if (!fields)
        return nullptr;
    for (uint32_t i = 0; i < count; i++)
        fields[i] = wants[i].column;
    blocks->stream.next = next_block;
    blocks->stream.fields = fields;
    blocks->stream.width = file->width;
    blocks->file = file;
    run->control->work_total += file->size;
    return &blocks->stream;
}

struct block_plan {
    struct plan plan;
    const struct row_file *file;
};

static struct stream *open_blocks(const struct plan *plan, struct run *run, const struct want *wants, uint32_t count,
                                  struct error *err)
{
    return row_file_stream(((const struct block_plan *)plan)->file, run, wants, count, err);
}

struct plan *row_file_plan(struct arena *arena, const struct row_file *file, const struct schema *schema,
                           struct error *err)
{
    static const struct plan_ops ops = {.name = "rows", .open = open_blocks};
    struct block_plan *blocks = plan_new(arena, sizeof *blocks, &ops, nullptr, 0, err);
    if (!blocks)
        return nullptr;
    blocks->file = file;
    blocks->plan.schema = *schema;
    blocks->plan.rows_hint = file->rows;
    blocks->plan.bytes_hint = file->size;
    return &blocks->plan;
}
