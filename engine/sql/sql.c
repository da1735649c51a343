/* The passes in order: parse, bind, have SQLite check, and plan. */
#include "engine/sql/sql.h"

#include "engine/ops/basic.h"
#include "engine/ops/project.h"
#include "engine/sql/bind.h"
#include "engine/sql/check.h"
#include "engine/sql/parser.h"
#include "engine/sql/planner.h"
#include "engine/sql/session.h"
#include "engine/sql/statement.h"
#include "engine/sql/typed.h"

struct compiled {
    const struct plan *plan;
    const struct schema *observed;
};

static struct select *parse_query(struct compiler *compiler)
{
    struct parser parser = parser_start(compiler, compiler->query->text);
    struct select *select = parse_select(&parser);
    parser_finish(&parser);
    bind_query(compiler, select);
    return select;
}

/* The user's own query, where CREATE VIEW has wrapped it to name its columns. */
static struct select *unwrap(const struct compiler *compiler, struct select *select)
{
    const char *text = compiler->query->text;
    size_t size = strlen(text), tail = strlen(STATEMENT_TAIL);
    bool wrapped = select->with.count == 1 && select_core(select) && size > tail &&
                   strncmp(text, STATEMENT_HEAD, strlen(STATEMENT_HEAD)) == 0 &&
                   strcmp(text + size - tail, STATEMENT_TAIL) == 0;
    return wrapped ? select->with.items[0].select : select;
}

/* The untouched cell of a stored column, or the first of the merged ones that is not null; else nullptr. */
static const struct expr *cell_of(struct compiler *compiler, const struct relation *relation, const struct node *node,
                                  struct type *type)
{
    if (node->merges) {
        const struct expr *cells[] = {cell_of(compiler, relation, node->args.items[0], type),
                                      cell_of(compiler, relation, node->args.items[1], type)};
        return cells[0] && cells[1] ? compiler_need(compiler, expr_call(&compiler->builder, "coalesce", cells, 2))
                                    : nullptr;
    }
    int index = node_is_stored(node) ? node_position(relation->columns, node) : -1;
    if (index < 0)
        return nullptr;
    *type = type_unify(type, &relation->plan->schema.columns[index].type);
    return compiler_need(compiler,
                         expr_column(&compiler->builder, index, &(struct column){node->name, .type.kind = TYPE_TEXT}));
}

/* Whether a result is a named input's column, whose source text the relation has or is now given. */
static bool keep_text(struct compiler *compiler, struct relation *relation, struct node *node)
{
    struct type type = {};
    const struct expr *merged = node->merges ? cell_of(compiler, relation, node, &type) : nullptr;
    if (!merged)
        return node_is_stored(node);
    int sorted = node_position(relation->columns, node); /* as a value, for ORDER BY */
    relation_add(compiler, relation, merged, node);
    if (sorted >= 0)
        relation->columns.items[sorted] = nullptr;
    relation->plan->schema.columns[relation->columns.count - 1].type = type;
    return true;
}

static void compile_query(struct compiler *compiler, void *context)
{
    struct compiled *out = context;
    struct select *select = parse_query(compiler);
    const char **names = check_query(compiler, select);
    select = unwrap(compiler, select);
    const struct core *core = select_core(select);
    bool ungrouped = core && !core->aggregated && !core->distinct;
    struct rows rows = plan_rows(compiler, select, ungrouped);
    uint32_t count = rows.results.count;
    struct projection *columns = compiler_new(compiler, struct projection, count);
    bool *computed = compiler_new(compiler, bool, count);
    for (uint32_t i = 0; i < count; i++) {
        computed[i] = !ungrouped || !keep_text(compiler, &rows.relation, rows.results.items[i]);
        columns[i] =
            (struct projection){translate(compiler, rows.results.items[i], &rows.relation), names[i], !computed[i]};
    }
    struct plan *result = compiler_need(compiler, project_result_plan(compiler->arena, rows.relation.plan, columns,
                                                                      count, &out->observed, compiler->err));

    out->plan = compiler_need(compiler, typed_plan(compiler->arena, result, out->observed, computed,
                                                   compiler->query->learned, compiler->err));
}

static int compile(struct arena *arena, const struct sql_query *query, void (*work)(struct compiler *, void *),
                   void *context, struct error *err)
{
    struct compiler compiler = {.arena = arena, .err = err, .query = query};
    compiler.builder = (struct expr_builder){arena, err, session_rules(arena, query->may_vary, err)};
    return compiler.builder.connector ? compiler_run(&compiler, work, context) : -1;
}

const struct plan *sql_plan(struct arena *arena, const struct sql_query *query, const struct schema **observed,
                            struct error *err)
{
    struct compiled compiled = {};
    if (compile(arena, query, compile_query, &compiled, err) < 0)
        return nullptr;
    *observed = compiled.observed;
    return compiled.plan;
}

struct violations {
    const char *condition;
    const struct plan *plan;
};

static const struct plan *open_input(void *input, const char *name, struct error *err)
{
    if (strcmp(name, "input") == 0)
        return input;
    error_set(err, EINVAL, "a condition cannot read the table '%s'", name);
    return nullptr;
}

static void compile_violations(struct compiler *compiler, void *context)
{
    struct violations *violations = context;
    struct parser alone = parser_start(compiler, violations->condition); /* so that it cannot reach past its brackets */
    parse_expr(&alone);
    if (alone.token.kind != TOKEN_END)
        parser_refuse(&alone);
    struct select *select = parse_query(compiler);
    check_query(compiler, select);
    struct rows rows = plan_rows(compiler, select, true);
    uint32_t *columns = compiler_new(compiler, uint32_t, rows.results.count);
    for (uint32_t i = 0; i < rows.results.count; i++)
        columns[i] = (uint32_t)node_position(rows.relation.columns, rows.results.items[i]);
    violations->plan = select_plan(compiler->arena, rows.relation.plan, columns, rows.results.count, compiler->err);
}

const struct plan *sql_plan_violations(struct arena *arena, const struct plan *input, const char *condition,
                                       bool may_vary, struct error *err)
{
    struct sql_query query = {.may_vary = may_vary, .catalog = {open_input, (void *)input}};
    struct violations violations = {.condition = condition};
    query.text = arena_printf(arena, err, "SELECT * FROM input WHERE NOT (%s\n)", condition);
    return query.text && compile(arena, &query, compile_violations, &violations, err) == 0 ? violations.plan : nullptr;
}
