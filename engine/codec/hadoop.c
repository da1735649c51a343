#include "engine/codec/hadoop.h"

#include "engine/codec/wire.h"

/* Hadoop's decompressors have buffers of 256 KiB, and older ones of 64 KiB; a compressed frame must fit too. */
#define FRAME_BYTES (48 * KIB)

const char *const hadoop_codec_names[] = {"null", "deflate", "gzip", "bzip2", "snappy", "lz4", "zstandard", nullptr};
const enum block_codec hadoop_codecs[] = {BLOCK_STORED, BLOCK_ZLIB, BLOCK_GZIP, BLOCK_BZIP2,
                                          BLOCK_SNAPPY, BLOCK_LZ4,  BLOCK_ZSTD};
const char *const hadoop_codec_classes[] = {nullptr,       "DefaultCodec", "GzipCodec",     "BZip2Codec",
                                            "SnappyCodec", "Lz4Codec",     "ZStandardCodec"};

static bool is_framed(const struct block_coder *coder)
{
    return coder->codec == BLOCK_SNAPPY || coder->codec == BLOCK_LZ4;
}

int hadoop_compress(struct block_coder *coder, struct span from, struct buffer *to, struct error *err)
{
    if (!is_framed(coder))
        return block_compress(coder, from, to, err);
    for (size_t done = 0; done < from.size; done += FRAME_BYTES) {
        struct span frame = {from.data + done, MIN(from.size - done, FRAME_BYTES)};
        char lengths[8] = {};
        size_t start = to->size;
        if (buffer_append(to, coder->account, lengths, sizeof lengths, err) < 0 ||
            block_compress(coder, frame, to, err) < 0)
            return -1;
        wire_put_big_endian(wire_put_big_endian(to->data + start, frame.size, 4), to->size - start - sizeof lengths, 4);
    }
    return 0;
}

int hadoop_decompress(struct block_coder *coder, struct span from, struct buffer *to, struct error *err)
{
    if (!is_framed(coder))
        return block_decompress(coder, from, to, err);
    for (struct wire wire = wire_of(from); wire_left(&wire);) {
        size_t end = to->size + (uint32_t)wire_big_endian(&wire, 4);
        while (to->size < end && wire_left(&wire))
            if (block_decompress(coder, wire_bytes(&wire, wire_big_endian(&wire, 4)), to, err) < 0)
                return -1;
        if (wire.broken || to->size != end)
            return error_set(err, EBADMSG, "a compressed block is corrupt");
    }
    return 0;
}

/* Text has no declared type, as Hadoop jobs keep numbers and dates in it too. */
static const struct writable writables[] = {
    {"Text", FORM_TEXT, 0, {}},
    {"BytesWritable", FORM_BYTES, 0, {.kind = TYPE_TEXT, .flavor = FLAVOR_BINARY}},
    {"NullWritable", FORM_NULL, 0, {}},
    {"BooleanWritable", FORM_BOOLEAN, 1, {.kind = TYPE_TEXT, .flavor = FLAVOR_BOOLEAN, .declared = "BOOLEAN"}},
    {"LongWritable", FORM_INTEGER, 8, {.kind = TYPE_INTEGER, .declared = "BIGINT"}},
    {"IntWritable", FORM_INTEGER, 4, {.kind = TYPE_INTEGER, .declared = "INTEGER"}},
    {"ShortWritable", FORM_INTEGER, 2, {.kind = TYPE_INTEGER, .declared = "SMALLINT"}},
    {"ByteWritable", FORM_INTEGER, 1, {.kind = TYPE_INTEGER, .declared = "SMALLINT"}},
    {"VLongWritable", FORM_VINT, 8, {.kind = TYPE_INTEGER, .declared = "BIGINT"}},
    {"VIntWritable", FORM_VINT, 4, {.kind = TYPE_INTEGER, .declared = "INTEGER"}},
    {"DoubleWritable", FORM_REAL, 8, {.kind = TYPE_NUMBER, .declared = "DOUBLE PRECISION"}},
    {"FloatWritable", FORM_REAL, 4, {.kind = TYPE_NUMBER, .declared = "REAL"}},
};

const struct writable *writable_named(struct span class)
{
    static const struct writable opaque = {nullptr, FORM_OPAQUE, 0, {.kind = TYPE_TEXT, .flavor = FLAVOR_BINARY}};
    struct wire name = wire_of(class);
    if (!span_equal(wire_bytes(&name, sizeof HADOOP_WRITABLE_PACKAGE - 1), span_of(HADOOP_WRITABLE_PACKAGE)))
        return &opaque;
    for (size_t i = 0; i < COUNT_OF(writables); i++)
        if (span_equal((struct span){name.at, wire_left(&name)}, span_of(writables[i].class)))
            return &writables[i];
    return &opaque;
}

const struct writable *writable_for(const struct type *type)
{
    for (size_t i = 0; i < COUNT_OF(writables); i++) {
        const struct type *held = &writables[i].type;
        if (held->kind == type->kind && held->flavor == type->flavor &&
            (type->kind == TYPE_EMPTY ? writables[i].form == FORM_NULL
                                      : type->flavor || strcmp(held->declared, type->declared) == 0))
            return &writables[i];
    }
    return &writables[0];
}
