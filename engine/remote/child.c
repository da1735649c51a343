#include "engine/remote/child.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static int arrange_descriptors(posix_spawn_file_actions_t *actions, const struct child_command *command, int socket)
{
    int code = posix_spawn_file_actions_adddup2(actions, socket, command->talks ? STDOUT_FILENO : STDIN_FILENO);
    if (!code)
        code = posix_spawn_file_actions_addopen(actions, command->talks ? STDIN_FILENO : STDOUT_FILENO, "/dev/null",
                                                O_RDWR, 0);
    if (!code && command->talks)
        code = posix_spawn_file_actions_adddup2(actions, STDOUT_FILENO, STDERR_FILENO);
    if (!code && command->directory)
        code = posix_spawn_file_actions_addchdir_np(actions, command->directory);
    return code ? code : posix_spawn_file_actions_addclosefrom_np(actions, STDERR_FILENO + 1);
}

static int spawn(pid_t *pid, const struct child_command *command, int socket)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    int code = arrange_descriptors(&actions, command, socket);
    if (!code)
        code = posix_spawnp(pid, command->program, &actions, &attributes, command->words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return code;
}

int child_start(struct child *child, const struct child_command *command, struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno(err, "cannot start '%s'", command->program);
    int code = spawn(&child->pid, command, ends[1]);
    close(ends[1]);
    child->fd = ends[0];
    if (!code)
        return 0;
    close(ends[0]);
    *child = (struct child){};
    errno = code;
    return error_errno(err, "cannot start '%s'", command->program);
}

bool child_has_exited(const struct child *child)
{
    siginfo_t ended = {};
    return waitid(P_PID, (id_t)child->pid, &ended, WEXITED | WNOHANG | WNOWAIT) < 0 || ended.si_pid;
}

int child_end(struct child *child, bool finished)
{
    int status = 0;
    if (!child->pid)
        return status;
    if (!finished)
        kill(-child->pid, SIGKILL);
    close(child->fd);
    while (waitpid(child->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    *child = (struct child){};
    return status;
}
