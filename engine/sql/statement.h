/* What the planner must know of how statements are rewritten. */
#ifndef ROWFS_STATEMENT_H
#define ROWFS_STATEMENT_H

/* The common table that gives a query the names in CREATE VIEW name (columns). It does not count as nesting. */
#define STATEMENT_RENAMED "rowfs_view"
#endif
