#include "fs/commands/command.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fs/control.h"

/* Far more than the most views take, and little enough to refuse a data file given by mistake. */
#define MOST_TEXT (256 * MIB)

static const char *string_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

int command_fail_json(const char *job, const json_t *error)
{
    const char *file = string_at(error, "file"), *message = string_at(error, "message"),
               *hint = string_at(error, "hint");
    json_int_t line = json_integer_value(json_object_get(error, "line"));
    json_int_t column = json_integer_value(json_object_get(error, "column"));
    fflush(stdout);
    fprintf(stderr, "rowfs: %s%s", job ? job : "", job ? ": " : "");
    if (file)
        fprintf(stderr, "%s%s", file, line ? ", " : ": ");
    if (line)
        fprintf(stderr, "line %lld%s", line, column ? ", " : ": ");
    if (line && column)
        fprintf(stderr, "column %lld: ", column);
    fprintf(stderr, "%s\n", message ? message : "failed");
    if (hint)
        fprintf(stderr, "  hint: %s\n", hint);
    return EXIT_FAILURE;
}

int command_fail(const struct error *err)
{
    json_t *error = error_to_json(err);
    command_fail_json(nullptr, error);
    json_decref(error);
    return EXIT_FAILURE;
}

int command_load_conf(struct mountconf *conf, const char *source, const struct mountconf_flags *settings)
{
    struct error err;
    if (mountconf_load(conf, source, settings, &err) == 0)
        return EXIT_SUCCESS;
    command_fail(&err);
    return err.code == EDOM ? EXIT_USAGE : EXIT_FAILURE;
}

int command_read_all(int fd, const char *name, struct span *out, struct error *err)
{
    char *text, piece[64 * KIB];
    size_t size, total = 0;
    FILE *sink = open_memstream(&text, &size);
    if (!sink)
        return error_no_memory(err);
    ssize_t count;
    while ((count = read(fd, piece, sizeof piece)) > 0 && (total += (size_t)count) <= MOST_TEXT)
        fwrite(piece, 1, (size_t)count, sink);
    int status = count < 0   ? error_errno(err, "cannot read %s", name)
                 : count > 0 ? error_set(err, EFBIG, "%s is far longer than the limit of 1 MiB for a spec", name)
                             : 0;
    if ((ferror(sink) | fclose(sink)) && status == 0)
        status = error_no_memory(err);
    if (status < 0)
        free(text);
    else
        *out = (struct span){text, size};
    return status;
}

int command_read_spec(const char *spec, struct span *out, struct error *err)
{
    if (!spec || strcmp(spec, "-") == 0)
        return command_read_all(STDIN_FILENO, "standard input", out, err);
    if (spec[0] != '@') {
        *out = (struct span){strdup(spec), strlen(spec)};
        return out->data ? 0 : error_no_memory(err);
    }
    int fd = open(spec + 1, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_errno(err, "cannot open '%s'", spec + 1);
    int status = command_read_all(fd, spec + 1, out, err);
    close(fd);
    return status;
}

int command_open_control(const char *mountpoint, int flags, struct error *err)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/control", mountpoint);
    int fd = open(path, flags | O_CLOEXEC | O_NONBLOCK);
    if (fd >= 0 && ioctl(fd, CONTROL_IOCTL_DAEMON_PID) > 0)
        return fd;
    if (fd < 0 && errno != ENOENT && errno != EISDIR)
        return error_errno(err, "cannot open '%s'", path);
    if (fd >= 0)
        close(fd);
    return error_set(err, ENOENT, "'%s' is not a rowfs mount", mountpoint);
}

json_t *command_job_status(const char *mountpoint, const char *name, struct error *err)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/jobs/%s/status.json", mountpoint, name);
    FILE *file = fopen(path, "re");
    if (!file) {
        if (errno == ENOENT)
            error_set(err, ENOENT, "there is no job named '%s'", name);
        else
            error_errno(err, "cannot open '%s'", path);
        return nullptr;
    }
    json_error_t problem;
    json_t *status = json_loadf(file, 0, &problem);
    fclose(file);
    if (!status)
        error_set(err, EIO, "cannot read '%s': %s", path, problem.text);
    return status;
}

bool command_state_is(const json_t *status, const char *state)
{
    const char *actual = string_at(status, "state");
    return actual && strcmp(actual, state) == 0;
}

int command_fusermount(const char *flags, const char *mountpoint, struct error *err)
{
    const char *words[] = {"fusermount3", flags, "--", mountpoint, nullptr};
    pid_t child;
    int status;
    if ((errno = posix_spawnp(&child, words[0], nullptr, nullptr, (char *const *)words, environ)))
        return error_errno(err, "cannot run fusermount3");
    if (waitpid(child, &status, 0) < 0 || status != 0)
        return error_set(err, EBUSY, "cannot unmount '%s'", mountpoint);
    return 0;
}
