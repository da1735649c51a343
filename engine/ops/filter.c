/* Filter: tests each chunk, and copies the wanted fields of the rows that pass. */
#include "engine/ops/filter.h"

#include "engine/base/copier.h"
#include "engine/expr/predicate.h"

struct filter {
    struct plan plan;
    const struct expr *condition;
};

struct filter_stream {
    struct stream stream, *input;
    struct predicate *predicate;
    struct copier copier;
};

static int filter_next(struct stream *stream, unsigned worker, struct chunk **out, struct error *err)
{
    const struct filter_stream *filter = (struct filter_stream *)stream;
    struct chunk *chunk;
    int status = stream_next(filter->input, worker, &chunk, err);
    if (status <= 0)
        return status;
    const uint32_t *rows;
    int64_t count = predicate_select(filter->predicate, worker, chunk, &rows, err);
    *out = count < 0 ? nullptr : copier_select(&filter->copier, chunk, rows, (uint32_t)count, worker, err);
    chunk_free(chunk);
    return *out ? 1 : -1;
}

static void filter_close(struct stream *stream)
{
    const struct filter_stream *filter = (struct filter_stream *)stream;
    stream_close(filter->input);
    predicate_close(filter->predicate);
}

static struct stream *filter_open(const struct plan *plan, struct run *run, const struct want *wants, uint32_t count,
                                  struct error *err)
{
    struct filter_stream *filter = stream_new(run, sizeof *filter, count, err);
    const struct expr *condition = ((const struct filter *)plan)->condition;
    if (!filter || !(filter->predicate = predicate_open(run, condition, plan->schema.count, err)))
        return nullptr;
    filter->stream.next = filter_next;
    filter->stream.close = filter_close;
    uint32_t all_count = count + filter->predicate->want_count;
    struct want *all = run_array(run, struct want, all_count, err);
    for (uint32_t i = 0; all && i < all_count; i++)
        all[i] = i < count ? wants[i] : filter->predicate->wants[i - count];
    if (!all || !(filter->input = plan_open(plan->inputs[0], run, all, all_count, err)) ||
        copier_init(&filter->copier, run, filter->input->fields, count, err) < 0) {
        filter_close(&filter->stream);
        return nullptr;
    }
    filter->predicate->fields = filter->input->fields + count;
    return &filter->stream;
}

static void filter_describe(const struct plan *plan, json_t *entry)
{
    json_object_set_new(entry, "condition", expr_describe(((const struct filter *)plan)->condition));
}

static const struct plan_ops filter_ops = {.name = "filter", .open = filter_open, .describe = filter_describe};

struct plan *filter_plan(struct arena *arena, const struct plan *input, const struct expr *condition, struct error *err)
{
    struct filter *filter = plan_new(arena, sizeof *filter, &filter_ops, &input, 1, err);
    if (!filter)
        return nullptr;
    filter->condition = condition;
    filter->plan.rows_hint -= input->rows_hint / 2; /* nothing is known of how many pass */
    filter->plan.bytes_hint -= input->bytes_hint / 2;
    return &filter->plan;
}

const struct expr *filter_condition(const struct plan *filter)
{
    return ((const struct filter *)filter)->condition;
}
