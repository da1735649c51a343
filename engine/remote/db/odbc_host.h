/* The inside of the process that hosts an ODBC driver. It has one connection and one statement, on one thread. */
#ifndef ROWFS_ODBC_HOST_H
#define ROWFS_ODBC_HOST_H
#include <sql.h>
#include <sqlext.h>

#include "engine/remote/db/odbc_wire.h"
#include "engine/remote/library.h"

/* clang-format off */
#define ODBC_FUNCTIONS(X) \
    X(SQLAllocHandle) X(SQLBindParameter) X(SQLColAttribute) X(SQLDescribeCol) X(SQLDisconnect) X(SQLDriverConnect) \
    X(SQLEndTran) X(SQLExecDirect) X(SQLExecute) X(SQLFetch) X(SQLFreeHandle) X(SQLGetData) X(SQLGetDiagRec) \
    X(SQLGetInfo) X(SQLGetStmtAttr) X(SQLGetTypeInfo) X(SQLNumResultCols) X(SQLPrepare) X(SQLRowCount) \
    X(SQLSetConnectAttr) X(SQLSetEnvAttr) X(SQLSetStmtAttr)
extern struct odbc_functions { ODBC_FUNCTIONS(LIBRARY_MEMBER) } odbc;
/* clang-format on */

struct host {
    struct wire wire;
    SQLHANDLE environment, link, statement;
    struct driver_facts facts;
    struct db_type *types; /* from the last REQUEST_TYPES */
    uint32_t width;
};

/* ODBC passes numbers in place of pointers. */
static inline SQLPOINTER as_attribute(uintptr_t number)
{
    return (SQLPOINTER)number;
}

/* Fails with the handle's diagnostics unless `result` is a success. */
int host_check(SQLRETURN result, SQLSMALLINT handle_type, SQLHANDLE handle, struct error *err);
/* The same for a call on the statement. */
int host_step(struct host *host, SQLRETURN result, struct error *err);

/* odbc_types.c */
void host_learn_type_names(struct host *host);
int host_column(struct host *host, SQLUSMALLINT number, bool writing, struct driver_column *out, struct error *err);

/* odbc_rows.c */
int host_send_rows(struct host *host, struct error *err);
/* The rows are the wire's body. *count becomes the number that the driver took. */
int host_insert_rows(struct host *host, uint64_t *count, struct error *err);
#endif
