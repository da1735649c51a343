/* Waits for the outside world. Each ends soon after its run is cancelled, failing as run_check does. */
#ifndef ROWFS_WAIT_H
#define ROWFS_WAIT_H
#include <poll.h>

#include "engine/base/run.h"
#include "engine/remote/connection.h"

/* Milliseconds on a clock that never jumps. */
int64_t wait_clock();
/* Sets the error for a server that was silent for so long. Returns -1. */
int wait_timed_out(int seconds, struct error *err);
/* Waits for poll events on fd. Fails with ETIMEDOUT after `seconds` without one. */
int wait_ready(struct run *run, int fd, short events, int seconds, struct error *err);
int wait_pause(struct run *run, int milliseconds, struct error *err);
/* The pause after failed attempt number `attempt`, from 0. It doubles each time, up to ten seconds. */
int wait_backoff(struct run *run, int attempt, struct error *err);

/* For taking back what a failed or cancelled run began: a run that nothing cancels, and so waits only briefly. */
struct aftermath {
    struct connection connection;
    struct run_control control;
    struct run run;
    const struct connection *failed_connection; /* what it was opened with */
    struct run *failed;
};

/* Close it with run_close. */
int aftermath_open(struct aftermath *after, const struct connection *connection, struct run *failed, struct error *err);
#endif
