/* Concat: each input's chunks, renumbered to follow those of the input before. How many that one had is known
 * only when no worker is still fetching from it, so a worker that reaches its end waits for the others. */
#include "engine/base/copier.h"
#include "engine/ops/basic.h"

struct concat {
    struct plan plan;
    uint32_t **columns;
};

struct source {
    struct stream *stream;
    uint64_t first_seq, end_seq;
    unsigned fetching; /* workers inside its next */
    bool started;      /* first_seq is known */
};

struct concat_stream {
    struct stream stream;
    uint32_t count;
    pthread_mutex_t lock; /* guards the sources' counts */
    pthread_cond_t idle;
    struct source *sources;
    uint32_t current[RUN_MAX_THREADS]; /* each worker's source */
};

/* Called with the lock held, which it drops while fetching. */
static int fetch(struct concat_stream *self, struct source *source, unsigned worker, struct chunk **out,
                 struct error *err)
{
    source->fetching++;
    pthread_mutex_unlock(&self->lock);
    int status = stream_next(source->stream, worker, out, err);
    pthread_mutex_lock(&self->lock);
    if (status > 0) {
        (*out)->seq += source->first_seq;
        source->end_seq = MAX(source->end_seq, (*out)->seq + 1);
    }
    if (--source->fetching == 0)
        pthread_cond_broadcast(&self->idle);
    return status;
}

static int concat_next(struct stream *stream, unsigned worker, struct chunk **out, struct error *err)
{
    struct concat_stream *self = (struct concat_stream *)stream;
    int status = 0;
    pthread_mutex_lock(&self->lock);
    for (; self->current[worker] < self->count; self->current[worker]++) {
        struct source *source = &self->sources[self->current[worker]];
        while (!source->started && source[-1].fetching)
            pthread_cond_wait(&self->idle, &self->lock);
        if (!source->started)
            source->first_seq = source->end_seq = source[-1].end_seq;
        source->started = true;
        if ((status = fetch(self, source, worker, out, err)) != 0)
            break;
    }
    pthread_mutex_unlock(&self->lock);
    return status;
}

static void concat_close(struct stream *stream)
{
    struct concat_stream *self = (struct concat_stream *)stream;
    for (uint32_t i = 0; i < self->count; i++)
        stream_close(self->sources[i].stream);
    pthread_cond_destroy(&self->idle);
    pthread_mutex_destroy(&self->lock);
}

struct stream *aligned_open(const struct plan *input, const uint32_t *columns, struct run *run,
                            const struct want *wants, uint32_t count, struct error *err)
{
    struct want *present = run_array(run, struct want, count, err);
    uint32_t *fields = present ? run_array(run, uint32_t, count, err) : nullptr, present_count = 0;
    if (!fields)
        return nullptr;
    for (uint32_t i = 0; i < count; i++)
        if (columns[wants[i].column] != COLUMN_MISSING)
            present[present_count++] = (struct want){columns[wants[i].column], wants[i].use};
    struct stream *stream = plan_open(input, run, present, present_count, err);
    if (!stream)
        return nullptr;
    for (uint32_t i = 0, next = 0; i < count; i++)
        fields[i] = columns[wants[i].column] == COLUMN_MISSING ? FIELD_NULL : stream->fields[next++];
    return stream_arrange(stream, fields, count, err);
}

static struct stream *concat_open(const struct plan *plan, struct run *run, const struct want *wants, uint32_t count,
                                  struct error *err)
{
    for (uint32_t i = 0; i < count; i++)
        if (column_check_use(&plan->schema.columns[wants[i].column], wants[i].use, err) < 0)
            return nullptr;
    struct concat_stream *self = stream_new(run, sizeof *self, count, err);
    if (!self || !(self->sources = run_array(run, struct source, plan->input_count, err)))
        return nullptr;
    self->stream.next = concat_next;
    self->stream.close = concat_close;
    pthread_mutex_init(&self->lock, nullptr);
    pthread_cond_init(&self->idle, nullptr);
    self->sources[0].started = true;
    for (; self->count < plan->input_count; self->count++) {
        const uint32_t *columns = ((const struct concat *)plan)->columns[self->count];
        self->sources[self->count].stream = aligned_open(plan->inputs[self->count], columns, run, wants, count, err);
        if (!self->sources[self->count].stream) {
            concat_close(&self->stream);
            return nullptr;
        }
    }
    return &self->stream;
}

static const struct plan_ops concat_ops = {.name = "concat", .open = concat_open};

struct plan *concat_plan(struct arena *arena, const struct plan *const *inputs, uint32_t count,
                         const struct alignment *alignment, struct error *err)
{
    struct concat *concat = plan_new(arena, sizeof *concat, &concat_ops, inputs, count, err);
    if (!concat)
        return nullptr;
    concat->columns = alignment->columns;
    concat->plan.schema = alignment->schema;
    for (uint32_t i = 1; i < count; i++) {
        concat->plan.rows_hint += inputs[i]->rows_hint;
        concat->plan.bytes_hint += inputs[i]->bytes_hint;
    }
    return &concat->plan;
}

uint32_t *const *concat_columns(const struct plan *plan)
{
    return ((const struct concat *)plan)->columns;
}
