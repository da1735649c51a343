/* Sorting rows that are nothing but a plain integer key. Such a row has one spelling, so only its value is kept,
 * and equal rows need no order among themselves. */
#include "engine/ops/sort/integers_kernel.h"
#include "engine/ops/sort/method.h"
#include "engine/ops/sort/radix_kernel.h"
#include "engine/ops/sort/record.h"
#include "engine/ops/sort/runs.h"

static void gather(const struct slab *slab, size_t first, size_t count, uint64_t *items)
{
    if (slab->handle_size == sizeof(uint32_t))
        SIMD_CALL(integers_widen)((const uint32_t *)slab_handles(slab) + first, count, slab->base, items);
    else
        memcpy(items, (const uint64_t *)slab_handles(slab) + first, count * sizeof *items);
}

static void sort(uint64_t *items, uint64_t *spare, size_t count)
{
    SIMD_CALL(radix_sort_words)(items, spare, count);
}

static bool same_key(uint64_t a, uint64_t b)
{
    return a == b;
}

/* Equal steps from the least splitter to the greatest. Unless the values crowd together, few steps hold more than
 * one splitter, and an item's range is found with one comparison. */
struct ruler {
    const uint64_t *splitters;
    size_t count, steps;
    uint64_t least;
    unsigned shift;
    uint16_t *below;   /* by step: the splitters before it */
    uint64_t bounds[]; /* by step: its one splitter, or the greatest item if it has none, or CROWDED */
};

#define CROWDED 0

static void *index_splitters(struct run *run, const uint64_t *splitters, size_t count, struct error *err)
{
    size_t most = 6 * count + 1, first = 0, last = count - 1;
    struct ruler *ruler = memory_alloc(&run->memory, sizeof *ruler + most * (sizeof(uint64_t) + sizeof(uint16_t)), err);
    if (!ruler)
        return nullptr;
    while (first < last && integer_is_null(splitters[first]))
        first++;
    while (first < last && integer_is_null(splitters[last]))
        last--;
    *ruler = (struct ruler){splitters, count, .least = splitters[first], .below = (uint16_t *)(ruler->bounds + most)};
    while ((ruler->steps = ((splitters[last] - ruler->least) >> ruler->shift) + 1) >= most)
        ruler->shift++;
    size_t below = words_below(splitters, count, ruler->least);
    for (size_t step = 0; step < ruler->steps; step++) {
        size_t start = below;
        while (below < count && (splitters[below] - ruler->least) >> ruler->shift == step)
            below++;
        ruler->below[step] = (uint16_t)start;
        ruler->bounds[step] = below == start ? UINT64_MAX : below == start + 1 ? splitters[start] : CROWDED;
    }
    ruler->below[ruler->steps] = (uint16_t)below;
    return ruler;
}

/* The range of an item in a crowded step, or off the ruler. A value that fills several ranges is dealt round them. */
static size_t search(const struct ruler *ruler, size_t step, uint64_t item, uint32_t turn)
{
    size_t first = step < ruler->steps ? ruler->below[step] : 0;
    size_t count = step < ruler->steps ? ruler->below[step + 1] - first : ruler->count;
    const uint64_t *splitters = ruler->splitters + first;
    size_t below = words_below(splitters, count, item);
    if (below + 1 >= count || splitters[below + 1] != item)
        return first + below;
    size_t end = item == UINT64_MAX ? count : words_below(splitters, count, item + 1);
    return first + below + ((uint64_t)(turn * 2654435769U) * (end - below) >> 32);
}

static void classify(const void *index, const uint64_t *items, size_t count, uint32_t place, uint16_t *ranges)
{
    const struct ruler *ruler = index;
    for (size_t i = 0; i < count; i++) {
        size_t step = (items[i] - ruler->least) >> ruler->shift;
        if (likely(step < ruler->steps && ruler->bounds[step] != CROWDED))
            ranges[i] = (uint16_t)(ruler->below[step] + (ruler->bounds[step] < items[i]));
        else
            ranges[i] = (uint16_t)search(ruler, step, items[i], place + (uint32_t)i);
    }
}

static ssize_t print(const uint64_t *items, size_t count, bool descending, struct chunk *chunk, size_t size,
                     struct error *err)
{
    count = MIN(count, size / INTEGER_ROW_BOUND);
    char *start = chunk_reserve(chunk, size, err);
    if (!start)
        return -1;
    chunk->size += (size_t)(SIMD_CALL(integers_print)(start, items, count, integer_turn(descending)) - start);
    return (ssize_t)count;
}

/* In a run, an item's address serves as its ordinal. */
static int save(struct run_writer *writer, const uint64_t *items, size_t count, struct error *err)
{
    for (size_t done = 0, step; done < count; done += step) {
        uint64_t key = __builtin_bswap64(items[done]);
        if (!run_writer_room(writer) &&
            run_writer_mark(writer, (struct span){(char *)&key, sizeof key}, run_writer_address(writer), err) < 0)
            return -1;
        step = MIN(count - done, run_writer_room(writer) / sizeof *items);
        if (run_writer_add(writer, (const char *)(items + done), step * sizeof *items, err) < 0)
            return -1;
    }
    return 0;
}

static uint64_t item_of_mark(const char *mark)
{
    return record_word(mark, 0);
}

/* How many of a slice's items do not come after a mark. */
static size_t count_up_to(const struct run_slice *slice, const char *mark)
{
    uint64_t bound = item_of_mark(mark), ordinal = record_word(mark, sizeof bound);
    size_t low = 0, high = slice->bytes.size / sizeof bound;
    while (low < high) {
        size_t middle = (low + high) / 2, offset = middle * sizeof bound;
        uint64_t item = load64(slice->bytes.data + offset);
        if (item > bound || (item == bound && slice->address + offset > ordinal))
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static size_t load(const struct run_slice *slice, uint64_t *items)
{
    size_t first = slice->after ? count_up_to(slice, slice->after) : 0;
    size_t end = slice->up_to ? count_up_to(slice, slice->up_to) : slice->bytes.size / sizeof *items;
    memcpy(items, slice->bytes.data + first * sizeof *items, (end - first) * sizeof *items);
    return end - first;
}

const struct sort_method sort_integers = {
    .least_size = sizeof(uint64_t),
    .repeats = true,
    .gather = gather,
    .sort = sort,
    .same_key = same_key,
    .index_splitters = index_splitters,
    .classify = classify,
    .print = print,
    .save = save,
    .load = load,
    .item_of_mark = item_of_mark,
};
