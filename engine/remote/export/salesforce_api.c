#include "engine/remote/export/salesforce_api.h"

#include <ctype.h>

#include "engine/remote/wait.h"

#define HTTP_UNAUTHORIZED 401
#define HTTP_TOO_MANY_REQUESTS 429

int salesforce_open(struct salesforce *api, const struct connection *connection, struct run *run, struct error *err)
{
    *api = (struct salesforce){.connection = connection, .run = run};
    return client_open(&api->client, run, err);
}

void salesforce_close(struct salesforce *api)
{
    client_close(&api->client);
    json_decref(api->answer);
    pad_release(&api->pad);
}

static const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

const char *salesforce_text(const struct salesforce *api, const char *key)
{
    return text_of(api->answer, key);
}

/* A failed login answers with an object, and any other call with a list of them. */
static int perform(struct salesforce *api, struct error *err)
{
    struct client *client = &api->client;
    json_decref(api->answer);
    api->answer = nullptr;
    if (pad_check(&api->pad, err) < 0 || client_perform(client, err) < 0)
        return -1;
    api->answer = json_loadf(client->reply, 0, nullptr);
    fseek(client->reply, 0, SEEK_SET);
    if (client->status / 100 == 2)
        return 0;
    const json_t *first = json_array_get(api->answer, 0);
    const char *code = first ? text_of(first, "errorCode") : salesforce_text(api, "error");
    const char *message = first ? text_of(first, "message") : salesforce_text(api, "error_description");
    bool passing = client->status / 100 == 5 || client->status == HTTP_TOO_MANY_REQUESTS;
    error_set(err, passing ? EAGAIN : EIO, "HTTP status %ld %s%s%s", client->status, code, *message ? ": " : "",
              message);
    connection_scrub(&(struct connection){.password = api->token}, err->message);
    return -1;
}

/* Both go into later requests as they are. */
static bool is_one_word(const char *text)
{
    const char *end = text;
    while (isgraph((unsigned char)*end))
        end++;
    return end > text && !*end;
}

static int log_in(struct salesforce *api, struct error *err)
{
    const struct connection *connection = api->connection;
    struct client *client = &api->client;
    client_begin(client, connection, api->run, "https",
                 pad_printf(&api->pad, "https://%s/services/oauth2/token", connection->authority));
    client_set(client, CURLOPT_USERNAME, connection->user);
    client_set(client, CURLOPT_PASSWORD, connection->password ? connection->password : "");
    client_set(client, CURLOPT_POSTFIELDS, "grant_type=client_credentials");
    if (perform(api, err) < 0)
        return err->code == ECANCELED ? -1 : error_prefix(err, "cannot log in: ");
    const char *token = salesforce_text(api, "access_token"), *instance = salesforce_text(api, "instance_url");
    if (!is_one_word(token) || !is_one_word(instance) || strncmp(instance, "https://", strlen("https://")) != 0)
        return error_set(err, EPROTO, "cannot log in: the reply lacks a token or an https instance_url");
    api->token = pad_printf(&api->pad, "%s", token);
    api->jobs_url = pad_printf(&api->pad, "%s/services/data/v%s/jobs/ingest", instance, connection->api_version);
    return 0;
}

static int call_once(struct salesforce *api, const struct salesforce_call *call, struct error *err)
{
    struct client *client = &api->client;
    if (!api->token && log_in(api, err) < 0)
        return -1;
    struct curl_slist no_wait = {"Expect:", nullptr};
    struct curl_slist type = {call->rows ? "Content-Type: text/csv" : "Content-Type: application/json", &no_wait};
    struct curl_slist headers = {(char *)pad_printf(&api->pad, "Authorization: Bearer %s", api->token), &type};
    client_begin(client, api->connection, api->run, "https", pad_printf(&api->pad, "%s%s", api->jobs_url, call->path));
    client_set(client, CURLOPT_HTTPHEADER, &headers);
    client_set(client, CURLOPT_CUSTOMREQUEST, call->method);
    /* When a link that it reused breaks, curl would send the request again by itself. */
    client_set(client, CURLOPT_FRESH_CONNECT, (long)!call->repeatable);
    if (call->json)
        client_set(client, CURLOPT_POSTFIELDS, call->json);
    else if (call->rows)
        client_upload(client, *call->rows);
    return perform(api, err);
}

int salesforce_call(struct salesforce *api, const struct salesforce_call *call, struct error *err)
{
    bool renewed = false;
    for (int attempt = 0; call_once(api, call, err) < 0;) {
        if (api->client.status == HTTP_UNAUTHORIZED && api->token && !renewed) {
            api->token = nullptr;
            renewed = true;
            continue;
        }
        if (err->code != EAGAIN || !call->repeatable || attempt == api->connection->retries ||
            wait_backoff(api->run, attempt++, err) < 0)
            return -1;
        run_count(api->run, "retries", nullptr, 1);
    }
    return 0;
}
