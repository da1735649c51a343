/* The least of an ODBC driver: it passes its connection string, and then each statement, to oracle.py on the port that
 * the string names. Each message ends with a NUL. A reply is a SQLSTATE, and then a value or an error's text. */
#include <arpa/inet.h>
#include <signal.h>
#include <sql.h>
#include <sqlext.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

enum { STATE_SIZE = 5 };
static FILE *server;
static char *reply;
static int fetches;

static SQLRETURN ask(const SQLCHAR *text)
{
    size_t capacity = 0;
    send(fileno(server), text, strlen((const char *)text) + 1, 0);
    free(reply);
    reply = nullptr;
    fetches = 0;
    if (getdelim(&reply, &capacity, '\0', server) < 0)
        reply = strdup("08S01ORA-03113: end-of-file on communication channel");
    if (strcmp(reply, "crash") == 0)
        raise(SIGKILL);
    return strncmp(reply, "00000", STATE_SIZE) == 0 ? SQL_SUCCESS : SQL_ERROR;
}

static SQLRETURN give(SQLPOINTER to, SQLLEN room, const char *text)
{
    snprintf(to, (size_t)room, "%s", text);
    return SQL_SUCCESS;
}

SQLRETURN SQLDriverConnect(SQLHDBC link, SQLHWND window, SQLCHAR *string, SQLSMALLINT length, SQLCHAR *out,
                           SQLSMALLINT room, SQLSMALLINT *out_length, SQLUSMALLINT prompt)
{
    struct sockaddr_in address = {
        AF_INET, htons(strtol(strstr((char *)string, "Port=") + 5, nullptr, 10)), {htonl(INADDR_LOOPBACK)}};
    server = fdopen(socket(AF_INET, SOCK_STREAM, 0), "r");
    return !server || connect(fileno(server), (struct sockaddr *)&address, sizeof address) < 0 ? SQL_ERROR
                                                                                               : ask(string);
}

SQLRETURN SQLExecDirect(SQLHSTMT statement, SQLCHAR *text, SQLINTEGER length)
{
    return ask(text);
}

SQLRETURN SQLPrepare(SQLHSTMT statement, SQLCHAR *text, SQLINTEGER length)
{
    return ask(text);
}

SQLRETURN SQLGetDiagRec(SQLSMALLINT type, SQLHANDLE handle, SQLSMALLINT record, SQLCHAR *state, SQLINTEGER *native,
                        SQLCHAR *message, SQLSMALLINT room, SQLSMALLINT *length)
{
    if (record > 1 || !reply || strncmp(reply, "00000", STATE_SIZE) == 0)
        return SQL_NO_DATA;
    give(state, STATE_SIZE + 1, reply);
    *length = (SQLSMALLINT)strlen(reply + STATE_SIZE);
    return give(message, room, reply + STATE_SIZE);
}

/* The driver manager reads no record of a driver that lacks this. */
SQLRETURN SQLGetDiagField(SQLSMALLINT type, SQLHANDLE handle, SQLSMALLINT record, SQLSMALLINT field, SQLPOINTER value,
                          SQLSMALLINT room, SQLSMALLINT *length)
{
    return SQL_NO_DATA;
}

SQLRETURN SQLGetInfo(SQLHDBC link, SQLUSMALLINT item, SQLPOINTER value, SQLSMALLINT room, SQLSMALLINT *length)
{
    if (item == SQL_DBMS_NAME || item == SQL_IDENTIFIER_QUOTE_CHAR || item == SQL_DRIVER_ODBC_VER)
        return give(value, room, item == SQL_DBMS_NAME ? "Oracle" : item == SQL_DRIVER_ODBC_VER ? "03.52" : "\"");
    return SQL_ERROR;
}

SQLRETURN SQLNumResultCols(SQLHSTMT statement, SQLSMALLINT *count)
{
    *count = reply[STATE_SIZE] != '\0';
    return SQL_SUCCESS;
}

SQLRETURN SQLDescribeCol(SQLHSTMT statement, SQLUSMALLINT column, SQLCHAR *name, SQLSMALLINT room, SQLSMALLINT *length,
                         SQLSMALLINT *type, SQLULEN *size, SQLSMALLINT *decimals, SQLSMALLINT *nullable)
{
    *type = SQL_VARCHAR;
    *size = *decimals = 0;
    return give(name, room, "VALUE");
}

SQLRETURN SQLFetch(SQLHSTMT statement)
{
    return fetches++ ? SQL_NO_DATA : SQL_SUCCESS;
}

SQLRETURN SQLGetData(SQLHSTMT statement, SQLUSMALLINT column, SQLSMALLINT type, SQLPOINTER value, SQLLEN room,
                     SQLLEN *length)
{
    *length = (SQLLEN)strlen(reply + STATE_SIZE);
    return give(value, room, reply + STATE_SIZE);
}

SQLRETURN SQLAllocHandle(SQLSMALLINT type, SQLHANDLE parent, SQLHANDLE *out)
{
    *out = &fetches;
    return SQL_SUCCESS;
}

SQLRETURN SQLFreeHandle(SQLSMALLINT type, SQLHANDLE handle)
{
    return SQL_SUCCESS;
}

SQLRETURN SQLDisconnect(SQLHDBC link)
{
    return fclose(server) == 0 ? SQL_SUCCESS : SQL_ERROR;
}
