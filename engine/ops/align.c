/* Laying several inputs' columns over each other. */
#include "engine/ops/basic.h"

static void overlay(struct column *onto, const struct column *column)
{
    onto->type = type_unify(&onto->type, &column->type);
    onto->provisional |= column->provisional;
    onto->unnamed &= column->unnamed;
}

static int start_alignment(struct alignment *out, struct arena *arena, uint32_t inputs, uint32_t most,
                           struct error *err)
{
    *out = (struct alignment){};
    if (!(out->columns = arena_array(arena, uint32_t *, inputs, err)) ||
        !(out->schema.columns = arena_array(arena, struct column, most, err)))
        return -1;
    for (uint32_t input = 0; input < inputs; input++) {
        if (!(out->columns[input] = arena_array(arena, uint32_t, most, err)))
            return -1;
        for (uint32_t i = 0; i < most; i++)
            out->columns[input][i] = COLUMN_MISSING;
    }
    return 0;
}

/* Where a column belongs, or -1 if it is new. Inputs mostly agree, so its own position is tried first. */
static int find_place(const struct schema *schema, const uint32_t *taken, const struct column *column,
                      uint32_t position)
{
    int place = position < schema->count && strcmp(schema->columns[position].name, column->name) == 0
                    ? (int)position
                    : schema_find(schema, column->name);
    return place >= 0 && taken[place] == COLUMN_MISSING ? place : -1;
}

static bool is_headerless(const struct schema *schema)
{
    for (uint32_t i = 0; i < schema->count; i++)
        if (!schema->columns[i].unnamed)
            return false;
    return true;
}

int align_by_name(struct alignment *out, struct arena *arena, const struct plan *const *inputs, uint32_t count,
                  struct error *err)
{
    size_t most = 0;
    for (uint32_t input = 0; input < count; input++)
        most += inputs[input]->schema.count;
    if (start_alignment(out, arena, count, (uint32_t)MIN(most, SCHEMA_MAX_COLUMNS), err) < 0)
        return -1;
    struct schema *schema = &out->schema;
    for (uint32_t input = 0; input < count; input++) {
        const struct schema *own = &inputs[input]->schema;
        /* Columns with no names can only be told by position, as with a dataset's part that lacks the header. */
        bool by_position = input && (is_headerless(own) || is_headerless(schema));
        for (uint32_t i = 0; i < own->count; i++) {
            int place = input == 0    ? -1
                        : by_position ? (i < schema->count ? (int)i : -1)
                                      : find_place(schema, out->columns[input], &own->columns[i], i);
            if (place >= 0) {
                if (schema->columns[place].unnamed)
                    schema->columns[place].name = own->columns[i].name;
                overlay(&schema->columns[place], &own->columns[i]);
            } else if (schema->count == SCHEMA_MAX_COLUMNS) {
                return error_set(err, E2BIG, "the inputs have more than %d columns together", SCHEMA_MAX_COLUMNS);
            } else {
                schema->columns[place = (int)schema->count++] = own->columns[i];
            }
            out->columns[input][place] = i;
        }
    }
    return 0;
}

int align_by_position(struct alignment *out, struct arena *arena, const struct plan *const *inputs, uint32_t count,
                      struct error *err)
{
    uint32_t width = inputs[0]->schema.count;
    if (start_alignment(out, arena, count, width, err) < 0)
        return -1;
    out->schema.count = width;
    for (uint32_t input = 0; input < count; input++) {
        const struct schema *own = &inputs[input]->schema;
        if (own->count != width)
            return error_set(err, EINVAL, "one input has %u columns and another %u", width, own->count);
        for (uint32_t i = 0; i < width; i++) {
            if (input == 0)
                out->schema.columns[i] = own->columns[i];
            else
                overlay(&out->schema.columns[i], &own->columns[i]);
            out->columns[input][i] = i;
        }
    }
    return 0;
}
