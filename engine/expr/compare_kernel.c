/* One loop serves all six comparisons: it finds the outcome in each lane, and looks it up in the wanted set. */
#include "engine/expr/compare_kernel.h"

#include "engine/expr/lanes.h"

void SIMD_NAME(compare_numbers)(struct values *left, const struct values *right, bool reals, unsigned outcomes)
{
    int64_t if_less = outcomes & OUTCOME_LESS ? 1 : 0, if_equal = outcomes & OUTCOME_EQUAL ? 1 : 0,
            if_greater = outcomes & OUTCOME_GREATER ? 1 : 0;
    signed_lanes *first = (signed_lanes *)left->integers, *end = first + howmany(left->count, LANES);
    for (const signed_lanes *second = (const signed_lanes *)right->integers; first < end; first++, second++) {
        signed_lanes less = reals ? (real_lanes)*first < (real_lanes)*second : *first < *second;
        signed_lanes greater = reals ? (real_lanes)*first > (real_lanes)*second : *first > *second;
        *first = (less & if_less) | (greater & if_greater) | (~(less | greater) & if_equal);
    }
}
