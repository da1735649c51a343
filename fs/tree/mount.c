#include "fs/tree/mount.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "fs/tree/handlers.h"
#include "fs/tree/open_file.h"
#include "fs/tree/passthrough.h"
#include "fs/tree/pins.h"
#include "fs/tree/waiters.h"

/* Waiting readers hold no thread, so these serve only lookups, reads and submissions. */
#define MOST_THREADS 32

static struct fuse_session *session_new(struct mount *mount, const char *source, const char *options)
{
    struct fuse_args words = FUSE_ARGS_INIT(0, nullptr);
    struct fuse_session *session = nullptr;
    char name[PATH_MAX + 8], *all = nullptr;
    snprintf(name, sizeof name, "fsname=%s", source);
    if (fuse_opt_add_opt(&all, "subtype=rowfs") == 0 && fuse_opt_add_opt_escaped(&all, name) == 0 &&
        (!options || fuse_opt_add_opt(&all, options) == 0) && fuse_opt_add_arg(&words, "rowfs") == 0 &&
        fuse_opt_add_arg(&words, "-o") == 0 && fuse_opt_add_arg(&words, all) == 0)
        session = fuse_session_new(&words, &handlers, sizeof handlers, mount);
    fuse_opt_free_args(&words);
    free(all);
    return session;
}

/* The error itself may quote rows, which are not for all who can read the system's log. */
static void log_failure(const char *name)
{
    fuse_log(FUSE_LOG_WARNING, "'%s' failed; `rowfs status` says why\n", name);
}

/* Threads started here inherit the mask, which leaves the signals that end the mount to the main thread. */
static int open_parts(struct mount *mount, const struct mountconf *conf, struct error *err)
{
    sigset_t endings, before;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    sigaddset(&endings, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &endings, &before);
    if ((mount->workspace = workspace_open(conf, true, err)))
        mount->waiters = waiters_new();
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    if (!mount->workspace)
        return -1;
    workspace_report_failures(mount->workspace, log_failure);
    mount->control = control_new(mount->workspace);
    mount->nodes = nodes_new();
    mount->pins = pins_new();
    mount->open_files = open_files_new();
    return mount->waiters && mount->control && mount->nodes && mount->pins && mount->open_files ? 0
                                                                                                : error_no_memory(err);
}

static int serve(struct mount *mount, struct error *err)
{
    struct fuse_loop_config *loop = fuse_loop_cfg_create();
    if (!loop)
        return error_no_memory(err);
    fuse_loop_cfg_set_max_threads(loop, MOST_THREADS);
    int status = 0;
    if (fuse_set_signal_handlers(mount->session) < 0 || fuse_session_mount(mount->session, mount->mountpoint) < 0 ||
        passthrough_install(mount->session) < 0)
        status = error_set(err, EIO, "cannot mount on '%s'", mount->mountpoint);
    else if ((errno = -fuse_session_loop_mt(mount->session, loop)) > 0) /* a signal gives its own number */
        status = error_errno(err, "lost the connection to the kernel");
    fuse_loop_cfg_destroy(loop);
    return status;
}

int mount_serve(const struct mountconf *conf, const char *options, void (*on_ready)(void *), void *context,
                struct error *err)
{
    struct mount mount = {conf->mountpoint, getuid(), getgid(), .on_ready = on_ready, .ready_context = context};
    clock_gettime(CLOCK_REALTIME, &mount.started);
    mount.session = session_new(&mount, conf->config ? conf->config : conf->source_dir, options);
    if (!mount.session)
        return error_set(err, EDOM, "cannot use the mount options '%s'", options ? options : "");
    int status = open_parts(&mount, conf, err) < 0 ? -1 : serve(&mount, err);

    waiters_stop(mount.waiters);
    fuse_session_unmount(mount.session);
    open_files_free(&mount);
    pins_free(mount.pins);
    if (mount.workspace)
        workspace_close(mount.workspace);
    waiters_free(mount.waiters);
    nodes_free(mount.nodes);
    control_free(mount.control);
    fuse_remove_signal_handlers(mount.session);
    fuse_session_destroy(mount.session);
    return status;
}
