/* A spool's file is its input's chunks in order, each after a small header. It holds every column. */
#include "engine/sql/spool.h"

#include "engine/base/file.h"

struct block_header {
    uint64_t size, rows;
};

struct contents {
    const struct plan *input;
    struct want *wants; /* every column, with the use that its type has been checked for */
    struct spill spill;
    bool filled;
};

struct spool {
    struct plan plan;
    struct contents *contents;
};

struct filling {
    struct spill *spill; /* nullptr to check types only */
    struct turnstile gate;
};

struct spool_stream {
    struct stream stream;
    const struct spill *spill;
    pthread_mutex_t lock; /* guards the rest */
    uint64_t offset, seq;
};

static int keep_chunk(void *context, unsigned, struct chunk *chunk, struct error *err)
{
    struct filling *filling = context;
    struct block_header header = {chunk->size, chunk->rows};
    uint64_t offset;
    if (!filling->spill)
        return 0;
    if (chunk_turn_enter(&filling->gate, chunk, err) < 0)
        return -1;
    if (chunk->rows && (spill_write(filling->spill, &header, sizeof header, &offset, err) < 0 ||
                        spill_write(filling->spill, chunk->text, chunk->size, &offset, err) < 0))
        return -1;
    chunk_turn_leave(&filling->gate, chunk);
    return 0;
}

/* A later reader that relies on more of the types than the first has the input run again, only to check them. */
static int fill(struct contents *contents, struct run *run, const struct want *wants, uint32_t count, struct error *err)
{
    bool checked = contents->filled;
    for (uint32_t i = 0; i < count; i++) {
        struct want *held = &contents->wants[wants[i].column];
        checked &= wants[i].use <= held->use || contents->input->schema.columns[held->column].type.kind == TYPE_ANY;
        held->use = MAX(held->use, wants[i].use);
    }
    if (checked)
        return 0;
    struct filling filling = {.spill = contents->filled ? nullptr : &contents->spill};
    if (filling.spill) {
        spill_close(filling.spill);
        if (spill_open(filling.spill, run, err) < 0)
            return -1;
    }
    struct stream *input = plan_open_exact(contents->input, run, contents->wants, contents->input->schema.count, err);
    int status = input ? stream_drain(input, keep_chunk, &filling, err) : -1;
    stream_close(input);
    contents->filled = status == 0;
    return status;
}

static int spool_next(struct stream *stream, unsigned worker, struct chunk **out, struct error *err)
{
    struct spool_stream *self = (struct spool_stream *)stream;
    struct block_header header = {};
    pthread_mutex_lock(&self->lock);
    uint64_t start = self->offset + sizeof header, seq = self->seq++;
    int status = start < self->spill->size ? spill_read(self->spill, &header, sizeof header, self->offset, err) : 0;
    self->offset = start + header.size;
    pthread_mutex_unlock(&self->lock);
    if (status < 0 || !header.rows)
        return status;
    struct chunk *chunk = *out = chunk_new(stream->run, worker, stream->width, header.size, err);
    if (!chunk || spill_read(self->spill, chunk->text, header.size, start, err) < 0)
        return -1;
    chunk->size = header.size;
    chunk->rows = (uint32_t)header.rows;
    chunk->seq = seq;
    return 1;
}

static void spool_close(struct stream *stream)
{
    pthread_mutex_destroy(&((struct spool_stream *)stream)->lock);
}

static struct stream *spool_open(const struct plan *plan, struct run *run, const struct want *wants, uint32_t count,
                                 struct error *err)
{
    struct contents *contents = ((const struct spool *)plan)->contents;
    struct spool_stream *self = run_array(run, struct spool_stream, 1, err);
    uint32_t *fields = self ? run_array(run, uint32_t, count, err) : nullptr;
    if (!fields || fill(contents, run, wants, count, err) < 0)
        return nullptr;
    for (uint32_t i = 0; i < count; i++)
        fields[i] = wants[i].column;
    self->stream = (struct stream){spool_next, spool_close, run, plan->schema.count, fields};
    self->spill = &contents->spill;
    pthread_mutex_init(&self->lock, nullptr);
    return &self->stream;
}

static void release_contents(void *contents)
{
    spill_close(&((struct contents *)contents)->spill);
}

static const struct plan_ops spool_ops = {.name = "spool", .open = spool_open};

struct plan *spool_plan(struct arena *arena, const struct plan *input, struct error *err)
{
    struct spool *spool = plan_new(arena, sizeof *spool, &spool_ops, &input, 1, err);
    struct contents *contents = spool ? arena_array(arena, struct contents, 1, err) : nullptr;
    if (!contents || !(contents->wants = arena_array(arena, struct want, input->schema.count, err)) ||
        arena_defer(arena, release_contents, contents, err) < 0)
        return nullptr;
    for (uint32_t i = 0; i < input->schema.count; i++)
        contents->wants[i] = (struct want){i, USE_TEXT};
    contents->input = input;
    spool->contents = contents;
    return &spool->plan;
}

const struct plan *spool_again(struct arena *arena, const struct plan *plan, struct error *err)
{
    if (plan->ops != &spool_ops)
        return plan;
    struct spool *again = arena_array(arena, struct spool, 1, err);
    if (!again)
        return nullptr;
    *again = *(const struct spool *)plan;
    again->plan.input_count = 0;
    return &again->plan;
}

const struct plan *spool_input(const struct plan *spool)
{
    return ((const struct spool *)spool)->contents->input;
}
