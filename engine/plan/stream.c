#include "engine/base/copier.h"
#include "engine/plan/plan.h"

void *stream_new(struct run *run, size_t size, uint32_t count, struct error *err)
{
    struct stream *stream = memory_alloc(&run->memory, size, err);
    uint32_t *fields = stream ? run_array(run, uint32_t, count, err) : nullptr;
    if (!fields)
        return nullptr;
    for (uint32_t i = 0; i < count; i++)
        fields[i] = i;
    *stream = (struct stream){.run = run, .width = MAX(count, 1), .fields = fields};
    return stream;
}

int stream_next(struct stream *stream, unsigned worker, struct chunk **out, struct error *err)
{
    return run_check(stream->run, err) < 0 ? -1 : stream->next(stream, worker, out, err);
}

void stream_close(struct stream *stream)
{
    if (stream && stream->close)
        stream->close(stream);
}

struct drain {
    struct stream *stream;
    stream_take_fn *take;
    void *context;
};

static int drain_work(void *context, unsigned worker, struct error *err)
{
    const struct drain *drain = context;
    for (;;) {
        struct chunk *chunk;
        int status = stream_next(drain->stream, worker, &chunk, err);
        if (status <= 0)
            return status;
        status = drain->take(drain->context, worker, chunk, err);
        chunk_free(chunk);
        if (status < 0)
            return -1;
    }
}

int stream_drain(struct stream *stream, stream_take_fn *take, void *context, struct error *err)
{
    return run_parallel(stream->run, stream->run->threads, drain_work, &(struct drain){stream, take, context}, err);
}

struct arranged {
    struct stream stream, *input;
    struct copier copier;
};

static int arranged_next(struct stream *stream, unsigned worker, struct chunk **out, struct error *err)
{
    const struct arranged *arranged = (struct arranged *)stream;
    struct chunk *chunk;
    int status = stream_next(arranged->input, worker, &chunk, err);
    if (status <= 0)
        return status;
    *out = copier_select(&arranged->copier, chunk, nullptr, chunk->rows, worker, err);
    chunk_free(chunk);
    return *out ? 1 : -1;
}

static void arranged_close(struct stream *stream)
{
    stream_close(((struct arranged *)stream)->input);
}

struct stream *stream_arrange(struct stream *input, const uint32_t *fields, uint32_t count, struct error *err)
{
    bool in_order = input->width == count;
    for (uint32_t i = 0; i < count; i++)
        in_order &= fields[i] == i;
    if (in_order)
        return input;
    struct arranged *arranged = stream_new(input->run, sizeof *arranged, count, err);
    if (!arranged || copier_init(&arranged->copier, input->run, fields, count, err) < 0) {
        stream_close(input);
        return nullptr;
    }
    arranged->input = input;
    arranged->stream.next = arranged_next;
    arranged->stream.close = arranged_close;
    return &arranged->stream;
}
