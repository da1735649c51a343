/* Avro object container files: one record for each row, in which every field may be null.
 * A column gets the narrowest Avro type that holds all of its values without changing any. */

#include <stdlib.h>

#include "engine/base/options.h"
#include "engine/codec/avro.h"
#include "engine/codec/wire.h"
#include "engine/output/formats/typed.h"
#include "engine/value/date.h"
#include "engine/value/spelling.h"

enum form {
    AS_STRING,
    AS_BYTES,
    AS_BOOLEAN,
    AS_INT,
    AS_LONG,
    AS_FLOAT,
    AS_DOUBLE,
    AS_DOUBLE_OR_STRING, /* a string for each number that a double would change */
    AS_DECIMAL,
    AS_DATE,
    AS_INSTANT,
    AS_LOCAL,
};

static const struct {
    const char *type, *logical;
} forms[] = {
    [AS_STRING] = {"string", nullptr},
    [AS_BYTES] = {"bytes", nullptr},
    [AS_BOOLEAN] = {"boolean", nullptr},
    [AS_INT] = {"int", nullptr},
    [AS_LONG] = {"long", nullptr},
    [AS_FLOAT] = {"float", nullptr},
    [AS_DOUBLE] = {"double", nullptr},
    [AS_DOUBLE_OR_STRING] = {"double", nullptr},
    [AS_DECIMAL] = {"bytes", "decimal"},
    [AS_DATE] = {"int", "date"},
    [AS_INSTANT] = {"long", "timestamp-micros"},
    [AS_LOCAL] = {"long", "local-timestamp-micros"},
};

/* The zig-zag indexes of a field's branches. */
enum { BRANCH_NULL = 0, BRANCH_VALUE = 2, BRANCH_STRING = 4 };

struct field {
    enum form form;
    int precision, scale;
    const struct type *type;
};

struct avro_state {
    struct field *fields;
    size_t fixed_size; /* the most that a row takes besides its cells' text */
    struct span schema;
    char sync[WIRE_SYNC_SIZE];
};

static bool is_declared_decimal(struct field *field)
{
    const char *declared = field->type->declared;
    struct spelling rest = {declared, declared + strlen(declared)};
    if (!spelling_take_text(&rest, "NUMERIC(") || !spelling_take_integer(&rest, 9, &field->precision))
        return false;
    if (spelling_take(&rest, ','))
        spelling_take_integer(&rest, 9, &field->scale);
    return spelling_take(&rest, ')') && field->precision && field->precision <= AVRO_DECIMAL_DIGITS &&
           field->scale <= field->precision;
}

static enum form choose_form(struct field *field)
{
    const struct type *type = field->type;
    if ((type->kind == TYPE_INTEGER || type->kind == TYPE_NUMBER) && is_declared_decimal(field))
        return AS_DECIMAL;
    switch (type->kind) {
    case TYPE_INTEGER:
        return strcmp(type->declared, "INTEGER") == 0 || strcmp(type->declared, "SMALLINT") == 0 ? AS_INT : AS_LONG;
    case TYPE_NUMBER:
        if (strcmp(type->declared, "REAL") == 0)
            return AS_FLOAT;
        return type->long_digits && strcmp(type->declared, "DOUBLE PRECISION") != 0 ? AS_DOUBLE_OR_STRING : AS_DOUBLE;
    case TYPE_DATE:
        if (type->ambiguous || type->long_digits)
            return AS_STRING;
        return type->has_zone ? AS_INSTANT : type->has_time ? AS_LOCAL : AS_DATE;
    default:
        return type->flavor == FLAVOR_BINARY ? AS_BYTES : type->flavor == FLAVOR_BOOLEAN ? AS_BOOLEAN : AS_STRING;
    }
}

/* Names are letters, digits and underscores, and do not start with a digit. */
static const char *clean_name(const char *name, struct arena *arena, struct error *err)
{
    char *clean = arena_alloc(arena, strlen(name) + 2, err), *to = clean;
    if (clean && (!*name || is_digit(*name)))
        *to++ = '_';
    for (; clean && *name; name++)
        if ((*name & 0xc0) != 0x80) /* one for each character */
            *to++ = is_letter(*name) || is_digit(*name) ? *name : '_';
    return clean;
}

static json_t *describe_field(const struct field *field, const char *name, const char *column_name)
{
    const char *base = forms[field->form].type, *logical = forms[field->form].logical;
    json_t *type = !logical                    ? json_string(base)
                   : field->form == AS_DECIMAL ? json_pack("{s:s, s:s, s:i, s:i}", "type", base, "logicalType", logical,
                                                           "precision", field->precision, "scale", field->scale)
                                               : json_pack("{s:s, s:s}", "type", base, "logicalType", logical);
    return json_pack("{s:s, s:[s, o, s*], s:n, s:o*, s:o*}", "name", name, "type", "null", type,
                     field->form == AS_DOUBLE_OR_STRING ? "string" : nullptr, "default", AVRO_COLUMN_NAME,
                     strcmp(name, column_name) != 0 ? json_text(span_of(column_name)) : nullptr, AVRO_HOLDS_JSON,
                     field->type->flavor == FLAVOR_JSON ? json_true() : nullptr);
}

static int list_fields(struct writing *writing, json_t *list, struct error *err)
{
    struct avro_state *state = writing->state;
    struct schema distinct = {};
    for (uint32_t i = 0; i < writing->schema->count; i++) {
        const struct column *column = &writing->schema->columns[i];
        struct field *field = &state->fields[i];
        field->type = &column->type;
        field->form = choose_form(field);
        state->fixed_size += 1 + WIRE_INTEGER_MAX + (field->form == AS_DECIMAL ? AVRO_DECIMAL_BYTES : 0);
        struct column clean = {.name = clean_name(column->name, writing->arena, err)};
        if (!clean.name || schema_add(&distinct, writing->arena, &clean, err) < 0)
            return -1;
        if (json_array_append_new(list, describe_field(field, distinct.columns[i].name, column->name)) < 0)
            return error_no_memory(err);
    }
    return 0;
}

static int avro_open(struct writing *writing, struct error *err)
{
    struct avro_state *state = writing->state;
    if (!writing->schema->count)
        return error_set(err, EINVAL, "a view with no columns cannot be written as Avro");
    if (!(state->fields = arena_array(writing->arena, struct field, writing->schema->count, err)))
        return -1;
    json_t *record = json_pack("{s:s, s:s, s:[]}", "type", "record", "name", "Row", "fields");
    int status = record ? list_fields(writing, json_object_get(record, "fields"), err) : error_no_memory(err);
    char *text = status < 0 ? nullptr : json_dumps(record, JSON_COMPACT);
    json_decref(record);
    if (!text)
        return status < 0 ? -1 : error_no_memory(err);
    state->schema = span_of(text);
    typed_sync_marker(state->sync, state->schema);
    return arena_defer(writing->arena, free, text, err);
}

ALWAYS_INLINE char *put_bytes(char *to, struct span bytes)
{
    return mempcpy(wire_put_zigzag(to, (int64_t)bytes.size), bytes.data, bytes.size);
}

static int avro_begin(const struct writing *writing, bool, struct encoded *out, struct error *err)
{
    const struct avro_state *state = writing->state;
    size_t codec = 0;
    while (avro_codecs[codec] != writing->options->codec)
        codec++;
    if (buffer_reserve(&out->bytes, &writing->run->memory, state->schema.size + 128, err) < 0)
        return -1;
    char *to = wire_put_zigzag(stpcpy(out->bytes.data, AVRO_MAGIC), 2);
    to = put_bytes(put_bytes(to, span_of("avro.schema")), state->schema);
    to = put_bytes(put_bytes(to, span_of("avro.codec")), span_of(avro_codec_names[codec]));
    to = mempcpy(wire_put_zigzag(to, 0), state->sync, WIRE_SYNC_SIZE);
    out->bytes.size = (size_t)(to - out->bytes.data);
    return 0;
}

/* Each of these returns the value's end, or nullptr if the field cannot hold it. */

static char *put_decimal(char *to, struct span cell, const struct field *field)
{
    struct number number;
    char digits[AVRO_DECIMAL_DIGITS], bytes[AVRO_DECIMAL_BYTES];
    int count = number_parse(cell, field->type, &number)
                    ? number_to_scaled(&number, field->scale, digits, field->precision)
                    : -1;
    if (count < 0)
        return nullptr;
    char *end = avro_decimal_pack(bytes, (struct span){digits, (size_t)count}, number.negative);
    return put_bytes(to, (struct span){bytes, (size_t)(end - bytes)});
}

static char *put_date(char *to, struct span cell, const struct field *field)
{
    struct date date;
    if (!date_parse(cell, field->type, &date) || (field->form == AS_DATE ? date.has_time : date.nanos % 1000))
        return nullptr;
    return wire_put_zigzag(to, field->form == AS_DATE ? date.seconds / DAY_SECONDS
                                                      : date.seconds * 1000000 + date.nanos / 1000);
}

static char *put_real(char *to, struct span cell, const struct field *field)
{
    unsigned size = field->form == AS_FLOAT ? sizeof(float) : sizeof(double);
    uint64_t bits;
    if (typed_real(cell, field->type, size, &bits))
        return mempcpy(to, &bits, size);
    struct number number;
    if (field->form != AS_DOUBLE_OR_STRING || !number_parse(cell, field->type, &number))
        return nullptr;
    to[-1] = BRANCH_STRING;
    char *text = to + WIRE_INTEGER_MAX;
    size_t length = (size_t)(number_print(text, &number) - text);
    return (char *)memmove(wire_put_zigzag(to, (int64_t)length), text, length) + length;
}

ALWAYS_INLINE char *put_value(char *to, struct span cell, const struct field *field, char *scratch)
{
    int64_t integer;
    bool truth;
    switch (field->form) {
    case AS_STRING:
    case AS_BYTES:
        cell = cell_decode(cell, scratch);
        return copy_over(wire_put_zigzag(to, (int64_t)cell.size), cell.data, cell.size);
    case AS_BOOLEAN:
        return typed_boolean(cell, &truth) ? wire_put_big_endian(to, truth, 1) : nullptr;
    case AS_INT:
    case AS_LONG:
        return typed_integer(cell, field->type, field->form == AS_INT ? 4 : 8, &integer) ? wire_put_zigzag(to, integer)
                                                                                         : nullptr;
    case AS_DECIMAL:
        return put_decimal(to, cell, field);
    case AS_DATE:
    case AS_INSTANT:
    case AS_LOCAL:
        return put_date(to, cell, field);
    default:
        return put_real(to, cell, field);
    }
}

static int avro_encode(const struct writing *writing, struct chunk *chunk, struct encoded *out, struct error *err)
{
    const struct avro_state *state = writing->state;
    if (typed_prepare(chunk, out, err) < 0)
        return -1;
    for (uint32_t row = 0; row < chunk->rows; row++) {
        size_t bound = state->fixed_size + chunk_cells(chunk, row, 0, chunk->width).size;
        if (buffer_reserve(&out->bytes, &writing->run->memory, bound, err) < 0)
            return -1;
        char *to = out->bytes.data + out->bytes.size;
        for (uint32_t i = 0; i < chunk->width; i++) {
            const struct field *field = &state->fields[i];
            struct span cell = chunk_cell(chunk, row, i);
            bool null = typed_is_null(cell, field->type);
            *to++ = null ? BRANCH_NULL : BRANCH_VALUE;
            if (!null && !(to = put_value(to, cell, field, out->scratch.data)))
                return typed_refuse(writing, chunk, row, i,
                                    forms[field->form].logical ? forms[field->form].logical : forms[field->form].type,
                                    err);
        }
        out->bytes.size = (size_t)(to - out->bytes.data);
        ((uint32_t *)out->row_ends.data)[row] = (uint32_t)out->bytes.size;
    }
    return 0;
}

static int avro_frame(const struct writing *writing, struct span rows, uint64_t count, struct block_coder *coder,
                      struct buffer *scratch, struct buffer *to, struct error *err)
{
    const struct avro_state *state = writing->state;
    if (coder->codec != BLOCK_STORED) {
        if (avro_compress(coder, rows, scratch, err) < 0)
            return -1;
        rows = (struct span){scratch->data, scratch->size};
    }
    if (buffer_reserve(to, coder->account, rows.size + 2 * WIRE_INTEGER_MAX + WIRE_SYNC_SIZE, err) < 0)
        return -1;
    char *end = put_bytes(wire_put_zigzag(to->data + to->size, (int64_t)count), rows);
    to->size = (size_t)((char *)mempcpy(end, state->sync, WIRE_SYNC_SIZE) - to->data);
    return 0;
}

const struct writer avro_writer = {
    .extension = ".avro",
    .options = (const char *const[]){"codec", nullptr},
    .codec_names = avro_codec_names,
    .codecs = avro_codecs,
    .state_size = sizeof(struct avro_state),
    .use = writer_use_numbers,
    .open = avro_open,
    .begin = avro_begin,
    .encode = avro_encode,
    .frame = avro_frame,
};
