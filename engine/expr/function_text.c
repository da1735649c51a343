/* Functions of text. SQLite counts in UTF-8 characters, and in places stops at a NUL; where either would matter in more
 * than a simple way, the call is deferred. Case is folded for ASCII alone. */
#include "engine/expr/function.h"

#include "engine/expr/words.h"

static enum function_outcome return_text(struct function_call *call, const char *start, const char *end)
{
    return function_return(call, sql_text((struct span){start, (size_t)(end - start)}));
}

/* Whether each byte is a character, and none a NUL. */
static bool is_simple(struct span text)
{
    return text_is_plain(text, true);
}

static struct span before_nul(struct span text)
{
    return (struct span){text.data, strnlen(text.data, text.size)};
}

/* Passes over up to *count characters, and leaves there how many it lacked. */
static const char *skip_characters(const char *at, const char *end, int64_t *count)
{
    for (; at < end && *count; --*count)
        if ((uint8_t)*at++ >= 0xc0)
            while (at < end && (*at & 0xc0) == 0x80)
                at++;
    return at;
}

static int64_t count_characters(struct span text)
{
    int64_t left = INT64_MAX;
    skip_characters(text.data, text.data + text.size, &left);
    return INT64_MAX - left;
}

enum function_outcome function_length(struct function_call *call)
{
    struct span text = call->args[0].bytes;
    return function_return(call,
                           sql_integer(is_simple(text) ? (int64_t)text.size : count_characters(before_nul(text))));
}

static enum function_outcome change_case(struct function_call *call, char first)
{
    struct span text = call->args[0].bytes;
    char *copy = evaluator_alloc(call->evaluator, text.size); /* pieces of a heap come in whole words */
    if (!copy)
        return FUNCTION_FAILED;
    for (size_t done = 0; done < text.size; done += 8)
        store64(copy + done, word_turn_case(load64(text.data + done), first));
    return return_text(call, copy, copy + text.size);
}

enum function_outcome function_lower(struct function_call *call)
{
    return change_case(call, 'A');
}

enum function_outcome function_upper(struct function_call *call)
{
    return change_case(call, 'a');
}

enum function_outcome function_substr(struct function_call *call)
{
    bool simple = is_simple(call->args[0].bytes);
    struct span text = simple ? call->args[0].bytes : before_nul(call->args[0].bytes);
    int64_t position = call->args[1].integer, length = call->count > 2 ? call->args[2].integer : INT32_MAX;
    if (position == 0 || position < -INT16_MAX || position > INT16_MAX || length < 0 || length > INT32_MAX)
        return FUNCTION_DEFERRED;
    int64_t skip = position > 0 ? position - 1 : position + (simple ? (int64_t)text.size : count_characters(text));
    length = MAX(length + MIN(skip, 0), 0);
    skip = MAX(skip, 0);
    if (simple)
        return return_text(call, text.data + MIN((size_t)skip, text.size),
                           text.data + MIN((size_t)(skip + length), text.size));
    const char *start = skip_characters(text.data, text.data + text.size, &skip);
    return return_text(call, start, skip_characters(start, text.data + text.size, &length));
}

static enum function_outcome trim_ends(struct function_call *call, bool left, bool right)
{
    struct span set = call->count > 1 ? call->args[1].bytes : span_of(" ");
    if (call->count > 1 && !is_simple(set))
        return FUNCTION_DEFERRED;
    const char *start = call->args[0].bytes.data, *end = start + call->args[0].bytes.size;
    while (left && start < end && memchr(set.data, *start, set.size))
        start++;
    while (right && start < end && memchr(set.data, end[-1], set.size))
        end--;
    return return_text(call, start, end);
}

enum function_outcome function_trim(struct function_call *call)
{
    return trim_ends(call, true, true);
}

enum function_outcome function_ltrim(struct function_call *call)
{
    return trim_ends(call, true, false);
}

enum function_outcome function_rtrim(struct function_call *call)
{
    return trim_ends(call, false, true);
}

static const char *find(const char *from, const char *end, struct span needle)
{
    return memmem(from, (size_t)(end - from), needle.data, needle.size);
}

enum function_outcome function_replace(struct function_call *call)
{
    struct span old = call->args[1].bytes, new = call->args[2].bytes;
    const char *at = call->args[0].bytes.data, *end = at + call->args[0].bytes.size, *found;
    if (!old.size || !old.data[0])
        return FUNCTION_DEFERRED;
    size_t size = call->args[0].bytes.size;
    for (found = at; new.size > old.size && (found = find(found, end, old)); found += old.size)
        size += new.size - old.size;
    char *copy = evaluator_alloc(call->evaluator, size), *to = copy;
    if (!copy)
        return FUNCTION_FAILED;
    for (; (found = find(at, end, old)); at = found + old.size)
        to = mempcpy(mempcpy(to, at, (size_t)(found - at)), new.data, new.size);
    return return_text(call, copy, mempcpy(to, at, (size_t)(end - at)));
}

enum function_outcome function_instr(struct function_call *call)
{
    struct span text = call->args[0].bytes;
    const char *found = find(text.data, text.data + text.size, call->args[1].bytes);
    if (found && !is_simple((struct span){text.data, (size_t)(found - text.data) + (text.size > 0)}))
        return FUNCTION_DEFERRED;
    return function_return(call, sql_integer(found ? found - text.data + 1 : 0));
}
