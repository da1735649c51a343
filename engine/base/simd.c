#include "engine/base/simd.h"

#include <stdlib.h>

#include "engine/base/span.h"

enum simd_level simd_level;

static const char *const level_names[] = {"off", "neon", "avx2", "avx512"};

const char *simd_level_name(enum simd_level level)
{
    return level_names[level];
}

static bool cpu_has(enum simd_level level)
{
#if defined(__x86_64__)
    __builtin_cpu_init();
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("pclmul");
    /* Every CPU with VBMI2 and VL has the other AVX-512 parts that the kernels use. */
    bool avx512 = avx2 && __builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("avx512vl");
    return (level == SIMD_AVX2 && avx2) || (level == SIMD_AVX512 && avx512);
#elif defined(__aarch64__)
    return level == SIMD_NEON;
#else
    return level == SIMD_OFF;
#endif
}

[[gnu::constructor]] static void choose_level()
{
    const char *ceiling = getenv("ROWFS_SIMD");
    for (enum simd_level level = SIMD_OFF; level <= SIMD_AVX512; level++) {
        if (cpu_has(level))
            simd_level = level;
        if (ceiling && strcmp(ceiling, level_names[level]) == 0)
            break;
    }
}
