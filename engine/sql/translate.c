/* One function, `construct`, knows which expression each kind of node becomes. It is given real operands to translate
 * a node, and stand-ins to learn its type. */
#include "engine/sql/translate.h"

#include "engine/ops/window.h"

bool translate_is_scalar(const struct node *node)
{
    switch (node->kind) {
    case NODE_NUMBER:
    case NODE_VALUE:
    case NODE_PARAMETER:
    case NODE_UNARY:
    case NODE_BINARY:
    case NODE_BETWEEN:
    case NODE_IN_LIST:
    case NODE_CASE:
    case NODE_CAST:
        return true;
    case NODE_CALL:
        return !node->aggregate && !node->over && !node->varies; /* native code may evaluate an operand twice */
    default:
        return false;
    }
}

static const struct expr *construct_call(const struct expr_builder *builder, const struct node *call,
                                         const struct expr *const *args, const struct expr *filter)
{
    if (call->aggregate || call->over)
        return expr_aggregate(builder, call->name, args, call->args.count, call->distinct, filter);
    return expr_call(builder, call->name, args, call->args.count);
}

static const struct expr *construct(const struct expr_builder *builder, const struct node *node,
                                    const struct expr *const *args)
{
    uint32_t count = node->args.count;
    switch (node->kind) {
    case NODE_NUMBER:
        return expr_number(builder, node->text, false);
    case NODE_UNARY:
        if (node->op == EXPR_NEGATE && node->args.items[0]->kind == NODE_NUMBER)
            return expr_number(builder, node->args.items[0]->text, true);
        return expr_unary(builder, node->op, args[0]);
    case NODE_BINARY:
        return expr_binary(builder, node->op, args[0], args[1]);
    case NODE_BETWEEN:
        return expr_between(builder, args[0], args[1], args[2]);
    case NODE_IN_LIST:
        return expr_in(builder, args[0], args + 1, count - 1);
    case NODE_CASE:
        return expr_case(builder, node->has_base ? args[0] : nullptr, args + node->has_base, count - node->has_base);
    case NODE_CAST:
        return expr_cast(builder, args[0], span_of(node->name));
    case NODE_CALL:
        return construct_call(builder, node, args, nullptr);
    default:
        return expr_constant(builder, node->value);
    }
}

static enum visit find_untranslatable(void *columns, struct node *node)
{
    if (node_position(*(node_list *)columns, node) >= 0)
        return VISIT_PAST;
    return translate_is_scalar(node) ? VISIT_INTO : VISIT_FOUND;
}

bool translate_can(struct node *node, node_list columns)
{
    return !node_find(node, find_untranslatable, &columns);
}

const struct expr *translate_column(struct compiler *compiler, const struct relation *relation, uint32_t index)
{
    return compiler_need(compiler, expr_column(&compiler->builder, index, &relation->plan->schema.columns[index]));
}

static const struct expr **translate_args(struct compiler *compiler, const struct node *node,
                                          const struct relation *relation)
{
    const struct expr **args = compiler_new(compiler, const struct expr *, node->args.count);
    for (uint32_t i = 0; i < node->args.count; i++)
        args[i] = translate(compiler, node->args.items[i], relation);
    return args;
}

const struct expr *translate(struct compiler *compiler, struct node *node, const struct relation *relation)
{
    const struct expr_builder *builder = &compiler->builder;
    int index = node->args.count || !translate_is_scalar(node) ? node_position(relation->columns, node) : -1;
    if (index >= 0)
        return compiler_need(compiler, expr_result(builder, index, &relation->plan->schema.columns[index],
                                                   translate_shadow(compiler, node)));
    if (!translate_is_scalar(node))
        compiler_fail(compiler, "misuse of %s here", node->name ? node->name : "a subquery or row value");
    return compiler_need(compiler, construct(builder, node, translate_args(compiler, node, relation)));
}

const struct expr *translate_aggregate(struct compiler *compiler, struct node *call, const struct relation *relation)
{
    const struct expr *filter = call->filter ? translate(compiler, call->filter, relation) : nullptr;
    return compiler_need(compiler,
                         construct_call(&compiler->builder, call, translate_args(compiler, call, relation), filter));
}

static struct expr *stand_in(struct compiler *compiler, unsigned classes, enum affinity affinity)
{
    struct expr *expr = compiler_new(compiler, struct expr, 1);
    *expr = (struct expr){.op = EXPR_COLUMN, .classes = classes, .affinity = affinity, .name = "value", .size = 1};
    expr->type.kind = TYPE_ANY;
    return expr;
}

/* A column that holds the values of `source`. */
static const struct expr *stand_in_for(struct compiler *compiler, const struct expr *source, uint32_t index)
{
    struct column column = {.name = source->name ? source->name : "value", .type = expr_type(source)};
    return compiler_need(compiler, expr_result(&compiler->builder, index, &column, source));
}

static const struct expr *shadow_of_arm(struct compiler *compiler, const struct core *core, uint32_t index)
{
    if (core->rows.count > 1)
        return stand_in(compiler, MAY_ANY, AFFINITY_NONE);
    return stand_in_for(compiler, translate_shadow(compiler, core->results.items[index].node), 0);
}

/* A compound's column has the affinity of its first arm, and is a text column only if it holds nothing but text.
 * A column without values has no type to go by, so an empty file among the arms changes no comparison. */
static const struct expr *shadow_of_result(struct compiler *compiler, const struct select *select, uint32_t index)
{
    const struct expr *first = shadow_of_arm(compiler, select->cores.items[0], index);
    if (select->recursive)
        return stand_in(compiler, MAY_ANY, first->affinity);
    bool untyped = !first->classes && first->affinity == AFFINITY_BLOB;
    struct expr *all = stand_in(compiler, 0, AFFINITY_NONE);
    *all = *first;
    for (uint32_t i = 1; i < select->cores.count; i++) {
        const struct expr *arm = shadow_of_arm(compiler, select->cores.items[i], index);
        if (untyped && all->affinity == AFFINITY_BLOB)
            all->affinity = MAX(arm->affinity, AFFINITY_BLOB);
        all->classes |= arm->classes;
        if (arm->classes && !type_equal(&arm->type, &all->type))
            all->type =
                (struct type){.kind = all->classes == MAY_TEXT && first->type.kind == TYPE_TEXT ? TYPE_TEXT : TYPE_ANY};
    }
    return all;
}

static const struct expr *shadow_of_column(struct compiler *compiler, const struct node *column)
{
    const struct source *source = column->source;
    if (column == source->rowid)
        return stand_in(compiler, MAY_INTEGER, AFFINITY_INTEGER);
    if (source->kind == SOURCE_TABLE)
        return expr_column(&compiler->builder, 0, &source->table->schema.columns[column->index]);
    if (source->kind == SOURCE_FUNCTION)
        return stand_in(compiler, MAY_ANY, AFFINITY_BLOB);
    if (source != source->select->output)
        return translate_shadow(compiler, source->select->output->columns.items[column->index]);
    return shadow_of_result(compiler, source->select, column->index);
}

static const struct expr **shadow_args(struct compiler *compiler, const struct node *node)
{
    const struct expr **args = compiler_new(compiler, const struct expr *, node->args.count);
    for (uint32_t i = 0; i < node->args.count; i++)
        args[i] = translate_shadow(compiler, node->args.items[i]);
    return args;
}

static bool has_native_form(const struct node *node)
{
    return translate_is_scalar(node) || (node->kind == NODE_CALL && expr_names_aggregate(node->name, node->args.count));
}

/* Of a window call that is no aggregate. */
static unsigned window_classes(struct compiler *compiler, const struct node *call)
{
    enum window_function function = window_function_find(call->name);
    if (function == WINDOW_PERCENT_RANK || function == WINDOW_CUME_DIST)
        return MAY_REAL;
    if (function <= WINDOW_NTILE)
        return MAY_INTEGER;
    if (function == WINDOW_UNKNOWN)
        return MAY_ANY;
    const struct expr **args = shadow_args(compiler, call);
    return args[0]->classes | (call->args.count > 2 ? args[2]->classes : 0);
}

static const struct expr *make_shadow(struct compiler *compiler, const struct node *node)
{
    if (has_native_form(node)) {
        const struct expr *expr = construct(&compiler->builder, node, shadow_args(compiler, node));
        return expr && !translate_is_scalar(node) ? stand_in_for(compiler, expr, 0) : expr;
    }
    switch (node->kind) {
    case NODE_COLUMN:
        return shadow_of_column(compiler, node);
    case NODE_COLLATE:
        return translate_shadow(compiler, node->args.items[0]);
    case NODE_SUBQUERY:
        return translate_shadow(compiler, node->select->output->columns.items[0]);
    case NODE_EXISTS:
    case NODE_IN_SELECT:
        return stand_in(compiler, MAY_INTEGER, AFFINITY_NONE);
    default:
        return stand_in(compiler, node->over ? window_classes(compiler, node) : MAY_ANY, AFFINITY_NONE);
    }
}

const struct expr *translate_shadow(struct compiler *compiler, struct node *node)
{
    if (!node->shadow)
        node->shadow = compiler_need(compiler, make_shadow(compiler, node));
    return node->shadow;
}

bool translate_compare_plainly(struct compiler *compiler, struct node *a, struct node *b)
{
    unsigned classes = translate_shadow(compiler, a)->classes | translate_shadow(compiler, b)->classes;
    return !(classes & ~MAY_NUMBER) || classes == MAY_TEXT;
}

static bool reads_as_number(void *operand, const struct expr *expr)
{
    bool adds = expr->op == EXPR_AGGREGATE && expr->aggregate >= AGGREGATE_SUM && expr->aggregate <= AGGREGATE_AVG;
    return (adds || expr->op == EXPR_AS_NUMBER) && expr->args[0]->op == EXPR_COLUMN &&
           expr->args[0]->column == *(uint32_t *)operand;
}

static bool reads_as_written(void *number, const struct expr *expr)
{
    return expr->op == EXPR_CONSTANT && expr->value.class == SQL_CLASS_TEXT &&
           span_equal(expr->value.bytes, ((const struct node *)number)->text);
}

enum reading translate_reading(struct compiler *compiler, struct node *node, uint32_t operand)
{
    struct node *subject = node->args.items[operand];
    const struct expr *shadow = translate_shadow(compiler, subject);
    bool padded = subject->kind == NODE_NUMBER && subject->text.size > 1 && subject->text.data[0] == '0';
    if (!has_native_form(node) || !(padded || (shadow->op == EXPR_COLUMN && shadow->classes == MAY_TEXT)))
        return READ_AS_IS;
    const struct expr **args = shadow_args(compiler, node);
    for (uint32_t i = 0; i < node->args.count; i++) /* each column is numbered by its position */
        if (args[i]->op != EXPR_CONSTANT)
            args[i] = stand_in_for(compiler, args[i], i);
    const struct expr *probe = compiler_need(compiler, construct(&compiler->builder, node, args));
    if (padded)
        return expr_find(probe, reads_as_written, subject) ? READ_AS_WRITTEN : READ_AS_IS;
    return expr_find(probe, reads_as_number, &operand) ? READ_AS_NUMBER : READ_AS_IS;
}
