/* What can be done with any tree: making a node, comparing, searching and copying. */
#include "engine/expr/node.h"

/* BETWEEN, IN and CASE share their operand between nodes, so nesting them can multiply the work. */
#define EXPR_MAX_SIZE 1000000

struct expr *node_new(const struct expr_builder *builder, struct expr model, const struct expr *const *args,
                      uint32_t count)
{
    uint64_t size = 1;
    model.constant = model.op != EXPR_COLUMN && model.op != EXPR_AGGREGATE;
    for (uint32_t i = 0; i < count; i++) {
        if (!args[i])
            return nullptr;
        size += model.op == EXPR_IN && i ? 0 : args[i]->size;
        model.constant &= args[i]->constant;
    }
    if (size > EXPR_MAX_SIZE) {
        error_format(builder->err, E2BIG, "an expression is too complex");
        return nullptr;
    }
    struct expr *node = arena_alloc(builder->arena, sizeof *node + count * sizeof *args, builder->err);
    if (!node)
        return nullptr;
    *node = model;
    node->size = (uint32_t)size;
    node->args = (const struct expr **)(node + 1);
    node->arg_count = count;
    for (uint32_t i = 0; i < count; i++)
        node->args[i] = args[i];
    return node;
}

unsigned node_classes(const struct expr *const *nodes, uint32_t count)
{
    unsigned classes = 0;
    for (uint32_t i = 0; i < count; i++)
        classes |= nodes[i] ? nodes[i]->classes : 0;
    return classes;
}

static const struct expr *filter_of(const struct expr *node)
{
    return node->op == EXPR_AGGREGATE ? node->filter : nullptr;
}

static bool same_node(const struct expr *a, const struct expr *b)
{
    if (a->op != b->op || a->arg_count != b->arg_count || a->affinity != b->affinity)
        return false;
    switch (a->op) {
    case EXPR_COLUMN:
        return a->column == b->column;
    case EXPR_CONSTANT:
        return a->value.class == b->value.class && sql_value_compare(&a->value, &b->value) == 0;
    case EXPR_CALL:
        return strcmp(a->name, b->name) == 0;
    case EXPR_AGGREGATE:
        return a->aggregate == b->aggregate && a->distinct == b->distinct && expr_equal(a->filter, b->filter);
    default:
        return true;
    }
}

bool expr_equal(const struct expr *a, const struct expr *b)
{
    if (a == b || !a || !b)
        return a == b;
    bool equal = same_node(a, b);
    for (uint32_t i = 0; equal && i < a->arg_count; i++)
        equal = expr_equal(a->args[i], b->args[i]);
    return equal;
}

bool expr_find(const struct expr *expr, bool (*visit)(void *context, const struct expr *node), void *context)
{
    bool found = visit(context, expr);
    for (uint32_t i = 0; !found && i < expr->arg_count; i++)
        found = expr_find(expr->args[i], visit, context);
    return found || (filter_of(expr) && expr_find(expr->filter, visit, context));
}

const struct expr *expr_rewrite(const struct expr_builder *builder, const struct expr *expr, expr_replace_fn *replace,
                                void *context)
{
    const struct expr *replacement = expr ? replace(context, expr) : nullptr;
    if (!replacement || replacement != expr || (!expr->arg_count && !filter_of(expr)))
        return replacement;
    struct expr model = *expr;
    const struct expr **args = arena_array(builder->arena, const struct expr *, expr->arg_count, builder->err);
    if (!args || (filter_of(expr) && !(model.filter = expr_rewrite(builder, expr->filter, replace, context))))
        return nullptr;
    for (uint32_t i = 0; i < expr->arg_count; i++)
        args[i] = expr_rewrite(builder, expr->args[i], replace, context);
    return node_new(builder, model, args, expr->arg_count);
}

struct remapping {
    const struct expr_builder *builder;
    const uint32_t *columns;
};

static const struct expr *remap_column(void *context, const struct expr *node)
{
    const struct remapping *remapping = context;
    if (node->op != EXPR_COLUMN)
        return node;
    struct expr model = *node;
    model.column = remapping->columns[node->column];
    return node_new(remapping->builder, model, nullptr, 0);
}

const struct expr *expr_remap(const struct expr_builder *builder, const struct expr *expr, const uint32_t *columns)
{
    return expr_rewrite(builder, expr, remap_column, &(struct remapping){builder, columns});
}

static struct type respelled_column_type(const struct type *type)
{
    switch (type->kind) {
    case TYPE_INTEGER:
        return (struct type){.kind = TYPE_INTEGER, .plain = type->plain, .long_digits = type->long_digits};
    case TYPE_NUMBER:
        return (struct type){.kind = TYPE_ANY};
    case TYPE_DATE:
        return (struct type){
            .kind = TYPE_DATE, .plain = type->plain, .has_time = type->has_time, .has_zone = type->has_zone};
    default:
        return *type;
    }
}

struct type expr_type(const struct expr *expr)
{
    if (expr->classes & (expr->classes - 1))
        return (struct type){.kind = TYPE_ANY};
    if (expr->op == EXPR_AGGREGATE && expr->aggregate == AGGREGATE_COUNT)
        return (struct type){.kind = TYPE_INTEGER, .plain = true};
    if (expr->op == EXPR_AGGREGATE && expr->aggregate == AGGREGATE_BARE)
        return expr_type(expr->args[0]);
    if (expr->op == EXPR_AGGREGATE && (expr->aggregate == AGGREGATE_MIN || expr->aggregate == AGGREGATE_MAX)) {
        struct type type = expr_type(expr->args[0]);
        type.mostly = TYPE_EMPTY;
        return type;
    }
    if (expr->op == EXPR_COLUMN && expr->type.kind != TYPE_ANY && expr->type.kind != TYPE_EMPTY)
        return respelled_column_type(&expr->type);
    if (!expr->classes || expr->classes == MAY_INTEGER || expr->classes == MAY_TEXT)
        return sql_value_result_type(expr->classes);
    return (struct type){.kind = TYPE_ANY};
}
