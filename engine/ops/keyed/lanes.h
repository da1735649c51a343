/* Lanes: work on shared state that is parallel and yet in row order, with no atomics.
 *
 * The state is split into lanes, each behind its own turnstile. A batch passes through every lane in turn, and in each
 * it handles the rows that belong there. So the batches follow each other through the lanes like a pipeline. */
#ifndef ROWFS_KEYED_LANES_H
#define ROWFS_KEYED_LANES_H
#include "engine/ops/hash/table.h"
#include "engine/ops/keyed/batch.h"

#define LANES_MAX (1U << HASH_MAX_SHARD_BITS)
/* For a row that is in no lane. */
#define LANE_NONE UINT8_MAX

struct lanes {
    struct run *run;
    uint32_t bits; /* there are 2^bits lanes */
    struct {
        struct turnstile turnstile;
    } CACHE_ALIGNED gates[LANES_MAX];
};

/* Enough lanes for the run's workers seldom to meet, ready for batch 0. */
void lanes_init(struct lanes *lanes, struct run *run);
/* Sets batch->lanes to each key's hash_shard. Blank keys get LANE_NONE. */
void lanes_choose_by_key(const struct lanes *lanes, struct row_batch *batch);

/* Calls visit for every lane, with the `count` rows that batch->lanes puts there listed in batch->rows. */
typedef int lanes_visit_fn(void *context, uint32_t lane, struct row_batch *batch, uint32_t count, struct error *err);
int lanes_pass(struct lanes *lanes, struct row_batch *batch, lanes_visit_fn *visit, void *context, struct error *err);

/* Lists in batch->rows the rows whose byte in `bytes` has this value, and returns how many. */
uint32_t lanes_list(struct row_batch *batch, const uint8_t *bytes, uint8_t value);
#endif
