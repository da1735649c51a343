#include "engine/base/options.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <utf8proc.h>

/* Levenshtein distance over the names' first 64 bytes, ignoring case. */
static size_t edit_distance(const char *a, const char *b)
{
    enum { LONGEST = 64 };
    size_t a_size = strnlen(a, LONGEST), b_size = strnlen(b, LONGEST), row[LONGEST + 1];
    for (size_t j = 0; j <= b_size; j++)
        row[j] = j;
    for (size_t i = 1; i <= a_size; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= b_size; j++) {
            size_t replaced = diagonal + (tolower((uint8_t)a[i - 1]) != tolower((uint8_t)b[j - 1]));
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[b_size];
}

void nearest_offer(struct nearest *nearest, const char *name)
{
    size_t distance = edit_distance(nearest->typed, name);
    if (!nearest->best || distance < nearest->distance) {
        nearest->best = name;
        nearest->distance = distance;
    }
}

int nearest_hint(const struct nearest *nearest, struct error *err)
{
    return nearest->best ? error_hint(err, "did you mean '%s'?", nearest->best) : -1;
}

static int list_find(const char *const *list, const char *name)
{
    for (int i = 0; list[i]; i++)
        if (strcmp(list[i], name) == 0)
            return i;
    return -1;
}

static struct nearest nearest_in(const char *const *list, const char *typed)
{
    struct nearest nearest = {.typed = typed};
    for (; *list; list++)
        nearest_offer(&nearest, *list);
    return nearest;
}

struct listing {
    char text[256];
};

static struct listing list_names(const char *const *list)
{
    struct listing listed = {""};
    for (size_t i = 0, used = 0; list[i] && used < sizeof listed.text; i++)
        used += (size_t)snprintf(listed.text + used, sizeof listed.text - used, "%s%s", i ? ", " : "", list[i]);
    return listed;
}

int options_check(const json_t *object, const char *const *known, const char *where, struct error *err)
{
    if (!json_is_object(object))
        return error_set(err, EINVAL, "%s must be an object", where);
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)object, key, value) {
        if (list_find(known, key) < 0) {
            error_set(err, EINVAL, "unknown key '%s' in %s", key, where);
            struct nearest nearest = nearest_in(known, key);
            bool alike = nearest.distance < strlen(key);
            return alike ? nearest_hint(&nearest, err) : error_hint(err, "it takes %s", list_names(known).text);
        }
    }
    return 0;
}

int options_bool(const json_t *object, const char *key, bool *out, struct error *err)
{
    const json_t *value = json_object_get(object, key);
    if (value && !json_is_boolean(value))
        return error_set(err, EINVAL, "'%s' must be true or false", key);
    if (value)
        *out = json_is_true(value);
    return 0;
}

int options_string(const json_t *object, const char *key, const char **out, struct error *err)
{
    const json_t *value = json_object_get(object, key);
    if (value && !json_is_string(value))
        return error_set(err, EINVAL, "'%s' must be a string", key);
    if (value)
        *out = json_string_value(value);
    return 0;
}

int options_integer(const json_t *object, const char *key, int64_t low, int64_t high, int64_t *out, struct error *err)
{
    const json_t *value = json_object_get(object, key);
    if (!value)
        return 0;
    if (json_is_integer(value) && json_integer_value(value) >= low && json_integer_value(value) <= high) {
        *out = json_integer_value(value);
        return 0;
    }
    if (high == INT64_MAX)
        return error_set(err, EINVAL, "'%s' must be a whole number, at least %" PRId64, key, low);
    return error_set(err, EINVAL, "'%s' must be a whole number from %" PRId64 " to %" PRId64, key, low, high);
}

int options_choice(const json_t *object, const char *key, const char *const *choices, int *out, struct error *err)
{
    const char *chosen = nullptr;
    if (options_string(object, key, &chosen, err) < 0)
        return -1;
    if (!chosen)
        return 0;
    int position = list_find(choices, chosen);
    if (position >= 0) {
        *out = position;
        return 0;
    }
    error_set(err, EINVAL, "'%s' cannot be '%s': it takes one of %s", key, chosen, list_names(choices).text);
    struct nearest nearest = nearest_in(choices, chosen);
    return nearest_hint(&nearest, err);
}

size_t options_count(const json_t *items)
{
    return json_is_array(items) ? json_array_size(items) : items != nullptr;
}

json_t *options_item(json_t *items, size_t index)
{
    return json_is_array(items) ? json_array_get(items, index) : items;
}

json_t *json_text(struct span text)
{
    char *valid = malloc(text.size + 1);
    if (!valid)
        return nullptr;
    for (size_t done = 0; done < text.size;) {
        utf8proc_int32_t character;
        utf8proc_ssize_t size =
            utf8proc_iterate((const uint8_t *)text.data + done, (utf8proc_ssize_t)(text.size - done), &character);
        bool bad = size < 0 || character == 0;
        memcpy(valid + done, bad ? "?" : text.data + done, bad ? 1 : (size_t)size);
        done += bad ? 1 : (size_t)size;
    }
    json_t *string = json_stringn_nocheck(valid, text.size);
    free(valid);
    return string;
}
