#include "engine/ops/hash/store.h"

#include <sys/mman.h>
#include <unistd.h>

#define BLOCK_NUMBERS (1U << (32 - STORE_OFFSET_BITS))
#define NUMBER_BYTES ((size_t)STORE_UNIT << STORE_OFFSET_BITS)
/* Numbers kept back for the batches that are in flight when the store becomes full. */
#define RESERVED_NUMBERS 2048
#define SMALLEST_BLOCK (32 * KIB)

int store_init(struct store *store, struct run *run, struct error *err)
{
    *store = (struct store){.run = run, .block_count = 1, .limit = SIZE_MAX};
    store->blocks = memory_alloc(&run->memory, BLOCK_NUMBERS * (sizeof *store->blocks + sizeof *store->starts), err);
    if (!store->blocks)
        return -1;
    store->starts = (bool *)(store->blocks + BLOCK_NUMBERS);
    store->blocks[0] = (char *)store->blocks; /* so that prefetching reference 0 is harmless, and quick */
    return 0;
}

void store_clear(struct store *store)
{
    for (unsigned number = 1; number < MIN(store->block_count, BLOCK_NUMBERS); number++) {
        if (store->starts[number])
            memory_free(store->blocks[number]);
        store->starts[number] = false;
    }
    store->block_count = 1;
    store->size = 0;
    store->full = false;
}

void store_rewind(struct store *store, struct store_cursor *cursor)
{
    unsigned number = cursor->ref >> STORE_OFFSET_BITS;
    size_t room = cursor->room + (size_t)(cursor->ref - (number << STORE_OFFSET_BITS)) * STORE_UNIT;
    char *kept = store->starts[number] && room <= MIN(NUMBER_BYTES, store->limit / 2) ? store->blocks[number] : nullptr;
    store->starts[number] &= !kept;
    store_clear(store);
    *cursor = (struct store_cursor){};
    if (!kept)
        return;
    number = store->block_count++;
    store->blocks[number] = kept;
    store->starts[number] = true;
    store->size = room;
    *cursor = (struct store_cursor){number << STORE_OFFSET_BITS, room};
}

void store_release(struct store *store)
{
    store_clear(store);
    memory_free(store->blocks);
    *store = (struct store){};
}

/* Blocks grow with the store up to a huge page, while the workers' unfinished ones stay a small part of the budget. */
static size_t block_size(const struct store *store)
{
    size_t share = store->run->control->budget->limit / (4 * store->run->threads);
    size_t size = store->size < 8 * SMALLEST_BLOCK ? SMALLEST_BLOCK : NUMBER_BYTES;
    return MAX(MIN(size, MIN(share, store->limit / 4)), SMALLEST_BLOCK);
}

void *store_try_pages(const struct store *store, size_t size)
{
    char *block = memory_try(&store->run->memory, size);
    if (block && size > SMALLEST_BLOCK) { /* only advice: where it fails, the faults do the work */
        size_t before = (uintptr_t)block % (size_t)getpagesize();
        madvise(block - before, before + size, MADV_POPULATE_WRITE);
    }
    return block;
}

int store_refill(struct store *store, struct store_cursor *cursor, size_t size, struct error *err)
{
    size_t room = MAX(block_size(store), size + STORE_UNIT);
    char *block = store_try_pages(store, room);
    if (!block) {
        store->full = true;
        room = MAX(8 * SMALLEST_BLOCK, size + STORE_UNIT);
        if (!(block = memory_alloc(&store->run->memory, room, err)))
            return -1;
    }
    unsigned numbers = (unsigned)howmany(room, NUMBER_BYTES), first = atomic_fetch_add(&store->block_count, numbers);
    if (first + numbers > BLOCK_NUMBERS) {
        memory_free(block);
        return error_no_memory(err);
    }
    if (atomic_fetch_add(&store->size, room) + room > store->limit ||
        first + numbers > BLOCK_NUMBERS - RESERVED_NUMBERS)
        store->full = true;
    store->starts[first] = true;
    for (unsigned i = 0; i < numbers; i++)
        store->blocks[first + i] = block + i * NUMBER_BYTES;
    *cursor = (struct store_cursor){first << STORE_OFFSET_BITS, room};
    return 0;
}
