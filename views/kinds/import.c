/* The kind `import`: {"from":CONNECTION, "table" or "query":…, …}. */
#include "engine/remote/import/import.h"

#include "views/kind.h"

static const struct plan *plan_import(struct planning *planning, json_t *body, struct error *err)
{
    const struct mountconf *conf = planning->conf;
    struct connection *from = connection_find(planning->arena, conf->connections, conf->base_dir, body, "from", err);
    struct import_spec spec;
    struct import_setting setting = {.state_dir = planning->state_dir,
                                     .cache_dir = planning->cache_dir,
                                     .generation = planning->generation,
                                     .control = planning->computing ? planning->control : nullptr,
                                     .columns_needed = planning->columns_needed};
    if (!from || import_parse(&spec, from, body, err) < 0)
        return nullptr;
    return import_plan(planning->arena, &spec, &setting, err);
}

static bool holds_rows(json_t *body, const char *state_dir)
{
    return json_object_get(body, "append") && import_holds_rows(state_dir);
}

const struct view_kind import_kind = {
    .name = "import", .refreshed = true, .plan = plan_import, .holds_rows = holds_rows};
