/* Where an output's bytes go, in order. For one thread at a time. */
#ifndef ROWFS_OUTLET_H
#define ROWFS_OUTLET_H
#include "engine/base/run.h"

enum outlet_mode {
    OUTLET_FILE,   /* an empty regular file */
    OUTLET_STREAM, /* anything; bytes are held back while the run has open inputs */
    OUTLET_HELD,   /* the same, but all are held back until the end */
};

struct outlet {
    struct run *run;
    enum outlet_mode mode;
    int stream;        /* -1 for a file */
    int file;          /* for a stream, a temporary file of the bytes held back, or -1 */
    uint64_t size;     /* all the bytes taken */
    uint64_t reserved; /* disk set aside for the file */
    bool flowing;      /* the stream has had all the bytes so far */
};

void outlet_open(struct outlet *outlet, struct run *run, enum outlet_mode mode, int fd);
int outlet_write(struct outlet *outlet, struct span bytes, struct error *err);
/* Says that nothing can fail from here on, so that nothing more is held back. */
int outlet_release(struct outlet *outlet, struct error *err);
/* Call it after the last write. */
int outlet_finish(struct outlet *outlet, struct error *err);
/* Leaves the caller's descriptor open. */
void outlet_close(struct outlet *outlet);
#endif
