/* As many 64-bit lanes as one register of this vector level holds, for the expression kernels. The compiler turns
 * operators on these types into the level's instructions; a comparison gives all ones in the lanes where it holds. */
#ifndef ROWFS_LANES_H
#define ROWFS_LANES_H
#include "engine/base/span.h"

#if defined(SIMD_WITH_AVX512)
#define LANES 8
#elif defined(SIMD_WITH_AVX2)
#define LANES 4
#else
#define LANES 2
#endif

/* They may be loaded from and stored to arrays of any type and alignment. */
#define LANES_OF __attribute__((vector_size(8 * LANES), aligned(1), may_alias))
typedef uint64_t lanes LANES_OF;
typedef int64_t signed_lanes LANES_OF;
typedef double real_lanes LANES_OF;
typedef uint32_t half_lanes LANES_OF;
typedef uint16_t quarter_lanes LANES_OF;
typedef uint8_t byte_lanes LANES_OF;

ALWAYS_INLINE bool lanes_any(lanes bits)
{
    uint64_t any = 0;
    for (int i = 0; i < LANES; i++)
        any |= bits[i];
    return any;
}
#endif
