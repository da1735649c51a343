#include "engine/remote/net/transport.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <unistd.h>

int transport_check_path(const char *path, struct error *err)
{
    for (const char *at = path; *at; at++)
        if (iscntrl((unsigned char)*at) || *at == '\\')
            return error_set(err, EINVAL, "a path cannot hold a backslash, a line break or another control character");
    for (const char *step = path;; step++) {
        size_t length = strcspn(step, "/");
        if (strspn(step, ". ") >= length || (step == path && *step == '~'))
            return error_set(err, EINVAL, "the path '%s' must stay under the connection's directory", path);
        if (length > NAME_MAX)
            return error_set(err, ENAMETOOLONG, "a name in the path is longer than %d bytes", NAME_MAX);
        step += length;
        if (!*step)
            return 0;
    }
}

int extent_copy(struct extent bytes, int to, struct run *run, struct error *err)
{
    for (off_t at = (off_t)bytes.start; (uint64_t)at < bytes.end;) {
        if (run_check(run, err) < 0)
            return -1;
        ssize_t count = sendfile(to, bytes.fd, &at, MIN(bytes.end - (uint64_t)at, 8 * MIB));
        if (count == 0)
            return error_set(err, EIO, "a file shrank while it was being copied");
        if (count < 0 && errno != EINTR)
            return error_errno(err, "cannot write the file");
        run->control->work_done += (uint64_t)MAX(count, 0);
    }
    return 0;
}

const char *path_file(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_directory(struct pad *pad, const char *path)
{
    return pad_printf(pad, "%.*s", (int)MAX(path_file(path) - path - 1, 0), path);
}

const char *transport_scratch_name(struct transport *transport, const char *path)
{
    struct pad *pad = &transport->pad;
    return pad_printf(pad, "%.*s%s.tmp", (int)(path_file(path) - path), path, pad_unique(pad, "_rowfs-"));
}

struct transport *transport_open(const struct connection *connection, struct run *run, struct error *err)
{
    struct transport *transport = calloc(1, connection->transport->size);
    if (!transport) {
        error_no_memory(err);
        return nullptr;
    }
    *transport = (struct transport){.ops = connection->transport, .connection = connection, .run = run};
    if (!transport->ops->connect || transport->ops->connect(transport, err) == 0)
        return transport;
    connection_blame(connection, err);
    transport_close(transport);
    return nullptr;
}

void transport_close(struct transport *transport)
{
    if (!transport)
        return;
    if (transport->ops->disconnect)
        transport->ops->disconnect(transport);
    pad_release(&transport->pad);
    free(transport);
}

/* After attempt number `attempt` has failed: pauses and returns true, or completes the error. */
static bool try_again(struct transport *transport, int attempt, struct error *err)
{
    if (err->code == EAGAIN && attempt < transport->connection->retries) {
        run_count(transport->run, "retries", nullptr, 1);
        return wait_backoff(transport->run, attempt, err) == 0;
    }
    connection_blame(transport->connection, err);
    return false;
}

static int check_ready(struct transport *transport, struct error *err)
{
    return pad_check(&transport->pad, err) < 0 ? -1 : run_check(transport->run, err);
}

json_t *transport_list(struct transport *transport, const char *directory, struct error *err)
{
    for (int attempt = 0; check_ready(transport, err) == 0; attempt++) {
        json_t *names = json_object();
        if ((names ? transport->ops->list(transport, directory, names, err) : error_no_memory(err)) == 0) {
            json_object_del(names, ".");
            json_object_del(names, "..");
            return names;
        }
        json_decref(names);
        if (!try_again(transport, attempt, err))
            break;
    }
    return nullptr;
}

int transport_exists(struct transport *transport, const char *path, struct error *err)
{
    json_t *names = transport_list(transport, path_directory(&transport->pad, path), err);
    int exists = names ? json_object_get(names, path_file(path)) != nullptr : -1;
    json_decref(names);
    for (int attempt = 0; exists == 0 && transport->ops->probe; attempt++) {
        if ((exists = transport->ops->probe(transport, path, err)) >= 0 || !try_again(transport, attempt, err))
            break;
        exists = 0;
    }
    return exists;
}

int transport_put(struct transport *transport, const char *path, struct extent bytes, struct error *err)
{
    uint64_t done = transport->run->control->work_done;
    for (int attempt = 0; check_ready(transport, err) == 0; attempt++) {
        transport->run->control->work_done = done;
        if (transport->ops->put(transport, path, bytes, err) == 0)
            return 0;
        if (!try_again(transport, attempt, err))
            break;
    }
    return -1;
}

int transport_get(struct transport *transport, const char *path, int fd, struct error *err)
{
    for (int attempt = 0; check_ready(transport, err) == 0; attempt++) {
        if (ftruncate(fd, 0) < 0 || lseek(fd, 0, SEEK_SET) < 0)
            return error_errno(err, "cannot write a temporary file");
        if (transport->ops->get(transport, path, fd, err) == 0)
            return 0;
        if (!try_again(transport, attempt, err))
            break;
    }
    return -1;
}

/* If the reply is lost, the listing shows whether it was done. */
static int rename_entry(struct transport *transport, const char *from, const char *to, bool overwrite,
                        struct error *err)
{
    for (int attempt = 0; check_ready(transport, err) == 0; attempt++) {
        struct error ignored;
        if (transport->ops->rename(transport, from, to, overwrite, err) == 0)
            return 0;
        if (err->code == EAGAIN && transport_exists(transport, from, &ignored) == 0 &&
            transport_exists(transport, to, &ignored) == 1)
            return 0;
        if (!try_again(transport, attempt, err))
            break;
    }
    return -1;
}

/* Until aftermath_end, the transport cannot be cancelled, and waits only briefly. */
static int aftermath_begin(struct transport *transport, struct error *err)
{
    if (aftermath_open(&transport->after, transport->connection, transport->run, err) < 0)
        return -1;
    transport->connection = &transport->after.connection;
    transport->run = &transport->after.run;
    return 0;
}

static void aftermath_end(struct transport *transport)
{
    transport->connection = transport->after.failed_connection;
    transport->run = transport->after.failed;
    run_close(&transport->after.run);
}

int transport_displace(struct transport *transport, const char *from, const char *to, bool directory, struct error *err)
{
    const char *aside = transport_scratch_name(transport, to);
    if (rename_entry(transport, to, aside, false, err) == 0 && rename_entry(transport, from, to, false, err) == 0) {
        transport_discard(transport, aside, directory);
        return 0;
    }
    struct error ignored;
    if (aftermath_begin(transport, &ignored) < 0)
        return -1;
    if (transport_exists(transport, to, &ignored) != 1 && rename_entry(transport, aside, to, false, &ignored) < 0)
        error_hint(err, "what was there before may now be named '%s'", aside);
    aftermath_end(transport);
    return -1;
}

int transport_rename(struct transport *transport, const char *from, const char *to, bool overwrite, struct error *err)
{
    if (rename_entry(transport, from, to, overwrite, err) == 0)
        return 0;
    json_t *inside = overwrite && err->code == EEXIST ? transport_list(transport, to, &(struct error){}) : nullptr;
    bool is_file = inside && json_object_size(inside) == 0;
    json_decref(inside);
    return is_file ? transport_displace(transport, from, to, false, err) : -1;
}

void transport_discard(struct transport *transport, const char *path, bool directory)
{
    struct error ignored;
    if (aftermath_begin(transport, &ignored) < 0)
        return;
    json_t *names = directory ? transport_list(transport, path, &ignored) : nullptr;
    for (void *at = json_object_iter(names); at; at = json_object_iter_next(names, at)) {
        const char *file = pad_printf(&transport->pad, "%s/%s", path, json_object_iter_key(at));
        if (transport_check_path(file, &ignored) < 0 || transport->ops->remove(transport, file, false, &ignored) < 0)
            break;
    }
    if (pad_check(&transport->pad, &ignored) == 0)
        transport->ops->remove(transport, path, directory, &ignored);
    json_decref(names);
    aftermath_end(transport);
}
