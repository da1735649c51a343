/* Blocks double in size up to a cap, so a heap that is reset for each batch soon needs only one. */
#include "engine/expr/heap.h"

#define FIRST_BLOCK (32 * KIB)
#define LARGEST_BLOCK MIB

struct heap_block {
    struct heap_block *older;
    size_t size;
    char data[] CACHE_ALIGNED;
};

static void start_block(struct heap *heap, struct heap_block *block)
{
    heap->blocks = block;
    heap->size += block->size;
    heap->next = block->data;
    heap->end = block->data + block->size;
}

int heap_grow(struct heap *heap, size_t size, struct error *err)
{
    size = MAX(size + 8, MIN(heap->blocks ? 2 * heap->blocks->size : FIRST_BLOCK, LARGEST_BLOCK));
    struct heap_block *block = heap->bulk ? memory_try(heap->account, sizeof *block + size) : nullptr;
    heap->overdrawn |= heap->bulk && !block;
    if (!block && !(block = memory_alloc(heap->account, sizeof *block + size, err)))
        return -1;
    *block = (struct heap_block){.older = heap->blocks, .size = size};
    start_block(heap, block);
    return 0;
}

void heap_reset(struct heap *heap)
{
    struct heap_block *kept = heap->blocks && heap->blocks->size <= LARGEST_BLOCK ? heap->blocks : nullptr;
    if (kept)
        heap->blocks = kept->older;
    heap_release(heap);
    if (kept) {
        kept->older = nullptr;
        start_block(heap, kept);
    }
}

void heap_release(struct heap *heap)
{
    for (struct heap_block *block = heap->blocks, *older; block; block = older) {
        older = block->older;
        memory_free(block);
    }
    *heap = (struct heap){.account = heap->account, .bulk = heap->bulk};
}
