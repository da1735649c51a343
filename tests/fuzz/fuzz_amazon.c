/* Parses any bytes as amazon-meta products, setting bad ones aside. Every table must get whole rows, and all four must
 * find the same number of faults. */
#include <stdlib.h>

#include "engine/input/batch.h"
#include "engine/input/formats/amazon_product.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static size_t count_faults(const uint8_t *data, size_t size, enum amazon_table table)
{
    static const uint32_t widths[] = {
        [AMAZON_PRODUCT] = 7, [AMAZON_SIMILAR] = 2, [AMAZON_CATEGORY] = 3, [AMAZON_REVIEW] = 6};
    struct run_control control = {.budget = &(struct budget){.limit = 64 * MIB}, .threads = 1};
    struct run run;
    struct error err;
    struct batch batch = {};
    struct buffer text = {};
    const struct reader *reader = reader_find("amazon-meta", &err);
    if (!reader || run_open(&run, &control, &err) < 0 || batch_begin(&batch, &run, widths[table], &err) < 0 ||
        buffer_append(&text, &run.memory, data, size, &err) < 0)
        abort();
    batch.skips = true;
    batch.morsel.text = (struct span){text.data, text.size};
    if (reader->parse(&(struct cursor){.run = &run, .state = &table}, &batch, &err) < 0 ||
        chunk_index(batch.chunk, &err) < 0)
        abort();
    size_t faults = batch_fault_count(&batch);
    batch_release(&batch);
    run_close(&run);
    return faults;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t faults = count_faults(data, size, AMAZON_PRODUCT);
    for (enum amazon_table table = AMAZON_SIMILAR; table <= AMAZON_REVIEW; table++)
        if (count_faults(data, size, table) != faults)
            abort();
    return 0;
}
