/* A Spark SQL script while it is written: its named steps, and the text that they are made of.
 *
 * All text is in the script's arena. Nothing here returns a failure: a refusal or a lack of memory jumps out to
 * script_translate. Names in the SQL are generated, so a user's text enters it only through script_literal. */
#ifndef ROWFS_SPARK_SCRIPT_H
#define ROWFS_SPARK_SCRIPT_H
#include <setjmp.h>

#include "engine/base/arena.h"

/* Starts the message of an error that the script raises itself. */
#define SCRIPT_RAISED "rowfs: "
/* The message that says that the views of a chain must be computed one by one after all. */
#define SCRIPT_UNCHAIN "the chain must be split"

struct texts { /* all zero is an empty list */
    const char **items;
    uint32_t count;
};

struct script {
    struct arena *arena;
    struct error *err;
    jmp_buf escape;
    unsigned names;

    struct source *sources;
    struct texts steps;  /* the common table expressions */
    const char *result;  /* a query for the rows, as lines */
    uint64_t skip, keep; /* of those lines, where a limit is too large for one partition */
    bool marks;          /* some cells are marked values: see FORM_CARRIED */

    struct texts facts;  /* queries for lines of counters' numbers, each followed by an amount */
    uint32_t fact_steps; /* how many of the steps they may use */
    struct texts counter_names, counter_inputs;

    unsigned depth;     /* how many views lie above the operator that is being translated */
    bool chained;       /* it takes in other views */
    bool long_reals;    /* it computes reals that seldom end within 15 digits */
    bool rereads_reals; /* a view reads the reals that another one prints */
};

void *script_alloc(struct script *script, size_t size);
#define script_array(script, type, count) ((type *)script_alloc(script, sizeof(type) * (count)))
/* Gives a list that has `count` items room for one more. It may move. */
void *script_grow(struct script *script, void *items, uint32_t count, size_t item_size);
[[gnu::format(printf, 2, 3)]] [[noreturn]] void script_refuse(struct script *script, const char *fmt, ...);
/* For an error that is already in script->err. */
[[noreturn]] void script_fail(struct script *script);

[[gnu::format(printf, 2, 3)]] const char *script_printf(struct script *script, const char *fmt, ...);
/* A new name, which starts with this letter. */
const char *script_name(struct script *script, char letter);
/* Adds a query as a step, and returns its name. */
[[gnu::format(printf, 2, 3)]] const char *script_step(struct script *script, const char *fmt, ...);
/* An expression for any bytes. */
const char *script_literal(struct script *script, struct span bytes);
/* An expression that fails the job. `message` is an expression too. */
const char *script_raise(struct script *script, const char *message);
/* A line of a fact that adds `amount` to a counter. `input` may be nullptr. */
const char *script_counter(struct script *script, const char *name, const char *input, const char *amount);
/* Adds a fact: the lines are aggregates over the step `from`. */
void script_fact(struct script *script, struct texts lines, const char *from);

/* An expression with the operands in place of @1, @2… A long operand that is used twice is computed once, first. */
const char *script_fill_list(struct script *script, const char *pattern, const char *const *operands, size_t count);
#define script_fill(script, pattern, ...)                                 \
    script_fill_list(script, pattern, (const char *const[]){__VA_ARGS__}, \
                     sizeof((const char *const[]){__VA_ARGS__}) / sizeof(const char *))

void texts_add(struct script *script, struct texts *texts, const char *text);
/* Adds "sql AS name" to a select list, and returns the name, which is new if nullptr is given. */
const char *texts_add_column(struct script *script, struct texts *texts, const char *sql, const char *name);
const char *texts_join(struct script *script, struct texts texts, const char *separator);
#endif
