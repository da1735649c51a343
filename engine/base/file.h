/* Whole reads and writes, and spill files. `name` is what an error calls the file. */
#ifndef ROWFS_FILE_H
#define ROWFS_FILE_H
#include <sys/types.h>

#include "engine/base/run.h"

/* Returns the bytes read, fewer than size only at the end of the file. */
ssize_t file_read_at(int fd, void *to, size_t size, uint64_t offset, const char *name, struct error *err);
int file_write_at(int fd, const void *from, size_t size, uint64_t offset, const char *name, struct error *err);
int file_write(int fd, const void *from, size_t size, const char *name, struct error *err);
/* Makes a directory and its missing parents, with mode 0700. */
int file_make_dirs(const char *path, struct error *err);
/* A file in dir that has no name, so that not even kill -9 leaves it behind. Makes dir if it is missing. */
int file_open_temporary(const char *dir, struct error *err);

/* Blocks that any worker may add or read. One descriptor serves all of an operator's partitions or runs. */
struct spill {
    int fd;
    bool open; /* all zero is a closed spill */
    atomic_uint_fast64_t size;
};

int spill_open(struct spill *spill, struct run *run, struct error *err);
int spill_write(struct spill *spill, const void *from, size_t size, uint64_t *offset, struct error *err);
int spill_read(const struct spill *spill, void *to, size_t size, uint64_t offset, struct error *err);
/* Gives back the disk under bytes that will not be read again. */
void spill_discard(const struct spill *spill, uint64_t offset, uint64_t size);
void spill_close(struct spill *spill);
#endif
