/* The statements that the control file takes. Their queries are only cut out here, and parsed when planned. */
#include "engine/sql/statement.h"

#include "engine/sql/parser.h"

struct reading {
    struct span text;
    struct sql_statement *statement;
};

static const char *parse_view_name(struct parser *parser)
{
    struct text name = {};
    text_add(parser->compiler, &name, "%s", parse_name(parser));
    while (parser_accept(parser, "."))
        text_add(parser->compiler, &name, ".%s", parse_name(parser));
    return name.data;
}

static bool accept_pair(struct parser *parser, const char *first, const char *second)
{
    return token_is(parser_peek(parser), second) && parser_accept(parser, first) && parser_accept(parser, second);
}

static const char *cut_query(struct parser *parser)
{
    const char *start = parser->token.text.data;
    parser_need_query(parser);
    while (parser->token.kind != TOKEN_END && !token_is(parser->token, ";"))
        parser_take(parser);
    return compiler_copy(parser->compiler, (struct span){start, (size_t)(parser->taken_end - start)});
}

static const char *rename_columns(struct compiler *compiler, const char *query, name_list columns)
{
    struct text text = {};
    text_add(compiler, &text, STATEMENT_HEAD);
    for (uint32_t i = 0; i < columns.count; i++)
        text_add(compiler, &text, "%s\"%w\"", i ? ", " : "", columns.items[i]);
    text_add(compiler, &text, ") AS (%s" STATEMENT_TAIL, query);
    return text.data;
}

static void expect_view(struct parser *parser, const char *verb)
{
    if (!parser_accept(parser, "VIEW"))
        compiler_fail(parser->compiler, "%s %.*s is not allowed: there are only views, and a query only reads", verb,
                      SPAN_ARGS(parser->token.text));
}

static void parse_create(struct parser *parser, struct sql_statement *statement)
{
    statement->verb = SQL_CREATE_VIEW;
    accept_pair(parser, "OR", "REPLACE");
    expect_view(parser, "CREATE");
    statement->if_missing = accept_pair(parser, "IF", "NOT");
    if (statement->if_missing)
        parser_expect(parser, "EXISTS");
    statement->name = parse_view_name(parser);
    name_list columns = token_is(parser->token, "(") ? parse_names(parser) : (name_list){};
    parser_expect(parser, "AS");
    statement->query = cut_query(parser);
    if (columns.count)
        statement->query = rename_columns(parser->compiler, statement->query, columns);
}

static void parse_statement(struct compiler *compiler, void *context)
{
    const struct reading *reading = context;
    struct sql_statement *statement = reading->statement;
    if (memchr(reading->text.data, '\0', reading->text.size))
        compiler_fail(compiler, "the SQL holds a NUL byte");
    struct parser parser = parser_start(compiler, compiler_copy(compiler, reading->text));
    if (parser_accept(&parser, "CREATE")) {
        parse_create(&parser, statement);
    } else if (parser_accept(&parser, "DROP")) {
        statement->verb = SQL_DROP_VIEW;
        expect_view(&parser, "DROP");
        statement->if_exists = accept_pair(&parser, "IF", "EXISTS");
        statement->name = parse_view_name(&parser);
    } else {
        statement->query = cut_query(&parser);
    }
    parser_finish(&parser);
}

int sql_statement_parse(struct arena *arena, struct span text, struct sql_statement *out, struct error *err)
{
    struct compiler compiler = {.arena = arena, .err = err};
    *out = (struct sql_statement){.verb = SQL_QUERY};
    return compiler_run(&compiler, parse_statement, &(struct reading){text, out});
}
