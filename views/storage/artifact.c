/* A label is a header in this machine's byte order, which its version number shows, and then the report as JSON.
 * It is written before the file gets its name, and it describes that one file, so no crash or race between mounts can
 * pair it with other bytes. */
#include "views/storage/artifact.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

#include "views/clock.h"

#define MAGIC "rowfs result"
#define VERSION 1

struct header {
    char magic[12];
    uint32_t version;
    struct digest key, boot;
    uint64_t inode, size, serial, report_size, report_hash, sealed;
};

struct saved { /* an artifact's two files, open */
    int fd, label;
    struct header header;
};

static struct digest this_boot;

/* Where the kernel does not name its boot, an unsealed file is trusted by its writer alone. */
static void identify_boot()
{
    char id[64];
    int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? -1 : read(fd, id, sizeof id);
    if (fd >= 0)
        close(fd);
    if (length <= 0)
        length = snprintf(id, sizeof id, "%d %jd", getpid(), (intmax_t)clock_now(CLOCK_REALTIME));
    digest_add(&this_boot, id, length);
}

static struct digest current_boot()
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, identify_boot);
    return this_boot;
}

static char *label_path(const char *path, char label[PATH_MAX])
{
    snprintf(label, PATH_MAX, "%s" ARTIFACT_LABEL, path);
    return label;
}

struct artifact *artifact_new(int fd, uint64_t size, json_t *report, struct digest key, struct error *err)
{
    struct artifact *artifact = report ? malloc(sizeof *artifact) : nullptr;
    if (artifact) {
        *artifact = (struct artifact){1, fd, size, key.low ^ (uint64_t)clock_now(CLOCK_REALTIME), report, false};
    } else {
        close(fd);
        json_decref(report);
        error_no_memory(err);
    }
    return artifact;
}

struct artifact *artifact_hold(struct artifact *artifact)
{
    artifact->references++;
    return artifact;
}

void artifact_release(struct artifact *artifact)
{
    if (!artifact || --artifact->references)
        return;
    close(artifact->fd);
    json_decref(artifact->report);
    free(artifact);
}

static bool write_label(int label, const struct artifact *artifact, struct digest key, uint64_t *size)
{
    struct stat status;
    char *text = fstat(artifact->fd, &status) == 0 ? json_dumps(artifact->report, JSON_COMPACT) : nullptr;
    if (!text)
        return false;
    struct header header = {.version = VERSION,
                            .key = key,
                            .boot = current_boot(),
                            .inode = status.st_ino,
                            .size = artifact->size,
                            .serial = artifact->serial,
                            .report_size = strlen(text),
                            .report_hash = XXH3_64bits(text, strlen(text))};
    memcpy(header.magic, MAGIC, sizeof header.magic);
    *size = sizeof header + header.report_size;
    ssize_t written = writev(label, (struct iovec[]){{&header, sizeof header}, {text, header.report_size}}, 2);
    free(text);
    return written == (ssize_t)*size;
}

uint64_t artifact_save(const struct artifact *artifact, const char *path, struct digest key)
{
    char name[PATH_MAX], open_file[32];
    uint64_t label_size;
    int label = open(label_path(path, name), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (label < 0)
        return 0;
    bool written = write_label(label, artifact, key, &label_size);
    close(label);
    snprintf(open_file, sizeof open_file, "/proc/self/fd/%d", artifact->fd);
    if (written && linkat(AT_FDCWD, open_file, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0)
        return artifact->size + label_size;
    unlink(name);
    return 0;
}

static bool is_trusted(const struct saved *saved, struct digest key)
{
    const struct header *header = &saved->header;
    struct stat file, label;
    return fstat(saved->fd, &file) == 0 && fstat(saved->label, &label) == 0 &&
           !memcmp(header->magic, MAGIC, sizeof header->magic) && header->version == VERSION &&
           digest_equal(header->key, key) && header->inode == file.st_ino && header->size == (uint64_t)file.st_size &&
           header->report_size == label.st_size - sizeof *header &&
           (header->sealed || digest_equal(header->boot, current_boot()));
}

static bool open_saved(const char *path, int label_access, struct digest key, struct saved *saved)
{
    char name[PATH_MAX];
    if ((saved->fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW)) < 0)
        return false;
    saved->label = open(label_path(path, name), label_access | O_CLOEXEC | O_NOFOLLOW);
    if (saved->label >= 0) {
        if (read(saved->label, &saved->header, sizeof saved->header) == sizeof saved->header && is_trusted(saved, key))
            return true;
        close(saved->label);
    }
    close(saved->fd);
    return false;
}

struct artifact *artifact_load(const char *path, struct digest key)
{
    struct saved saved;
    struct error ignored;
    if (!open_saved(path, O_RDONLY, key, &saved))
        return nullptr;
    size_t size = saved.header.report_size;
    char *text = malloc(size);
    bool whole =
        text && read(saved.label, text, size) == (ssize_t)size && XXH3_64bits(text, size) == saved.header.report_hash;
    json_t *report = whole ? json_loadb(text, size, JSON_ALLOW_NUL, nullptr) : nullptr;
    free(text);
    close(saved.label);
    struct artifact *artifact = artifact_new(saved.fd, saved.header.size, report, key, &ignored);
    if (artifact) {
        artifact->serial = saved.header.serial;
        artifact->sealed = saved.header.sealed;
    }
    return artifact;
}

void artifact_seal(const char *path, struct digest key)
{
    struct saved saved;
    if (!open_saved(path, O_RDWR, key, &saved))
        return;
    if (!saved.header.sealed && fdatasync(saved.fd) == 0) {
        saved.header.sealed = true;
        if (pwrite(saved.label, &saved.header, sizeof saved.header, 0) == sizeof saved.header)
            fdatasync(saved.label);
    }
    close(saved.label);
    close(saved.fd);
}

static uint64_t delete_file(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && unlink(path) == 0 ? status.st_size : 0;
}

uint64_t artifact_delete(const char *path)
{
    char name[PATH_MAX];
    uint64_t size = delete_file(path);
    return size + delete_file(label_path(path, name));
}
