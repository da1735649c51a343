/* The files under datasets/, passed through. A file that has changed is a new node, with a page cache of its own. */
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

#include "fs/tree/file_kinds.h"

/* A second write soon after the first may leave the same timestamps, so a file this young is not cached. */
static bool is_settled(const struct stat *file)
{
    return time(nullptr) - file->st_ctim.tv_sec > 2;
}

static struct version version_of(const struct stat *file)
{
    uint64_t identity[] = {file->st_dev,          file->st_ino,         file->st_size,         file->st_mtim.tv_sec,
                           file->st_mtim.tv_nsec, file->st_ctim.tv_sec, file->st_ctim.tv_nsec, is_settled(file)};
    return (struct version){XXH3_64bits(identity, sizeof identity) | 1, (uint64_t)file->st_size, file->st_mtim};
}

static int dataset_identify(fuse_req_t request, const struct tree_entry *entry, struct version *out)
{
    struct stat file;
    char *real = entry_real_path(mount_of(request)->workspace, entry);
    bool found = real && stat(real, &file) == 0;
    free(real);
    if (found)
        *out = version_of(&file);
    return found ? 0 : ENOENT;
}

static void dataset_open(fuse_req_t request, struct node *node)
{
    struct stat status;
    char *real = entry_real_path(mount_of(request)->workspace, &node->entry);
    int fd = real ? open(real, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    int code = !real ? ENOENT : fd < 0 || fstat(fd, &status) < 0 ? errno : 0;
    free(real);
    /* A log may grow between every LOOKUP and OPEN, so only a file that has shrunk is looked up again. */
    if (fd >= 0 && code == 0 && (!S_ISREG(status.st_mode) || (uint64_t)status.st_size < node->version.size))
        code = ESTALE;
    struct open_file *file = fd >= 0 && code == 0 ? open_file_new(request, node) : nullptr;
    if (file) {
        file->fd = fd;
        bool cached = is_settled(&status) && version_of(&status).id == node->version.id;
        open_file_reply(request, file, &(struct fuse_file_info){.keep_cache = cached});
        return;
    }
    if (code)
        fuse_reply_err(request, code);
    if (fd >= 0)
        close(fd);
}

const struct file_kind dataset_file_kind = {dataset_identify, nullptr, dataset_open, open_file_send_stored};
