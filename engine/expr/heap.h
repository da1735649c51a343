/* Small pieces of a run's memory that are all given back at once. For one thread at a time. */
#ifndef ROWFS_HEAP_H
#define ROWFS_HEAP_H
#include "engine/base/memory.h"

struct heap { /* set account, and perhaps bulk; leave the rest zero */
    struct account *account;
    bool bulk;      /* take bulk memory while there is any */
    bool overdrawn; /* some was refused, and working memory stood in: time to spill */
    size_t size;    /* of all blocks */
    char *next, *end;
    struct heap_block *blocks;
};

int heap_grow(struct heap *heap, size_t size, struct error *err);

/* Aligned to 8 bytes, not zeroed, and with MEMORY_SLACK readable on both sides. */
static inline void *heap_alloc(struct heap *heap, size_t size, struct error *err)
{
    size = (size + 7) & ~(size_t)7;
    if (unlikely(size >= (size_t)(heap->end - heap->next)) && heap_grow(heap, size, err) < 0)
        return nullptr;
    heap->next += size;
    return heap->next - size;
}

/* Takes back every piece, but keeps the newest block, which is the largest. */
void heap_reset(struct heap *heap);
void heap_release(struct heap *heap);
#endif
