/* Objects in one file mostly have the same keys, in the same order and with the same spacing. So the text before each
 * value is first compared with what stood in that place last time; only if it differs is the key parsed and looked up.
 * Values are noted by field as they are found, and the row is written once the object has proved valid. */
#include "engine/input/formats/json_kernel.h"

#include "engine/codec/json_string.h"
#include "engine/value/judge.h"

/* A lead holds no NUL, so it cannot match past the end of the text. */
ALWAYS_INLINE bool lead_matches(const struct json_lead *lead, const char *at)
{
    if (unlikely(!lead->size))
        return false;
    size_t done = 0;
    for (; done + 8 < lead->size; done += 8)
        if (load64(lead->text + done) != load64(at + done))
            return false;
    return (load64(lead->text + done) ^ load64(at + done)) << 8 * (done + 8 - lead->size) == 0;
}

/* A nested value's cell: its JSON without the space between tokens. */
static char *put_nested(char *to, struct span json)
{
    char *start = to;
    bool in_string = false, quote = false;
    *to++ = '"';
    for (size_t i = 0; i < json.size; i++) {
        char byte = json.data[i];
        if (byte == '\\') {
            *to++ = byte;
            byte = json.data[++i];
        } else {
            in_string ^= byte == '"';
        }
        *to = to[1] = byte;
        to += (in_string || (unsigned char)byte > ' ') + (byte == '"');
        quote |= byte == '"' || byte == ',';
    }
    *to = '"';
    return quote ? to + 1 : (char *)memmove(start, start + 1, (size_t)(to - start - 1)) + (to - start - 1);
}

/* Decodes the string past where its cell could reach. nullptr for half a surrogate pair. */
static char *put_escaped(char *to, struct span text)
{
    char *value = to + CELL_BOUND(text.size), *end = json_string_unescape(value, text);
    return end ? cell_encode(to, (struct span){value, (size_t)(end - value)}) : nullptr;
}

ALWAYS_INLINE char *put_token(char *to, const struct json_token *token, uint8_t *marks)
{
    struct span text = token->text;
    if (token->kind == TOKEN_NULL)
        return to;
    bool marker =
        token->kind == TOKEN_STRING && text.size <= 4 && (text.data[0] | 0x20) == 'n' && judge_is_null_marker(text);
    *marks |= marker ? JSON_MARK_NULL_MARKER : JSON_MARK(token->kind);
    if (unlikely(token->kind == TOKEN_NESTED))
        return put_nested(to, text);
    if (unlikely(token->escapes))
        return put_escaped(to, text);
    size_t quotes = token->commas || !text.size; /* those of the JSON string will do */
    return copy_over(to, text.data - quotes, text.size + 2 * quotes);
}

static int write_row(struct json_rows *rows, struct span object, struct error *err)
{
    struct chunk *chunk = rows->batch->chunk;
    const uint32_t count = rows->cursor->schema.count, number = rows->objects;
    const bool *wanted = rows->cursor->wanted;
    const struct json_member *members = rows->members;
    uint8_t *marks = rows->batch->marks;
    char *to = chunk_reserve(chunk, 3 * object.size + chunk->width, err);
    if (!to)
        return -1;
    for (uint32_t field = 0; field < count; field++) {
        const struct json_member *member = &members[field];
        if (member->object == number && wanted[field] && !(to = put_token(to, &member->token, &marks[field]))) {
            json_scan_fail(&rows->scan, member->token.text.data, "a string has half of a surrogate pair");
            return 0;
        }
        *to++ = ',';
    }
    to += !count;
    to[-1] = '\n';
    chunk->size = (size_t)(to - chunk->text);
    chunk->rows++;
    return 1;
}

/* Parses what leads to the next value, and remembers it. Returns as json_add_row does, but 2 at the object's end. */
static int learn_lead(struct json_rows *rows, struct json_lead *lead, const char **from, bool first, struct error *err)
{
    struct json_scan *scan = &rows->scan;
    const char *at = json_scan_space(scan, *from);
    if (*at == '}') {
        *from = at;
        return 2;
    }
    struct json_token key;
    if (!first && *at++ != ',')
        return json_scan_fail(scan, at - 1, "a comma or a closing brace is expected") != nullptr;
    if (!(at = json_scan_key(scan, at, &key)))
        return 0;
    int found = json_find_field(rows, &key, &lead->field, err);
    lead->text = *from;
    lead->size = found > 0 ? (uint32_t)(at - *from) : 0;
    *from = at;
    return found;
}

/* Python writes these although JSON has no such numbers, and pandas means a missing value by NaN. */
static const char *scan_nonfinite(const char *at, struct json_token *token)
{
    size_t sign = *at == '-', size = memcmp(at, "NaN", 3) == 0               ? 3
                                     : memcmp(at + sign, "Infinity", 8) == 0 ? sign + 8
                                                                             : 0;
    *token = (struct json_token){.text = {at, size}, .kind = size == 3 ? TOKEN_NULL : TOKEN_STRING};
    return size ? at + size : nullptr;
}

int SIMD_NAME(json_add_row)(struct json_rows *rows, const char **from, struct error *err)
{
    struct json_scan *scan = &rows->scan;
    const char *at = *from;
    if (*at != '{')
        return json_scan_fail(scan, at, "a row must be an object") != nullptr;
    const uint32_t number = ++rows->objects, unknown = rows->cursor->schema.count;
    struct json_lead *lead = rows->leads;
    for (at++; *at != '}';) {
        if (likely(lead_matches(lead, at))) {
            at = json_scan_space(scan, at + lead->size);
        } else {
            const char *next = at;
            int status = learn_lead(rows, lead, &next, lead == rows->leads, err);
            at = next;
            if (status <= 0)
                return status;
            if (status == 2)
                break;
        }
        uint32_t field = lead->field;
        struct json_member *member = &rows->members[field];
        int status =
            unlikely(member->object == number) && field != unknown ? json_repeat_field(rows, field, at, err) : 1;
        if (status <= 0)
            return status;
        member->object = number;
        const char *end = json_scan_value(scan, at, 1, &member->token);
        if (!(at = likely(end) ? end : scan_nonfinite(at, &member->token)))
            return 0;
        lead = &rows->leads[field + 1];
    }
    struct span object = {*from, (size_t)(at + 1 - *from)};
    *from = at + 1;
    return write_row(rows, object, err);
}

/* The bytes that a backslash escapes. *carry is 1 if the next block's first is one. */
static uint64_t escaped_bytes(uint64_t backslashes, uint64_t *carry)
{
    uint64_t escaped = *carry;
    *carry = 0;
    for (backslashes &= ~escaped; backslashes; backslashes &= backslashes - 1, backslashes &= ~escaped) {
        uint64_t bit = backslashes & -backslashes;
        escaped |= bit << 1;
        *carry = bit >> 63;
    }
    return escaped;
}

size_t SIMD_NAME(json_split)(struct span text, bool first, bool *closed)
{
    uint64_t carry = 0, in_string = 0;
    size_t end = 0;
    int64_t depth = 0;
    for (size_t at = 0; at < text.size; at += 64) {
        vector bytes = vector_load(text.data + at);
        uint64_t quotes = vector_equal(bytes, '"') & ~escaped_bytes(vector_equal(bytes, '\\'), &carry);
        in_string = mask_prefix_xor(quotes) ^ (0 - (in_string >> 63));
        uint64_t outside = ~in_string & mask_first(text.size - at);
        uint64_t opens = (vector_equal(bytes, '{') | vector_equal(bytes, '[')) & outside;
        uint64_t closes = (vector_equal(bytes, '}') | vector_equal(bytes, ']')) & outside;
        for (; closes; closes &= closes - 1) {
            int64_t level = --depth + __builtin_popcountll(opens & (closes ^ (closes - 1)));
            if (level <= 0)
                end = at + (size_t)__builtin_ctzll(closes) + 1;
            if (unlikely(level < first)) {
                *closed = level < 0;
                return end;
            }
        }
        depth += __builtin_popcountll(opens);
    }
    return end;
}

uint64_t SIMD_NAME(json_count_lines)(const char *from, const char *to)
{
    uint64_t count = 0;
    for (; from < to; from += 64)
        count +=
            (uint64_t)__builtin_popcountll(vector_equal(vector_load(from), '\n') & mask_first((size_t)(to - from)));
    return count;
}
