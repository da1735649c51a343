/* Cutting a written file into parts of near-equal size, at the row boundaries nearest to the even cuts. */
#ifndef ROWFS_PARTS_H
#define ROWFS_PARTS_H
#include "engine/output/writer.h"

/* A place between two rows. */
struct boundary {
    uint64_t offset, rows_before;
};

/* Some of a file's boundaries, in order, from the start of its rows to their end. All zero is none. */
struct landmarks {
    struct buffer list;
};

/* Notes a boundary if it is the first, about a chunk past the last one noted, or `final`. */
int landmarks_note(struct landmarks *landmarks, struct run *run, struct boundary boundary, bool final,
                   struct error *err);

/* Fills in cuts[0] to cuts[parts], so that part i is the rows from cuts[i] to cuts[i + 1]. */
int parts_cut(const struct landmarks *landmarks, const struct writer *writer, int fd, uint32_t parts,
              struct boundary *cuts, struct run *run, struct error *err);
/* The rows between two cuts of a file in chunk form. It borrows the landmarks. Free it with memory_free. */
struct stream *parts_read(const struct landmarks *landmarks, int fd, uint32_t width, const struct boundary cuts[2],
                          struct run *run, struct error *err);
#endif
