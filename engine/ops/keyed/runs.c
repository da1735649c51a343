/* The merge is a tournament of words that hold an ordinal above a run's number, so a step has no branch. A block is
 * read only when its first row is due, and a long row has a block to itself: so only one is in memory at a time. */
#include "engine/ops/keyed/runs.h"

#include "engine/ops/hash/partitions.h"
#include "engine/ops/keyed/batch.h"
#include "engine/ops/keyed/output.h"

#define RUN_ENDED UINT64_MAX

struct runs {
    struct run *run;
    struct partitions *partitions; /* one for each run */
    uint32_t count, most, width;
    size_t block_size;
    struct turnstile gate; /* guards writer */
    struct partition_writer writer;
};

struct run_cursor {
    const char *at, *end; /* what is left of its block */
    size_t next_block;
    struct buffer block;
};

struct merged {
    struct stream stream;
    struct partitions *partitions;
    bool numbered;
    pthread_mutex_t lock; /* guards the rest */
    uint64_t seq;
    uint32_t leaves;
    uint64_t *tree; /* node n is the lesser of 2n and 2n + 1 */
    struct run_cursor *cursors;
};

static int start_file(struct runs *runs, struct error *err)
{
    runs->count = 0;
    runs->partitions = run_array(runs->run, struct partitions, 1, err);
    return runs->partitions ? partitions_init(runs->partitions, runs->run, runs->most, false, err) : -1;
}

static void end_file(struct partitions *partitions)
{
    if (partitions)
        partitions_release(partitions);
    memory_free(partitions);
}

struct runs *runs_new(struct run *run, uint32_t most, size_t block_size, uint32_t width, struct error *err)
{
    struct runs *runs = run_array(run, struct runs, 1, err);
    if (!runs)
        return nullptr;
    *runs = (struct runs){.run = run, .most = most, .width = width, .block_size = block_size};
    return start_file(runs, err) < 0 ? nullptr : runs;
}

void runs_free(struct runs *runs)
{
    if (runs)
        end_file(runs->partitions);
    memory_free(runs);
}

static size_t numbered_size(const char *row)
{
    return NUMBERED_HEADER + load32(row + sizeof(uint64_t));
}

/* The tournament's word for a run's next row. */
static uint64_t entrant(const struct merged *self, uint32_t index)
{
    const struct run_cursor *cursor = &self->cursors[index];
    if (likely(cursor->at < cursor->end))
        return (load64(cursor->at) & LABEL_ORDINAL) | index;
    if (cursor->next_block == partitions_block_count(self->partitions, index))
        return RUN_ENDED;
    return (partitions_blocks(self->partitions, index)[cursor->next_block].lead & LABEL_ORDINAL) | index;
}

static int merge_rows(struct merged *self, struct row_output *out, struct error *err)
{
    uint64_t *tree = self->tree;
    for (uint64_t winner = tree[1]; winner != RUN_ENDED && (size_t)(out->to - out->chunk->text) < CHUNK_BYTES;) {
        uint32_t index = (uint32_t)(winner & ~LABEL_ORDINAL);
        struct run_cursor *cursor = &self->cursors[index];
        if (unlikely(cursor->at == cursor->end)) {
            struct partition_block block;
            if (partitions_read(self->partitions, index, cursor->next_block++, &cursor->block, &block, err) < 0)
                return -1;
            cursor->at = block.data;
            cursor->end = block.data + block.size;
        }
        size_t size = numbered_size(cursor->at);
        if (row_output_put(out, (struct span){cursor->at + NUMBERED_HEADER, size - NUMBERED_HEADER}, winner, err) < 0)
            return -1;
        cursor->at += size;
        __builtin_prefetch(cursor->at + 128);
        if (unlikely(size > CHUNK_BYTES))
            buffer_release(&cursor->block);
        winner = entrant(self, index);
        for (uint32_t node = self->leaves + index; node > 1; node /= 2) {
            tree[node] = winner;
            winner = MIN(winner, tree[node ^ 1]);
        }
        tree[1] = winner;
    }
    return 0;
}

static int merged_next(struct stream *stream, unsigned worker, struct chunk **chunk, struct error *err)
{
    struct merged *self = (struct merged *)stream;
    struct row_output out;
    int status = 0;
    pthread_mutex_lock(&self->lock);
    if (self->tree[1] != RUN_ENDED &&
        (status = row_output_open(&out, stream->run, worker, stream->width, self->numbered, err)) == 0)
        status = row_output_close(&out, merge_rows(self, &out, err), self->seq++, false, chunk);
    pthread_mutex_unlock(&self->lock);
    return status;
}

static void merged_close(struct stream *stream)
{
    struct merged *self = (struct merged *)stream;
    for (uint32_t index = 0; self->cursors && index < self->leaves; index++)
        buffer_release(&self->cursors[index].block);
    end_file(self->partitions);
    memory_free(self->cursors);
    memory_free(self->tree);
    memory_free(self);
}

/* Takes the file from `runs`. */
static struct stream *open_merge(struct runs *runs, bool numbered, struct error *err)
{
    struct merged *self = run_array(runs->run, struct merged, 1, err);
    if (!self)
        return nullptr;
    *self = (struct merged){.stream = {merged_next, merged_close, runs->run, runs->width, nullptr},
                            .partitions = runs->partitions,
                            .numbered = numbered,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .leaves = 1};
    runs->partitions = nullptr;
    while (self->leaves < runs->count)
        self->leaves *= 2;
    if (!(self->tree = run_array(runs->run, uint64_t, 2 * self->leaves, err)) ||
        !(self->cursors = run_array(runs->run, struct run_cursor, self->leaves, err))) {
        merged_close(&self->stream);
        return nullptr;
    }
    for (uint32_t index = 0; index < self->leaves; index++)
        self->tree[self->leaves + index] = index < runs->count ? entrant(self, index) : RUN_ENDED;
    for (uint32_t node = self->leaves - 1; node > 0; node--)
        self->tree[node] = MIN(self->tree[2 * node], self->tree[2 * node + 1]);
    return &self->stream;
}

struct stream *runs_merge(struct runs *runs, bool numbered, struct error *err)
{
    struct stream *stream = open_merge(runs, numbered, err);
    runs_free(runs);
    return stream;
}

static int append_chunk(void *context, unsigned, struct chunk *chunk, struct error *err)
{
    struct runs *runs = context;
    if (chunk_turn_enter(&runs->gate, chunk, err) < 0)
        return -1;
    for (const char *at = chunk->text, *end = at + chunk->size; at < end;) {
        size_t size = numbered_size(at);
        char *to = partition_reserve(&runs->writer, runs->count, size, err);
        if (!to)
            return -1;
        copy_over(to, at, size);
        if (partition_commit(&runs->writer, runs->count, size, err) < 0)
            return -1;
        at += size;
    }
    chunk_turn_leave(&runs->gate, chunk);
    return 0;
}

static int append_run(struct runs *runs, struct stream *stream, struct error *err)
{
    runs->gate = (struct turnstile){};
    if (partition_writer_init(&runs->writer, runs->partitions, runs->block_size, err) < 0 ||
        stream_drain(stream, append_chunk, runs, err) < 0)
        return -1;
    runs->count++;
    return partition_writer_finish(&runs->writer, err);
}

static int merge_into_one(struct runs *runs, struct error *err)
{
    struct stream *merged = open_merge(runs, true, err);
    int rc = !merged || start_file(runs, err) < 0 ? -1 : append_run(runs, merged, err);
    stream_close(merged);
    return rc;
}

int runs_add(struct runs *runs, struct stream *stream, struct error *err)
{
    int rc =
        !stream || (runs->count == runs->most && merge_into_one(runs, err) < 0) ? -1 : append_run(runs, stream, err);
    stream_close(stream);
    return rc;
}
