/* Filters, and subqueries as joins.
 *
 * IN and EXISTS that filter become semi and anti joins. A subquery that gives a value becomes a left join: with its one
 * row if it stands alone, or with its rows grouped by the keys that tie it to the outer query. SQLite gets the rest. */
#include "engine/ops/filter.h"
#include "engine/sql/planner.h"
#include "engine/sql/spool.h"

/* A subquery's FROM and WHERE, apart from the conjuncts that read outer columns. */
struct untied {
    struct relation rows;
    node_list ties;
};

static bool is_separable(const struct select *select)
{
    return !(select->holds & (HOLDS_COLLATION | HOLDS_RECURSION));
}

static bool is_independent(const struct source *source)
{
    if (source->kind == SOURCE_JOIN)
        return is_independent(source->left) && is_independent(source->right);
    return !source->select || !source->select->outer.count;
}

/* Whether its LIMIT, if it has one, makes no difference to what the node takes from it. */
static bool ignores_limit(const struct node *node)
{
    int64_t limit;
    const struct select *select = node->select;
    return !select->limit ||
           (node->kind != NODE_IN_SELECT && !select->offset && node_integer(select->limit, true, &limit) && limit);
}

/* Leaves any ORDER BY to the caller. */
static bool untie(struct compiler *compiler, const struct node *node, struct untied *out)
{
    const struct select *select = node->select;
    struct core *core = select_core(select);
    if (!core || !core->from || select->whole || !is_separable(select) || !is_independent(core->from) ||
        core->group.count || core->having || !ignores_limit(node))
        return false;
    node_list conjuncts = {}, local = {};
    *out = (struct untied){};
    node_split(compiler, core->where, &conjuncts);
    for (uint32_t i = 0; i < conjuncts.count; i++) {
        node_list *list = node_within(conjuncts.items[i], core->from) ? &local : &out->ties;
        list_push(compiler, *list, conjuncts.items[i]);
    }
    out->rows = plan_from(compiler, core->from, local);
    return true;
}

static bool can_all(node_list nodes, node_list columns)
{
    for (uint32_t i = 0; i < nodes.count; i++)
        if (!translate_can(nodes.items[i], columns))
            return false;
    return true;
}

/* Whether a native join with at least one key can test all the ties. */
static bool can_join(struct compiler *compiler, const struct relation *outer, const struct untied *inner)
{
    bool keyed = false;
    for (uint32_t i = 0; i < inner->ties.count; i++)
        keyed |= plan_join_key(inner->ties.items[i], outer, &inner->rows, (struct node *[2]){});
    return keyed && can_all(inner->ties, nodes_joined(compiler, outer->columns, inner->rows.columns));
}

/* What stands before IN: one value, or those of a row. */
static node_list tested_values(struct node *in)
{
    return in->args.items[0]->kind == NODE_LIST ? in->args.items[0]->args : in->args;
}

/* Lists the inner sides of the ties that are keys, and returns the other ties. */
static node_list sort_ties(struct compiler *compiler, const struct relation *outer, const struct untied *inner,
                           node_list *keys)
{
    node_list others = {};
    for (uint32_t i = 0; i < inner->ties.count; i++) {
        struct node *sides[2];
        if (plan_join_key(inner->ties.items[i], outer, &inner->rows, sides))
            list_push(compiler, *keys, sides[1]);
        else
            list_push(compiler, others, inner->ties.items[i]);
    }
    return others;
}

/* NOT IN is never true if the list holds a null, nor of a null unless the list is empty. So after the rows that equal
 * an item, it drops those that meet a summary of their list: a row for its nulls, and one for the rest. */
static bool exclude(struct compiler *compiler, struct relation *input, struct untied list)
{
    /* NOLINTNEXTLINE(*NullDereference): an IN has at least its own tie */
    node_list keys = {}, compared = list.ties.items[list.ties.count - 1]->args;
    if (sort_ties(compiler, input, &list, &keys).count)
        return false;
    struct relation items = plan_group_by(compiler, list.rows, keys, (node_list){}, true);
    items.plan = compiler_need(compiler, spool_plan(compiler->arena, items.plan, compiler->err));
    *input = plan_join(compiler, *input, items, JOIN_ANTI, list.ties);
    items.plan = compiler_need(compiler, spool_again(compiler->arena, items.plan, compiler->err));
    /* NOLINTNEXTLINE(*NullDereference): an IN has at least its own tie */
    struct node *item_is_null = keys.items[keys.count - 1] = node_unary(compiler, EXPR_IS_NULL, compared.items[1]);
    list.ties.items[list.ties.count - 1] =
        node_binary(compiler, EXPR_OR, item_is_null, node_unary(compiler, EXPR_IS_NULL, compared.items[0]));
    *input =
        plan_join(compiler, *input, plan_group_by(compiler, items, keys, (node_list){}, true), JOIN_ANTI, list.ties);
    return true;
}

static bool filter_by_list(struct compiler *compiler, struct relation *input, struct node *in, bool negated)
{
    struct select *select = in->select;
    node_list values = tested_values(in);
    struct untied list = {};
    if (values.count != select->output->columns.count || (negated && values.count > 1) ||
        !can_all(values, input->columns))
        return false;
    if (!select->outer.count)
        list.rows = plan_select(compiler, select, select->output);
    else if (!untie(compiler, in, &list) || select_core(select)->aggregated)
        return false;
    for (uint32_t i = 0; i < values.count; i++) {
        struct node *item =
            select->outer.count ? select_core(select)->results.items[i].node : list.rows.columns.items[i];
        if (negated && !translate_can(item, list.rows.columns))
            return false;
        list_push(compiler, list.ties, node_binary(compiler, EXPR_EQUAL, values.items[i], item));
    }
    if (!can_join(compiler, input, &list))
        return false;
    if (negated)
        return exclude(compiler, input, list);
    *input = plan_join(compiler, *input, list.rows, JOIN_SEMI, list.ties);
    return true;
}

/* Some row with the key is greater than a value exactly when the greatest is. So where one such comparison is all that
 * stands beside the keys, each key needs only one row, and not a test of every pair. */
static void keep_extremes(struct compiler *compiler, const struct relation *outer, struct untied *inner)
{
    node_list keys = {}, others = sort_ties(compiler, outer, inner, &keys);
    struct node *test = others.count == 1 ? others.items[0] : nullptr, *sides[2];
    if (!test || !plan_join_sides(test, outer, &inner->rows, sides) || test->op < EXPR_LESS ||
        test->op > EXPR_GREATER_EQUAL || !translate_compare_plainly(compiler, sides[0], sides[1]))
        return;
    bool greatest = (test->op >= EXPR_GREATER) == (sides[1] == test->args.items[0]);
    struct node *extreme =
        node_aggregate(compiler, greatest ? "max" : "min", node_unary(compiler, EXPR_PLUS, sides[1]));
    inner->rows = plan_group_by(compiler, inner->rows, keys, (node_list){&extreme, 1}, true);
    inner->rows.columns.items[keys.count] = sides[1];
}

static bool filter_by_join(struct compiler *compiler, struct relation *input, struct node *conjunct)
{
    bool negated = node_is(conjunct, EXPR_NOT);
    struct node *test = negated ? conjunct->args.items[0] : conjunct;
    if ((test->kind != NODE_IN_SELECT && test->kind != NODE_EXISTS) || !is_separable(test->select))
        return false;
    if (test->kind == NODE_IN_SELECT)
        return filter_by_list(compiler, input, test, negated);
    struct untied inner = {};
    if (!test->select->outer.count)
        inner.rows = relation_limit(compiler, plan_select(compiler, test->select, test->select->output), 0, 1);
    else if (!untie(compiler, test, &inner) || select_core(test->select)->aggregated ||
             !can_join(compiler, input, &inner))
        return false;
    keep_extremes(compiler, input, &inner);
    *input = plan_join(compiler, *input, inner.rows, negated ? JOIN_ANTI : JOIN_SEMI, inner.ties);
    return true;
}

static struct relation filter_natively(struct compiler *compiler, struct relation input, node_list conjuncts)
{
    if (conjuncts.count) {
        const struct expr *condition = translate(compiler, nodes_conjoined(compiler, conjuncts), &input);
        input.plan = compiler_need(compiler, filter_plan(compiler->arena, input.plan, condition, compiler->err));
    }
    return input;
}

struct relation plan_filter(struct compiler *compiler, struct relation input, node_list conjuncts)
{
    uint32_t width = input.columns.count;
    node_list cheap = {}, costly = {}, last = {};
    for (uint32_t i = 0; i < conjuncts.count; i++) {
        node_list *list = translate_can(conjuncts.items[i], input.columns) ? &cheap : &costly;
        list_push(compiler, *list, conjuncts.items[i]);
    }
    input = filter_natively(compiler, input, cheap);
    for (uint32_t i = 0; i < costly.count; i++)
        if (!filter_by_join(compiler, &input, costly.items[i]))
            list_push(compiler, last, costly.items[i]);
    input = filter_natively(compiler, plan_prepare(compiler, input, last), last);
    relation_forget(compiler, &input, width); /* an outer join above could put nulls in them */
    return input;
}

/* Joins each row to its group of the subquery's rows, of which `kept` is kept. */
static bool join_groups(struct compiler *compiler, struct relation *outer, const struct untied *inner, node_list kept)
{
    uint32_t count = inner->ties.count;
    const struct expr **group_keys = compiler_new(compiler, const struct expr *, count);
    uint32_t *keys[2] = {compiler_new(compiler, uint32_t, count), compiler_new(compiler, uint32_t, count)};
    struct relation sides[2] = {*outer, plan_prepare(compiler, inner->rows, kept)};
    node_list labels = {};
    for (uint32_t i = 0; i < count; i++) {
        struct node *key[2];
        const struct expr *exprs[2];
        if (!plan_join_key(inner->ties.items[i], outer, &inner->rows, key))
            return false;
        plan_key_exprs(compiler, key, outer, &inner->rows, exprs);
        keys[0][i] = relation_column(compiler, &sides[0], exprs[0]);
        keys[1][i] = i;
        group_keys[i] = exprs[1];
        list_push(compiler, labels, nullptr);
    }
    sides[1] = plan_group(compiler, sides[1], group_keys, labels, kept, true);
    *outer = plan_join_on(compiler, sides, keys, count, false, JOIN_LEFT, nullptr);
    return true;
}

/* A row with no group is given nulls, but the count of no rows is 0. */
static void count_nothing(struct compiler *compiler, struct relation *joined, struct node *call)
{
    bool counts = strcmp(call->name, "count") == 0;
    if (!counts && strcmp(call->name, "total") != 0)
        return;
    struct sql_value zero = {.class = counts ? SQL_CLASS_INTEGER : SQL_CLASS_REAL};
    const struct expr *args[] = {translate(compiler, call, joined), expr_constant(&compiler->builder, zero)};
    int position = node_position(joined->columns, call);
    relation_add(compiler, joined, compiler_need(compiler, expr_call(&compiler->builder, "coalesce", args, 2)), call);
    joined->columns.items[position] = nullptr;
}

/* Gives the node that computes a correlated subquery from what is kept of its groups, or nullptr. */
static struct node *value_of_groups(struct compiler *compiler, struct node *subquery, node_list *kept)
{
    struct core *core = select_core(subquery->select);
    struct node *value = core->results.items[0].node;
    if (subquery->kind == NODE_EXISTS) {
        if (core->aggregated)
            return nullptr;
        struct node *count = node_count_rows(compiler, core);
        list_push(compiler, *kept, count);
        return node_unary(compiler, EXPR_IS_TRUE, count);
    }
    if (core->aggregated)
        *kept = plan_list_aggregates(compiler, (node_list){&value, 1}, subquery->select->outer);
    else
        list_push(compiler, *kept, value);
    for (uint32_t i = 0; i < kept->count; i++)
        if (!node_within(kept->items[i], core->from))
            return nullptr;
    return kept->count && (core->aggregated || node_reads_columns(value)) ? value : nullptr;
}

/* A group's bare value is that of its first row, so ORDER BY only has to sort them. */
static bool order_rows(struct compiler *compiler, const struct node *subquery, struct untied *inner)
{
    const struct core *core = select_core(subquery->select);
    node_list order = subquery->select->order;
    if (!order.count || core->aggregated || subquery->kind == NODE_EXISTS)
        return true;
    if (core->distinct || !can_all(plan_subjects(compiler, order), inner->rows.columns))
        return false;
    inner->rows = plan_sort(compiler, &(struct rows){.relation = inner->rows}, order, UINT64_MAX);
    return true;
}

/* Adds a column for a subquery to a relation that has been joined with what `value` needs, and forgets that. */
static void settle(struct compiler *compiler, struct relation *relation, struct relation joined, struct node *value,
                   struct node *subquery)
{
    relation_add(compiler, &joined, translate(compiler, value, &joined), subquery);
    relation_forget(compiler, &joined, relation->columns.count);
    joined.columns.items[joined.columns.count - 1] = subquery;
    *relation = joined;
}

static void attach_correlated(struct compiler *compiler, struct relation *relation, struct node *subquery)
{
    struct untied inner;
    node_list kept = {};
    struct relation joined = *relation;
    if (!untie(compiler, subquery, &inner))
        return;
    struct node *value = value_of_groups(compiler, subquery, &kept);
    if (!value || node_has_window(value) || node_varies(value) ||
        !translate_can(value, nodes_joined(compiler, relation->columns, kept)) ||
        !order_rows(compiler, subquery, &inner) || !join_groups(compiler, &joined, &inner, kept))
        return;
    for (uint32_t i = 0; i < kept.count; i++)
        if (kept.items[i]->aggregate)
            count_nothing(compiler, &joined, kept.items[i]);
    settle(compiler, relation, joined, value, subquery);
}

/* Gives every row the columns of a relation that has at most one. */
static struct relation join_single_row(struct compiler *compiler, struct relation rows, struct relation single)
{
    return plan_join_on(compiler, (struct relation[]){rows, single}, (uint32_t *[2]){}, 0, false, JOIN_LEFT, nullptr);
}

/* A subquery that stands alone: its first value, or for EXISTS whether it has one. */
static void attach_first(struct compiler *compiler, struct relation *relation, struct node *subquery)
{
    struct select *select = subquery->select;
    struct relation first = relation_limit(compiler, plan_select(compiler, select, select->output), 0, 1);
    if (subquery->kind == NODE_EXISTS)
        first = plan_group_by(compiler, first, (node_list){},
                              (node_list){(struct node *[]){node_count_rows(compiler, nullptr)}, 1}, true);
    first.columns = (node_list){&subquery, 1};
    *relation = join_single_row(compiler, *relation, first);
}

/* IN is true if the value meets an item. Otherwise it is null if the list is not empty and a null is involved. */
static void attach_list(struct compiler *compiler, struct relation *relation, struct node *in)
{
    struct relation sides[2] = {*relation, plan_select(compiler, in->select, in->select->output)};
    struct node *value = in->args.items[0], *item = sides[1].columns.items[0];
    const struct expr *keys[2];
    plan_key_exprs(compiler, (struct node *[]){value, item}, &sides[0], &sides[1], keys);
    uint32_t columns[2] = {relation_column(compiler, &sides[0], keys[0]), 0};
    struct relation items = plan_group(compiler, sides[1], &keys[1], (node_list){&item, 1}, (node_list){}, true);
    items.plan = compiler_need(compiler, spool_plan(compiler->arena, items.plan, compiler->err));
    sides[1] = items;
    struct relation joined =
        plan_join_on(compiler, sides, (uint32_t *[]){&columns[0], &columns[1]}, 1, false, JOIN_LEFT, nullptr);

    struct node *missed = node_unary(compiler, EXPR_IS_NULL, item), *has_null = node_aggregate(compiler, "max", missed);
    items.plan = compiler_need(compiler, spool_again(compiler->arena, items.plan, compiler->err));
    joined = join_single_row(compiler, joined,
                             plan_group_by(compiler, items, (node_list){}, (node_list){&has_null, 1}, true));
    struct node *in_doubt[] = {
        node_unary(compiler, EXPR_NOT, node_unary(compiler, EXPR_IS_NULL, has_null)),
        node_binary(compiler, EXPR_OR, has_null, node_unary(compiler, EXPR_IS_NULL, value)),
        node_make(compiler, NODE_VALUE),
    };
    struct node *answer = node_binary(compiler, EXPR_OR, node_unary(compiler, EXPR_NOT, missed),
                                      nodes_conjoined(compiler, (node_list){in_doubt, COUNT_OF(in_doubt)}));
    settle(compiler, relation, joined, answer, in);
}

struct attaching {
    struct compiler *compiler;
    struct relation *relation;
};

static enum visit attach(void *context, struct node *node)
{
    struct compiler *compiler = ((struct attaching *)context)->compiler;
    struct relation *relation = ((struct attaching *)context)->relation;
    if (node_position(relation->columns, node) >= 0)
        return VISIT_PAST;
    const struct select *select = node->select;
    if (!select || !is_separable(select) || (node->kind != NODE_EXISTS && select->output->columns.count > 1))
        return VISIT_INTO;
    if (node->kind != NODE_IN_SELECT)
        (select->outer.count ? attach_correlated : attach_first)(compiler, relation, node);
    else if (!select->outer.count && can_all(node->args, relation->columns) &&
             plan_is_harmless(compiler, node->args.items[0]))
        attach_list(compiler, relation, node);
    return VISIT_INTO;
}

/* Of an aggregate call that the relation does not hold, it is the operands that are needed. */
static void list_needed(struct compiler *compiler, struct node *node, const struct relation *relation,
                        node_list *needed)
{
    if (node && node->aggregate && node_position(relation->columns, node) < 0) {
        for (uint32_t i = 0; i < node->args.count; i++)
            list_needed(compiler, node->args.items[i], relation, needed);
        list_needed(compiler, node->filter, relation, needed);
    } else if (node && !translate_can(node, relation->columns) && node_position(*needed, node) < 0) {
        list_push(compiler, *needed, node);
    }
}

struct relation plan_prepare(struct compiler *compiler, struct relation input, node_list nodes)
{
    node_list needed = {};
    for (uint32_t i = 0; i < nodes.count; i++)
        if (node_has_subquery(nodes.items[i]))
            node_find(nodes.items[i], attach, &(struct attaching){compiler, &input});
    for (uint32_t i = 0; i < nodes.count; i++)
        list_needed(compiler, nodes.items[i], &input, &needed);
    return needed.count ? plan_sqlite_values(compiler, input, needed) : input;
}
