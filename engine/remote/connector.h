/* The table of connectors: one row for each URL scheme. */
#ifndef ROWFS_CONNECTOR_H
#define ROWFS_CONNECTOR_H
#include "engine/remote/connection.h"

struct connector {
    const char *scheme;
    enum connection_kind kind;  /* of a connection that states no type */
    enum connection_kind typed; /* the type that it may state */
    enum { URL_SERVER, URL_PATH, URL_OPAQUE } form;
    const char *const *settings; /* the keys that it takes beside the common ones, ending with nullptr */
    const char *lacks;           /* the package to build with, if it was left out */
    const struct database_ops *database;
    const struct transport_ops *transport;
};

/* By the scheme that starts a URL. The error does not repeat the URL, which may hold a secret. */
const struct connector *connector_find(const char *url, struct error *err);
#endif
