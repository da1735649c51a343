/* The table of operators, and those that take one step or none. */
#include "engine/spark/translate/translate.h"

#include "engine/ops/filter.h"
#include "engine/ops/project.h"
#include "engine/ops/sort.h"
#include "engine/spark/translate/formula.h"
#include "engine/sql/spool.h"
#include "engine/sql/typed.h"

/* Spark's LIMIT gathers its rows in one partition. */
#define MOST_GATHERED 1000000
/* Matches all that engine/value reads as a number or date, and more. */
#define MAY_HAVE_VALUE                \
    "(?is)^(?=.*[0-9])(\"? *[^a-z\" " \
    "]|.*(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)|(mon|tue|wed|thu|fri|sat|sun))"

static struct rows add_columns(struct script *script, struct rows rows, struct texts columns)
{
    if (columns.count)
        rows.step = script_step(script, "SELECT *, %s FROM %s", texts_join(script, columns, ", "), rows.step);
    return rows;
}

static struct request copy_request(struct script *script, const struct request *request, const uint32_t *columns)
{
    struct request copy = {.most = request->most, .is_last = request->is_last};
    for (const struct need *need = request->needs; need != request->needs + request->count; need++)
        request_pass(script, &copy, need, columns ? columns[need->column] : need->column);
    return copy;
}

struct source *translate_source(struct script *script, const struct plan *scan, const struct derive_table *table)
{
    struct source **place = &script->sources;
    unsigned number = 1;
    for (; *place && (*place)->scan != scan; place = &(*place)->next)
        number++;
    if (!*place) {
        *place = script_array(script, struct source, 1);
        **place = (struct source){.scan = scan, .table = table, .name = script_printf(script, "input%u", number)};
    }
    return *place;
}

static struct rows translate_scan(struct script *script, const struct plan *plan, const struct request *request)
{
    struct source *source = translate_source(script, plan, nullptr);
    struct rows rows = {};
    struct texts columns = {};
    order_add(
        script, &rows,
        (struct order_column){texts_add_column(script, &columns, "piece", script_name(script, 'o')), .integer = true});
    order_add(
        script, &rows,
        (struct order_column){texts_add_column(script, &columns, "line", script_name(script, 'o')), .integer = true});
    for (const struct need *need = request->needs; need != request->needs + request->count; need++) {
        const char *pattern = form_of_cell(script, &need->form, "@1");
        const char *field = request_ask(script, &source->fields, need->column, need->use,
                                        pattern ? (struct form){.kind = FORM_CELL} : need->form);
        texts_add_column(script, &columns,
                         pattern ? script_fill(script, pattern, field) : form_of_staged(script, &need->form, field),
                         need->name);
    }
    rows.step = script_step(script, "SELECT %s FROM %s", texts_join(script, columns, ", "), source->name);
    return rows;
}

static struct rows translate_select(struct script *script, const struct plan *plan, const struct request *request)
{
    struct request own = copy_request(script, request, select_columns(plan));
    return translate_plan(script, plan->inputs[0], &own);
}

/* Each reader computes the rows again. */
static struct rows translate_spool(struct script *script, const struct plan *plan, const struct request *request)
{
    return translate_plan(script, spool_input(plan), request);
}

static struct rows translate_filter(struct script *script, const struct plan *plan, const struct request *request)
{
    struct request own =
        copy_request(script, &(struct request){.needs = request->needs, .count = request->count}, nullptr);
    const char *test = formula_test(&(struct scope){script, .requests = &own}, filter_condition(plan));
    struct rows rows = translate_plan(script, plan->inputs[0], &own);
    rows.step = script_step(script, "SELECT * FROM %s WHERE %s", rows.step, test);
    return rows;
}

static struct rows translate_project(struct script *script, const struct plan *plan, const struct request *request)
{
    struct request own = {.most = request->most, .is_last = request->is_last};
    struct texts columns = {};
    for (const struct need *need = request->needs; need != request->needs + request->count; need++) {
        const struct column *column = &plan->schema.columns[need->column];
        bool copied;
        const struct expr *expr = project_column(plan, need->column, &copied);
        if (copied)
            request_pass(script, &own,
                         &(struct need){0, project_input_use(plan, need->column, need->use), need->form, need->name},
                         expr->column);
        else
            texts_add_column(script, &columns,
                             formula_form(&(struct scope){script, .requests = &own}, expr, need, column), need->name);
    }
    return add_columns(script, translate_plan(script, plan->inputs[0], &own), columns);
}

static struct rows translate_limit(struct script *script, const struct plan *plan, const struct request *request)
{
    uint64_t start, end;
    limit_range(plan, &start, &end);
    if (request->most && request->most < end - start)
        end = start + request->most;
    bool gathers = end <= MOST_GATHERED;
    if (!gathers && !request->is_last)
        script_refuse(script, "a LIMIT or OFFSET inside it would put more than %d rows in one partition",
                      MOST_GATHERED);
    if (!gathers) {
        script->keep = MIN(script->keep, end - start - MIN(script->skip, end - start));
        script->skip += start;
    }
    struct request own = {request->needs, request->count, gathers ? MAX(end, 1) : 0, !gathers};
    struct rows rows = translate_plan(script, plan->inputs[0], &own);
    if (gathers)
        rows.step =
            script_step(script, "SELECT * FROM %s ORDER BY %s LIMIT %llu OFFSET %llu", rows.step,
                        order_clause(script, rows), (unsigned long long)(end - start), (unsigned long long)start);
    return rows;
}

static struct rows translate_concat(struct script *script, const struct plan *plan, const struct request *request)
{
    struct arms arms = arms_new(script, plan->inputs, plan->input_count);
    arms_add_needs(script, &arms, request, concat_columns(plan));
    return arms_unite(script, &arms);
}

static struct rows translate_sort(struct script *script, const struct plan *plan, const struct request *request)
{
    struct sort_settings settings = sort_settings(plan);
    struct arms arms = arms_new(script, plan->inputs, plan->input_count);
    struct rows rows = {};
    struct texts keys = arms_add_keys(script, &arms, settings.keys, &rows);
    arms_add_needs(script, &arms, request, settings.columns);
    struct rows input = arms_unite(script, &arms);
    rows.step = input.step;
    if (settings.unique) {
        const char *rank = script_name(script, 'c');
        rows.step = script_step(script, "SELECT * FROM (SELECT *, row_number() OVER %s) AS %s FROM %s) WHERE %s = 1",
                                order_window(script, input, keys), rank, input.step, rank);
    } else {
        order_add_all(script, &rows, input);
    }
    return rows;
}

/* A view that reads another finds anew whether a text column is mostly numbers or dates. The plan has taken it that
 * none is, so the job checks that first. */
static struct rows translate_chained(struct script *script, const struct plan *plan, const struct request *request)
{
    struct request own = copy_request(
        script, &(struct request){.needs = request->needs, .count = request->count, .most = request->most}, nullptr);
    struct texts checks = {};
    script->chained = true;
    for (uint32_t i = 0; i < request->count; i++) {
        const struct need *need = &request->needs[i];
        const struct type *type = &plan->schema.columns[need->column].type;
        if (need->use < USE_ORDER || type->kind != TYPE_TEXT || type->flavor == FLAVOR_BINARY)
            continue;
        if (type->mostly || type->date_format[0])
            script_refuse(script, "the order of a column depends on the rows of another view");
        /* NOLINTNEXTLINE(*NullDereference): the copy has as many needs */
        own.needs[i].use = USE_VALUE;
        own.most = 0;
        texts_add(script, &checks,
                  script_fill(script,
                              "IF(2 * count_if(@1 RLIKE '" MAY_HAVE_VALUE "') > count_if(@1 != '\"\"'), @2, NULL)",
                              request_ask(script, &own, need->column, USE_VALUE, (struct form){.kind = FORM_CELL}),
                              script_raise(script, "'" SCRIPT_UNCHAIN "'")));
    }
    script->depth++;
    struct rows rows = translate_plan(script, plan->inputs[0], &own);
    script->depth--;
    if (checks.count)
        script_fact(script, checks, rows.step);
    return rows;
}

/* Only a chained view has this check above its plan. */
static struct rows translate_typed(struct script *script, const struct plan *plan, const struct request *request)
{
    for (uint32_t i = 0; i < request->count; i++)
        if (typed_guesses(plan)[request->needs[i].column])
            script_refuse(script, "the type of a column depends on the rows of another view");
    return translate_plan(script, plan->inputs[0], request);
}

static const struct {
    const char *op;
    translate_fn *translate;
} operators[] = {
    {"scan", translate_scan},
    {"select", translate_select},
    {"spool", translate_spool},
    {"filter", translate_filter},
    {"project", translate_project},
    {"limit", translate_limit},
    {"concat", translate_concat},
    {"sort", translate_sort},
    {"group", translate_group},
    {"join", translate_join},
    {"dedup", translate_dedup},
    {"merge", translate_dedup},
    {"override", translate_dedup},
    {"check types", translate_typed},
    {TRANSLATE_CHAINED, translate_chained},
    {"map", translate_scan},
    {TRANSLATE_DERIVED, translate_derived},
};

struct rows translate_plan(struct script *script, const struct plan *plan, const struct request *request)
{
    for (const struct need *need = request->needs; need != request->needs + request->count; need++)
        if (column_check_use(&plan->schema.columns[need->column], need->use, script->err) < 0)
            script_fail(script);
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        if (strcmp(operators[i].op, plan->ops->name) == 0)
            return operators[i].translate(script, plan, request);
    if (plan->ops->engine)
        script_refuse(script, "part of the query needs SQLite itself, as window functions, recursion, VALUES, COLLATE, "
                              "correlated subqueries and joins with no equality do");
    script_refuse(script, "the operator '%s' has no translation", plan->ops->name);
}

static void translate_result(struct script *script, const struct plan *plan, const struct want *wants, uint32_t count)
{
    struct request request = {.is_last = true};
    struct texts cells = {};
    for (uint32_t i = 0; i < count; i++)
        texts_add(script, &cells,
                  script_fill(script, "ifnull(@1, '')",
                              request_ask(script, &request, wants[i].column, wants[i].use,
                                          (struct form){.kind = FORM_CARRIED})));
    struct rows rows = translate_plan(script, plan, &request);
    if (script->rereads_reals && script->long_reals)
        script_refuse(script, "it depends on how another view rounds its reals");
    script->result =
        script_printf(script, "SELECT concat_ws(',', %s) FROM %s ORDER BY %s",
                      count ? texts_join(script, cells, ", ") : "''", rows.step, order_clause(script, rows));
}

int script_translate(struct script *script, struct arena *arena, const struct plan *plan, const struct want *wants,
                     uint32_t count, struct error *err)
{
    *script = (struct script){arena, err, .keep = UINT64_MAX};
    if (setjmp(script->escape))
        return -1;
    translate_result(script, plan, wants, count);
    return 0;
}
