#include "engine/base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define BLOCK_BYTES (8 * KIB)

struct arena_block {
    struct arena_block *next;
    size_t used, capacity;
    alignas(16) char data[];
};

struct arena_cleanup {
    struct arena_cleanup *next;
    void (*call)(void *);
    void *object;
};

void *arena_alloc(struct arena *arena, size_t size, struct error *err)
{
    size = roundup(size, 16);
    struct arena_block *block = arena->blocks;
    if (!block || size > block->capacity - block->used) {
        size_t capacity = MAX(size, BLOCK_BYTES);
        block = calloc(1, sizeof *block + capacity);
        if (!block) {
            error_no_memory(err);
            return nullptr;
        }
        block->capacity = capacity;
        /* A block made for one large request goes second, so that the first one's room is not lost. */
        struct arena_block **place = arena->blocks && size >= BLOCK_BYTES ? &arena->blocks->next : &arena->blocks;
        block->next = *place;
        *place = block;
    }
    block->used += size;
    return block->data + block->used - size;
}

char *arena_copy(struct arena *arena, const void *data, size_t size, struct error *err)
{
    char *copy = arena_alloc(arena, size + 1, err);
    return copy && size ? memcpy(copy, data, size) : copy;
}

char *arena_printf(struct arena *arena, struct error *err, const char *fmt, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, fmt);
    int size = vasprintf(&text, fmt, arguments);
    va_end(arguments);
    if (size < 0) {
        error_no_memory(err);
        return nullptr;
    }
    char *copy = arena_copy(arena, text, (size_t)size, err);
    free(text);
    return copy;
}

int arena_defer(struct arena *arena, void (*cleanup)(void *), void *object, struct error *err)
{
    struct arena_cleanup *entry = arena_alloc(arena, sizeof *entry, err);
    if (!entry) {
        cleanup(object);
        return -1;
    }
    *entry = (struct arena_cleanup){arena->cleanups, cleanup, object};
    arena->cleanups = entry;
    return 0;
}

void arena_release(struct arena *arena)
{
    for (struct arena_cleanup *entry = arena->cleanups; entry; entry = entry->next)
        entry->call(entry->object);
    for (struct arena_block *block = arena->blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    *arena = (struct arena){};
}
