/* The operator that brings a chain of derived tables up to date, and gives the last one's rows in key order as the
 * columns `key` and `value`. docs/derived.md says what users may rely on, and update.h how it works. */
#ifndef ROWFS_DERIVE_H
#define ROWFS_DERIVE_H
#include "engine/derive/definition.h"

/* Where a chain keeps what it knows between computations: numbered files, and a JSON ledger that tells of them.
 * Any of them may vanish. It lasts through all the attempts at one computation. */
struct shelf {
    /* The last ledger, which is borrowed, or nullptr. */
    json_t *(*ledger)(struct shelf *shelf);
    /* A new descriptor, or -1 if the file has gone. */
    int (*open)(struct shelf *shelf, uint64_t id);
    /* Borrows fd, a temporary file in the spill directory. */
    int (*keep)(struct shelf *shelf, uint64_t id, int fd, uint64_t size, struct error *err);
    /* Replaces the ledger in one step, and removes the files that its list "files" no longer has. Fails with ESTALE
     * if an input changed while it was being read. */
    int (*commit)(struct shelf *shelf, json_t *ledger, struct error *err);
    uint64_t rows_read; /* by the attempts so far */
};

/* The columns have the types of the last result, and a change in those is a redo. */
struct plan *derive_plan(struct arena *arena, const struct derive_chain *chain, struct shelf *shelf, struct error *err);

/* These read one map, or a reduce, from a spec, all but its `from`, `toprefix` and `fromprefix`. They
 * borrow the text. */
int derive_parse_rule(struct derive_rule *rule, struct arena *arena, const json_t *map,
                      const struct expr_connector *sql, struct error *err);
int derive_parse_reduce(struct derive_table *table, struct arena *arena, const json_t *spec,
                        const struct expr_connector *sql, struct error *err);
#endif
