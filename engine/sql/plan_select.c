/* The stages of a select after FROM and WHERE: grouping, DISTINCT, ORDER BY and LIMIT. */
#include "engine/ops/group.h"
#include "engine/ops/project.h"
#include "engine/ops/sort.h"
#include "engine/sql/planner.h"
#include "engine/sql/spool.h"

struct listing {
    struct compiler *compiler;
    node_list keys, kept;
};

static enum visit list_aggregate(void *context, struct node *node)
{
    struct listing *listing = context;
    if (node_position(listing->keys, node) >= 0)
        return VISIT_PAST;
    if (!node->aggregate && node->kind != NODE_COLUMN)
        return VISIT_INTO;
    if (node_position(listing->kept, node) < 0)
        list_push(listing->compiler, listing->kept, node);
    return VISIT_PAST;
}

node_list plan_list_aggregates(struct compiler *compiler, node_list nodes, node_list keys)
{
    struct listing listing = {compiler, keys, {}};
    for (uint32_t i = 0; i < nodes.count; i++)
        node_find(nodes.items[i], list_aggregate, &listing);
    return listing.kept;
}

struct relation plan_group(struct compiler *compiler, struct relation input, const struct expr *const *keys,
                           node_list labels, node_list kept, bool any_order)
{
    const struct expr **aggregates = compiler_new(compiler, const struct expr *, kept.count);
    for (uint32_t i = 0; i < kept.count; i++) {
        struct node *node = kept.items[i];
        aggregates[i] = node->aggregate && node_position(input.columns, node) < 0
                            ? translate_aggregate(compiler, node, &input)
                            : compiler_need(compiler, expr_bare(&compiler->builder, translate(compiler, node, &input)));
    }
    struct grouping grouping = {keys, labels.count, aggregates, kept.count, any_order};
    const struct plan *plan = group_plan(compiler->arena, input.plan, &grouping, compiler->err);
    return (struct relation){compiler_need(compiler, plan), nodes_joined(compiler, labels, kept)};
}

node_list plan_subjects(struct compiler *compiler, node_list terms)
{
    node_list subjects = {};
    for (uint32_t i = 0; i < terms.count; i++)
        list_push(compiler, subjects, terms.items[i]->args.items[0]);
    return subjects;
}

struct relation plan_group_by(struct compiler *compiler, struct relation input, node_list keys, node_list kept,
                              bool any_order)
{
    input = plan_prepare(compiler, input, nodes_joined(compiler, keys, kept));
    const struct expr **exprs = compiler_new(compiler, const struct expr *, keys.count);
    for (uint32_t i = 0; i < keys.count; i++)
        exprs[i] = translate(compiler, keys.items[i], &input);

    return plan_group(compiler, input, exprs, keys, kept, any_order);
}

static void aggregate(struct compiler *compiler, struct rows *rows, struct core *core, node_list needed,
                      bool sorted_later)
{
    node_list keys = plan_subjects(compiler, core->group), having = {};
    node_split(compiler, core->having, &having);
    node_list kept = plan_list_aggregates(compiler, nodes_joined(compiler, needed, having), keys);
    if (!keys.count && !kept.count) /* its only aggregate is one that nothing reads */
        list_push(compiler, kept, node_count_rows(compiler, core));

    for (uint32_t i = 0; i < needed.count; i++)
        sorted_later &= !node_has_window(needed.items[i]);
    rows->relation = plan_filter(compiler, plan_group_by(compiler, rows->relation, keys, kept, sorted_later), having);
    if (sorted_later)
        rows->ties = keys;
}

struct rows plan_core(struct compiler *compiler, struct core *core, node_list order)
{
    node_list where = {}, results = {};
    node_split(compiler, core->where, &where);
    for (uint32_t i = 0; i < core->results.count; i++)
        list_push(compiler, results, core->results.items[i].node);
    node_list needed = nodes_joined(compiler, results, order);
    struct rows rows = {.relation = plan_from(compiler, core->from, nodes_joined(compiler, where, core->pushed_down)),
                        .results = results};
    if (core->aggregated)
        aggregate(compiler, &rows, core, needed, order.count && !core->distinct);
    rows.relation = plan_prepare(compiler, plan_windows(compiler, rows.relation, needed), needed);
    if (core->distinct) {
        node_list others = {};
        for (uint32_t i = 0; i < order.count; i++)
            if (node_position(results, order.items[i]) < 0)
                list_push(compiler, others, order.items[i]);
        rows.relation = plan_group_by(compiler, rows.relation, results, others, order.count);
        rows.ties = results;
    }
    return rows;
}

static void compute(struct compiler *compiler, struct relation *relation, struct node *node)
{
    if (node_position(relation->columns, node) < 0)
        relation_add(compiler, relation, translate(compiler, node, relation), node);
}

struct key_part plan_key_part(const struct relation *relation, uint32_t column, const struct node *term)
{
    bool text = relation->plan->schema.columns[column].type.kind == TYPE_TEXT;
    return (struct key_part){.column = column,
                             .mode = term && text ? KEY_AUTO : KEY_SQL,
                             .descending = term && term->descending,
                             .nulls_first = !term || term->nulls_first};
}

struct relation plan_sort(struct compiler *compiler, const struct rows *rows, node_list terms, uint64_t limit)
{
    struct relation input = rows->relation;
    struct key key = {compiler_new(compiler, struct key_part, terms.count + rows->ties.count), terms.count};
    for (uint32_t i = 0; i < terms.count; i++) {
        const struct node *term = terms.items[i];
        compute(compiler, &input, term->args.items[0]);
        uint32_t column = (uint32_t)node_position(input.columns, term->args.items[0]);
        key.parts[i] = plan_key_part(&input, column, term);
    }
    for (uint32_t i = 0; i < rows->ties.count; i++) {
        uint32_t column = (uint32_t)node_position(input.columns, rows->ties.items[i]);
        bool settled = false; /* unless it is text ordered as numbers, where 7 ties with 007 */
        for (uint32_t k = 0; k < terms.count; k++)
            settled |= key.parts[k].column == column && !input.plan->schema.columns[column].type.mostly;
        if (!settled)
            key.parts[key.count++] = plan_key_part(&input, column, nullptr);
    }
    struct sort_options options = {.key = key, .limit = limit};
    input.plan = compiler_need(compiler, sort_plan(compiler->arena, &input.plan, 1, nullptr, &options, compiler->err));
    return input;
}

/* A negative count means none. */
static uint64_t count_of(const struct node *node, uint64_t none)
{
    int64_t count;
    return node && node_integer(node, true, &count) && count >= 0 ? (uint64_t)count : none;
}

struct rows plan_rows(struct compiler *compiler, struct select *select, bool keep_text)
{
    if (select->whole)
        return plan_sqlite_select(compiler, select, keep_text);
    struct rows rows =
        select_core(select)
            ? plan_core(compiler, select_core(select), plan_subjects(compiler, select->order))
            : (struct rows){.relation = plan_compound(compiler, select), .results = select->output->columns};
    uint64_t limit = count_of(select->limit, UINT64_MAX), offset = count_of(select->offset, 0);
    if (select->order.count)
        rows.relation = plan_sort(compiler, &rows, select->order, limit == UINT64_MAX ? limit : limit + offset);
    if (offset || (limit != UINT64_MAX && !select->order.count))
        rows.relation = relation_limit(compiler, rows.relation, offset, limit);
    return rows;
}

/* Whether reading its input again costs about what reading a copy of its rows would. */
static bool is_cheap(const struct plan *plan)
{
    for (; plan->input_count == 1; plan = plan->inputs[0])
        if (strcmp(plan->ops->name, "project") != 0)
            return false;
    return !plan->input_count && !plan->ops->engine;
}

struct relation plan_select(struct compiler *compiler, struct select *select, const struct source *source)
{
    if (select->plan)
        return (struct relation){compiler_need(compiler, spool_again(compiler->arena, select->plan, compiler->err)),
                                 source->columns};
    struct rows rows = plan_rows(compiler, select, false);
    struct projection *columns = compiler_new(compiler, struct projection, rows.results.count);
    for (uint32_t i = 0; i < rows.results.count; i++)
        columns[i] = (struct projection){translate(compiler, rows.results.items[i], &rows.relation),
                                         source->columns.items[i]->name, true};
    select->plan = compiler_need(
        compiler, project_plan(compiler->arena, rows.relation.plan, columns, rows.results.count, compiler->err));
    if (select->readers > 1 && (compiler->varies || !is_cheap(select->plan)))
        select->plan = compiler_need(compiler, spool_plan(compiler->arena, select->plan, compiler->err));
    return (struct relation){select->plan, source->columns};
}
