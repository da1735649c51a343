/* Writes rows that were set aside as CSV with the columns file, line, reason and text. With no rows
 * it writes nothing. */
#ifndef ROWFS_REJECTS_H
#define ROWFS_REJECTS_H
#include "engine/base/run.h"

struct rejects {             /* set the first two, and leave the rest zero */
    int fd;                  /* an empty file */
    struct account *account; /* the buffer goes when this closes */
    struct buffer pending;
    uint64_t size, rows;
};

/* A run_reject_fn whose context is a struct rejects. With a nullptr context it passes the row over. */
int rejects_add(void *context, const char *file, uint64_t line, const char *reason, struct span text,
                struct error *err);
int rejects_flush(struct rejects *rejects, struct error *err);
#endif
