/* What the readers of numbers and dates share: the part of a short text that is still unread. */
#ifndef ROWFS_SPELLING_H
#define ROWFS_SPELLING_H
#include "engine/base/cell.h"

struct spelling {
    const char *at, *end;
};

static inline bool is_digit(char byte)
{
    return (unsigned char)(byte - '0') <= 9;
}

static inline bool is_letter(char byte)
{
    return (unsigned char)((byte | 0x20) - 'a') < 26;
}

static inline bool is_no_break_space(const char *at)
{
    return at[1] == '\xa0' && at[0] == '\xc2';
}

/* No-break spaces too, which come with text copied from a web page. */
static inline struct span without_outer_spaces(struct span text)
{
    const char *start = text.data, *end = text.size ? start + text.size : start;
    while (start < end && (end[-1] == ' ' || (end - start > 1 && is_no_break_space(end - 2))))
        end -= end[-1] == ' ' ? 1 : 2;
    while (start < end && (*start == ' ' || (end - start > 1 && is_no_break_space(start))))
        start += *start == ' ' ? 1 : 2;
    return (struct span){start, (size_t)(end - start)};
}

/* A cell without its quotes and outer spaces. Doubled quotes stay, as no number or date holds a quote. */
static inline struct span cell_spelling(struct span cell)
{
    if (cell.size >= 2 && cell_is_quoted(cell))
        cell = (struct span){cell.data + 1, cell.size - 2};
    return without_outer_spaces(cell);
}

/* The next byte, or NUL at the end. */
static inline char spelling_peek(const struct spelling *rest)
{
    return rest->at < rest->end ? *rest->at : '\0';
}

/* Each of these passes over what it names, if that comes next. */
static inline bool spelling_take(struct spelling *rest, char byte)
{
    bool found = rest->at < rest->end && *rest->at == byte;
    rest->at += found;
    return found;
}

static inline bool spelling_take_text(struct spelling *rest, const char *text)
{
    size_t size = strlen(text);
    bool found = (size_t)(rest->end - rest->at) >= size && memcmp(rest->at, text, size) == 0;
    rest->at += found ? size : 0;
    return found;
}

static inline struct span spelling_take_digits(struct spelling *rest)
{
    const char *start = rest->at;
    while (is_digit(spelling_peek(rest)))
        rest->at++;
    return (struct span){start, (size_t)(rest->at - start)};
}

/* Reads up to `most` digits, at most 9, and returns how many there were. */
static inline int spelling_take_integer(struct spelling *rest, int most, int *value)
{
    int count = 0, sum = 0;
    for (; count < most && is_digit(spelling_peek(rest)); count++)
        sum = sum * 10 + (*rest->at++ - '0');
    *value = sum;
    return count;
}
#endif
