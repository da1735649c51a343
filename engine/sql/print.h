/* Writes bound nodes and selects as the text of a bridge's query. What a relation holds is read from its table, and
 * every name in the text is one of ours, so nothing that a user wrote can be taken for SQL. */
#ifndef ROWFS_PRINT_H
#define ROWFS_PRINT_H
#include "engine/sql/bridge.h"
#include "engine/sql/translate.h"

struct printer {
    struct compiler *compiler;
    struct bridge_query query;
    LIST(struct printed_table {
        node_list columns;
        const struct source *source; /* or nullptr */
        /* The terms by which its rows are looked up. */
        name_list equal, ranged;
    })
    tables;
    bool keeps_right;        /* it has a RIGHT or FULL JOIN */
    const struct core *core; /* the one being written */
    node_list outputs;       /* the node that each column of the result holds */
};

#define print(printer, ...) text_add((printer)->compiler, &(printer)->query.sql, __VA_ARGS__)

/* Makes a relation one of the query's tables, and returns its number. */
uint32_t print_add_table(struct printer *printer, struct relation relation, const struct source *source);
/* Finds the latest table that holds the node. */
bool print_find(const struct printer *printer, const struct node *node, struct bridge_carried *place);
void print_node(struct printer *printer, struct node *node);
/* Writes `before` and the nodes with `between` between them, if there are any. */
void print_nodes(struct printer *printer, const char *before, node_list nodes, const char *between);
/* The same for conditions that must all hold. */
void print_conditions(struct printer *printer, const char *before, node_list conjuncts);
/* An ORDER BY, if there are terms. */
void print_order(struct printer *printer, node_list terms, bool by_value);
/* A select in parentheses, as part of an expression. */
void print_subquery(struct printer *printer, struct select *select);
#endif
