#include "engine/spark/staging.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "engine/base/file.h"
#include "engine/remote/hive/hive.h"

#define PREFIX "rowfs-"
#define LOCK "rowfs.lock"
#define LEAST_AGE 60 /* seconds: a directory is made just before it is locked */

static int remove_if_abandoned(void *, int root, const char *name, bool is_directory, struct error *)
{
    char path[PATH_MAX];
    struct stat status;
    snprintf(path, sizeof path, "%s/" LOCK, name);
    int lock = is_directory && !strncmp(name, PREFIX, strlen(PREFIX))
                   ? openat(root, path, O_RDWR | O_NOFOLLOW | O_CLOEXEC)
                   : -1;
    if (lock < 0)
        return 0;
    bool abandoned = fstat(lock, &status) == 0 && status.st_uid == geteuid() &&
                     status.st_mtime < time(nullptr) - LEAST_AGE && flock(lock, LOCK_EX | LOCK_NB) == 0;
    close(lock);
    if (abandoned)
        tree_remove(root, name);
    return 0;
}

int staging_create(const struct staging *staging, const char *name, bool secret, struct error *err)
{
    int fd = openat(staging->fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_errno(err, "cannot create '%s' in '%s'", name, staging->path);
    if (!secret)
        fchmod(fd, staging->mode & 0640);
    return fd;
}

int staging_write(const struct staging *staging, const char *name, const char *text, struct error *err)
{
    int fd = staging_create(staging, name, true, err);
    if (fd < 0)
        return -1;
    int status = file_write(fd, text, strlen(text), name, err);
    return close(fd) < 0 && status == 0 ? error_errno(err, "cannot write '%s'", name) : status;
}

/* Executors that run as another user are let in through the group of a root that has the setgid bit. */
int staging_open(struct staging *staging, const char *root, struct error *err)
{
    struct stat status;
    char path[PATH_MAX];
    if (file_make_dirs(root, err) < 0)
        return -1;
    snprintf(path, sizeof path, "%s/.", root);
    tree_each(AT_FDCWD, path, remove_if_abandoned, nullptr, &(struct error){});
    snprintf(path, sizeof path, "%s/" PREFIX "XXXXXX", root);
    if (stat(root, &status) < 0 || !mkdtemp(path))
        return error_errno(err, "cannot make a directory in '%s'", root);
    *staging = (struct staging){.fd = tree_open(AT_FDCWD, path, false, err),
                                .lock = -1,
                                .mode = status.st_mode & S_ISGID ? S_ISGID | 0770 : 0700};
    memcpy(staging->path, path, sizeof path);
    if (staging->fd < 0 || (staging->lock = staging_create(staging, LOCK, true, err)) < 0)
        return -1;
    if (flock(staging->lock, LOCK_EX) < 0) /* without locks, no one must take it for abandoned */
        unlinkat(staging->fd, LOCK, 0);
    fchmod(staging->fd, staging->mode); /* which some shared filesystems do not have */
    return 0;
}

void staging_close(struct staging *staging)
{
    if (!staging->path[0])
        return;
    if (staging->lock >= 0)
        close(staging->lock);
    if (staging->fd >= 0)
        close(staging->fd);
    tree_remove(AT_FDCWD, staging->path);
    staging->path[0] = '\0';
}
