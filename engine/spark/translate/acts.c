#include "engine/spark/translate/acts.h"

#include "engine/codec/json_string.h"
#include "engine/spark/translate/json.h"
#include "engine/spark/translate/words.h"

#define PAIR(key, value) "named_struct('k', " key ", 'v', " value ")"
#define ROW(key, value) "array(" PAIR(key, value) ")"
#define LIST(elements) "concat('[', concat_ws(',', " elements "), ']')"
#define LAST "element_at(e, -1)"

struct call {
    struct script *script;
    const char *field; /* as a JSON string, or nullptr */
    const char *blame, *misshapen;
};

/* [x, k] → null */
static const char *under(const struct call *call, const char *x)
{
    return script_fill(call->script, ROW(LIST("@1, k"), "'null'"), json_sql_key(call->script, x, call->blame));
}

static const char *index_by_field(const struct call *call)
{
    const char *pattern =
        script_printf(call->script, "IF(ifnull(@1, 'null') = 'null', array(), %s)", under(call, "@1"));
    return script_fill(call->script, pattern, json_sql_member(call->script, "m", call->field));
}

static const char *invert(const struct call *call)
{
    const char *x = call->field ? json_sql_member(call->script, "m", call->field)
                                : "CASE WHEN m IS NULL THEN v WHEN size(m) = 2 THEN m[1] END";
    return under(call, script_fill(call->script, "coalesce(@1, @2)", x, call->misshapen));
}

static const char *cycle(const struct call *call)
{
    return script_fill(call->script, "IF(e[0] = " LAST " AND array_min(@1) = @1[0], " ROW("k", "v") ", array())",
                       script_fill(call->script, "transform(e, x -> @1)", json_sql_order(call->script, "x")));
}

static const char *emit_words(const struct call *call, const char *place, const char *string)
{
    struct script *script = call->script;
    const char *words = words_sql(script, json_sql_text(script, json_sql_key(script, string, call->blame)));
    return script_fill(script,
                       "transform(@1, stem -> " PAIR(LIST("'\"@2\"', concat('\"', stem, '\"'), k"), "'null'") ")",
                       words, place);
}

static const char *text_index(const struct call *call)
{
    return script_fill(call->script, "concat(@1, IF(startswith(k, '\"'), @2, array()))", emit_words(call, "", "v"),
                       emit_words(call, "title", "k"));
}

static const char *combine(const struct call *call)
{
    return script_fill(call->script, ROW(LIST("e[1], e[0]"), "concat('{', @1, ':', pv, '}')"), call->field);
}

static const char *join(const struct call *call)
{
    return script_fill(
        call->script,
        ROW("k", "concat('{', concat_ws(',', "
                 "transform(m, (x, i) -> IF(i % 2 = 0, concat(x, ':', ifnull(@1, m[i + 1])), NULL)), "
                 "transform(pm, (x, i) -> IF(i % 2 = 0 AND @2 IS NULL, concat(x, ':', pm[i + 1]), NULL))), '}')"),
        json_sql_member(call->script, "pm", "x"), json_sql_member(call->script, "m", "x"));
}

static const char *traverse(const struct call *call)
{
    return script_fill(call->script,
                       "IF(e[0] = " LAST
                       ", array(), transform(array_except(transform(pm, x -> @1), slice(e, 1, size(e) - 1)), "
                       "x -> " PAIR(LIST("x, e"), "v") "))",
                       json_sql_key(call->script, "x", call->blame));
}

static const struct {
    const char *name, *shape, *rows;
    const char *(*make_rows)(const struct call *call);
} acts[] = {
    {"Identity", .rows = ROW("k", "v")},
    {"One", .rows = ROW("k", "'1'")},
    {"Both", .rows = ROW("k", LIST("k, v"))},
    {"Index", "m IS NOT NULL OR v = 'null'", .make_rows = index_by_field},
    {"Invert", .make_rows = invert},
    {"Wrap", .rows = ROW(LIST("k"), "v")},
    {"Flat", "size(e) = 1", .rows = ROW("e[0]", "v")},
    {"InvertKey", "size(e) = 2", .rows = ROW(LIST("e[1], e[0]"), "v")},
    {"Reverse", .rows = ROW("IF(e IS NULL, k, " LIST("reverse(e)") ")", "v")},
    {"Route", "size(e) >= 2", .rows = ROW(LIST("e[0], " LAST ", " LIST("slice(e, 2, size(e) - 2)")), "v")},
    {"Cycle", "size(e) >= 1", .make_rows = cycle},
    {"TextIndex", "startswith(v, '\"')", .make_rows = text_index},
    {"Combine", "size(e) = 2", .make_rows = combine},
    {"Join2", "m IS NOT NULL AND startswith(pv, '{')", .make_rows = join},
    {"Traverse2", "size(e) >= 1 AND startswith(pv, '[')", .make_rows = traverse},
};

static const char *field_sql(struct script *script, const char *field)
{
    char *string = script_alloc(script, JSON_STRING_BOUND(strlen(field)));
    return script_literal(script, (struct span){string, (size_t)(json_string_put(string, span_of(field)) - string)});
}

const char *act_sql(struct script *script, const struct derive_rule *rule, const char *blame)
{
    const char *name = map_act_name(rule->act);
    size_t index = 0;
    while (name && index < COUNT_OF(acts) && strcmp(acts[index].name, name) != 0)
        index++;
    if (!name || index == COUNT_OF(acts))
        script_refuse(script, ACTS_ONLY);
    struct call call = {
        script, rule->field ? field_sql(script, rule->field) : nullptr, blame,
        script_raise(script, script_printf(script, "%s, 'the row has the wrong shape for %s'", blame, name))};
    const char *rows = acts[index].rows ? acts[index].rows : acts[index].make_rows(&call);
    return acts[index].shape ? script_printf(script, "IF(%s, %s, %s)", acts[index].shape, rows, call.misshapen) : rows;
}
