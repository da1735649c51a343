/* Binds a select's clauses, in the order in which they can see each other. */
#include <strings.h>

#include "engine/sql/bind.h"

/* Bounds the recursion of every pass, which a chain of common tables could otherwise drive at will. */
#define SELECT_MAX_DEPTH 200

static void expand_star(const struct scope *scope, const struct node *star, struct core *expanded)
{
    uint32_t before = expanded->results.count;
    for (uint32_t i = 0; i < scope->fields.count; i++) {
        const struct field *field = &scope->fields.items[i];
        bool chosen = star->table ? field->table && strcasecmp(field->table, star->table) == 0 : !field->repeated;
        if (chosen && !field->hidden)
            list_push(scope->compiler, expanded->results,
                      {field->repeated ? field->column : field->unqualified, field->column->name, true});
    }
    if (expanded->results.count == before && star->table)
        compiler_fail(scope->compiler, "no such table: %s", star->table);
    if (expanded->results.count == before)
        compiler_fail(scope->compiler, "no tables specified");
}

static void bind_results(const struct scope *scope, struct core *core)
{
    struct core expanded = {};
    for (uint32_t i = 0; i < core->results.count && expanded.results.count <= SQL_MAX_COLUMNS; i++) {
        struct result_column result = core->results.items[i];
        if (result.node->kind == NODE_STAR) {
            expand_star(scope, result.node, &expanded);
        } else {
            result.node = bind_expr(scope, result.node);
            list_push(scope->compiler, expanded.results, result);
        }
    }
    for (uint32_t i = 0; i < core->rows.count; i++)
        bind_expr(scope, core->rows.items[i]);
    for (uint32_t i = 0; core->rows.count && i < core->rows.items[0]->args.count; i++)
        list_push(scope->compiler, expanded.results,
                  {core->rows.items[0]->args.items[i], compiler_printf(scope->compiler, "column%u", i + 1), true});
    if (expanded.results.count > SQL_MAX_COLUMNS)
        compiler_fail(scope->compiler, "too many columns in the result: SQL takes at most %d", SQL_MAX_COLUMNS);
    core->results = expanded.results;
}

/* Where a term's expression stands beneath any COLLATE. */
static struct node **term_subject(const struct scope *scope, struct node *term)
{
    struct node **subject = &term->args.items[0];
    for (; (*subject)->kind == NODE_COLLATE; subject = &(*subject)->args.items[0])
        scope->select->holds |= HOLDS_COLLATION;
    return subject;
}

/* The result, from 1, that a term names by position or alias; or 0. */
static uint32_t named_result(struct compiler *compiler, const struct core *core, const struct node *subject,
                             bool aliases)
{
    int64_t position;
    if (node_integer(subject, false, &position) && position >= INT32_MIN && position <= INT32_MAX) {
        if (position < 1 || position > core->results.count)
            compiler_fail(compiler, "%s BY term out of range: it should be between 1 and %u",
                          aliases ? "ORDER" : "GROUP", core->results.count);
        return (uint32_t)position;
    }
    for (uint32_t i = 0; aliases && subject->kind == NODE_NAME && !subject->table && i < core->results.count; i++)
        if (core->results.items[i].aliased && strcasecmp(core->results.items[i].name, subject->name) == 0)
            return i + 1;
    return 0;
}

/* The common ORDER BY name COLLATE NOCASE needs no SQLite: it orders text as its ASCII lower case. */
static bool strip_nocase(struct node *term)
{
    struct node *outer = term->args.items[0];
    if (outer->kind != NODE_COLLATE || strcasecmp(outer->name, "nocase") != 0 ||
        outer->args.items[0]->kind != NODE_NAME)
        return false;
    term->args.items[0] = outer->args.items[0];
    return true;
}

static void fold_case(struct compiler *compiler, struct node *term)
{
    struct node *value = term->args.items[0], *type = node_call(compiler, "typeof", value);
    struct node *folded =
        node_call(compiler, "iif", node_binary(compiler, EXPR_EQUAL, type, node_text(compiler, span_of("text"))));
    node_add(compiler, folded, node_call(compiler, "lower", value));
    node_add(compiler, folded, value);
    term->args.items[0] = folded;
    term->index = 0;
}

static void bind_terms(const struct scope *scope, node_list terms, bool ordering)
{
    for (uint32_t i = 0; i < terms.count; i++) {
        struct node *term = terms.items[i];
        bool folds = ordering && strip_nocase(term);
        struct node **subject = term_subject(scope, term);
        const struct core *core = scope->core;
        term->index = named_result(scope->compiler, core, *subject, ordering);
        *subject = term->index ? core->results.items[term->index - 1].node : bind_expr(scope, *subject);
        for (uint32_t k = 0; !term->index && k < core->results.count; k++)
            if (core->results.items[k].node == *subject)
                term->index = k + 1;
        if (folds)
            fold_case(scope->compiler, term);
    }
}

static void bind_compound_term(const struct scope *scope, struct node *term)
{
    const struct select *select = scope->select;
    struct node **subject = term_subject(scope, term);
    for (uint32_t i = 0; !term->index && i < select->cores.count; i++) {
        const struct core *core = select->cores.items[i];
        term->index = named_result(scope->compiler, core, *subject, true);
        for (uint32_t k = 0; !term->index && k < core->results.count; k++)
            if (node_equal(*subject, core->results.items[k].node))
                term->index = k + 1;
    }
    if (!term->index)
        compiler_fail(scope->compiler, "an ORDER BY term does not match any column in the result set");
    *subject = select->output->columns.items[term->index - 1];
}

static void bind_core(const struct scope *select_scope, struct core *core)
{
    struct select *select = select_scope->select;
    struct scope scope = {select_scope->compiler, select_scope, select, core, {}, false};
    core->select = select;
    bind_from(&scope);
    bind_results(&scope, core);
    scope.sees_aliases = true;
    unsigned collation = select->holds & HOLDS_COLLATION;
    bind_join_conditions(&scope, core->from);
    core->where = bind_truth(scope.compiler, bind_expr(&scope, core->where));
    select->holds = (select->holds & ~HOLDS_COLLATION) | collation; /* one in a condition reaches no further */
    bind_terms(&scope, core->group, false);
    core->aggregated |= core->group.count > 0;
    core->having = bind_truth(scope.compiler, bind_expr(&scope, core->having));
    if (select_core(select))
        bind_terms(&scope, select->order, true);
    select->whole |= core->rows.count > 0;
}

static void name_output(struct compiler *compiler, struct select *select, name_list names)
{
    const struct core *core = select->cores.items[0];
    if (names.count && names.count != core->results.count)
        compiler_fail(compiler, "a query with %u columns is given %u names", core->results.count, names.count);
    struct source *output = select->output = compiler_new(compiler, struct source, 1);
    *output = (struct source){.kind = SOURCE_SELECT, .select = select, .owner = select, .id = compiler->source_count++};
    for (uint32_t i = 0; i < core->results.count; i++)
        bind_add_column(compiler, output, names.count ? names.items[i] : core->results.items[i].name);
}

static void bind_limit(const struct scope *scope, struct select *select)
{
    int64_t count;
    select->limit = bind_expr(scope, select->limit);
    select->offset = bind_expr(scope, select->offset);
    select->whole |= select->limit && !node_integer(select->limit, true, &count);
    select->whole |= select->offset && !node_integer(select->offset, true, &count);
    /* Native operators read their inputs to the end, which SQLite does only to sort or group them. */
    bool reads_all = select_core(select) && (select->order.count || select_core(select)->aggregated);
    select->whole |= select->limit && select->holds & HOLDS_RECURSION && !reads_all;
}

static void bind_clauses(struct compiler *compiler, const struct scope *parent, struct select *select, name_list names)
{
    struct scope scope = {.compiler = compiler, .parent = parent, .select = select};
    select->state = SELECT_BINDING;
    select->depth = MAX(select->depth, parent ? parent->select->depth : 0) + 1;
    if (select->depth > SELECT_MAX_DEPTH)
        compiler_fail(compiler, "queries are nested more than %d deep", SELECT_MAX_DEPTH);
    for (uint32_t i = 0; i < select->cores.count; i++) {
        bind_core(&scope, select->cores.items[i]);
        if (i == 0)
            name_output(compiler, select, names);
        else if (select->cores.items[i]->results.count != select->output->columns.count)
            compiler_fail(compiler, "the SELECTs of a compound do not have the same number of result columns");
    }
    for (uint32_t i = 0; !select_core(select) && i < select->order.count; i++)
        bind_compound_term(&scope, select->order.items[i]);
    bind_limit(&scope, select);
    select->whole |= select->recursive || select->holds & HOLDS_COLLATION;
    select->state = SELECT_BOUND;
}

void bind_adopt(const struct scope *scope, const struct select *inner)
{
    scope->select->holds |= inner->holds;
    for (uint32_t i = 0; i < inner->outer.count; i++)
        bind_note_read(scope, inner->outer.items[i]);
}

void bind_select(const struct scope *scope, struct select *select, name_list names)
{
    select->readers++;
    if (select->state == SELECT_PARSED)
        bind_clauses(scope->compiler, scope, select, names);
    bind_adopt(scope, select);
}

void bind_query(struct compiler *compiler, struct select *select)
{
    bind_clauses(compiler, nullptr, select, (name_list){});
    size_t given = json_array_size(compiler->query->params);
    if (given > compiler->params.count)
        compiler_fail(compiler, "params has %zu values, but the query takes %u", given, compiler->params.count);
}
