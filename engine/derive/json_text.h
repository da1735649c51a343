/* Taking apart JSON text that is known to be valid. It has slack after it, and no space before or after it. */
#ifndef ROWFS_DERIVE_JSON_TEXT_H
#define ROWFS_DERIVE_JSON_TEXT_H
#include "engine/base/span.h"

#define JSON_NULL_TEXT ((struct span){json_text_null, 4})
extern const char json_text_null[];

static inline bool json_text_is_null(struct span json)
{
    return json.data[0] == 'n';
}

static inline bool json_text_is_number(struct span json)
{
    return json.data[0] >= '-' && json.data[0] <= '9';
}

/* Whether a number is one of at most 18 digits alone, and not -0. */
ALWAYS_INLINE bool json_text_is_integer(struct span number)
{
    size_t at = number.data[0] == '-';
    if (number.size - at > 18 || (at && number.data[1] == '0'))
        return false;
    while (at < number.size && (unsigned)(number.data[at] - '0') <= 9)
        at++;
    return at == number.size;
}

/* `at` is the opening quote. Sets *escapes if it has any. */
ALWAYS_INLINE const char *json_text_skip_string(const char *at, bool *escapes)
{
    const uint64_t ones = 0x0101010101010101;
    for (at++;;) {
        uint64_t quotes = load64(at) ^ '"' * ones, slashes = load64(at) ^ '\\' * ones;
        uint64_t found = (((quotes - ones) & ~quotes) | ((slashes - ones) & ~slashes)) & 0x80 * ones;
        at += found ? __builtin_ctzll(found) / 8 : 8;
        if (!found)
            continue;
        if (likely(*at == '"'))
            return at + 1;
        *escapes = true;
        at += 2;
    }
}

/* A number, true, false or null. */
ALWAYS_INLINE const char *json_text_skip_word(const char *at, const char *end)
{
    while (at < end && *at != ',' && *at > ' ' && (*at | 0x20) != '}') /* nor ']' */
        at++;
    return at;
}

/* What is left of an array or object. */
struct json_rest {
    const char *at, *end;
};

static inline struct json_rest json_text_enter(struct span json)
{
    return (struct json_rest){json.data + 1, json.data + json.size - 1};
}

/* Takes the next item of an array; of an object, a name and its value in turn. False at the end. */
bool json_text_next(struct json_rest *rest, struct span *item);
/* Whether a string, with its quotes, stands for these bytes. */
bool json_text_spells(struct span string, struct span name);
/* The value of an object's first member of this name, or an empty span. */
struct span json_text_member(struct span object, struct span name);
/* Copies it without space, and with only the escapes that it needs. That is never longer. Returns the end. */
char *json_text_tidy(char *to, struct span json);
#endif
