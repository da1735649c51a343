/* A row table: rows held in memory as records, which can be walked in their order or found by key. */
#ifndef ROWFS_KEYED_ROW_TABLE_H
#define ROWFS_KEYED_ROW_TABLE_H
#include "engine/ops/keyed/key_index.h"
#include "engine/ops/keyed/record.h"

/* The records of one batch, which lie one after another. */
struct segment {
    uint32_t ref, count;
};

/* The records that share a key, in their order. */
struct kin {
    uint32_t count, refs[];
};

enum { /* what a table keeps beside keys, texts and marks */
       ROW_TABLE_LABELS = 1,
       ROW_TABLE_KIN = 2,
};

struct row_table {
    struct key_index index; /* leads to each key's last record */
    struct record_form form;
    struct buffer segments; /* in row order */
    uint64_t rows;
    bool lists_kin;
    atomic_bool repeats; /* some key has several records */
    bool complete;       /* it took the whole feed; if not, the rest is still there */
};

/* Reads a feed, which it only borrows, until that ends or the table takes about `limit` bytes. */
struct row_table *row_table_load(struct row_feed *feed, unsigned keeps, size_t limit, struct error *err);
/* Accepts nullptr. */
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

/* For a record whose `kin` is not 0. */
ALWAYS_INLINE struct kin *row_table_kin(const struct row_table *table, const struct record *record)
{
    return (struct kin *)store_at(table->index.store.blocks, record->kin);
}

struct members {
    const uint32_t *refs;
    uint32_t count;
};

/* The records of the key whose first or last is *ref, or none if that is 0. A lone one is listed at `ref` itself. */
ALWAYS_INLINE struct members row_table_members(const struct row_table *table, const uint32_t *ref)
{
    const struct record *record = row_table_at(table, *ref);
    if (!*ref || !record->kin)
        return (struct members){ref, *ref != 0};
    const struct kin *kin = row_table_kin(table, record);
    return (struct members){kin->refs, kin->count};
}

/* The next record in a segment. */
ALWAYS_INLINE uint32_t row_table_after(const struct row_table *table, uint32_t ref)
{
    const struct record *record = row_table_at(table, ref);
    return ref + (uint32_t)(((const char *)record_after(record, table->form) - (const char *)record) / STORE_UNIT);
}

/* Brings into cache the given records and then their lists, so that the misses overlap. A reference may be 0. */
#define ROW_TABLE_PREFETCH 256
void row_table_prefetch_kin(const struct row_table *table, const uint32_t *refs, uint32_t count);
/* The same, and then the first few records in each list. */
void row_table_prefetch_members(const struct row_table *table, const uint32_t *refs, uint32_t count);

/* Undoes a load: gives the table's rows and then those left in the feed. It takes both. */
struct row_feed *row_table_unload(struct row_table *table, struct row_feed *rest, struct error *err);
/* Only the rows of `feed` whose key is in `table`, which is borrowed while the feed is read. */
struct row_feed *row_table_filter(const struct row_table *table, struct row_feed *feed, struct error *err);
#endif
