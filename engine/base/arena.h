/* Many small allocations with one lifetime: plans, schemas, parsed specs. For one thread at a time.
 * Arenas hold what grows with the spec, never what grows with the data, and so stay outside the budget. */
#ifndef ROWFS_ARENA_H
#define ROWFS_ARENA_H
#include "engine/base/error.h"
#include "engine/base/span.h"

struct arena { /* all zero is an empty arena */
    struct arena_block *blocks;
    struct arena_cleanup *cleanups;
};

/* Zeroed, and aligned to 16 bytes. Each returns nullptr with *err set when memory runs out. */
void *arena_alloc(struct arena *arena, size_t size, struct error *err);
#define arena_array(arena, type, count, err) ((type *)arena_alloc(arena, sizeof(type) * (count), err))
/* A copy with a NUL after it. */
char *arena_copy(struct arena *arena, const void *data, size_t size, struct error *err);
[[gnu::format(printf, 3, 4)]] char *arena_printf(struct arena *arena, struct error *err, const char *fmt, ...);
/* Has arena_release call cleanup(object), latest first. If this fails, it is called at once. */
int arena_defer(struct arena *arena, void (*cleanup)(void *), void *object, struct error *err);
/* Frees everything, and leaves the arena empty and usable. */
void arena_release(struct arena *arena);
#endif
