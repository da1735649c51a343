/* Gathers the batches' selections into one list for the chunk. */
#include "engine/expr/predicate.h"

#include "engine/expr/evaluate.h"

struct predicate_state {
    struct predicate base;
    const struct expr *condition;
    struct evaluation evaluation;
    struct selected {
        struct buffer rows;
    } CACHE_ALIGNED *selected;
};

struct predicate *predicate_open(struct run *run, const struct expr *condition, uint32_t column_count,
                                 struct error *err)
{
    struct predicate_state *state = run_array(run, struct predicate_state, 1, err);
    if (!state || evaluation_init(&state->evaluation, run, column_count, err) < 0 ||
        !(state->selected = run_array(run, struct selected, run->threads, err)))
        return nullptr;
    evaluation_add(&state->evaluation, condition);
    uint32_t count = state->evaluation.want_count, *fields = run_array(run, uint32_t, count, err);
    if (!fields)
        return nullptr;
    for (uint32_t i = 0; i < count; i++)
        fields[i] = i;
    state->condition = condition;
    state->base = (struct predicate){state->evaluation.wants, count, fields};
    state->evaluation.fields = &state->base.fields;
    return &state->base;
}

int64_t predicate_select(struct predicate *predicate, unsigned worker, struct chunk *chunk, const uint32_t **rows,
                         struct error *err)
{
    struct predicate_state *state = (struct predicate_state *)predicate;
    struct buffer *list = &state->selected[worker].rows;
    struct evaluator *evaluator = evaluator_start(&state->evaluation, worker, chunk, err);
    if (!evaluator || buffer_reserve(list, &chunk->run->memory, chunk->rows * sizeof **rows, err) < 0)
        return -1;
    char *end = list->data;
    for (struct selection batch; evaluator_next(evaluator, &batch);) {
        if (evaluate_condition(evaluator, state->condition, &batch) < 0)
            return -1;
        end = mempcpy(end, batch.rows, batch.count * sizeof **rows);
    }
    *rows = (const uint32_t *)list->data;
    return (const uint32_t *)end - *rows;
}

void predicate_close(struct predicate *predicate)
{
    struct predicate_state *state = (struct predicate_state *)predicate;
    if (!state)
        return;
    for (unsigned worker = 0; worker < state->evaluation.run->threads; worker++)
        buffer_release(&state->selected[worker].rows);
    evaluation_release(&state->evaluation);
}
