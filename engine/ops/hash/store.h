/* A store: bulk memory for many small entries that never move and are freed together.
 *
 * An entry is known by a 32-bit reference. Running short is soft: when the budget refuses, the store takes working
 * memory instead and sets `full`, so that the batches in flight can finish. Its owner must then stop adding. */
#ifndef ROWFS_HASH_STORE_H
#define ROWFS_HASH_STORE_H
#include "engine/base/run.h"

#define STORE_UNIT 8         /* entries are aligned to this */
#define STORE_OFFSET_BITS 18 /* a reference is a block's number, then an offset in units; it is never 0 */

struct store {
    struct run *run;
    char **blocks;
    bool *starts; /* false where a number continues the long block before it */
    atomic_uint block_count;
    atomic_size_t size;
    atomic_bool full;
    size_t limit; /* bytes past which it counts as full whatever the budget; the owner may lower it */
};

/* Where one worker adds its entries. All zero is a new cursor, and it must be zeroed again when the
 * store is cleared. */
struct store_cursor {
    uint32_t ref;
    size_t room;
};

int store_init(struct store *store, struct run *run, struct error *err);
/* Frees every entry, and leaves the store usable. */
void store_clear(struct store *store);
/* The same for a store that one cursor fills again and again. It keeps that cursor's block, as new pages are slow. */
void store_rewind(struct store *store, struct store_cursor *cursor);
/* Accepts a zeroed store. */
void store_release(struct store *store);

/* memory_try, with the pages already in place: that is much quicker than meeting each as a fault. */
void *store_try_pages(const struct store *store, size_t size);
int store_refill(struct store *store, struct store_cursor *cursor, size_t size, struct error *err);

/* Takes `size` bytes, a multiple of STORE_UNIT, and returns their reference, or 0 on failure. They are not zeroed.
 * The MEMORY_SLACK bytes after them may be overwritten until the cursor's next use. */
ALWAYS_INLINE uint32_t store_take(struct store *store, struct store_cursor *cursor, size_t size, struct error *err)
{
    if (unlikely(size >= cursor->room) && store_refill(store, cursor, size, err) < 0)
        return 0;
    uint32_t ref = cursor->ref;
    cursor->ref += (uint32_t)(size / STORE_UNIT);
    cursor->room -= size;
    return ref;
}

ALWAYS_INLINE char *store_at(char *const *blocks, uint32_t ref)
{
    return blocks[ref >> STORE_OFFSET_BITS] + (size_t)(ref & ((1U << STORE_OFFSET_BITS) - 1)) * STORE_UNIT;
}

ALWAYS_INLINE size_t store_round(size_t size)
{
    return (size + STORE_UNIT - 1) & -(size_t)STORE_UNIT;
}
#endif
