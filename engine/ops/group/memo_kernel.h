/* The inner loops of memo.c. A line is a key's text, in `words` words, and then its entry. */
#ifndef ROWFS_GROUP_MEMO_KERNEL_H
#define ROWFS_GROUP_MEMO_KERNEL_H
#include "engine/base/simd.h"
#include "engine/ops/group/memo.h"

SIMD_DECLARE(uint32_t, memo_recall,
             (const struct memo *memo, const struct cells *keys, char **entries, uint32_t *missed));
/* Gives each key that is short enough its line. */
SIMD_DECLARE(void, memo_note, (const struct memo *memo, const struct cells *keys, char *const *entries));
#endif
