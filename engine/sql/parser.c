/* The parser's cursor, and the small rules that expressions, selects and statements share. */
#include "engine/sql/parser.h"

#include "engine/sql/dialects.h"

/* More than SQLite's parser takes. */
#define PARSER_MAX_DEPTH 250

struct parser parser_start(struct compiler *compiler, const char *text)
{
    return (struct parser){.compiler = compiler, .token = token_at(text), .taken_end = text};
}

struct token parser_peek(const struct parser *parser)
{
    return token_at(token_end(parser->token));
}

struct token parser_take(struct parser *parser)
{
    struct token taken = parser->token;
    parser->recent[parser->taken++ % COUNT_OF(parser->recent)] = taken.text;
    parser->taken_end = token_end(taken);
    parser->token = parser_peek(parser);
    return taken;
}

bool parser_accept(struct parser *parser, const char *text)
{
    if (!token_is(parser->token, text))
        return false;
    parser_take(parser);
    return true;
}

void parser_expect(struct parser *parser, const char *text)
{
    if (!parser_accept(parser, text))
        parser_refuse(parser);
}

void parser_refuse(struct parser *parser)
{
    struct token token = parser->token;
    struct error *err = parser->compiler->err;
    if (token.kind == TOKEN_END)
        error_set(err, EINVAL, "syntax error: the SQL is incomplete");
    else if (token.kind == TOKEN_ILLEGAL || token.kind == TOKEN_CODE)
        error_set(err, EINVAL, "syntax error: unrecognized token \"%.*s\"", SPAN_ARGS(token.text));
    else
        error_set(err, EINVAL, "near \"%.*s\": syntax error", SPAN_ARGS(token.text));
    if (token_is_reserved(token) || token.kind == TOKEN_CODE)
        error_hint(err, "if it is a name, write \"%.*s\" in double quotes", SPAN_ARGS(token.text));
    else if (token.kind == TOKEN_NUMBER || (token_is(token, "-") && token.text.data == parser->taken_end))
        error_hint(err, "a name that starts with a digit or holds a - goes in double quotes");
    bool foreign = dialects_hint_syntax(token.text, err);
    for (size_t i = 0; !foreign && i < COUNT_OF(parser->recent); i++)
        foreign = dialects_hint_syntax(parser->recent[i], err);
    compiler_abort(parser->compiler);
}

void parser_finish(struct parser *parser)
{
    bool ended = false;
    while (parser_accept(parser, ";"))
        ended = true;
    if (parser->token.kind == TOKEN_END)
        return;
    if (ended)
        compiler_fail(parser->compiler, "only one statement is allowed here");
    parser_refuse(parser);
}

void parser_enter(struct parser *parser)
{
    if (++parser->depth > PARSER_MAX_DEPTH)
        compiler_fail(parser->compiler, "the query is nested too deeply");
}

void parser_leave(struct parser *parser)
{
    parser->depth--;
}

bool parser_at_name(const struct parser *parser)
{
    enum token_kind kind = parser->token.kind;
    return kind == TOKEN_QUOTED || kind == TOKEN_STRING || (kind == TOKEN_WORD && !token_is_reserved(parser->token));
}

bool parser_at_select(const struct parser *parser)
{
    return token_among(parser->token, (const char *const[]){"SELECT", "VALUES", "WITH", nullptr});
}

void parser_need_query(struct parser *parser)
{
    static const char *const others[] = {"ALTER",   "ANALYZE", "ATTACH",   "BEGIN",     "COMMIT", "CREATE", "DELETE",
                                         "DETACH",  "DROP",    "END",      "EXPLAIN",   "INSERT", "PRAGMA", "REINDEX",
                                         "RELEASE", "REPLACE", "ROLLBACK", "SAVEPOINT", "UPDATE", "VACUUM", nullptr};
    if (token_among(parser->token, others))
        compiler_fail(parser->compiler, "%.*s is not allowed: a query only reads", SPAN_ARGS(parser->token.text));
    if (!parser_at_select(parser))
        parser_refuse(parser);
}

struct span parser_unquote(struct parser *parser)
{
    struct token token = parser_take(parser);
    char *text = compiler_new(parser->compiler, char, token.text.size + 1);
    return (struct span){text, token_unquote(token, text)};
}

const char *parse_name(struct parser *parser)
{
    if (!parser_at_name(parser))
        parser_refuse(parser);
    return parser_unquote(parser).data;
}

name_list parse_names(struct parser *parser)
{
    name_list names = {};
    parser_expect(parser, "(");
    do
        list_push(parser->compiler, names, parse_name(parser));
    while (parser_accept(parser, ","));
    parser_expect(parser, ")");
    return names;
}
