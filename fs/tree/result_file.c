/* Views, their parts, and a job's preview, rejects and dropped.
 *
 * LOOKUP must not wait, as it holds the directory's lock. It gives a result's own node when that result is known to
 * be current, and otherwise the path's gateway, a node with no bytes. GETATTR on the gateway waits, and gives the true
 * size. OPEN on it waits, pins the result for the caller and answers ESTALE; the kernel then looks the path up again
 * and opens the result's node. So the size of a node that can be read never changes. */
#include "fs/tree/access.h"
#include "fs/tree/caller.h"
#include "fs/tree/file_kinds.h"
#include "fs/tree/pins.h"
#include "fs/tree/waiters.h"

/* False if the view has been replaced by one without this part. */
static bool find_bytes(const struct tree_entry *entry, const struct result *result, struct version *version,
                       uint64_t *start)
{
    bool whole = entry->part == WHOLE_RESULT;
    if (whole ? result->parts > 0 : entry->part >= result->parts)
        return false;
    *start = whole || entry->part == 0 ? 0 : result->part_ends[entry->part - 1];
    *version =
        (struct version){result->id, (whole ? result->size : result->part_ends[entry->part]) - *start, result->mtime};
    return true;
}

static int result_identify(fuse_req_t request, const struct tree_entry *entry, struct version *out)
{
    struct mount *mount = mount_of(request);
    struct result *result = pin_find(mount->pins, fuse_req_ctx(request)->pid, entry->path, false);
    if (result || (result = workspace_peek(mount->workspace, entry->job, entry->product))) {
        uint64_t start;
        find_bytes(entry, result, out, &start);
        result_release(result);
    }
    return 0;
}

/* Checks again what may have changed during a wait. Replies if it returns false. */
static bool may_have(fuse_req_t request, const struct node *node, const struct result *result, struct version *version,
                     uint64_t *start)
{
    int code = !find_bytes(&node->entry, result, version, start) ? ENOENT
               : !access_allows(request, &node->entry)           ? EACCES
                                                                 : 0;
    if (code)
        fuse_reply_err(request, code);
    return code == 0;
}

static void reply_size(fuse_req_t request, struct node *node, struct result *result)
{
    struct version version;
    uint64_t start;
    if (may_have(request, node, result, &version, &start))
        reply_attributes(request, &node->entry, &version);
}

static void result_getattr(fuse_req_t request, struct node *node)
{
    if (!caller_only_lists(fuse_req_ctx(request)->pid)) {
        waiter_park(request, node, reply_size);
        return;
    }
    /* LOOKUP found no result, so the last one's size may be true only if that was for want of looking. */
    struct version version = {};
    struct job_info info;
    if (node->entry.product == PRODUCT_VIEW && workspace_job(mount_of(request)->workspace, node->entry.job, &info))
        version = (struct version){1, info.parts || info.quick ? 0 : info.size, info.mtime};
    reply_attributes(request, &node->entry, &version);
}

static void open_or_redirect(fuse_req_t request, struct node *node, struct result *result, bool is_retry)
{
    struct version version;
    uint64_t start;
    if (!may_have(request, node, result, &version, &start))
        return;
    /* A retry ends up here too if there was no path to look up again, as under /proc/self/fd. There is no third try. */
    if (version.id != node->version.id) {
        bool ready = is_retry || pin_add(mount_of(request)->pins, fuse_req_ctx(request)->pid, node->path, result);
        fuse_reply_err(request, ready ? ESTALE : ENOMEM);
        return;
    }
    struct open_file *file = open_file_new(request, node);
    if (!file)
        return;
    file->result = result_hold(result);
    file->fd = result->fd;
    file->start = start;
    open_file_reply(request, file, &(struct fuse_file_info){.keep_cache = true});
}

static void reply_open(fuse_req_t request, struct node *node, struct result *result)
{
    open_or_redirect(request, node, result, false);
}

static void result_open(fuse_req_t request, struct node *node)
{
    struct mount *mount = mount_of(request);
    pid_t thread = fuse_req_ctx(request)->pid;
    /* Callers from outside the daemon's PID namespace are all thread 0, so a pin may be another's. */
    struct result *result = thread || node->version.id ? pin_find(mount->pins, thread, node->path, true) : nullptr;
    bool is_retry = result && thread;
    if (!result && node->version.id) { /* this open's LOOKUP found it current, or the caller reopens a descriptor */
        result = open_file_result(mount, node);
        if (!result)
            result = workspace_peek(mount->workspace, node->entry.job, node->entry.product);
    }
    if (result) {
        open_or_redirect(request, node, result, is_retry);
        result_release(result);
    } else {
        waiter_park(request, node, reply_open);
    }
}

const struct file_kind result_kind = {result_identify, result_getattr, result_open, open_file_send_stored};
