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
    struct values *results;
    uint32_t row;
};

typedef enum function_outcome function_fn(struct function_call *call);

struct function {
    const char *name;
    /* A letter for each arg, with those after a capital optional: t for text, i for an integer, n for a number, v for
     * any value. A null arg gives null, and one of another class is deferred. w is as t but defers a null too, and ?
     * takes anything. */
    const char *signature;
    unsigned classes;
    function_fn *apply; /* nullptr if only its classes are known */
    /* Takes a whole batch if it can. May be nullptr. */
    bool (*apply_batch)(const struct expr *call, struct values *const *args, struct values *result);
    double (*math)(double); /* for a function that is one of the C library's */
};

/* By its name in lower case, or nullptr. */
const struct function *function_find(const char *name, uint32_t arg_count);

/* function_text.c */
function_fn function_length, function_lower, function_upper, function_substr, function_trim, function_ltrim,
    function_rtrim, function_replace, function_instr;

/* function_date.c */
function_fn function_date, function_strftime, function_julianday, function_unixepoch;

/* function_match.c */
function_fn function_like, function_glob;
bool function_like_batch(const struct expr *call, struct values *const *args, struct values *result);

ALWAYS_INLINE enum function_outcome function_return(struct function_call *call, struct sql_value result)
{
    values_set(call->results, call->row, result);
    return FUNCTION_DONE;
}
#endif
