/* Each session has a VFS of its own, through which SQLite reaches both its temporary files and the clock. */
#include "engine/sql/session.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "engine/base/file.h"

#define UNIX_EPOCH_JULIAN_MS 210866760000000
#define STEPS_BETWEEN_CHECKS 20000
#define SPILL_NAME "a spill file"

struct rules {
    struct expr_connector connector;
    bool may_vary;
    int64_t now; /* as SQLite counts */
};

struct session {
    sqlite3_vfs vfs;
    char name[32];
    const struct rules *rules;
    struct run *run;
    struct error fault;
};

struct temporary {
    sqlite3_file file;
    struct session *session;
    int fd;
};

/* SQLite's count of its allocations puts one lock around them all, which the workers would fight over. It can be
 * turned off only before the first connection. */
[[gnu::constructor]] static void configure_sqlite()
{
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
}

static int temporary_close(sqlite3_file *file)
{
    close(((struct temporary *)file)->fd);
    return SQLITE_OK;
}

static int temporary_read(sqlite3_file *file, void *to, int size, sqlite3_int64 offset)
{
    struct temporary *self = (struct temporary *)file;
    ssize_t got = file_read_at(self->fd, to, size, offset, SPILL_NAME, &self->session->fault);
    if (got < 0)
        return SQLITE_IOERR_READ;
    memset((char *)to + got, 0, size - got);
    return got < size ? SQLITE_IOERR_SHORT_READ : SQLITE_OK;
}

static int temporary_write(sqlite3_file *file, const void *from, int size, sqlite3_int64 offset)
{
    struct temporary *self = (struct temporary *)file;
    int status = file_write_at(self->fd, from, size, offset, SPILL_NAME, &self->session->fault);
    return status < 0 ? SQLITE_IOERR_WRITE : SQLITE_OK;
}

static int temporary_truncate(sqlite3_file *file, sqlite3_int64 size)
{
    return ftruncate(((struct temporary *)file)->fd, size) < 0 ? SQLITE_IOERR_TRUNCATE : SQLITE_OK;
}

static int temporary_size(sqlite3_file *file, sqlite3_int64 *size)
{
    *size = lseek(((struct temporary *)file)->fd, 0, SEEK_END);
    return *size < 0 ? SQLITE_IOERR_FSTAT : SQLITE_OK;
}

/* Nobody else sees the file and nothing outlives a crash, so there is nothing to lock or sync. */
static int temporary_ignore(sqlite3_file *, int)
{
    return SQLITE_OK;
}

static int temporary_reserved(sqlite3_file *file, int *reserved)
{
    *reserved = 0;
    return temporary_ignore(file, 0);
}

static int temporary_control(sqlite3_file *, int, void *)
{
    return SQLITE_NOTFOUND;
}

static int temporary_no_traits(sqlite3_file *)
{
    return 0;
}

static int open_temporary(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags, int *granted)
{
    static const sqlite3_io_methods methods = {
        .iVersion = 1,
        .xClose = temporary_close,
        .xRead = temporary_read,
        .xWrite = temporary_write,
        .xTruncate = temporary_truncate,
        .xSync = temporary_ignore,
        .xFileSize = temporary_size,
        .xLock = temporary_ignore,
        .xUnlock = temporary_ignore,
        .xCheckReservedLock = temporary_reserved,
        .xFileControl = temporary_control,
        .xSectorSize = temporary_no_traits,
        .xDeviceCharacteristics = temporary_no_traits,
    };
    struct session *session = (struct session *)vfs;
    file->pMethods = nullptr;
    int fd = name || !session->run ? -1 : file_open_temporary(session->run->control->spill_dir, &session->fault);
    if (fd < 0)
        return SQLITE_CANTOPEN;
    *(struct temporary *)file = (struct temporary){{&methods}, session, fd};
    if (granted)
        *granted = flags;
    return SQLITE_OK;
}

int session_refuse_varying(const char *what, struct error *err)
{
    error_set(err, EINVAL, "a view cannot use %s, since it would go stale", what);
    return error_hint(err, "pass the value in params, or use `rowfs run`");
}

static int read_clock(sqlite3_vfs *vfs, sqlite3_int64 *now)
{
    struct session *session = (struct session *)vfs;
    *now = session->rules->now;
    if (session->rules->may_vary)
        return SQLITE_OK;
    session_refuse_varying("the clock", &session->fault);
    return SQLITE_ERROR;
}

static int should_stop(void *context)
{
    struct session *session = context;
    return session->fault.code || run_check(session->run, &session->fault) < 0;
}

static struct session *session_of(sqlite3 *db)
{
    sqlite3_vfs *vfs = nullptr;
    sqlite3_file_control(db, "main", SQLITE_FCNTL_VFS_POINTER, &vfs);
    return (struct session *)vfs;
}

static struct session *session_new(const struct rules *rules, struct run *run)
{
    const sqlite3_vfs *usual = sqlite3_vfs_find(nullptr);
    struct session *session = usual ? malloc(sizeof *session) : nullptr;
    if (!session)
        return nullptr;
    *session = (struct session){.vfs = *usual, .rules = rules, .run = run};
    snprintf(session->name, sizeof session->name, "rowfs%p", (void *)session);
    session->vfs.zName = session->name;
    session->vfs.szOsFile = sizeof(struct temporary);
    session->vfs.xOpen = open_temporary;
    session->vfs.xCurrentTimeInt64 = read_clock;
    sqlite3_vfs_register(&session->vfs, false);
    return session;
}

static void session_free(struct session *session, sqlite3 *db)
{
    sqlite3_close(db);
    sqlite3_vfs_unregister(&session->vfs);
    free(session);
}

sqlite3 *session_open(const struct expr_connector *rules, struct run *run, struct error *err)
{
    struct session *session = session_new((const struct rules *)rules, run);
    sqlite3 *db = nullptr;
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    if (!session || sqlite3_open_v2(run ? "" : ":memory:", &db, flags, session->name) != SQLITE_OK) {
        if (session)
            session_free(session, db);
        error_no_memory(err);
        return nullptr;
    }
    sqlite3_db_config(db, SQLITE_DBCONFIG_DQS_DML, 0, nullptr);
    sqlite3_db_config(db, SQLITE_DBCONFIG_DQS_DDL, 0, nullptr);
    sqlite3_limit(db, SQLITE_LIMIT_LENGTH, (int)(run ? memory_record_limit(run->control->budget) : 64 * MIB));
    if (run)
        sqlite3_progress_handler(db, STEPS_BETWEEN_CHECKS, should_stop, session);
    return db;
}

void session_close(sqlite3 *db)
{
    if (db)
        session_free(session_of(db), db);
}

struct error *session_fault(sqlite3 *db)
{
    return &session_of(db)->fault;
}

int session_check(sqlite3 *db, struct error *err)
{
    const struct error *fault = session_fault(db);
    if (!fault->code)
        return 0;
    *err = *fault;
    return -1;
}

int session_error(sqlite3 *db, struct error *err)
{
    error_set(err, sqlite3_errcode(db) == SQLITE_NOMEM ? ENOMEM : EINVAL, "%s", sqlite3_errmsg(db));
    session_check(db, err);
    return -1;
}

int session_execute(sqlite3 *db, struct error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *sql = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    if (!sql)
        return error_no_memory(err);
    int status = sqlite3_exec(db, sql, nullptr, nullptr, nullptr);
    sqlite3_free(sql);
    return status == SQLITE_OK ? 0 : session_error(db, err);
}

static sqlite3 *open_for_functions(const struct expr_connector *rules, struct error *err)
{
    return session_open(rules, nullptr, err);
}

const struct expr_connector *session_rules(struct arena *arena, bool may_vary, struct error *err)
{
    struct rules *rules = arena_array(arena, struct rules, 1, err);
    if (!rules)
        return nullptr;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    rules->connector =
        (struct expr_connector){.open = open_for_functions, .close = session_close, .check = session_check};
    rules->may_vary = may_vary;
    rules->now = UNIX_EPOCH_JULIAN_MS + (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
    return &rules->connector;
}
