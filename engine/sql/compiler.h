/* What the passes over one query share: parse, bind, check, plan.
 *
 * They recurse deeply and allocate only from the plan's arena, so a failure jumps straight back to compiler_run, and
 * nothing between has anything to clean up. Code that holds any other resource must not call these functions. */
#ifndef ROWFS_COMPILER_H
#define ROWFS_COMPILER_H
#include <setjmp.h>

#include "engine/expr/expr.h"
#include "engine/sql/sql.h"

/* A growing array in the arena. All zero is an empty one. Push to one copy of a list only. */
#define LIST(...)           \
    struct {                \
        __VA_ARGS__ *items; \
        uint32_t count;     \
    }
#define list_push(compiler, list, ...)                                                             \
    do {                                                                                           \
        typeof(*(list).items) pushed = __VA_ARGS__;                                                \
        (list).items = compiler_grow(compiler, (void *)(list).items, (list).count, sizeof pushed); \
        (list).items[(list).count++] = pushed;                                                     \
    } while (0)

struct compiler {
    struct arena *arena;
    struct error *err;
    const struct sql_query *query;
    struct expr_builder builder;
    LIST(struct sql_value) params; /* by number, from 1 */
    /* Where the text must change for SQLite to read it as we do. */
    LIST(struct edit {
        struct span old;
        const char *replacement;
    })
    edits;
    LIST(struct source *) tables; /* the first mention of each dataset or view */
    uint32_t source_count;
    bool varies; /* the query calls random() */
    jmp_buf failure;
};

/* Calls work, and returns -1 if it failed. */
int compiler_run(struct compiler *compiler, void (*work)(struct compiler *compiler, void *context), void *context);
/* Gives up with the error that has been set. */
[[noreturn]] void compiler_abort(struct compiler *compiler);
#define compiler_fail(compiler, ...) (error_format((compiler)->err, EINVAL, __VA_ARGS__), compiler_abort(compiler))

/* Passes on the result of a call that returns nullptr once it has set the error. */
static inline void *compiler_need(struct compiler *compiler, const void *result)
{
    if (!result)
        compiler_abort(compiler);
    return (void *)result;
}

#define compiler_new(compiler, type, count) \
    ((type *)compiler_need(compiler, arena_array((compiler)->arena, type, MAX(count, 1), (compiler)->err)))
#define compiler_printf(compiler, ...) \
    ((char *)compiler_need(compiler, arena_printf((compiler)->arena, (compiler)->err, __VA_ARGS__)))
char *compiler_copy(struct compiler *compiler, struct span text);
/* Makes room for one more item. */
void *compiler_grow(struct compiler *compiler, void *items, uint32_t count, size_t item_size);

/* SQL being written. All zero is empty; once anything is added it ends with a NUL. */
struct text {
    char *data;
    size_t size, capacity;
};

/* Takes SQLite's format, in which %Q is a string literal and %w the inside of a quoted name. */
void text_add(struct compiler *compiler, struct text *text, const char *format, ...);
#endif
