/* Expressions, by precedence climbing. Negated forms become NOT of the plain one, and LIKE and -> become calls. */
#include <stdlib.h>

#include "engine/sql/parser.h"

#define MAX_PARAMETERS 32766

static struct node *parse_above(struct parser *parser, enum precedence least);

static struct node *parse_parameter(struct parser *parser)
{
    struct compiler *compiler = parser->compiler;
    struct node *node = node_make(compiler, NODE_PARAMETER);
    const char *text = parser_unquote(parser).data;
    long number = (long)parser->params.count + 1;
    if (text[0] != '?')
        node->name = text;
    else if (text[1])
        number = strtol(text + 1, nullptr, 10);
    for (uint32_t i = 0; node->name && i < parser->params.count; i++)
        if (parser->params.items[i] && strcmp(parser->params.items[i], text) == 0)
            number = (long)i + 1;
    if (number < 1 || number > MAX_PARAMETERS)
        compiler_fail(compiler, "a parameter's number must be between 1 and %d", MAX_PARAMETERS);
    while (parser->params.count < number) {
        list_push(compiler, parser->params, node->name);
        list_push(compiler, compiler->params, {});
    }
    node->index = (uint32_t)number;
    return node;
}

static void parse_args(struct parser *parser, struct node *parent)
{
    do
        node_add(parser->compiler, parent, parse_expr(parser));
    while (parser_accept(parser, ","));
}

struct node *parse_list(struct parser *parser)
{
    struct node *list = node_make(parser->compiler, NODE_LIST);
    parse_args(parser, list);
    return list;
}

struct node *parse_terms(struct parser *parser)
{
    struct node *list = node_make(parser->compiler, NODE_LIST);
    parser_expect(parser, "BY");
    do {
        struct node *term = node_wrap(parser->compiler, NODE_TERM, parse_expr(parser));
        term->descending = !parser_accept(parser, "ASC") && parser_accept(parser, "DESC");
        term->nulls_first = !term->descending;
        if (parser_accept(parser, "NULLS") && !(term->nulls_first = parser_accept(parser, "FIRST")))
            parser_expect(parser, "LAST");
        node_add(parser->compiler, list, term);
    } while (parser_accept(parser, ","));
    return list;
}

static const char *const frame_units[] = {"RANGE", "ROWS", "GROUPS", nullptr};

/* A frame is kept as a run of keywords and offsets, whose grammar SQLite checks. */
static struct node *parse_frame(struct parser *parser)
{
    static const char *const words[] = {"BETWEEN", "AND", "UNBOUNDED", "PRECEDING", "FOLLOWING", "CURRENT", "ROW",
                                        "EXCLUDE", "NO",  "OTHERS",    "GROUP",     "TIES",      nullptr};
    struct node *frame = node_make(parser->compiler, NODE_LIST);
    while (!token_is(parser->token, ")")) {
        struct node *part;
        if (token_among(parser->token, frame->args.count ? words : frame_units)) {
            part = node_make(parser->compiler, NODE_KEYWORD);
            part->text = parser_take(parser).text;
        } else if (frame->args.count) {
            part = parse_expr(parser);
        } else {
            parser_refuse(parser);
        }
        node_add(parser->compiler, frame, part);
    }
    return frame;
}

struct node *parse_window(struct parser *parser)
{
    struct compiler *compiler = parser->compiler;
    struct node *window = node_make(compiler, NODE_WINDOW), *none = node_make(compiler, NODE_LIST);
    parser_expect(parser, "(");
    if (parser_at_name(parser) && !token_is(parser->token, "PARTITION") && !token_among(parser->token, frame_units))
        window->name = parse_name(parser);
    bool partitioned = parser_accept(parser, "PARTITION");
    if (partitioned)
        parser_expect(parser, "BY");
    node_add(compiler, window, partitioned ? parse_list(parser) : none);
    node_add(compiler, window, parser_accept(parser, "ORDER") ? parse_terms(parser) : none);
    node_add(compiler, window, parse_frame(parser));
    parser_expect(parser, ")");
    return window;
}

/* FILTER and OVER are keywords only where they could be nothing else. */
static void parse_filter_and_window(struct parser *parser, struct node *call)
{
    if (token_is(parser->token, "FILTER") && token_is(parser_peek(parser), "(")) {
        parser_take(parser);
        parser_take(parser);
        parser_expect(parser, "WHERE");
        call->filter = parse_expr(parser);
        parser_expect(parser, ")");
        call->height = MAX(call->height, call->filter->height + 1);
    }
    struct parser ahead = *parser;
    if (!parser_accept(&ahead, "OVER") || !(token_is(ahead.token, "(") || parser_at_name(&ahead)))
        return;
    parser_take(parser);
    if (token_is(parser->token, "(")) {
        call->over = parse_window(parser);
    } else {
        call->over = node_make(parser->compiler, NODE_WINDOW);
        call->over->name = parse_name(parser);
        for (int part = 0; part < WINDOW_PARTS; part++)
            node_add(parser->compiler, call->over, node_make(parser->compiler, NODE_LIST));
    }
    call->height = MAX(call->height, call->over->height + 1);
}

static struct node *new_call(struct parser *parser, const char *name)
{
    struct node *call = node_make(parser->compiler, NODE_CALL);
    char *lower = compiler_copy(parser->compiler, span_of(name));
    for (char *at = lower; *at; at++)
        if (*at >= 'A' && *at <= 'Z')
            *at |= 0x20;
    call->name = lower;
    return call;
}

static struct node *parse_call(struct parser *parser, const char *name)
{
    struct node *call = new_call(parser, name);
    call->distinct = !parser_accept(parser, "ALL") && parser_accept(parser, "DISTINCT");
    if (!parser_accept(parser, "*") && !token_is(parser->token, ")"))
        parse_args(parser, call);
    parser_expect(parser, ")");
    parse_filter_and_window(parser, call);
    return call;
}

static struct node *parse_name_or_call(struct parser *parser)
{
    const char *start = parser->token.text.data;
    bool bare = parser->token.kind == TOKEN_WORD;
    const char *name = parse_name(parser);
    if (parser_accept(parser, "("))
        return parse_call(parser, name);
    struct node *node = node_make(parser->compiler, NODE_NAME);
    node->name = name;
    while (!node->file && parser_accept(parser, ".")) {
        node->file = node->table;
        node->table = node->name;
        node->name = parse_name(parser);
    }
    node->bare = bare && !node->table;
    node->text = (struct span){start, (size_t)(parser->taken_end - start)};
    return node;
}

static struct node *parse_case(struct parser *parser)
{
    struct node *node = node_make(parser->compiler, NODE_CASE);
    node->has_base = !token_is(parser->token, "WHEN");
    if (node->has_base)
        node_add(parser->compiler, node, parse_expr(parser));
    parser_expect(parser, "WHEN");
    do {
        node_add(parser->compiler, node, parse_expr(parser));
        parser_expect(parser, "THEN");
        node_add(parser->compiler, node, parse_expr(parser));
    } while (parser_accept(parser, "WHEN"));
    if (parser_accept(parser, "ELSE"))
        node_add(parser->compiler, node, parse_expr(parser));
    parser_expect(parser, "END");
    return node;
}

static struct node *parse_cast(struct parser *parser)
{
    parser_expect(parser, "(");
    struct node *node = node_wrap(parser->compiler, NODE_CAST, parse_expr(parser));
    parser_expect(parser, "AS");
    struct text type = {};
    text_add(parser->compiler, &type, "");
    while (parser_at_name(parser))
        text_add(parser->compiler, &type, type.size ? " %s" : "%s", parse_name(parser));
    node->name = type.data;
    if (parser_accept(parser, "(")) { /* a size means nothing */
        parse_list(parser);
        parser_expect(parser, ")");
    }
    parser_expect(parser, ")");
    return node;
}

/* After an opening parenthesis. */
static struct node *parse_subquery(struct parser *parser, struct node *node)
{
    node->select = parse_select(parser);
    parser_expect(parser, ")");
    return node;
}

static struct node *parse_parenthesised(struct parser *parser)
{
    if (parser_at_select(parser))
        return parse_subquery(parser, node_make(parser->compiler, NODE_SUBQUERY));
    struct node *list = parse_list(parser);
    parser_expect(parser, ")");
    return list->args.count == 1 ? list->args.items[0] : list;
}

static struct node *parse_literal(struct parser *parser)
{
    struct token token = parser->token;
    struct span text = parser_unquote(parser);
    if (token.kind == TOKEN_STRING || token.kind == TOKEN_BLOB) {
        struct node *node = node_text(parser->compiler, text);
        node->value.class = token.kind == TOKEN_BLOB ? SQL_CLASS_BLOB : SQL_CLASS_TEXT;
        return node;
    }
    struct node *node = node_make(parser->compiler, token.kind == TOKEN_NUMBER ? NODE_NUMBER : NODE_NAME);
    node->text = token.text;
    node->name = text.data;
    node->bare = true;
    return node;
}

static struct node *parse_primary(struct parser *parser)
{
    static const char *const clocks[][2] = {
        {"CURRENT_DATE", "date"}, {"CURRENT_TIME", "time"}, {"CURRENT_TIMESTAMP", "datetime"}};
    struct compiler *compiler = parser->compiler;
    enum token_kind kind = parser->token.kind;
    if (kind == TOKEN_NUMBER || kind == TOKEN_BLOB || (kind == TOKEN_STRING && !token_is(parser_peek(parser), ".")) ||
        (kind == TOKEN_CODE && compiler->query->bare_strings))
        return parse_literal(parser);
    if (kind == TOKEN_PARAMETER)
        return parse_parameter(parser);
    if (parser_accept(parser, "("))
        return parse_parenthesised(parser);
    if (parser_accept(parser, "NULL"))
        return node_make(compiler, NODE_VALUE);
    if (parser_accept(parser, "CASE"))
        return parse_case(parser);
    if (parser_accept(parser, "CAST"))
        return parse_cast(parser);
    if (parser_accept(parser, "EXISTS")) {
        parser_expect(parser, "(");
        return parse_subquery(parser, node_make(compiler, NODE_EXISTS));
    }
    for (size_t i = 0; i < COUNT_OF(clocks); i++)
        if (parser_accept(parser, clocks[i][0]))
            return new_call(parser, clocks[i][1]);
    return parse_name_or_call(parser);
}

static struct node *parse_prefixed(struct parser *parser)
{
    static const struct binary_operator prefixes[] = {{"NOT", EXPR_NOT, PRECEDENCE_NOT},
                                                      {"-", EXPR_NEGATE, PRECEDENCE_SIGN},
                                                      {"+", EXPR_PLUS, PRECEDENCE_SIGN},
                                                      {"~", EXPR_BIT_NOT, PRECEDENCE_SIGN}};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (parser_accept(parser, prefixes[i].text))
            return node_unary(parser->compiler, prefixes[i].op, parse_above(parser, prefixes[i].precedence));
    return parse_primary(parser);
}

static struct node *parse_in(struct parser *parser, struct node *value)
{
    struct node *node = node_wrap(parser->compiler, NODE_IN_SELECT, value);
    if (!parser_accept(parser, "(")) {
        node->select = parse_table_as_select(parser);
        return node;
    }
    if (parser_at_select(parser))
        return parse_subquery(parser, node);
    if (!token_is(parser->token, ")"))
        parse_args(parser, node);
    parser_expect(parser, ")");
    if (node->args.count == 2 && node->args.items[1]->kind == NODE_SUBQUERY) /* IN ((SELECT …)) */
        node->select = node->args.items[--node->args.count]->select;
    else
        node->kind = NODE_IN_LIST;
    return node;
}

/* BETWEEN, IN, LIKE and the others that NOT may stand before. */
static struct node *parse_test(struct parser *parser, struct node *value)
{
    static const char *const matchers[] = {"LIKE", "GLOB", "REGEXP", "MATCH", nullptr};
    struct compiler *compiler = parser->compiler;
    if (parser_accept(parser, "NULL") || parser_accept(parser, "ISNULL"))
        return node_unary(compiler, EXPR_IS_NULL, value);
    if (parser_accept(parser, "NOTNULL"))
        return node_unary(compiler, EXPR_NOT, node_unary(compiler, EXPR_IS_NULL, value));
    if (parser_accept(parser, "IN"))
        return parse_in(parser, value);
    if (parser_accept(parser, "BETWEEN")) {
        struct node *node = node_wrap(compiler, NODE_BETWEEN, value);
        node_add(compiler, node, parse_above(parser, PRECEDENCE_NOT));
        parser_expect(parser, "AND");
        node_add(compiler, node, parse_above(parser, PRECEDENCE_LESS));
        return node;
    }
    if (!token_among(parser->token, matchers))
        parser_refuse(parser);
    struct node *call = new_call(parser, parse_name(parser));
    node_add(compiler, call, parse_above(parser, PRECEDENCE_LESS));
    node_add(compiler, call, value);
    if (parser_accept(parser, "ESCAPE"))
        node_add(compiler, call, parse_above(parser, PRECEDENCE_LESS));
    return call;
}

static struct node *parse_binary(struct parser *parser, const struct binary_operator *binary, struct node *left)
{
    enum expr_op op = binary->op;
    if (op == EXPR_IS) {
        bool negated = parser_accept(parser, "NOT");
        if (parser_accept(parser, "DISTINCT")) {
            parser_expect(parser, "FROM");
            negated = !negated;
        }
        op = negated ? EXPR_IS_NOT : EXPR_IS;
    }
    struct node *right = parse_above(parser, binary->precedence + 1);
    if (op != EXPR_CALL)
        return node_binary(parser->compiler, op, left, right);
    struct node *call = new_call(parser, binary->text);
    node_add(parser->compiler, call, left);
    node_add(parser->compiler, call, right);
    return call;
}

/* Applies the next operator to `left`, or returns nullptr if there is none that binds tightly enough. */
static struct node *parse_operator(struct parser *parser, struct node *left, enum precedence least)
{
    static const char *const tests[] = {"ISNULL", "NOTNULL", "IN",    "BETWEEN", "LIKE",
                                        "GLOB",   "REGEXP",  "MATCH", nullptr};
    for (const struct binary_operator *binary = binary_operators; binary->text; binary++)
        if (binary->precedence >= least && parser_accept(parser, binary->text))
            return parse_binary(parser, binary, left);
    if (least <= PRECEDENCE_COLLATE && parser_accept(parser, "COLLATE")) {
        struct node *node = node_wrap(parser->compiler, NODE_COLLATE, left);
        node->name = parse_name(parser);
        return node;
    }
    if (least > PRECEDENCE_EQUAL)
        return nullptr;
    if (parser_accept(parser, "NOT"))
        return node_unary(parser->compiler, EXPR_NOT, parse_test(parser, left));
    return token_among(parser->token, tests) ? parse_test(parser, left) : nullptr;
}

static struct node *parse_above(struct parser *parser, enum precedence least)
{
    parser_enter(parser);
    struct node *node = parse_prefixed(parser);
    for (struct node *larger; (larger = parse_operator(parser, node, least));)
        node = larger;
    parser_leave(parser);
    return node;
}

struct node *parse_expr(struct parser *parser)
{
    return parse_above(parser, PRECEDENCE_OR);
}
