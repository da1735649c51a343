#include "engine/remote/wait.h"

#include <time.h>

/* How often a wait looks whether it was cancelled. */
#define GLANCE_MS 50

int64_t wait_clock()
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* 1 if an event came, 0 if the time ran out. */
static int poll_for(struct run *run, int fd, short events, int64_t milliseconds, struct error *err)
{
    int64_t deadline = wait_clock() + milliseconds;
    for (int64_t left = milliseconds; left > 0; left = deadline - wait_clock()) {
        if (run_check(run, err) < 0)
            return -1;
        int count = poll(&(struct pollfd){.fd = fd, .events = events}, 1, (int)MIN(left, GLANCE_MS));
        if (count > 0)
            return 1;
        if (count < 0 && errno != EINTR)
            return error_errno(err, "cannot wait for the server");
    }
    return 0;
}

int wait_timed_out(int seconds, struct error *err)
{
    error_set(err, ETIMEDOUT, "timed out: the server did not answer for %d s", seconds);
    return error_hint(err, "the connection's \"connect_timeout\" and \"timeout\" set how long to wait");
}

int wait_ready(struct run *run, int fd, short events, int seconds, struct error *err)
{
    int status = poll_for(run, fd, events, (int64_t)seconds * 1000, err);
    return status == 0 ? wait_timed_out(seconds, err) : MIN(status, 0);
}

int wait_pause(struct run *run, int milliseconds, struct error *err)
{
    return poll_for(run, -1, 0, milliseconds, err);
}

int wait_backoff(struct run *run, int attempt, struct error *err)
{
    return wait_pause(run, MIN(100 << MIN(attempt, 7), 10000), err);
}

int aftermath_open(struct aftermath *after, const struct connection *connection, struct run *failed, struct error *err)
{
    after->failed_connection = connection;
    after->failed = failed;
    after->connection = *connection;
    after->connection.connect_timeout = MIN(connection->connect_timeout, 2);
    after->connection.timeout = MIN(connection->timeout, 5);
    after->connection.retries = MIN(connection->retries, 1);
    after->control = (struct run_control){.budget = failed->control->budget, .spill_dir = failed->control->spill_dir};
    return run_open(&after->run, &after->control, err);
}
