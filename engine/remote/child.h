/* A child process, joined to this one by a socket that is its standard input. */
#ifndef ROWFS_CHILD_H
#define ROWFS_CHILD_H
#include <sys/types.h>

#include "engine/base/error.h"
#include "engine/base/span.h"

struct child { /* all zero is none */
    pid_t pid;
    int fd; /* our end of the socket */
};

struct child_command {
    const char *program;   /* looked for in PATH */
    char *const *words;    /* from the program's name on, ending with nullptr */
    const char *directory; /* or nullptr */
    bool talks;            /* the socket is its standard output and error instead, and it has no input */
};

/* It starts in a process group of its own, with no other descriptors. */
int child_start(struct child *child, const struct child_command *command, struct error *err);
/* Whether it has exited, leaving it for child_end. */
bool child_has_exited(const struct child *child);
/* Kills the group unless `finished`, waits for the child, and returns its status as waitpid gives it. */
int child_end(struct child *child, bool finished);
#endif
