#include "engine/ops/keyed/lanes.h"

#include "engine/ops/keyed/lanes_kernel.h"

void lanes_init(struct lanes *lanes, struct run *run)
{
    *lanes = (struct lanes){.run = run};
    while (run->threads > 1 && lanes->bits < HASH_MAX_SHARD_BITS && 1U << lanes->bits < 2 * run->threads)
        lanes->bits++;
}

void lanes_choose_by_key(const struct lanes *lanes, struct row_batch *batch)
{
    SIMD_CALL(lanes_of_keys)(&batch->keys, lanes->bits, batch->lanes);
}

uint32_t lanes_list(struct row_batch *batch, const uint8_t *bytes, uint8_t value)
{
    return SIMD_CALL(list_equal_bytes)(bytes, batch->count, value, batch->rows);
}

int lanes_pass(struct lanes *lanes, struct row_batch *batch, lanes_visit_fn *visit, void *context, struct error *err)
{
    for (uint32_t lane = 0; lane < 1U << lanes->bits; lane++) {
        uint32_t count = lanes_list(batch, batch->lanes, (uint8_t)lane);
        struct turnstile *turnstile = &lanes->gates[lane].turnstile;
        if (turnstile_enter(turnstile, lanes->run, batch->seq, err) < 0 || visit(context, lane, batch, count, err) < 0)
            return -1;
        if (!batch->more)
            turnstile_leave(turnstile);
    }
    return 0;
}
