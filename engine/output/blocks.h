/* Gathers an output's bytes into blocks, which are compressed side by side and written in order.
 *
 * Where a block ends depends only on the bytes, never on how they were cut into chunks, so the output is the same for
 * any threads or memory. Plain blocks have one size, which lets the kernel cache the file in large pages. */
#ifndef ROWFS_BLOCKS_H
#define ROWFS_BLOCKS_H
#include "engine/output/outlet.h"
#include "engine/output/writer.h"

/* About what a worker keeps for reuse, so that one long row does not stay with each that meets one. */
#define WORKER_KEEPS (4 * MIB)

struct block {
    struct buffer bytes;
    uint64_t rows, number;
};

struct blocks {
    const struct writing *writing;
    struct outlet *outlet;
    size_t block_size;
    struct block filling;  /* for the one thread that is adding */
    struct turnstile gate; /* by block number; guards the outlet */
    struct block_worker *workers;
};

int blocks_open(struct blocks *blocks, const struct writing *writing, struct outlet *outlet, struct error *err);
/* For one worker at a time, in order. `row_ends` is for a writer that has `frame`, and nullptr otherwise. */
int blocks_add(struct blocks *blocks, unsigned worker, struct span bytes, const uint32_t *row_ends, struct error *err);
/* Writes any block that the worker's blocks_add filled. Call it after each, once others are free to add. */
int blocks_flush(struct blocks *blocks, unsigned worker, struct error *err);
/* Writes the last block of a file that began at this offset, once the workers have ended. */
int blocks_end_file(struct blocks *blocks, uint64_t start, struct error *err);
/* Accepts one that is all zero. */
void blocks_close(struct blocks *blocks);
#endif
