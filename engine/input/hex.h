/* Binary values in text: as they are if that is safe and cannot be mistaken, else as \x and hex. */
#ifndef ROWFS_HEX_H
#define ROWFS_HEX_H
#include "engine/input/utf8.h"

/* Writes two digits, and returns their end. */
static inline char *hex_print(char *to, uint8_t byte)
{
    to[0] = "0123456789abcdef"[byte >> 4];
    to[1] = "0123456789abcdef"[byte & 15];
    return to + 2;
}

/* The bytes need slack. */
static inline bool hex_is_needed(struct span bytes)
{
    bool like_hex = bytes.size >= 2 && bytes.data[0] == '\\' && bytes.data[1] == 'x';
    return like_hex || memchr(bytes.data, '\0', bytes.size) || !utf8_valid(bytes);
}
#endif
