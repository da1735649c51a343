/* Letting the kernel read a file's bytes straight from the file behind it, as fast as a plain file.
 * Linux has this from 6.9, for daemons with CAP_SYS_ADMIN. Elsewhere no backing is given, and reads come to us. */
#ifndef ROWFS_PASSTHROUGH_H
#define ROWFS_PASSTHROUGH_H
#include "fs/tree/mount.h"

/* Between mounting the session and serving it. Returns 0, or a negative errno value. */
int passthrough_install(struct fuse_session *session);
/* Call from the init handler, to ask for it in the reply. */
void passthrough_request();

/* An id for the whole of this file, or 0. All the opens of one node at one time must use the same. */
int passthrough_open(struct fuse_session *session, int fd);
void passthrough_close(struct fuse_session *session, int backing);
/* fuse_reply_open, with the backing unless it is 0. */
int passthrough_reply_open(fuse_req_t request, const struct fuse_file_info *info, int backing);
#endif
