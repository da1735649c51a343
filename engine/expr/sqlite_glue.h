/* Values on their way into and out of SQLite, and the functions that make it agree with the native operators. */
#ifndef ROWFS_SQLITE_GLUE_H
#define ROWFS_SQLITE_GLUE_H
#include <sqlite3.h>

#include "engine/value/sql_value.h"

/* The bytes are SQLite's, and last as long as `value` does. */
struct sql_value glue_value(sqlite3_value *value);
/* Copies the bytes. */
void glue_result(sqlite3_context *context, const struct sql_value *value);
/* Borrows the bytes. Returns SQLite's code. */
int glue_bind(sqlite3_stmt *statement, int position, const struct sql_value *value);

/* Replaces sum, total and avg, as aggregates and over windows, with the exact ones that groups use. They fail over
 * text that is no number. Returns SQLite's code. */
int glue_register_sums(sqlite3 *db);
#endif
