#include "fs/tree/caller.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/base/span.h"

#define SIGNAL_BIT(signal) ((uint64_t)1 << ((signal) - 1))

struct proc_path {
    char text[48];
};

static struct proc_path proc_path(pid_t thread, const char *file)
{
    struct proc_path path;
    snprintf(path.text, sizeof path.text, "/proc/%d/%s", thread, file);
    return path;
}

static bool read_proc(pid_t thread, const char *file, char *text, size_t capacity)
{
    int fd = open(proc_path(thread, file).text, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : read(fd, text, capacity - 1);
    if (fd >= 0)
        close(fd);
    text[MAX(size, 0)] = '\0';
    return size > 0;
}

static bool read_link(int directory, const char *path, char target[PATH_MAX])
{
    ssize_t size = readlinkat(directory, path, target, PATH_MAX - 1);
    target[MAX(size, 0)] = '\0';
    return size > 0;
}

static uint64_t status_field(const char *status, const char *label, int base)
{
    const char *line = strstr(status, label);
    return line ? strtoull(line + strlen(label), nullptr, base) : 0;
}

static bool is_among(const char *name, const char *const *names)
{
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names != nullptr;
}

bool caller_only_lists(pid_t thread)
{
    static const char *const listers[] = {"ls", "dir", "vdir", "tree", "exa", "eza", "lsd", nullptr};
    static const char *const toolboxes[] = {"busybox", "toybox", "coreutils", nullptr};
    char program[PATH_MAX];
    bool known = read_link(AT_FDCWD, proc_path(thread, "exe").text, program);
    if (known && !is_among(basename(program), toolboxes))
        return is_among(basename(program), listers);
    /* Another user's executable is hidden, and a toolbox is many programs: both go by their own name. */
    read_proc(thread, "comm", program, sizeof program);
    program[strcspn(program, "\n")] = '\0';
    return is_among(program, listers);
}

/* FUSE cannot restart a call. Were a shell's `test -s` to fail because a background child had ended, its answer
 * would be wrong, so such signals wait. */
bool caller_must_wake(pid_t thread)
{
    const uint64_t passing = SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGWINCH) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGCONT) |
                             SIGNAL_BIT(SIGPROF) | SIGNAL_BIT(SIGVTALRM) | SIGNAL_BIT(SIGSTOP) | SIGNAL_BIT(SIGTSTP);
    char status[8 * KIB];
    if (!read_proc(thread, "status", status, sizeof status) || !strstr(status, "\nSigBlk:"))
        return true;
    uint64_t pending = status_field(status, "\nSigPnd:", 16) | status_field(status, "\nShdPnd:", 16);
    return pending & ~status_field(status, "\nSigBlk:", 16) & ~passing;
}

/* Returns -1 if the process's descriptors are hidden. */
static int process_holds(pid_t process, const char *path)
{
    DIR *descriptors = opendir(proc_path(process, "fd").text);
    if (!descriptors)
        return -1;
    char target[PATH_MAX];
    bool holds = false;
    for (const struct dirent *each; !holds && (each = readdir(descriptors));)
        holds = read_link(dirfd(descriptors), each->d_name, target) && strcmp(target, path) == 0;
    closedir(descriptors);
    return holds;
}

bool caller_family_holds(pid_t thread, const char *path)
{
    char status[8 * KIB];
    int holds = process_holds(thread, path);
    if (holds < 0)
        return true;
    while (holds == 0 && read_proc(thread, "status", status, sizeof status)) {
        thread = (pid_t)status_field(status, "\nPPid:", 10);
        holds = process_holds(thread, path);
    }
    return holds > 0;
}
