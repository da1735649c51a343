/* One application's directory under `staging`. It is locked while in use, so one that a killed process left behind
 * can be told, and the next application removes it. */
#ifndef ROWFS_SPARK_STAGING_H
#define ROWFS_SPARK_STAGING_H
#include <limits.h>
#include <sys/types.h>

#include "engine/base/error.h"
#include "engine/base/span.h"

struct staging { /* all zero is none */
    char path[PATH_MAX];
    int fd, lock;
    mode_t mode; /* of its directories */
};

int staging_open(struct staging *staging, const char *root, struct error *err);
/* Removes it with all that it holds. */
void staging_close(struct staging *staging);
/* A new file's descriptor, for writing. Executors may read it unless it is `secret`. */
int staging_create(const struct staging *staging, const char *name, bool secret, struct error *err);
int staging_write(const struct staging *staging, const char *name, const char *text, struct error *err);
#endif
