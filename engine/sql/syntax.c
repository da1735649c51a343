/* Making, comparing and searching the nodes of a query. */
#include "engine/sql/syntax.h"

#include <stdlib.h>
#include <strings.h>

/* SQLite's own limit. It also bounds our recursion. */
#define NODE_MAX_HEIGHT 1000

const struct binary_operator binary_operators[] = {
    {"OR", EXPR_OR, PRECEDENCE_OR},
    {"AND", EXPR_AND, PRECEDENCE_AND},
    {"=", EXPR_EQUAL, PRECEDENCE_EQUAL},
    {"==", EXPR_EQUAL, PRECEDENCE_EQUAL},
    {"<>", EXPR_NOT_EQUAL, PRECEDENCE_EQUAL},
    {"!=", EXPR_NOT_EQUAL, PRECEDENCE_EQUAL},
    {"IS", EXPR_IS, PRECEDENCE_EQUAL},
    {"IS NOT", EXPR_IS_NOT, PRECEDENCE_EQUAL},
    {"<", EXPR_LESS, PRECEDENCE_LESS},
    {"<=", EXPR_LESS_EQUAL, PRECEDENCE_LESS},
    {">", EXPR_GREATER, PRECEDENCE_LESS},
    {">=", EXPR_GREATER_EQUAL, PRECEDENCE_LESS},
    {"&", EXPR_BIT_AND, PRECEDENCE_BITS},
    {"|", EXPR_BIT_OR, PRECEDENCE_BITS},
    {"<<", EXPR_SHIFT_LEFT, PRECEDENCE_BITS},
    {">>", EXPR_SHIFT_RIGHT, PRECEDENCE_BITS},
    {"+", EXPR_ADD, PRECEDENCE_ADD},
    {"-", EXPR_SUBTRACT, PRECEDENCE_ADD},
    {"*", EXPR_MULTIPLY, PRECEDENCE_MULTIPLY},
    {"/", EXPR_DIVIDE, PRECEDENCE_MULTIPLY},
    {"%", EXPR_REMAINDER, PRECEDENCE_MULTIPLY},
    {"||", EXPR_CONCAT, PRECEDENCE_CONCAT},
    {"->", EXPR_CALL, PRECEDENCE_CONCAT},
    {"->>", EXPR_CALL, PRECEDENCE_CONCAT},
    {},
};

struct node *node_make(struct compiler *compiler, enum node_kind kind)
{
    struct node *node = compiler_new(compiler, struct node, 1);
    node->kind = kind;
    node->height = 1;
    return node;
}

void node_add(struct compiler *compiler, struct node *parent, struct node *arg)
{
    list_push(compiler, parent->args, arg);
    parent->height = MAX(parent->height, arg->height + 1);
    if (parent->height > NODE_MAX_HEIGHT)
        compiler_fail(compiler, "an expression is nested more than %d deep", NODE_MAX_HEIGHT);
}

struct node *node_wrap(struct compiler *compiler, enum node_kind kind, struct node *arg)
{
    struct node *node = node_make(compiler, kind);
    node_add(compiler, node, arg);
    return node;
}

struct node *node_unary(struct compiler *compiler, enum expr_op op, struct node *operand)
{
    struct node *node = node_wrap(compiler, NODE_UNARY, operand);
    node->op = op;
    return node;
}

struct node *node_binary(struct compiler *compiler, enum expr_op op, struct node *left, struct node *right)
{
    struct node *node = node_wrap(compiler, NODE_BINARY, left);
    node_add(compiler, node, right);
    node->op = op;
    return node;
}

struct node *node_text(struct compiler *compiler, struct span text)
{
    struct node *node = node_make(compiler, NODE_VALUE);
    node->value = (struct sql_value){.class = SQL_CLASS_TEXT, .bytes = text};
    return node;
}

struct node *node_call(struct compiler *compiler, const char *name, struct node *arg)
{
    struct node *call = node_wrap(compiler, NODE_CALL, arg);
    call->name = name;
    return call;
}

struct node *node_aggregate(struct compiler *compiler, const char *name, struct node *arg)
{
    struct node *call = node_call(compiler, name, arg);
    call->aggregate = true;
    return call;
}

struct node *node_count_rows(struct compiler *compiler, const struct core *core)
{
    struct node *count = node_make(compiler, NODE_CALL);
    count->name = "count";
    count->aggregate = true;
    count->core = core;
    return count;
}

bool node_integer(const struct node *node, bool params, int64_t *out)
{
    if (node_is(node, EXPR_PLUS) || node_is(node, EXPR_NEGATE))
        return node_integer(node->args.items[0], params, out) && (node->op == EXPR_PLUS || !ckd_sub(out, 0, *out));
    if (node->kind == NODE_PARAMETER && params && node->value.class == SQL_CLASS_INTEGER) {
        *out = node->value.integer;
        return true;
    }
    if (node->kind != NODE_NUMBER || node->text.size > 17)
        return false;
    char *end;
    bool hex = node->text.size > 2 && (node->text.data[1] | 0x20) == 'x';
    *out = strtoll(node->text.data, &end, hex ? 16 : 10);
    return end == node->text.data + node->text.size;
}

static bool same_name(const char *a, const char *b)
{
    return a == b || (a && b && strcasecmp(a, b) == 0);
}

static bool same_leaf(const struct node *a, const struct node *b)
{
    if (a->kind == NODE_NUMBER || a->kind == NODE_KEYWORD)
        return span_equal(a->text, b->text);
    return a->value.class == b->value.class && sql_value_compare(&a->value, &b->value) == 0;
}

bool node_equal(const struct node *a, const struct node *b)
{
    if (a == b || !a || !b)
        return a == b;
    if (a->kind == NODE_NAME || b->kind == NODE_NAME)
        return (a->kind == NODE_COLUMN || b->kind == NODE_COLUMN) && same_name(a->name, b->name);
    if (a->kind != b->kind || a->kind == NODE_COLUMN || a->op != b->op || a->args.count != b->args.count ||
        a->select != b->select || a->varies || (a->core && b->core && a->core != b->core))
        return false;
    if (a->distinct != b->distinct || a->has_base != b->has_base || a->descending != b->descending ||
        a->nulls_first != b->nulls_first || !same_name(a->name, b->name) || !same_leaf(a, b))
        return false;
    for (uint32_t i = 0; i < a->args.count; i++)
        if (!node_equal(a->args.items[i], b->args.items[i]))
            return false;
    return node_equal(a->filter, b->filter) && node_equal(a->over, b->over);
}

int node_position(node_list nodes, const struct node *node)
{
    for (uint32_t i = 0; i < nodes.count; i++)
        if (node_equal(nodes.items[i], node))
            return (int)i;
    return -1;
}

static bool find_among(node_list nodes, node_visit_fn *visit, void *context)
{
    for (uint32_t i = 0; i < nodes.count; i++)
        if (node_find(nodes.items[i], visit, context))
            return true;
    return false;
}

bool node_find(struct node *node, node_visit_fn *visit, void *context)
{
    enum visit next = node ? visit(context, node) : VISIT_PAST;
    if (next != VISIT_INTO)
        return next == VISIT_FOUND;
    return find_among(node->args, visit, context) || node_find(node->filter, visit, context) ||
           node_find(node->over, visit, context) || (node->select && find_among(node->select->outer, visit, context));
}

static bool source_contains(const struct source *whole, const struct source *part)
{
    return whole == part || (whole && whole->kind == SOURCE_JOIN &&
                             (source_contains(whole->left, part) || source_contains(whole->right, part)));
}

static enum visit find_column_outside(void *source, struct node *node)
{
    if (node->aggregate && node->core && !source_contains(node->core->from, source))
        return VISIT_FOUND;
    return node->kind == NODE_COLUMN && !source_contains(source, node->source) ? VISIT_FOUND : VISIT_INTO;
}

bool node_within(struct node *node, const struct source *source)
{
    return !node_find(node, find_column_outside, (void *)source);
}

bool node_is_stored(const struct node *node)
{
    return node->kind == NODE_COLUMN && node->source->kind == SOURCE_TABLE && node != node->source->rowid;
}

bool node_reads_columns(struct node *node)
{
    return !node_within(node, nullptr);
}

static enum visit find_varying(void *, struct node *node)
{
    return node->varies ? VISIT_FOUND : VISIT_INTO;
}

bool node_varies(struct node *node)
{
    return node_find(node, find_varying, nullptr);
}

static enum visit find_subquery(void *, struct node *node)
{
    return node->select ? VISIT_FOUND : VISIT_INTO;
}

bool node_has_subquery(struct node *node)
{
    return node_find(node, find_subquery, nullptr);
}

static enum visit find_window(void *, struct node *node)
{
    return node->over ? VISIT_FOUND : VISIT_INTO;
}

bool node_has_window(struct node *node)
{
    return node_find(node, find_window, nullptr);
}

/* (k AND a) OR (k AND b) implies k, which may be a join's only key. */
static void split_common(struct compiler *compiler, const struct node *either, node_list *conjuncts)
{
    node_list left = {}, right = {};
    node_split(compiler, either->args.items[0], &left);
    node_split(compiler, either->args.items[1], &right);
    for (uint32_t i = 0; i < left.count; i++)
        if (node_is(left.items[i], EXPR_EQUAL) && node_position(right, left.items[i]) >= 0)
            list_push(compiler, *conjuncts, left.items[i]);
}

void node_split(struct compiler *compiler, struct node *condition, node_list *conjuncts)
{
    if (condition && node_is(condition, EXPR_AND)) {
        node_split(compiler, condition->args.items[0], conjuncts);
        node_split(compiler, condition->args.items[1], conjuncts);
    } else if (condition) {
        if (node_is(condition, EXPR_OR))
            split_common(compiler, condition, conjuncts);
        list_push(compiler, *conjuncts, condition);
    }
}

struct core *select_core(const struct select *select)
{
    return select->cores.count == 1 && !select->cores.items[0]->rows.count ? select->cores.items[0] : nullptr;
}
