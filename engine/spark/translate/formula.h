/* Translating SQL expressions. */
#ifndef ROWFS_SPARK_FORMULA_H
#define ROWFS_SPARK_FORMULA_H
#include "engine/spark/translate/rows.h"

/* Where an expression's columns are asked for: of requests[0], or from `second` on, if that is not
 * 0, of requests[1]. */
struct scope {
    struct script *script;
    struct request *requests;
    uint32_t second;
};

struct operand formula_translate(const struct scope *scope, const struct expr *expr);
/* The same as a BOOLEAN. */
const char *formula_test(const struct scope *scope, const struct expr *expr);
/* Whether it is not null, as a column that may be null. */
const char *formula_presence(const struct scope *scope, const struct expr *expr);
/* The expression as a term of a sum. */
const char *formula_term(const struct scope *scope, const struct expr *expr);
/* Whether a column that holds these values has the cells of a text column, and so every form of that. */
bool formula_is_text_column(const struct expr *expr);
/* The form that a consumer needs of a column that holds these values. */
const char *formula_form(const struct scope *scope, const struct expr *expr, const struct need *need,
                         const struct column *column);

/* call.c */
struct operand formula_call(const struct scope *scope, const struct expr *call);
#endif
