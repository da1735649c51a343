/* Telling the new rows of an appending import from those that it has. See window.c for why rows are read twice. */
#ifndef ROWFS_IMPORT_SEEN_H
#define ROWFS_IMPORT_SEEN_H
#include "engine/remote/row_file.h"

struct identity {
    uint32_t column;     /* the append column */
    const uint32_t *key; /* the table's primary key; without one, a row is known by all of its values */
    uint32_t key_count;
};

/* Writes a fingerprint of each row to fd, in row order. */
int seen_record(const struct row_file *rows, const struct identity *identity, int fd, struct run *run,
                struct error *err);

/* Adds to `store` the rows of `fetched` that the fetch before did not have. `now` and `before` are the two fetches'
 * fingerprints, and `last` the greatest append value that the earlier one saw, or nullptr. */
int seen_add_new(struct row_file *store, const struct row_file *fetched, const struct identity *identity, int now,
                 int before, const char *last, struct run *run, struct error *err);
#endif
