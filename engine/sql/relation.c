/* Small steps on relations. Their lists of columns are shared, so each step makes a new one. */
#include "engine/ops/basic.h"
#include "engine/ops/project.h"
#include "engine/sql/planner.h"

node_list nodes_joined(struct compiler *compiler, node_list first, node_list second)
{
    node_list both = {};
    for (uint32_t i = 0; i < first.count + second.count; i++)
        list_push(compiler, both, i < first.count ? first.items[i] : second.items[i - first.count]);
    return both;
}

struct node *nodes_conjoined(struct compiler *compiler, node_list conjuncts)
{
    if (conjuncts.count < 2)
        return conjuncts.count ? conjuncts.items[0] : nullptr;
    uint32_t half = (conjuncts.count + 1) / 2;
    return node_binary(compiler, EXPR_AND, nodes_conjoined(compiler, (node_list){conjuncts.items, half}),
                       nodes_conjoined(compiler, (node_list){conjuncts.items + half, conjuncts.count - half}));
}

void relation_add(struct compiler *compiler, struct relation *relation, const struct expr *expr, struct node *label)
{
    uint32_t width = relation->columns.count;
    struct projection *columns = compiler_new(compiler, struct projection, width + 1);
    for (uint32_t i = 0; i < width; i++)
        columns[i] =
            (struct projection){translate_column(compiler, relation, i), relation->plan->schema.columns[i].name, true};
    json_t *text = expr_describe(expr);
    const char *name = arena_printf(compiler->arena, compiler->err, "%s", text ? json_string_value(text) : "value");
    json_decref(text);
    columns[width] = (struct projection){expr, compiler_need(compiler, name), true};
    relation->plan =
        compiler_need(compiler, project_plan(compiler->arena, relation->plan, columns, width + 1, compiler->err));
    relation->columns = nodes_joined(compiler, relation->columns, (node_list){&label, 1});
}

uint32_t relation_column(struct compiler *compiler, struct relation *relation, const struct expr *expr)
{
    if (expr->op == EXPR_COLUMN)
        return expr->column;
    relation_add(compiler, relation, expr, nullptr);
    return relation->columns.count - 1;
}

void relation_forget(struct compiler *compiler, struct relation *relation, uint32_t first)
{
    relation->columns = nodes_joined(compiler, relation->columns, (node_list){});
    for (uint32_t i = first; i < relation->columns.count; i++)
        relation->columns.items[i] = nullptr;
}

struct relation relation_limit(struct compiler *compiler, struct relation input, uint64_t offset, uint64_t limit)
{
    input.plan = compiler_need(compiler, limit_plan(compiler->arena, input.plan, offset, limit, compiler->err));
    return input;
}
