/* Whichever way a statement is written, it ends up as one JSON object: a spec or a command. */
#include <ctype.h>

#include "engine/base/options.h"
#include "engine/sql/sql.h"
#include "views/spec.h"
#include "views/workspace.h"

#define MAX_NESTING 512
#define ANONYMOUS_NAME "(query)"

static bool nests_beyond(json_t *value, unsigned depth)
{
    const char *key;
    size_t index;
    json_t *inner;
    if (!json_is_object(value) && !json_is_array(value))
        return false;
    if (!depth)
        return true;
    json_object_foreach (value, key, inner)
        if (nests_beyond(inner, depth - 1))
            return true;
    json_array_foreach (value, index, inner)
        if (nests_beyond(inner, depth - 1))
            return true;
    return false;
}

static int refuse_nesting(struct error *err)
{
    return error_set(err, EINVAL, "the spec is nested more than %d deep", MAX_NESTING);
}

static int read_json(struct span text, struct statement *out, struct error *err)
{
    json_error_t fault;
    if ((out->json = json_loadb(text.data, text.size, JSON_REJECT_DUPLICATES, &fault)))
        return 0;
    if (json_error_code(&fault) == json_error_stack_overflow)
        return refuse_nesting(err);
    error_set(err, EINVAL, "the spec is not valid JSON: %s", fault.text);
    return error_locate(err, nullptr, MAX(fault.line, 0), MAX(fault.column, 0));
}

static int adopt_sql(const struct sql_statement *sql, bool anonymous, struct statement *out, struct error *err)
{
    if (sql->verb == SQL_QUERY && !anonymous) {
        error_set(err, EINVAL, "a query needs a name here");
        return error_hint(err, "write CREATE VIEW name AS SELECT ...");
    }
    out->if_exists = sql->if_exists;
    out->if_missing = sql->if_missing;
    out->json = sql->verb == SQL_DROP_VIEW ? json_pack("{ss}", "drop", sql->name)
                                           : json_pack("{ss*ss}", "name", sql->name, "sql", sql->query);
    return out->json ? 0 : error_set(err, EINVAL, "the statement is not UTF-8");
}

static int read_sql(struct span text, bool anonymous, struct statement *out, struct error *err)
{
    struct arena arena = {};
    struct sql_statement sql;
    int status = sql_statement_parse(&arena, text, &sql, err) < 0 ? -1 : adopt_sql(&sql, anonymous, out, err);
    arena_release(&arena);
    return status;
}

static int classify(struct statement *statement, struct error *err)
{
    static const char *const commands[][3] = {
        [VERB_DROP] = {"drop", "discard"}, [VERB_CANCEL] = {"cancel"}, [VERB_REFRESH] = {"refresh"}};
    json_t *json = statement->json;
    if (!json_is_object(json))
        return error_set(err, EINVAL, "a spec must be a JSON object");
    if (nests_beyond(json, MAX_NESTING))
        return refuse_nesting(err);
    for (enum verb verb = VERB_DROP; verb <= VERB_REFRESH && !json_object_get(json, "name"); verb++) {
        if (!json_object_get(json, commands[verb][0]))
            continue;
        statement->verb = verb;
        if (options_string(json, commands[verb][0], &statement->name, err) < 0 ||
            options_check(json, commands[verb], "the command", err) < 0)
            return -1;
        return options_bool(json, "discard", &statement->discard, err);
    }
    return options_string(json, "name", &statement->name, err);
}

int statement_parse(struct span text, bool anonymous, struct statement *out, struct error *err)
{
    *out = (struct statement){};
    size_t start = 0;
    while (start < text.size && isspace((unsigned char)text.data[start]))
        start++;
    if (text.size - start > SPEC_MAX_BYTES)
        return error_set(err, EINVAL, "the spec is larger than the limit of 1 MiB");
    bool is_json = start < text.size && (text.data[start] == '{' || text.data[start] == '[');
    if ((is_json ? read_json(text, out, err) : read_sql(text, anonymous, out, err)) < 0 || classify(out, err) < 0)
        return -1;
    if (out->name || !anonymous)
        return 0;
    out->name = ANONYMOUS_NAME;
    return json_object_set_new(out->json, "name", json_string(out->name)) < 0 ? error_no_memory(err) : 0;
}

int statement_from_json(json_t *value, struct statement *out, struct error *err)
{
    if (json_is_string(value))
        return statement_parse(span_of(json_string_value(value)), false, out, err);
    *out = (struct statement){.json = json_incref(value)};
    return classify(out, err);
}
