/* Directories. Each open one holds its entries as they were when it was last read from the start. */
#include <stdio.h>
#include <stdlib.h>

#include "fs/tree/caller.h"
#include "fs/tree/file_kinds.h"

/* A view with parts is a directory on which `make` may depend, yet listing it must compute nothing. So if its
 * inputs have changed, it looks new. Its ctime stays, or tar would find it changed while it was read. */
static void directory_getattr(fuse_req_t request, struct node *node)
{
    struct stat attributes = node_attributes(mount_of(request), &node->entry, &node->version);
    struct workspace *workspace = mount_of(request)->workspace;
    struct job_info info;
    if (node->entry.kind == ENTRY_PARTS_DIR && workspace_job(workspace, node->entry.job, &info))
        attributes.st_mtim =
            caller_only_lists(fuse_req_ctx(request)->pid) ? info.mtime : workspace_mtime(workspace, node->entry.job);
    fuse_reply_attr(request, &attributes, 0);
}

static void directory_open(fuse_req_t request, struct node *node)
{
    struct open_file *file = open_file_new(request, node);
    if (file)
        open_file_reply(request, file, &(struct fuse_file_info){});
}

/* With no text to write to, it only adds up the size. */
static void add_entry(fuse_req_t request, struct open_file *file, const char *name, bool is_directory)
{
    size_t size = fuse_add_direntry(request, nullptr, 0, name, nullptr, 0);
    if (file->text) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", file->node->path, name);
        struct stat status = {.st_ino = node_inode_number(path), .st_mode = is_directory ? S_IFDIR : S_IFREG};
        fuse_add_direntry(request, file->text + file->size, size, name, &status, (off_t)(file->size + size));
    }
    file->size += size;
}

static void add_entries(fuse_req_t request, struct open_file *file, json_t *children)
{
    const char *name;
    json_t *is_directory;
    file->size = 0;
    add_entry(request, file, ".", true);
    add_entry(request, file, "..", true);
    json_object_foreach (children, name, is_directory)
        add_entry(request, file, name, json_is_true(is_directory));
}

static void directory_read(fuse_req_t request, struct open_file *file, size_t size, uint64_t offset)
{
    pthread_mutex_lock(&file->lock);
    if (!file->text || offset == 0) {
        json_t *children = entry_list(mount_of(request)->workspace, &file->node->entry);
        free(file->text);
        file->text = nullptr;
        add_entries(request, file, children);
        file->text = malloc(file->size);
        add_entries(request, file, children);
        json_decref(children);
    }
    if (file->text)
        open_file_send_text(request, file, size, offset);
    else
        fuse_reply_err(request, ENOMEM);
    pthread_mutex_unlock(&file->lock);
}

const struct file_kind directory_kind = {nullptr, directory_getattr, directory_open, directory_read};
