/* A result on the disk: a file of exactly its bytes, and beside it a label that holds its report.
 *
 * Nothing is synced while a reader waits. Instead the label names the boot in which the file was written: within
 * that boot the page cache vouches for it, and after it the file counts only if it has been sealed. */
#ifndef ROWFS_ARTIFACT_H
#define ROWFS_ARTIFACT_H
#include <stdatomic.h>

#include "views/storage/digest.h"

#define ARTIFACT_LABEL ".label" /* added to the file's name */

struct artifact { /* read-only, and counted */
    atomic_uint references;
    int fd;
    uint64_t size;
    uint64_t serial; /* tells it from any other file that was ever written for its key */
    json_t *report;
    bool sealed;
};

/* Takes over fd, a temporary file of `size` bytes, and report, on failure too. */
struct artifact *artifact_new(int fd, uint64_t size, json_t *report, struct digest key, struct error *err);
struct artifact *artifact_hold(struct artifact *artifact);
void artifact_release(struct artifact *artifact);

/* Gives a new artifact a name that is free. Returns the bytes that it takes there, or 0 if it could not. */
uint64_t artifact_save(const struct artifact *artifact, const char *path, struct digest key);
/* nullptr if it is missing, damaged, of another version or key, or not to be trusted. */
struct artifact *artifact_load(const char *path, struct digest key);
/* Syncs the file, and then marks it as synced. */
void artifact_seal(const char *path, struct digest key);
/* Returns the bytes that it took. */
uint64_t artifact_delete(const char *path);
#endif
