/* What Avro's reader and writer share: its codecs, and its decimals. */
#ifndef ROWFS_AVRO_H
#define ROWFS_AVRO_H
#include "engine/codec/codec.h"
#include "engine/codec/wire.h"

#define AVRO_MAGIC "Obj\1"
/* Our own additions to a schema, which other readers pass over: a field's name before it was made fit for Avro (Sqoop
 * uses the same key), and a mark on a field whose strings are JSON text. */
#define AVRO_COLUMN_NAME "columnName"
#define AVRO_HOLDS_JSON "holdsJson"

/* The most digits in a decimal, and the bytes that hold them. */
#define AVRO_DECIMAL_DIGITS 1000
#define AVRO_DECIMAL_BYTES 420

/* The values of avro.codec, ending with nullptr, and what each stands for. */
extern const char *const avro_codec_names[];
extern const enum block_codec avro_codecs[];

/* Arrays and maps are runs of items, each after its count, up to a count of 0. A negative count has the run's size in
 * bytes after it. */
static inline uint64_t avro_run_count(struct wire *wire)
{
    int64_t count = wire_zigzag(wire);
    if (count < 0)
        wire_zigzag(wire);
    return count < 0 ? 0 - (uint64_t)count : (uint64_t)count;
}

/* As block_compress and block_decompress do, with the checksum that follows a snappy block. */
int avro_compress(struct block_coder *coder, struct span from, struct buffer *to, struct error *err);
int avro_decompress(struct block_coder *coder, struct span from, struct buffer *to, struct error *err);

/* A decimal is its digits as one two's-complement integer, the most significant byte first. Both return the end. */
/* Takes up to AVRO_DECIMAL_BYTES bytes, and writes at most AVRO_DECIMAL_TEXT. */
#define AVRO_DECIMAL_TEXT (AVRO_DECIMAL_DIGITS + 32)
char *avro_decimal_print(char *to, struct span bytes, unsigned scale);
/* Takes up to AVRO_DECIMAL_DIGITS digits, and writes at most AVRO_DECIMAL_BYTES. */
char *avro_decimal_pack(char *to, struct span digits, bool negative);
#endif
