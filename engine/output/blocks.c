#include "engine/output/blocks.h"

#define PLAIN_BLOCK (256 * KIB)
#define COMPRESSED_BLOCK (512 * KIB)

struct block_worker {
    struct block full; /* waits to be written, unless it has no bytes */
    struct buffer packed, scratch;
    struct block_coder coder;
} CACHE_ALIGNED;

int blocks_open(struct blocks *blocks, const struct writing *writing, struct outlet *outlet, struct error *err)
{
    struct run *run = writing->run;
    *blocks = (struct blocks){.writing = writing,
                              .outlet = outlet,
                              .block_size = writing->options->compression ? COMPRESSED_BLOCK : PLAIN_BLOCK,
                              .workers = run_array(run, struct block_worker, run->threads, err)};
    for (unsigned i = 0; blocks->workers && i < run->threads; i++)
        blocks->workers[i].coder = (struct block_coder){.codec = writing->options->codec, .account = &run->memory};
    return blocks->workers ? 0 : -1;
}

/* Frees a worker's buffers if they come to more than `kept`. */
static void trim_worker(struct block_worker *own, size_t kept)
{
    if (own->full.bytes.capacity + own->packed.capacity + own->scratch.capacity <= kept)
        return;
    buffer_release(&own->full.bytes);
    buffer_release(&own->packed);
    buffer_release(&own->scratch);
}

static int write_block(struct blocks *blocks, struct block_worker *own, struct error *err)
{
    const struct writing *writing = blocks->writing;
    const struct writer *writer = writing->options->writer;
    struct span bytes = {own->full.bytes.data, own->full.bytes.size};
    own->full.bytes.size = own->packed.size = own->scratch.size = 0;
    if (writer->frame || writing->options->compression) {
        if ((writer->frame
                 ? writer->frame(writing, bytes, own->full.rows, &own->coder, &own->scratch, &own->packed, err)
                 : block_compress(&own->coder, bytes, &own->packed, err)) < 0)
            return -1;
        bytes = (struct span){own->packed.data, own->packed.size};
    }
    if (turnstile_enter(&blocks->gate, writing->run, own->full.number, err) < 0 ||
        outlet_write(blocks->outlet, bytes, err) < 0)
        return -1;
    turnstile_leave(&blocks->gate);
    trim_worker(own, WORKER_KEEPS);
    return 0;
}

int blocks_flush(struct blocks *blocks, unsigned worker, struct error *err)
{
    return blocks->workers[worker].full.bytes.size ? write_block(blocks, &blocks->workers[worker], err) : 0;
}

/* Gives the block being filled to a worker, in exchange for its empty one. */
static int hand_over(struct blocks *blocks, unsigned worker, struct error *err)
{
    if (blocks_flush(blocks, worker, err) < 0)
        return -1;
    struct block *full = &blocks->workers[worker].full;
    struct block next = {.bytes = full->bytes, .number = blocks->filling.number + 1};
    *full = blocks->filling;
    blocks->filling = next;
    return 0;
}

int blocks_add(struct blocks *blocks, unsigned worker, struct span bytes, const uint32_t *row_ends, struct error *err)
{
    struct account *account = &blocks->writing->run->memory;
    struct block *block = &blocks->filling;
    for (size_t done = 0, end; done < bytes.size; done = end) {
        end = MIN(bytes.size, done + blocks->block_size - block->bytes.size);
        if (row_ends) { /* go on to the end of the row that fills the block */
            do
                block->rows++;
            while (*row_ends++ < end);
            end = row_ends[-1];
        }
        if (buffer_append(&block->bytes, account, bytes.data + done, end - done, err) < 0 ||
            (block->bytes.size >= blocks->block_size && hand_over(blocks, worker, err) < 0))
            return -1;
    }
    return 0;
}

int blocks_end_file(struct blocks *blocks, uint64_t start, struct error *err)
{
    bool needs_empty_block = blocks->writing->options->compression && blocks->outlet->size == start;
    if (!blocks->filling.bytes.size && !needs_empty_block)
        return 0;
    return hand_over(blocks, 0, err) < 0 ? -1 : write_block(blocks, &blocks->workers[0], err);
}

void blocks_close(struct blocks *blocks)
{
    for (unsigned i = 0; blocks->workers && i < blocks->writing->run->threads; i++) {
        trim_worker(&blocks->workers[i], 0);
        block_coder_release(&blocks->workers[i].coder);
    }
    buffer_release(&blocks->filling.bytes);
    memory_free(blocks->workers);
    *blocks = (struct blocks){};
}
