/* One join of two relations. Equalities between the sides become keys, and the rest is tested on each pair. With no
 * key that would be every pair, so SQLite takes over, and can index a range or each arm of an OR. */
#include "engine/sql/planner.h"

/* Testing each row against this many costs less than a trip through SQLite. */
#define FEW_ROWS 32

bool plan_join_sides(struct node *conjunct, const struct relation *left, const struct relation *right,
                     struct node *sides[2])
{
    for (int first = 0; first < 2 && node_compares(conjunct); first++) {
        sides[0] = conjunct->args.items[first];
        sides[1] = conjunct->args.items[!first];
        if (node_reads_columns(sides[0]) && translate_can(sides[0], left->columns) && node_reads_columns(sides[1]) &&
            translate_can(sides[1], right->columns))
            return true;
    }
    return false;
}

bool plan_join_key(struct node *conjunct, const struct relation *left, const struct relation *right,
                   struct node *sides[2])
{
    return node_is(conjunct, EXPR_EQUAL) && plan_join_sides(conjunct, left, right, sides);
}

void plan_key_exprs(struct compiler *compiler, struct node *sides[2], const struct relation *left,
                    const struct relation *right, const struct expr *out[2])
{
    out[0] = translate(compiler, sides[0], left);
    out[1] = translate(compiler, sides[1], right);
    const struct expr *equal = compiler_need(compiler, expr_binary(&compiler->builder, EXPR_EQUAL, out[0], out[1]));
    if (equal->op == EXPR_EQUAL) /* unless it is constant, since a side is always null */
        memcpy(out, equal->args, 2 * sizeof *out);
}

struct relation plan_join_on(struct compiler *compiler, const struct relation sides[2], uint32_t *const keys[2],
                             uint32_t key_count, bool nulls_match, enum join_how how, struct node *condition)
{
    struct join_options *options = compiler_new(compiler, struct join_options, 1);
    const struct schema *schemas[2];
    struct plan pairs = {.schema.count = sides[0].columns.count + sides[1].columns.count};
    pairs.schema.columns = compiler_new(compiler, struct column, pairs.schema.count);
    for (int side = 0; side < 2; side++) {
        options->inputs[side] = sides[side].plan;
        schemas[side] = &sides[side].plan->schema;
        memcpy(pairs.schema.columns + side * schemas[0]->count, schemas[side]->columns,
               schemas[side]->count * sizeof(struct column));
        options->keys[side] = (struct key){compiler_new(compiler, struct key_part, key_count), key_count};
        for (uint32_t i = 0; i < key_count; i++)
            options->keys[side].parts[i] = (struct key_part){.column = keys[side][i], .mode = KEY_SQL};
    }
    if (key_resolve(options->keys, schemas, 2, false, compiler->err) < 0)
        compiler_abort(compiler);
    struct relation both = {&pairs, nodes_joined(compiler, sides[0].columns, sides[1].columns)};
    options->how = how;
    options->nulls_match = nulls_match;
    options->condition = condition ? translate(compiler, condition, &both) : nullptr;
    const struct plan *plan = compiler_need(compiler, join_plan(compiler->arena, options, compiler->err));
    return (struct relation){plan, how == JOIN_SEMI || how == JOIN_ANTI ? sides[0].columns : both.columns};
}

struct relation plan_join(struct compiler *compiler, struct relation left, struct relation right, enum join_how how,
                          node_list conjuncts)
{
    struct relation sides[2] = {left, right};
    uint32_t *keys[2] = {compiler_new(compiler, uint32_t, conjuncts.count),
                         compiler_new(compiler, uint32_t, conjuncts.count)};
    uint32_t key_count = 0;
    node_list columns = nodes_joined(compiler, left.columns, right.columns), tests = {}, others = {};
    enum expr_op equality = EXPR_IS; /* nulls match in all of a key's parts or in none */
    for (uint32_t i = 0; i < conjuncts.count; i++)
        equality = plan_join_key(conjuncts.items[i], &left, &right, (struct node *[2]){}) ? EXPR_EQUAL : equality;
    for (uint32_t i = 0; i < conjuncts.count; i++) {
        struct node *conjunct = conjuncts.items[i], *key[2];
        if (node_is(conjunct, equality) && plan_join_sides(conjunct, &left, &right, key)) {
            const struct expr *exprs[2];
            plan_key_exprs(compiler, key, &left, &right, exprs);
            for (int side = 0; side < 2; side++)
                keys[side][key_count] = relation_column(compiler, &sides[side], exprs[side]);
            key_count++;
        } else {
            node_list *list = translate_can(conjunct, columns) ? &tests : &others;
            list_push(compiler, *list, conjunct);
        }
    }
    bool few = right.plan->rows_hint && right.plan->rows_hint <= FEW_ROWS;
    bool keyless = !key_count && (others.count || (tests.count && !few));
    if (how <= JOIN_FULL && (keyless || (others.count && how != JOIN_INNER)))
        return plan_sqlite_join(compiler, left, right, how, conjuncts);
    struct relation joined =
        plan_join_on(compiler, sides, keys, key_count, equality == EXPR_IS, how, nodes_conjoined(compiler, tests));
    return plan_filter(compiler, joined, others);
}
