/* UNION ALL is a concatenation. The other set operations group it by every column: for INTERSECT and EXCEPT each row
 * is tagged with its side, and the least and greatest tag of a group say where the row occurs. */
#include "engine/ops/basic.h"
#include "engine/ops/project.h"
#include "engine/sql/planner.h"

typedef LIST(struct rows) rows_list;

/* Whether every arm gives a column of one type, or else only nulls; with `exactly`, spelt in one style too. */
static bool types_agree(struct projection *const *arms, uint32_t count, uint32_t index, bool exactly)
{
    struct type first = {};
    for (uint32_t i = 0; i < count; i++) {
        const struct expr *expr = arms[i][index].expr;
        if (exactly && expr->op != EXPR_COLUMN)
            return false;
        struct type type = exactly ? expr->type : expr_type(expr);
        if (exactly ? i && !type_equal(&type, &first)
                    : type.kind && first.kind && (type.kind != first.kind || type.flavor != first.flavor))
            return false;
        first = type.kind ? type : first;
    }
    return true;
}

/* The same values, in a column that could hold any. */
static const struct expr *widen(struct compiler *compiler, const struct expr *expr)
{
    struct expr *wide = compiler_new(compiler, struct expr, 1);
    *wide = *(struct expr *)compiler_need(compiler, expr_unary(&compiler->builder, EXPR_PLUS, expr));
    wide->classes = MAY_ANY;
    return wide;
}

static void unify_column(struct compiler *compiler, struct projection *const *arms, uint32_t count, uint32_t index)
{
    bool keep_text = types_agree(arms, count, index, true),
         tagged = !keep_text && !types_agree(arms, count, index, false);
    for (uint32_t i = 0; i < count; i++) {
        arms[i][index].keep_text = keep_text;
        if (tagged)
            arms[i][index].expr = widen(compiler, arms[i][index].expr);
    }
}

/* The results of each arm in turn, which stand for `labels`. */
static struct relation concatenate(struct compiler *compiler, rows_list arms, node_list labels)
{
    struct projection **columns = compiler_new(compiler, struct projection *, arms.count);
    const struct plan **inputs = compiler_new(compiler, const struct plan *, arms.count);
    for (uint32_t arm = 0; arm < arms.count; arm++) {
        const struct rows *rows = &arms.items[arm];
        columns[arm] = compiler_new(compiler, struct projection, labels.count);
        for (uint32_t i = 0; i < labels.count; i++)
            columns[arm][i] = (struct projection){translate(compiler, rows->results.items[i], &rows->relation),
                                                  labels.items[i]->name, false};
    }
    for (uint32_t i = 0; i < labels.count; i++)
        unify_column(compiler, columns, arms.count, i);
    for (uint32_t arm = 0; arm < arms.count; arm++)
        inputs[arm] = compiler_need(compiler, project_plan(compiler->arena, arms.items[arm].relation.plan, columns[arm],
                                                           labels.count, compiler->err));
    struct alignment alignment;
    if (align_by_position(&alignment, compiler->arena, inputs, arms.count, compiler->err) < 0)
        compiler_abort(compiler);
    const struct plan *plan = concat_plan(compiler->arena, inputs, arms.count, &alignment, compiler->err);
    return (struct relation){compiler_need(compiler, plan), labels};
}

/* The last arm is the right side. */
static struct relation compare_sides(struct compiler *compiler, rows_list arms, node_list columns, enum compound_op op)
{
    struct node *tag = node_make(compiler, NODE_EXISTS); /* any node that can only be read, and is an integer */
    tag->name = "side";
    for (uint32_t i = 0; i < arms.count; i++) {
        struct node *side = node_make(compiler, NODE_VALUE);
        side->value = (struct sql_value){.class = SQL_CLASS_INTEGER, .integer = i + 1 == arms.count};
        arms.items[i].results = nodes_joined(compiler, arms.items[i].results, (node_list){&side, 1});
    }
    struct relation tagged = concatenate(compiler, arms, nodes_joined(compiler, columns, (node_list){&tag, 1}));
    struct node *extremes[] = {node_aggregate(compiler, "min", tag), node_aggregate(compiler, "max", tag)};
    struct node *test = op == COMPOUND_EXCEPT ? node_unary(compiler, EXPR_NOT, extremes[1])
                                              : node_binary(compiler, EXPR_LESS, extremes[0], extremes[1]);
    return plan_filter(compiler, plan_group_by(compiler, tagged, columns, (node_list){extremes, 2}, false),
                       (node_list){&test, 1});
}

struct relation plan_compound(struct compiler *compiler, struct select *select)
{
    node_list columns = select->output->columns;
    rows_list arms = {};
    list_push(compiler, arms, plan_core(compiler, select->cores.items[0], (node_list){}));
    for (uint32_t i = 1; i < select->cores.count; i++) {
        struct core *core = select->cores.items[i];
        list_push(compiler, arms, plan_core(compiler, core, (node_list){}));
        bool unites_again = i + 1 < select->cores.count && select->cores.items[i + 1]->op != COMPOUND_UNION_ALL;
        if (core->op == COMPOUND_UNION_ALL || (core->op == COMPOUND_UNION && unites_again))
            continue;
        struct relation combined =
            core->op == COMPOUND_UNION
                ? plan_group_by(compiler, concatenate(compiler, arms, columns), columns, (node_list){}, false)
                : compare_sides(compiler, arms, columns, core->op);
        arms.count = 0;
        list_push(compiler, arms, {.relation = combined, .results = columns});
    }
    return arms.count > 1 ? concatenate(compiler, arms, columns) : arms.items[0].relation;
}
