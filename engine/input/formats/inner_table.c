#include "engine/input/formats/inner_table.h"

#include <strings.h>

#include "engine/base/options.h"

int inner_table_pick(const struct cursor *cursor, const json_t *names, struct error *err)
{
    const char *wanted = cursor->options->table, *first = json_string_value(json_array_get(names, 0));
    size_t count = json_array_size(names);
    if (!first)
        return error_set(err, ENOENT, "the file has no tables");
    if (!wanted && count == 1)
        return 0;
    if (!wanted) {
        error_format(err, EINVAL, "the file has %zu tables, and none was chosen", count);
        return error_hint(err, "add a table's name after a dot, or give the option \"table\", such as \"%s\"", first);
    }
    struct nearest nearest = {.typed = wanted};
    for (size_t i = 0; i < count; i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (strcasecmp(name, wanted) == 0)
            return (int)i;
        nearest_offer(&nearest, name);
    }
    error_format(err, ENOENT, "the file has no table '%s'", wanted);
    return nearest_hint(&nearest, err);
}
