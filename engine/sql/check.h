/* SQLite has the last word on whether a query is valid, and on what its columns are called. */
#ifndef ROWFS_CHECK_H
#define ROWFS_CHECK_H
#include "engine/sql/syntax.h"

/* Prepares a bound query over empty copies of its tables, and returns the names of its columns. */
const char **check_query(struct compiler *compiler, const struct select *select);
#endif
