#include "engine/remote/escaped_text.h"

char *escaped_row(char *to, const struct escaping *escaping, const struct chunk *chunk, uint32_t row, uint32_t count)
{
    for (uint32_t field = 0; field < count; field++) {
        struct span cell = chunk_cell(chunk, row, field);
        bool quoted = cell_is_quoted(cell);
        if (!cell.size)
            to = mempcpy(to, "\\N", 2);
        for (const char *at = cell.data + quoted, *end = cell.data + cell.size - quoted; at < end; at++) {
            char byte = *at, escape = escaping->escapes[(uint8_t)byte];
            if (unlikely(escape)) {
                *to++ = '\\';
                byte = escape;
            } else if (unlikely(byte == '"')) {
                at++;
            }
            *to++ = byte;
        }
        *to++ = escaping->separator;
    }
    to[-1] = '\n';
    return to;
}
