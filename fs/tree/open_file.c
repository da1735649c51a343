#include "fs/tree/open_file.h"

#include <stdlib.h>
#include <unistd.h>

#include "fs/tree/passthrough.h"

struct open_files {
    pthread_mutex_t lock; /* guards list */
    LIST_HEAD(, open_file) list;
};

struct open_files *open_files_new()
{
    struct open_files *files = malloc(sizeof *files);
    if (files)
        *files = (struct open_files){.lock = PTHREAD_MUTEX_INITIALIZER};
    return files;
}

void open_files_free(struct mount *mount)
{
    if (!mount->open_files)
        return;
    for (struct open_file *file = LIST_FIRST(&mount->open_files->list), *next; file; file = next) {
        next = LIST_NEXT(file, link);
        open_file_close(mount, file);
    }
    free(mount->open_files);
}

struct open_file *open_file_new(fuse_req_t request, struct node *node)
{
    struct open_file *file = malloc(sizeof *file);
    if (!file) {
        fuse_reply_err(request, ENOMEM);
        return nullptr;
    }
    *file = (struct open_file){.node = node, .fd = -1, .lock = PTHREAD_MUTEX_INITIALIZER};
    node_hold(mount_of(request)->nodes, node);
    return file;
}

/* Some open file of a node, or nullptr. The lock is held. */
static struct open_file *find_open(const struct open_files *files, const struct node *node)
{
    struct open_file *file = LIST_FIRST(&files->list);
    while (file && file->node != node)
        file = LIST_NEXT(file, link);
    return file;
}

static int choose_backing(const struct mount *mount, const struct open_file *file)
{
    const struct open_file *other = find_open(mount->open_files, file->node);
    if (other)
        return other->backing;
    struct stat status;
    bool whole = fstat(file->fd, &status) == 0 && (uint64_t)status.st_size == file->node->version.size;
    return whole ? passthrough_open(mount->session, file->fd) : 0;
}

void open_file_reply(fuse_req_t request, struct open_file *file, struct fuse_file_info *info)
{
    struct mount *mount = mount_of(request);
    pthread_mutex_lock(&mount->open_files->lock);
    file->backing = file->fd < 0 ? 0 : choose_backing(mount, file);
    LIST_INSERT_HEAD(&mount->open_files->list, file, link);
    pthread_mutex_unlock(&mount->open_files->lock);
    info->fh = (uintptr_t)file;
    info->noflush = !file->writer;
    if (passthrough_reply_open(request, info, file->backing) == -ENOENT)
        open_file_close(mount, file);
}

void open_file_close(struct mount *mount, struct open_file *file)
{
    pthread_mutex_lock(&mount->open_files->lock);
    LIST_REMOVE(file, link);
    if (file->backing && !find_open(mount->open_files, file->node))
        passthrough_close(mount->session, file->backing);
    pthread_mutex_unlock(&mount->open_files->lock);
    pthread_mutex_lock(&file->lock); /* a read that has replied may not have unlocked yet */
    pthread_mutex_unlock(&file->lock);
    if (file->result)
        result_release(file->result);
    else if (file->fd >= 0)
        close(file->fd);
    control_close(file->writer);
    node_forget(mount->nodes, file->node, 1);
    free(file->text);
    free(file);
}

struct result *open_file_result(struct mount *mount, const struct node *node)
{
    pthread_mutex_lock(&mount->open_files->lock);
    const struct open_file *file = find_open(mount->open_files, node);
    struct result *result = file ? result_hold(file->result) : nullptr;
    pthread_mutex_unlock(&mount->open_files->lock);
    return result;
}

void open_file_send_stored(fuse_req_t request, struct open_file *file, size_t size, uint64_t offset)
{
    uint64_t end = file->node->version.size;
    struct fuse_bufvec bytes = FUSE_BUFVEC_INIT(MIN(size, end - MIN(offset, end)));
    bytes.buf[0].flags = FUSE_BUF_IS_FD | FUSE_BUF_FD_SEEK | FUSE_BUF_FD_RETRY;
    bytes.buf[0].fd = file->fd;
    bytes.buf[0].pos = (off_t)(file->start + offset);
    fuse_reply_data(request, &bytes, 0);
}

void open_file_send_text(fuse_req_t request, struct open_file *file, size_t size, uint64_t offset)
{
    offset = MIN(offset, file->size);
    fuse_reply_buf(request, file->text ? file->text + offset : nullptr, MIN(size, file->size - offset));
}
