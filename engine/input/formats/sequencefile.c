/* Hadoop's SequenceFile, version 6: plain records, records with a compressed value, or compressed blocks.
 * Taking walks over the lengths alone; workers decompress and decode. */
#include "engine/base/options.h"
#include "engine/codec/hadoop.h"
#include "engine/input/formats/binary.h"
#include "engine/value/number.h"

enum { KEY, VALUE, SIDES };
/* A block's buffers: the lengths of the keys, the keys, and the same for the values. */
#define BUFFERS (2 * SIDES)

struct header {
    struct span classes[SIDES], codec, sync;
    bool in_blocks;
};

struct sequence_state {
    const struct writable *writables[SIDES];
    const char *classes[SIDES];
    int codec; /* in hadoop_codecs */
    bool in_blocks;
    char sync[WIRE_SYNC_SIZE];
};

static struct span read_text(struct wire *wire)
{
    return wire_bytes(wire, wire_vint(wire));
}

static struct header read_header(struct wire *wire)
{
    struct header header = {};
    if (!span_equal(wire_bytes(wire, 4), span_of(HADOOP_MAGIC)))
        wire_break(wire);
    header.classes[KEY] = read_text(wire);
    header.classes[VALUE] = read_text(wire);
    bool compressed = wire_big_endian(wire, 1);
    header.in_blocks = wire_big_endian(wire, 1);
    if (compressed)
        header.codec = read_text(wire);
    for (int64_t texts = 2 * wire_big_endian(wire, 4); texts > 0 && !wire->broken; texts--)
        read_text(wire);
    header.sync = wire_bytes(wire, WIRE_SYNC_SIZE);
    return header;
}

static uint64_t pass_header(const struct cursor *, struct wire *wire)
{
    read_header(wire);
    return 0;
}

static int find_codec(struct span class, struct error *err)
{
    if (!class.data)
        return 0;
    struct wire name = wire_of(class);
    bool usual = span_equal(wire_bytes(&name, sizeof HADOOP_CODEC_PACKAGE - 1), span_of(HADOOP_CODEC_PACKAGE));
    struct span bare = {name.at, wire_left(&name)};
    if (span_equal(bare, span_of("DeflateCodec")))
        bare = span_of("DefaultCodec");
    for (int i = 1; usual && hadoop_codec_names[i]; i++)
        if (span_equal(bare, span_of(hadoop_codec_classes[i])))
            return i;
    return error_set(err, ENOTSUP, "the codec '%.*s' is not supported", SPAN_ARGS(class));
}

static int sequence_open(struct cursor *cursor, struct error *err)
{
    struct sequence_state *state = cursor->state;
    struct span bytes;
    if (binary_read_header(cursor, pass_header, &bytes, err) < 0)
        return -1;
    if (!bytes.size)
        return 0;
    struct wire wire = wire_of(bytes);
    struct header header = read_header(&wire);
    memcpy(state->sync, header.sync.data, WIRE_SYNC_SIZE);
    state->in_blocks = header.in_blocks;
    for (int side = KEY; side < SIDES; side++) {
        state->writables[side] = writable_named(header.classes[side]);
        struct column column = {.name = side == KEY ? "key" : "value", .type = state->writables[side]->type};
        state->classes[side] = arena_copy(&cursor->arena, header.classes[side].data, header.classes[side].size, err);
        if (!state->classes[side] || schema_add(&cursor->schema, &cursor->arena, &column, err) < 0)
            return -1;
    }
    return (state->codec = find_codec(header.codec, err)) < 0 ? -1 : 0;
}

/* A record has its key and value in the first two pieces, and a block its buffers in all four. Returns its rows, of
 * which a sync marker between records has none. */
ALWAYS_INLINE uint64_t read_item(const struct sequence_state *state, struct wire *wire, struct span pieces[BUFFERS])
{
    int64_t size = wire_big_endian(wire, 4);
    if (size != HADOOP_SYNC_ESCAPE) {
        if (state->in_blocks)
            wire_break(wire);
        int64_t key_size = wire_big_endian(wire, 4);
        pieces[KEY] = wire_bytes(wire, key_size <= size ? key_size : -1);
        pieces[VALUE] = wire_bytes(wire, size - key_size);
        return 1;
    }
    if (!span_equal(wire_bytes(wire, WIRE_SYNC_SIZE), (struct span){state->sync, WIRE_SYNC_SIZE}))
        wire_break(wire);
    if (!state->in_blocks)
        return 0;
    int64_t rows = wire_vint(wire);
    if (rows < 0 || rows > INT32_MAX)
        wire_break(wire);
    for (int i = 0; i < BUFFERS; i++)
        pieces[i] = read_text(wire);
    return (uint64_t)rows;
}

static uint64_t pass_item(const struct cursor *cursor, struct wire *wire)
{
    struct span pieces[BUFFERS];
    return read_item(cursor->state, wire, pieces);
}

static int sequence_take(struct cursor *cursor, struct batch *batch, struct error *err)
{
    return binary_take(cursor, batch, pass_item, err);
}

static char *put_real(char *to, uint64_t bits, unsigned size)
{
    double wide;
    float narrow;
    memcpy(&wide, &bits, sizeof wide);
    memcpy(&narrow, &bits, sizeof narrow);
    return size == sizeof wide ? double_print(to, wide) : float_print(to, narrow);
}

/* Returns the cell's end, or nullptr for text that is not UTF-8. */
static char *put_writable(char *to, const struct writable *writable, struct wire *wire)
{
    switch (writable->form) {
    case FORM_TEXT: {
        struct span text = read_text(wire);
        return text.size ? binary_put_text(to, text) : to;
    }
    case FORM_BYTES:
        return cell_encode(to, wire_bytes(wire, wire_big_endian(wire, 4)));
    case FORM_OPAQUE:
        return cell_encode(to, wire_bytes(wire, (int64_t)wire_left(wire)));
    case FORM_BOOLEAN:
        return stpcpy(to, wire_big_endian(wire, 1) ? "true" : "false");
    case FORM_INTEGER:
        return integer_print(to, wire_big_endian(wire, writable->size));
    case FORM_VINT:
        return integer_print(to, wire_vint(wire));
    case FORM_REAL:
        return put_real(to, (uint64_t)wire_big_endian(wire, writable->size), writable->size);
    default:
        return to;
    }
}

static int add_record(const struct sequence_state *state, struct batch *batch, const struct span sides[SIDES],
                      struct error *err)
{
    struct chunk *chunk = batch->chunk;
    char *to = chunk_reserve(chunk, CELL_BOUND(sides[KEY].size + sides[VALUE].size + SIDES * REAL_TEXT_MAX), err);
    if (!to)
        return -1;
    for (int side = KEY; side < SIDES; side++) {
        struct wire wire = wire_of(sides[side]);
        if (!(to = put_writable(to, state->writables[side], &wire))) {
            error_format(err, EILSEQ, "a Text is not UTF-8");
            return batch_reject(batch, batch->lines++, sides[side], err);
        }
        if (wire.broken || wire_left(&wire)) {
            error_format(err, EBADMSG, "the file is corrupt: a record does not hold a %s", state->classes[side]);
            return binary_fail(batch, err);
        }
        *to++ = side == KEY ? ',' : '\n';
    }
    return binary_end_row(batch, to, err);
}

/* Decompresses each piece into the batch's scratch, and points it there. */
static int unpack(struct block_coder *coder, struct batch *batch, struct span *pieces, int count, struct error *err)
{
    batch->scratch.size = 0;
    if (buffer_reserve(&batch->scratch, coder->account, 1, err) < 0)
        return -1;
    for (int i = 0; i < count; i++) {
        size_t start = batch->scratch.size;
        if (pieces[i].size && hadoop_decompress(coder, pieces[i], &batch->scratch, err) < 0)
            return binary_fail(batch, err);
        pieces[i].size = batch->scratch.size - start;
    }
    for (int i = 0; i < count; i++)
        pieces[i].data = i ? pieces[i - 1].data + pieces[i - 1].size : batch->scratch.data;
    return 0;
}

static int add_block(const struct sequence_state *state, struct batch *batch, const struct span *buffers, uint64_t rows,
                     struct error *err)
{
    struct wire wires[BUFFERS];
    for (int i = 0; i < BUFFERS; i++)
        wires[i] = wire_of(buffers[i]);
    for (;; rows--) {
        struct span sides[SIDES];
        for (int side = KEY; rows && side < SIDES; side++)
            sides[side] = wire_bytes(&wires[2 * side + 1], wire_vint(&wires[2 * side]));
        for (int i = 0; i < BUFFERS; i++) {
            if (wires[i].broken || (!rows && wire_left(&wires[i]))) {
                error_format(err, EBADMSG, "the file is corrupt: a block's lengths do not match its records");
                return binary_fail(batch, err);
            }
        }
        if (!rows)
            return 0;
        if (add_record(state, batch, sides, err) < 0)
            return -1;
    }
}

static int sequence_parse(const struct cursor *cursor, struct batch *batch, struct error *err)
{
    const struct sequence_state *state = cursor->state;
    struct block_coder coder = {.codec = hadoop_codecs[state->codec], .account = &cursor->run->memory};
    int status = 0;
    for (struct wire wire = wire_of(batch->morsel.text); status == 0 && wire_left(&wire);) {
        struct span pieces[BUFFERS] = {};
        uint64_t rows = read_item(state, &wire, pieces);
        if (wire.broken)
            status = error_set(err, ESTALE, "the file changed while it was read");
        else if (state->in_blocks)
            status = unpack(&coder, batch, pieces, BUFFERS, err) < 0 ? -1 : add_block(state, batch, pieces, rows, err);
        else if (rows)
            status = state->codec && unpack(&coder, batch, pieces + VALUE, 1, err) < 0
                         ? -1
                         : add_record(state, batch, pieces, err);
    }
    block_coder_release(&coder);
    return status;
}

/* A file of text may start with "SEQ" too, but not with a version after it. */
static bool sequence_recognise(struct span head, bool named)
{
    return head.size ? head.size > 4 && memcmp(head.data, "SEQ", 3) == 0 && (unsigned char)head.data[3] <= 6 : named;
}

static void sequence_describe(const struct cursor *cursor, json_t *entry)
{
    const struct sequence_state *state = cursor->state;
    if (!cursor->schema.count)
        return;
    json_object_set_new(entry, "key_class", json_text(span_of(state->classes[KEY])));
    json_object_set_new(entry, "value_class", json_text(span_of(state->classes[VALUE])));
    json_object_set_new(entry, "codec", json_string(hadoop_codec_names[state->codec]));
}

const struct reader sequencefile_reader = {
    .name = "sequencefile",
    .extensions = "seq sequencefile",
    .state_size = sizeof(struct sequence_state),
    .recognise = sequence_recognise,
    .open = sequence_open,
    .take = sequence_take,
    .parse = sequence_parse,
    .describe = sequence_describe,
};
