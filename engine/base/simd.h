/* Choosing vector code at run time.
 *
 * A file named *_kernel.c is compiled once for each level, on the primitives in vector.h, so one source gives the
 * vector kernels and their portable twin. Its header declares SIMD_DECLARE(size_t, count, (const char *)), it
 * defines `size_t SIMD_NAME(count)(const char *)`, and callers write SIMD_CALL(count)(text). */
#ifndef ROWFS_SIMD_H
#define ROWFS_SIMD_H

enum simd_level { SIMD_OFF, SIMD_NEON, SIMD_AVX2, SIMD_AVX512 };

/* The best level that the CPU has and ROWFS_SIMD (off, neon, avx2, avx512) allows. Tests may lower it. */
extern enum simd_level simd_level;
const char *simd_level_name(enum simd_level level);

#define SIMD_PASTE(name, suffix) name##_##suffix
#define SIMD_EXPAND(name, suffix) SIMD_PASTE(name, suffix)
#ifndef SIMD_SUFFIX
#define SIMD_SUFFIX portable
#endif
#define SIMD_NAME(name) SIMD_EXPAND(name, SIMD_SUFFIX)

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a type and a parameter list */
#if defined(__x86_64__)
#define SIMD_DECLARE(type, name, parameters) \
    type name##_portable parameters;         \
    type name##_avx2 parameters;             \
    type name##_avx512 parameters
#define SIMD_CALL(name) \
    (simd_level == SIMD_AVX512 ? name##_avx512 : simd_level == SIMD_AVX2 ? name##_avx2 : name##_portable)
#elif defined(__aarch64__)
#define SIMD_DECLARE(type, name, parameters) \
    type name##_portable parameters;         \
    type name##_neon parameters
#define SIMD_CALL(name) (simd_level == SIMD_NEON ? name##_neon : name##_portable)
#else
#define SIMD_DECLARE(type, name, parameters) type name##_portable parameters
#define SIMD_CALL(name) name##_portable
#endif
/* NOLINTEND(bugprone-macro-parentheses) */
#endif
