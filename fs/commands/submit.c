/* rowfs submit: writes specs to `control`, and reports their outcomes alone, whoever else is writing. */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/base/file.h"
#include "fs/commands/command.h"
#include "fs/commands/display.h"
#include "fs/control.h"
#include "views/clock.h"

#define TICK (100 * MILLISECOND)

/* Returns the outcomes' lines, which hold the reason if the write failed. */
static int send_specs(const struct arguments *arguments, struct span *outcomes, struct error *err)
{
    struct span text = {};
    int control = command_open_control(arguments->words[0], O_RDWR, err), status = -1;
    if (control < 0 || command_read_spec(arguments->words[1], &text, err) < 0)
        goto out;
    if (ioctl(control, arguments->check ? CONTROL_IOCTL_CHECK : CONTROL_IOCTL_PRIVATE) < 0)
        error_errno(err, "cannot submit to '%s'", arguments->words[0]);
    else if (file_write_at(control, text.data, text.size, 0, "control", err) == 0 || err->code == EINVAL)
        status = command_read_all(control, "control", outcomes, err);
out:
    if (control >= 0)
        close(control);
    free((char *)text.data);
    return status;
}

struct computation {
    char path[PATH_MAX];
    int code; /* 0 or an errno value */
};

/* Asking for a view's size computes it. */
static void *compute(void *context)
{
    struct computation *computation = context;
    struct stat status;
    computation->code = stat(computation->path, &status) < 0 ? errno : 0;
    if (computation->code == 0 && S_ISDIR(status.st_mode)) {
        DIR *parts = opendir(computation->path);
        for (const struct dirent *part; parts && (part = readdir(parts));) {
            if (part->d_type == DT_REG) {
                computation->code = fstatat(dirfd(parts), part->d_name, &status, 0) < 0 ? errno : 0;
                break;
            }
        }
        if (parts)
            closedir(parts);
    }
    return nullptr;
}

/* Waits a tick at most. */
static bool has_ended(pthread_t thread)
{
    struct timespec until = clock_to(clock_now(CLOCK_REALTIME) + TICK);
    return pthread_timedjoin_np(thread, nullptr, &until) == 0;
}

/* What a bar shows: the job itself, or the view below it that is being computed first. */
struct bar {
    char name[NAME_MAX + 1];
    int64_t start;
};

static void draw_bar(struct bar *bar, const char *mountpoint, const char *name, const json_t *status)
{
    const char *below = json_string_value(json_object_get(status, "waiting_for"));
    json_t *status_below = below ? command_job_status(mountpoint, below, &(struct error){}) : nullptr;
    name = status_below ? below : name;
    if (strcmp(bar->name, name) != 0) {
        snprintf(bar->name, sizeof bar->name, "%s", name);
        bar->start = clock_now(CLOCK_MONOTONIC) - TICK;
    }
    display_progress(name, status_below ? status_below : status,
                     (double)(clock_now(CLOCK_MONOTONIC) - bar->start) / SECOND);
    json_decref(status_below);
}

/* `path` is nullptr for an export, which is running already, and for a command, which has no job. */
static int wait_for(const char *mountpoint, const char *name, const char *path)
{
    struct error err;
    struct computation computation = {};
    pthread_t thread;
    snprintf(computation.path, sizeof computation.path, "%s/%s", mountpoint, path ? path : "");
    if ((errno = pthread_create(&thread, nullptr, compute, &computation))) {
        error_errno(&err, "cannot wait for '%s'", name);
        return command_fail(&err);
    }
    struct bar bar = {};
    bool ended = false, terminal = isatty(STDERR_FILENO);
    json_t *status;
    for (;; json_decref(status)) {
        if (ended)
            clock_sleep(TICK / 4);
        ended = ended || has_ended(thread);
        status = command_job_status(mountpoint, name, &err);
        if (ended && (path || !command_state_is(status, "running")))
            break;
        if (terminal)
            draw_bar(&bar, mountpoint, name, status);
    }
    if (terminal)
        display_clear_progress();
    int exit_status = EXIT_SUCCESS;
    if (command_state_is(status, "failed")) {
        exit_status = command_fail_json(name, json_object_get(status, "error"));
    } else if ((errno = computation.code)) {
        error_errno(&err, "cannot compute '%s'", computation.path);
        exit_status = command_fail(&err);
    }
    json_decref(status);
    return exit_status;
}

static int report(const struct arguments *arguments, const json_t *outcome)
{
    const char *mountpoint = arguments->words[0], *name = json_string_value(json_object_get(outcome, "name"));
    const char *path = json_string_value(json_object_get(outcome, "path"));
    if (!json_is_true(json_object_get(outcome, "ok")))
        return command_fail_json(name, json_object_get(outcome, "error"));
    if (arguments->check) {
        printf("%s: ok\n", name ? name : "spec");
        return EXIT_SUCCESS;
    }
    if (arguments->wait && name && wait_for(mountpoint, name, path) != EXIT_SUCCESS)
        return EXIT_FAILURE;
    if (path)
        printf("%s%s%s\n", mountpoint, mountpoint[0] && strchr(mountpoint, '\0')[-1] == '/' ? "" : "/", path);
    return EXIT_SUCCESS;
}

int cmd_submit(const struct arguments *arguments)
{
    struct error err;
    struct span outcomes;
    if (send_specs(arguments, &outcomes, &err) < 0)
        return command_fail(&err);
    int exit_status = EXIT_SUCCESS;
    if (outcomes.size == 0) {
        error_set(&err, EINVAL, "there is no spec to submit");
        exit_status = command_fail(&err);
    }
    for (const char *line = outcomes.data, *end; (end = strchr(line, '\n')); line = end + 1) {
        json_t *outcome = json_loadb(line, (size_t)(end - line), 0, nullptr);
        if (report(arguments, outcome) != EXIT_SUCCESS)
            exit_status = EXIT_FAILURE;
        json_decref(outcome);
    }
    free((char *)outcomes.data);
    return exit_status;
}
