/* Whether a file is still being written, which its times cannot tell once the writer pauses. */
#ifndef ROWFS_WRITERS_H
#define ROWFS_WRITERS_H

/* Whether any process has the file open for writing. False too if the kernel will not say: for a file of another user,
 * or on a network filesystem. `fd` is open for reading only. */
bool file_has_writer(int fd);
#endif
