#include "engine/spark/translate/script.h"

#include <stdarg.h>
#include <stdio.h>

#define MAX_STEPS 4000
#define MAX_OPERANDS 9
/* Repeating an operand of this length keeps the expression in Spark's generated code; a lambda does not. */
#define SHORT_OPERAND 40

void script_fail(struct script *script)
{
    longjmp(script->escape, 1);
}

void *script_alloc(struct script *script, size_t size)
{
    void *memory = arena_alloc(script->arena, size, script->err);
    if (!memory)
        script_fail(script);
    return memory;
}

void *script_grow(struct script *script, void *items, uint32_t count, size_t item_size)
{
    if (count & (count - 1))
        return items;
    void *larger = script_alloc(script, MAX(2 * (size_t)count, 1) * item_size);
    return count ? memcpy(larger, items, count * item_size) : larger;
}

[[gnu::format(printf, 2, 0)]] static const char *format(struct script *script, const char *fmt, va_list args)
{
    va_list again;
    va_copy(again, args);
    size_t size = (size_t)vsnprintf(nullptr, 0, fmt, again) + 1;
    va_end(again);
    char *text = script_alloc(script, size);
    vsnprintf(text, size, fmt, args);
    return text;
}

#define FORMAT_ARGUMENTS(text, script, fmt)             \
    va_list args;                                       \
    va_start(args, fmt);                                \
    const char *const text = format(script, fmt, args); \
    va_end(args)

const char *script_printf(struct script *script, const char *fmt, ...)
{
    FORMAT_ARGUMENTS(text, script, fmt);
    return text;
}

void script_refuse(struct script *script, const char *fmt, ...)
{
    FORMAT_ARGUMENTS(reason, script, fmt);
    error_format(script->err, EINVAL, "this view cannot run on spark: %s", reason);
    error_hint(script->err, "leave out \"engine\", or do that part in a local view before or after this one");
    script_fail(script);
}

const char *script_name(struct script *script, char letter)
{
    return script_printf(script, "%c%u", letter, ++script->names);
}

const char *script_step(struct script *script, const char *fmt, ...)
{
    FORMAT_ARGUMENTS(query, script, fmt);
    if (script->steps.count == MAX_STEPS)
        script_refuse(script, "it would take more than %d steps", MAX_STEPS);
    const char *name = script_printf(script, "step%u", script->steps.count + 1);
    texts_add(script, &script->steps, script_printf(script, "%s AS (%s)", name, query));
    return name;
}

/* spark-sql cuts statements and replaces variables before it parses them, so no escape is trusted. */
const char *script_literal(struct script *script, struct span bytes)
{
    size_t harmless = 0;
    while (harmless < bytes.size && bytes.data[harmless] >= ' ' && bytes.data[harmless] <= '~' &&
           !strchr("'\"\\;$`", bytes.data[harmless]))
        harmless++;
    if (harmless == bytes.size)
        return script_printf(script, "'%.*s'", (int)bytes.size, bytes.size ? bytes.data : "");
    char *digits = script_alloc(script, 2 * bytes.size + 1);
    for (size_t i = 0; i < bytes.size; i++)
        snprintf(digits + 2 * i, 3, "%02X", (unsigned char)bytes.data[i]);
    return script_printf(script, "CAST(X'%s' AS STRING)", digits);
}

const char *script_raise(struct script *script, const char *message)
{
    return script_printf(script, "raise_error(concat('" SCRIPT_RAISED "', %s))", message);
}

const char *script_counter(struct script *script, const char *name, const char *input, const char *amount)
{
    texts_add(script, &script->counter_names, name);
    texts_add(script, &script->counter_inputs, input);
    return script_printf(script, "%u, ifnull(%s, 0)", script->counter_names.count - 1, amount);
}

void script_fact(struct script *script, struct texts lines, const char *from)
{
    texts_add(script, &script->facts,
              script_printf(script, "SELECT concat_ws(' ', %s) FROM %s", texts_join(script, lines, ", "), from));
    script->fact_steps = script->steps.count;
}

const char *script_fill_list(struct script *script, const char *pattern, const char *const *operands, size_t count)
{
    const char *used[MAX_OPERANDS] = {};
    unsigned uses[MAX_OPERANDS] = {};
    for (const char *mark = pattern; (mark = strchr(mark, '@')); mark++)
        uses[mark[1] - '1']++;
    for (size_t i = 0; i < count; i++)
        used[i] = uses[i] > 1 && strlen(operands[i]) > SHORT_OPERAND ? script_name(script, 'v') : operands[i];
    struct texts pieces = {};
    for (const char *mark; (mark = strchr(pattern, '@')); pattern = mark + 2)
        texts_add(script, &pieces,
                  script_printf(script, "%.*s%s", (int)(mark - pattern), pattern, used[mark[1] - '1']));
    texts_add(script, &pieces, pattern);
    const char *text = texts_join(script, pieces, "");
    for (size_t i = 0; i < count; i++)
        if (used[i] != operands[i])
            text = script_printf(script, "transform(array(%s), %s -> %s)[0]", operands[i], used[i], text);
    return text;
}

void texts_add(struct script *script, struct texts *texts, const char *text)
{
    texts->items = script_grow(script, texts->items, texts->count, sizeof *texts->items);
    texts->items[texts->count++] = text;
}

const char *texts_add_column(struct script *script, struct texts *texts, const char *sql, const char *name)
{
    name = name ? name : script_name(script, 'c');
    texts_add(script, texts, script_printf(script, "%s AS %s", sql, name));
    return name;
}

const char *texts_join(struct script *script, struct texts texts, const char *separator)
{
    size_t size = 1;
    for (uint32_t i = 0; i < texts.count; i++)
        size += strlen(texts.items[i]) + strlen(separator);
    char *joined = script_alloc(script, size), *to = joined;
    for (uint32_t i = 0; i < texts.count; i++)
        to = stpcpy(stpcpy(to, i ? separator : ""), texts.items[i]);
    return joined;
}
