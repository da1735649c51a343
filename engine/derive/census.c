#include "engine/derive/census.h"

#include <float.h>

#include "engine/derive/json_text.h"
#include "engine/derive/keycode.h"

#define SHORT_KEY 24 /* a longer number is not printed to learn its class */

/* Tidy text has such an escape only for half of a surrogate pair, which is no text, or after a backslash. */
static bool may_be_broken(struct span string)
{
    return memmem(string.data, string.size, "\\ud", 3) || memmem(string.data, string.size, "\\uD", 3);
}

static enum json_class class_of_text(struct span json)
{
    if (json_text_is_number(json)) {
        if (json_text_is_integer(json))
            return CLASS_INTEGER;
        bool scientific = memchr(json.data, 'e', json.size) || memchr(json.data, 'E', json.size);
        if (!scientific && !memchr(json.data, '.', json.size) && json.size > DBL_DIG)
            return CLASS_OTHER; /* as in a dataset, a long whole number is no real */
        return scientific || json.size > DBL_DIG ? CLASS_LONG_DECIMAL : CLASS_DECIMAL;
    }
    if (json.data[0] == '"')
        return memchr(json.data, '\\', json.size) && may_be_broken(json) ? CLASS_OTHER : CLASS_STRING;
    return json_text_is_null(json) ? CLASS_NULL : (json.data[0] | 0x20) == '{' ? CLASS_OTHER : CLASS_BOOLEAN;
}

static enum json_class class_of_key(struct span key)
{
    char text[KEYCODE_TEXT_BOUND(SHORT_KEY)];
    unsigned whole_size = (uint8_t)key.data[0] - KEY_TAG_NUMBER;
    if (key.data[0] == KEYCODE_STRING)
        return CLASS_STRING;
    if (key.data[0] == KEYCODE_ARRAY || key.size > SHORT_KEY)
        return CLASS_OTHER;
    if (whole_size <= 8 && key.size == 1 + whole_size)
        return CLASS_INTEGER;
    return class_of_text((struct span){text, (size_t)(keycode_print(text, key) - text)});
}

void census_count(struct census *census, const struct pair *pair)
{
    census->counts[COLUMN_KEY][class_of_key(pair->key)] += pair->gone ? -1 : 1;
    census->counts[COLUMN_VALUE][class_of_text(pair->value)] += pair->gone ? -1 : 1;
}

void census_add(struct census *census, const struct census *more)
{
    for (unsigned column = 0; column < PAIR_COLUMNS; column++)
        for (unsigned kind = 0; kind < CLASS_COUNT; kind++)
            census->counts[column][kind] += more->counts[column][kind];
}

struct type census_type(const struct census *census, unsigned column)
{
    const unsigned numbers = 1 << CLASS_INTEGER | 1 << CLASS_DECIMAL | 1 << CLASS_LONG_DECIMAL;
    unsigned met = 0;
    for (unsigned kind = CLASS_INTEGER; kind < CLASS_COUNT; kind++)
        met |= (unsigned)(census->counts[column][kind] > 0) << kind;
    if (!met)
        return (struct type){.kind = TYPE_EMPTY};
    if (met == 1 << CLASS_INTEGER)
        return (struct type){.kind = TYPE_INTEGER, .plain = true, .any_style = true};
    if (!(met & ~numbers))
        return (struct type){.kind = TYPE_NUMBER, .long_digits = met >> CLASS_LONG_DECIMAL};
    enum text_flavor flavor = met == 1 << CLASS_BOOLEAN ? FLAVOR_BOOLEAN : FLAVOR_JSON;
    return (struct type){.kind = TYPE_TEXT, .flavor = met == 1 << CLASS_STRING ? FLAVOR_PLAIN : flavor};
}

json_t *census_save(const struct census *census)
{
    json_t *saved = json_array();
    for (unsigned i = 0; i < PAIR_COLUMNS * CLASS_COUNT; i++) {
        if (json_array_append_new(saved, json_integer(census->counts[i / CLASS_COUNT][i % CLASS_COUNT])) < 0) {
            json_decref(saved);
            return nullptr;
        }
    }
    return saved;
}

struct census census_load(const json_t *saved)
{
    struct census census;
    for (unsigned i = 0; i < PAIR_COLUMNS * CLASS_COUNT; i++)
        census.counts[i / CLASS_COUNT][i % CLASS_COUNT] = json_integer_value(json_array_get(saved, i));
    return census;
}
