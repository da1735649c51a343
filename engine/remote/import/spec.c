/* The keys of an import. */
#include "engine/base/options.h"
#include "engine/remote/db/database.h"
#include "engine/remote/import/import.h"

#define DEFAULT_PARALLEL 4

static bool is_scalar(const json_t *value)
{
    return !json_is_array(value) && !json_is_object(value);
}

static int check_lists(const struct import_spec *spec, struct error *err)
{
    bool names = !spec->columns || options_count(spec->columns) > 0,
         scalars = !spec->params || json_is_array(spec->params);
    for (size_t i = 0; i < options_count(spec->columns); i++)
        names &= json_is_string(options_item(spec->columns, i));
    for (size_t i = 0; i < json_array_size(spec->params); i++)
        scalars &= is_scalar(json_array_get(spec->params, i));
    if (!names)
        return error_set(err, EINVAL, "'columns' must be a list of names");
    if (!scalars)
        return error_set(err, EINVAL, "'params' must be a list of strings, numbers, booleans and nulls");
    if (spec->bounds && !json_is_string(spec->bounds) && json_array_size(spec->bounds) != 2)
        return error_set(err, EINVAL, "'bounds' must be a query, or a list of the lowest and the highest value");
    return 0;
}

/* An ODBC server's dialect is known only once it answers, so its queries are checked then. */
static int check_sql(const struct import_spec *spec, struct error *err)
{
    const struct dialect *dialect = spec->connection->database->dialect;
    const char *bounds = json_string_value(spec->bounds);
    struct pad pad = {};
    bool good = (!spec->table || table_name_parse(&(struct table_name){}, &pad, spec->table, true, err) == 0) &&
                (!dialect || !spec->query || dialect_query(dialect, &pad, spec->query, spec->params, err)) &&
                (!dialect || !bounds || dialect_query(dialect, &pad, bounds, nullptr, err));
    pad_release(&pad);
    return good ? 0 : -1;
}

int import_parse(struct import_spec *out, struct connection *connection, json_t *body, struct error *err)
{
    static const char *const keys[] = {"from",   "table",    "query",    "params", "columns",
                                       "bounds", "split_by", "parallel", "append", nullptr};
    *out = (struct import_spec){.connection = connection,
                                .body = body,
                                .table = json_object_get(body, "table"),
                                .columns = json_object_get(body, "columns"),
                                .params = json_object_get(body, "params"),
                                .bounds = json_object_get(body, "bounds")};
    int64_t parallel = json_object_get(body, "split_by") ? DEFAULT_PARALLEL : 1;
    if (options_check(body, keys, "import", err) < 0 || options_string(body, "query", &out->query, err) < 0 ||
        options_string(body, "split_by", &out->split_by, err) < 0 ||
        options_string(body, "append", &out->append, err) < 0 ||
        options_integer(body, "parallel", 1, IMPORT_MAX_PARALLEL, &parallel, err) < 0 || check_lists(out, err) < 0)
        return -1;
    out->parallel = (unsigned)parallel;
    if (!connection->database)
        return error_set(err, EINVAL, "the connection '%s' is not a database", connection->name);
    if (!out->table == !out->query)
        return error_set(err, EINVAL, "an import takes either 'table' or 'query'");
    if (out->params && !out->query)
        return error_set(err, EINVAL, "'params' needs a 'query'");
    if (!out->split_by && (out->bounds || parallel > 1))
        return error_set(err, EINVAL, "'%s' needs 'split_by'", out->bounds ? "bounds" : "parallel");
    return check_sql(out, err);
}
