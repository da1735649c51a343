#include "engine/spark/application.h"

#include <netdb.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/remote/child.h"
#include "engine/remote/wait.h"
#include "engine/spark/console.h"

#define LAUNCHER "/bin/spark-sql"
#define STANDALONE "spark://"
#define CONNECT_SECONDS 10
#define STOP_MILLISECONDS 20000 /* for the driver to withdraw its application */
#define POLL_MILLISECONDS 50

static int connect_to(const struct addrinfo *address, struct run *run, struct error *err)
{
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), code = 0;
    if (fd < 0 || (connect(fd, address->ai_addr, address->ai_addrlen) < 0 && errno != EINPROGRESS))
        code = errno;
    else if (wait_ready(run, fd, POLLOUT, CONNECT_SECONDS, err) < 0)
        code = err->code;
    else
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &code, &(socklen_t){sizeof code});
    if (fd >= 0)
        close(fd);
    return code ? error_set(err, EIO, "%s", strerror(code)) : 0;
}

/* HOST:PORT or [ADDRESS]:PORT, which it takes apart. */
static int reach_master(char *master, struct run *run, struct error *err)
{
    char *port = strrchr(master, ':');
    if (!port)
        return error_set(err, EIO, "it has no port");
    *port++ = '\0';
    master += *master == '[';
    master[strcspn(master, "]")] = '\0';
    struct addrinfo *addresses;
    int code = getaddrinfo(master, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &addresses), status = -1;
    if (code)
        return error_set(err, EIO, "%s", gai_strerror(code));
    for (const struct addrinfo *address = addresses; address && status < 0; address = address->ai_next)
        status = connect_to(address, run, err);
    freeaddrinfo(addresses);
    return status;
}

int application_check(const struct spark_settings *settings, struct run *run, struct error *err)
{
    char text[PATH_MAX], *rest = text;
    snprintf(text, sizeof text, "%s" LAUNCHER, settings->home);
    if (access(text, X_OK) < 0) {
        error_errno(err, "cannot run '%s'", text);
        return error_hint(err, "\"home\" in the configuration's \"spark\" must be where Spark 4 is installed");
    }
    if (strncmp(settings->master, STANDALONE, strlen(STANDALONE)) != 0)
        return 0;
    snprintf(text, sizeof text, "%s", settings->master + strlen(STANDALONE));
    for (char *master; (master = strsep(&rest, ","));)
        if (reach_master(master, run, err) == 0)
            return 0;
    return error_prefix(err, "cannot reach the spark master at %s: ", settings->master);
}

/* The properties may hold secrets, so they go in a file. setpriv has the driver stopped if this process is killed. */
static int start(const struct application *application, struct child *child, struct error *err)
{
    const char *home = application->settings->home;
    char *properties = spark_settings_properties(application->settings, application->view);
    int status =
        properties ? staging_write(application->staging, "spark.properties", properties, err) : error_no_memory(err);
    free(properties);
    if (status < 0 || staging_write(application->staging, "script.sql", application->script, err) < 0)
        return -1;
    char launcher[PATH_MAX], variable[PATH_MAX];
    snprintf(launcher, sizeof launcher, "%s/jars", home);
    /* A Python environment has launchers but no jars, and they find the real home themselves. */
    snprintf(variable, sizeof variable, "SPARK_HOME=%s", access(launcher, F_OK) == 0 ? home : "");
    snprintf(launcher, sizeof launcher, "%s" LAUNCHER, home);
    char *words[] = {
        "setpriv",          "--pdeathsig",           "TERM", "env",        variable, launcher, "--properties-file",
        "spark.properties", "--load-spark-defaults", "-f",   "script.sql", nullptr};
    return child_start(child, &(struct child_command){words[0], words, application->staging->path, true}, err);
}

static void show_progress(const struct application *application, const struct console *console, struct run *run,
                          uint64_t *shown)
{
    double share = console->stages_done / MAX(application->stages, console->stages_done + 1);
    uint64_t done = MAX((uint64_t)(share * (double)application->work), *shown);
    run->control->work_done += done - *shown;
    *shown = done;
    run_set_remote(run->control, &console->remote);
}

/* Reads until the driver has exited, which a process that it left behind may outlast. False if it would not stop. */
static bool follow(const struct application *application, const struct child *child, struct console *console,
                   struct run *run)
{
    uint64_t shown = 0;
    for (int64_t deadline = 0; !deadline || wait_clock() < deadline;) {
        char text[4096];
        bool exited = child_has_exited(child);
        ssize_t count = recv(child->fd, text, sizeof text, MSG_DONTWAIT);
        if (count > 0)
            console_read(console, (struct span){text, (size_t)count});
        else if (exited)
            return true;
        else
            poll(nullptr, 0, POLL_MILLISECONDS);
        show_progress(application, console, run, &shown);
        if (!deadline && run->control->cancelled) {
            kill(-child->pid, SIGTERM);
            deadline = wait_clock() + STOP_MILLISECONDS;
        }
    }
    return false;
}

int application_run(const struct application *application, struct run *run, struct error *err)
{
    struct child child;
    struct console console = {.remote.activity = "starting spark"};
    if (start(application, &child, err) < 0)
        return -1;
    int status = child_end(&child, follow(application, &child, &console, run));
    console_read(&console, span_of("\n"));
    console.remote.activity[0] = '\0';
    run_set_remote(run->control, &console.remote);
    if (run_check(run, err) < 0)
        return -1;
    if (status == 0)
        return 0;
    if (console.weight == CAUSE_RAISED)
        return error_set(err, EINVAL, "%s", console.cause);
    const char *id = console.remote.application;
    if (WIFSIGNALED(status))
        return error_set(err, EIO, "spark's driver was ended by signal %d", WTERMSIG(status));
    return error_set(err, EIO, "spark failed%s%s: %s", *id ? " in " : "", id,
                     console.cause[0] ? console.cause : "it gave no reason");
}
