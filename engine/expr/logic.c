/* Truth, and the nodes that evaluate an operand only over the rows that need it. */
#include "engine/expr/operations.h"
#include "engine/value/sql_convert.h"

/* Leaves only nulls and integers, of which 0 is false. */
static void make_truths(struct values *values)
{
    if (values_only(values, SQL_CLASS_INTEGER))
        return;
    for (uint32_t i = 0; i < values->count; i++) {
        struct sql_value value = values_get(values, i);
        if (value.class != SQL_CLASS_NULL)
            values_set(values, i, sql_integer(sql_to_real(&value) != 0));
    }
    values->seen &= SEEN_NULL | MAY_INTEGER;
}

struct values *values_test(enum expr_op op, struct values *values)
{
    if (op != EXPR_IS_NULL)
        make_truths(values);
    for (uint32_t i = 0; i < values->count; i++) {
        bool null = values->classes[i] == SQL_CLASS_NULL;
        values->integers[i] = op == EXPR_IS_NULL ? null : !null & ((values->integers[i] != 0) == (op == EXPR_IS_TRUE));
    }
    if (op != EXPR_NOT) {
        memset(values->classes, SQL_CLASS_INTEGER, values->count);
        values->seen = MAY_INTEGER;
    }
    return values;
}

/* Takes the rows of `part` out of `whole`, which has them all. */
static int subtract(struct evaluator *evaluator, struct selection *whole, struct selection part)
{
    uint32_t *rows = evaluator_array(evaluator, uint32_t, whole->count), kept = 0;
    if (!rows)
        return -1;
    bool taken[BATCH_ROWS] = {};
    for (uint32_t i = 0; i < part.count; i++)
        taken[part.rows[i] - evaluator->rows[0]] = true;
    for (uint32_t i = 0; i < whole->count; i++) {
        rows[kept] = whole->rows[i];
        kept += !taken[whole->rows[i] - evaluator->rows[0]];
    }
    *whole = (struct selection){rows, kept};
    return 0;
}

/* Moves the rows for which a condition is true from `rest` to `taken`. */
static int take_true(struct evaluator *evaluator, const struct expr *condition, struct selection *rest,
                     struct selection *taken)
{
    *taken = *rest;
    return evaluate_condition(evaluator, condition, taken) < 0 ? -1 : subtract(evaluator, rest, *taken);
}

int evaluate_condition(struct evaluator *evaluator, const struct expr *condition, struct selection *selection)
{
    if (!selection->count)
        return 0;
    if (condition->op == EXPR_AND)
        return evaluate_condition(evaluator, condition->args[0], selection) < 0
                   ? -1
                   : evaluate_condition(evaluator, condition->args[1], selection);
    if (condition->op == EXPR_OR) {
        struct selection rest = *selection, taken;
        if (take_true(evaluator, condition->args[0], &rest, &taken) < 0 ||
            take_true(evaluator, condition->args[1], &rest, &taken) < 0)
            return -1;
        return subtract(evaluator, selection, rest);
    }
    struct values *values = evaluate(evaluator, condition, *selection);
    uint32_t *rows = values ? evaluator_array(evaluator, uint32_t, selection->count) : nullptr, kept = 0;
    if (!rows)
        return -1;
    make_truths(values);
    const struct values truths = *values;
    const struct selection all = *selection;
    for (uint32_t i = 0; i < all.count; i++) {
        rows[kept] = all.rows[i];
        kept += truths.classes[i] & (truths.integers[i] != 0); /* the classes are 0 and 1 */
    }
    *selection = (struct selection){rows, kept};
    return 0;
}

/* Values for a whole selection that are put together from those of its parts. */
struct assembly {
    struct values *values;
    uint16_t *places; /* in the selection, for each row of the batch */
};

static int assembly_start(struct evaluator *evaluator, struct assembly *assembly, struct values *values,
                          struct selection whole)
{
    assembly->values = values;
    assembly->places = values ? evaluator_array(evaluator, uint16_t, evaluator->done - evaluator->rows[0]) : nullptr;
    if (!assembly->places)
        return -1;
    for (uint32_t i = 0; i < whole.count; i++)
        assembly->places[whole.rows[i] - evaluator->rows[0]] = (uint16_t)i;
    return 0;
}

static uint32_t assembly_place(const struct evaluator *evaluator, const struct assembly *assembly, uint32_t row)
{
    return assembly->places[row - evaluator->rows[0]];
}

static int assembly_fill(struct evaluator *evaluator, struct assembly *assembly, const struct expr *expr,
                         struct selection part)
{
    const struct values *values = evaluate(evaluator, expr, part);
    if (!values)
        return -1;
    for (uint32_t i = 0; i < part.count; i++)
        values_set(assembly->values, assembly_place(evaluator, assembly, part.rows[i]), values_get(values, i));
    return 0;
}

struct values *evaluate_case(struct evaluator *evaluator, const struct expr *node, struct selection selection)
{
    struct assembly result;
    if (assembly_start(evaluator, &result, evaluator_values(evaluator, selection.count), selection) < 0)
        return nullptr;
    struct selection rest = selection, taken;
    for (uint32_t i = 0; i + 1 < node->arg_count && rest.count; i += 2)
        if (take_true(evaluator, node->args[i], &rest, &taken) < 0 ||
            assembly_fill(evaluator, &result, node->args[i + 1], taken) < 0)
            return nullptr;
    return assembly_fill(evaluator, &result, node->args[node->arg_count - 1], rest) < 0 ? nullptr : result.values;
}

struct values *evaluate_coalesce(struct evaluator *evaluator, const struct expr *node, struct selection selection)
{
    struct assembly result;
    uint32_t *rows = evaluator_array(evaluator, uint32_t, selection.count);
    if (!rows || assembly_start(evaluator, &result, evaluate(evaluator, node->args[0], selection), selection) < 0)
        return nullptr;
    for (uint32_t arg = 1; arg < node->arg_count && result.values->seen & SEEN_NULL; arg++) {
        struct selection rest = {rows, 0};
        for (uint32_t i = 0; i < selection.count; i++) {
            rows[rest.count] = selection.rows[i];
            rest.count += result.values->classes[i] == SQL_CLASS_NULL;
        }
        result.values->seen &= ~SEEN_NULL;
        if (assembly_fill(evaluator, &result, node->args[arg], rest) < 0)
            return nullptr;
    }
    return result.values;
}

struct values *evaluate_and_or(struct evaluator *evaluator, const struct expr *node, struct selection selection)
{
    bool decisive = node->op == EXPR_OR;
    struct assembly result;
    uint32_t *rows = evaluator_array(evaluator, uint32_t, selection.count);
    if (!rows || assembly_start(evaluator, &result, evaluate(evaluator, node->args[0], selection), selection) < 0)
        return nullptr;
    struct values *left = result.values;
    struct selection open = {rows, 0};
    make_truths(left);
    for (uint32_t i = 0; i < selection.count; i++) {
        left->integers[i] = left->integers[i] != 0;
        rows[open.count] = selection.rows[i];
        open.count += (left->classes[i] == SQL_CLASS_NULL) | (left->integers[i] != decisive);
    }
    struct values *right = evaluate(evaluator, node->args[1], open);
    if (!right)
        return nullptr;
    make_truths(right);
    for (uint32_t i = 0; i < open.count; i++) {
        uint32_t place = assembly_place(evaluator, &result, rows[i]);
        if (right->classes[i] == SQL_CLASS_NULL)
            values_set(left, place, (struct sql_value){});
        else if ((right->integers[i] != 0) == decisive)
            values_set(left, place, sql_integer(decisive));
    }
    return left;
}
