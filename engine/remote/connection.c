/* Reads a connection's settings and takes its URL apart. No message here repeats the URL: it may hold a password. */
#include <ctype.h>
#include <fcntl.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "engine/base/options.h"
#include "engine/remote/connector.h"

#define SECRET_MAX_BYTES 4096

static const char *absolute(struct pad *pad, const char *base_dir, const char *path)
{
    return !path || path[0] == '/' ? path : pad_printf(pad, "%s/%s", base_dir, path);
}

static const char *decode_between(struct pad *pad, const char *start, const char *end)
{
    return pad_percent_decode(pad, (struct span){start, (size_t)(end - start)});
}

/* The value of `key`, as in "pwd=", where it follows one of `separators` and runs to the next. nullptr if absent. */
static const char *embedded_value(struct pad *pad, const char *text, const char *key, const char *separators)
{
    for (const char *at = text; (at = strcasestr(at, key)); at++) {
        if (at > text && !strchr(separators, at[-1]) && at[-1] != ' ')
            continue;
        const char *value = at + strlen(key);
        bool braced = *value == '{';
        return pad_printf(pad, "%.*s", (int)strcspn(value + braced, braced ? "}" : separators), value + braced);
    }
    return nullptr;
}

static int parse_host(struct connection *connection, struct pad *pad, struct error *err)
{
    const char *start = connection->authority, *end = start + strlen(start), *colon = strrchr(start, ':');
    if (colon && !strchr(colon, ']') && !strchr(start, ',')) { /* libpq reads a list of hosts by itself */
        char *rest;
        long port = strtol(colon + 1, &rest, 10);
        if (*rest || port < 1 || port > UINT16_MAX)
            return error_set(err, EINVAL, "the port in 'url' must be a number from 1 to 65535");
        connection->port = (int)port;
        end = colon;
    }
    bool bracketed = start[0] == '[' && end[-1] == ']';
    connection->host = decode_between(pad, start + bracketed, end - bracketed);
    return 0;
}

/* //user:password@host:port/path?query */
static int parse_server(struct connection *connection, struct pad *pad, const char *rest, struct error *err)
{
    if (strncmp(rest, "//", 2) != 0)
        return error_set(err, EINVAL, "'url' must start with %s://", connection->scheme);
    const char *start = rest + 2, *path = start + strcspn(start, "/?"), *query = strchrnul(path, '?');
    const char *at = memrchr(start, '@', (size_t)(path - start)), *host = at ? at + 1 : start;
    const char *colon = at ? memchr(start, ':', (size_t)(at - start)) : nullptr;
    const char *user_end = colon ? colon : at ? at : start;
    const char *in_query = embedded_value(pad, query, "password=", "?&");
    if (colon)
        connection->password = decode_between(pad, colon + 1, at);
    else if (in_query)
        connection->password = pad_percent_decode(pad, span_of(in_query));
    if (*query && strncmp(connection->scheme, "postgres", 8) != 0)
        return error_set(err, EINVAL, "a %s URL takes no ?parameters: give them as settings", connection->scheme);
    connection->user = decode_between(pad, start, user_end);
    connection->authority = pad_printf(pad, "%.*s", (int)(path - host), host);
    connection->path = decode_between(pad, path, query);
    connection->url =
        pad_printf(pad, "%s://%.*s%s%s", connection->scheme, (int)(user_end - start), start, at ? "@" : "", host);
    if (host == path && connection->kind != CONNECTION_DATABASE)
        return error_set(err, EINVAL, "'url' names no host");
    return parse_host(connection, pad, err);
}

/* A path, relative or absolute, perhaps after // as in file:///srv/out. */
static int parse_path(struct connection *connection, struct pad *pad, const char *rest, struct error *err)
{
    if (strncmp(rest, "//localhost/", 12) == 0)
        rest += 11;
    else if (strncmp(rest, "//", 2) == 0)
        rest += 2;
    if (!*rest)
        return error_set(err, EINVAL, "'url' names no path");
    connection->path = absolute(pad, connection->base_dir, pad_percent_decode(pad, span_of(rest)));
    return 0;
}

static int parse_url(struct connection *connection, struct pad *pad, const struct connector *connector,
                     struct error *err)
{
    const char *rest = connection->url + strlen(connector->scheme) + 1;
    if (connector->form == URL_SERVER)
        return parse_server(connection, pad, rest, err);
    if (connector->form == URL_PATH)
        return parse_path(connection, pad, rest, err);
    connection->url = rest + (strncmp(rest, "//", 2) == 0 ? 2 : 0);
    connection->password = embedded_value(pad, rest, "pwd=", ";");
    if (!connection->password)
        connection->password = embedded_value(pad, rest, "password=", ";");
    return 0;
}

static int check_keys(const json_t *settings, const struct connector *connector, struct error *err)
{
    const char *known[16] = {"url", "type", "user", "password_env", "password_file", "connect_timeout", "timeout"};
    size_t count = 0;
    while (known[count])
        count++;
    for (const char *const *key = connector->settings; *key; key++)
        known[count++] = *key;
    if (options_check(settings, known, "its settings", err) == 0)
        return 0;
    if (json_object_get(settings, "password"))
        error_hint(err, "give the secret with \"password_env\" or \"password_file\"");
    return -1;
}

static int parse_type(struct connection *connection, const json_t *settings, const struct connector *connector,
                      struct error *err)
{
    static const char *const types[] = {"oracle", "hive", "salesforce", nullptr}; /* as in enum connection_kind */
    static const char *const schemes[] = {"odbc:", "file:", "https://"};
    int type = -1;
    if (options_choice(settings, "type", types, &type, err) < 0)
        return -1;
    if (type >= 0 && type != (int)connector->typed)
        return error_set(err, EINVAL, "the type '%s' needs a URL that starts with %s", types[type], schemes[type]);
    connection->kind = type < 0 ? connector->kind : connector->typed;
    return 0;
}

static int parse_files(struct connection *connection, struct pad *pad, const json_t *settings, struct error *err)
{
    const struct {
        const char *key, **path;
    } files[] = {{"password_file", &connection->password_file},
                 {"ca_file", &connection->ca_file},
                 {"known_hosts", &connection->known_hosts},
                 {"key_file", &connection->key_file},
                 {"socket", &connection->socket}};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (options_string(settings, files[i].key, files[i].path, err) < 0)
            return -1;
        *files[i].path = absolute(pad, connection->base_dir, *files[i].path);
    }
    return 0;
}

static int parse_tls(struct connection *connection, const json_t *tls, struct error *err)
{
    if (json_is_string(tls) && strcmp(json_string_value(tls), "explicit") == 0)
        connection->tls = TLS_EXPLICIT;
    else if (json_is_true(tls) || (!tls && connection->ca_file))
        connection->tls = TLS_ON;
    else if (tls && !json_is_false(tls))
        return error_set(err, EINVAL, "'tls' must be true, false or \"explicit\"");
    return 0;
}

static int parse_run(struct connection *connection, json_t *run, struct error *err)
{
    bool words = json_array_size(run) > 0;
    for (size_t i = 0; i < json_array_size(run); i++)
        words &= json_is_string(json_array_get(run, i));
    if (run && (!words || connection->kind != CONNECTION_HIVE))
        return error_set(err, EINVAL, "'run' is a command as a list of words, for a connection of type 'hive'");
    connection->run = run;
    return 0;
}

static int parse_settings(struct connection *connection, struct pad *pad, json_t *settings, struct error *err)
{
    int64_t connect_timeout = 10, timeout = 600, retries = 3;
    if (options_string(settings, "user", &connection->user, err) < 0 ||
        options_string(settings, "client_id", &connection->user, err) < 0 ||
        options_string(settings, "password_env", &connection->password_env, err) < 0 ||
        options_string(settings, "api_version", &connection->api_version, err) < 0 ||
        options_integer(settings, "connect_timeout", 1, 3600, &connect_timeout, err) < 0 ||
        options_integer(settings, "timeout", 1, 604800, &timeout, err) < 0 ||
        options_integer(settings, "retries", 0, 100, &retries, err) < 0 ||
        options_integer(settings, "job_bytes", 1, 100000000, &connection->job_bytes, err) < 0 ||
        parse_files(connection, pad, settings, err) < 0 ||
        parse_tls(connection, json_object_get(settings, "tls"), err) < 0 ||
        parse_run(connection, json_object_get(settings, "run"), err) < 0)
        return -1;
    if (connection->password_env && connection->password_file)
        return error_set(err, EINVAL, "it takes 'password_env' or 'password_file', not both");
    connection->connect_timeout = (int)connect_timeout;
    connection->timeout = (int)timeout;
    connection->retries = (int)retries;
    return pad_check(pad, err);
}

/* Expects name and base_dir to be set. */
static const struct connector *parse(struct connection *connection, struct pad *pad, json_t *settings,
                                     struct error *err)
{
    const struct connector *connector = nullptr;
    connection->user = connection->host = connection->path = "";
    connection->api_version = "62.0";
    connection->job_bytes = 100000000;
    if (!(connection->url = json_string_value(json_object_get(settings, "url"))))
        error_set(err, EINVAL, "it must be an object with a 'url'");
    else
        connector = connector_find(connection->url, err);
    if (connector) {
        connection->scheme = connector->scheme;
        connection->database = connector->database;
        connection->transport = connector->transport;
        if (check_keys(settings, connector, err) == 0 && parse_type(connection, settings, connector, err) == 0 &&
            parse_url(connection, pad, connector, err) == 0 && parse_settings(connection, pad, settings, err) == 0)
            return connector;
    }
    connection_blame(connection, err);
    return nullptr;
}

int connection_check(const char *name, json_t *settings, struct error *err)
{
    struct pad pad = {};
    const struct connector *connector = parse(&(struct connection){.name = name, .base_dir = ""}, &pad, settings, err);
    pad_release(&pad);
    return connector ? 0 : -1;
}

static int refuse_unknown(json_t *connections, const char *name, struct error *err)
{
    struct nearest nearest = {.typed = name};
    for (void *at = json_object_iter(connections); at; at = json_object_iter_next(connections, at))
        nearest_offer(&nearest, json_object_iter_key(at));
    error_set(err, EINVAL, "unknown connection '%s'", name);
    error_hint(err, "connections are named in the mount configuration");
    return nearest_hint(&nearest, err);
}

struct connection *connection_find(struct arena *arena, json_t *connections, const char *base_dir, const json_t *body,
                                   const char *key, struct error *err)
{
    const char *name = json_string_value(json_object_get(body, key));
    json_t *settings = name ? json_object_get(connections, name) : nullptr;
    if (!settings) {
        if (name)
            refuse_unknown(connections, name, err);
        else
            error_set(err, EINVAL, "'%s' must name a connection", key);
        return nullptr;
    }
    struct pad *pad = pad_new(arena, err);
    struct connection *connection = pad ? arena_array(arena, struct connection, 1, err) : nullptr;
    if (!connection)
        return nullptr;
    *connection = (struct connection){.name = name, .base_dir = base_dir};
    const struct connector *connector = parse(connection, pad, settings, err);
    if (connector && connector->lacks) {
        error_set(err, ENOSYS, "this build has no %s connector: it needs the package %s", connector->scheme,
                  connector->lacks);
        return nullptr;
    }
    return connector ? connection : nullptr;
}

static int read_secret(struct connection *connection, struct arena *arena, struct error *err)
{
    char *secret = arena_alloc(arena, SECRET_MAX_BYTES + 1, err);
    if (!secret)
        return -1;
    int fd = open(connection->password_file, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t size = fd < 0 ? -1 : read(fd, secret, SECRET_MAX_BYTES);
    if (size < 0)
        error_errno(err, "cannot read the password file '%s'", connection->password_file);
    if (fd >= 0)
        close(fd);
    secret[strcspn(secret, "\r\n")] = '\0';
    connection->password = secret + (strncmp(secret, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
    return size < 0 ? connection_blame(connection, err) : 0;
}

int connection_unlock(struct connection *connection, struct arena *arena, struct error *err)
{
    if (connection->password_file)
        return read_secret(connection, arena, err);
    if (connection->password_env && !(connection->password = getenv(connection->password_env))) {
        error_set(err, EACCES, "the environment variable %s is not set", connection->password_env);
        error_hint(err, "set it before starting rowfs");
        return connection_blame(connection, err);
    }
    return 0;
}

void connection_scrub(const struct connection *connection, char *text)
{
    size_t length = connection->password ? strlen(connection->password) : 0, stars = MIN(length, 3);
    for (char *at = text; length && (at = strstr(at, connection->password)); at += stars) {
        memmove(at + stars, at + length, strlen(at + length) + 1);
        memset(at, '*', stars);
    }
}

/* Servers' messages come in several lines, and ours are one. */
static void join_lines(char *text)
{
    char *to = text;
    for (const char *from = text; *from; from++) {
        if (!isspace((unsigned char)*from))
            *to++ = *from;
        else if (from[1] && !isspace((unsigned char)from[1]))
            *to++ = ' ';
    }
    *to = '\0';
}

int connection_blame(const struct connection *connection, struct error *err)
{
    if (err->code == ECANCELED || err->code == ERROR_REDO)
        return -1;
    connection_scrub(connection, err->message);
    connection_scrub(connection, err->hint);
    join_lines(err->message);
    return error_prefix(err, "connection '%s': ", connection->name);
}
