#include "engine/codec/json_string.h"

#include <utf8proc.h>

static const char escaped[] = "\"\\\b\f\n\r\t/", letters[] = "\"\\bfnrt/";

char *json_string_put(char *to, struct span value)
{
    *to++ = '"';
    for (size_t i = 0; i < value.size; i++) {
        unsigned char byte = (unsigned char)value.data[i];
        if (likely(byte >= ' ' && byte != '"' && byte != '\\')) {
            *to++ = (char)byte;
            continue;
        }
        const char *known = byte ? strchr(escaped, byte) : nullptr;
        *to++ = '\\';
        if (known) {
            *to++ = letters[known - escaped];
        } else {
            to = mempcpy(to, byte < 16 ? "u000" : "u001", 4);
            *to++ = "0123456789abcdef"[byte & 15];
        }
    }
    *to++ = '"';
    return to;
}

/* The value of \uXXXX, or -1. */
static int32_t code_unit(const char *at, const char *end)
{
    if (end - at < 6 || at[0] != '\\' || at[1] != 'u')
        return -1;
    int32_t unit = 0;
    for (int i = 2; i < 6; i++) {
        unsigned digit = (unsigned)(at[i] - '0'), letter = (unsigned)((at[i] | 0x20) - 'a');
        if (digit > 9 && letter > 5)
            return -1;
        unit = unit * 16 + (int32_t)(digit <= 9 ? digit : letter + 10);
    }
    return unit;
}

/* Reads one \u escape, or two that make a pair. Returns the character, or -1. */
static int32_t take_character(const char **at, const char *end)
{
    int32_t unit = code_unit(*at, end);
    if (unit < 0)
        return -1;
    *at += 6;
    if (unit >> 11 != 0xd800 >> 11)
        return unit;
    int32_t low = code_unit(*at, end);
    if (unit >= 0xdc00 || low < 0xdc00 || low > 0xdfff)
        return -1;
    *at += 6;
    return 0x10000 + (unit - 0xd800) * 1024 + (low - 0xdc00);
}

char *json_string_unescape(char *to, struct span text)
{
    for (const char *at = text.data, *end = at + text.size; at < end;) {
        if (*at != '\\') {
            *to++ = *at++;
            continue;
        }
        const char *known = end - at > 1 && at[1] ? strchr(letters, at[1]) : nullptr;
        if (known) {
            *to++ = escaped[known - letters];
            at += 2;
            continue;
        }
        int32_t character = take_character(&at, end);
        if (character < 0)
            return nullptr;
        to += utf8proc_encode_char(character, (uint8_t *)to);
    }
    return to;
}
