/* Each handler checks access, and hands the request to its kind of entry (file_kinds.h). */
#include "fs/tree/handlers.h"

#include <stdio.h>
#include <unistd.h>

#include "fs/tree/access.h"
#include "fs/tree/caller.h"
#include "fs/tree/file_kinds.h"
#include "fs/tree/passthrough.h"
#include "fs/tree/pins.h"

#define FOREVER 1e9

static const struct file_kind *kind_of(const struct tree_entry *entry)
{
    return entry_is_directory(entry)           ? &directory_kind
           : entry->kind == ENTRY_RESULT       ? &result_kind
           : entry->kind == ENTRY_DATASET_FILE ? &dataset_file_kind
                                               : &generated_kind;
}

static void on_init(void *context, struct fuse_conn_info *connection)
{
    struct mount *mount = context;
    /* A node's bytes never change, so the kernel need not ask before each read. */
    connection->want &= ~(unsigned)(FUSE_CAP_AUTO_INVAL_DATA | FUSE_CAP_SPLICE_READ);
    connection->want |= connection->capable & FUSE_CAP_SPLICE_WRITE;
    connection->max_background = 64;
    passthrough_request();
    mount->on_ready(mount->ready_context);
}

static void refuse_path(fuse_req_t request, const char *path, int code)
{
    pins_abandon(mount_of(request)->pins, fuse_req_ctx(request)->pid, path);
    fuse_reply_err(request, code);
}

static void on_lookup(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    struct mount *mount = mount_of(request);
    char path[PATH_MAX];
    struct tree_entry entry;
    struct version version = {};
    struct node *node = nullptr;
    int code = 0;
    if (snprintf(path, sizeof path, "%s/%s", node_of(request, parent)->path, name) >= PATH_MAX)
        code = ENAMETOOLONG;
    else if (!entry_find(mount->workspace, path, &entry))
        code = ENOENT;
    else if (parent != FUSE_ROOT_ID && !access_allows(request, &entry))
        code = EACCES;
    else if (!kind_of(&entry)->identify || (code = kind_of(&entry)->identify(request, &entry, &version)) == 0)
        node = node_intern(mount->nodes, &entry, &version);
    if (!node) {
        refuse_path(request, path, code ? code : ENOMEM);
        return;
    }
    /* Below the root nothing is remembered, so each open or stat sees the inputs as they are now. */
    struct fuse_entry_param reply = {.ino = (uintptr_t)node,
                                     .attr = node_attributes(mount, &entry, &version),
                                     .entry_timeout = parent == FUSE_ROOT_ID ? FOREVER : 0};
    if (fuse_reply_entry(request, &reply) == -ENOENT)
        node_forget(mount->nodes, node, 1);
}

static void on_forget(fuse_req_t request, fuse_ino_t id, uint64_t lookups)
{
    node_forget(mount_of(request)->nodes, node_of(request, id), lookups);
    fuse_reply_none(request);
}

static void on_getattr(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *)
{
    struct node *node = node_of(request, id);
    if (node->version.id)
        reply_attributes(request, &node->entry, &node->version);
    else
        kind_of(&node->entry)->getattr(request, node);
}

static int refusal(fuse_req_t request, const struct node *node, bool writing)
{
    if (writing && node->entry.kind != ENTRY_CONTROL)
        return EROFS;
    return access_allows(request, &node->entry) ? 0 : EACCES;
}

/* `> control` truncates it first, which changes nothing. */
static void on_setattr(fuse_req_t request, fuse_ino_t id, struct stat *, int fields, struct fuse_file_info *info)
{
    int code = refusal(request, node_of(request, id), true);
    if (code || fields & (FUSE_SET_ATTR_MODE | FUSE_SET_ATTR_UID | FUSE_SET_ATTR_GID))
        fuse_reply_err(request, code ? code : EPERM);
    else
        on_getattr(request, id, info);
}

static void on_access(fuse_req_t request, fuse_ino_t id, int mask)
{
    const struct node *node = node_of(request, id);
    bool executes = mask & X_OK && !entry_is_directory(&node->entry);
    fuse_reply_err(request, executes ? EACCES : refusal(request, node, mask & W_OK));
}

static void on_open(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *info)
{
    struct node *node = node_of(request, id);
    int code = refusal(request, node, (info->flags & O_ACCMODE) != O_RDONLY || info->flags & O_TRUNC);
    if (code)
        refuse_path(request, node->path, code);
    else
        kind_of(&node->entry)->open(request, node);
}

static void on_read(fuse_req_t request, fuse_ino_t id, size_t size, off_t offset, struct fuse_file_info *info)
{
    kind_of(&node_of(request, id)->entry)->read(request, open_file_of(info), size, (uint64_t)offset);
}

static void on_release(fuse_req_t request, fuse_ino_t, struct fuse_file_info *info)
{
    open_file_close(mount_of(request), open_file_of(info));
    fuse_reply_err(request, 0);
}

static void on_write(fuse_req_t request, fuse_ino_t, const char *data, size_t size, off_t offset,
                     struct fuse_file_info *info)
{
    int code = control_write(open_file_of(info)->writer, (struct span){data, size}, (uint64_t)offset);
    if (code)
        fuse_reply_err(request, code);
    else
        fuse_reply_write(request, size);
}

/* A bad statement fails the close, unless another copy of the descriptor may still finish it. */
static void on_flush(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *info)
{
    char path[PATH_MAX];
    struct control_writer *writer = open_file_of(info)->writer;
    int code = writer ? control_flush(writer) : 0;
    snprintf(path, sizeof path, "%s%s", mount_of(request)->mountpoint, node_of(request, id)->path);
    fuse_reply_err(request, code && !caller_family_holds(fuse_req_ctx(request)->pid, path) ? code : 0);
}

static void on_ioctl(fuse_req_t request, fuse_ino_t, unsigned command, void *, struct fuse_file_info *info, unsigned,
                     const void *, size_t, size_t)
{
    struct control_writer *writer = open_file_of(info)->writer;
    int code = ENOTTY;
    if (writer && (command == CONTROL_IOCTL_PRIVATE || command == CONTROL_IOCTL_CHECK))
        code = control_make_private(writer, command == CONTROL_IOCTL_CHECK);
    if (writer && (code == 0 || command == CONTROL_IOCTL_DAEMON_PID))
        fuse_reply_ioctl(request, code == 0 ? 0 : getpid(), nullptr, 0);
    else
        fuse_reply_err(request, code);
}

/* Left out, these would say "function not implemented". */

static void on_remove(fuse_req_t request, fuse_ino_t, const char *)
{
    fuse_reply_err(request, EROFS);
}

static void on_mkdir(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t)
{
    on_remove(request, parent, name);
}

static void on_mknod(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode, dev_t)
{
    on_mkdir(request, parent, name, mode);
}

static void on_rename(fuse_req_t request, fuse_ino_t parent, const char *name, fuse_ino_t, const char *, unsigned)
{
    on_remove(request, parent, name);
}

const struct fuse_lowlevel_ops handlers = {
    .init = on_init,
    .lookup = on_lookup,
    .forget = on_forget,
    .getattr = on_getattr,
    .setattr = on_setattr,
    .access = on_access,
    .open = on_open,
    .read = on_read,
    .write = on_write,
    .flush = on_flush,
    .release = on_release,
    .ioctl = on_ioctl,
    .opendir = on_open,
    .readdir = on_read,
    .releasedir = on_release,
    .mknod = on_mknod,
    .mkdir = on_mkdir,
    .unlink = on_remove,
    .rmdir = on_remove,
    .rename = on_rename,
};
