/* The clauses of a SELECT. FROM becomes a tree of joins that leans left. */
#include "engine/sql/parser.h"

/* SQLite's own limits. They also bound our recursion. */
#define MAX_JOINED 64
#define MAX_COMPOUNDED 500

static const char *const join_words[] = {"NATURAL", "LEFT", "RIGHT", "FULL", "OUTER", "INNER", "CROSS", nullptr};

static struct source *parse_from(struct parser *parser);

static bool at_window_clause(const struct parser *parser)
{
    struct parser ahead = *parser;
    return parser_accept(&ahead, "WINDOW") && parser_at_name(&ahead) && token_is(parser_peek(&ahead), "AS");
}

static const char *parse_alias(struct parser *parser)
{
    if (parser_accept(parser, "AS"))
        return parse_name(parser);
    if (!parser_at_name(parser) || token_among(parser->token, join_words) || token_is(parser->token, "INDEXED") ||
        at_window_clause(parser))
        return nullptr;
    return parse_name(parser);
}

static struct source *parse_table(struct parser *parser)
{
    struct source *source = compiler_new(parser->compiler, struct source, 1);
    const char *start = parser->token.text.data;
    source->name = parse_name(parser);
    if (parser_accept(parser, ".")) {
        source->file = source->name;
        source->name = parse_name(parser);
    }
    source->text = (struct span){start, (size_t)(parser->taken_end - start)};
    if (parser_accept(parser, "(")) {
        source->kind = SOURCE_FUNCTION;
        if (!token_is(parser->token, ")"))
            source->args = parse_list(parser)->args;
        parser_expect(parser, ")");
    }
    return source;
}

static struct source *parse_source(struct parser *parser)
{
    struct source *source;
    if (!parser_accept(parser, "(")) {
        source = parse_table(parser);
    } else if (parser_at_select(parser)) {
        source = compiler_new(parser->compiler, struct source, 1);
        source->kind = SOURCE_SELECT;
        source->select = parse_select(parser);
        parser_expect(parser, ")");
    } else {
        source = parse_from(parser);
        parser_expect(parser, ")");
    }
    const char *alias = parse_alias(parser);
    if (alias)
        source->alias = alias;
    if (parser_accept(parser, "NOT"))
        parser_expect(parser, "INDEXED");
    return source;
}

static struct source *parse_join(struct parser *parser, struct source *left)
{
    struct source *join = compiler_new(parser->compiler, struct source, 1);
    join->kind = SOURCE_JOIN;
    join->left = left;
    if (!parser_accept(parser, ",")) {
        while (token_among(parser->token, join_words)) {
            struct token word = parser_take(parser);
            join->natural |= token_is(word, "NATURAL");
            if (token_is(word, "LEFT") || token_is(word, "FULL"))
                join->keeps |= KEEPS_LEFT;
            if (token_is(word, "RIGHT") || token_is(word, "FULL"))
                join->keeps |= KEEPS_RIGHT;
        }
        parser_expect(parser, "JOIN");
    }
    join->right = parse_source(parser);
    if (parser_accept(parser, "ON"))
        join->on = parse_expr(parser);
    else if (parser_accept(parser, "USING"))
        join->shared = parse_names(parser);
    return join;
}

static uint32_t count_tables(const struct source *source)
{
    return source->kind == SOURCE_JOIN ? count_tables(source->left) + count_tables(source->right) : 1;
}

static struct source *parse_from(struct parser *parser)
{
    parser_enter(parser);
    struct source *source = parse_source(parser);
    while (token_is(parser->token, ",") || token_is(parser->token, "JOIN") || token_among(parser->token, join_words)) {
        source = parse_join(parser, source);
        if (count_tables(source) > MAX_JOINED)
            compiler_fail(parser->compiler, "at most %d tables in a join", MAX_JOINED);
    }
    parser_leave(parser);
    return source;
}

static struct result_column parse_result(struct parser *parser)
{
    struct parser ahead = *parser;
    const char *table = nullptr;
    if (parser_at_name(&ahead) && token_is(parser_peek(&ahead), ".")) {
        table = parse_name(&ahead);
        parser_take(&ahead);
    }
    if (parser_accept(&ahead, "*")) {
        *parser = ahead;
        struct node *star = node_make(parser->compiler, NODE_STAR);
        star->table = table;
        return (struct result_column){.node = star};
    }
    const char *start = parser->token.text.data;
    struct node *node = parse_expr(parser);
    struct span text = {start, (size_t)(parser->taken_end - start)};
    const char *alias = parse_alias(parser);
    if (alias)
        return (struct result_column){node, alias, true};
    const struct node *inner = node;
    while (inner->kind == NODE_COLLATE)
        inner = inner->args.items[0];
    return (struct result_column){node, inner->kind == NODE_NAME ? inner->name : compiler_copy(parser->compiler, text),
                                  false};
}

static void parse_values(struct parser *parser, struct core *core)
{
    do {
        parser_expect(parser, "(");
        list_push(parser->compiler, core->rows, parse_list(parser));
        parser_expect(parser, ")");
    } while (parser_accept(parser, ","));
}

static void parse_windows(struct parser *parser, struct core *core)
{
    do {
        const char *name = parse_name(parser);
        parser_expect(parser, "AS");
        list_push(parser->compiler, core->windows, {name, parse_window(parser)});
    } while (parser_accept(parser, ","));
}

static struct core *parse_core(struct parser *parser, enum compound_op op)
{
    struct core *core = compiler_new(parser->compiler, struct core, 1);
    core->op = op;
    parser_need_query(parser);
    if (parser_accept(parser, "VALUES")) {
        parse_values(parser, core);
        return core;
    }
    parser_expect(parser, "SELECT");
    core->distinct = !parser_accept(parser, "ALL") && parser_accept(parser, "DISTINCT");
    do
        list_push(parser->compiler, core->results, parse_result(parser));
    while (parser_accept(parser, ","));
    if (parser_accept(parser, "FROM"))
        core->from = parse_from(parser);
    if (parser_accept(parser, "WHERE"))
        core->where = parse_expr(parser);
    if (parser_accept(parser, "GROUP"))
        core->group = parse_terms(parser)->args;
    if (parser_accept(parser, "HAVING"))
        core->having = parse_expr(parser);
    if (parser_accept(parser, "WINDOW"))
        parse_windows(parser, core);
    return core;
}

static void parse_with(struct parser *parser, struct select *select)
{
    parser_accept(parser, "RECURSIVE");
    do {
        struct common_table common = {.name = parse_name(parser)};
        if (token_is(parser->token, "("))
            common.columns = parse_names(parser);
        parser_expect(parser, "AS");
        parser_accept(parser, "NOT");
        parser_accept(parser, "MATERIALIZED");
        parser_expect(parser, "(");
        common.select = parse_select(parser);
        parser_expect(parser, ")");
        list_push(parser->compiler, select->with, common);
    } while (parser_accept(parser, ","));
}

static bool parse_compound_op(struct parser *parser, enum compound_op *op)
{
    if (parser_accept(parser, "UNION"))
        *op = parser_accept(parser, "ALL") ? COMPOUND_UNION_ALL : COMPOUND_UNION;
    else if (parser_accept(parser, "INTERSECT"))
        *op = COMPOUND_INTERSECT;
    else if (parser_accept(parser, "EXCEPT"))
        *op = COMPOUND_EXCEPT;
    else
        return false;
    return true;
}

static void parse_limit(struct parser *parser, struct select *select)
{
    select->limit = parse_expr(parser);
    if (parser_accept(parser, "OFFSET")) {
        select->offset = parse_expr(parser);
    } else if (parser_accept(parser, ",")) {
        select->offset = select->limit;
        select->limit = parse_expr(parser);
    }
}

struct select *parse_select(struct parser *parser)
{
    struct select *select = compiler_new(parser->compiler, struct select, 1);
    parser_enter(parser);
    if (parser_accept(parser, "WITH"))
        parse_with(parser, select);
    enum compound_op op = COMPOUND_UNION_ALL;
    do
        list_push(parser->compiler, select->cores, parse_core(parser, op));
    while (parse_compound_op(parser, &op));
    if (select->cores.count > MAX_COMPOUNDED)
        compiler_fail(parser->compiler, "at most %d terms in a compound SELECT", MAX_COMPOUNDED);
    if (parser_accept(parser, "ORDER"))
        select->order = parse_terms(parser)->args;
    if (parser_accept(parser, "LIMIT"))
        parse_limit(parser, select);
    parser_leave(parser);
    return select;
}

struct select *parse_table_as_select(struct parser *parser)
{
    struct compiler *compiler = parser->compiler;
    struct select *select = compiler_new(compiler, struct select, 1);
    struct core *core = compiler_new(compiler, struct core, 1);
    core->from = parse_table(parser);
    core->from->alias = core->from->name;
    list_push(compiler, core->results, {.node = node_make(compiler, NODE_STAR)});
    list_push(compiler, select->cores, core);
    return select;
}
