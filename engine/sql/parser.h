/* A recursive-descent parser for SQLite's SELECT. It may accept a little more, as SQLite checks the text afterwards. */
#ifndef ROWFS_PARSER_H
#define ROWFS_PARSER_H
#include "engine/sql/syntax.h"
#include "engine/sql/token.h"

struct parser {
    struct compiler *compiler;
    struct token token;    /* the next one */
    const char *taken_end; /* where the last one ended */
    struct span recent[3]; /* the last few, for hints */
    unsigned taken, depth;
    name_list params; /* by number, from 1; nullptr for those with no name */
};

struct parser parser_start(struct compiler *compiler, const char *text);
struct token parser_take(struct parser *parser);
struct token parser_peek(const struct parser *parser);
/* Takes this word or symbol if it is next. */
bool parser_accept(struct parser *parser, const char *text);
void parser_expect(struct parser *parser, const char *text);
/* Fails with a syntax error at the next token. */
[[noreturn]] void parser_refuse(struct parser *parser);
/* Takes any semicolons, and fails unless the text ends there. */
void parser_finish(struct parser *parser);
/* Bracket every rule that can recurse. */
void parser_enter(struct parser *parser);
void parser_leave(struct parser *parser);

bool parser_at_name(const struct parser *parser);
bool parser_at_select(const struct parser *parser);
/* Fails unless a query is next, saying so if it is a statement that would write. */
void parser_need_query(struct parser *parser);
/* Takes the next token, and gives it without quotes and with a NUL after it. */
struct span parser_unquote(struct parser *parser);
const char *parse_name(struct parser *parser);
/* (name, …) */
name_list parse_names(struct parser *parser);

struct node *parse_expr(struct parser *parser);
/* expr, … */
struct node *parse_list(struct parser *parser);
/* The terms after ORDER BY or GROUP BY. */
struct node *parse_terms(struct parser *parser);
/* A window in its parentheses. */
struct node *parse_window(struct parser *parser);

struct select *parse_select(struct parser *parser);
/* The table after IN, as a select of all its columns. */
struct select *parse_table_as_select(struct parser *parser);
#endif
