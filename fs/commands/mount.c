/* rowfs mount: starts the daemon, and returns once it answers or with the status of its failure. */
#include "fs/tree/mount.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <syslog.h>
#include <unistd.h>

#include "fs/commands/command.h"

struct daemon {
    const struct mountconf *conf;
    int ready_pipe; /* to the waiting command, or -1 in the foreground */
    bool detached;
};

/* Settings may stand among the FUSE options, which is the only place that fstab has for them. This takes them out
 * of `options`, into which they then point, and returns the rest for the caller to free. */
static char *take_settings(char *options, struct mountconf_flags *settings)
{
    const struct {
        const char *prefix, **value;
    } keys[] = {{"threads=", &settings->threads},
                {"memory=", &settings->memory},
                {"cache_dir=", &settings->cache_dir},
                {"cache_size=", &settings->cache_size},
                {"state_dir=", &settings->state_dir}};
    char *rest = nullptr;
    for (const char *option; (option = strsep(&options, ","));) {
        size_t i = 0;
        while (i < COUNT_OF(keys) && strncmp(option, keys[i].prefix, strlen(keys[i].prefix)) != 0)
            i++;
        if (i < COUNT_OF(keys))
            *keys[i].value = option + strlen(keys[i].prefix);
        /* With default_permissions the kernel would stat, and so compute, on its own account. */
        else if (option[0] && strcmp(option, "default_permissions") != 0)
            fuse_opt_add_opt(&rest, option);
    }
    return rest;
}

static int find_mountpoint(const char *given, char path[PATH_MAX], struct error *err)
{
    struct stat status;
    if (stat(given, &status) < 0 && errno == ENOTCONN && command_fusermount("-uz", given, err) < 0)
        return -1; /* a daemon that was killed leaves its mount behind */
    if (!realpath(given, path) || stat(path, &status) < 0)
        return error_errno(err, "cannot mount on '%s'", given);
    if (!S_ISDIR(status.st_mode))
        return error_set(err, ENOTDIR, "cannot mount on '%s': it is not a directory", given);
    int control = command_open_control(path, O_RDONLY, err);
    if (control < 0)
        return 0;
    close(control);
    return error_set(err, EBUSY, "'%s' is already a rowfs mount", given);
}

static void log_to_syslog(enum fuse_log_level level, const char *fmt, va_list arguments)
{
    vsyslog((int)level, fmt, arguments); /* libfuse's levels are syslog's */
}

static void on_ready(void *context)
{
    struct daemon *daemon = context;
    if (daemon->ready_pipe >= 0) {
        int null = open("/dev/null", O_RDWR | O_CLOEXEC);
        for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
            dup2(null, fd);
        close(null);
        openlog("rowfs", LOG_PID, LOG_DAEMON);
        fuse_set_log_func(log_to_syslog);
        daemon->detached = write(daemon->ready_pipe, "", 1) == 1;
        close(daemon->ready_pipe);
    }
    fuse_log(FUSE_LOG_INFO, "mounted %s\n", daemon->conf->mountpoint);
}

static int serve(struct daemon *daemon, const char *options)
{
    struct error err;
    if (mount_serve(daemon->conf, options, on_ready, daemon, &err) == 0) {
        fuse_log(FUSE_LOG_INFO, "unmounted %s\n", daemon->conf->mountpoint);
        return EXIT_SUCCESS;
    }
    if (daemon->detached)
        syslog(LOG_ERR, "%s", err.message);
    command_fail(&err);
    return err.code == EDOM ? EXIT_USAGE : EXIT_FAILURE;
}

/* Returns in both processes. */
static int serve_in_background(const struct mountconf *conf, const char *options)
{
    struct error err;
    int ends[2], status;
    pid_t child = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();
    if (child < 0) {
        error_errno(&err, "cannot start the daemon");
        return command_fail(&err);
    }
    if (child == 0) {
        /* A descriptor or directory kept from the caller would hold its pipe open, or its filesystem busy. */
        int ready_pipe = dup2(ends[1], STDERR_FILENO + 1);
        closefrom(STDERR_FILENO + 2);
        if (fcntl(ready_pipe, F_SETFD, FD_CLOEXEC) < 0 || setsid() < 0 || chdir("/") < 0)
            return EXIT_FAILURE;
        return serve(&(struct daemon){conf, ready_pipe, false}, options);
    }
    char ready;
    close(ends[1]);
    if (read(ends[0], &ready, 1) == 1)
        return EXIT_SUCCESS;
    return waitpid(child, &status, 0) > 0 && WIFEXITED(status) && status ? WEXITSTATUS(status) : EXIT_FAILURE;
}

int cmd_mount(const struct arguments *arguments)
{
    struct error err;
    struct mountconf conf;
    struct mountconf_flags settings = arguments->settings;
    char mountpoint[PATH_MAX], *options = take_settings(arguments->fuse_options, &settings);
    int exit_status = find_mountpoint(arguments->words[1], mountpoint, &err) < 0
                          ? command_fail(&err)
                          : command_load_conf(&conf, arguments->words[0], &settings);
    if (exit_status == EXIT_SUCCESS) {
        conf.mountpoint = mountpoint;
        exit_status = arguments->foreground ? serve(&(struct daemon){&conf, -1, false}, options)
                                            : serve_in_background(&conf, options);
        mountconf_release(&conf);
    }
    free(options);
    return exit_status;
}
