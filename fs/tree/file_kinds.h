/* How each kind of entry answers the kernel. Access has been checked before any of these is called. */
#ifndef ROWFS_FILE_KINDS_H
#define ROWFS_FILE_KINDS_H
#include "fs/tree/open_file.h"

struct file_kind {
    /* For LOOKUP: the version that the path has now. It never waits for a job. Returns 0 or an errno value.
     * nullptr if the kind has no versions. */
    int (*identify)(fuse_req_t request, const struct tree_entry *entry, struct version *out);
    /* Each of these replies. `getattr` is called only for a node with no version. */
    void (*getattr)(fuse_req_t request, struct node *node);
    void (*open)(fuse_req_t request, struct node *node);
    void (*read)(fuse_req_t request, struct open_file *file, size_t size, uint64_t offset);
};

extern const struct file_kind directory_kind, generated_kind, dataset_file_kind, result_kind;

static inline void reply_attributes(fuse_req_t request, const struct tree_entry *entry, const struct version *version)
{
    struct stat attributes = node_attributes(mount_of(request), entry, version);
    fuse_reply_attr(request, &attributes, 0);
}
#endif
