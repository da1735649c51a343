#include "engine/remote/pad.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/random.h>

/* Where to write `extra` bytes and a NUL, or nullptr. */
static char *phrase_reserve(struct phrase *phrase, size_t extra)
{
    if (phrase->size + extra >= phrase->capacity) {
        struct error ignored;
        size_t capacity = 2 * phrase->size + extra + 1;
        char *data = arena_alloc(&phrase->pad->arena, capacity, &ignored);
        if (!data) {
            phrase->pad->exhausted = true;
            return nullptr;
        }
        phrase->data = memcpy(data, phrase_text(phrase), phrase->size);
        phrase->capacity = capacity;
    }
    return phrase->data + phrase->size;
}

static void phrase_format(struct phrase *phrase, const char *fmt, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    size_t size = (size_t)vsnprintf(nullptr, 0, fmt, arguments);
    char *to = phrase_reserve(phrase, size);
    if (to)
        phrase->size += (size_t)vsnprintf(to, size + 1, fmt, again);
    va_end(again);
}

void phrase_add(struct phrase *phrase, const char *fmt, ...)
{
    va_list arguments;
    va_start(arguments, fmt);
    phrase_format(phrase, fmt, arguments);
    va_end(arguments);
}

void phrase_item(struct phrase *phrase, const char *separator, const char *fmt, ...)
{
    if (phrase->size)
        phrase_add(phrase, "%s", separator);
    va_list arguments;
    va_start(arguments, fmt);
    phrase_format(phrase, fmt, arguments);
    va_end(arguments);
}

const char *phrase_text(const struct phrase *phrase)
{
    return phrase->data ? phrase->data : "";
}

const char *pad_printf(struct pad *pad, const char *fmt, ...)
{
    struct phrase phrase = {.pad = pad};
    va_list arguments;
    va_start(arguments, fmt);
    phrase_format(&phrase, fmt, arguments);
    va_end(arguments);
    return phrase_text(&phrase);
}

const char *pad_quote(struct pad *pad, const char *text, char quote)
{
    struct phrase phrase = {.pad = pad};
    char *to = phrase_reserve(&phrase, 2 * strlen(text) + 2);
    if (to) {
        for (*to++ = quote; *text; *to++ = *text++)
            if (*text == quote)
                *to++ = quote;
        *to = quote;
    }
    return phrase_text(&phrase);
}

const char *pad_percent_encode(struct pad *pad, struct span text, bool (*escaped)(unsigned char byte))
{
    struct phrase phrase = {.pad = pad};
    char *to = phrase_reserve(&phrase, 3 * text.size);
    for (size_t i = 0; to && i < text.size; i++) {
        bool escape = escaped((unsigned char)text.data[i]);
        *to++ = escape ? '%' : text.data[i];
        if (escape)
            to = hex_encode(to, (struct span){text.data + i, 1});
    }
    return phrase_text(&phrase);
}

const char *pad_percent_decode(struct pad *pad, struct span text)
{
    struct phrase phrase = {.pad = pad};
    char *to = phrase_reserve(&phrase, text.size);
    for (const char *at = text.data, *end = at + text.size; to && at < end; at++) {
        if (*at == '%' && end - at > 2 && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
            to = hex_decode(to, (struct span){at + 1, 2});
            at += 2;
        } else {
            *to++ = *at;
        }
    }
    return phrase_text(&phrase);
}

const char *pad_unique(struct pad *pad, const char *prefix)
{
    uint64_t random = 0;
    pad->exhausted |= getentropy(&random, sizeof random) < 0;
    return pad_printf(pad, "%s%016" PRIx64, prefix, random);
}

int pad_check(const struct pad *pad, struct error *err)
{
    return pad->exhausted ? error_no_memory(err) : 0;
}

void pad_release(struct pad *pad)
{
    arena_release(&pad->arena);
    pad->exhausted = false;
}

static void release_deferred(void *pad)
{
    pad_release(pad);
}

struct pad *pad_new(struct arena *arena, struct error *err)
{
    struct pad *pad = arena_array(arena, struct pad, 1, err);
    return pad && arena_defer(arena, release_deferred, pad, err) == 0 ? pad : nullptr;
}

char *hex_encode(char *to, struct span bytes)
{
    static const char digits[] = "0123456789ABCDEF";
    for (size_t i = 0; i < bytes.size; i++) {
        *to++ = digits[(uint8_t)bytes.data[i] >> 4];
        *to++ = digits[bytes.data[i] & 15];
    }
    return to;
}

static int hex_value(char digit)
{
    return (digit & 15) + (digit > '9' ? 9 : 0);
}

char *hex_decode(char *to, struct span digits)
{
    for (size_t i = 0; i + 1 < digits.size; i += 2)
        *to++ = (char)(hex_value(digits.data[i]) << 4 | hex_value(digits.data[i + 1]));
    return to;
}
