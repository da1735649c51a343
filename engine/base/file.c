#include "engine/base/file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define SPILL_NAME "a spill file"
#define AT_POSITION UINT64_MAX

ssize_t file_read_at(int fd, void *to, size_t size, uint64_t offset, const char *name, struct error *err)
{
    size_t done = 0;
    while (done < size) {
        ssize_t count = pread(fd, (char *)to + done, size - done, (off_t)(offset + done));
        if (count == 0)
            break;
        if (count < 0 && errno != EINTR)
            return error_errno(err, "cannot read %s", name);
        done += (size_t)MAX(count, 0);
    }
    return (ssize_t)done;
}

int file_write_at(int fd, const void *from, size_t size, uint64_t offset, const char *name, struct error *err)
{
    for (size_t done = 0; done < size;) {
        const char *rest = (const char *)from + done;
        ssize_t count = offset == AT_POSITION ? write(fd, rest, size - done)
                                              : pwrite(fd, rest, size - done, (off_t)(offset + done));
        if (count < 0 && errno != EINTR)
            return error_errno(err, "cannot write %s", name);
        done += (size_t)MAX(count, 0);
    }
    return 0;
}

int file_write(int fd, const void *from, size_t size, const char *name, struct error *err)
{
    return file_write_at(fd, from, size, AT_POSITION, name, err);
}

int file_make_dirs(const char *path, struct error *err)
{
    if (mkdir(path, 0700) == 0 || errno == EEXIST)
        return 0;
    const char *slash = strrchr(path, '/');
    if (errno == ENOENT && slash && slash > path) {
        char parent[PATH_MAX];
        snprintf(parent, sizeof parent, "%.*s", (int)(slash - path), path);
        if (file_make_dirs(parent, err) < 0)
            return -1;
        if (mkdir(path, 0700) == 0 || errno == EEXIST)
            return 0;
    }
    return error_errno(err, "cannot make the directory '%s'", path);
}

/* Some filesystems, NFS among them, have no O_TMPFILE. */
static int open_and_unlink(const char *dir)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/.spill-XXXXXX", dir);
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    return fd;
}

int file_open_temporary(const char *dir, struct error *err)
{
    if (file_make_dirs(dir, err) < 0)
        return -1;
    int fd = open(dir, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (fd < 0 && errno == EOPNOTSUPP)
        fd = open_and_unlink(dir);
    return fd < 0 ? error_errno(err, "cannot create a file in '%s'", dir) : fd;
}

int spill_open(struct spill *spill, struct run *run, struct error *err)
{
    spill->fd = file_open_temporary(run->control->spill_dir, err);
    spill->open = spill->fd >= 0;
    spill->size = 0;
    return spill->open ? 0 : -1;
}

int spill_write(struct spill *spill, const void *from, size_t size, uint64_t *offset, struct error *err)
{
    *offset = atomic_fetch_add(&spill->size, size);
    return file_write_at(spill->fd, from, size, *offset, SPILL_NAME, err);
}

int spill_read(const struct spill *spill, void *to, size_t size, uint64_t offset, struct error *err)
{
    ssize_t count = file_read_at(spill->fd, to, size, offset, SPILL_NAME, err);
    if (count < 0)
        return -1;
    return (size_t)count < size ? error_set(err, EIO, "%s is shorter than what was written", SPILL_NAME) : 0;
}

void spill_discard(const struct spill *spill, uint64_t offset, uint64_t size)
{
    /* Where holes cannot be punched, the space comes back at spill_close. */
    fallocate(spill->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset, (off_t)size);
}

void spill_close(struct spill *spill)
{
    if (spill->open)
        close(spill->fd);
    spill->open = false;
}
