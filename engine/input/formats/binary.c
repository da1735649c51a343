#include "engine/input/formats/binary.h"

#define TAKE_BYTES (CHUNK_BYTES / 2) /* text is longer than binary */
#define TAKE_ROWS 4096               /* however well they are compressed */

/* Shows at least one whole item, and sets *wire past it; or shows nothing, at the end of the file. */
static int peek_item(struct cursor *cursor, binary_pass_fn *pass, size_t wanted, struct span *shown, struct wire *wire,
                     uint64_t *rows, struct error *err)
{
    for (;;) {
        if (source_peek(&cursor->source, wanted, shown, err) < 0)
            return -1;
        *wire = wire_of(*shown);
        *rows = shown->size ? pass(cursor, wire) : 0;
        if (!wire->broken)
            return 0;
        if (!wire->lacks)
            return error_set(err, EBADMSG, "the file is corrupt, or is not in the format '%s'", cursor->reader->name);
        size_t needed = shown->size + MIN(wire->lacks, GIB);
        bool beyond_end = !cursor->source.decoder && cursor->source.position + needed > cursor->source.size;
        if (shown->size < wanted || beyond_end)
            return error_set(err, EBADMSG, "the file is cut off");
        if (source_check_record(&cursor->source, needed, err) < 0)
            return -1;
        wanted = needed + MIN(needed / 8, MIB) + KIB;
    }
}

int binary_read_header(struct cursor *cursor, binary_pass_fn *pass, struct span *header, struct error *err)
{
    struct wire wire;
    uint64_t rows;
    if (peek_item(cursor, pass, READER_HEAD_BYTES, header, &wire, &rows, err) < 0)
        return -1;
    header->size -= wire_left(&wire);
    source_skip(&cursor->source, header->size);
    return 0;
}

int binary_take(struct cursor *cursor, struct batch *batch, binary_pass_fn *pass, struct error *err)
{
    struct span shown;
    struct wire wire;
    uint64_t rows;
    if (peek_item(cursor, pass, TAKE_BYTES, &shown, &wire, &rows, err) < 0)
        return -1;
    size_t size = 0;
    while (!wire.broken) { /* a bad item is left for the next call to report */
        size = shown.size - wire_left(&wire);
        if (size == shown.size || size >= TAKE_BYTES || rows >= TAKE_ROWS)
            break;
        rows += pass(cursor, &wire);
    }
    return size ? source_take_bytes(&cursor->source, &batch->morsel, size, err) : 0;
}

int binary_fail(struct batch *batch, struct error *err)
{
    return batch_fail(batch->lines, err);
}
