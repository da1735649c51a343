/* Hadoop's SequenceFile, version 6. Two columns are the key and the value. One column is the value, with no key. Of
 * more, the first is the key, and the rest make one line of CSV as the value.
 * Rows are encoded as plain records; with a codec, each block of them is then taken apart into its four buffers. */
#include "engine/codec/hadoop.h"
#include "engine/codec/wire.h"
#include "engine/output/formats/typed.h"

enum { KEY, VALUE, SIDES };
#define LENGTHS_SIZE 8 /* before each record */

struct side {
    const struct writable *writable;
    uint32_t field, fields;
};

struct sequence_state {
    struct side sides[SIDES];
    char header[256]; /* with the sync marker at its end */
    size_t header_size;
};

static char *put_class(char *to, const char *package, const char *class)
{
    return stpcpy(stpcpy(wire_put_vint(to, (int64_t)(strlen(package) + strlen(class))), package), class);
}

static int sequence_open(struct writing *writing, struct error *err)
{
    struct sequence_state *state = writing->state;
    const struct schema *schema = writing->schema;
    uint32_t keys = schema->count > 1;
    state->sides[KEY] = (struct side){.fields = keys};
    state->sides[VALUE] = (struct side){.field = keys, .fields = schema->count - keys};
    char *to = stpcpy(state->header, HADOOP_MAGIC);
    for (struct side *side = state->sides; side < state->sides + SIDES; side++) {
        struct type type = {.kind = side->fields ? TYPE_TEXT : TYPE_EMPTY};
        side->writable = writable_for(side->fields == 1 ? &schema->columns[side->field].type : &type);
        to = put_class(to, HADOOP_WRITABLE_PACKAGE, side->writable->class);
    }
    for (uint32_t i = keys; state->sides[VALUE].fields > 1 && i < schema->count; i++)
        if (schema->columns[i].type.flavor == FLAVOR_BINARY)
            return error_set(err, EINVAL, "binary column '%s' must be a SequenceFile's whole key or value",
                             schema->columns[i].name);
    size_t codec = 0;
    while (hadoop_codecs[codec] != writing->options->codec)
        codec++;
    to = (char *)memset(to, codec > 0, 2) + 2; /* compressed, and in blocks */
    if (codec)
        to = put_class(to, HADOOP_CODEC_PACKAGE, hadoop_codec_classes[codec]);
    to = wire_put_big_endian(to, 0, 4); /* no metadata */
    typed_sync_marker(to, (struct span){state->header, (size_t)(to - state->header)});
    state->header_size = (size_t)(to - state->header) + WIRE_SYNC_SIZE;
    return 0;
}

static int sequence_begin(const struct writing *writing, bool, struct encoded *out, struct error *err)
{
    const struct sequence_state *state = writing->state;
    return buffer_append(&out->bytes, &writing->run->memory, state->header, state->header_size, err);
}

/* Returns the end, or nullptr if the Writable cannot hold the cell. Null text or bytes are written as empty. */
static char *put_side(char *to, const struct side *side, const struct schema *schema, const struct chunk *chunk,
                      uint32_t row, char *scratch)
{
    const struct writable *writable = side->writable;
    if (!side->fields)
        return to;
    struct span cell = chunk_cells(chunk, row, side->field, side->fields);
    const struct type *type = &schema->columns[side->field].type;
    int64_t integer;
    uint64_t bits;
    bool truth;
    switch (writable->form) {
    case FORM_NULL:
        return cell.size ? nullptr : to;
    case FORM_BOOLEAN:
        return typed_boolean(cell, &truth) ? wire_put_big_endian(to, truth, 1) : nullptr;
    case FORM_INTEGER:
        return typed_integer(cell, type, writable->size, &integer)
                   ? wire_put_big_endian(to, (uint64_t)integer, writable->size)
                   : nullptr;
    case FORM_REAL:
        return typed_real(cell, type, writable->size, &bits) ? wire_put_big_endian(to, bits, writable->size) : nullptr;
    default:
        cell = side->fields == 1 ? cell_decode(cell, scratch) : cell;
        to = writable->form == FORM_BYTES ? wire_put_big_endian(to, cell.size, 4)
                                          : wire_put_vint(to, (int64_t)cell.size);
        return copy_over(to, cell.data, cell.size);
    }
}

static int sequence_encode(const struct writing *writing, struct chunk *chunk, struct encoded *out, struct error *err)
{
    const struct sequence_state *state = writing->state;
    size_t bound = chunk->size + (size_t)chunk->rows * (LENGTHS_SIZE + SIDES * WIRE_INTEGER_MAX);
    if (typed_prepare(chunk, out, err) < 0 || buffer_reserve(&out->bytes, &writing->run->memory, bound, err) < 0)
        return -1;
    char *record = out->bytes.data;
    for (uint32_t row = 0; row < chunk->rows; row++) {
        char *key = record + LENGTHS_SIZE, *ends[SIDES];
        for (int i = KEY; i < SIDES; i++) {
            const struct side *side = &state->sides[i];
            if (!(ends[i] = put_side(i == KEY ? key : ends[KEY], side, writing->schema, chunk, row, out->scratch.data)))
                return typed_refuse(writing, chunk, row, side->field, side->writable->class, err);
        }
        wire_put_big_endian(wire_put_big_endian(record, (uint64_t)(ends[VALUE] - key), 4), (uint64_t)(ends[KEY] - key),
                            4);
        record = ends[VALUE];
        ((uint32_t *)out->row_ends.data)[row] = (uint32_t)(record - out->bytes.data);
    }
    out->bytes.size = (size_t)(record - out->bytes.data);
    return 0;
}

/* Writes the records' keys or values, or the lengths of those, in fewer bytes than the records take.
 * Returns the end. */
static char *gather(char *to, struct span records, int side, bool lengths)
{
    for (struct wire wire = wire_of(records); wire_left(&wire);) {
        int64_t size = wire_big_endian(&wire, 4), key_size = wire_big_endian(&wire, 4);
        struct span key = wire_bytes(&wire, key_size), value = wire_bytes(&wire, size - key_size);
        struct span chosen = side == KEY ? key : value;
        to = lengths ? wire_put_vint(to, (int64_t)chosen.size) : copy_over(to, chosen.data, chosen.size);
    }
    return to;
}

/* Adds one of a block's buffers, after its compressed length. */
static int add_buffer(struct block_coder *coder, struct span bytes, struct buffer *to, struct error *err)
{
    size_t start = to->size;
    if (hadoop_compress(coder, bytes, to, err) < 0 || buffer_reserve(to, coder->account, WIRE_INTEGER_MAX, err) < 0)
        return -1;
    char length[WIRE_INTEGER_MAX];
    size_t size = (size_t)(wire_put_vint(length, (int64_t)(to->size - start)) - length);
    memmove(to->data + start + size, to->data + start, to->size - start);
    memcpy(to->data + start, length, size);
    to->size += size;
    return 0;
}

static int sequence_frame(const struct writing *writing, struct span rows, uint64_t count, struct block_coder *coder,
                          struct buffer *scratch, struct buffer *to, struct error *err)
{
    const struct sequence_state *state = writing->state;
    char start[4 + WIRE_SYNC_SIZE + WIRE_INTEGER_MAX];
    char *end = wire_put_big_endian(start, (uint64_t)HADOOP_SYNC_ESCAPE, 4);
    end = mempcpy(end, state->header + state->header_size - WIRE_SYNC_SIZE, WIRE_SYNC_SIZE);
    if (coder->codec != BLOCK_STORED)
        end = wire_put_vint(end, (int64_t)count);
    if (buffer_append(to, coder->account, start, (size_t)(end - start), err) < 0)
        return -1;
    if (coder->codec == BLOCK_STORED)
        return buffer_append(to, coder->account, rows.data, rows.size, err);
    if (buffer_reserve(scratch, coder->account, rows.size, err) < 0)
        return -1;
    for (int buffer = 0; buffer < 2 * SIDES; buffer++) {
        end = gather(scratch->data, rows, buffer / 2, buffer % 2 == 0);
        if (add_buffer(coder, (struct span){scratch->data, (size_t)(end - scratch->data)}, to, err) < 0)
            return -1;
    }
    return 0;
}

/* Only a declared type, or none at all, makes a column anything but Text. */
static enum use sequence_use(const struct type *type)
{
    return writable_for(type)->form == FORM_TEXT ? USE_TEXT : USE_EQUALITY;
}

const struct writer sequencefile_writer = {
    .extension = ".seq",
    .options = (const char *const[]){"codec", nullptr},
    .codec_names = hadoop_codec_names,
    .codecs = hadoop_codecs,
    .state_size = sizeof(struct sequence_state),
    .use = sequence_use,
    .open = sequence_open,
    .begin = sequence_begin,
    .encode = sequence_encode,
    .frame = sequence_frame,
};
