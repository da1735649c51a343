/* Trees of files. No symbolic link is followed. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/remote/hive/hive.h"
#include "engine/remote/net/local.h"

int tree_open(int parent, const char *name, bool make, struct error *err)
{
    if (make && mkdirat(parent, name, 0777) < 0 && errno != EEXIST)
        return error_errno(err, "cannot make the directory '%.200s'", name);
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return fd < 0 ? error_errno(err, "cannot open the directory '%s'", name) : fd;
}

int tree_each(int parent, const char *name, tree_visit_fn *visit, void *context, struct error *err)
{
    int fd = tree_open(parent, name, false, err);
    if (fd < 0)
        return -1;
    json_t *names = json_object();
    int status = names ? local_list(fd, names, err) : error_no_memory(err);
    for (void *at = json_object_iter(names); at && status == 0; at = json_object_iter_next(names, at))
        status = visit(context, fd, json_object_iter_key(at), json_is_true(json_object_iter_value(at)), err);
    json_decref(names);
    close(fd);
    return status;
}

static int link_entry(void *context, int parent, const char *name, bool is_directory, struct error *err)
{
    int into = *(int *)context;
    if (!is_directory)
        return linkat(parent, name, into, name, 0) < 0 ? error_errno(err, "cannot link to '%s'", name) : 0;
    int below = tree_open(into, name, true, err);
    if (below < 0)
        return -1;
    int status = tree_link(parent, name, below, err);
    close(below);
    return status;
}

int tree_link(int parent, const char *name, int to, struct error *err)
{
    return tree_each(parent, name, link_entry, &to, err);
}

static int remove_entry(void *context, int parent, const char *name, bool is_directory, struct error *err)
{
    if (is_directory)
        tree_each(parent, name, remove_entry, context, err);
    unlinkat(parent, name, is_directory ? AT_REMOVEDIR : 0);
    return 0;
}

void tree_remove(int parent, const char *name)
{
    remove_entry(nullptr, parent, name, true, &(struct error){});
}
