#include "engine/ops/keyed/divide.h"

#include "engine/ops/keyed/lanes.h"
#include "engine/ops/keyed/record.h"

/* Smaller blocks cost too many system calls, and larger ones fall out of cache. */
#define SMALLEST_BLOCK (16 * KIB)
#define LARGEST_BLOCK (128 * KIB)
#define MOST_PARTITIONS 1024

struct census {
    uint64_t first_code, last_label;
    bool seen, mixed;
};

/* One feed, divided. Each lane has a range of the partitions. */
struct divided {
    struct lanes lanes;
    struct partitions partitions;
    struct partition_writer writer;
    struct census *censuses;
    uint64_t rows_before[LANES_MAX];
    unsigned level;
    bool words, numbered;
};

/* Codes of byte keys are hashes with a secret, so that keys with one code are, beyond reasonable doubt, one key. */
ALWAYS_INLINE void census_add(struct census *census, uint64_t code, bool blank, uint64_t label)
{
    census->first_code = census->seen ? census->first_code : code;
    census->mixed |= blank | (code != census->first_code);
    census->seen = true;
    census->last_label = label;
}

static int write_rows(void *context, uint32_t lane, struct row_batch *shared, uint32_t count, struct error *err)
{
    struct divided *self = context;
    const struct row_batch batch = *shared; /* a copy, which the stores below cannot alias */
    uint64_t first = self->rows_before[lane], step = self->numbered ? 0 : (uint64_t)1 << LABEL_ORDINAL_SHIFT;
    self->rows_before[lane] += batch.count;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t row = batch.rows[i], index = batch.refs[row];
        uint64_t label = batch.labels[row] + (first + row) * step;
        size_t size = record_size(&batch, row, true);
        char *to = partition_reserve(&self->writer, index, size, err);
        if (unlikely(!to))
            return -1;
        __builtin_prefetch(to + 192, 1);
        record_write(to, &batch, row, &label);
        census_add(&self->censuses[index], batch.keys.codes[row], batch.keys.blank[row], label);
        if (partition_commit(&self->writer, index, size, err) < 0)
            return -1;
    }
    return 0;
}

static int divide_batch(void *context, unsigned, struct row_batch *batch, struct error *err)
{
    struct divided *self = context;
    const uint32_t partitions = self->partitions.count, level = self->level;
    const uint32_t shift =
        (uint32_t)__builtin_ctz(partitions) - MIN(self->lanes.bits, (uint32_t)__builtin_ctz(partitions));
    const struct row_batch rows = *batch;
    for (uint32_t row = 0; row < rows.count; row++) {
        /* A blank key meets no other, so it may go anywhere. */
        uint64_t code = unlikely(rows.keys.blank[row]) ? rows.seq << 32 | row : rows.keys.codes[row];
        uint32_t index = partition_choose(code, level, partitions);
        rows.refs[row] = index;
        rows.lanes[row] = (uint8_t)(index >> shift);
    }
    return lanes_pass(&self->lanes, batch, write_rows, self, err);
}

static int divide_feed(struct divided *self, struct row_feed *feed, uint32_t count, size_t block_size,
                       struct error *err)
{
    lanes_init(&self->lanes, feed->run);
    self->words = feed->words;
    self->numbered = feed->numbered;
    if (!(self->censuses = run_array(feed->run, struct census, count, err)) ||
        partitions_init(&self->partitions, feed->run, count, false, err) < 0)
        return -1;
    self->partitions.file_count = MIN(1U << self->lanes.bits, PARTITIONS_MAX_FILES);
    if (partition_writer_init(&self->writer, &self->partitions, block_size, err) < 0 ||
        row_feed_drain(feed, divide_batch, self, err) < 0)
        return -1;
    return partition_writer_finish(&self->writer, err);
}

static int solve_all(const struct division *division, struct divided *divided, struct runs *runs, struct error *err)
{
    for (uint32_t index = 0; index < divided->partitions.count; index++) {
        struct share shares[DIVIDE_MAX_FEEDS];
        uint64_t rows = 0;
        for (uint32_t i = 0; i < division->feed_count; i++) {
            const struct census *census = &divided[i].censuses[index];
            shares[i] = (struct share){.partitions = &divided[i].partitions,
                                       .index = index,
                                       .words = divided[i].words,
                                       .rows = divided[i].partitions.list[index].records,
                                       .one_key = !census->mixed,
                                       .last_label = census->last_label};
            rows += shares[i].rows;
        }
        if (rows && division->solve(division->context, shares, division->level + 1, runs, err) < 0)
            return -1;
        for (uint32_t i = 0; i < division->feed_count; i++)
            partitions_drop(&divided[i].partitions, index);
    }
    return 0;
}

/* The working memory for a block of each partition: a power of two. */
static size_t allowance(const struct run *run)
{
    size_t size = 4 * MIB;
    while (size < 32 * MIB && 2 * size <= run->control->budget->limit / 16)
        size *= 2;
    return size;
}

/* A power of two. It aims at partitions of a third of what fits, as the estimate may be low and labels take room. */
static uint32_t partition_count(const struct division *division, const struct run *run)
{
    uint64_t wanted = 3 * (division->feeds[0]->rows / MAX(division->rows_held, 1) + 1);
    uint32_t count = 16;
    while (count < MIN(wanted, MOST_PARTITIONS) && 2 * count * SMALLEST_BLOCK <= allowance(run))
        count *= 2;
    return count;
}

static struct stream *divide_feeds(const struct division *division, struct row_feed **feeds, struct divided *divided,
                                   struct error *err)
{
    struct run *run = feeds[0]->run;
    bool numbered = feeds[0]->numbered;
    uint32_t count = partition_count(division, run);
    size_t block_size = MIN(LARGEST_BLOCK, allowance(run) / count);
    for (uint32_t i = 0; i < division->feed_count; i++) {
        divided[i].level = division->level;
        if (divide_feed(&divided[i], feeds[i], count, block_size, err) < 0)
            return nullptr;
        row_feed_close(feeds[i]);
        feeds[i] = nullptr;
    }
    struct runs *runs = runs_new(run, count, block_size, division->width, err);
    if (runs && solve_all(division, divided, runs, err) == 0)
        return runs_merge(runs, numbered, err);
    runs_free(runs);
    return nullptr;
}

struct stream *divide(const struct division *division, struct error *err)
{
    struct row_feed *feeds[DIVIDE_MAX_FEEDS];
    memcpy(feeds, division->feeds, sizeof feeds);
    struct divided *divided = feeds[0] ? run_array(feeds[0]->run, struct divided, division->feed_count, err) : nullptr;
    struct stream *result = divided ? divide_feeds(division, feeds, divided, err) : nullptr;
    for (uint32_t i = 0; i < DIVIDE_MAX_FEEDS; i++)
        row_feed_close(feeds[i]);
    for (uint32_t i = 0; divided && i < division->feed_count; i++) {
        partitions_release(&divided[i].partitions);
        memory_free(divided[i].censuses);
    }
    memory_free(divided);
    return result;
}
