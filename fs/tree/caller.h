/* What /proc tells of the thread behind a request. An id of 0 is a caller that cannot be seen. */
#ifndef ROWFS_CALLER_H
#define ROWFS_CALLER_H
#include <sys/types.h>

/* Whether it is a program that only lists files, such as ls. */
bool caller_only_lists(pid_t thread);
/* Whether it has a signal pending that should end its wait: any but those that programs take in passing. */
bool caller_must_wake(pid_t thread);
/* Whether it, or a process that it descends from, has this file open. True if that cannot be told. */
bool caller_family_holds(pid_t thread, const char *path);
#endif
