#include "engine/ops/sort/ranges.h"

/* A range's records and items. With what sorting and printing them takes, that fills about half of L2. */
#define RANGE_BYTES (192 * KIB)
#define MOST_RANGES UINT16_MAX
#define SAMPLES_A_RANGE 12
#define SLICES_AHEAD 2

static size_t choose_count(const struct ranges *ranges, uint64_t *rows)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < ranges->slab_count; i++) {
        *rows += ranges->slabs[i].count;
        bytes += ranges->slabs[i].used + ranges->slabs[i].count * sizeof(uint64_t);
    }
    /* A range has at least a few rows for each slab, which keeps `starts` small beside the rows. */
    uint64_t most = MIN(MOST_RANGES, *rows / (SAMPLES_A_RANGE + 4 * ranges->slab_count));
    return MAX(1, MIN(bytes / RANGE_BYTES, most));
}

/* One row from each of `count` equal stretches, at a place in it that no period of the input follows. */
static void draw_sample(const struct ranges *ranges, uint64_t rows, uint64_t *items, size_t count)
{
    const struct slab *slab = ranges->slabs;
    uint64_t rows_before = 0, random = 1;
    for (size_t i = 0; i < count; i++) {
        random = random * 6364136223846793005 + 1442695040888963407;
        uint64_t row = rows * i / count + (random >> 32) % (rows / count);
        for (; row >= rows_before + slab->count; slab++)
            rows_before += slab->count;
        ranges->task->method->gather(slab, row - rows_before, 1, &items[i]);
    }
}

static int choose_splitters(struct ranges *ranges, uint64_t rows, struct error *err)
{
    const struct sort_task *task = ranges->task;
    size_t count = ranges->count * SAMPLES_A_RANGE;
    uint64_t *sample = run_array(task->run, uint64_t, 3 * count, err);
    if (!sample || !(ranges->splitters = run_array(task->run, uint64_t, ranges->count, err)))
        return -1;
    draw_sample(ranges, rows, sample, count);
    task->method->sort(sample, sample + count, count);
    for (size_t i = 1; i < ranges->count; i++)
        ranges->splitters[i - 1] = sample[i * SAMPLES_A_RANGE];
    memory_free(sample);
    ranges->index = task->method->index_splitters(task->run, ranges->splitters, ranges->count - 1, err);
    return ranges->index ? 0 : -1;
}

int ranges_choose(struct ranges *ranges, const struct sort_task *task, const struct slab *slabs, size_t slab_count,
                  struct error *err)
{
    uint64_t rows = 0;
    *ranges = (struct ranges){.task = task, .slabs = slabs, .slab_count = slab_count};
    ranges->count = choose_count(ranges, &rows);
    if (!(ranges->starts = run_array(task->run, uint32_t, slab_count *(ranges->count + 1), err)))
        return -1;
    return ranges->count > 1 ? choose_splitters(ranges, rows, err) : 0;
}

static uint32_t *starts_of(const struct ranges *ranges, size_t slab)
{
    return ranges->starts + slab * (ranges->count + 1);
}

ALWAYS_INLINE void scatter(char *to, const char *from, size_t size, const uint16_t *chosen, size_t count,
                           uint32_t *places)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        memcpy(to + places[chosen[i]]++ * size, from + i * size, size);
}

int ranges_cut_slab(const struct ranges *ranges, size_t number, struct buffer *scratch, struct error *err)
{
    const struct sort_task *task = ranges->task;
    const struct slab *slab = &ranges->slabs[number];
    uint32_t *ends = starts_of(ranges, number) + 1;
    size_t size = slab->count * slab->handle_size;
    if (ranges->count == 1 || !slab->count) {
        ends[0] = (uint32_t)slab->count;
        return 0;
    }
    if (run_check(task->run, err) < 0 ||
        buffer_reserve(scratch, &task->run->memory, size + slab->count * sizeof(uint16_t), err) < 0)
        return -1;
    uint16_t *chosen = (uint16_t *)(scratch->data + size);
    for (size_t first = 0; first < slab->count; first += CLASSIFY_ITEMS) {
        uint64_t items[CLASSIFY_ITEMS];
        size_t count = MIN(CLASSIFY_ITEMS, slab->count - first);
        task->method->gather(slab, first, count, items);
        task->method->classify(ranges->index, items, count, (uint32_t)first, chosen + first);
        for (size_t i = first; i < first + count; i++)
            ends[chosen[i]]++;
    }
    /* Each count becomes its range's start, and the scatter moves that on to its end. */
    for (uint32_t range = 0, start = 0; range < ranges->count; range++) {
        uint32_t count = ends[range];
        ends[range] = start;
        start += count;
    }
    if (slab->handle_size == sizeof(uint32_t))
        scatter(scratch->data, slab_handles(slab), sizeof(uint32_t), chosen, slab->count, ends);
    else
        scatter(scratch->data, slab_handles(slab), sizeof(uint64_t), chosen, slab->count, ends);
    memcpy(slab_handles(slab), scratch->data, size);
    return 0;
}

/* A slice is too short for the processor to see it coming. */
ALWAYS_INLINE void fetch_slice(const struct ranges *ranges, size_t number, size_t range)
{
    const struct slab *slab = &ranges->slabs[number];
    const uint32_t *start = starts_of(ranges, number) + range;
    const char *handles = (const char *)slab_handles(slab) + start[0] * slab->handle_size;
    for (size_t at = 0, size = MIN((start[1] - start[0]) * slab->handle_size, 2 * KIB); at < size + 64; at += 64)
        __builtin_prefetch(handles + at);
}

int ranges_load(const struct ranges *ranges, size_t range, struct sort_batch *batch, struct error *err)
{
    const struct sort_task *task = ranges->task;
    size_t count = 0;
    for (size_t slab = 0; slab < ranges->slab_count; slab++) {
        const uint32_t *start = starts_of(ranges, slab) + range;
        count += start[1] - start[0];
    }
    if (run_check(task->run, err) < 0 || sort_batch_start(batch, task->run, count + 1, err) < 0)
        return -1;
    for (size_t slab = 0; slab < ranges->slab_count; slab++) {
        const uint32_t *start = starts_of(ranges, slab) + range;
        if (slab + SLICES_AHEAD < ranges->slab_count)
            fetch_slice(ranges, slab + SLICES_AHEAD, range);
        task->method->gather(&ranges->slabs[slab], start[0], start[1] - start[0], batch->items + batch->count);
        batch->count += start[1] - start[0];
    }
    /* Later ranges drop what equals this one's splitter, and may have been dealt every copy of it. */
    if (task->unique && task->method->repeats && range + 1 < ranges->count)
        batch->items[batch->count++] = ranges->splitters[range];
    sort_batch_finish(batch, task, range ? &ranges->splitters[range - 1] : nullptr);
    return 0;
}

void ranges_release(struct ranges *ranges)
{
    memory_free(ranges->splitters);
    memory_free(ranges->index);
    memory_free(ranges->starts);
    *ranges = (struct ranges){};
}
