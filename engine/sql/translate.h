/* From bound nodes to the expressions that native operators evaluate. */
#ifndef ROWFS_TRANSLATE_H
#define ROWFS_TRANSLATE_H
#include "engine/sql/syntax.h"

/* A plan, and the node whose values each of its columns holds (or nullptr). Every stage of a query maps one relation to
 * the next, on either engine, and a node that a relation holds is read rather than computed. */
struct relation {
    const struct plan *plan;
    node_list columns;
};

/* Whether the node becomes an expression over its operands, if it has any. */
bool translate_is_scalar(const struct node *node);
/* Whether native operators can compute the node from these columns. */
bool translate_can(struct node *node, node_list columns);
/* The node, which translate_can must have accepted, as an expression over the relation. */
const struct expr *translate(struct compiler *compiler, struct node *node, const struct relation *relation);
/* An aggregate call, for the operator that groups the relation. */
const struct expr *translate_aggregate(struct compiler *compiler, struct node *call, const struct relation *relation);
/* A column of the relation as it stands. */
const struct expr *translate_column(struct compiler *compiler, const struct relation *relation, uint32_t index);

/* An expression with the classes and affinity of any node. It is never evaluated. */
const struct expr *translate_shadow(struct compiler *compiler, struct node *node);

/* Whether two nodes are compared as they are: both are numbers, or both are text. */
bool translate_compare_plainly(struct compiler *compiler, struct node *a, struct node *b);

/* Where rowfs differs from SQLite in how an operator reads an operand. */
enum reading { READ_AS_IS, READ_AS_NUMBER, READ_AS_WRITTEN };
/* Asks the native constructors, so that the rules stand in one place and hold on both engines. */
enum reading translate_reading(struct compiler *compiler, struct node *node, uint32_t operand);
#endif
