/* An ODBC driver that is SQLite's, which it is linked with, in all but two answers: the server's name, and that its
 * transactions do not cover DDL. */
#include <dlfcn.h>
#include <sql.h>
#include <stdio.h>

SQLRETURN SQLGetInfo(SQLHDBC link, SQLUSMALLINT item, SQLPOINTER value, SQLSMALLINT room, SQLSMALLINT *length)
{
    typeof(SQLGetInfo) *inner = dlsym(RTLD_NEXT, "SQLGetInfo");
    SQLRETURN result = inner(link, item, value, room, length);
    if (item == SQL_DBMS_NAME)
        snprintf(value, (size_t)room, "Another");
    if (item == SQL_TXN_CAPABLE)
        *(SQLUSMALLINT *)value = SQL_TC_DML;
    return result;
}
