/* Two JSON objects serve as the hash tables: one of names as they are, and one of names in lower case. */
#include "engine/input/names.h"

#include <stdlib.h>
#include <utf8proc.h>

#include "engine/value/spelling.h"

/* Returns a string to free, or nullptr. Bytes that are not UTF-8 stay as they are. */
static char *fold(const char *name)
{
    struct span rest = without_outer_spaces(span_of(name));
    char *folded = malloc(2 * rest.size + 1), *to = folded;
    while (folded && rest.size) {
        int32_t point;
        utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)rest.data, (utf8proc_ssize_t)rest.size, &point);
        if (size > 0)
            to += utf8proc_encode_char(utf8proc_tolower(point), (uint8_t *)to);
        else
            *to++ = rest.data[0];
        size = MAX(size, 1);
        rest = (struct span){rest.data + size, rest.size - (size_t)size};
    }
    if (folded)
        *to = 0;
    return folded;
}

static int look_up(const json_t *table, const char *key)
{
    const json_t *found = json_object_get(table, key);
    return found ? (int)json_integer_value(found) : -1;
}

static bool put_first(json_t **table, const char *key, uint32_t column)
{
    if (!*table)
        *table = json_object();
    return look_up(*table, key) >= 0 || json_object_set_new_nocheck(*table, key, json_integer(column)) == 0;
}

int names_put(struct names *names, const char *name, uint32_t column, struct error *err)
{
    char *folded = fold(name);
    bool done = folded && put_first(&names->exact, name, column) && put_first(&names->folded, folded, column);
    free(folded);
    return done ? 0 : error_no_memory(err);
}

int names_index(struct names *names, const struct schema *schema, struct error *err)
{
    for (uint32_t i = 0; i < schema->count; i++)
        if (names_put(names, schema->columns[i].name, i, err) < 0)
            return -1;
    return 0;
}

void names_release(struct names *names)
{
    json_decref(names->exact);
    json_decref(names->folded);
    *names = (struct names){};
}

int names_find_exact(const struct names *names, const char *name)
{
    return look_up(names->exact, name);
}

int names_find(const struct names *names, const char *name)
{
    int found = names_find_exact(names, name);
    char *folded = found < 0 ? fold(name) : nullptr;
    if (folded)
        found = look_up(names->folded, folded);
    free(folded);
    return found;
}

/* `suffix` is the last one that the name's repeats have tried. */
static int rename_repeat(struct column *column, json_t **taken, uint32_t *suffix, struct arena *arena,
                         struct error *err)
{
    const char *name;
    do {
        *suffix = MAX(*suffix + 1, 2);
        if (!(name = arena_printf(arena, err, "%s_%u", column->name, *suffix)))
            return -1;
    } while (look_up(*taken, name) >= 0);
    column->name = name;
    return put_first(taken, name, 0) ? 0 : error_no_memory(err);
}

int names_make_unique(struct schema *schema, struct arena *arena, struct error *err)
{
    json_t *taken = nullptr;
    uint32_t *suffixes = arena_array(arena, uint32_t, schema->count + 1, err);
    int result = suffixes ? 0 : -1;
    for (int unnamed = 0; unnamed < 2; unnamed++)
        for (uint32_t i = 0; i < schema->count && result == 0; i++)
            if (schema->columns[i].unnamed == unnamed && !put_first(&taken, schema->columns[i].name, i))
                result = error_no_memory(err);
    for (uint32_t i = 0; i < schema->count && result == 0; i++) {
        uint32_t owner = (uint32_t)look_up(taken, schema->columns[i].name);
        if (owner != i)
            result = rename_repeat(&schema->columns[i], &taken, &suffixes[owner], arena, err);
    }
    json_decref(taken);
    return result;
}

int names_check_count(size_t count, struct error *err)
{
    return count > SCHEMA_MAX_COLUMNS ? error_set(err, E2BIG, "more than the limit of 10,000 columns") : 0;
}
