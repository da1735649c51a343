/* The records of gensort and TeraSort: a row's values one after another, which must come to 100 bytes. */
#include "engine/output/writer.h"

#define RECORD_SIZE 100

static int gensort_encode(const struct writing *writing, struct chunk *chunk, struct encoded *out, struct error *err)
{
    struct account *memory = &writing->run->memory;
    if (chunk_index(chunk, err) < 0 || buffer_reserve(&out->bytes, memory, chunk->size, err) < 0 ||
        buffer_reserve(&out->scratch, memory, chunk->size, err) < 0)
        return -1;
    char *to = out->bytes.data;
    for (uint32_t row = 0; row < chunk->rows; row++) {
        const char *record = to;
        for (uint32_t field = 0; field < chunk->width; field++) {
            struct span value = cell_decode(chunk_cell(chunk, row, field), out->scratch.data);
            to = copy_over(to, value.data, value.size);
        }
        if (to - record != RECORD_SIZE) {
            error_format(err, EINVAL, "a gensort record has %d bytes, but a row's values come to %td", RECORD_SIZE,
                         to - record);
            error_hint(err, "select a key of 10 bytes and a value of 90");
            return chunk_locate(chunk, row, err);
        }
    }
    out->bytes.size = (size_t)(to - out->bytes.data);
    return 0;
}

const struct writer gensort_writer = {
    .extension = ".gensort",
    .cuts = CUTS_AT_RECORDS,
    .record_size = RECORD_SIZE,
    .encode = gensort_encode,
};
