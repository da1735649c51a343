/* The one memory budget. Everything that grows with the data is taken here, through a run's account.
 *
 * Working memory (memory_alloc) is bounded by design: chunks in flight, a worker's scratch. It is always
 * granted, from a share of the budget that is kept for it. Bulk memory (memory_try) holds rows and tables,
 * and is refused when the budget is short: the operator then spills. All calls are thread-safe. */
#ifndef ROWFS_MEMORY_H
#define ROWFS_MEMORY_H
#include <pthread.h>
#include <stdatomic.h>

#include "engine/base/error.h"
#include "engine/base/span.h"

/* Every block may be read for this many bytes before its start, and read and written as many past its end. */
#define MEMORY_SLACK 64
/* Bulk memory that each account gets however full the budget is, so that every job makes progress. */
#define MEMORY_FLOOR (4 * MIB)

struct budget { /* shared by all jobs; set limit, and leave the rest zero */
    size_t limit;
    atomic_size_t bulk, working;
    atomic_uint accounts;
};

struct account {
    struct budget *budget;
    atomic_size_t bulk;
    pthread_mutex_t lock; /* guards blocks */
    struct memory_block *blocks;
};

void account_open(struct account *account, struct budget *budget);
/* Frees every block that is still held, so error paths need not. */
void account_close(struct account *account);

/* Blocks are aligned to 64 bytes and zeroed; those of 2 MiB and more sit on huge pages. */
void *memory_alloc(struct account *account, size_t size, struct error *err);
/* nullptr means spill: the budget, or the system, has no room. */
void *memory_try(struct account *account, size_t size);
void memory_free(void *block);
/* About how much more memory_try would grant now. */
size_t memory_spare(const struct account *account);
/* Counts bulk memory that a library allocates. Returns false, counting nothing, if there is no room. */
bool memory_claim(struct account *account, size_t size);
void memory_unclaim(struct account *account, size_t size);
/* The longest record that is read: 64 MiB, or an eighth of the budget. */
size_t memory_record_limit(const struct budget *budget);

/* Working memory that grows on demand. All zero is an empty buffer. */
struct buffer {
    char *data;
    size_t size, capacity;
};

int buffer_grow(struct buffer *buffer, struct account *account, size_t extra, struct error *err);
/* Makes room for extra bytes after size, keeping the contents. It may move data. */
static inline int buffer_reserve(struct buffer *buffer, struct account *account, size_t extra, struct error *err)
{
    return likely(extra < buffer->capacity - buffer->size) ? 0 : buffer_grow(buffer, account, extra, err);
}
int buffer_append(struct buffer *buffer, struct account *account, const void *data, size_t size, struct error *err);
void buffer_release(struct buffer *buffer);
#endif
