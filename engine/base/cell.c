#include "engine/base/cell.h"

static const bool needs_quotes[256] = {[','] = true, ['"'] = true, ['\r'] = true, ['\n'] = true};

char *cell_encode(char *to, struct span value)
{
    bool quote = value.size == 0;
    for (size_t i = 0; i < value.size; i++)
        quote |= needs_quotes[(uint8_t)value.data[i]];
    if (!quote)
        return mempcpy(to, value.data, value.size);
    *to++ = '"';
    for (size_t i = 0; i < value.size; i++) {
        *to++ = value.data[i];
        if (value.data[i] == '"')
            *to++ = '"';
    }
    *to++ = '"';
    return to;
}

struct span cell_unquote(struct span cell, char *scratch)
{
    struct span inner = {cell.data + 1, cell.size - 2};
    if (!memchr(inner.data, '"', inner.size))
        return inner;
    size_t size = 0;
    for (size_t i = 0; i < inner.size; i += 1 + (inner.data[i] == '"'))
        scratch[size++] = inner.data[i];
    return (struct span){scratch, size};
}

struct span cell_at(const char *from)
{
    const char *end = from;
    while (*end == '"') /* a doubled quote closes and opens again */
        end = (const char *)rawmemchr(end + 1, '"') + 1;
    while (*end != ',' && *end != '\n')
        end++;
    return (struct span){from, (size_t)(end - from)};
}
