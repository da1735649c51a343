/* The sql kind: a query, or {"query":…,"params":…,"bare_strings":…}. */
#include "engine/sql/sql.h"
#include "engine/base/options.h"
#include "views/kind.h"

static const struct plan *open_table(void *context, const char *name, struct error *err)
{
    struct planning *planning = context;
    json_t *entry = json_text(span_of(name));
    struct input input;
    int status = entry ? planning_input(planning, entry, nullptr, &input, err) : error_no_memory(err);
    json_decref(entry);
    return status < 0 ? nullptr : input.plan;
}

static int read_query(json_t *body, struct sql_query *query, struct error *err)
{
    static const char *const keys[] = {"query", "params", "bare_strings", nullptr};
    const json_t *text = body;
    if (json_is_object(body)) {
        if (options_check(body, keys, "sql", err) < 0 ||
            options_bool(body, "bare_strings", &query->bare_strings, err) < 0)
            return -1;
        text = json_object_get(body, "query");
        query->params = json_object_get(body, "params");
    }
    if (!(query->text = json_string_value(text)))
        return error_set(err, EINVAL, "sql must be a query, or an object with one in 'query'");
    if (strlen(query->text) != json_string_length(text))
        return error_set(err, EINVAL, "the query holds a NUL byte");
    if (query->params && !json_is_array(query->params) && !json_is_object(query->params))
        return error_set(err, EINVAL, "params must be a list, or an object for named parameters");
    return 0;
}

static const struct plan *plan_sql(struct planning *planning, json_t *body, struct error *err)
{
    struct sql_query query = {
        .may_vary = planning->once, .catalog = {open_table, planning}, .learned = planning->learned};
    return read_query(body, &query, err) < 0 ? nullptr : sql_plan(planning->arena, &query, &planning->observed, err);
}

const struct view_kind sql_kind = {.name = "sql", .plan = plan_sql};
