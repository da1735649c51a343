/* Conditions that follow from others, and can be tested nearer the scan. None of them may fail, since they come to be
 * tested on rows that the original might never have met. */
#include "engine/ops/window.h"
#include "engine/sql/planner.h"

static bool may_fail(void *, const struct expr *expr)
{
    return expr->op == EXPR_AS_NUMBER || (expr->op == EXPR_CALL && !expr->function);
}

static enum visit find_opaque(void *, struct node *node)
{
    return node->kind == NODE_COLUMN || translate_is_scalar(node) ? VISIT_INTO : VISIT_FOUND;
}

bool plan_is_harmless(struct compiler *compiler, struct node *node)
{
    return !node_find(node, find_opaque, nullptr) && !expr_find(translate_shadow(compiler, node), may_fail, nullptr);
}

/* Whether a condition treats the two alike, and cannot tell equal values of them apart as it can 1 and 1.0. */
static bool are_alike(struct compiler *compiler, struct node *a, struct node *b)
{
    if (a->kind != NODE_COLUMN || b->kind != NODE_COLUMN)
        return false;
    const struct expr *first = translate_shadow(compiler, a), *second = translate_shadow(compiler, b);
    return first->classes == second->classes && !(first->classes & (first->classes - 1)) &&
           first->affinity == second->affinity && first->stored == second->stored &&
           (first->classes != MAY_TEXT || first->type.kind == second->type.kind);
}

/* A copy of a harmless node that reads to[i] in place of from[i], or nullptr if they are not alike or
 * it reads others. */
static struct node *substitute(struct compiler *compiler, struct node *node, node_list from, node_list to)
{
    if (node->kind == NODE_COLUMN) {
        int position = node_position(from, node);
        return position >= 0 && are_alike(compiler, node, to.items[position]) ? to.items[position] : nullptr;
    }
    struct node *copy = node_make(compiler, node->kind);
    *copy = *node;
    copy->args = (node_list){};
    copy->shadow = nullptr;
    for (uint32_t i = 0; i < node->args.count; i++) {
        struct node *arg = substitute(compiler, node->args.items[i], from, to);
        if (!arg)
            return nullptr;
        list_push(compiler, copy->args, arg);
    }
    return copy;
}

static enum visit find_ungrouped(void *keys, struct node *node)
{
    return node->kind == NODE_COLUMN && node_position(*(node_list *)keys, node) < 0 ? VISIT_FOUND : VISIT_INTO;
}

/* A condition on a core's results as one on its FROM, or nullptr. */
static struct node *below_core(struct compiler *compiler, struct node *conjunct, node_list columns,
                               const struct core *core)
{
    node_list results = {}, keys = plan_subjects(compiler, core->group);
    for (uint32_t i = 0; i < core->results.count; i++) {
        if (node_has_window(core->results.items[i].node))
            return nullptr;
        list_push(compiler, results, core->results.items[i].node);
    }
    struct node *inner = substitute(compiler, conjunct, columns, results);
    return core->aggregated && node_find(inner, find_ungrouped, &keys) ? nullptr : inner;
}

static bool push_conjunct(struct compiler *compiler, const struct source *source, struct node *conjunct)
{
    const struct select *select = source->select;
    if (!node_reads_columns(conjunct) || !plan_is_harmless(compiler, conjunct))
        return false;
    struct node **inner = compiler_new(compiler, struct node *, select->cores.count);
    for (uint32_t i = 0; i < select->cores.count; i++)
        if (!(inner[i] = below_core(compiler, conjunct, source->columns, select->cores.items[i])))
            return false;
    for (uint32_t i = 0; i < select->cores.count; i++)
        list_push(compiler, select->cores.items[i]->pushed_down, inner[i]);
    return true;
}

/* Notes a limit on the row_number or rank that is a core's only window call. */
static void note_top(const struct source *source, const struct node *conjunct)
{
    const struct core *core = select_core(source->select);
    int64_t top;
    if (!core ||
        !(node_is(conjunct, EXPR_EQUAL) || node_is(conjunct, EXPR_LESS) || node_is(conjunct, EXPR_LESS_EQUAL)) ||
        !node_integer(conjunct->args.items[1], true, &top) || top < 1 || top > WINDOW_MAX_TOP)
        return;
    struct node *ranking = nullptr;
    for (uint32_t i = 0; i < core->results.count; i++) {
        struct node *result = core->results.items[i].node;
        if (source->columns.items[i] == conjunct->args.items[0])
            ranking = result;
        else if (node_has_window(result))
            return;
    }
    if (ranking && ranking->over && window_function_find(ranking->name) <= WINDOW_RANK)
        ranking->top = (uint32_t)top;
}

node_list plan_push_down(struct compiler *compiler, const struct source *source, node_list conjuncts)
{
    const struct select *select = source->select;
    bool closed = select->plan || select->readers > 1 || select->whole || select->limit;
    for (uint32_t i = 0; i < select->order.count; i++)
        closed |= node_has_window(select->order.items[i]);
    node_list rest = {};
    for (uint32_t i = 0; i < conjuncts.count; i++) {
        if (!closed)
            note_top(source, conjuncts.items[i]);
        if (closed || !push_conjunct(compiler, source, conjuncts.items[i]))
            list_push(compiler, rest, conjuncts.items[i]);
    }
    return rest;
}

/* What a condition says of one source alone, or nullptr if it says nothing. */
static struct node *part_within(struct compiler *compiler, struct node *node, const struct source *source)
{
    if (!node_is(node, EXPR_AND) && !node_is(node, EXPR_OR))
        return node_within(node, source) && node_reads_columns(node) && plan_is_harmless(compiler, node) ? node
                                                                                                         : nullptr;
    struct node *left = part_within(compiler, node->args.items[0], source);
    struct node *right = part_within(compiler, node->args.items[1], source);
    if (left && right)
        return node_binary(compiler, node->op, left, right);
    return node->op == EXPR_OR ? nullptr : left ? left : right;
}

/* With a = b, a test of a alone holds for b. */
static void imply_across(struct compiler *compiler, struct node *a, struct node *b, node_list conjuncts, node_list *out)
{
    for (uint32_t i = 0; i < conjuncts.count; i++) {
        struct node *test = conjuncts.items[i];
        if (!node_within(test, a->source) || !node_reads_columns(test) || !plan_is_harmless(compiler, test))
            continue;
        test = substitute(compiler, test, (node_list){&a, 1}, (node_list){&b, 1});
        if (test && node_position(conjuncts, test) < 0)
            list_push(compiler, *out, test);
    }
}

node_list plan_implied(struct compiler *compiler, node_list conjuncts, const struct source *source)
{
    node_list implied = {};
    for (uint32_t i = 0; i < conjuncts.count; i++) {
        struct node *conjunct = conjuncts.items[i];
        if (node_within(conjunct, source))
            continue;
        struct node *part = node_is(conjunct, EXPR_OR) ? part_within(compiler, conjunct, source) : nullptr;
        if (part)
            list_push(compiler, implied, part);
        for (int side = 0; side < 2 && node_is(conjunct, EXPR_EQUAL); side++) {
            struct node *other = conjunct->args.items[side], *own = conjunct->args.items[!side];
            if (node_within(own, source) && are_alike(compiler, other, own))
                imply_across(compiler, other, own, conjuncts, &implied);
        }
    }
    return implied;
}
