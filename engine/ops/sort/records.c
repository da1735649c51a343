/* Sorting rows as records (record.h): the method for any key and any row. */
#include "engine/ops/sort/method.h"
#include "engine/ops/sort/radix_kernel.h"
#include "engine/ops/sort/record.h"
#include "engine/ops/sort/runs.h"
#include "engine/ops/sort/splitters.h"

#define LINE 64
#define LOOK_AHEAD 16     /* records */
#define FETCHED_MOST 1024 /* of a record; the processor follows a longer copy by itself */

static void gather(const struct slab *slab, size_t first, size_t count, uint64_t *items)
{
    const uint32_t *offsets = (const uint32_t *)slab_handles(slab) + first;
    for (size_t i = 0; i < count; i++)
        items[i] = (uintptr_t)(slab->data + offsets[i]);
}

/* Brings records into the cache, where sorting and printing then find them. Reading each one's size sets the pace:
 * a processor drops prefetches that come too fast. */
static void fetch(const uint64_t *items, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *record = record_of(items[i]), *coming = record_of(items[MIN(i + LOOK_AHEAD, count - 1)]);
        __builtin_prefetch(coming);
        __builtin_prefetch(coming + LINE);
        size_t size = MIN(record_size(record) + 8, FETCHED_MOST);
        __builtin_prefetch(record + size);
        for (size_t at = 2 * LINE; at < size; at += LINE)
            __builtin_prefetch(record + at);
        __asm__ volatile(""); /* the compiler drops a loop that only prefetches */
    }
}

static void sort(uint64_t *items, uint64_t *spare, size_t count)
{
    fetch(items, count);
    SIMD_CALL(radix_sort_records)(items, spare, count);
}

static bool same_key(uint64_t a, uint64_t b)
{
    struct span key = record_key(record_of(a));
    return key.size == record_key(record_of(b)).size &&
           record_shared(record_of(a), record_of(b), 0, key.size) == key.size;
}

static ssize_t print(const uint64_t *items, size_t count, bool descending, struct chunk *chunk, size_t size,
                     struct error *err)
{
    (void)descending; /* it is in the keys */
    char *start = chunk_reserve(chunk, MAX(size, record_row(record_of(items[0])).size), err), *to = start;
    if (!start)
        return -1;
    size_t done = 0;
    for (; done < count; done++) {
        struct span row = record_row(record_of(items[done]));
        if (unlikely((size_t)(to - start) + row.size > size) && done)
            break;
        to = record_copy(to, row.data, row.size);
    }
    chunk->size += (size_t)(to - start);
    return (ssize_t)done;
}

static int save(struct run_writer *writer, const uint64_t *items, size_t count, struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        const char *record = record_of(items[i]);
        size_t size = record_size(record);
        if (unlikely(size > run_writer_room(writer)) &&
            run_writer_mark(writer, record_key(record), record_word(record, record_key(record).size), err) < 0)
            return -1;
        if (run_writer_add(writer, record, size, err) < 0)
            return -1;
    }
    return 0;
}

static size_t load(const struct run_slice *slice, uint64_t *items)
{
    const char *record = slice->bytes.data, *end = record + slice->bytes.size;
    while (slice->after && record < end && !record_follows(record, slice->after, 0))
        record += record_size(record);
    size_t count = 0;
    for (; record < end; record += record_size(record)) {
        if ((size_t)(end - record) <= RUN_SEGMENT && slice->up_to && record_follows(record, slice->up_to, 0))
            break;
        items[count++] = (uintptr_t)record;
    }
    return count;
}

static uint64_t item_of_mark(const char *mark)
{
    return (uintptr_t)mark;
}

const struct sort_method sort_records = {
    .least_size = RECORD_OVERHEAD,
    .gather = gather,
    .sort = sort,
    .same_key = same_key,
    .index_splitters = splitters_index,
    .classify = splitters_classify,
    .print = print,
    .save = save,
    .load = load,
    .item_of_mark = item_of_mark,
};
