/* SQLite connections that obey a query's rules: no files but nameless ones in the run's spill directory, no clock in a
 * view, no strings in double quotes, and a stop when the run is cancelled. Each serves one thread at a time. */
#ifndef ROWFS_SESSION_H
#define ROWFS_SESSION_H
#include "engine/base/run.h"
#include "engine/expr/expr.h"

/* The rules of one query. Its sessions all see the same moment. */
const struct expr_connector *session_rules(struct arena *arena, bool may_vary, struct error *err);

/* An empty database. With a run it may outgrow memory; `run` may be nullptr. */
sqlite3 *session_open(const struct expr_connector *rules, struct run *run, struct error *err);
/* Accepts nullptr. Finalize its statements first. */
void session_close(sqlite3 *db);

/* Where a callback of ours says why it failed a statement. */
struct error *session_fault(sqlite3 *db);
/* Fails if a callback has. Call it after stepping: SQLite turns a refused clock into NULL, and goes on. */
int session_check(sqlite3 *db, struct error *err);
/* Explains why the last call failed. Returns -1. */
int session_error(sqlite3 *db, struct error *err);
/* Runs a statement that gives no rows, with SQLite's format. */
int session_execute(sqlite3 *db, struct error *err, const char *format, ...);

/* Says that a view cannot use `what`. Returns -1. */
int session_refuse_varying(const char *what, struct error *err);
#endif
