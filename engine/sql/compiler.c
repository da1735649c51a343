/* Failure and allocation for the passes over a query. */
#include "engine/sql/compiler.h"

#include <stdarg.h>

/* Far above any spec, and reached only by queries that multiply themselves through WITH. */
#define TEXT_MAX_BYTES (8 * MIB)

int compiler_run(struct compiler *compiler, void (*work)(struct compiler *compiler, void *context), void *context)
{
    if (setjmp(compiler->failure))
        return -1;
    work(compiler, context);
    return 0;
}

void compiler_abort(struct compiler *compiler)
{
    longjmp(compiler->failure, 1);
}

char *compiler_copy(struct compiler *compiler, struct span text)
{
    return compiler_need(compiler, arena_copy(compiler->arena, text.data, text.size, compiler->err));
}

void *compiler_grow(struct compiler *compiler, void *items, uint32_t count, size_t item_size)
{
    if (count & (count - 1)) /* the room is the next power of two */
        return items;
    void *larger = compiler_new(compiler, char, item_size *(count ? 2 * (size_t)count : 1));
    return count ? memcpy(larger, items, item_size * count) : larger;
}

/* Not sqlite3_vsnprintf, which stops without a sign at a quoted argument that is longer than its buffer. */
void text_add(struct compiler *compiler, struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *added = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    size_t size = added ? strlen(added) : 0, needed = text->size + size + 1;
    char *data = added && needed <= TEXT_MAX_BYTES ? text->data : nullptr;
    if (added && needed > text->capacity && needed <= TEXT_MAX_BYTES) {
        text->capacity = MAX(2 * needed, 256);
        data = arena_alloc(compiler->arena, text->capacity, compiler->err);
        if (data && text->size)
            memcpy(data, text->data, text->size);
    }
    if (data)
        memcpy(data + text->size, added, size + 1);
    sqlite3_free(added);
    if (!data)
        compiler_fail(compiler, needed > TEXT_MAX_BYTES ? "the query is too complex" : "out of memory");
    text->data = data;
    text->size += size;
}
