/* Calls to Salesforce's Bulk API 2.0, logged in with client credentials. */
#ifndef ROWFS_SALESFORCE_API_H
#define ROWFS_SALESFORCE_API_H
#include "engine/remote/net/curl.h"

struct salesforce {
    const struct connection *connection;
    struct run *run;
    struct client client;
    struct pad pad;
    const char *token, *jobs_url; /* nullptr until logged in */
    json_t *answer;               /* the last reply, if it was JSON; else it is in client.reply */
};

struct salesforce_call {
    const char *method, *path; /* the path is under jobs/ingest */
    const char *json;          /* the body is this, or `rows` if it is not nullptr, or nothing */
    const struct extent *rows;
    bool repeatable; /* doing it twice does no harm, so it is tried again after a failure that may pass */
};

/* Close it even if this fails. */
int salesforce_open(struct salesforce *api, const struct connection *connection, struct run *run, struct error *err);
void salesforce_close(struct salesforce *api);
/* Logs in first if need be, and again if the token has expired. EAGAIN means that the call may or may not have been
 * carried out. Errors hold no token, but do not name the connection. */
int salesforce_call(struct salesforce *api, const struct salesforce_call *call, struct error *err);
/* A member of the last answer, or "". */
const char *salesforce_text(const struct salesforce *api, const char *key);
#endif
