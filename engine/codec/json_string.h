/* JSON strings, to and from the UTF-8 that they stand for. */
#ifndef ROWFS_JSON_STRING_H
#define ROWFS_JSON_STRING_H
#include "engine/base/span.h"

#define JSON_STRING_BOUND(size) (6 * (size_t)(size) + 2)

/* Writes a string with its quotes, escaping only what must be, and returns the end. */
char *json_string_put(char *to, struct span value);
/* Writes what the text between a string's quotes stands for, which is never longer, and returns the end.
 * nullptr for an unknown escape or half a surrogate pair. `to` may be where the text is. */
char *json_string_unescape(char *to, struct span text);
#endif
