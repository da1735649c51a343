/* The inner loops of table.c. They assume that the table has room for every key. */
#ifndef ROWFS_HASH_TABLE_KERNEL_H
#define ROWFS_HASH_TABLE_KERNEL_H
#include "engine/base/simd.h"
#include "engine/ops/hash/table.h"

/* The arguments of hash_table_insert, or with `refs` those of hash_table_exchange. */
struct table_change {
    const uint32_t *rows;
    uint32_t count;
    const uint32_t *refs;
    uint32_t *replaced;
    struct store_cursor *cursor;
    char **entries;
    uint8_t *added;
};

SIMD_DECLARE(int, table_apply,
             (struct hash_table * table, const struct key_batch *keys, const struct table_change *change,
              struct error *err));
SIMD_DECLARE(uint32_t, table_recall,
             (const struct hash_table *table, const struct key_batch *keys, char **entries, uint32_t *missed));
SIMD_DECLARE(void, table_find, (const struct hash_table *shards, const struct key_batch *keys, uint32_t *refs));
/* Puts every key of one table into the buckets of another. */
SIMD_DECLARE(void, table_move, (const struct hash_table *from, const struct hash_table *to));
#endif
