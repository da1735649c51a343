/* GROUP BY, in four steps: the operands, a mark on the first of equal ones, the aggregates, and their forms. The groups
 * have no order, as a sort follows wherever it matters. */
#include "engine/ops/group.h"

#include "engine/spark/translate/formula.h"
#include "engine/spark/translate/sum.h"

struct summary {
    struct script *script;
    struct request request;
    struct scope scope;
    const struct expr *ranking;
    struct texts keys;                         /* the names of those columns */
    struct texts operands, firsts, aggregates; /* select lists */
    const char *positions[2];                  /* rising and falling, where they are used */
};

static const char *add_operand(struct summary *summary, const char *sql)
{
    return texts_add_column(summary->script, &summary->operands, sql, nullptr);
}

static const char *add_aggregate(struct summary *summary, const char *sql)
{
    return texts_add_column(summary->script, &summary->aggregates, sql, nullptr);
}

static const char *position(struct summary *summary, bool falling)
{
    if (!summary->positions[falling])
        summary->positions[falling] = script_name(summary->script, 'o');
    return summary->positions[falling];
}

/* An aggregate's operand as a column, which is null in the rows that it does not take. */
static const char *taken(struct summary *summary, const struct expr *aggregate, const char *sql)
{
    struct script *script = summary->script;
    const char *filter = aggregate->filter ? formula_test(&summary->scope, aggregate->filter) : nullptr;
    const char *name = add_operand(summary, filter ? script_fill(script, "IF(@1, @2, NULL)", filter, sql) : sql);
    if (!aggregate->distinct || aggregate->aggregate == AGGREGATE_COUNT)
        return name;
    struct texts partition = {};
    for (uint32_t i = 0; i < summary->keys.count; i++)
        texts_add(script, &partition, summary->keys.items[i]);
    const char *key = operand_key(script, formula_translate(&summary->scope, aggregate->args[0]));
    texts_add(script, &partition,
              add_operand(summary, filter ? script_fill(script, "IF(@1, @2, NULL)", filter, key) : key));
    return texts_add_column(script, &summary->firsts,
                            script_fill(script, "IF(row_number() OVER (PARTITION BY @1 ORDER BY @2) = 1, @3, NULL)",
                                        texts_join(script, partition, ", "), position(summary, false), name),
                            nullptr);
}

static struct operand extreme_operand(struct summary *summary, const struct expr *extreme)
{
    const struct expr *arg = extreme->args[0];
    if (formula_is_text_column(arg) && arg->stored) /* it would be read as numbers if most values were */
        request_ask(summary->script, &summary->request, arg->column, USE_ORDER, (struct form){.kind = FORM_CARRIED});
    struct operand operand = formula_translate(&summary->scope, arg);
    return (struct operand){taken(summary, extreme, operand.sql), .classes = operand.classes};
}

/* A column's value in the row that a min or max picks, or with none in the first row: as in ops/group/pick.c. */
static const char *pick(struct summary *summary, const char *column, const struct expr *ranking)
{
    struct script *script = summary->script;
    if (!ranking)
        return add_aggregate(summary, script_fill(script, "min_by(@1, @2)", column, position(summary, false)));
    bool greatest = ranking->aggregate == AGGREGATE_MAX;
    const char *rank = add_operand(summary, operand_key(script, extreme_operand(summary, ranking)));
    return add_aggregate(
        summary,
        script_fill(script, "IF(count(@2) = 0, max_by(@1, @3), @4(@1, IF(@2 IS NULL, NULL, struct(@2, @5))))", column,
                    rank, position(summary, false), greatest ? "max_by" : "min_by", position(summary, greatest)));
}

static struct operand extreme(struct summary *summary, const struct expr *aggregate)
{
    struct operand operand = extreme_operand(summary, aggregate);
    operand.sql = operand_is_mixed(operand.classes)
                      ? pick(summary, operand.sql, aggregate)
                      : add_aggregate(summary, script_printf(summary->script, "%s(%s)", aggregate->name, operand.sql));
    return operand;
}

static struct operand count(struct summary *summary, const struct expr *aggregate)
{
    const char *sql = !aggregate->arg_count ? "1"
                      : aggregate->distinct
                          ? operand_key(summary->script, formula_translate(&summary->scope, aggregate->args[0]))
                          : formula_presence(&summary->scope, aggregate->args[0]);
    const char *pattern = aggregate->distinct ? "count(DISTINCT @1)" : "count(@1)";
    return (struct operand){
        add_aggregate(summary, script_fill(summary->script, pattern, taken(summary, aggregate, sql))),
        .classes = MAY_INTEGER};
}

static struct operand sum(struct summary *summary, const struct expr *aggregate)
{
    const struct expr *arg = aggregate->args[0];
    struct operand terms = {.classes = arg->classes == MAY_REAL      ? MAY_REAL
                                       : arg->classes & ~MAY_INTEGER ? MAY_NUMBER
                                                                     : MAY_INTEGER};
    terms.sql = taken(summary, aggregate,
                      terms.classes == MAY_INTEGER ? formula_translate(&summary->scope, arg).sql
                                                   : formula_term(&summary->scope, arg));
    return sum_aggregate(summary->script, &summary->aggregates, aggregate->aggregate, terms);
}

/* Every value has its separator before it, and the very first is left out. */
static struct operand concatenate(struct summary *summary, const struct expr *aggregate)
{
    struct script *script = summary->script;
    const char *text =
        taken(summary, aggregate, operand_to_text(script, formula_translate(&summary->scope, aggregate->args[0])));
    const char *separator = "','";
    if (aggregate->arg_count > 1)
        separator = add_operand(
            summary, script_fill(script, "ifnull(@1, '')",
                                 operand_to_text(script, formula_translate(&summary->scope, aggregate->args[1]))));
    const char *list = add_aggregate(
        summary,
        script_fill(script, "sort_array(collect_list(IF(@1 IS NULL, NULL, named_struct('o', @2, 's', @3, 't', @1))))",
                    text, position(summary, false), separator));
    const char *pattern = "IF(size(@1) = 0, NULL, concat_ws('', transform(@1, (item, place) -> concat(IF(place = 0, "
                          "'', item.s), item.t))))";
    return (struct operand){script_fill(script, pattern, list), .classes = MAY_TEXT};
}

static struct operand summarise(struct summary *summary, const struct expr *aggregate)
{
    switch (aggregate->aggregate) {
    case AGGREGATE_COUNT:
        return count(summary, aggregate);
    case AGGREGATE_SUM ... AGGREGATE_AVG:
        return sum(summary, aggregate);
    case AGGREGATE_MIN:
    case AGGREGATE_MAX:
        return extreme(summary, aggregate);
    case AGGREGATE_CONCAT:
        return concatenate(summary, aggregate);
    default:
        script_refuse(summary->script, "the aggregate %s() has no translation", aggregate->name);
    }
}

static const char *picked_form(struct summary *summary, const struct expr *expr, const struct need *need,
                               const struct column *column)
{
    if (formula_is_text_column(expr))
        return pick(summary, formula_form(&summary->scope, expr, need, column), summary->ranking);
    struct operand value = formula_translate(&summary->scope, expr);
    value =
        (struct operand){pick(summary, add_operand(summary, value.sql), summary->ranking), .classes = value.classes};
    return form_of_operand(summary->script, &need->form, value, column);
}

/* `key` has the name of the column by which the rows are grouped. */
static const char *key_form(struct summary *summary, const struct expr *expr, struct operand key,
                            const struct need *need, const struct column *column)
{
    if (operand_is_mixed(key.classes))
        return picked_form(summary, expr, need, column);
    if (formula_is_text_column(expr)) /* the key settles every form of its cell */
        return add_aggregate(
            summary, script_fill(summary->script, "first(@1)", formula_form(&summary->scope, expr, need, column)));
    return form_of_operand(summary->script, &need->form, key, column);
}

static const char *add_columns(struct script *script, const char *step, struct texts columns)
{
    return columns.count ? script_step(script, "SELECT *, %s FROM %s", texts_join(script, columns, ", "), step) : step;
}

static const char *aggregate_input(struct summary *summary, const struct plan *input)
{
    struct script *script = summary->script;
    struct rows rows = translate_plan(script, input, &summary->request);
    struct texts positions = {};
    for (int falling = 0; falling < 2; falling++)
        if (summary->positions[falling])
            texts_add_column(script, &positions, order_position(script, rows, summary->keys, falling),
                             summary->positions[falling]);
    const char *step = add_columns(script, add_columns(script, rows.step, summary->operands), positions);
    const char *keys = texts_join(script, summary->keys, ", ");
    add_aggregate(summary, "count(*)"); /* so that there is always one */
    return script_step(script, "SELECT %s%s%s FROM %s%s%s", keys, *keys ? ", " : "",
                       texts_join(script, summary->aggregates, ", "), add_columns(script, step, summary->firsts),
                       *keys ? " GROUP BY " : "", keys);
}

struct rows translate_group(struct script *script, const struct plan *plan, const struct request *request)
{
    struct summary summary = {script, .scope = {script, .requests = &summary.request}};
    struct grouping grouping = group_settings(plan, &summary.ranking);
    struct operand *values = script_array(script, struct operand, plan->schema.count);
    for (uint32_t i = 0; i < grouping.key_count; i++) {
        const struct expr *expr = grouping.keys[i];
        struct operand key = {.classes = MAY_TEXT};
        if (formula_is_text_column(expr))
            key.sql = request_ask(script, &summary.request, expr->column, USE_VALUE, (struct form){.kind = FORM_CELL});
        else
            key = formula_translate(&summary.scope, expr);
        values[i] = (struct operand){add_operand(&summary, operand_key(script, key)), .classes = key.classes};
        texts_add(script, &summary.keys, values[i].sql);
    }
    struct texts results = {};
    for (uint32_t i = 0; i < request->count; i++) {
        const struct need *need = &request->needs[i];
        const struct column *column = &plan->schema.columns[need->column];
        struct operand *value = &values[need->column];
        const char *sql;
        if (need->column < grouping.key_count) {
            sql = key_form(&summary, grouping.keys[need->column], *value, need, column);
        } else {
            const struct expr *aggregate = grouping.aggregates[need->column - grouping.key_count];
            if (!value->sql && aggregate->aggregate != AGGREGATE_BARE)
                *value = summarise(&summary, aggregate);
            sql = value->sql ? form_of_operand(script, &need->form, *value, column)
                             : picked_form(&summary, aggregate->args[0], need, column);
        }
        texts_add_column(script, &results, sql, need->name);
    }
    return (struct rows){.step = add_columns(script, aggregate_input(&summary, plan->inputs[0]), results)};
}
