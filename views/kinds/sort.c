/* The kind `sort`: {"from":…, "by":…, "unique":…}. */
#include "engine/ops/sort.h"

#include "engine/base/options.h"
#include "views/kind.h"

/* Whole rows are the same only if their text is, so 1.1 and 1.10 both stay: what ties by value goes on by text. */
static int add_spellings(struct key *key, const struct schema *schema, bool one_input, struct arena *arena,
                         struct error *err)
{
    struct key_part *parts = arena_array(arena, struct key_part, 2 * key->count, err);
    if (!parts)
        return -1;
    uint32_t count = key->count;
    for (uint32_t i = 0; i < key->count; i++) {
        const struct type *type = &schema->columns[key->parts[i].column].type;
        bool one_spelling =
            type->kind == TYPE_TEXT ? one_input && !type->mostly : type->plain && type->kind != TYPE_NUMBER;
        parts[i] = key->parts[i];
        if (!one_spelling)
            parts[count++] = (struct key_part){.column = parts[i].column, .mode = KEY_TEXT};
    }
    *key = (struct key){parts, count};
    return 0;
}

static const struct plan *plan_sort(struct planning *planning, json_t *body, struct error *err)
{
    static const char *const known[] = {"from", "by", "unique", nullptr};
    struct sort_options options = {.limit = planning->limit};
    struct input *inputs;
    uint32_t count;
    if (options_check(body, known, "sort", err) < 0 || options_bool(body, "unique", &options.unique, err) < 0 ||
        planning_inputs(planning, json_object_get(body, "from"), 1, &inputs, &count, err) < 0)
        return nullptr;
    const struct plan **plans = arena_array(planning->arena, const struct plan *, count, err);
    if (!plans)
        return nullptr;
    for (uint32_t i = 0; i < count; i++)
        plans[i] = inputs[i].plan;

    struct alignment aligned;
    json_t *by = json_object_get(body, "by");
    if (align_by_name(&aligned, planning->arena, plans, count, err) < 0 ||
        planning_key(planning, &aligned.schema, inputs[0].name, by, true, &options.key, err) < 0 ||
        (!by && options.unique && add_spellings(&options.key, &aligned.schema, count == 1, planning->arena, err) < 0))
        return nullptr;
    return sort_plan(planning->arena, plans, count, &aligned, &options, err);
}

const struct view_kind sort_kind = {.name = "sort", .plan = plan_sort};
