/* Connections: the configuration's named ways to the outside, and the connector that serves each. */
#ifndef ROWFS_CONNECTION_H
#define ROWFS_CONNECTION_H
#include "engine/remote/pad.h"

enum connection_kind {
    CONNECTION_ORACLE,
    CONNECTION_HIVE,
    CONNECTION_SALESFORCE,
    CONNECTION_DATABASE,
    CONNECTION_FILES,
};

struct connection { /* read-only once found; its strings last as long as the arena and the settings */
    const char *name;
    enum connection_kind kind;
    const struct database_ops *database;   /* for a database, Oracle too */
    const struct transport_ops *transport; /* for files, Hive too */

    const char *scheme;
    const char *url;                /* without its password; for ODBC, the connection string as it was given */
    const char *authority;          /* host and port, as written */
    const char *user, *host, *path; /* decoded, and "" if absent. A local path is absolute */
    int port;                       /* 0 if absent */
    const char *password;           /* nullptr if there is none, and perhaps until connection_unlock */
    const char *password_env, *password_file;

    const char *ca_file, *known_hosts, *key_file, *socket; /* absolute, or nullptr */
    enum { TLS_BY_SCHEME, TLS_ON, TLS_EXPLICIT } tls;
    int connect_timeout, timeout; /* seconds: to connect, and of silence after that */
    int retries;
    const char *api_version; /* these two are for Salesforce */
    int64_t job_bytes;
    json_t *run; /* Hive's command, or nullptr */
    const char *base_dir;
};

/* Checks one connection's settings. It reads no secret and contacts nobody. */
int connection_check(const char *name, json_t *settings, struct error *err);
/* The connection that a spec's `key` names among the configuration's. Fails if its connector was not built. */
struct connection *connection_find(struct arena *arena, json_t *connections, const char *base_dir, const json_t *body,
                                   const char *key, struct error *err);
/* Reads the secret as it is now. */
int connection_unlock(struct connection *connection, struct arena *arena, struct error *err);
/* Blanks the secret wherever it stands in text. */
void connection_scrub(const struct connection *connection, char *text);
/* Names the connection in an error from its server or library, and blanks its secret there. Returns -1. */
int connection_blame(const struct connection *connection, struct error *err);

/* The connectors in this build, separated by spaces. */
const char *connectors_built();
/* The hidden subcommand under which ODBC drivers run, and what main calls for it. */
#define ODBC_HOST_COMMAND "__odbc-host"
int odbc_host_main();
#endif
