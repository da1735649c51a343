#include "engine/derive/json_text.h"

#include "engine/base/memory.h"
#include "engine/codec/json_string.h"

#define ESCAPE_MOST 12 /* the text of a surrogate pair */

const char json_text_null[4 + MEMORY_SLACK] = "null";

ALWAYS_INLINE const char *skip_value(const char *at, const char *end)
{
    bool escapes;
    if (*at == '"')
        return json_text_skip_string(at, &escapes);
    if ((*at | 0x20) != '{') /* nor '[' */
        return json_text_skip_word(at, end);
    size_t depth = 0;
    do {
        depth += (size_t)((*at | 0x20) == '{') - (size_t)((*at | 0x20) == '}');
        at = *at == '"' ? json_text_skip_string(at, &escapes) : at + 1;
    } while (depth);
    return at;
}

/* It stops at the closing bracket, if not before. */
ALWAYS_INLINE const char *skip_joints(const char *at)
{
    while (*at == ',' || *at == ':' || (uint8_t)*at <= ' ')
        at++;
    return at;
}

bool json_text_next(struct json_rest *rest, struct span *item)
{
    const char *start = skip_joints(rest->at);
    if (start == rest->end)
        return false;
    rest->at = skip_value(start, rest->end);
    *item = (struct span){start, (size_t)(rest->at - start)};
    return true;
}

/* Decodes the escape at *at into `plain`, and moves past it. Half of a surrogate pair gives an empty span. */
static struct span take_escape(const char **at, char plain[ESCAPE_MOST])
{
    struct span text = {*at, (*at)[1] == 'u' ? 6 : 2};
    char *end = json_string_unescape(plain, text);
    if (!end && (end = json_string_unescape(plain, (struct span){*at, text.data[6] == '\\' ? ESCAPE_MOST : 6})))
        text.size = ESCAPE_MOST;
    *at += text.size;
    return (struct span){plain, end ? (size_t)(end - plain) : 0};
}

bool json_text_spells(struct span string, struct span name)
{
    for (const char *at = string.data + 1; *at != '"';) {
        char plain[ESCAPE_MOST];
        struct span piece = *at == '\\' ? take_escape(&at, plain) : (struct span){at++, 1};
        if (!piece.size || piece.size > name.size || memcmp(piece.data, name.data, piece.size) != 0)
            return false;
        name = (struct span){name.data + piece.size, name.size - piece.size};
    }
    return !name.size;
}

ALWAYS_INLINE bool same_bytes(const char *text, struct span name)
{
    size_t at = 0;
    while (at < name.size && text[at] == name.data[at])
        at++;
    return at == name.size;
}

struct span json_text_member(struct span object, struct span name)
{
    for (const char *at = object.data + 1, *end = object.data + object.size - 1; (at = skip_joints(at)) < end;) {
        bool escapes = false;
        struct span string = {at, (size_t)(json_text_skip_string(at, &escapes) - at)};
        const char *value = skip_joints(at + string.size);
        at = skip_value(value, end);
        if (unlikely(escapes) ? json_text_spells(string, name)
                              : string.size == name.size + 2 && same_bytes(string.data + 1, name))
            return (struct span){value, (size_t)(at - value)};
    }
    return (struct span){};
}

static char *respell(char *to, struct span string)
{
    for (const char *at = string.data, *end = at + string.size; at < end;) {
        if (*at != '\\') {
            *to++ = *at++;
            continue;
        }
        char plain[ESCAPE_MOST], spelt[JSON_STRING_BOUND(4)];
        struct span piece = take_escape(&at, plain);
        to = piece.size ? mempcpy(to, spelt + 1, (size_t)(json_string_put(spelt, piece) - spelt) - 2)
                        : mempcpy(to, at - 6, 6);
    }
    return to;
}

char *json_text_tidy(char *to, struct span json)
{
    for (const char *at = json.data, *end = at + json.size; at < end;) {
        if (*at != '"') {
            *to = *at;
            to += *at++ > ' ';
            continue;
        }
        bool escapes = false;
        struct span string = {at, (size_t)(json_text_skip_string(at, &escapes) - at)};
        to = escapes ? respell(to, string) : copy_over(to, at, string.size);
        at += string.size;
    }
    return to;
}
