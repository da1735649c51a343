/* rowfs run: takes the specs into a workspace that keeps nothing, and writes the last one's view to stdout. */
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "fs/commands/command.h"
#include "fs/control.h"
#include "fs/statements.h"

/* Leaves the statement's job in *last. An export runs as it is reached, so that later specs find it done. */
static int take(struct workspace *workspace, struct span statement, char **last, struct error *err)
{
    struct outcome outcome = {};
    struct job_info info;
    int status = workspace_submit(workspace, nullptr, statement, &outcome, err);
    if (status == 0 && outcome.name && workspace_job(workspace, outcome.name, &info)) {
        free(*last);
        *last = outcome.name;
        outcome.name = nullptr;
        if (!info.file[0])
            status = workspace_run(workspace, *last, STDOUT_FILENO, err);
    }
    outcome_release(&outcome);
    return status;
}

static int run_specs(struct workspace *workspace, struct span text, struct error *err)
{
    struct statements statements = {};
    struct span statement;
    struct job_info info;
    char *last = nullptr;
    int status;
    while ((status = statements_next(&statements, &text, &statement, err)) > 0)
        if ((status = take(workspace, statement, &last, err)) < 0)
            break;
    if (status == 0 && statements_rest(&statements).size)
        status = take(workspace, statements_rest(&statements), &last, err);
    if (status == 0 && (!last || !workspace_job(workspace, last, &info)))
        status = error_set(err, EINVAL, "there is no spec to run");
    if (status == 0 && info.file[0])
        status = workspace_run(workspace, last, STDOUT_FILENO, err);
    statements_release(&statements);
    free(last);
    return status;
}

static bool reader_has_left()
{
    struct pollfd output = {.fd = STDOUT_FILENO};
    return poll(&output, 1, 0) > 0 && output.revents & POLLERR;
}

int cmd_run(const struct arguments *arguments)
{
    struct error err;
    struct mountconf conf;
    int exit_status = command_load_conf(&conf, arguments->words[0], &arguments->settings);
    if (exit_status != EXIT_SUCCESS)
        return exit_status;
    signal(SIGPIPE, SIG_IGN); /* a server that hangs up is an error to report */
    struct span text = {};
    struct workspace *workspace = nullptr;
    if (command_read_spec(arguments->words[1], &text, &err) < 0 || !(workspace = workspace_open(&conf, false, &err)) ||
        run_specs(workspace, text, &err) < 0) {
        /* A reader such as `head` that has had enough needs no message. */
        exit_status = reader_has_left() ? EXIT_FAILURE : command_fail(&err);
    }
    if (workspace)
        workspace_close(workspace);
    free((char *)text.data);
    mountconf_release(&conf);
    return exit_status;
}
