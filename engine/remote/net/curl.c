#include "engine/remote/net/curl.h"

#include <stdlib.h>
#include <unistd.h>

#include "engine/base/file.h"
#include "engine/remote/wait.h"

#define SPOOL_NAME "a temporary file"

struct curl_functions curl;
static const char *const curl_names[] = {CURL_FUNCTIONS(LIBRARY_NAME) nullptr};

static void prepare_library()
{
    curl.curl_global_init(CURL_GLOBAL_DEFAULT);
}

static struct library libcurl = {"libcurl.so.4", "libcurl4", curl_names, &curl, prepare_library, false};

int client_open(struct client *client, struct run *run, struct error *err)
{
    *client = (struct client){};
    int fd = library_load(&libcurl, err) < 0 ? -1 : file_open_temporary(run->control->spill_dir, err);
    if (fd < 0)
        return -1;
    if (!(client->reply = fdopen(fd, "r")))
        close(fd);
    return client->reply && (client->handle = curl.curl_easy_init()) ? 0 : error_no_memory(err);
}

void client_close(struct client *client)
{
    if (client->handle) {
        client_set(client, CURLOPT_SERVER_RESPONSE_TIMEOUT, 1L); /* for the goodbye */
        curl.curl_easy_cleanup(client->handle);
    }
    if (client->reply)
        fclose(client->reply);
}

/* Returning 0 would pass for the end of the file. */
static size_t read_upload(char *to, size_t size, size_t count, void *context)
{
    struct client *client = context;
    struct extent *upload = &client->upload;
    size_t wanted = MIN(size * count, upload->end - upload->start);
    ssize_t got = file_read_at(upload->fd, to, wanted, upload->start, SPOOL_NAME, &client->why);
    if (got >= 0 && (size_t)got < wanted)
        got = error_set(&client->why, EIO, "%s is shorter than what was written", SPOOL_NAME);
    if (got < 0) {
        client->stopped = true;
        return CURL_READFUNC_ABORT;
    }
    upload->start += wanted;
    client->run->control->work_done += wanted;
    return wanted;
}

static size_t write_download(char *from, size_t size, size_t count, void *context)
{
    struct client *client = context;
    client->stopped |= file_write(client->download, from, size * count, SPOOL_NAME, &client->why) < 0;
    return client->stopped ? 0 : size * count;
}

/* An FTP server's replies come here, and say more than curl's message does. */
static size_t keep_last_line(char *line, size_t size, size_t count, void *context)
{
    struct client *client = context;
    if (count > 4 && (line[0] == '4' || line[0] == '5'))
        snprintf(client->last_line, sizeof client->last_line, "; the server said: %.*s", (int)MIN(count, 200), line);
    return size * count;
}

static int watch(void *context, curl_off_t, curl_off_t got, curl_off_t, curl_off_t sent)
{
    struct client *client = context;
    int64_t now = wait_clock();
    if (got + sent != client->moved) {
        client->moved = got + sent;
        client->moved_at = now;
    }
    if (!client->stopped && now - client->moved_at > client->connection->timeout * 1000L)
        client->stopped = wait_timed_out(client->connection->timeout, &client->why) < 0;
    return client->stopped = client->stopped || run_check(client->run, &client->why) < 0;
}

void client_begin(struct client *client, const struct connection *connection, struct run *run, const char *protocol,
                  const char *url)
{
    *client = (struct client){.handle = client->handle,
                              .reply = client->reply,
                              .connection = connection,
                              .run = run,
                              .download = fileno(client->reply),
                              .moved_at = wait_clock()};
    const char *authorities = connection->ca_file ? connection->ca_file : getenv("SSL_CERT_FILE");
    curl.curl_easy_reset(client->handle);
    client_set(client, CURLOPT_URL, url);
    client_set(client, CURLOPT_PROTOCOLS_STR, protocol);
    client_set(client, CURLOPT_NOSIGNAL, 1L);
    client_set(client, CURLOPT_ERRORBUFFER, client->message);
    client_set(client, CURLOPT_CONNECTTIMEOUT, (long)connection->connect_timeout);
    client_set(client, CURLOPT_SERVER_RESPONSE_TIMEOUT, (long)connection->timeout);
    client_set(client, CURLOPT_UPLOAD_BUFFERSIZE, (long)(512 * KIB));
    client_set(client, CURLOPT_READFUNCTION, read_upload);
    client_set(client, CURLOPT_READDATA, client);
    client_set(client, CURLOPT_WRITEFUNCTION, write_download);
    client_set(client, CURLOPT_WRITEDATA, client);
    client_set(client, CURLOPT_HEADERFUNCTION, keep_last_line);
    client_set(client, CURLOPT_HEADERDATA, client);
    client_set(client, CURLOPT_XFERINFOFUNCTION, watch);
    client_set(client, CURLOPT_XFERINFODATA, client);
    client_set(client, CURLOPT_NOPROGRESS, 0L);
    if (authorities)
        client_set(client, CURLOPT_CAINFO, authorities);
}

void client_upload(struct client *client, struct extent bytes)
{
    client->upload = bytes;
    client_set(client, CURLOPT_UPLOAD, 1L);
    client_set(client, CURLOPT_INFILESIZE_LARGE, (curl_off_t)(bytes.end - bytes.start));
}

static bool may_pass(const struct client *client)
{
    static const CURLcode passing[] = {CURLE_COULDNT_RESOLVE_HOST, CURLE_COULDNT_CONNECT, CURLE_SEND_ERROR,
                                       CURLE_RECV_ERROR,           CURLE_PARTIAL_FILE,    CURLE_GOT_NOTHING,
                                       CURLE_SEND_FAIL_REWIND,     CURLE_FAILED_INIT,     CURLE_SSH,
                                       CURLE_FTP_CANT_GET_HOST,    CURLE_HTTP2,           CURLE_HTTP2_STREAM};
    for (size_t i = 0; i < COUNT_OF(passing); i++)
        if (client->result == passing[i])
            return true;
    return client->last_line[0] && client->status / 100 == 4; /* RFC 959's transient replies */
}

int client_perform(struct client *client, struct error *err)
{
    int fd = fileno(client->reply);
    if (client->refused)
        return error_set(err, ENOTSUP, "this libcurl lacks the protocol, or an option that it needs");
    if (ftruncate(fd, 0) < 0 || fflush(client->reply) != 0 || lseek(fd, 0, SEEK_SET) < 0)
        return error_errno(err, "cannot write %s", SPOOL_NAME);
    client->result = curl.curl_easy_perform(client->handle);
    curl.curl_easy_getinfo(client->handle, CURLINFO_RESPONSE_CODE, &client->status);
    fseek(client->reply, 0, SEEK_SET);
    if (client->stopped) {
        *err = client->why;
        return -1;
    }
    if (client->result == CURLE_OK)
        return 0;
    error_set(err,
              client->result == CURLE_OPERATION_TIMEDOUT ? ETIMEDOUT
              : may_pass(client)                         ? EAGAIN
                                                         : EIO,
              "%s%s%s%s", curl.curl_easy_strerror(client->result), client->message[0] ? ": " : "", client->message,
              client->last_line);
    if (client->result == CURLE_PEER_FAILED_VERIFICATION)
        error_hint(err, "trust a certificate with \"ca_file\", or a host key with \"known_hosts\"");
    return -1;
}
