/* SQL's tokens, as SQLite cuts them. */
#ifndef ROWFS_TOKEN_H
#define ROWFS_TOKEN_H
#include "engine/base/span.h"

enum token_kind {
    TOKEN_END,
    TOKEN_WORD,   /* a keyword or a name */
    TOKEN_QUOTED, /* "name", `name` or [name] */
    TOKEN_STRING,
    TOKEN_BLOB,
    TOKEN_NUMBER,
    TOKEN_CODE, /* digits that run into letters, as in 082722953X: only ever a bare string */
    TOKEN_PARAMETER,
    TOKEN_SYMBOL,
    TOKEN_ILLEGAL,
};

struct token {
    enum token_kind kind;
    struct span text;
};

/* The first token at or after `from`, in text that ends with a NUL. */
struct token token_at(const char *from);

static inline const char *token_end(struct token token)
{
    return token.text.data + token.text.size;
}

/* Whether it is this symbol, or this word in any case. */
bool token_is(struct token token, const char *text);
/* The same for any of a list that ends with nullptr. */
bool token_among(struct token token, const char *const *texts);
/* Whether it is a keyword that cannot be a name without quotes. */
bool token_is_reserved(struct token token);
/* Writes a name, string or blob without its quotes, in at most its own size. Returns the size written. */
size_t token_unquote(struct token token, char *to);
#endif
