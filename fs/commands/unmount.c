/* rowfs unmount: unmounts, and waits for the daemon to end, so that its directories can be used again at once. */
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/pidfd.h>
#include <unistd.h>

#include "fs/commands/command.h"
#include "fs/control.h"

int cmd_unmount(const struct arguments *arguments)
{
    struct error err;
    struct pollfd daemon = {.fd = -1, .events = POLLIN};
    int control = command_open_control(arguments->words[0], O_RDONLY, &err);
    if (control >= 0) {
        daemon.fd = pidfd_open(ioctl(control, CONTROL_IOCTL_DAEMON_PID), 0);
        close(control);
    } else if (err.code == ENOENT) { /* any other failure may be a dead daemon's, or that of another user's mount */
        return command_fail(&err);
    }
    if (command_fusermount("-u", arguments->words[0], &err) < 0)
        return command_fail(&err);
    if (daemon.fd >= 0) {
        poll(&daemon, 1, -1);
        close(daemon.fd);
    }
    return EXIT_SUCCESS;
}
