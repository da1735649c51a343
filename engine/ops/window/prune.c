/* Each worker remembers, for the partitions that it has met lately, how the best rows' order keys begin. A row that
 * comes after all of those cannot be among the best. A partition has one line that it may be on, and forgetting it only
 * lets more rows through, so memory is fixed and what follows never depends on which rows were dropped. */
#include "engine/base/copier.h"
#include "engine/ops/window.h"
#include "engine/value/key_inline.h"

#define PARTITION_WORDS 4
#define MOST_LINE_BYTES (16 * MIB) /* for one worker */
#define FEWEST_LINES 64
#define PROBES_AT_ONCE 64

typedef unsigned __int128 beginning;

struct line {
    uint64_t partition[PARTITION_WORDS]; /* its key, padded with zeros, and in the last byte a 1 */
    beginning best[];                    /* with every bit turned, so that 0 is none; the best first */
};

struct prune {
    struct plan plan;
    struct window_options window;
    uint32_t top;
};

struct pruner {
    char *lines; /* nullptr if there was no room */
    struct buffer probes, kept;
} CACHE_ALIGNED;

struct prune_stream {
    struct stream stream, *input;
    const struct prune *prune;
    struct copier copier;
    const uint32_t *key_fields;
    size_t line_size, line_count;
    struct pruner *pruners;
};

/* A row's key as far as it counts. Those of a batch are all written before any is read, which spares a stall. */
struct probe {
    uint64_t partition[PARTITION_WORDS];
    char order[sizeof(beginning)];
    struct line *line;
};

/* Writes some parts of a row's key with zeros after them, and returns their size. They may run over later probes. */
ALWAYS_INLINE size_t encode(const struct prune_stream *self, const struct chunk *chunk, uint32_t row, uint32_t first,
                            uint32_t end, char *start)
{
    char *to = start;
    for (uint32_t i = first; i < end; i++) {
        const struct key_part *part = &self->prune->window.key.parts[i];
        to = key_put(to, part, key_path_of(part), chunk_cell(chunk, row, self->key_fields[i]));
    }
    memset(to, 0, PARTITION_WORDS * sizeof(uint64_t));
    return (size_t)(to - start);
}

static void fill_probes(const struct prune_stream *self, const struct pruner *pruner, const struct chunk *chunk,
                        uint32_t first, uint32_t count)
{
    const struct window_options *window = &self->prune->window;
    struct probe *probes = (struct probe *)pruner->probes.data;
    for (uint32_t i = 0; i < count; i++) {
        char *partition = (char *)&probes[i];
        bool fits = encode(self, chunk, first + i, 0, window->partition_count, partition) < sizeof probes->partition;
        partition[sizeof probes->partition - 1] = (char)fits;
        encode(self, chunk, first + i, window->partition_count, window->key.count,
               partition + offsetof(struct probe, order));
    }
    for (struct probe *probe = probes; probe < probes + count; probe++) {
        uint64_t hash = 0;
        for (size_t word = 0; word < PARTITION_WORDS; word++) {
            hash += probe->partition[word];
            hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15;
        }
        char *line = pruner->lines + ((hash >> 32) * self->line_count >> 32) * self->line_size;
        __builtin_prefetch(line);
        __builtin_prefetch(line + self->line_size - 1);
        probe->line = (struct line *)line;
    }
}

static bool admit(const struct probe *probe, uint32_t top)
{
    struct line *line = probe->line;
    beginning order = ~((beginning)key_word(probe->order) << 64 | key_word(probe->order + 8));
    if (!((const char *)probe)[sizeof probe->partition - 1]) /* its partition's key is too long */
        return true;
    if (memcmp(line->partition, probe->partition, sizeof line->partition) != 0) {
        memcpy(line->partition, probe->partition, sizeof line->partition);
        memset(line->best, 0, top * sizeof *line->best);
    }
    uint32_t place = top - 1;
    if (order < line->best[place])
        return false;
    for (; place && line->best[place - 1] < order; place--)
        line->best[place] = line->best[place - 1];
    line->best[place] = order;
    return true;
}

static struct chunk *prune_chunk(const struct prune_stream *self, unsigned worker, struct chunk *chunk,
                                 struct error *err)
{
    const struct key *key = &self->prune->window.key;
    struct pruner *pruner = &self->pruners[worker];
    if (!pruner->lines)
        return copier_select(&self->copier, chunk, nullptr, chunk->rows, worker, err);
    if (chunk_index(chunk, err) < 0 ||
        buffer_reserve(&pruner->kept, &chunk->run->memory, chunk->rows * sizeof(uint32_t), err) < 0)
        return nullptr;
    uint32_t *kept = (uint32_t *)pruner->kept.data, count = 0, longest = 0;
    for (uint32_t row = 0; row < chunk->rows; row++)
        longest = MAX(longest, (uint32_t)chunk_cells(chunk, row, 0, chunk->width).size);
    size_t room = PROBES_AT_ONCE * sizeof(struct probe);
    for (uint32_t i = 0; i < key->count; i++)
        room += key_bound(&key->parts[i], longest);
    if (buffer_reserve(&pruner->probes, &chunk->run->memory, room, err) < 0)
        return nullptr;
    for (uint32_t first = 0; first < chunk->rows; first += PROBES_AT_ONCE) {
        uint32_t batch = MIN(chunk->rows - first, PROBES_AT_ONCE);
        fill_probes(self, pruner, chunk, first, batch);
        for (uint32_t i = 0; i < batch; i++)
            if (admit((const struct probe *)pruner->probes.data + i, self->prune->top))
                kept[count++] = first + i;
    }
    return copier_select(&self->copier, chunk, kept, count, worker, err);
}

static int prune_next(struct stream *stream, unsigned worker, struct chunk **out, struct error *err)
{
    const struct prune_stream *self = (struct prune_stream *)stream;
    struct chunk *chunk;
    int status = stream_next(self->input, worker, &chunk, err);
    if (status <= 0)
        return status;
    *out = prune_chunk(self, worker, chunk, err);
    chunk_free(chunk);
    return *out ? 1 : -1;
}

static void prune_close(struct stream *stream)
{
    struct prune_stream *self = (struct prune_stream *)stream;
    stream_close(self->input);
    for (struct pruner *pruner = self->pruners; pruner < self->pruners + stream->run->threads; pruner++) {
        memory_free(pruner->lines);
        buffer_release(&pruner->probes);
        buffer_release(&pruner->kept);
    }
}

static void make_lines(struct prune_stream *self, struct run *run)
{
    size_t bytes = MIN(MOST_LINE_BYTES, memory_spare(&run->memory) / 8 / run->threads);
    uint64_t useful = self->prune->window.partition_count ? self->prune->plan.inputs[0]->rows_hint : 0;
    self->line_size = sizeof(struct line) + self->prune->top * sizeof(beginning);
    self->line_count = MAX(MIN(bytes / self->line_size, useful), FEWEST_LINES);
    for (unsigned worker = 0; worker < run->threads; worker++)
        self->pruners[worker].lines = memory_try(&run->memory, self->line_count * self->line_size);
}

static struct stream *prune_open(const struct plan *plan, struct run *run, const struct want *wants, uint32_t count,
                                 struct error *err)
{
    const struct prune *prune = (const struct prune *)plan;
    const struct key *key = &prune->window.key;
    struct prune_stream *self = stream_new(run, sizeof *self, count, err);
    struct want *all = self ? run_array(run, struct want, count + key->count, err) : nullptr;
    if (!all || !(self->pruners = run_array(run, struct pruner, run->threads, err)))
        return nullptr;
    for (uint32_t i = 0; i < count + key->count; i++)
        all[i] = i < count ? wants[i] : (struct want){key->parts[i - count].column, key->parts[i - count].use};
    self->stream.next = prune_next;
    self->stream.close = prune_close;
    self->prune = prune;
    if (!(self->input = plan_open(plan->inputs[0], run, all, count + key->count, err)) ||
        copier_init(&self->copier, run, self->input->fields, count, err) < 0) {
        prune_close(&self->stream);
        return nullptr;
    }
    self->key_fields = self->input->fields + count;
    make_lines(self, run);
    return &self->stream;
}

static void prune_describe(const struct plan *plan, json_t *entry)
{
    json_object_set_new(entry, "top", json_integer(((const struct prune *)plan)->top));
}

struct plan *window_prune_plan(struct arena *arena, const struct plan *input, const struct window_options *options,
                               uint32_t top, struct error *err)
{
    static const struct plan_ops ops = {.name = "prune", .open = prune_open, .describe = prune_describe};
    struct prune *prune = plan_new(arena, sizeof *prune, &ops, &input, 1, err);
    if (!prune)
        return nullptr;
    prune->window = *options;
    prune->top = top;
    return &prune->plan;
}
