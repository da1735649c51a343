/* The built-in acts of a map. In the comments k is the key, k0 its first element, v the value, and pv the value of the
 * subtable's row. */
#include "engine/codec/json_string.h"
#include "engine/derive/json_text.h"
#include "engine/derive/keycode.h"
#include "engine/derive/map.h"

static int refuse_shape(const struct map_call *call, const char *needed)
{
    return error_set(call->err, EBADMSG, "%s needs %s", call->rule->act->name, needed);
}

/* Starts an array key with room for `size` bytes of elements. */
ALWAYS_INLINE char *start_key(struct map_call *call, size_t size)
{
    char *to = map_room(call, &call->key, size + 2);
    if (to)
        *to++ = KEYCODE_ARRAY;
    return to;
}

ALWAYS_INLINE char *put(char *to, struct span bytes)
{
    return copy_over(to, bytes.data, bytes.size);
}

/* Ends the key and emits it. `to` is nullptr after a failure. */
ALWAYS_INLINE int emit_array(struct map_call *call, char *to, struct span value)
{
    if (!to)
        return -1;
    *to = KEYCODE_END;
    return map_emit(call, span_up_to(&call->key, to + 1), value);
}

static int identity(struct map_call *call)
{
    return map_emit(call, call->row->key, call->row->value);
}

static int one(struct map_call *call)
{
    static const char padded[2 * MEMORY_SLACK + 1] = {[MEMORY_SLACK] = '1'};
    return map_emit(call, call->row->key, (struct span){padded + MEMORY_SLACK, 1});
}

static int both(struct map_call *call)
{
    const struct pair *row = call->row;
    char *to = map_room(call, &call->value, KEYCODE_TEXT_BOUND(row->key.size) + row->value.size + 3);
    if (!to)
        return -1;
    to = stpcpy(put(stpcpy(keycode_print(stpcpy(to, "["), row->key), ","), row->value), "]");
    return map_emit(call, row->key, span_up_to(&call->value, to));
}

/* [x, k] → null */
ALWAYS_INLINE int emit_under(struct map_call *call, struct span x)
{
    char *to = start_key(call, KEYCODE_BOUND(x.size) + call->row->key.size);
    if (!to || !(to = keycode_put(to, x, call->err)))
        return -1;
    return emit_array(call, put(to, call->row->key), JSON_NULL_TEXT);
}

static int index_by_field(struct map_call *call)
{
    struct span value = call->row->value;
    if (unlikely(value.data[0] != '{'))
        return json_text_is_null(value) ? 0 : refuse_shape(call, "a value that is an object");
    struct span member = json_text_member(value, call->field);
    return !member.size || json_text_is_null(member) ? 0 : emit_under(call, member);
}

static int invert(struct map_call *call)
{
    struct span value = call->row->value, name, member = {};
    if (call->rule->field) {
        member = value.data[0] == '{' ? json_text_member(value, call->field) : member;
        return member.size ? emit_under(call, member)
                           : error_set(call->err, EBADMSG, "the value has no field '%s'", call->rule->field);
    }
    if (value.data[0] != '{')
        return emit_under(call, value);
    struct json_rest rest = json_text_enter(value);
    bool single = json_text_next(&rest, &name) && json_text_next(&rest, &member) && !json_text_next(&rest, &name);
    return single ? emit_under(call, member)
                  : refuse_shape(call, "'field', as the value is an object without exactly one member");
}

static int wrap(struct map_call *call)
{
    char *to = start_key(call, call->row->key.size);
    return emit_array(call, to ? put(to, call->row->key) : nullptr, call->row->value);
}

static int flat(struct map_call *call)
{
    struct span first, last;
    if (keycode_elements(call->row->key, &first, &last) != 1)
        return refuse_shape(call, "a key that is an array of one element");
    return map_emit(call, first, call->row->value);
}

/* [k1, k0] → value */
static int emit_swapped(struct map_call *call, struct span value)
{
    struct span first, last;
    if (keycode_elements(call->row->key, &first, &last) != 2)
        return refuse_shape(call, "a key that is an array of two elements");
    char *to = start_key(call, call->row->key.size);
    return emit_array(call, to ? put(put(to, last), first) : nullptr, value);
}

static int invert_key(struct map_call *call)
{
    return emit_swapped(call, call->row->value);
}

static int reverse(struct map_call *call)
{
    struct span key = call->row->key;
    if (key.data[0] != KEYCODE_ARRAY)
        return identity(call);
    char *start = start_key(call, key.size);
    if (!start)
        return -1;
    char *end = start + key.size - 2, *to = end;
    for (const char *at = key.data + 1, *next; *at != KEYCODE_END; at = next) {
        next = keycode_skip(at);
        to = memcpy(to - (next - at), at, (size_t)(next - at));
    }
    return emit_array(call, end, call->row->value);
}

static int route(struct map_call *call)
{
    struct span first, last;
    if (keycode_elements(call->row->key, &first, &last) < 2)
        return refuse_shape(call, "a key that is an array of two elements or more");
    char *to = start_key(call, call->row->key.size);
    if (!to)
        return -1;
    const char *between = first.data + first.size;
    to = put(put(to, first), last);
    *to = KEYCODE_ARRAY;
    to = put(to + 1, (struct span){between, (size_t)(last.data - between)});
    *to = KEYCODE_END;
    return emit_array(call, to + 1, call->row->value);
}

/* Whether some element of the key before `last` is equal to x, or with `less` is less than it. */
static bool has_before(struct span key, struct span last, struct span x, bool less)
{
    for (const char *at = key.data + 1, *next; at < last.data; at = next) {
        next = keycode_skip(at);
        int order = span_compare((struct span){at, (size_t)(next - at)}, x);
        if (less ? order < 0 : order == 0)
            return true;
    }
    return false;
}

static int cycle(struct map_call *call)
{
    struct span first, last;
    if (keycode_elements(call->row->key, &first, &last) < 1)
        return refuse_shape(call, "a key that is an array of one element or more");
    return span_equal(first, last) && !has_before(call->row->key, last, first, true) ? identity(call) : 0;
}

/* [place, w, k] → null for each word w */
static int emit_words(struct map_call *call, const char *place, struct span text)
{
    struct span word;
    int found;
    while ((found = words_next(&call->words, &call->run->memory, &text, &word, call->err)) > 0) {
        char *to = start_key(call, strlen(place) + word.size + 4 + call->row->key.size);
        if (to)
            to = put(keycode_put_string(keycode_put_string(to, span_of(place)), word), call->row->key);
        if (emit_array(call, to, JSON_NULL_TEXT) < 0)
            return -1;
    }
    return found;
}

static int text_index(struct map_call *call)
{
    struct span key = call->row->key, value = call->row->value;
    if (value.data[0] != '"')
        return refuse_shape(call, "a value that is a string");
    char *end = map_room(call, &call->value, value.size);
    if (!end)
        return -1;
    if (!(end = json_string_unescape(end, (struct span){value.data + 1, value.size - 2})))
        return refuse_shape(call, "text without half of a surrogate pair");
    if (emit_words(call, "", span_up_to(&call->value, end)) < 0)
        return -1;
    /* A string's code differs from its text only in bytes that are no letters. */
    return key.data[0] == KEYCODE_STRING ? emit_words(call, "title", (struct span){key.data + 1, key.size - 2}) : 0;
}

static int combine(struct map_call *call)
{
    char *to = map_room(call, &call->value, JSON_STRING_BOUND(call->field.size) + call->prefix->value.size + 3);
    if (!to)
        return -1;
    to = stpcpy(put(stpcpy(json_string_put(stpcpy(to, "{"), call->field), ":"), call->prefix->value), "}");
    return emit_swapped(call, span_up_to(&call->value, to));
}

/* The value of a member by its name as written. Stored values are tidy, so equal names are equal text. */
static struct span member_named(struct span object, struct span wanted)
{
    struct span name, value;
    for (struct json_rest rest = json_text_enter(object);
         json_text_next(&rest, &name) && json_text_next(&rest, &value);)
        if (span_equal(name, wanted))
            return value;
    return (struct span){};
}

static int join(struct map_call *call)
{
    struct span own = call->row->value, other = call->prefix->value, name, value;
    if (own.data[0] != '{' || other.data[0] != '{')
        return refuse_shape(call, "a value and a prefix value that are objects");
    call->value.size = 0;
    for (int second = 0; second <= 1; second++) {
        struct json_rest rest = json_text_enter(second ? other : own);
        while (json_text_next(&rest, &name) && json_text_next(&rest, &value)) {
            struct span rival = member_named(second ? own : other, name);
            if (second && rival.size)
                continue;
            value = rival.size ? rival : value;
            if (stage_check_size(call->stage, call->value.size, call->err) < 0 ||
                !map_room(call, &call->value, name.size + value.size + 3))
                return -1;
            char *to = stpcpy(call->value.data + call->value.size, call->value.size ? "," : "{");
            call->value.size = (size_t)(put(stpcpy(put(to, name), ":"), value) - call->value.data);
        }
    }
    if (!call->value.size)
        return identity(call);
    return map_emit(call, call->row->key, span_up_to(&call->value, stpcpy(call->value.data + call->value.size, "}")));
}

static int traverse(struct map_call *call)
{
    struct span key = call->row->key, first, last, next;
    if (keycode_elements(key, &first, &last) < 1 || call->prefix->value.data[0] != '[')
        return refuse_shape(call, "a prefix value that is an array");
    if (span_equal(first, last))
        return 0;
    for (struct json_rest rest = json_text_enter(call->prefix->value); json_text_next(&rest, &next);) {
        char *start = start_key(call, KEYCODE_BOUND(next.size) + key.size);
        char *to = start ? keycode_put(start, next, call->err) : nullptr;
        if (!to)
            return -1;
        if (!has_before(key, last, (struct span){start, (size_t)(to - start)}, false) &&
            emit_array(call, put(to, (struct span){key.data + 1, key.size - 2}), call->row->value) < 0)
            return -1;
    }
    return 0;
}

const struct map_act map_acts[] = {
    {"Identity", .apply = identity},
    {"One", .apply = one},
    {"Both", .apply = both},
    {"Index", index_by_field, .field = FIELD_REQUIRED},
    {"Invert", invert, .field = FIELD_OPTIONAL},
    {"Wrap", .apply = wrap},
    {"Flat", .apply = flat},
    {"InvertKey", .apply = invert_key},
    {"Reverse", .apply = reverse},
    {"Route", .apply = route},
    {"Cycle", .apply = cycle},
    {"TextIndex", text_index, .repeats = true},
    {"Combine", combine, FIELD_OPTIONAL, .paired = true},
    {"Join2", join, .paired = true},
    {"Traverse2", traverse, .paired = true, .repeats = true},
    {},
};

const char *map_act_name(const struct map_act *act)
{
    return act->name;
}
