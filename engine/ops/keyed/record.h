/* Records: the rows of a batch as they are kept, in a row table or on disk.
 * A record is this header, a label unless there is no use for one, the key as table.h has it, and the text. */
#ifndef ROWFS_KEYED_RECORD_H
#define ROWFS_KEYED_RECORD_H
#include "engine/ops/hash/table.h"
#include "engine/ops/keyed/batch.h"

enum {
    RECORD_REPEATS = 1,  /* an earlier record in its table has the same key */
    RECORD_FOLLOWED = 2, /* a later one has */
    RECORD_MATCHED = 4,  /* it has met a row from outside the table */
    RECORD_BLANK = 8,    /* its key equals no other */
    RECORD_MARK_BITS = 4,
};
#define RECORD_TEXT_LIMIT ((size_t)1 << (32 - RECORD_MARK_BITS))

struct record {
    uint32_t kin;     /* in a table, the first and last of a key's several records have the list of them; else 0 */
    atomic_uint bits; /* the text's size, above the marks */
};

struct record_form {
    bool words, labelled;
};

ALWAYS_INLINE size_t record_key_offset(struct record_form form)
{
    return sizeof(struct record) + (form.labelled ? sizeof(uint64_t) : 0);
}

ALWAYS_INLINE uint32_t record_bits(const struct record *record)
{
    return atomic_load_explicit(&record->bits, memory_order_relaxed);
}

/* For the one thread that may change the record. */
ALWAYS_INLINE void record_mark(struct record *record, uint32_t marks)
{
    atomic_store_explicit(&record->bits, record_bits(record) | marks, memory_order_relaxed);
}

ALWAYS_INLINE uint64_t record_label(const struct record *record, struct record_form form)
{
    return form.labelled ? load64(record + 1) : 0;
}

ALWAYS_INLINE struct span record_text(const struct record *record, struct record_form form)
{
    const char *key = (const char *)record + record_key_offset(form);
    size_t key_size = form.words ? sizeof(uint64_t) : sizeof(uint32_t) + load32(key);
    return (struct span){key + key_size, record_bits(record) >> RECORD_MARK_BITS};
}

/* The record that lies next in memory. */
ALWAYS_INLINE struct record *record_after(const struct record *record, struct record_form form)
{
    struct span text = record_text(record, form);
    return (struct record *)((char *)record + store_round((size_t)(text.data - (const char *)record) + text.size));
}

ALWAYS_INLINE size_t record_size(const struct row_batch *batch, uint32_t row, bool labelled)
{
    size_t header = record_key_offset((struct record_form){.labelled = labelled});
    return store_round(header + hash_key_size(&batch->keys, row) + batch->texts[row].size);
}

/* Writes a row, with this label unless `label` is nullptr. It may write MEMORY_SLACK bytes past the record. */
ALWAYS_INLINE void record_write(char *to, const struct row_batch *batch, uint32_t row, const uint64_t *label)
{
    struct span text = batch->texts[row];
    store32(to + offsetof(struct record, kin), 0);
    store32(to + offsetof(struct record, bits),
            (uint32_t)text.size << RECORD_MARK_BITS | batch->keys.blank[row] * RECORD_BLANK);
    to += sizeof(struct record);
    if (label) {
        store64(to, *label);
        to += sizeof *label;
    }
    copy_over(hash_key_write(to, &batch->keys, row), text.data, text.size);
}

/* Fills a batch from records that lie one after another. It points into them. */
int records_read(const char *data, uint32_t count, struct record_form form, struct run *run, struct row_batch *batch,
                 struct error *err);
#endif
