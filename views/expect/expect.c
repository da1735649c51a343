/* Each expectation is a count to compare, or a plan of the rows that miss it, which must come out empty. Those plans
 * use the ordinary operators, so they spill and use every core like any view. */
#include "views/expect/expect.h"

#include "engine/base/options.h"
#include "engine/ops/dedup.h"
#include "engine/sql/sql.h"
#include "views/expect/offenders.h"

static json_t *expectation(const json_t *spec, const char *name)
{
    return json_object_get(json_object_get(spec, "expect"), name);
}

int expect_check_keys(const struct spec *spec, struct error *err)
{
    static const char *const keys[] = {"unique", "not_null", "min_rows", "max_rows", "max_unmatched", "check", nullptr};
    json_t *expect = json_object_get(spec->json, "expect");
    int64_t least = 0, most = INT64_MAX, unmatched = -1;
    const char *condition;
    if (!expect)
        return 0;
    if (options_check(expect, keys, "expect", err) < 0 ||
        options_integer(expect, "min_rows", 0, INT64_MAX, &least, err) < 0 ||
        options_integer(expect, "max_rows", least, INT64_MAX, &most, err) < 0 ||
        options_integer(expect, "max_unmatched", 0, INT64_MAX, &unmatched, err) < 0 ||
        options_string(expect, "check", &condition, err) < 0)
        return -1;
    if (unmatched >= 0 && strcmp(spec->kind->name, "join") != 0)
        return error_set(err, EINVAL, "'max_unmatched' is for a join, not a %s", spec->kind->name);
    return 0;
}

static struct key *read_key(struct planning *planning, const struct plan *rows, json_t *columns, struct error *err)
{
    const struct schema *schema = &rows->schema;
    struct key *key = arena_array(planning->arena, struct key, 1, err);
    if (!key || planning_result_key(planning, schema, columns, key, err) < 0 ||
        key_resolve(key, &schema, 1, false, err) < 0)
        return nullptr;
    return key;
}

const struct plan *expect_guard(struct planning *planning, const struct plan *rows, struct error *verdict,
                                struct error *err)
{
    json_t *columns = expectation(planning->spec, "not_null");
    if (!columns)
        return rows;
    const struct key *key = read_key(planning, rows, columns, err);
    return key ? not_null_plan(planning->arena, rows, key, verdict, err) : nullptr;
}

static const struct plan *plan_repeats(struct planning *planning, const struct plan *rows, json_t *unique,
                                       struct error *err)
{
    const struct plan **inputs = arena_array(planning->arena, const struct plan *, 1, err);
    struct dedup_options *options = arena_array(planning->arena, struct dedup_options, 1, err);
    if (!inputs || !options)
        return nullptr;
    *inputs = rows;
    *options = (struct dedup_options){
        .inputs = inputs, .input_count = 1, .keys = read_key(planning, rows, unique, err), .keep = DEDUP_DUPLICATES};
    return options->keys ? dedup_plan(planning->arena, options, err) : nullptr;
}

static const struct plan *plan_violations(struct planning *planning, const struct plan *rows, json_t *check,
                                          struct error *err)
{
    return sql_plan_violations(planning->arena, rows, json_string_value(check), planning->once, err);
}

static const struct search {
    const char *name, *offence;
    const struct plan *(*plan)(struct planning *planning, const struct plan *rows, json_t *value, struct error *err);
} searches[] = {{"unique", "with the key of an earlier one", plan_repeats},
                {"check", "for which it is false", plan_violations}};

int expect_check_columns(struct planning *planning, const struct plan *rows, struct error *err)
{
    if (!expect_guard(planning, rows, nullptr, err))
        return error_prefix(err, "expect not_null: ");
    for (const struct search *search = searches; search < searches + COUNT_OF(searches); search++) {
        json_t *value = expectation(planning->spec, search->name);
        if (value && !search->plan(planning, rows, value, err))
            return error_prefix(err, "expect %s: ", search->name);
    }
    return 0;
}

bool expect_rereads(const struct spec *spec)
{
    return expectation(spec->json, "unique") || expectation(spec->json, "check");
}

static int run_search(struct planning *planning, const struct search *search, const struct plan *rows,
                      struct error *err)
{
    struct offenders offenders = {};
    json_t *value = expectation(planning->spec, search->name);
    if (!value)
        return 0;
    const struct plan *plan = search->plan(planning, rows, value, err);
    if (!plan || offenders_collect(&offenders, plan, planning->control, err) < 0)
        return error_prefix(err, "expect %s: ", search->name);
    if (!offenders.count)
        return 0;
    char shown[128] = {};
    json_dumpb(value, shown, sizeof shown - 1, JSON_COMPACT | JSON_ENCODE_ANY);
    error_set(err, EINVAL, "expect %s %s failed: %ju row%s %s", search->name, shown, (uintmax_t)offenders.count,
              offenders.count == 1 ? "" : "s", search->offence);
    return offenders_show(&offenders, err);
}

/* Adds the first rows of a plan to an error. They only illustrate it, so a failure to get them is passed over. */
static int illustrate(struct planning *planning, const struct plan *plan, struct error *err)
{
    struct offenders offenders = {};
    struct error ignored;
    if (plan && offenders_collect(&offenders, plan, planning->control, &ignored) == 0)
        offenders_show(&offenders, err);
    return -1;
}

static const char *first_input(const struct spec *spec)
{
    json_t *entry = options_item(json_object_get(spec->body, "from"), 0);
    if (json_is_object(entry))
        entry = json_object_get(entry, json_object_get(entry, "as") ? "as" : "name");
    return json_string_value(entry);
}

/* Changes `body`, a copy of the join's. An anti join gives the rows that match in no other input. Most joins of several
 * inputs also count those that match in only some, and these are what a semi join drops. */
static const struct plan *plan_unmatched(const struct planning *planning, const struct spec *spec, json_t *body)
{
    const char *how = "inner";
    struct error ignored;
    struct planning again = *planning;
    options_string(spec->body, "how", &how, &ignored);
    again.dropped =
        options_count(json_object_get(body, "from")) > 2 && strcmp(how, "anti") != 0 && strcmp(how, "override") != 0;
    if (json_object_set_new(body, "how", json_string(again.dropped ? "semi" : "anti")) < 0)
        return nullptr;
    return spec->kind->plan(&again, body, &ignored);
}

static int check_unmatched(struct planning *planning, const struct spec *spec, const json_t *counters,
                           struct error *err)
{
    const json_t *most = expectation(spec->json, "max_unmatched");
    if (!most)
        return 0;
    const char *input = first_input(spec);
    json_int_t unmatched = json_integer_value(json_object_get(json_object_get(counters, "unmatched"), input));
    if (unmatched <= json_integer_value(most))
        return 0;
    error_set(err, EINVAL, "expect max_unmatched %lld failed: %lld row%s of '%s' matched nothing",
              json_integer_value(most), unmatched, unmatched == 1 ? "" : "s", input);
    json_t *body = json_copy(spec->body);
    illustrate(planning, plan_unmatched(planning, spec, body), err);
    json_decref(body);
    return -1;
}

static int check_count(struct planning *planning, const struct plan *rows, uint64_t count, struct error *err)
{
    const json_t *limit = expectation(planning->spec, "max_rows");
    uint64_t least = json_integer_value(expectation(planning->spec, "min_rows"));
    uint64_t most = limit ? (uint64_t)json_integer_value(limit) : UINT64_MAX;
    if (count < least)
        return error_set(err, EINVAL, "expect min_rows %ju failed: the view has %ju", (uintmax_t)least,
                         (uintmax_t)count);
    if (count <= most)
        return 0;
    const struct plan *surplus = limit_plan(planning->arena, rows, most, OFFENDERS_SHOWN, err);
    error_set(err, EINVAL, "expect max_rows %ju failed: the view has %ju, which is %ju too many", (uintmax_t)most,
              (uintmax_t)count, (uintmax_t)(count - most));
    return illustrate(planning, surplus, err);
}

int expect_finish(struct planning *planning, const struct spec *spec, const struct plan *rows, uint64_t count,
                  const json_t *counters, struct error *err)
{
    if (check_unmatched(planning, spec, counters, err) < 0)
        return -1;
    for (const struct search *search = searches; search < searches + COUNT_OF(searches); search++)
        if (run_search(planning, search, rows, err) < 0)
            return -1;
    return check_count(planning, rows, count, err);
}
