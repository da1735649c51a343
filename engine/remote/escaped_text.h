/* The unquoted text that MySQL and Hive read: a backslash escapes, and \N is null. */
#ifndef ROWFS_ESCAPED_TEXT_H
#define ROWFS_ESCAPED_TEXT_H
#include "engine/base/chunk.h"

struct escaping {
    char separator;
    char escapes[256]; /* what follows a backslash in place of a byte, or 0; a backslash must have one */
};

/* The most bytes written for cells that take `size` bytes in their chunk, with their separators. */
#define ESCAPED_BOUND(size) (3 * (size_t)(size) + 1)

/* Writes the first `count` cells of an indexed row as a line, and returns its end. */
char *escaped_row(char *to, const struct escaping *escaping, const struct chunk *chunk, uint32_t row, uint32_t count);
#endif
