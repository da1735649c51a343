/* The kind `export`: {"from":…, "to":CONNECTION, …}. Its plan is its input's; the workspace applies `select`, `limit`
 * and `expect` to that, and hands the result to `act`. So the columns are named and checked at both stages. */
#include "engine/remote/export/export.h"

#include "engine/base/options.h"
#include "engine/ops/basic.h"
#include "views/kind.h"

static int rename_columns(struct export *export, json_t *names, struct error *err)
{
    const struct schema *schema = &export->plan->schema;
    if (options_count(names) != schema->count)
        return error_set(err, EINVAL, "'columns' has %zu names, but the rows have %u columns", options_count(names),
                         schema->count);
    struct schema renamed = {};
    uint32_t *all = arena_array(export->arena, uint32_t, schema->count, err);
    for (uint32_t i = 0; all && i < schema->count; i++) {
        struct column column = schema->columns[all[i] = i];
        column.name = json_string_value(options_item(names, i));
        column.unnamed = false;
        if (!column.name || !column.name[0])
            return error_set(err, EINVAL, "'columns' must be a list of names");
        if (schema_add(&renamed, export->arena, &column, err) < 0)
            return -1;
        if (strcmp(renamed.columns[i].name, column.name) != 0)
            return error_set(err, EINVAL, "'columns' names '%s' twice", column.name);
    }
    struct plan *plan = all ? select_plan(export->arena, export->plan, all, schema->count, err) : nullptr;
    if (!plan)
        return -1;
    plan->schema = renamed;
    export->plan = plan;
    return 0;
}

/* Columns may go by the target's names or by the input's. */
static int find_keys(struct planning *planning, struct export *export, const struct schema *original, struct error *err)
{
    const struct {
        const char *name;
        struct key *key;
    } keys[] = {{"key", &export->key},
                {"partition_by", &export->partition_by},
                {"clustered_by", &export->clustered_by},
                {"sorted_by", &export->sorted_by}};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        json_t *given = json_object_get(export->body, keys[i].name);
        struct key *key = keys[i].key;
        bool ordering = key == &export->sorted_by;
        if (given && planning_key(planning, &export->plan->schema, nullptr, given, ordering, key, err) < 0 &&
            planning_key(planning, original, nullptr, given, ordering, key, &(struct error){}) < 0)
            return -1;
        for (uint32_t part = 0; part < key->count; part++)
            if (key->parts[part].mode != KEY_AUTO || key->parts[part].ignore_case || key->parts[part].trim ||
                key_has_column(&(struct key){key->parts, part}, key->parts[part].column))
                return error_set(err, EINVAL, "'%s' takes each column once, and the target decides how they compare",
                                 keys[i].name);
    }
    return 0;
}

static int begin_export(struct planning *planning, json_t *body, struct export *export, struct error *err)
{
    const struct mountconf *conf = planning->conf;
    struct arena *arena = planning->arena;
    *export = (struct export){.arena = arena, .body = body, .output = json_object_get(planning->spec, "output")};
    if (!json_is_object(body) || !json_object_get(body, "from"))
        return error_set(err, EINVAL, "an export is an object with 'from' and 'to'");
    if (!(export->pad = pad_new(arena, err)) ||
        !(export->connection = connection_find(arena, conf->connections, conf->base_dir, body, "to", err)) ||
        export_parse(export, err) < 0 ||
        (json_object_get(body, "via") &&
         !(export->via = connection_find(arena, conf->connections, conf->base_dir, body, "via", err))))
        return -1;
    return 0;
}

/* What `act` needs to know of the input. */
static int note_input(struct planning *planning, const struct input *input, struct error *err)
{
    const char *written = json_string_value(json_object_get(input->spec, "name"));
    json_t *note = json_pack("{s:s, s:O*}", "file", written ? written : input->name, "output",
                             json_object_get(input->spec, "output"));
    return json_object_set_new(planning->learned, "export", note) < 0 ? error_no_memory(err) : 0;
}

static int aim(struct planning *planning, struct export *export, const struct plan *plan, struct error *err)
{
    json_t *names = json_object_get(export->body, "columns");
    const json_t *note = json_object_get(planning->learned, "export");
    export->view_file = json_string_value(json_object_get(note, "file"));
    export->view_output = json_object_get(note, "output");
    export->plan = plan;
    if ((names && rename_columns(export, names, err) < 0) || find_keys(planning, export, &plan->schema, err) < 0)
        return -1;
    return export_check(export, err);
}

/* The columns that `select` leaves, for checking the spec when it is submitted. */
static const struct plan *selected(struct planning *planning, const struct input *input, struct error *err)
{
    json_t *select = json_object_get(planning->spec, "select");
    uint32_t count = (uint32_t)options_count(select);
    uint32_t *columns = arena_array(planning->arena, uint32_t, count + 1, err);
    for (uint32_t i = 0; columns && i < count; i++)
        if (planning_column(&input->plan->schema, input->name, options_item(select, i), &columns[i], err) < 0)
            return nullptr;
    return !columns ? nullptr : count ? select_plan(planning->arena, input->plan, columns, count, err) : input->plan;
}

/* Several inputs are sent one after another, with their columns aligned by name, under the first one's name. */
static int read_inputs(struct planning *planning, json_t *from, struct input *out, struct error *err)
{
    struct input *inputs;
    struct alignment alignment;
    uint32_t count;
    if (planning_inputs(planning, from, 1, &inputs, &count, err) < 0)
        return -1;
    *out = inputs[0];
    if (count == 1)
        return 0;
    const struct plan **plans = arena_array(planning->arena, const struct plan *, count, err);
    for (uint32_t i = 0; plans && i < count; i++)
        plans[i] = inputs[i].plan;
    if (!plans || align_by_name(&alignment, planning->arena, plans, count, err) < 0)
        return -1;
    return (out->plan = concat_plan(planning->arena, plans, count, &alignment, err)) ? 0 : -1;
}

static const struct plan *plan_export(struct planning *planning, json_t *body, struct error *err)
{
    struct export export;
    struct input input;
    const struct plan *plan;
    if (begin_export(planning, body, &export, err) < 0 ||
        read_inputs(planning, json_object_get(body, "from"), &input, err) < 0 ||
        note_input(planning, &input, err) < 0 || !(plan = selected(planning, &input, err)) ||
        aim(planning, &export, plan, err) < 0)
        return nullptr;
    return input.plan;
}

static int act_export(struct planning *planning, json_t *body, const struct plan *plan, struct run *run,
                      struct error *err)
{
    struct export export;
    if (begin_export(planning, body, &export, err) < 0 || aim(planning, &export, plan, err) < 0)
        return -1;
    export.run = run;
    export.reject = planning->reject;
    export.reject_context = planning->reject_context;
    int status = export_send(&export, err);
    planning->rows_out = export.rows;
    planning->bytes_out = export.bytes;
    return status;
}

const struct view_kind export_kind = {.name = "export", .plan = plan_export, .act = act_export, .queue_key = "to"};
