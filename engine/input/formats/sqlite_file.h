/* Opening a SQLite file so that it is neither changed nor given new files beside it. */
#ifndef ROWFS_SQLITE_FILE_H
#define ROWFS_SQLITE_FILE_H
#include <sqlite3.h>

#include "engine/base/error.h"

/* Sees what has been committed to the write-ahead log. For one thread at a time. Close it with sqlite3_close. */
sqlite3 *sqlite_file_open(const char *path, struct error *err);
/* The names of its tables and views as a JSON list, or nullptr. */
json_t *sqlite_file_tables(sqlite3 *db, struct error *err);
/* Sets *err from the connection's last failure. Returns -1. */
int sqlite_file_error(sqlite3 *db, struct error *err);
#endif
