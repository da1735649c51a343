#include "engine/plan/plan.h"

void *plan_new(struct arena *arena, size_t size, const struct plan_ops *ops, const struct plan *const *inputs,
               uint32_t input_count, struct error *err)
{
    struct plan *plan = arena_alloc(arena, size, err);
    if (!plan || !(plan->inputs = arena_array(arena, const struct plan *, input_count, err)))
        return nullptr;
    plan->ops = ops;
    plan->input_count = input_count;
    if (input_count) {
        memcpy(plan->inputs, inputs, input_count * sizeof *inputs);
        plan->schema = inputs[0]->schema;
        plan->rows_hint = inputs[0]->rows_hint;
        plan->bytes_hint = inputs[0]->bytes_hint;
    }
    return plan;
}

/* Returns the plan's position in the list, which is its id. */
static json_int_t describe_into(const struct plan *plan, json_t *operators)
{
    json_t *inputs = json_array();
    for (uint32_t i = 0; i < plan->input_count; i++)
        json_array_append_new(inputs, json_integer(describe_into(plan->inputs[i], operators)));
    json_int_t id = (json_int_t)json_array_size(operators);
    json_t *entry = json_pack("{s:I, s:s, s:s, s:o}", "id", id, "op", plan->ops->name, "engine",
                              plan->ops->engine ? plan->ops->engine : "native", "inputs", inputs);
    if (entry && plan->ops->describe)
        plan->ops->describe(plan, entry);
    json_array_append_new(operators, entry);
    return id;
}

json_t *plan_describe(const struct plan *plan)
{
    json_t *operators = json_array();
    describe_into(plan, operators);
    return operators;
}

struct stream *plan_open(const struct plan *plan, struct run *run, const struct want *wants, uint32_t count,
                         struct error *err)
{
    struct want *kept = run_array(run, struct want, count, err);
    if (!kept || run_check(run, err) < 0)
        return nullptr;
    if (count)
        memcpy(kept, wants, count * sizeof *wants);
    return plan->ops->open(plan, run, kept, count, err);
}

struct stream *plan_open_exact(const struct plan *plan, struct run *run, const struct want *wants, uint32_t count,
                               struct error *err)
{
    struct stream *stream = plan_open(plan, run, wants, count, err);
    return stream ? stream_arrange(stream, stream->fields, count, err) : nullptr;
}

struct stream *plan_open_all(const struct plan *plan, struct run *run, enum use use, struct error *err)
{
    struct want *wants = run_array(run, struct want, plan->schema.count, err);
    if (!wants)
        return nullptr;
    for (uint32_t i = 0; i < plan->schema.count; i++)
        wants[i] = (struct want){i, use};
    return plan_open_exact(plan, run, wants, plan->schema.count, err);
}
