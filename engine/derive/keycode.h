/* Key codes: JSON keys as bytes that order as the keys do, and are equal only for equal keys.
 *
 * A code starts with a tag and shows where it ends, so an array's code is its tag, its elements' codes and KEYCODE_END.
 * Acts cut and join codes without decoding them, and a key is printed from its code, so it has one spelling. */
#ifndef ROWFS_DERIVE_KEYCODE_H
#define ROWFS_DERIVE_KEYCODE_H
#include "engine/base/error.h"
#include "engine/value/key_inline.h"

/* Numbers have the tags of key_inline.h, which lie between those of true and of a string. */
#define KEYCODE_END '\x00'
#define KEYCODE_FALSE '\x10'
#define KEYCODE_TRUE '\x11'
#define KEYCODE_STRING '\xc0'
#define KEYCODE_ARRAY '\xd0'
#define KEYCODE_NULL '\xf0'

/* The most bytes for the code of JSON text of this size, and for the text of a code. */
#define KEYCODE_BOUND(size) (3 * (size_t)(size) + 16)
#define KEYCODE_TEXT_BOUND(size) (6 * (size_t)(size) + 32)

char *keycode_put_any(char *to, struct span json, struct error *err);
/* Writes the code of valid JSON, which has slack around it, and returns the end. nullptr if it cannot be a key. */
ALWAYS_INLINE char *keycode_put(char *to, struct span json, struct error *err)
{
    if (json.size - 1 < 8) {
        uint64_t values = (load64(json.data) ^ 0x3030303030303030) << (64 - 8 * json.size);
        if (!((values | (values + 0x0606060606060606)) & 0xf0f0f0f0f0f0f0f0))
            return key_put_whole(to, digits_value(json.data + json.size, json.size), false, 0);
    }
    return keycode_put_any(to, json, err);
}

/* Writes the code of the string with these bytes, in at most twice their size and 2. */
char *keycode_put_string(char *to, struct span text);
/* Writes a code as compact JSON, and returns the end. */
char *keycode_print(char *to, struct span code);

const char *keycode_skip_any(const char *code);
/* Where the code that starts here ends. */
ALWAYS_INLINE const char *keycode_skip(const char *code)
{
    unsigned size = (uint8_t)*code - KEY_TAG_NUMBER;
    return size <= 8 && !(code[size] & 1) ? code + 1 + size : keycode_skip_any(code);
}

/* The start of an array's code, up to the end of its first `count` elements. Empty if it has fewer, or is no array. */
ALWAYS_INLINE struct span keycode_head(struct span code, uint32_t count)
{
    if (code.data[0] != KEYCODE_ARRAY)
        return (struct span){};
    const char *at = code.data + 1;
    for (; count && *at != KEYCODE_END; count--)
        at = keycode_skip(at);
    return (struct span){code.data, count ? 0 : (size_t)(at - code.data)};
}

/* The head of all the elements of an array's code. */
static inline struct span keycode_open(struct span code)
{
    return (struct span){code.data, code.size - 1};
}

static inline bool keycode_starts_with(struct span code, struct span head)
{
    return code.size >= head.size && memcmp(code.data, head.data, head.size) == 0;
}

/* The number of elements, or -1 if it is no array. *first and *last are set if it has any. */
ssize_t keycode_elements(struct span code, struct span *first, struct span *last);

/* A key for a message, cut short if it is long. Returns text. */
#define KEYCODE_SHOWN 160
const char *keycode_show(struct span code, char text[KEYCODE_SHOWN]);
#endif
