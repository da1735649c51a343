/* A scalar has one text, which becomes a cell by itself, or a JSON value inside an array, map or record. */
#include "engine/input/formats/avro_value.h"

#include "engine/codec/avro.h"
#include "engine/codec/json_scan.h"
#include "engine/codec/json_string.h"
#include "engine/input/hex.h"
#include "engine/value/date.h"
#include "engine/value/number.h"

#define SCALAR_TEXT_MAX AVRO_DECIMAL_TEXT

struct scalar {
    enum { SCALAR_NULL, SCALAR_BARE, SCALAR_STRING, SCALAR_UNCHECKED_STRING, SCALAR_BINARY } form;
    struct span text;
};

/* The member that the next index picks, or nullptr once the wire is broken. */
ALWAYS_INLINE const struct avro_member *pick(struct wire *wire, const struct avro_type *type)
{
    uint64_t index = (uint64_t)wire_zigzag(wire);
    if (likely(index < type->count))
        return &type->members[index];
    wire_break(wire);
    return nullptr;
}

ALWAYS_INLINE const struct avro_type *resolve_union(struct wire *wire, const struct avro_type *type)
{
    static const struct avro_type null = {.kind = AVRO_NULL};
    if (type->kind != AVRO_UNION)
        return type;
    const struct avro_member *branch = pick(wire, type);
    return branch ? branch->type : &null;
}

/* Decimals are written three at a time, and only as far as they are needed. */
static char *print_moment(struct avro_decoder *decoder, char *to, const struct avro_type *type, int64_t value)
{
    int64_t unit = type->scale == 0 ? 1 : type->scale == 3 ? 1000 : type->scale == 6 ? 1000000 : 1000000000;
    int64_t rest = value % unit;
    struct date date = {.seconds = value / unit - (rest < 0),
                        .nanos = (uint32_t)((rest < 0 ? rest + unit : rest) * (1000000000 / unit)),
                        .has_time = type->logical != LOGICAL_DATE,
                        .has_zone = type->logical == LOGICAL_INSTANT};
    date.fraction_digits = !date.nanos ? 0 : date.nanos % 1000000 == 0 ? 3 : date.nanos % 1000 == 0 ? 6 : 9;
    if (type->logical == LOGICAL_DATE)
        date.seconds = (int64_t)(int32_t)value * DAY_SECONDS;
    if (type->logical == LOGICAL_TIME && date.seconds >= 0 && date.seconds <= DAY_SECONDS)
        return time_print(to, (uint32_t)date.seconds, date.nanos, date.fraction_digits);
    if (type->logical != LOGICAL_TIME && date.seconds >= DATE_FIRST_SECOND && date.seconds < DATE_END_SECOND)
        return date_print(to, &date);
    decoder->bad_value = "a date or time is out of range";
    return to;
}

static char *print_uuid(char *to, struct span bytes)
{
    for (size_t i = 0; i < bytes.size; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10)
            *to++ = '-';
        to = hex_print(to, (uint8_t)bytes.data[i]);
    }
    return to;
}

static struct scalar written(int form, const char *start, const char *end)
{
    return (struct scalar){form, {start, (size_t)(end - start)}};
}

static struct scalar read_bytes(struct avro_decoder *decoder, const struct avro_type *type, char *room)
{
    struct span bytes = wire_bytes(&decoder->wire, type->kind == AVRO_FIXED ? type->size : wire_zigzag(&decoder->wire));
    if (type->logical == LOGICAL_UUID)
        return written(SCALAR_STRING, room, print_uuid(room, bytes));
    if (type->logical != LOGICAL_DECIMAL)
        return (struct scalar){SCALAR_BINARY, bytes};
    if (bytes.size <= AVRO_DECIMAL_BYTES)
        return written(SCALAR_BARE, room, avro_decimal_print(room, bytes, type->scale));
    decoder->bad_value = "a decimal has more than 1,000 digits";
    return (struct scalar){};
}

static struct scalar read_real(struct wire *wire, const struct avro_type *type, char *room)
{
    union {
        double wide;
        float narrow;
    } value = {};
    struct span bytes = wire_bytes(wire, type->kind == AVRO_FLOAT ? sizeof value.narrow : sizeof value.wide);
    memcpy(&value, bytes.data, bytes.size);
    char *end = type->kind == AVRO_FLOAT ? float_print(room, value.narrow) : double_print(room, value.wide);
    return written(end[-1] > '9' ? SCALAR_STRING : SCALAR_BARE, room, end); /* JSON has no NaN or Infinity */
}

/* A text that is not in the file or the schema is written in `room`, which has SCALAR_TEXT_MAX bytes. */
ALWAYS_INLINE struct scalar read_scalar(struct avro_decoder *decoder, const struct avro_type *type, char *room)
{
    struct wire *wire = &decoder->wire;
    switch (type->kind) {
    case AVRO_BOOLEAN:
        return written(SCALAR_BARE, room, stpcpy(room, wire_big_endian(wire, 1) ? "true" : "false"));
    case AVRO_INT:
    case AVRO_LONG: {
        int64_t value = wire_zigzag(wire);
        if (type->kind == AVRO_INT && value != (int32_t)value)
            wire_break(wire);
        return type->logical ? written(SCALAR_STRING, room, print_moment(decoder, room, type, value))
                             : written(SCALAR_BARE, room, integer_print(room, value));
    }
    case AVRO_FLOAT:
    case AVRO_DOUBLE:
        return read_real(wire, type, room);
    case AVRO_STRING:
        return (struct scalar){SCALAR_UNCHECKED_STRING, wire_bytes(wire, wire_zigzag(wire))};
    case AVRO_ENUM: {
        const struct avro_member *symbol = pick(wire, type);
        return symbol ? (struct scalar){SCALAR_STRING, symbol->name} : (struct scalar){};
    }
    case AVRO_BYTES:
    case AVRO_FIXED:
        return read_bytes(decoder, type, room);
    default:
        return (struct scalar){};
    }
}

static int add_text(struct avro_decoder *decoder, const char *text, struct error *err)
{
    return buffer_append(&decoder->json, decoder->account, text, strlen(text), err);
}

static int add_scalar(struct avro_decoder *decoder, struct scalar scalar, struct error *err)
{
    struct buffer *json = &decoder->json;
    if (scalar.form == SCALAR_NULL)
        return add_text(decoder, "null", err);
    if (scalar.form == SCALAR_BARE)
        return buffer_append(json, decoder->account, scalar.text.data, scalar.text.size, err);
    if (scalar.form == SCALAR_UNCHECKED_STRING && !utf8_valid(scalar.text))
        decoder->bad_value = "a string is not UTF-8";
    if (buffer_reserve(json, decoder->account, JSON_STRING_BOUND(scalar.text.size + 1), err) < 0)
        return -1;
    char *to = json->data + json->size;
    if (scalar.form == SCALAR_BINARY && hex_is_needed(scalar.text)) {
        to = stpcpy(to, "\"\\\\x");
        for (size_t i = 0; i < scalar.text.size; i++)
            to = hex_print(to, (uint8_t)scalar.text.data[i]);
        *to++ = '"';
    } else {
        to = json_string_put(to, scalar.text);
    }
    json->size = (size_t)(to - json->data);
    return 0;
}

static int add_json(struct avro_decoder *decoder, const struct avro_type *type, unsigned depth, struct error *err);

/* An item of an array, or with a key a member of an object. */
static int add_item(struct avro_decoder *decoder, bool first, const struct scalar *key, const struct avro_type *type,
                    unsigned depth, struct error *err)
{
    if ((!first && add_text(decoder, ",", err) < 0) ||
        (key && (add_scalar(decoder, *key, err) < 0 || add_text(decoder, ":", err) < 0)))
        return -1;
    return add_json(decoder, type, depth + 1, err);
}

static int add_runs(struct avro_decoder *decoder, const struct avro_type *type, unsigned depth, struct error *err)
{
    struct wire *wire = &decoder->wire;
    bool first = true;
    for (uint64_t count; (count = avro_run_count(wire));) {
        for (; count && !wire->broken; count--, first = false) {
            struct scalar key = {.form = SCALAR_UNCHECKED_STRING};
            if (type->kind == AVRO_MAP)
                key.text = wire_bytes(wire, wire_zigzag(wire));
            if (add_item(decoder, first, type->kind == AVRO_MAP ? &key : nullptr, type->members->type, depth, err) < 0)
                return -1;
        }
    }
    return 0;
}

/* Apart from add_json, so that its room is not on the stack at every level. */
[[gnu::noinline]] static int add_next_scalar(struct avro_decoder *decoder, const struct avro_type *type,
                                             struct error *err)
{
    char room[SCALAR_TEXT_MAX];
    return add_scalar(decoder, read_scalar(decoder, type, room), err);
}

static int add_json(struct avro_decoder *decoder, const struct avro_type *type, unsigned depth, struct error *err)
{
    if (!decoder->steps_left-- || decoder->json.size > memory_record_limit(decoder->account->budget))
        return error_set(err, EFBIG, "a nested value is past the record limit of 64 MiB or an eighth of `memory`");
    type = resolve_union(&decoder->wire, type);
    if (!avro_is_nested(type))
        return add_next_scalar(decoder, type, err);
    if (depth >= JSON_MAX_DEPTH)
        return error_set(err, EFBIG, "a value is nested more than 512 deep");
    int status = add_text(decoder, type->kind == AVRO_ARRAY ? "[" : "{", err);
    if (status == 0 && type->kind != AVRO_RECORD)
        status = add_runs(decoder, type, depth, err);
    for (size_t i = 0; status == 0 && type->kind == AVRO_RECORD && i < type->count && !decoder->wire.broken; i++)
        status = add_item(decoder, i == 0, &(struct scalar){SCALAR_STRING, type->members[i].name},
                          type->members[i].type, depth, err);
    return status < 0 ? -1 : add_text(decoder, type->kind == AVRO_ARRAY ? "]" : "}", err);
}

/* JSON output takes such text as it is, so the schema's word for it is not enough. */
static int check_json(struct avro_decoder *decoder, struct span text, struct error *err)
{
    struct buffer *json = &decoder->json;
    json->size = 0;
    if (buffer_append(json, decoder->account, text.data, text.size, err) < 0)
        return -1;
    json->data[json->size] = '\0';
    struct json_scan scan = {.multiline = true};
    const char *end = json_scan_value(&scan, json_scan_space(&scan, json->data), 1, &(struct json_token){});
    if (!end || json_scan_space(&scan, end) != json->data + json->size)
        decoder->bad_value = "a string is not the JSON that the schema says it is";
    return 0;
}

/* Makes room for one more scalar in a row that has been written up to `to`, and returns where that now is. */
ALWAYS_INLINE char *make_room(struct chunk *chunk, const char *to, size_t extra, struct error *err)
{
    if (likely(extra < (size_t)(chunk->store.data + chunk->store.capacity - to)))
        return (char *)to;
    size_t size = chunk->size;
    chunk->size = (size_t)(to - chunk->text);
    char *moved = chunk_reserve(chunk, extra, err);
    chunk->size = size;
    return moved;
}

ALWAYS_INLINE char *put_column(struct avro_decoder *decoder, const struct avro_column *column, bool wanted,
                               struct chunk *chunk, char *to, struct error *err)
{
    const struct avro_type *type = resolve_union(&decoder->wire, column->type);
    struct scalar scalar;
    if (unlikely(column->as_json) && type->kind != AVRO_NULL) {
        decoder->json.size = 0;
        if (add_json(decoder, type, 1, err) < 0)
            return nullptr;
        scalar = (struct scalar){SCALAR_STRING, {decoder->json.data, decoder->json.size}};
    } else {
        scalar = read_scalar(decoder, type, to);
    }
    if (unlikely(column->holds_json) && scalar.form != SCALAR_NULL && check_json(decoder, scalar.text, err) < 0)
        return nullptr;
    if (scalar.text.data == to) /* numbers, dates and the like need no quotes */
        return to + scalar.text.size;
    if (scalar.form == SCALAR_NULL || (!wanted && scalar.form != SCALAR_UNCHECKED_STRING))
        return to;
    if (!(to = make_room(chunk, to, CELL_BOUND(scalar.text.size) + 1, err)))
        return nullptr;
    char *end =
        scalar.form == SCALAR_UNCHECKED_STRING ? binary_put_text(to, scalar.text) : cell_encode(to, scalar.text);
    if (unlikely(!end))
        decoder->bad_value = "a string is not UTF-8";
    return end && wanted ? end : to;
}

char *avro_decode_row(struct avro_decoder *decoder, const struct avro_column *columns, uint32_t count,
                      const bool *wanted, struct chunk *chunk, struct error *err)
{
    char *to = chunk_reserve(chunk, 1, err);
    for (uint32_t i = 0; to && i < count; i++) {
        if (!(to = make_room(chunk, to, SCALAR_TEXT_MAX + 1, err)) ||
            !(to = put_column(decoder, &columns[i], wanted[i], chunk, to, err)))
            return nullptr;
        *to++ = ',';
    }
    if (to)
        (to += !count)[-1] = '\n';
    return to;
}
