/* Putting rows in key order with the engine's sorter, on its threads and within its memory. */
#ifndef ROWFS_DERIVE_GATHER_H
#define ROWFS_DERIVE_GATHER_H
#include "engine/derive/pass.h"
#include "engine/ops/sort/sorter.h"

struct gather {       /* all zero may be closed */
    struct sink sink; /* adds rows in any order */
    struct sorter sorter;
    struct gather_lane {
        uint64_t rows, bytes;
    } CACHE_ALIGNED *lanes;
};

int gather_open(struct gather *gather, struct run *run, struct error *err);
void gather_close(struct gather *gather);

/* Rows with one key come out by rising `order`, which must differ among them. The value is tidied. A row with neither
 * a value nor an origin takes less room. */
int gather_add(struct gather *gather, unsigned worker, const struct pair *pair, uint64_t order, struct error *err);

/* Takes the next row, which `repeats` the key of the one before it or not. */
typedef int gather_put_fn(void *context, struct task *task, struct pair *pair, uint64_t order, bool repeats,
                          struct error *err);
/* Runs a pass, with its run and layers set, over the rows in order. If `put` is nullptr they go to its ADDED layer. */
int gather_finish(struct gather *gather, struct pass *pass, gather_put_fn *put, void *context, struct error *err);
#endif
