/* Select: it only translates the wanted columns, and hands its input's stream on. */
#include "engine/base/options.h"
#include "engine/ops/basic.h"

struct select {
    struct plan plan;
    const uint32_t *columns;
};

static struct stream *select_open(const struct plan *plan, struct run *run, const struct want *wants, uint32_t count,
                                  struct error *err)
{
    struct want *translated = run_array(run, struct want, count, err);
    if (!translated)
        return nullptr;
    for (uint32_t i = 0; i < count; i++)
        translated[i] = (struct want){((const struct select *)plan)->columns[wants[i].column], wants[i].use};
    return plan_open(plan->inputs[0], run, translated, count, err);
}

static void select_describe(const struct plan *plan, json_t *entry)
{
    json_t *names = json_array();
    for (uint32_t i = 0; i < plan->schema.count; i++)
        json_array_append_new(names, json_text(span_of(plan->schema.columns[i].name)));
    json_object_set_new(entry, "columns", names);
}

static const struct plan_ops select_ops = {.name = "select", .open = select_open, .describe = select_describe};

struct plan *select_plan(struct arena *arena, const struct plan *input, const uint32_t *columns, uint32_t count,
                         struct error *err)
{
    struct select *select = plan_new(arena, sizeof *select, &select_ops, &input, 1, err);
    struct column *chosen = select ? arena_array(arena, struct column, count, err) : nullptr;
    uint32_t *kept = chosen ? arena_array(arena, uint32_t, count, err) : nullptr;
    if (!kept)
        return nullptr;
    for (uint32_t i = 0; i < count; i++) {
        kept[i] = columns[i];
        chosen[i] = input->schema.columns[columns[i]];
    }
    select->columns = kept;
    select->plan.schema = (struct schema){.columns = chosen, .count = count};
    return &select->plan;
}

const uint32_t *select_columns(const struct plan *plan)
{
    return ((const struct select *)plan)->columns;
}
