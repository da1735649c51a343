/* The planner. A select is a pipeline of stages over relations (translate.h): FROM and WHERE, GROUP BY, HAVING,
 * windows, the results, DISTINCT, ORDER BY and LIMIT. Each stage is native, and asks SQLite only for the values that it
 * cannot compute, which arrive as further columns. */
#ifndef ROWFS_PLANNER_H
#define ROWFS_PLANNER_H
#include "engine/ops/join.h"
#include "engine/sql/translate.h"

/* A select's rows, before its results have been computed from them. */
struct rows {
    struct relation relation;
    node_list results; /* each passes translate_can */
    node_list ties;    /* group keys whose order was left to the ORDER BY, which must settle ties by them */
};

/* plan_select.c. The select must read no outer columns. */

/* With `keep_text`, results that are columns of named inputs are left as those columns' nodes. */
struct rows plan_rows(struct compiler *compiler, struct select *select, bool keep_text);
/* One core's rows, from which the nodes that they will be ordered by can be computed too. */
struct rows plan_core(struct compiler *compiler, struct core *core, node_list order);
/* The results, as the columns of `source`. */
struct relation plan_select(struct compiler *compiler, struct select *select, const struct source *source);
/* Lists what a grouped query must keep of each group to compute the nodes: aggregates, and columns outside `keys`. */
node_list plan_list_aggregates(struct compiler *compiler, node_list nodes, node_list keys);
/* Groups by expressions over a relation that has been prepared for `kept`. The keys' columns hold `labels`. */
struct relation plan_group(struct compiler *compiler, struct relation input, const struct expr *const *keys,
                           node_list labels, node_list kept, bool any_order);

/* The same by nodes, which it prepares. */
struct relation plan_group_by(struct compiler *compiler, struct relation input, node_list keys, node_list kept,
                              bool any_order);

/* Orders rows from which the terms can be computed, and keeps the first `limit`. */
struct relation plan_sort(struct compiler *compiler, const struct rows *rows, node_list terms, uint64_t limit);
/* The expressions of ORDER BY or GROUP BY terms. */
node_list plan_subjects(struct compiler *compiler, node_list terms);
/* Orders a column as an ORDER BY term asks or, with no term, as the keys of groups are ordered. */
struct key_part plan_key_part(const struct relation *relation, uint32_t column, const struct node *term);

/* plan_window.c */

/* Adds a column for each window call in the nodes that the native operator can compute. */
struct relation plan_windows(struct compiler *compiler, struct relation input, node_list nodes);
/* Adds a column that numbers the rows, which stands for `rowid`. */
struct relation plan_rowid(struct compiler *compiler, struct relation input, struct node *rowid);

/* plan_compound.c */

struct relation plan_compound(struct compiler *compiler, struct select *select);

/* plan_from.c */

/* The rows of a FROM, which may be nullptr, for which all the conjuncts hold. */
struct relation plan_from(struct compiler *compiler, struct source *from, node_list conjuncts);

/* plan_rewrite.c */

/* Whether the node is computed from columns alone, and cannot fail. */
bool plan_is_harmless(struct compiler *compiler, struct node *node);
/* Moves what it can of the conjuncts into the select that is this source, and returns the rest. */
node_list plan_push_down(struct compiler *compiler, const struct source *source, node_list conjuncts);
/* Further conditions on the source alone that hold if all the conjuncts do. */
node_list plan_implied(struct compiler *compiler, node_list conjuncts, const struct source *source);

/* plan_join.c */

/* Whether a conjunct compares a value of one relation with a value of the other. If so, gives the two in that order. */
bool plan_join_sides(struct node *conjunct, const struct relation *left, const struct relation *right,
                     struct node *sides[2]);
/* The same for an equality. */
bool plan_join_key(struct node *conjunct, const struct relation *left, const struct relation *right,
                   struct node *sides[2]);
/* The two sides of a key as expressions that are equal exactly when they compare equal. */
void plan_key_exprs(struct compiler *compiler, struct node *sides[2], const struct relation *left,
                    const struct relation *right, const struct expr *out[2]);
/* Joins natively on columns of the two, and on a condition (or nullptr) that translate_can accepts. */
struct relation plan_join_on(struct compiler *compiler, const struct relation sides[2], uint32_t *const keys[2],
                             uint32_t key_count, bool nulls_match, enum join_how how, struct node *condition);
/* For a semi or anti join, all the conjuncts must pass translate_can. */
struct relation plan_join(struct compiler *compiler, struct relation left, struct relation right, enum join_how how,
                          node_list conjuncts);

/* plan_subquery.c */

struct relation plan_filter(struct compiler *compiler, struct relation input, node_list conjuncts);
/* Adds the columns that it takes for each node to pass translate_can. */
struct relation plan_prepare(struct compiler *compiler, struct relation input, node_list nodes);

/* plan_sqlite.c: the stages that SQLite runs. */

/* Adds a column for each node. */
struct relation plan_sqlite_values(struct compiler *compiler, struct relation input, node_list nodes);
struct relation plan_sqlite_join(struct compiler *compiler, struct relation left, struct relation right,
                                 enum join_how how, node_list conjuncts);
struct rows plan_sqlite_select(struct compiler *compiler, struct select *select, bool keep_text);
/* One row, for a select with no FROM. */
struct relation plan_single_row(struct compiler *compiler);

/* relation.c */

/* A new list of the nodes of both. */
node_list nodes_joined(struct compiler *compiler, node_list first, node_list second);
/* The conjuncts under AND, or nullptr. */
struct node *nodes_conjoined(struct compiler *compiler, node_list conjuncts);
/* Finds or adds a column that holds an expression over the relation, and returns its position. */
uint32_t relation_column(struct compiler *compiler, struct relation *relation, const struct expr *expr);
/* Adds a column that holds the expression, which stands for `label`. */
void relation_add(struct compiler *compiler, struct relation *relation, const struct expr *expr, struct node *label);
/* Forgets what the columns from `first` on hold. */
void relation_forget(struct compiler *compiler, struct relation *relation, uint32_t first);
struct relation relation_limit(struct compiler *compiler, struct relation input, uint64_t offset, uint64_t limit);
#endif
