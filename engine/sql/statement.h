/* What the planner must know of how statements are rewritten. */
#ifndef ROWFS_STATEMENT_H
#define ROWFS_STATEMENT_H

/* Around a query, to give it the names in CREATE VIEW name (columns). It does not count as nesting. */
#define STATEMENT_HEAD "WITH rowfs_view("
#define STATEMENT_TAIL ") SELECT * FROM rowfs_view"
#endif
