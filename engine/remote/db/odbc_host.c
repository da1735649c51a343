/* Serves one session's requests (odbc_wire.h) on standard input, until the session leaves or its process dies. */
#include "engine/remote/db/odbc_host.h"

#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "engine/remote/connection.h"

struct odbc_functions odbc;
static const char *const odbc_names[] = {ODBC_FUNCTIONS(LIBRARY_NAME) nullptr};
static struct library libodbc = {
    .soname = "libodbc.so.2", .package = "libodbc2", .names = odbc_names, .functions = &odbc};

int host_check(SQLRETURN result, SQLSMALLINT handle_type, SQLHANDLE handle, struct error *err)
{
    if (SQL_SUCCEEDED(result))
        return 0;
    char state[6] = "", message[sizeof err->message] = "the ODBC driver failed and gave no reason";
    odbc.SQLGetDiagRec(handle_type, handle, 1, (SQLCHAR *)state, &(SQLINTEGER){}, (SQLCHAR *)message, sizeof message,
                       &(SQLSMALLINT){});
    bool missing = strcmp(state, "42S02") == 0 || strcmp(state, "42P01") == 0 || strstr(message, "no such table");
    return error_set(err, missing ? ENOENT : strncmp(state, "08", 2) == 0 ? ECONNRESET : EIO, "%s", message);
}

int host_step(struct host *host, SQLRETURN result, struct error *err)
{
    return host_check(result, SQL_HANDLE_STMT, host->statement, err);
}

static int link_step(struct host *host, SQLRETURN result, struct error *err)
{
    return host_check(result, SQL_HANDLE_DBC, host->link, err);
}

static void drop_statement(struct host *host)
{
    if (host->statement)
        odbc.SQLFreeHandle(SQL_HANDLE_STMT, host->statement);
    host->statement = nullptr;
}

static int new_statement(struct host *host, struct error *err)
{
    drop_statement(host);
    return link_step(host, odbc.SQLAllocHandle(SQL_HANDLE_STMT, host->link, &host->statement), err);
}

static SQLCHAR *request_text(struct host *host)
{
    return (SQLCHAR *)host->wire.body.data;
}

static int connect_driver(struct host *host, struct error *err)
{
    if (library_load(&libodbc, err) < 0)
        return -1;
    if (!SQL_SUCCEEDED(odbc.SQLAllocHandle(SQL_HANDLE_ENV, nullptr, &host->environment)) ||
        !SQL_SUCCEEDED(odbc.SQLSetEnvAttr(host->environment, SQL_ATTR_ODBC_VERSION, as_attribute(SQL_OV_ODBC3), 0)) ||
        !SQL_SUCCEEDED(odbc.SQLAllocHandle(SQL_HANDLE_DBC, host->environment, &host->link)))
        return error_set(err, EIO, "cannot start the ODBC driver manager");
    SQLRETURN result = odbc.SQLDriverConnect(host->link, nullptr, request_text(host), SQL_NTS, nullptr, 0, nullptr,
                                             SQL_DRIVER_NOPROMPT);
    if (link_step(host, result, err) < 0)
        return -1;

    struct driver_facts *facts = &host->facts;
    SQLUSMALLINT transactions = SQL_TC_NONE;
    odbc.SQLGetInfo(host->link, SQL_DBMS_NAME, facts->server, sizeof facts->server, &(SQLSMALLINT){});
    odbc.SQLGetInfo(host->link, SQL_IDENTIFIER_QUOTE_CHAR, facts->quote, sizeof facts->quote, &(SQLSMALLINT){});
    odbc.SQLGetInfo(host->link, SQL_TXN_CAPABLE, &transactions, sizeof transactions, &(SQLSMALLINT){});
    facts->transactions = transactions != SQL_TC_NONE;
    facts->transactional_ddl = transactions == SQL_TC_ALL;
    if (new_statement(host, err) < 0)
        return -1;
    host_learn_type_names(host);
    return wire_send(&host->wire, ANSWER_PART, 0, facts, sizeof *facts, err);
}

static int begin(struct host *host, bool writing, struct error *err)
{
    drop_statement(host);
    if (!writing) /* only a hint to the driver, but a reading session never commits */
        odbc.SQLSetConnectAttr(host->link, SQL_ATTR_ACCESS_MODE, as_attribute(SQL_MODE_READ_ONLY), 0);
    return link_step(host, odbc.SQLSetConnectAttr(host->link, SQL_ATTR_AUTOCOMMIT, as_attribute(SQL_AUTOCOMMIT_OFF), 0),
                     err);
}

static int end_transaction(struct host *host, SQLSMALLINT how, struct error *err)
{
    drop_statement(host);
    return link_step(host, odbc.SQLEndTran(SQL_HANDLE_DBC, host->link, how), err);
}

static int execute(struct host *host, uint64_t *rows, struct error *err)
{
    if (new_statement(host, err) < 0)
        return -1;
    SQLLEN count = 0;
    SQLRETURN result = odbc.SQLExecDirect(host->statement, request_text(host), SQL_NTS);
    if (result != SQL_NO_DATA && host_step(host, result, err) < 0)
        return -1;
    if (result != SQL_NO_DATA && !SQL_SUCCEEDED(odbc.SQLRowCount(host->statement, &count)))
        count = -1;
    *rows = count < 0 ? UINT64_MAX : (uint64_t)count;
    return 0;
}

static int prepare(struct host *host, struct error *err)
{
    if (new_statement(host, err) < 0)
        return -1;
    return host_step(host, odbc.SQLPrepare(host->statement, request_text(host), SQL_NTS), err);
}

static int describe(struct host *host, bool writing, struct error *err)
{
    SQLSMALLINT count = 0;
    if (prepare(host, err) < 0 || host_step(host, odbc.SQLNumResultCols(host->statement, &count), err) < 0)
        return -1;
    /* Some drivers know the columns only once the query has run. */
    if (count == 0 && (host_step(host, odbc.SQLExecute(host->statement), err) < 0 ||
                       host_step(host, odbc.SQLNumResultCols(host->statement, &count), err) < 0))
        return -1;
    for (SQLUSMALLINT number = 1; number <= count; number++) {
        struct driver_column column = {};
        if (host_column(host, number, writing, &column, err) < 0 ||
            wire_send(&host->wire, ANSWER_PART, (uint64_t)count, &column, sizeof column, err) < 0)
            return -1;
    }
    return 0;
}

static int keep_types(struct host *host, uint64_t count, struct error *err)
{
    memory_free(host->types);
    if (!(host->types = run_array(host->wire.run, struct db_type, count, err)))
        return -1;
    memcpy(host->types, host->wire.body.data, count * sizeof *host->types);
    host->width = (uint32_t)count;
    return 0;
}

static int leave(struct host *host, struct error *err)
{
    if (!host->link)
        return 0;
    end_transaction(host, SQL_ROLLBACK, err);
    return link_step(host, odbc.SQLDisconnect(host->link), err);
}

static int serve(struct host *host, struct message *request, struct error *err)
{
    switch (request->kind) {
    case REQUEST_CONNECT:
        return connect_driver(host, err);
    case REQUEST_BEGIN:
        return begin(host, request->count, err);
    case REQUEST_COMMIT:
        return end_transaction(host, SQL_COMMIT, err);
    case REQUEST_EXECUTE:
        return execute(host, &request->count, err);
    case REQUEST_DESCRIBE:
        return describe(host, request->count, err);
    case REQUEST_FETCH:
        return execute(host, &request->count, err) < 0 ? -1 : host_send_rows(host, err);
    case REQUEST_TYPES:
        return keep_types(host, request->count, err);
    case REQUEST_PREPARE:
        return prepare(host, err);
    case REQUEST_INSERT:
        return host_insert_rows(host, &request->count, err);
    default:
        return leave(host, err);
    }
}

/* So that a driver which hangs does not outlive a daemon that was killed. */
static void *end_with_session(void *)
{
    while (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLRDHUP}, 1, -1) < 0 && errno == EINTR)
        continue;
    _exit(0);
}

int odbc_host_main()
{
    struct budget budget = {.limit = GIB};
    struct run_control control = {.budget = &budget};
    struct run run;
    struct error err;
    pthread_t watcher;
    prctl(PR_SET_NAME, "rowfs-odbc");
    signal(SIGPIPE, SIG_IGN);
    /* Drivers take the encoding of plain strings from the locale, and Oracle's from this variable. */
    setlocale(LC_CTYPE, "C.UTF-8");
    setenv("LC_ALL", "C.UTF-8", true);
    setenv("NLS_LANG", "AMERICAN_AMERICA.AL32UTF8", true);
    if (run_open(&run, &control, &err) < 0 || pthread_create(&watcher, nullptr, end_with_session, nullptr) != 0)
        return 1;
    struct host host = {.wire = {.fd = STDIN_FILENO, .run = &run, .timeout = INT32_MAX}};
    for (struct message request; wire_receive(&host.wire, &request, &err) == 0;) {
        struct error failure = {};
        bool done = serve(&host, &request, &failure) == 0;
        if (wire_send(&host.wire, done ? ANSWER_DONE : ANSWER_FAILED, request.count, &failure,
                      done ? 0 : sizeof failure, &err) < 0)
            break;
    }
    _exit(0); /* without a driver's exit handlers, which may wait for a server */
}
