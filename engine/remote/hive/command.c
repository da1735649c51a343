/* The connection's `run` command. It gets no shell, and the end of what it prints explains a failure. */
#include <sys/socket.h>
#include <sys/wait.h>

#include "engine/remote/child.h"
#include "engine/remote/hive/hive.h"
#include "engine/remote/wait.h"

/* Several times what an error shows, so that a secret is blanked before the text is cut. */
#define TAIL_BYTES 8192
#define SHOWN_BYTES 700

/* Reads until the command has exited, which a process that it left behind may outlast. */
static int await_exit(const struct child *child, const struct export *export, char *tail, struct error *err)
{
    size_t size = 0;
    for (int64_t heard_at = wait_clock();;) {
        bool exited = child_has_exited(child);
        if (size > TAIL_BYTES / 2)
            memmove(tail, tail + size - TAIL_BYTES / 2, TAIL_BYTES / 2);
        size = MIN(size, TAIL_BYTES / 2);
        ssize_t count = recv(child->fd, tail + size, TAIL_BYTES - 1 - size, MSG_DONTWAIT);
        size += (size_t)MAX(count, 0);
        tail[size] = '\0';
        if (count > 0)
            heard_at = wait_clock();
        else if (exited)
            return 0;
        else if (wait_clock() - heard_at > export->connection->timeout * 1000L)
            return wait_timed_out(export->connection->timeout, err);
        if ((count > 0 ? run_check(export->run, err) : wait_pause(export->run, 10, err)) < 0)
            return -1;
    }
}

int hive_run_script(const struct export *export, const char *path, struct error *err)
{
    const struct connection *connection = export->connection;
    size_t count = json_array_size(connection->run);
    const char **words = arena_array(export->arena, const char *, count + 2, err);
    if (!words)
        return -1;
    for (size_t i = 0; i < count; i++)
        words[i] = json_string_value(json_array_get(connection->run, i));
    words[count] = path;

    struct child child;
    char tail[TAIL_BYTES];
    if (child_start(&child, &(struct child_command){words[0], (char **)words, connection->base_dir, true}, err) < 0)
        return connection_blame(connection, err);
    int waited = await_exit(&child, export, tail, err), status = child_end(&child, waited == 0);
    if (waited == 0 && status == 0)
        return 0;
    connection_scrub(connection, tail);
    if (waited == 0)
        error_set(err, EIO, "'%s' failed with %s %d: %s", words[0], WIFEXITED(status) ? "status" : "signal",
                  WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status),
                  tail + strlen(tail) - MIN(strlen(tail), SHOWN_BYTES));
    return connection_blame(connection, err);
}
