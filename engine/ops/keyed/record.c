#include "engine/ops/keyed/record.h"

int records_read(const char *data, uint32_t count, struct record_form form, struct run *run, struct row_batch *batch,
                 struct error *err)
{
    batch->keys.words = form.words;
    if (row_batch_resize(batch, run, count, err) < 0 || key_batch_resize(&batch->keys, run, count, err) < 0)
        return -1;
    const struct row_batch to = *batch;
    const struct record *record = (const struct record *)data;
    for (uint32_t row = 0; row < count; row++, record = record_after(record, form)) {
        const char *key = (const char *)record + record_key_offset(form);
        if (form.words)
            to.keys.codes[row] = load64(key);
        else
            to.keys.spans[row] = hash_key_bytes(key);
        to.keys.blank[row] = (record_bits(record) & RECORD_BLANK) != 0;
        to.texts[row] = record_text(record, form);
        to.labels[row] = record_label(record, form);
    }
    if (!form.words)
        key_batch_hash(&batch->keys);
    return 0;
}
