/* `file:` connections. Every path is walked from the connection's directory one step at a time, so that a symbolic
 * link cannot lead out of it. What is delivered is for others to read, so a new file's mode is the umask's. */
#include "engine/remote/net/local.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Closes `directory`, and opens `path` under it. */
static int descend(int directory, const char *path, bool make, int flags, struct error *err)
{
    for (const char *rest = path + strspn(path, "/"); directory >= 0 && *rest; rest += strspn(rest, "/")) {
        char step[NAME_MAX + 2];
        size_t length = strcspn(rest, "/");
        snprintf(step, sizeof step, "%.*s", (int)length, rest);
        int next = openat(directory, step, O_PATH | O_DIRECTORY | O_CLOEXEC | flags);
        if (next < 0 && errno == ENOENT && make && (mkdirat(directory, step, 0777) == 0 || errno == EEXIST))
            next = openat(directory, step, O_PATH | O_DIRECTORY | O_CLOEXEC | flags);
        rest += length;
        if (next < 0)
            error_errno(err, "cannot open the directory '%.*s'", (int)(rest - path), path);
        if (next < 0 && flags && err->code == ENOTDIR)
            error_hint(err, "symbolic links under the connection's directory are not followed");
        close(directory);
        directory = next;
    }
    return directory;
}

int local_open_directory(struct transport *transport, const char *directory, bool make, struct error *err)
{
    int place = open("/", O_PATH | O_CLOEXEC);
    if (place < 0)
        return error_errno(err, "cannot open '/'");
    place = descend(descend(place, transport->connection->path, make, 0, err), directory, make, O_NOFOLLOW, err);
    if (place < 0)
        return -1;
    int fd = openat(place, ".", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        error_errno(err, "cannot read the directory '%s'", directory);
    close(place);
    return fd;
}

static int open_parent(struct transport *transport, const char *path, bool make, struct error *err)
{
    return local_open_directory(transport, path_directory(&transport->pad, path), make, err);
}

int local_list(int directory, json_t *names, struct error *err)
{
    struct dirent **entries;
    int count = scandirat(directory, ".", &entries, nullptr, alphasort), status = 0;
    if (count < 0)
        return error_errno(err, "cannot list a directory");
    for (int i = 0; i < count; free(entries[i++])) {
        const struct dirent *entry = entries[i];
        struct stat about;
        bool is_directory =
            entry->d_type == DT_DIR ||
            (entry->d_type == DT_UNKNOWN && fstatat(directory, entry->d_name, &about, AT_SYMLINK_NOFOLLOW) == 0 &&
             S_ISDIR(about.st_mode));
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
            json_object_set_new_nocheck(names, entry->d_name, json_boolean(is_directory)) < 0)
            status = error_no_memory(err);
    }
    free(entries);
    return status;
}

static int list_names(struct transport *transport, const char *directory, json_t *names, struct error *err)
{
    int fd = local_open_directory(transport, directory, false, err);
    if (fd < 0)
        return err->code == ENOENT ? 0 : -1;
    int status = local_list(fd, names, err);
    close(fd);
    return status;
}

static int open_file(struct transport *transport, const char *path, int flags, struct error *err)
{
    int directory = open_parent(transport, path, flags & O_CREAT, err);
    if (directory < 0)
        return -1;
    int fd = openat(directory, path_file(path), flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0666);
    if (fd < 0)
        error_errno(err, "cannot open '%s'", path);
    close(directory);
    return fd;
}

static int put_file(struct transport *transport, const char *path, struct extent bytes, struct error *err)
{
    int fd = open_file(transport, path, O_WRONLY | O_CREAT | O_TRUNC, err);
    if (fd < 0)
        return -1;
    int status = extent_copy(bytes, fd, transport->run, err);
    if (status == 0 && fsync(fd) < 0)
        status = error_errno(err, "cannot write '%s'", path);
    close(fd);
    return status;
}

static int get_file(struct transport *transport, const char *path, int to, struct error *err)
{
    struct stat about;
    int fd = open_file(transport, path, O_RDONLY, err), status;
    if (fd < 0)
        return -1;
    if (fstat(fd, &about) < 0 || !S_ISREG(about.st_mode))
        status = error_set(err, EINVAL, "'%s' is not a file", path);
    else
        status = extent_copy((struct extent){fd, 0, (uint64_t)about.st_size}, to, transport->run, err);
    close(fd);
    return status;
}

int local_rename(int from_directory, const char *from, int to_directory, const char *to, unsigned flags)
{
    int status = renameat2(from_directory, from, to_directory, to, flags);
    if (status == 0 || errno != EINVAL)
        return status;
    if (flags != RENAME_EXCHANGE)
        return renameat(from_directory, from, to_directory, to);
    char aside[NAME_MAX + 1];
    snprintf(aside, sizeof aside, "_%s.tmp", from);
    if (renameat(to_directory, to, from_directory, aside) < 0)
        return -1;
    if (renameat(from_directory, from, to_directory, to) == 0)
        return renameat(from_directory, aside, from_directory, from);
    int code = errno;
    renameat(from_directory, aside, to_directory, to);
    errno = code;
    return -1;
}

/* A file that is replaced hands on its mode, and its group where that is allowed; else the group gets no access. */
static int inherit_access(int from_directory, const char *from, int to_directory, const char *to)
{
    struct stat old;
    if (fstatat(to_directory, to, &old, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(old.st_mode))
        return 0;
    int fd = openat(from_directory, from, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return -1;
    bool same_group = fchown(fd, old.st_uid, old.st_gid) == 0 || fchown(fd, (uid_t)-1, old.st_gid) == 0;
    int status = fchmod(fd, old.st_mode & (same_group ? 0777 : 0707));
    close(fd);
    return status;
}

static int rename_entry(struct transport *transport, const char *from, const char *to, bool overwrite,
                        struct error *err)
{
    int source = open_parent(transport, from, false, err);
    int target = source < 0 ? -1 : open_parent(transport, to, false, err), status = -1;
    if (target >= 0) {
        if (!overwrite || inherit_access(source, path_file(from), target, path_file(to)) == 0)
            status = local_rename(source, path_file(from), target, path_file(to), overwrite ? 0 : RENAME_NOREPLACE);
        if (status < 0 || fsync(target) < 0)
            status = error_errno(err, "cannot put '%s' in place", to);
        close(target);
    }
    if (source >= 0)
        close(source);
    return status;
}

static int remove_entry(struct transport *transport, const char *path, bool directory, struct error *err)
{
    int parent = open_parent(transport, path, false, err);
    if (parent < 0)
        return -1;
    int status = unlinkat(parent, path_file(path), directory ? AT_REMOVEDIR : 0);
    if (status < 0)
        error_errno(err, "cannot remove '%s'", path);
    close(parent);
    return status;
}

const struct transport_ops local_ops = {
    .size = sizeof(struct transport),
    .list = list_names,
    .put = put_file,
    .get = get_file,
    .rename = rename_entry,
    .remove = remove_entry,
};
