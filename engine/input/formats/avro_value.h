/* Decoding Avro's values into cells. */
#ifndef ROWFS_AVRO_VALUE_H
#define ROWFS_AVRO_VALUE_H
#include "engine/input/formats/avro_schema.h"
#include "engine/input/formats/binary.h"

struct avro_decoder {
    struct wire wire; /* over one block, which has slack */
    struct account *account;
    struct buffer json;    /* the nested value being written; release it afterwards */
    uint64_t steps_left;   /* values may take no bytes, so a block's size alone does not bound its work */
    const char *bad_value; /* why the row cannot be kept, though the file is sound; or nullptr */
};

/* Writes the next row after the chunk's text without taking it in, and returns its end, or nullptr with *err set.
 * Check the wire and bad_value afterwards. Columns that are not wanted may be null. */
char *avro_decode_row(struct avro_decoder *decoder, const struct avro_column *columns, uint32_t count,
                      const bool *wanted, struct chunk *chunk, struct error *err);
#endif
