/* A daemon that is not root cannot take on another user's identity to ask the kernel, so this applies the kernel's
 * rules itself: mode bits and POSIX ACLs, on the file and on every directory above it (see acl(5)). */
#include "fs/tree/access.h"

#include <endian.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/xattr.h>

#define MOST_GROUPS 1024
#define MOST_ACL_ENTRIES 512

struct user {
    uid_t uid;
    gid_t groups[MOST_GROUPS + 1];
    int group_count;
};

static bool in_group(const struct user *user, gid_t group)
{
    for (int i = 0; i < user->group_count; i++)
        if (user->groups[i] == group)
            return true;
    return false;
}

/* For a user who does not own the file. With an ACL, the mode's group bits are its mask. */
static unsigned rights_by_acl(const struct user *user, const struct stat *file,
                              const struct posix_acl_xattr_entry *rules, size_t count)
{
    unsigned mask = file->st_mode >> 3, by_groups = 0;
    bool grouped = false;
    for (size_t i = 0; i < count; i++) {
        unsigned tag = le16toh(rules[i].e_tag), id = le32toh(rules[i].e_id), rights = le16toh(rules[i].e_perm) & mask;
        if (tag == ACL_USER && id == user->uid)
            return rights;
        if ((tag == ACL_GROUP || tag == ACL_GROUP_OBJ) && in_group(user, tag == ACL_GROUP ? id : file->st_gid)) {
            grouped = true;
            by_groups |= rights;
        }
    }
    return grouped ? by_groups : file->st_mode;
}

static bool has_right(const struct user *user, const char *path, unsigned right)
{
    struct stat file;
    if (stat(path, &file) < 0)
        return false;
    if (file.st_uid == user->uid)
        return file.st_mode >> 6 & right;
    struct {
        struct posix_acl_xattr_header header;
        struct posix_acl_xattr_entry rules[MOST_ACL_ENTRIES];
    } acl;
    ssize_t size = getxattr(path, "system.posix_acl_access", &acl, sizeof acl);
    if (size > 0)
        return rights_by_acl(user, &file, acl.rules, ((size_t)size - sizeof acl.header) / sizeof *acl.rules) & right;
    if (size < 0 && errno != ENODATA && errno != EOPNOTSUPP)
        return false;
    return (in_group(user, file.st_gid) ? file.st_mode >> 3 : file.st_mode) & right;
}

static bool may_reach(const struct user *user, const char *path)
{
    char directory[PATH_MAX];
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        snprintf(directory, sizeof directory, "%.*s", (int)(slash - path) + 1, path);
        if (!has_right(user, directory, ACL_EXECUTE))
            return false;
    }
    return true;
}

static bool may_read(void *context, const char *path)
{
    char target[PATH_MAX];
    return realpath(path, target) && may_reach(context, path) && may_reach(context, target) &&
           has_right(context, target, ACL_READ);
}

/* A dataset's directory shows only if some file in it may be read, as its names may be secret too. */
static bool may_read_dataset(struct workspace *workspace, struct user *user, const struct tree_entry *entry)
{
    if (entry->kind == ENTRY_DATASET_FILE) {
        char *real = entry_real_path(workspace, entry);
        bool allowed = real && may_read(user, real);
        free(real);
        return allowed;
    }
    json_t *children = entry_list(workspace, entry), *is_directory;
    const char *name;
    bool allowed = false;
    json_object_foreach (children, name, is_directory) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", entry->path, name);
        struct tree_entry child = {.kind = json_is_true(is_directory) ? ENTRY_DATASET_DIR : ENTRY_DATASET_FILE,
                                   .path = path};
        if ((allowed = may_read_dataset(workspace, user, &child)))
            break;
    }
    json_decref(children);
    return allowed;
}

bool access_is_owner(fuse_req_t request)
{
    uid_t uid = fuse_req_ctx(request)->uid;
    return uid == mount_of(request)->uid || uid == 0;
}

bool access_allows(fuse_req_t request, const struct tree_entry *entry)
{
    if (access_is_owner(request))
        return true;
    if (entry->kind == ENTRY_CONTROL || entry->kind == ENTRY_LOG)
        return false;
    bool dataset = entry->kind == ENTRY_DATASET_DIR || entry->kind == ENTRY_DATASET_FILE;
    if (!dataset && entry_is_directory(entry))
        return true;
    struct user user = {fuse_req_ctx(request)->uid, {fuse_req_ctx(request)->gid}, 1};
    int more_groups = fuse_req_getgroups(request, MOST_GROUPS, user.groups + 1);
    if (more_groups < 0 || more_groups > MOST_GROUPS)
        return false; /* a group may take a right away */
    user.group_count += more_groups;
    struct workspace *workspace = mount_of(request)->workspace;
    return dataset ? may_read_dataset(workspace, &user, entry)
                   : workspace_inputs_allow(workspace, entry->job, may_read, &user);
}
