/* Avro object container files. Taking walks over the blocks' sizes alone; workers decompress and decode. */
#include "engine/codec/avro.h"

#include "engine/input/formats/avro_value.h"

/* A block may hold this many rows and nested values, and more for each of its bytes. */
#define FREE_STEPS (1 << 20)
#define STEPS_PER_BYTE 16

struct header {
    struct span schema, codec, sync;
};

struct avro_state {
    const struct avro_column *columns;
    int codec; /* in avro_codecs */
    char sync[WIRE_SYNC_SIZE];
};

static struct header read_header(struct wire *wire)
{
    struct header header = {.schema = span_of(""), .codec = span_of(avro_codec_names[0])};
    if (!span_equal(wire_bytes(wire, 4), span_of(AVRO_MAGIC)))
        wire_break(wire);
    for (uint64_t count; (count = avro_run_count(wire));) {
        for (; count && !wire->broken; count--) {
            struct span key = wire_bytes(wire, wire_zigzag(wire));
            struct span value = wire_bytes(wire, wire_zigzag(wire));
            if (span_equal(key, span_of("avro.schema")))
                header.schema = value;
            else if (span_equal(key, span_of("avro.codec")))
                header.codec = value;
        }
    }
    header.sync = wire_bytes(wire, WIRE_SYNC_SIZE);
    return header;
}

static uint64_t pass_header(const struct cursor *, struct wire *wire)
{
    read_header(wire);
    return 0;
}

static int avro_open(struct cursor *cursor, struct error *err)
{
    struct avro_state *state = cursor->state;
    struct span bytes;
    if (binary_read_header(cursor, pass_header, &bytes, err) < 0)
        return -1;
    if (!bytes.size)
        return 0;
    struct wire wire = wire_of(bytes);
    struct header header = read_header(&wire);
    memcpy(state->sync, header.sync.data, WIRE_SYNC_SIZE);
    while (!span_equal(header.codec, span_of(avro_codec_names[state->codec])))
        if (!avro_codec_names[++state->codec])
            return error_set(err, ENOTSUP, "the codec '%.*s' is not supported", SPAN_ARGS(header.codec));
    if (header.schema.size > 4 * MIB) /* room for 10,000 columns; parsing it takes many times as much memory */
        return error_set(err, EFBIG, "the Avro schema is longer than 4 MiB");
    return (state->columns = avro_schema_compile(header.schema, &cursor->schema, &cursor->arena, err)) ? 0 : -1;
}

/* Returns its rows. */
static uint64_t read_block(const struct avro_state *state, struct wire *wire, struct span *data)
{
    int64_t rows = wire_zigzag(wire);
    if (rows < 0 || rows > INT32_MAX)
        wire_break(wire);
    *data = wire_bytes(wire, wire_zigzag(wire));
    if (!span_equal(wire_bytes(wire, WIRE_SYNC_SIZE), (struct span){state->sync, WIRE_SYNC_SIZE}))
        wire_break(wire);
    return (uint64_t)rows;
}

static uint64_t pass_block(const struct cursor *cursor, struct wire *wire)
{
    return read_block(cursor->state, wire, &(struct span){});
}

static int avro_take(struct cursor *cursor, struct batch *batch, struct error *err)
{
    return binary_take(cursor, batch, pass_block, err);
}

static int refuse_block(struct batch *batch, struct error *err)
{
    error_format(err, EBADMSG, "the file is corrupt: a block does not hold the rows that it should");
    return binary_fail(batch, err);
}

static int add_rows(const struct cursor *cursor, struct batch *batch, struct avro_decoder *decoder, uint64_t rows,
                    struct error *err)
{
    const struct avro_state *state = cursor->state;
    decoder->steps_left = FREE_STEPS + STEPS_PER_BYTE * wire_left(&decoder->wire);
    if (rows * MAX(cursor->schema.count, 1) > decoder->steps_left)
        return refuse_block(batch, err);
    for (; rows; rows--) {
        const char *start = decoder->wire.at;
        decoder->bad_value = nullptr;
        char *end = avro_decode_row(decoder, state->columns, cursor->schema.count, cursor->wanted, batch->chunk, err);
        if (decoder->wire.broken)
            return refuse_block(batch, err);
        if (!end)
            return binary_fail(batch, err);
        if (decoder->bad_value) {
            error_format(err, EILSEQ, "%s", decoder->bad_value);
            if (batch_reject(batch, batch->lines++, (struct span){start, (size_t)(decoder->wire.at - start)}, err) < 0)
                return -1;
        } else if (binary_end_row(batch, end, err) < 0) {
            return -1;
        }
    }
    return wire_left(&decoder->wire) ? refuse_block(batch, err) : 0;
}

static int avro_parse(const struct cursor *cursor, struct batch *batch, struct error *err)
{
    const struct avro_state *state = cursor->state;
    struct block_coder coder = {.codec = avro_codecs[state->codec], .account = &cursor->run->memory};
    struct avro_decoder decoder = {.account = coder.account};
    int status = 0;
    for (struct wire blocks = wire_of(batch->morsel.text); status == 0 && wire_left(&blocks);) {
        struct span data;
        uint64_t rows = read_block(state, &blocks, &data);
        batch->scratch.size = 0;
        if (blocks.broken) {
            status = refuse_block(batch, err);
        } else if (state->codec && avro_decompress(&coder, data, &batch->scratch, err) < 0) {
            status = binary_fail(batch, err);
        } else {
            decoder.wire = wire_of(state->codec ? (struct span){batch->scratch.data, batch->scratch.size} : data);
            status = add_rows(cursor, batch, &decoder, rows, err);
        }
    }
    buffer_release(&decoder.json);
    block_coder_release(&coder);
    return status;
}

static bool avro_recognise(struct span head, bool named)
{
    return named || (head.size >= 4 && memcmp(head.data, AVRO_MAGIC, 4) == 0);
}

static void avro_describe(const struct cursor *cursor, json_t *entry)
{
    const struct avro_state *state = cursor->state;
    json_object_set_new(entry, "codec", json_string(avro_codec_names[state->codec]));
}

const struct reader avro_reader = {
    .name = "avro",
    .extensions = "avro",
    .state_size = sizeof(struct avro_state),
    .recognise = avro_recognise,
    .open = avro_open,
    .take = avro_take,
    .parse = avro_parse,
    .describe = avro_describe,
};
