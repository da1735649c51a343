/* Translating operators. As in a local run, columns are pulled from the top.
 *
 * A consumer asks for each column in the form in which it needs it, and the request travels down to where the column
 * is read or computed. So a form that Spark cannot derive, such as the key of a date in any spelling, can be made by
 * the local engine's own code while the input is staged.
 *
 * Spark's rows have no order, so each step carries columns that give the order which the local operator would keep.
 * Only the last step sorts by them. */
#ifndef ROWFS_SPARK_ROWS_H
#define ROWFS_SPARK_ROWS_H
#include "engine/plan/plan.h"
#include "engine/spark/translate/operand.h"
#include "engine/value/key.h"

/* Starts a carried cell that is not yet printed: i and an integer, r and a real, or d and a real that keeps all its
 * digits. No real cell starts so. */
#define FORM_MARK '\r'
/* Starts a staged number or term that is none; the text follows. */
#define FORM_NO_NUMBER '!'

enum form_kind {
    FORM_CARRIED, /* the cell, only to be written out. A computed real is marked, for the local engine to print */
    FORM_CELL,    /* the cell */
    FORM_VALUE,   /* what sql_value_read gives under `type`, as an operand of `classes` */
    FORM_NUMBER,  /* an operand of any class: a number if the text is one in the style of `type` */
    FORM_TERM,    /* decimal text for an exact sum: see sum.h */
    FORM_KEY,     /* what key_encode gives for `part`, in hex and never descending; null for a null */
};

struct form {
    enum form_kind kind;
    unsigned classes;
    const struct type *type;
    const struct key_part *part;
};

struct need {
    uint32_t column;
    enum use use;
    struct form form;
    const char *name; /* that the step must give it */
};

struct request { /* all zero asks for no column of all the rows */
    struct need *needs;
    uint32_t count;
    uint64_t most; /* if not 0: only so many of the first rows are used */
    bool is_last;  /* every row goes to the result */
};

struct order_column {
    const char *name;
    bool integer, descending, nulls_last;
};

struct rows {
    const char *step; /* has the needs, the order columns, and perhaps others */
    struct order_column *order;
    uint32_t order_count;
};

/* A dataset or view that the script reads. */
struct source {
    struct source *next;
    const struct plan *scan;
    /* Set for an input of derived tables. Its view has only f, an array of the fields of a line of supply_pairs. */
    const struct derive_table *table;
    const char *name;      /* of its temporary view, which has the columns piece and line for its order */
    struct request fields; /* what that view must give, each as text or null */
    struct file_layout {
        bool in_place; /* the rest is about the files; else it is read from a staged copy */
        char delimiter;
        bool quoted;        /* some field stands in quotes */
        bool respelt;       /* some field is not spelt as its cell is */
        struct span header; /* a line that is no row; empty lines are none either */
    } layout;
};

typedef struct rows translate_fn(struct script *script, const struct plan *plan, const struct request *request);
translate_fn translate_plan, translate_join, translate_dedup, translate_group, translate_derived;

/* The source for a scan or, with `table`, for that input of derived tables. */
struct source *translate_source(struct script *script, const struct plan *scan, const struct derive_table *table);

/* request.c */

/* These return the column's name. */
const char *request_ask(struct script *script, struct request *request, uint32_t column, enum use use,
                        struct form form);
/* Hands a consumer's need on, under its own name, as one of the input's columns. */
void request_pass(struct script *script, struct request *request, const struct need *need, uint32_t column);
/* Asks requests[i] for part `index` of keys[i], and sets sql[i] to expressions that compare as the parts do. A column
 * that an input lacks is null. Returns whether they are integers. */
bool request_key(struct script *script, const struct key *keys, struct request *requests, uint32_t count,
                 uint32_t index, bool ordering, const char **sql);

/* order.c */

void order_add(struct script *script, struct rows *rows, struct order_column column);
void order_add_all(struct script *script, struct rows *rows, struct rows after);
/* What follows ORDER BY. */
const char *order_clause(struct script *script, struct rows rows);
/* An expression that rises along the rows of each partition, or falls if `reversed`. `partition` may be empty. */
const char *order_position(struct script *script, struct rows rows, struct texts partition, bool reversed);
/* "(PARTITION BY … ORDER BY …", left open for a frame. */
const char *order_window(struct script *script, struct rows rows, struct texts partition);

/* Inputs that are read one after another. */
struct arms {
    const struct plan *const *inputs;
    uint32_t count;
    struct request *requests;
    struct texts *columns; /* the select list of each: add the same names to all */
    const char *number;    /* the column that says which input a row is from */
};

struct arms arms_new(struct script *script, const struct plan *const *inputs, uint32_t count);
/* Adds a column for each part of the keys, and returns their names. With `ordered`, it orders those rows by them. */
struct texts arms_add_keys(struct script *script, struct arms *arms, const struct key *keys, struct rows *ordered);
/* `columns` is as in struct alignment, or nullptr. */
void arms_add_needs(struct script *script, struct arms *arms, const struct request *request, uint32_t *const *columns);
struct rows arms_unite(struct script *script, const struct arms *arms);

/* form.c */

/* A form made from a cell, or nullptr if only the local engine can make it. */
const char *form_of_cell(struct script *script, const struct form *form, const char *cell);
/* A form made from the field that the local engine has staged for it. */
const char *form_of_staged(struct script *script, const struct form *form, const char *field);
/* A form of a computed column, whose cells have this type. */
const char *form_of_operand(struct script *script, const struct form *form, struct operand operand,
                            const struct column *column);
const char *form_null(struct script *script, const struct form *form);
#endif
