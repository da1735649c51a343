#include "engine/output/binary_text.h"

#include "engine/input/hex.h"

bool binary_text_applies(const struct schema *schema)
{
    for (uint32_t i = 0; i < schema->count; i++)
        if (schema->columns[i].type.flavor == FLAVOR_BINARY)
            return true;
    return false;
}

static char *put_binary(char *to, struct span cell)
{
    size_t quoted = cell_is_quoted(cell);
    struct span inner = {cell.data + quoted, cell.size - 2 * quoted};
    if (!hex_is_needed(inner))
        return copy_over(to, cell.data, cell.size);
    to = mempcpy(to, "\\x", 2);
    for (size_t i = 0; i < inner.size; i += 1 + (inner.data[i] == '"'))
        to = hex_print(to, (uint8_t)inner.data[i]);
    return to;
}

struct chunk *binary_text_chunk(const struct schema *schema, struct chunk *from, unsigned worker, struct error *err)
{
    if (chunk_index(from, err) < 0)
        return nullptr;
    struct chunk *chunk = chunk_new(from->run, worker, from->width, 3 * from->size, err);
    if (!chunk)
        return nullptr;
    char *to = chunk->text;
    for (uint32_t row = 0; row < from->rows; row++) {
        for (uint32_t field = 0; field < schema->count; field++) {
            struct span cell = chunk_cell(from, row, field);
            bool binary = schema->columns[field].type.flavor == FLAVOR_BINARY;
            to = binary ? put_binary(to, cell) : copy_over(to, cell.data, cell.size);
            *to++ = ',';
        }
        to[-1] = '\n';
    }
    chunk->size = (size_t)(to - chunk->text);
    chunk->rows = from->rows;
    return chunk;
}
