/* The FUSE operations. The session's user data is a struct mount. */
#ifndef ROWFS_HANDLERS_H
#define ROWFS_HANDLERS_H
#include "fs/tree/mount.h"

extern const struct fuse_lowlevel_ops handlers;
#endif
