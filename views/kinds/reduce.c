/* The kind `reduce`: {"from":…, "size":…} with an act or expressions. */
#include "engine/base/options.h"
#include "views/kinds/derived.h"
#include "views/spec.h"

const struct derive_table *reduce_define(struct chaining *chaining, struct error *err)
{
    const struct spec *spec = chaining->spec;
    struct derive_table table = {DERIVE_REDUCE, .name = spec->name};
    json_t *from = json_object_get(spec->body, "from");
    if (derive_parse_reduce(&table, chaining->planning->arena, spec->body, chaining->chain->sql, err) < 0)
        return nullptr;
    if (options_count(from) != 1) {
        error_format(err, EINVAL, "a reduce needs one input in 'from'");
        error_hint(err, "a list of maps puts several tables together");
        return nullptr;
    }
    table.reduce.from = chaining_source(chaining, options_item(from, 0), nullptr, err);
    return table.reduce.from ? chaining_add(chaining, table, err) : nullptr;
}

const struct view_kind reduce_kind = {.name = "reduce", .extension = ".jsonl", .plan = derived_plan};
