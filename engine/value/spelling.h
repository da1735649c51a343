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

static inline struct span without_outer_spaces(struct span text)
{
    while (text.size && text.data[text.size - 1] == ' ')
        text.size--;
    while (text.size && text.data[0] == ' ')
        text = (struct span){text.data + 1, text.size - 1};
    return text;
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
