/* The tokeniser. It keeps no state, so the parser looks ahead by calling it again. */
#include "engine/sql/token.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"

static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static const char *skip_word(const char *at)
{
    while ((unsigned char)*at >= 0x80 || isalnum((unsigned char)*at) || *at == '_' || *at == '$')
        at++;
    return at;
}

static const char *skip_blanks(const char *at)
{
    for (;;) {
        at += strspn(at, " \t\n\f\r");
        if (at[0] == '-' && at[1] == '-') {
            at = strchrnul(at, '\n');
        } else if (at[0] == '/' && at[1] == '*' && at[2]) {
            const char *end = strstr(at + 2, "*/");
            at = end ? end + 2 : at + strlen(at);
        } else if (strncmp(at, "\xef\xbb\xbf", 3) == 0) {
            at += 3;
        } else {
            return at;
        }
    }
}

static struct token cut(enum token_kind kind, const char *start, const char *end)
{
    return (struct token){kind, {start, (size_t)(end - start)}};
}

static struct token cut_quoted(enum token_kind kind, const char *start, char close)
{
    for (const char *at = start + 1;; at += 2) {
        at = strchrnul(at, close);
        if (!*at)
            return cut(TOKEN_ILLEGAL, start, at);
        if (at[1] != close || close == ']')
            return cut(kind, start, at + 1);
    }
}

static struct token cut_blob(const char *start)
{
    size_t digits = strspn(start + 2, HEX_DIGITS);
    if (start[2 + digits] == '\'' && digits % 2 == 0)
        return cut(TOKEN_BLOB, start, start + digits + 3);
    return cut(TOKEN_ILLEGAL, start, start + digits + 2);
}

static struct token cut_number(const char *start)
{
    if (start[0] == '0' && (start[1] | 0x20) == 'x' && isxdigit((unsigned char)start[2]))
        return cut(TOKEN_NUMBER, start, start + 2 + strspn(start + 2, HEX_DIGITS));
    const char *at = start + strspn(start, DIGITS);
    if (*at == '.')
        at += 1 + strspn(at + 1, DIGITS);
    if ((*at | 0x20) == 'e') {
        const char *exponent = at + 1 + (at[1] == '+' || at[1] == '-');
        if (is_digit(*exponent))
            at = exponent + strspn(exponent, DIGITS);
    }
    const char *end = skip_word(at);
    return cut(end == at ? TOKEN_NUMBER : TOKEN_CODE, start, end);
}

static struct token cut_symbol(const char *start)
{
    static const char *const long_symbols[] = {"->>", "->", "||", "<<", ">>", "<=", ">=", "<>", "!=", "=="};
    for (size_t i = 0; i < COUNT_OF(long_symbols); i++)
        if (strncmp(start, long_symbols[i], strlen(long_symbols[i])) == 0)
            return cut(TOKEN_SYMBOL, start, start + strlen(long_symbols[i]));
    return cut(strchr("()+-*/%=<>,;&|~.", *start) ? TOKEN_SYMBOL : TOKEN_ILLEGAL, start, start + 1);
}

struct token token_at(const char *from)
{
    const char *at = skip_blanks(from);
    switch (*at) {
    case '\0':
        return cut(TOKEN_END, at, at);
    case '\'':
        return cut_quoted(TOKEN_STRING, at, '\'');
    case '"':
    case '`':
    case '[':
        return cut_quoted(TOKEN_QUOTED, at, *at == '[' ? ']' : *at);
    case '?':
        return cut(TOKEN_PARAMETER, at, at + 1 + strspn(at + 1, DIGITS));
    case ':':
    case '@':
    case '$':
        return cut(skip_word(at + 1) > at + 1 ? TOKEN_PARAMETER : TOKEN_ILLEGAL, at, skip_word(at + 1));
    default:
        break;
    }
    if (is_digit(at[0]) || (at[0] == '.' && is_digit(at[1])))
        return cut_number(at);
    if ((at[0] | 0x20) == 'x' && at[1] == '\'')
        return cut_blob(at);
    return skip_word(at) > at ? cut(TOKEN_WORD, at, skip_word(at)) : cut_symbol(at);
}

bool token_is(struct token token, const char *text)
{
    return (token.kind == TOKEN_WORD || token.kind == TOKEN_SYMBOL) &&
           strncasecmp(token.text.data, text, token.text.size) == 0 && !text[token.text.size];
}

bool token_among(struct token token, const char *const *texts)
{
    while (*texts && !token_is(token, *texts))
        texts++;
    return *texts;
}

bool token_is_reserved(struct token token)
{
    static const char *const reserved[] = {
        "ADD",     "ALL",     "ALTER",      "AND",    "AS",      "AUTOINCREMENT", "BETWEEN", "CASE",       "CHECK",
        "COLLATE", "COMMIT",  "CONSTRAINT", "CREATE", "DEFAULT", "DEFERRABLE",    "DELETE",  "DISTINCT",   "DROP",
        "ELSE",    "ESCAPE",  "EXCEPT",     "EXISTS", "FOREIGN", "FROM",          "GROUP",   "HAVING",     "IN",
        "INDEX",   "INSERT",  "INTERSECT",  "INTO",   "IS",      "ISNULL",        "JOIN",    "LIMIT",      "NOT",
        "NOTHING", "NOTNULL", "NULL",       "ON",     "OR",      "ORDER",         "PRIMARY", "REFERENCES", "RETURNING",
        "SELECT",  "SET",     "TABLE",      "THEN",   "TO",      "TRANSACTION",   "UNION",   "UNIQUE",     "UPDATE",
        "USING",   "VALUES",  "WHEN",       "WHERE",  nullptr};
    return token_among(token, reserved);
}

size_t token_unquote(struct token token, char *to)
{
    const char *text = token.text.data, *last = token_end(token) - 1;
    size_t size = 0;
    if (token.kind == TOKEN_BLOB) {
        for (const char *at = text + 2; at < last; at += 2)
            to[size++] = (char)strtol((char[]){at[0], at[1], '\0'}, nullptr, 16);
    } else if (token.kind == TOKEN_QUOTED || token.kind == TOKEN_STRING) {
        for (const char *at = text + 1; at < last; at += 1 + (*at == *last))
            to[size++] = *at;
    } else {
        size = token.text.size;
        memcpy(to, text, size);
    }
    return size;
}
