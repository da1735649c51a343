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

void text_add(struct compiler *compiler, struct text *text, const char *format, ...)
{
    for (;;) {
        size_t room = text->capacity - text->size;
        if (room > 1) {
            va_list arguments;
            va_start(arguments, format);
            size_t added = strlen(sqlite3_vsnprintf((int)room, text->data + text->size, format, arguments));
            va_end(arguments);
            if (added + 1 < room) {
                text->size += added;
                return;
            }
        }
        if (text->capacity >= TEXT_MAX_BYTES)
            compiler_fail(compiler, "the query is too complex");
        text->capacity = MAX(2 * text->capacity, 256);
        char *larger = compiler_new(compiler, char, text->capacity);
        text->data = text->size ? memcpy(larger, text->data, text->size) : larger;
    }
}
