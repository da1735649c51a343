/* One mount's state, and the FUSE session around it. */
#ifndef ROWFS_MOUNT_H
#define ROWFS_MOUNT_H
#define FUSE_USE_VERSION 312
#include <fuse_lowlevel.h>

#include "views/workspace.h"

struct mount {
    const char *mountpoint;
    uid_t uid;
    gid_t gid;
    struct timespec started;
    void (*on_ready)(void *context); /* called when the kernel has greeted the daemon */
    void *ready_context;
    struct workspace *workspace;
    struct control *control;
    struct nodes *nodes;
    struct pins *pins;
    struct waiters *waiters;
    struct open_files *open_files;
    struct fuse_session *session;
};

static inline struct mount *mount_of(fuse_req_t request)
{
    return fuse_req_userdata(request);
}

/* Mounts conf->mountpoint, and serves it until it is unmounted or a signal ends it. `options` may be nullptr. */
int mount_serve(const struct mountconf *conf, const char *options, void (*on_ready)(void *), void *context,
                struct error *err);
#endif
