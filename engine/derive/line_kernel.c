/* Most lines start with their key and go on with their value, so those names are looked for before they are scanned. */
#include "engine/codec/json_scan.h"
#include "engine/derive/json_text.h"
#include "engine/derive/keycode.h"
#include "engine/derive/line.h"

/* Where the members of a line go. The columns of a key come first, or else `key`. */
enum { SLOT_VALUE = LINE_KEY_MOST, SLOT_DELETED, SLOT_OTHER, SLOTS };

struct members {
    uint64_t met; /* a bit for each slot */
    struct span values[SLOTS];
};

static unsigned find_slot(const struct line_reader *reader, const struct json_token *name)
{
    struct span string = {name->text.data - 1, name->text.size + 2};
    uint32_t count = reader->input->key_count;
    for (uint32_t i = 0; i < MAX(count, 1); i++)
        if (name->escapes ? json_text_spells(string, reader->names[i]) : span_equal(name->text, reader->names[i]))
            return i;
    if (count)
        return SLOT_OTHER;
    if (json_text_spells(string, span_of("value")))
        return SLOT_VALUE;
    return json_text_spells(string, span_of("deleted")) ? SLOT_DELETED : SLOT_OTHER;
}

/* Returns where the member's value starts. */
ALWAYS_INLINE const char *read_name(const struct line_reader *reader, struct json_scan *scan, const char *at,
                                    unsigned *slot)
{
    struct json_token name;
    if (likely(!reader->input->key_count)) {
        at += *at == ' ';
        *slot = load64(at) == load64("\"value\":") ? SLOT_VALUE : 0;
        if (*slot || load64(at) << 16 == load64("\"key\":  ") << 16)
            return json_scan_space(scan, at + (*slot ? 8 : 6));
    }
    if ((at = json_scan_key(scan, at, &name)))
        *slot = find_slot(reader, &name);
    return at;
}

/* Returns the end of the object; with `enough`, of the member that fills the last of those slots. */
ALWAYS_INLINE const char *read_members(const struct line_reader *reader, struct json_scan *scan, const char *at,
                                       uint64_t enough, struct members *members)
{
    if (unlikely(*at != '{'))
        return json_scan_fail(scan, at, "a row must be an object");
    if (unlikely(*(at = json_scan_space(scan, at + 1)) == '}'))
        return at + 1;
    for (;; at++) {
        struct json_token token;
        unsigned slot;
        const char *name = at, *start = read_name(reader, scan, at, &slot);
        if (!start || !(at = json_scan_value(scan, start, 1, &token)))
            return nullptr;
        if (unlikely(members->met >> slot & 1))
            return json_scan_fail(scan, name, "a row has this member twice");
        members->met |= (uint64_t)(slot != SLOT_OTHER) << slot;
        members->values[slot] = (struct span){start, (size_t)(at - start)};
        if (enough && (members->met & enough) == enough)
            return at;
        if (*(at = json_scan_space(scan, at)) != ',')
            return *at == '}' ? at + 1 : json_scan_fail(scan, at, "a comma or a closing bracket is expected");
    }
}

ALWAYS_INLINE int make_key(struct line_reader *reader, const struct members *members, struct error *err)
{
    const struct derive_input *input = reader->input;
    uint32_t count = MAX(input->key_count, 1);
    size_t size = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (unlikely(!(members->met >> i & 1) || (input->key_count && json_text_is_null(members->values[i]))))
            return error_set(err, EBADMSG, "the row has no '%s'", reader->names[i].data);
        size += KEYCODE_BOUND(members->values[i].size);
    }
    if (buffer_reserve(&reader->key, &reader->run->memory, size, err) < 0)
        return -1;
    char *to = reader->key.data;
    *to = KEYCODE_ARRAY;
    to += input->key_is_list;
    for (uint32_t i = 0; i < count; i++)
        if (!(to = keycode_put(to, members->values[i], err)))
            return -1;
    *to = KEYCODE_END;
    reader->pair.key = (struct span){reader->key.data, (size_t)(to - reader->key.data) + input->key_is_list};
    return 0;
}

ALWAYS_INLINE int choose_value(struct pair *pair, const struct members *members, struct error *err)
{
    if (unlikely(members->met >> SLOT_DELETED & 1)) {
        char first = members->values[SLOT_DELETED].data[0];
        if (first != 't' && first != 'f' && first != 'n')
            return error_set(err, EBADMSG, "'deleted' must be true or false");
        if ((pair->gone = first == 't')) {
            pair->value.size = 0;
            return 0;
        }
    }
    if (unlikely(!(members->met >> SLOT_VALUE & 1)))
        return error_set(err, EBADMSG, "the row has no 'value'");
    pair->value = members->values[SLOT_VALUE];
    return 0;
}

static const char *refuse_syntax(const struct json_scan *scan, const char *line, struct error *err)
{
    error_format(err, EBADMSG, "bad JSON: %s", scan->problem);
    err->column = (uint64_t)(scan->failed_at - line) + 1;
    return nullptr;
}

const char *SIMD_NAME(line_read)(struct line_reader *reader, const char *at, const char *end, bool key_only,
                                 struct error *err)
{
    struct json_scan scan = {};
    struct members members;
    const char *line = at, *start = json_scan_space(&scan, at);
    members.met = 0;
    reader->pair.key.size = 0;
    reader->pair.gone = false;
    if (unlikely(*start == '\n' || start == end))
        return start;
    uint64_t enough = key_only ? mask_first(MAX(reader->input->key_count, 1)) : 0;
    if (!(at = read_members(reader, &scan, start, enough, &members)))
        return refuse_syntax(&scan, line, err);
    if (make_key(reader, &members, err) < 0)
        return nullptr;
    if (key_only) {
        uint64_t ends = vector_equal(vector_load(at), '\n');
        return likely(ends) ? MIN(at + __builtin_ctzll(ends), end) : line_end(at, end);
    }
    reader->pair.value = (struct span){start, (size_t)(at - start)};
    if (unlikely(*(at = json_scan_space(&scan, at)) != '\n' && at != end)) {
        json_scan_fail(&scan, at, "there is more on the line after the object");
        return refuse_syntax(&scan, line, err);
    }
    return reader->input->key_count || choose_value(&reader->pair, &members, err) == 0 ? at : nullptr;
}
