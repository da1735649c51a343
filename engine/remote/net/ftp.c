/* FTP, FTPS and SFTP through libcurl. They differ in how they are secured, and in how commands are spelled. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "engine/remote/net/curl.h"

struct ftp {
    struct transport transport;
    struct client client;
    bool ssh;
    const char *root; /* the connection's directory as a URL's path, decoded, with a slash at each end */
};

static int ftp_connect(struct transport *transport, struct error *err)
{
    struct ftp *ftp = (struct ftp *)transport;
    const char *path = transport->connection->path;
    ftp->ssh = strcmp(transport->connection->scheme, "sftp") == 0;
    if (!*path)
        path = ftp->ssh ? "/~/" : "/";
    ftp->root = pad_printf(&transport->pad, "%s%s", path, path[strlen(path) - 1] == '/' ? "" : "/");
    return client_open(&ftp->client, transport->run, err);
}

static void ftp_disconnect(struct transport *transport)
{
    client_close(&((struct ftp *)transport)->client);
}

static bool is_reserved(unsigned char byte)
{
    return !isalnum(byte) && !strchr("/-._~", byte);
}

/* Without a file of known hosts, curl would take any key. */
static void secure_ssh(struct ftp *ftp)
{
    const struct connection *connection = ftp->transport.connection;
    const char *home = getenv("HOME");
    const char *known_hosts = connection->known_hosts
                                  ? connection->known_hosts
                                  : pad_printf(&ftp->transport.pad, "%s/.ssh/known_hosts", home ? home : "");
    client_set(&ftp->client, CURLOPT_SSH_KNOWNHOSTS, known_hosts);
    if (connection->key_file) {
        client_set(&ftp->client, CURLOPT_SSH_AUTH_TYPES, (long)CURLSSH_AUTH_PUBLICKEY);
        client_set(&ftp->client, CURLOPT_SSH_PRIVATE_KEYFILE, connection->key_file);
        client_set(&ftp->client, CURLOPT_KEYPASSWD, connection->password);
    } else if (connection->password) {
        client_set(&ftp->client, CURLOPT_SSH_AUTH_TYPES, (long)(CURLSSH_AUTH_PASSWORD | CURLSSH_AUTH_KEYBOARD));
    }
}

/* A path that is empty or ends with a slash is a directory's. */
static struct client *begin(struct transport *transport, const char *path)
{
    struct ftp *ftp = (struct ftp *)transport;
    const struct connection *connection = transport->connection;
    struct pad *pad = &transport->pad;
    const char *protocol = connection->tls == TLS_EXPLICIT ? "ftp" : connection->scheme;
    const char *encoded = pad_percent_encode(pad, span_of(pad_printf(pad, "%s%s", ftp->root, path)), is_reserved);
    client_begin(&ftp->client, connection, transport->run, protocol,
                 pad_printf(pad, "%s://%s%s", protocol, connection->authority, encoded));
    client_set(&ftp->client, CURLOPT_PROXY, ""); /* through an HTTP proxy, commands would be dropped */
    if (connection->user[0])
        client_set(&ftp->client, CURLOPT_USERNAME, connection->user);
    if (connection->password)
        client_set(&ftp->client, CURLOPT_PASSWORD, connection->password);
    if (ftp->ssh)
        secure_ssh(ftp);
    else if (connection->tls != TLS_BY_SCHEME || strcmp(protocol, "ftps") == 0)
        client_set(&ftp->client, CURLOPT_USE_SSL, (long)CURLUSESSL_ALL);
    return &ftp->client;
}

static int perform(struct transport *transport, struct error *err)
{
    return pad_check(&transport->pad, err) < 0 ? -1 : client_perform(&((struct ftp *)transport)->client, err);
}

/* Servers do not tell a missing directory from one that may only be written to, or some of them from an empty one. */
static int ftp_list(struct transport *transport, const char *directory, json_t *names, struct error *err)
{
    struct client *client = begin(transport, *directory ? pad_printf(&transport->pad, "%s/", directory) : "");
    client_set(client, CURLOPT_DIRLISTONLY, 1L);
    if (perform(transport, err) < 0) {
        bool unseen = client->result == CURLE_REMOTE_ACCESS_DENIED || client->result == CURLE_REMOTE_FILE_NOT_FOUND ||
                      client->result == CURLE_FTP_COULDNT_RETR_FILE;
        return unseen && client->status != 421 && client->status != 530 ? 0 : -1;
    }
    char line[4096];
    while (fgets(line, sizeof line, client->reply)) {
        line[strcspn(line, "\r\n")] = '\0';
        if (json_object_set_new_nocheck(names, path_file(line), json_null()) < 0)
            return error_no_memory(err);
    }
    return 0;
}

/* FTP marks a file's end by closing the data connection, so the server takes one that was closed early for the whole.
 * Not every server tells a size, least of all in a directory that may only be written to. */
static int check_size(struct transport *transport, const char *path, uint64_t sent, struct error *err)
{
    struct client *client = begin(transport, path);
    curl_off_t size = -1;
    client_set(client, CURLOPT_NOBODY, 1L);
    if (perform(transport, err) < 0 && err->code != EIO)
        return -1;
    curl.curl_easy_getinfo(client->handle, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &size);
    if (size < 0 || (uint64_t)size == sent)
        return 0;
    return error_set(err, EAGAIN, "the server has %" PRId64 " of the %" PRIu64 " bytes that were sent", (int64_t)size,
                     sent);
}

static int ftp_put(struct transport *transport, const char *path, struct extent bytes, struct error *err)
{
    struct client *client = begin(transport, path);
    client_upload(client, bytes);
    client_set(client, CURLOPT_FTP_CREATE_MISSING_DIRS, (long)CURLFTP_CREATE_DIR_RETRY);
    if (perform(transport, err) < 0)
        return -1;
    return ((struct ftp *)transport)->ssh ? 0 : check_size(transport, path, bytes.end - bytes.start, err);
}

static int ftp_get(struct transport *transport, const char *path, int fd, struct error *err)
{
    begin(transport, path)->download = fd;
    return perform(transport, err);
}

/* FTP's commands come after curl has changed into the connection's directory. SFTP's take whole paths, in quotes. */
static const char *argument(struct transport *transport, const char *path)
{
    const struct ftp *ftp = (struct ftp *)transport;
    if (!ftp->ssh)
        return path;
    struct phrase quoted = {.pad = &transport->pad};
    const char *whole = pad_printf(&transport->pad, "%s%s", ftp->root + (strncmp(ftp->root, "/~/", 3) ? 0 : 3), path);
    for (const char *at = whole; *at; at++)
        phrase_add(&quoted, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
    return pad_printf(&transport->pad, "\"%s\"", phrase_text(&quoted));
}

/* `second` may be nullptr. A refusal has the code EPERM. */
static int command(struct transport *transport, const char *first, const char *second, struct error *err)
{
    struct curl_slist last = {(char *)second, nullptr}, commands = {(char *)first, second ? &last : nullptr};
    struct client *client = begin(transport, "");
    client_set(client, CURLOPT_NOBODY, 1L);
    client_set(client, ((struct ftp *)transport)->ssh ? CURLOPT_QUOTE : CURLOPT_POSTQUOTE, &commands);
    if (perform(transport, err) == 0)
        return 0;
    if (err->code == EIO && (client->result == CURLE_QUOTE_ERROR || client->result == CURLE_REMOTE_ACCESS_DENIED))
        err->code = EPERM;
    return -1;
}

/* An FTP rename overwrites, so it matters to find a file that no listing shows. */
static int ftp_probe(struct transport *transport, const char *path, struct error *err)
{
    if (((struct ftp *)transport)->ssh)
        return 0;
    return command(transport, pad_printf(&transport->pad, "MDTM %s", path), nullptr, err) == 0 ? 1
           : err->code == EPERM                                                                ? 0
                                                                                               : -1;
}

static int ftp_rename(struct transport *transport, const char *from, const char *to, bool overwrite, struct error *err)
{
    struct pad *pad = &transport->pad;
    int status =
        ((struct ftp *)transport)->ssh
            ? command(transport, pad_printf(pad, "rename %s %s", argument(transport, from), argument(transport, to)),
                      nullptr, err)
            : command(transport, pad_printf(pad, "RNFR %s", from), pad_printf(pad, "RNTO %s", to), err);
    if (status < 0 && err->code == EPERM && overwrite && transport_exists(transport, to, &(struct error){}) == 1)
        err->code = EEXIST;
    return status;
}

static int ftp_remove(struct transport *transport, const char *path, bool directory, struct error *err)
{
    static const char *const verbs[2][2] = {{"DELE", "RMD"}, {"rm", "rmdir"}};
    const char *verb = verbs[((struct ftp *)transport)->ssh][directory];
    return command(transport, pad_printf(&transport->pad, "%s %s", verb, argument(transport, path)), nullptr, err);
}

const struct transport_ops ftp_ops = {
    .size = sizeof(struct ftp),
    .connect = ftp_connect,
    .disconnect = ftp_disconnect,
    .list = ftp_list,
    .probe = ftp_probe,
    .put = ftp_put,
    .get = ftp_get,
    .rename = ftp_rename,
    .remove = ftp_remove,
};
