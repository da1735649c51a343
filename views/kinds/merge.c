/* The kind `merge`: {"from":[oldest, …], "key":…, "deleted":…, "empty_keys":…}. */
#include "views/kinds/keyed.h"

/* An empty file or folder has no columns, so it may be the one that will bring the mark. */
static bool some_input_is_empty(const struct keyed *keyed)
{
    for (uint32_t input = 0; input < keyed->count; input++)
        if (keyed->plans[input]->schema.count == 0)
            return true;
    return false;
}

static int find_mark(const struct keyed *keyed, const struct alignment *alignment, json_t *name, uint32_t *column,
                     struct error *err)
{
    struct key found;
    if (json_is_array(name) || json_is_object(name))
        return error_set(err, EINVAL, "'deleted' must name one column");
    if (keyed_find_key(keyed, &alignment->schema, keyed->count - 1, name, &found, err) < 0)
        return -1;
    *column = found.parts[0].column;
    if (alignment->schema.count == 1)
        return error_set(err, EINVAL, "'deleted' names the only column");
    for (uint32_t i = 0; keyed->keys && i < keyed->keys[0].count; i++)
        if (keyed->keys[0].parts[i].column == alignment->columns[0][*column])
            return error_set(err, EINVAL, "'deleted' names a column of the key");
    return 0;
}

/* Takes the column that marks removed rows out of the alignment, and gives its place in each input. */
static const uint32_t *take_mark(const struct keyed *keyed, struct alignment *alignment, json_t *name,
                                 struct error *err)
{
    uint32_t column, *places = arena_array(keyed->planning->arena, uint32_t, keyed->count, err);
    if (!places || find_mark(keyed, alignment, name, &column, err) < 0)
        return nullptr;
    uint32_t after = --alignment->schema.count - column;
    memmove(alignment->schema.columns + column, alignment->schema.columns + column + 1, after * sizeof(struct column));
    for (uint32_t input = 0; input < keyed->count; input++) {
        uint32_t *at = alignment->columns[input] + column;
        places[input] = *at;
        memmove(at, at + 1, after * sizeof *at);
    }
    return keyed_number_unnamed(keyed, &alignment->schema, err) < 0 ? nullptr : places;
}

static const struct plan *plan_merge(struct planning *planning, json_t *body, struct error *err)
{
    static const char *const known[] = {"from", "key", "deleted", "empty_keys", nullptr};
    struct keyed keyed;
    if (keyed_read(&keyed, planning, body, "merge", known, 1, err) < 0)
        return nullptr;
    struct alignment *alignment = keyed_align(&keyed, json_object_get(body, "key"), err);
    struct dedup_options options = {.alignment = alignment, .keep = DEDUP_MERGE};
    json_t *mark = json_object_get(body, "deleted");
    if (!alignment)
        return nullptr;
    if (mark && !(options.deleted = take_mark(&keyed, alignment, mark, err)) &&
        !(err->code == ENXIO && some_input_is_empty(&keyed)))
        return nullptr;
    return keyed_choose(&keyed, options, "replaced or deleted by a later row", err);
}

const struct view_kind merge_kind = {.name = "merge", .lists_dropped = true, .plan = plan_merge};
