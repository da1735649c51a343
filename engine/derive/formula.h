/* The SQL expressions of a map or reduce, which SQLite evaluates a row at a time.
 * A scalar is a SQL value, and an array or object is text that SQLite has marked as JSON. */
#ifndef ROWFS_DERIVE_FORMULA_H
#define ROWFS_DERIVE_FORMULA_H
#include "engine/base/run.h"
#include "engine/expr/expr.h"

struct operand {
    struct sql_value value;
    bool is_json; /* value.bytes is valid JSON text of any kind */
};

static inline struct operand operand_of_json(struct span json)
{
    return (struct operand){sql_text(json), true};
}

/* One worker's connection. Set the first two, and leave the rest zero. */
struct calculator {
    const struct expr_connector *rules;
    struct run *run;
    sqlite3 *db;
    struct formula *current;
    const struct operand *operands;
} CACHE_ALIGNED;

struct formula { /* for one worker; set the first three, and leave the rest zero */
    const char *role, *text;
    const char *const *names; /* of its operands, ending with nullptr */
    sqlite3_stmt *statement;
    unsigned alone;        /* 1 + the operand that is the whole text, and is passed on as it is written; or 0 */
    struct operand result; /* lasts until it is evaluated again, if the operands do */
    struct buffer bytes, json;
};

/* Fails unless it is one expression over its names, which gives the same whenever it is evaluated. */
int formula_check(const struct expr_connector *rules, struct formula formula, struct error *err);
int formula_evaluate(struct calculator *calculator, struct formula *formula, const struct operand *operands,
                     struct error *err);
/* A value as JSON text with slack, in `room` if it is not that already. Reals are printed as SQLite prints them. */
int operand_to_json(const struct operand *operand, struct buffer *room, struct run *run, struct span *out,
                    struct error *err);
/* As WHERE takes it. */
bool operand_is_true(const struct operand *operand);
bool operand_is_null(const struct operand *operand);
/* The text of a result that is a JSON array, whether or not it is marked as JSON; else an empty span. */
struct span operand_as_array(const struct operand *result);
/* Evaluates it, and gives the result as operand_to_json does. */
int formula_to_json(struct calculator *calculator, struct formula *formula, const struct operand *operands,
                    struct span *out, struct error *err);
void formula_release(struct formula *formula);
/* Release its formulas first. */
void calculator_close(struct calculator *calculator);
#endif
