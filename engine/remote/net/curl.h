/* Requests through libcurl, with a connection's timeouts and certificates. For one thread at a time. */
#ifndef ROWFS_CURL_H
#define ROWFS_CURL_H
#define CURL_DISABLE_TYPECHECK /* its macros cannot wrap a call through a pointer */
#include <curl/curl.h>

#include "engine/remote/library.h"
#include "engine/remote/net/transport.h"

/* clang-format off */
#define CURL_FUNCTIONS(X) \
    X(curl_easy_cleanup) X(curl_easy_getinfo) X(curl_easy_init) X(curl_easy_perform) X(curl_easy_reset) \
    X(curl_easy_setopt) X(curl_easy_strerror) X(curl_global_init)
extern struct curl_functions { CURL_FUNCTIONS(LIBRARY_MEMBER) } curl;
/* clang-format on */

struct client {
    CURL *handle; /* it keeps the link to the server from one request to the next */
    FILE *reply;  /* a temporary file with the last request's reply */
    CURLcode result;
    long status; /* the server's last code */

    /* The rest is client_perform's own. */
    const struct connection *connection;
    struct run *run;
    struct extent upload;
    int download;
    curl_off_t moved;
    int64_t moved_at;
    bool refused, stopped; /* an option was not taken; a callback failed for the reason in `why` */
    struct error why;
    char message[CURL_ERROR_SIZE], last_line[256];
};

/* Close it even if this fails. */
int client_open(struct client *client, struct run *run, struct error *err);
void client_close(struct client *client);

/* Starts a request, which may use `protocol` alone. Its reply goes to client->reply unless `download` is changed. */
void client_begin(struct client *client, const struct connection *connection, struct run *run, const char *protocol,
                  const char *url);
/* An option that the library does not take fails the request, since it may be one that verifies the server. */
#define client_set(client, option, value) \
    ((client)->refused |= curl.curl_easy_setopt((client)->handle, option, value) != CURLE_OK)
void client_upload(struct client *client, struct extent bytes);
/* A failure that may pass has the code EAGAIN. HTTP's own errors are left to the caller, in `status`. */
int client_perform(struct client *client, struct error *err);
#endif
