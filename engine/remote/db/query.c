/* Puts a user's parameters into their query. PostgreSQL's COPY and MySQL's streaming protocol take none, so they
 * are written as literals; that needs just enough of each dialect's lexer to pass over strings, names and comments. */
#include <ctype.h>
#include <strings.h>

#include "engine/remote/db/dialect.h"
#include "engine/value/number.h"

static bool is_word_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || byte == '$' || (unsigned char)byte >= 0x80;
}

/* Each of these returns the end of what starts at `at`, or nullptr if that is never closed. */

static const char *skip_quoted(const char *at, char closer, bool backslashes)
{
    for (at++; *at; at++) {
        if ((backslashes && *at == '\\' && at[1]) || (*at == closer && at[1] == closer))
            at++;
        else if (*at == closer)
            return at + 1;
    }
    return nullptr;
}

static const char *skip_block_comment(const char *at, bool nests)
{
    at += 2;
    for (size_t depth = 1; depth;) {
        bool opens = nests && at[0] == '/' && at[1] == '*', closes = at[0] == '*' && at[1] == '/';
        if (!*at)
            return nullptr;
        depth += opens - closes;
        at += opens || closes ? 2 : 1;
    }
    return at;
}

/* $tag$…$tag$, or else a lone dollar sign. */
static const char *skip_dollars(const char *at)
{
    const char *tag_end = at + 1;
    while (is_word_byte(*tag_end) && *tag_end != '$')
        tag_end++;
    if (*tag_end != '$' || isdigit((unsigned char)at[1]))
        return at + 1;
    size_t length = (size_t)(tag_end + 1 - at);
    for (const char *end = at + length; (end = strchr(end, '$')); end++)
        if (strncmp(end, at, length) == 0)
            return end + length;
    return nullptr;
}

/* Returns `at` itself if no space or comment starts there. */
static const char *skip_blank(const char *at, enum dialect_family family)
{
    bool mysql = family == DIALECT_MYSQL;
    if ((at[0] == '-' && at[1] == '-' && (!mysql || (unsigned char)at[2] <= ' ')) || (mysql && *at == '#'))
        return at + strcspn(at, family == DIALECT_POSTGRES ? "\r\n" : "\n");
    if (at[0] == '/' && at[1] == '*')
        return skip_block_comment(at, family == DIALECT_POSTGRES);
    return at + (isspace((unsigned char)*at) != 0);
}

static const char *skip_token(const char *at, enum dialect_family family)
{
    bool postgres = family == DIALECT_POSTGRES, mysql = family == DIALECT_MYSQL;
    if (*at == '\'' || *at == '"')
        return skip_quoted(at, *at, mysql);
    if (postgres && (*at == 'E' || *at == 'e') && at[1] == '\'')
        return skip_quoted(at + 1, '\'', true);
    if (postgres && *at == '$')
        return skip_dollars(at);
    if (!postgres && (*at == '`' || (*at == '[' && !mysql)))
        return skip_quoted(at, *at == '[' ? ']' : '`', false);
    const char *end = at + 1;
    while (is_word_byte(*at) && is_word_byte(*end))
        end++;
    return end;
}

static bool starts_a_query(const char *at, const char *end)
{
    static const char *const starts[] = {"SELECT", "WITH", "VALUES", "TABLE", "("};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (strlen(starts[i]) == (size_t)(end - at) && strncasecmp(at, starts[i], (size_t)(end - at)) == 0)
            return true;
    return false;
}

static const char *param_literal(const struct dialect *dialect, struct pad *pad, const json_t *param, struct error *err)
{
    char numeral[REAL_TEXT_MAX + 1];
    if (json_is_string(param))
        return dialect_literal(dialect, pad, json_string_value(param), DB_TEXT, err);
    if (json_is_null(param))
        return "NULL";
    if (json_is_boolean(param) && dialect->family == DIALECT_POSTGRES)
        return json_is_true(param) ? "TRUE" : "FALSE";
    if (json_is_real(param))
        *double_print(numeral, json_real_value(param)) = '\0';
    else
        *integer_print(numeral, json_is_integer(param) ? json_integer_value(param) : json_is_true(param)) = '\0';
    return dialect_literal(dialect, pad, pad_printf(pad, "%s", numeral), DB_DECIMAL, err);
}

static const char *refuse(const char *why, struct error *err)
{
    error_set(err, EINVAL, "%s", why);
    return nullptr;
}

const char *dialect_query(const struct dialect *dialect, struct pad *pad, const char *query, const json_t *params,
                          struct error *err)
{
    struct phrase out = {.pad = pad};
    size_t marks = 0, tokens = 0, depth = 0;
    bool ended = false;
    for (const char *at = query, *end; *at; at = end) {
        bool blank = (end = skip_blank(at, dialect->family)) != at;
        if (!blank)
            end = skip_token(at, dialect->family);
        if (!end)
            return refuse("the query has a quote or comment that is never closed", err);
        if (!blank && *at == ';') {
            ended = true;
            continue;
        }
        if (!blank && (ended || (tokens++ == 0 && !starts_a_query(at, end))))
            return refuse("an import is read-only: its query must be one SELECT", err);
        if (*at == ')' && depth == 0) /* it would close the bracket that the query is put in */
            return refuse("the query has a ')' that closes nothing", err);
        depth += (*at == '(') - (*at == ')');
        if (*at == '?' && marks++ < json_array_size(params)) {
            const char *literal = param_literal(dialect, pad, json_array_get(params, marks - 1), err);
            if (!literal)
                return nullptr;
            phrase_add(&out, " %s ", literal);
        } else if (!ended) {
            phrase_add(&out, "%.*s", (int)(end - at), at);
        }
    }
    /* Without parameters, PostgreSQL's ? is an operator. */
    if (marks != json_array_size(params) && (json_array_size(params) || dialect->family != DIALECT_POSTGRES)) {
        error_set(err, EINVAL, "the query has %zu '?' but 'params' has %zu values", marks, json_array_size(params));
        return nullptr;
    }
    return tokens ? phrase_text(&out) : refuse("the query is empty", err);
}
