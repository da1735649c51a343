/* Even a read-only connection to a database in WAL mode makes its -wal and -shm files, and leaves them behind. So
 * locks are shared only where those exist, which means that a writer may have it open. A writer that comes later
 * changes the files, and that is noticed when the inputs are checked after computing. */
#include "engine/input/formats/sqlite_file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BUSY_MILLISECONDS 5000
#define READ_VERSION_OFFSET 19 /* in the header: 2 for WAL mode */

enum access { ACCESS_SHARED, ACCESS_WITHOUT_LOG, ACCESS_PRIVATE_LOG };

static bool has_companion(const char *path, const char *suffix)
{
    char name[PATH_MAX + 8];
    snprintf(name, sizeof name, "%s%s", path, suffix);
    return access(name, F_OK) == 0;
}

static enum access choose_access(const char *path)
{
    if (has_companion(path, "-wal"))
        return has_companion(path, "-shm") ? ACCESS_SHARED : ACCESS_PRIVATE_LOG;
    char version = 0;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool logged = fd >= 0 && pread(fd, &version, 1, READ_VERSION_OFFSET) == 1 && version == 2;
    if (fd >= 0)
        close(fd);
    return logged ? ACCESS_WITHOUT_LOG : ACCESS_SHARED;
}

static char *make_uri(const char *path, enum access how)
{
    static const char *const queries[] = {
        [ACCESS_SHARED] = "", [ACCESS_WITHOUT_LOG] = "?immutable=1", [ACCESS_PRIVATE_LOG] = "?vfs=unix-none"};
    sqlite3_str *uri = sqlite3_str_new(nullptr);
    sqlite3_str_appendall(uri, "file:");
    for (; *path; path++)
        sqlite3_str_appendf(uri, strchr("%?#", *path) ? "%%%02x" : "%c", (uint8_t)*path);
    sqlite3_str_appendall(uri, queries[how]);
    return sqlite3_str_finish(uri);
}

int sqlite_file_error(sqlite3 *db, struct error *err)
{
    int code = sqlite3_errcode(db) == SQLITE_NOMEM ? ENOMEM : EIO;
    return error_set(err, code, "cannot read the SQLite file: %s", sqlite3_errmsg(db));
}

sqlite3 *sqlite_file_open(const char *path, struct error *err)
{
    char real[PATH_MAX];
    if (!realpath(path, real)) {
        error_format_errno(err, "cannot open the SQLite file");
        return nullptr;
    }
    enum access how = choose_access(real);
    char *uri = make_uri(real, how);
    sqlite3 *db = nullptr;
    int code = uri ? sqlite3_open_v2(uri, &db, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, nullptr)
                   : SQLITE_NOMEM;
    sqlite3_free(uri);
    if (code == SQLITE_OK) {
        sqlite3_db_config(db, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
        sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
        sqlite3_busy_timeout(db, BUSY_MILLISECONDS);
    }
    if (code == SQLITE_OK && how == ACCESS_PRIVATE_LOG) /* this keeps the log's index on the heap */
        code = sqlite3_exec(db, "PRAGMA locking_mode=EXCLUSIVE", nullptr, nullptr, nullptr);
    if (code == SQLITE_OK)
        return db;
    sqlite_file_error(db, err);
    sqlite3_close(db);
    return nullptr;
}

json_t *sqlite_file_tables(sqlite3 *db, struct error *err)
{
    static const char query[] = "SELECT name FROM sqlite_schema WHERE type IN ('table', 'view') "
                                "AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\' ORDER BY name";
    sqlite3_stmt *statement;
    json_t *names = json_array();
    int code = sqlite3_prepare_v2(db, query, -1, &statement, nullptr);
    if (code == SQLITE_OK)
        while ((code = sqlite3_step(statement)) == SQLITE_ROW)
            json_array_append_new(names, json_string((const char *)sqlite3_column_text(statement, 0)));
    if (code != SQLITE_DONE || !names) {
        sqlite_file_error(db, err);
        json_decref(names);
        names = nullptr;
    }
    sqlite3_finalize(statement);
    return names;
}
