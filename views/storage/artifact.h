/* One file of the cache: a result's bytes from offset 0, then its report as JSON, then a footer.
 *
 * Nothing is synced while a reader waits. Instead the footer names the boot in which the file was written: within
 * that boot the page cache vouches for it, and after it the file counts only if it has been sealed. */
#ifndef ROWFS_ARTIFACT_H
#define ROWFS_ARTIFACT_H
#include <stdatomic.h>

#include "views/storage/digest.h"

struct artifact { /* read-only, and counted */
    atomic_uint references;
    int fd;
    uint64_t size;   /* of the result */
    uint64_t serial; /* tells it from any other file that was ever written for its key */
    json_t *report;
    bool sealed;
};

/* Completes a file that holds `size` bytes of a result. Takes over fd and report, on failure too. */
struct artifact *artifact_finish(int fd, uint64_t size, json_t *report, struct digest key, struct error *err);
/* NULL if the file is missing, damaged, of another version or key, or not to be trusted. */
struct artifact *artifact_load(const char *path, struct digest key);
/* Gives a name to an artifact that was written to a temporary file. */
bool artifact_link(const struct artifact *artifact, const char *path);
/* Syncs the file, and then marks it as synced. */
void artifact_seal(const char *path, struct digest key);

struct artifact *artifact_hold(struct artifact *artifact);
void artifact_release(struct artifact *artifact);
#endif
