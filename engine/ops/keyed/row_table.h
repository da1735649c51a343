/* A row table: rows held in memory as records, which can be walked in their order or found by key. */
#ifndef ROWFS_KEYED_ROW_TABLE_H
#define ROWFS_KEYED_ROW_TABLE_H
#include "engine/ops/keyed/key_index.h"
#include "engine/ops/keyed/record.h"

/* The records of one batch, which lie one after another. */
struct segment {
    uint32_t ref, count;
};

struct row_table {
    struct key_index index; /* leads to each key's last record */
    struct record_form form;
    struct buffer segments; /* in row order */
    uint64_t rows;
    atomic_bool repeats; /* some key has several records */
    bool complete;       /* it took the whole feed; if not, the rest is still there */
};

/* Reads a feed, which it only borrows, until that ends or the table takes about `limit` bytes. */
struct row_table *row_table_load(struct row_feed *feed, bool labelled, size_t limit, struct error *err);
/* Accepts NULL. */
void row_table_free(struct row_table *table);

static inline size_t row_table_segment_count(const struct row_table *table)
{
    return table->segments.size / sizeof(struct segment);
}

static inline struct segment row_table_segment(const struct row_table *table, size_t number)
{
    return ((const struct segment *)table->segments.data)[number];
}

ALWAYS_INLINE struct record *row_table_at(const struct row_table *table, uint32_t ref)
{
    return (struct record *)store_at(table->index.store.blocks, ref);
}

/* Brings into cache the first records of several rings, a step of each at a time, so that their misses overlap.
 * A ring is given by any of its records, or 0 for none. */
#define ROW_TABLE_RINGS 128
void row_table_prefetch_rings(const struct row_table *table, const uint32_t *refs, uint32_t count);

/* Undoes a load: gives the table's rows and then those left in the feed. It takes both. */
struct row_feed *row_table_unload(struct row_table *table, struct row_feed *rest, struct error *err);
/* Only the rows of `feed` whose key is in `table`, which is borrowed while the feed is read. */
struct row_feed *row_table_filter(const struct row_table *table, struct row_feed *feed, struct error *err);
#endif
