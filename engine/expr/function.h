/* The scalar functions that have a native form. A form need only know the common cases: it defers the rest, row by row,
 * to SQLite. */
#ifndef ROWFS_FUNCTION_H
#define ROWFS_FUNCTION_H
#include "engine/expr/evaluate.h"

/* In place of a function's classes: those of its args, or text and those of its first arg. */
enum { CLASSES_OF_ARGS = 1 << 8, CLASSES_OF_FIRST_OR_TEXT = 1 << 9 };

enum function_outcome { FUNCTION_FAILED = -1, FUNCTION_DONE, FUNCTION_DEFERRED };

struct function_call {
    struct evaluator *evaluator;
    const struct function *function;
    const struct sql_value *args;
    uint32_t count;
    struct sql_value result; /* null to begin with */
};

typedef enum function_outcome function_fn(struct function_call *call);

struct function {
    const char *name;
    /* A letter for each arg, with those after a capital optional: t for text, i for an integer, n for a number, v for
     * any value. A null arg gives null, and one of another class is deferred. w is as t but defers a null too, and ?
     * takes anything. */
    const char *signature;
    unsigned classes;
    function_fn *apply;     /* NULL if only its classes are known */
    double (*math)(double); /* for a function that is one of the C library's */
};

/* By its name in lower case, or NULL. */
const struct function *function_find(const char *name, uint32_t arg_count);

/* function_text.c */
function_fn function_length, function_lower, function_upper, function_substr, function_trim, function_ltrim,
    function_rtrim, function_replace, function_instr, function_like, function_glob, function_date, function_strftime;

static inline enum function_outcome function_return(struct function_call *call, struct sql_value result)
{
    call->result = result;
    return FUNCTION_DONE;
}
#endif
