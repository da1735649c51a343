/* JSON Lines, and JSON as an array with one object on each line. Each column's key is spelt once, beforehand, and a
 * chunk that needs no escapes has its cells copied whole. */
#include "engine/codec/json_string.h"
#include "engine/output/formats/text_kernel.h"
#include "engine/output/writer.h"
#include "engine/value/judge.h"
#include "engine/value/number.h"

enum spelling { AS_STRING, AS_PLAIN_NUMBER, AS_NUMBER, AS_DATE, AS_BOOLEAN, AS_JSON };

struct member {
    struct span key; /* with the comma or brace before it and the colon after; it has slack */
    enum spelling spelling;
    const struct type *type;
};

struct json_state {
    struct member *members;
    struct span row_start, row_end;
    size_t fixed_size; /* the most that a row takes besides its cells' text */
};

static enum spelling spelling_for(const struct type *type)
{
    if (type->kind == TYPE_INTEGER || type->kind == TYPE_NUMBER)
        return type->plain ? AS_PLAIN_NUMBER : AS_NUMBER;
    if (type->kind == TYPE_DATE && !type->plain)
        return AS_DATE;
    return type->flavor == FLAVOR_JSON ? AS_JSON : type->flavor == FLAVOR_BOOLEAN ? AS_BOOLEAN : AS_STRING;
}

static int json_open(struct writing *writing, struct error *err)
{
    struct json_state *state = writing->state;
    const struct schema *schema = writing->schema;
    bool array = writing->options->writer->ending;
    state->row_start = span_of(array ? ",\n" : "");
    state->row_end = span_of(array ? "}" : writing->options->crlf ? "}\r\n" : "}\n");
    state->fixed_size = 8;
    if (!(state->members = arena_array(writing->arena, struct member, schema->count + 1, err)))
        return -1;
    struct schema distinct = {}; /* a SQL result may repeat a name, and readers keep only one of two equal keys */
    for (uint32_t i = 0; i < schema->count; i++) {
        if (schema_add(&distinct, writing->arena, &schema->columns[i], err) < 0)
            return -1;
        struct span name = span_of(distinct.columns[i].name);
        char *key = arena_alloc(writing->arena, JSON_STRING_BOUND(name.size) + 2 + MEMORY_SLACK, err);
        if (!key)
            return -1;
        key[0] = i ? ',' : '{';
        char *end = json_string_put(key + 1, name);
        *end++ = ':';
        const struct type *type = &schema->columns[i].type;
        state->members[i] = (struct member){{key, (size_t)(end - key)}, spelling_for(type), type};
        state->fixed_size += (size_t)(end - key) + sizeof "null";
    }
    return 0;
}

/* Whether a number's cell is JSON as it stands, and means the same there. */
static bool is_json_number(struct span cell, const struct number *number)
{
    const char *whole = cell.data + (cell.data[0] == '-'), *after = number->whole.data + number->whole.size;
    if (number->whole.data != whole || !number->whole.size || (number->whole.size > 1 && *whole == '0') ||
        (*after == '.' && !number->fraction.size))
        return false;
    for (const char *at = whole; at < cell.data + cell.size; at++)
        if ((at < after && (*at < '0' || *at > '9')) || *at <= ' ' || (unsigned char)*at > 0x7f)
            return false;
    return true;
}

/* JSON text has line ends only between its tokens, where a space does as well. */
static char *put_one_line(char *to, struct span json)
{
    for (size_t i = 0; i < json.size; i++)
        *to++ = json.data[i] == '\n' || json.data[i] == '\r' ? ' ' : json.data[i];
    return to;
}

/* Writes any cell that is not empty. Whatever does not fit its column's type becomes a string. */
static char *put_value(char *to, struct span cell, const struct member *member, char *scratch)
{
    struct number number;
    if (member->spelling == AS_NUMBER && number_parse(cell, member->type, &number))
        return is_json_number(cell, &number) ? copy_over(to, cell.data, cell.size) : number_print(to, &number);
    if ((member->spelling == AS_NUMBER || member->spelling == AS_DATE) && judge_is_null_marker(cell))
        return mempcpy(to, "null", 4);
    struct span value = cell_decode(cell, scratch);
    if (member->spelling == AS_JSON && value.size)
        return put_one_line(to, value);
    if (member->spelling == AS_BOOLEAN && (span_equal(value, span_of("true")) || span_equal(value, span_of("false"))))
        return copy_over(to, value.data, value.size);
    return json_string_put(to, value);
}

static int json_encode(const struct writing *writing, struct chunk *chunk, struct encoded *out, struct error *err)
{
    const struct json_state state = *(struct json_state *)writing->state;
    struct account *account = &writing->run->memory;
    const uint32_t count = writing->schema->count;
    if (chunk_index(chunk, err) < 0 || buffer_reserve(&out->scratch, account, chunk->size, err) < 0)
        return -1;
    const bool clean = !SIMD_CALL(text_needs_escapes)(chunk->text, chunk->size);
    const char *text = chunk->text;
    char row_start[4] = {}, row_end[4] = {};
    memcpy(row_start, state.row_start.data, state.row_start.size);
    memcpy(row_end, state.row_end.data, state.row_end.size);
    for (uint32_t row = 0; row < chunk->rows; row++) {
        const uint32_t *bounds = chunk->bounds + (size_t)row * chunk->width;
        size_t size = bounds[chunk->width] - bounds[0];
        if (buffer_reserve(&out->bytes, account, state.fixed_size + (clean ? 2 * size : JSON_STRING_BOUND(size)), err) <
            0)
            return -1;
        char *to = (char *)memcpy(out->bytes.data + out->bytes.size, row_start, 4) + state.row_start.size;
        *to = '{';
        to += !count;
        for (const struct member *member = state.members; member < state.members + count; member++, bounds++) {
            struct span cell = {text + bounds[0], bounds[1] - bounds[0] - 1};
            to = copy_over(to, member->key.data, member->key.size);
            if (!cell.size) {
                to = mempcpy(to, "null", 4);
            } else if (member->spelling == AS_PLAIN_NUMBER) {
                to = copy_over(to, cell.data, cell.size);
            } else if (member->spelling == AS_STRING && clean && cell.data[0] != '"') {
                *to = '"';
                to = copy_over(to + 1, cell.data, cell.size);
                *to++ = '"';
            } else {
                to = put_value(to, cell, member, out->scratch.data);
            }
        }
        out->bytes.size = (size_t)((char *)memcpy(to, row_end, 4) + state.row_end.size - out->bytes.data);
    }
    return 0;
}

static int json_begin(const struct writing *writing, bool, struct encoded *out, struct error *err)
{
    return buffer_append(&out->bytes, &writing->run->memory, "[", 1, err);
}

static const char *const line_options[] = {"crlf", nullptr};

#define JSON_WRITER(its_extension)                                                                                  \
    .extension = (its_extension), .text = true, .state_size = sizeof(struct json_state), .use = writer_use_numbers, \
    .open = json_open, .encode = json_encode

const struct writer jsonl_writer = {JSON_WRITER(".jsonl"), .options = line_options, .cuts = CUTS_AT_LINES};
const struct writer ndjson_writer = {JSON_WRITER(".ndjson"), .options = line_options, .cuts = CUTS_AT_LINES};
const struct writer json_writer = {JSON_WRITER(".json"), .begin = json_begin, .joint_size = 1, .ending = "\n]\n"};
