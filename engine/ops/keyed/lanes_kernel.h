/* The inner loops of lanes.c. */
#ifndef ROWFS_KEYED_LANES_KERNEL_H
#define ROWFS_KEYED_LANES_KERNEL_H
#include "engine/base/simd.h"
#include "engine/ops/keyed/lanes.h"

SIMD_DECLARE(void, lanes_of_keys, (const struct key_batch *keys, uint32_t bits, uint8_t *lanes));
SIMD_DECLARE(uint32_t, list_equal_bytes, (const uint8_t *bytes, uint32_t count, uint8_t value, uint32_t *rows));
#endif
