/* Reads and writes the trailer of a cache file. It is in this machine's byte order, which the version number shows. */
#include "views/storage/artifact.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/base/file.h"
#include "views/clock.h"

#define MAGIC "rowfs result"
#define VERSION 1
#define FILE_NAME "the result in the cache"

struct footer {
    struct digest key, boot;
    uint64_t size, report_size, serial, sealed;
    char magic[12];
    uint32_t version;
};

static struct digest this_boot;

/* Where the kernel does not name its boot, an unsealed file is trusted by its writer alone. */
static void identify_boot(void)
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

static struct digest current_boot(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, identify_boot);
    return this_boot;
}

/* Takes over fd and report. */
static struct artifact *artifact_new(int fd, const struct footer *footer, json_t *report)
{
    struct artifact *artifact = report ? malloc(sizeof *artifact) : NULL;
    if (artifact) {
        *artifact = (struct artifact){1, fd, footer->size, footer->serial, report, footer->sealed};
    } else {
        close(fd);
        json_decref(report);
    }
    return artifact;
}

static int write_footer(int fd, const struct footer *footer, struct error *err)
{
    return file_write_at(fd, footer, sizeof *footer, footer->size + footer->report_size, FILE_NAME, err);
}

struct artifact *artifact_finish(int fd, uint64_t size, json_t *report, struct digest key, struct error *err)
{
    char *text = json_dumps(report, JSON_COMPACT);
    struct footer footer = {.key = key,
                            .boot = current_boot(),
                            .size = size,
                            .report_size = text ? strlen(text) : 0,
                            .serial = key.low ^ (uint64_t)clock_now(CLOCK_REALTIME),
                            .version = VERSION};
    memcpy(footer.magic, MAGIC, sizeof footer.magic);
    struct artifact *artifact = artifact_new(fd, &footer, report);
    int status =
        artifact && text ? file_write_at(fd, text, footer.report_size, size, FILE_NAME, err) : error_no_memory(err);
    free(text);
    if (status == 0 && write_footer(fd, &footer, err) == 0)
        return artifact;
    artifact_release(artifact);
    return NULL;
}

/* Returns the descriptor of a file that can be trusted, else -1. */
static int open_trusted(const char *path, int access, struct digest key, struct footer *footer)
{
    int fd = open(path, access | O_CLOEXEC | O_NOFOLLOW);
    if (fd < 0)
        return -1;
    off_t start = lseek(fd, 0, SEEK_END) - (off_t)sizeof *footer;
    if (start >= 0 && pread(fd, footer, sizeof *footer, start) == sizeof *footer &&
        !memcmp(footer->magic, MAGIC, sizeof footer->magic) && footer->version == VERSION &&
        digest_equal(footer->key, key) && footer->size <= (uint64_t)start &&
        footer->report_size == start - footer->size && (footer->sealed || digest_equal(footer->boot, current_boot())))
        return fd;
    close(fd);
    return -1;
}

struct artifact *artifact_load(const char *path, struct digest key)
{
    struct footer footer;
    int fd = open_trusted(path, O_RDONLY, key, &footer);
    if (fd < 0)
        return NULL;
    char *text = malloc(footer.report_size);
    json_t *report = NULL;
    if (text && pread(fd, text, footer.report_size, (off_t)footer.size) == (ssize_t)footer.report_size)
        report = json_loadb(text, footer.report_size, JSON_ALLOW_NUL, NULL);
    free(text);
    return artifact_new(fd, &footer, report);
}

bool artifact_link(const struct artifact *artifact, const char *path)
{
    char open_file[32];
    snprintf(open_file, sizeof open_file, "/proc/self/fd/%d", artifact->fd);
    return linkat(AT_FDCWD, open_file, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

void artifact_seal(const char *path, struct digest key)
{
    struct footer footer;
    struct error ignored;
    int fd = open_trusted(path, O_RDWR, key, &footer);
    if (fd < 0)
        return;
    if (!footer.sealed && fdatasync(fd) == 0) {
        struct stat before;
        bool dated = fstat(fd, &before) == 0;
        footer.sealed = true;
        write_footer(fd, &footer, &ignored);
        if (dated) /* the mtime is the time of last use, which orders evictions */
            futimens(fd, (struct timespec[]){before.st_atim, before.st_mtim});
    }
    close(fd);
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
