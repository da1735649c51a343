/* The records of gensort and TeraSort: 100 bytes each, of which the first 10 are the key. Any byte may occur. */
#include <ctype.h>

#include "engine/input/formats/gensort_kernel.h"
#include "engine/input/reader.h"

enum { MARK_ASCII = 1, MARK_BINARY = 2 };

/* The generator puts a record's number, as 32 hex digits, between fixed bytes that depend on its kind. */
static bool gensort_recognise(struct span head, bool named)
{
    if (named || head.size < GENSORT_RECORD)
        return named;
    const char *record = head.data;
    for (size_t i = 12; i < 44; i++)
        if (!isxdigit((uint8_t)record[i]))
            return false;
    return (!memcmp(record + 10, "\x00\x11", 2) && !memcmp(record + 44, "\x88\x99\xaa\xbb", 4)) ||
           (!memcmp(record + 10, "  ", 2) && !memcmp(record + 44, "  ", 2) && !memcmp(record + 98, "\r\n", 2));
}

static int gensort_open(struct cursor *cursor, struct error *err)
{
    struct column key = {.name = "key", .type.kind = TYPE_TEXT}, value = {.name = "value", .type.kind = TYPE_TEXT};
    if (schema_add(&cursor->schema, &cursor->arena, &key, err) < 0)
        return -1;
    return schema_add(&cursor->schema, &cursor->arena, &value, err) < 0 ? -1 : 0;
}

static int gensort_take(struct cursor *cursor, struct batch *batch, struct error *err)
{
    return source_take_bytes(&cursor->source, &batch->morsel, CHUNK_BYTES / GENSORT_RECORD * GENSORT_RECORD, err);
}

static int gensort_parse(const struct cursor *, struct batch *batch, struct error *err)
{
    struct span bytes = batch->morsel.text;
    struct chunk *chunk = batch->chunk;
    size_t count = bytes.size / GENSORT_RECORD, rest = bytes.size % GENSORT_RECORD;
    char *to = chunk_reserve(chunk, count * GENSORT_ROW_BOUND, err);
    if (!to)
        return -1;
    bool binary;
    chunk->size += (size_t)(SIMD_CALL(gensort_to_rows)(to, bytes.data, count, &binary) - to);
    chunk->rows += (uint32_t)count;
    batch->marks[0] = batch->marks[1] = binary ? MARK_BINARY : MARK_ASCII;
    if (!rest)
        return 0;
    error_format(err, EINVAL, "the file is cut off: its last record has %zu of %d bytes", rest, GENSORT_RECORD);
    return batch_reject(batch, count, (struct span){bytes.data + bytes.size - rest, rest}, err);
}

/* Keys order by their bytes, even those that look like numbers. */
static void gensort_amend(struct type *type, unsigned marks)
{
    if (type->kind == TYPE_TEXT)
        *type = (struct type){.kind = TYPE_TEXT, .flavor = marks & MARK_BINARY ? FLAVOR_BINARY : FLAVOR_PLAIN};
}

const struct reader gensort_reader = {
    .name = "gensort",
    .extensions = "gensort",
    .recognise = gensort_recognise,
    .open = gensort_open,
    .take = gensort_take,
    .parse = gensort_parse,
    .amend = gensort_amend,
};
