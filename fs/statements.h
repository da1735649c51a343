/* Splits a stream of text into statements: JSON values, and SQL that ends in ';'. The text may arrive in any pieces. */
#ifndef ROWFS_STATEMENTS_H
#define ROWFS_STATEMENTS_H
#include "engine/base/error.h"
#include "engine/base/span.h"

struct statements { /* all zero is a new one */
    char *text;     /* the statement under way */
    size_t size, capacity;
    enum { STATEMENT_NONE, STATEMENT_JSON, STATEMENT_SQL } kind;
    enum { COMMENT_NONE, COMMENT_LINE, COMMENT_BLOCK } comment;
    char quote;    /* what closes the quotation under way, or 0 */
    char previous; /* the last byte, where it may start a two-byte token */
    size_t depth;
};

/* Takes bytes off the front of *input until a statement is complete. Returns 1 with the statement, which lasts until
 * the next call; 0 when the input is used up; or -1, dropping the statement under way, if it is too long. */
int statements_next(struct statements *statements, struct span *input, struct span *out, struct error *err);
/* The statement under way, which is empty if there is none. */
struct span statements_rest(const struct statements *statements);
/* Whether the statement under way is already bad for a mount, whatever follows. */
bool statements_hopeless(const struct statements *statements);
/* Drops the statement under way and frees its memory. The splitter stays usable. */
void statements_release(struct statements *statements);
#endif
