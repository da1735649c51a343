/* Primitives over 64 bytes at a time, for *_kernel.c files (see simd.h). In a mask, bit i stands for byte i.
 * A kernel that needs more tests SIMD_WITH_AVX512, SIMD_WITH_AVX2 or SIMD_WITH_NEON, and keeps a plain branch.
 * The AVX2 level has BMI2 and carry-less multiply too; the AVX-512 level adds F, BW, DQ, VL, VBMI and VBMI2. */
#ifndef ROWFS_VECTOR_H
#define ROWFS_VECTOR_H
#include "engine/base/simd.h"
#include "engine/base/span.h"

#if defined(SIMD_WITH_AVX512)
#include <immintrin.h>
typedef __m512i vector;

ALWAYS_INLINE vector vector_load(const void *from)
{
    return _mm512_loadu_si512(from);
}

ALWAYS_INLINE uint64_t vector_equal(vector bytes, char byte)
{
    return _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8(byte));
}

/* Bytes from low to high, unsigned. */
ALWAYS_INLINE uint64_t vector_between(vector bytes, uint8_t low, uint8_t high)
{
    return _mm512_cmple_epu8_mask(_mm512_sub_epi8(bytes, _mm512_set1_epi8((char)low)),
                                  _mm512_set1_epi8((char)(high - low)));
}

/* Bytes that are not ASCII. */
ALWAYS_INLINE uint64_t vector_high(vector bytes)
{
    return _mm512_movepi8_mask(bytes);
}

#elif defined(SIMD_WITH_AVX2)
#include <immintrin.h>
typedef struct {
    __m256i low, high;
} vector;

ALWAYS_INLINE vector vector_load(const void *from)
{
    return (vector){_mm256_loadu_si256(from), _mm256_loadu_si256((const __m256i *)from + 1)};
}

ALWAYS_INLINE uint64_t vector_high(vector bytes)
{
    return (uint32_t)_mm256_movemask_epi8(bytes.low) | (uint64_t)(uint32_t)_mm256_movemask_epi8(bytes.high) << 32;
}

ALWAYS_INLINE uint64_t vector_equal(vector bytes, char byte)
{
    __m256i wanted = _mm256_set1_epi8(byte);
    return vector_high((vector){_mm256_cmpeq_epi8(bytes.low, wanted), _mm256_cmpeq_epi8(bytes.high, wanted)});
}

ALWAYS_INLINE uint64_t vector_between(vector bytes, uint8_t low, uint8_t high)
{
    /* AVX2 compares signed bytes only, so move the range to start at -128. */
    __m256i shift = _mm256_set1_epi8((char)(128 - low)), top = _mm256_set1_epi8((char)(high - low - 128));
    return ~vector_high((vector){_mm256_cmpgt_epi8(_mm256_add_epi8(bytes.low, shift), top),
                                 _mm256_cmpgt_epi8(_mm256_add_epi8(bytes.high, shift), top)});
}

#elif defined(SIMD_WITH_NEON)
#include <arm_neon.h>
typedef uint8x16x4_t vector;

ALWAYS_INLINE vector vector_load(const void *from)
{
    const uint8_t *bytes = from;
    return (vector){{vld1q_u8(bytes), vld1q_u8(bytes + 16), vld1q_u8(bytes + 32), vld1q_u8(bytes + 48)}};
}

ALWAYS_INLINE uint64_t vector_between(vector bytes, uint8_t low, uint8_t high)
{
    /* NEON has no move-mask: give each byte its bit, and add neighbours until eight bytes are left. */
    uint8x16_t bits = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201)), hits[4];
    for (int i = 0; i < 4; i++)
        hits[i] = vandq_u8(vcleq_u8(vsubq_u8(bytes.val[i], vdupq_n_u8(low)), vdupq_n_u8(high - low)), bits);
    uint8x16_t sums = vpaddq_u8(vpaddq_u8(hits[0], hits[1]), vpaddq_u8(hits[2], hits[3]));
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)), 0);
}

#else
typedef struct {
    uint8_t bytes[64];
} vector;

ALWAYS_INLINE vector vector_load(const void *from)
{
    vector loaded;
    memcpy(&loaded, from, sizeof loaded);
    return loaded;
}

ALWAYS_INLINE uint64_t vector_between(vector bytes, uint8_t low, uint8_t high)
{
    uint8_t hits[64];
    for (int i = 0; i < 64; i++)
        hits[i] = (uint8_t)(bytes.bytes[i] - low) <= (uint8_t)(high - low);
    uint64_t mask = 0;
    for (int i = 0; i < 64; i += 8) /* the product gathers eight 0-or-1 bytes into its top byte */
        mask |= (load64(hits + i) * 0x0102040810204080 >> 56) << i;
    return mask;
}
#endif

#if !defined(SIMD_WITH_AVX512) && !defined(SIMD_WITH_AVX2)
ALWAYS_INLINE uint64_t vector_equal(vector bytes, char byte)
{
    return vector_between(bytes, (uint8_t)byte, (uint8_t)byte);
}

ALWAYS_INLINE uint64_t vector_high(vector bytes)
{
    return vector_between(bytes, 0x80, 0xff);
}
#endif

/* The first `count` bits; all of them from 64 on. */
ALWAYS_INLINE uint64_t mask_first(size_t count)
{
    return count < 64 ? ((uint64_t)1 << count) - 1 : UINT64_MAX;
}

/* Bit i is the parity of bits 0 to i: from a mask of quotes, the bytes inside them. */
ALWAYS_INLINE uint64_t mask_prefix_xor(uint64_t mask)
{
#if defined(SIMD_WITH_AVX512) || defined(SIMD_WITH_AVX2)
    return (uint64_t)_mm_cvtsi128_si64(_mm_clmulepi64_si128(_mm_cvtsi64_si128((int64_t)mask), _mm_set1_epi8(-1), 0));
#else
    for (int shift = 1; shift < 64; shift *= 2)
        mask ^= mask << shift;
    return mask;
#endif
}

/* Writes base + i for each set bit i, and returns their end. It may write 64 bytes past that. */
ALWAYS_INLINE uint32_t *mask_positions(uint32_t *to, uint64_t mask, uint32_t base)
{
    uint32_t *end = to + __builtin_popcountll(mask);
#if defined(SIMD_WITH_AVX512)
    __m512i counting = _mm512_set_epi64(0x3f3e3d3c3b3a3938, 0x3736353433323130, 0x2f2e2d2c2b2a2928, 0x2726252423222120,
                                        0x1f1e1d1c1b1a1918, 0x1716151413121110, 0x0f0e0d0c0b0a0908, 0x0706050403020100);
    /* The zeroing form has a false dependency on Zen 4 and 5, which costs a scan a tenth of its speed. */
    __m512i places = _mm512_mask_compress_epi8(counting, mask, counting), bases = _mm512_set1_epi32((int)base);
    do {
        _mm512_storeu_si512(to, _mm512_add_epi32(_mm512_cvtepu8_epi32(_mm512_castsi512_si128(places)), bases));
        places = _mm512_alignr_epi32(places, places, 4);
        to += 16;
    } while (to < end);
#else
    do { /* a fixed step keeps the branch predictable */
#pragma GCC unroll 12
        for (int i = 0; i < 12; i++) {
#if defined(SIMD_WITH_AVX2)
            to[i] = base + (uint32_t)_tzcnt_u64(mask);
#else
            to[i] = base + (uint32_t)__builtin_ctzll(mask | (uint64_t)1 << 63);
#endif
            __asm__("" ::: "memory"); /* packing these into a vector is slower than storing each */
            mask &= mask - 1;
        }
        to += 12;
    } while (to < end);
#endif
    return end;
}
#endif
