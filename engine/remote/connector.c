#include "engine/remote/connector.h"

#include <strings.h>

#include "engine/remote/db/database.h"
#include "engine/remote/net/transport.h"

#ifdef ROWFS_WITH_libpq
#define POSTGRES .database = (&postgres_ops)
#define POSTGRES_NAME " postgresql"
#else
#define POSTGRES .lacks = "libpq-dev"
#define POSTGRES_NAME ""
#endif

#ifdef ROWFS_WITH_libmariadb
#define MYSQL .database = (&mysql_ops)
#define MYSQL_NAME " mysql"
#else
#define MYSQL .lacks = "libmariadb-dev"
#define MYSQL_NAME ""
#endif

#ifdef ROWFS_WITH_libcurl
#define CURL .transport = (&ftp_ops)
#define CURL_NAMES " ftp ftps sftp salesforce"
#else
#define CURL .lacks = "libcurl4-openssl-dev"
#define CURL_NAMES ""
#endif

#ifdef ROWFS_WITH_odbc
#define ODBC .database = (&odbc_ops)
#define ODBC_NAMES " odbc oracle"
#else
#define ODBC .lacks = "unixodbc-dev"
#define ODBC_NAMES ""
int odbc_host_main()
{
    return 2;
}
#endif

#define SETTINGS(...) ((const char *const[]){__VA_ARGS__, nullptr})
static const char *const no_settings[] = {nullptr};
static const char *const mysql_settings[] = {"tls", "ca_file", "socket", nullptr};
static const char *const ftp_settings[] = {"tls", "ca_file", "retries", nullptr};

static const struct connector connectors[] = {
    {"postgresql", CONNECTION_DATABASE, CONNECTION_DATABASE, URL_SERVER, no_settings, POSTGRES},
    {"postgres", CONNECTION_DATABASE, CONNECTION_DATABASE, URL_SERVER, no_settings, POSTGRES},
    {"mysql", CONNECTION_DATABASE, CONNECTION_DATABASE, URL_SERVER, mysql_settings, MYSQL},
    {"mariadb", CONNECTION_DATABASE, CONNECTION_DATABASE, URL_SERVER, mysql_settings, MYSQL},
    {"sqlite", CONNECTION_DATABASE, CONNECTION_DATABASE, URL_PATH, no_settings, .database = &sqlite_ops},
    {"odbc", CONNECTION_DATABASE, CONNECTION_ORACLE, URL_OPAQUE, no_settings, ODBC},
    {"file", CONNECTION_FILES, CONNECTION_HIVE, URL_PATH, SETTINGS("run"), .transport = &local_ops},
    {"ftp", CONNECTION_FILES, CONNECTION_FILES, URL_SERVER, ftp_settings, CURL},
    {"ftps", CONNECTION_FILES, CONNECTION_FILES, URL_SERVER, ftp_settings, CURL},
    {"sftp", CONNECTION_FILES, CONNECTION_FILES, URL_SERVER, SETTINGS("known_hosts", "key_file", "retries"), CURL},
    {"https", CONNECTION_SALESFORCE, CONNECTION_SALESFORCE, URL_SERVER,
     SETTINGS("client_id", "api_version", "job_bytes", "ca_file", "retries"), CURL},
};

const struct connector *connector_find(const char *url, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(connectors); i++) {
        size_t length = strlen(connectors[i].scheme);
        if (strncasecmp(url, connectors[i].scheme, length) == 0 && url[length] == ':')
            return &connectors[i];
    }
    error_set(err, EINVAL, "'url' has an unknown scheme");
    error_hint(err,
               "start it with postgresql://, mysql://, sqlite:, odbc:, ftp://, ftps://, sftp://, file: or https://");
    return nullptr;
}

const char *connectors_built()
{
    return "sqlite file hive" POSTGRES_NAME MYSQL_NAME ODBC_NAMES CURL_NAMES;
}
