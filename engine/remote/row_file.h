/* Rows on disk: an import's store, and an export's rows between being checked and being sent.
 *
 * One file holds blocks of rows in chunk form, in the order in which threads happened to write them. A second lists
 * the blocks in row order. Both only grow, so their lengths at one moment name the rows of that moment. */
#ifndef ROWFS_ROW_FILE_H
#define ROWFS_ROW_FILE_H
#include "engine/plan/plan.h"

struct row_block { /* as stored, in the machine's byte order */
    uint64_t offset, hash;
    uint32_t size, rows;
};

struct row_file {
    int data_fd, index_fd; /* -1 when closed */
    bool lasting;          /* it will be synced */
    bool read_once;        /* a block that has been read leaves the page cache, and unless `lasting` is lost */
    uint32_t width;
    atomic_uint_fast64_t size;
    uint64_t blocks, rows; /* those listed */
};

#define ROW_FILE_CLOSED ((struct row_file){.data_fd = -1, .index_fd = -1})

/* Empty, and without a name in the run's spill directory. Close it even if this fails. */
int row_file_open_temporary(struct row_file *file, struct run *run, uint32_t width, struct error *err);
void row_file_close(struct row_file *file);

/* Writes a chunk's rows, on any thread. They count once their block is listed. */
int row_file_put(struct row_file *file, const struct chunk *chunk, struct row_block *block, struct error *err);
/* For one thread at a time. */
int row_file_list(struct row_file *file, const struct row_block *blocks, size_t count, struct error *err);

/* Lends each block to `take` in order, on the calling thread, and counts its bytes as progress. */
typedef int row_file_take_fn(void *context, struct chunk *chunk, struct error *err);
int row_file_each(const struct row_file *file, struct run *run, row_file_take_fn *take, void *context,
                  struct error *err);
/* One block as a chunk for the caller to free. */
struct chunk *row_file_read(const struct row_file *file, struct run *run, unsigned worker, uint64_t block,
                            struct error *err);
/* A plan of the rows, which borrows both. */
struct plan *row_file_plan(struct arena *arena, const struct row_file *file, const struct schema *schema,
                           struct error *err);
/* For another plan's `open`. The file must outlast the stream. */
struct stream *row_file_stream(const struct row_file *file, struct run *run, const struct want *wants, uint32_t count,
                               struct error *err);
#endif
