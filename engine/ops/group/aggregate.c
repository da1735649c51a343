/* Choosing an aggregate's kind, and the kinds that add up: counts and sums. */
#include "engine/ops/group/aggregate.h"

#include "engine/expr/decimal_kernel.h"
#include "engine/expr/sum.h"

static int count_update(const struct aggregate *aggregate, const struct aggregate_batch *batch)
{
    const struct values *values = batch->operands[0];
    const uint8_t *classes = values && values->seen & SEEN_NULL ? values->classes : nullptr;
    char *const *entries = batch->entries;
    for (uint32_t i = 0, count = batch->count, offset = aggregate->offset; i < count; i++)
        *(int64_t *)(entries[i] + offset) += !classes || classes[i] != SQL_CLASS_NULL;
    return 0;
}

static int count_merge(const struct aggregate *aggregate, const struct aggregate_batch *batch, char *const *from)
{
    for (uint32_t i = 0; i < batch->count; i++)
        *(int64_t *)aggregate_state(aggregate, batch->entries[i]) += *(int64_t *)aggregate_state(aggregate, from[i]);
    return 0;
}

static int count_result(const struct aggregate *, const void *state, struct heap *, struct sql_value *out,
                        struct error *)
{
    *out = sql_integer(*(const int64_t *)state);
    return 0;
}

static const struct aggregate_ops count_ops = {.update = count_update, .merge = count_merge, .result = count_result};

struct heap_room {
    struct sum_room base;
    const struct aggregate_batch *batch;
};

static int64_t *take_limbs(struct sum_room *room)
{
    const struct aggregate_batch *batch = ((struct heap_room *)room)->batch;
    return heap_alloc(batch->heap, SUM_LIMBS * sizeof(int64_t), batch->err);
}

static void add_integers(const struct aggregate *aggregate, const struct aggregate_batch *batch)
{
    const struct values values = *batch->operands[0];
    char *const *entries = batch->entries;
    for (uint32_t i = 0, count = batch->count, offset = aggregate->offset; i < count; i++)
        if (values.classes[i] != SQL_CLASS_NULL)
            sum_add_integer((struct sum *)(entries[i] + offset), values.integers[i]);
}

static int add_text(const struct aggregate *aggregate, const struct aggregate_batch *batch, uint32_t i,
                    const struct type *style, struct sum_room *room)
{
    const struct expr *operand = aggregate->operands[0];
    struct sql_value value = values_get(batch->operands[0], i);
    int rc = sum_add_value(aggregate_state(aggregate, batch->entries[i]), &value, style, 1, room);
    if (rc <= 0)
        return rc;
    sql_value_refuse_text(value.bytes, operand->op == EXPR_COLUMN ? operand->name : nullptr, batch->err);
    return batch->rows ? chunk_locate(batch->evaluator->chunk, batch->rows[i], batch->err) : -1;
}

static int sum_update(const struct aggregate *aggregate, const struct aggregate_batch *batch)
{
    const struct expr *operand = aggregate->operands[0];
    if (operand->classes == MAY_INTEGER) {
        add_integers(aggregate, batch);
        return 0;
    }
    const struct type style = expr_type(operand);
    const struct values values = *batch->operands[0];
    struct heap_room room = {{take_limbs}, batch};
    char *const *entries = batch->entries;
    for (uint32_t i = 0, offset = aggregate->offset; i < values.count; i++) {
        struct sum *sum = (struct sum *)(entries[i] + offset);
        int rc = values.classes[i] == SQL_CLASS_INTEGER ? sum_add_decimal(sum, values.integers[i], 0, 0, &room.base)
                 : values.classes[i] == SQL_CLASS_REAL  ? sum_add_real(sum, values.reals[i], 1, &room.base)
                                                        : add_text(aggregate, batch, i, &style, &room.base);
        if (unlikely(rc < 0))
            return -1;
    }
    return 0;
}

static int add_cell(struct sum *sum, const struct expr *column, const struct evaluator *evaluator, uint32_t row,
                    struct sum_room *room)
{
    struct number number;
    struct span cell = chunk_cell(evaluator->chunk, row, evaluation_field(evaluator->evaluation, column->column));
    return number_parse(cell, &column->type, &number) ? sum_add_number(sum, &number, true, 1, room) : 0;
}

/* A number column is summed as it is written, and never becomes a real on the way. */
static int sum_update_from_cells(const struct aggregate *aggregate, const struct aggregate_batch *batch)
{
    const struct expr *column = aggregate->operands[0];
    struct decimals read;
    if (evaluate_decimals(batch->evaluator, column, (struct selection){batch->rows, batch->count}, &read) < 0)
        return -1;
    struct heap_room room = {{take_limbs}, batch};
    const int64_t *digits = read.digits, *scales = read.scales;
    char *const *entries = batch->entries;
    for (uint32_t i = 0, count = batch->count, offset = aggregate->offset; i < count; i++) {
        struct sum *sum = (struct sum *)(entries[i] + offset);
        if (likely(digits[i] > DECIMAL_OTHER)) {
            if (unlikely(sum_add_decimal(sum, digits[i], scales ? scales[i] : 0, SUM_REAL, &room.base) < 0))
                return -1;
        } else if (digits[i] == DECIMAL_OTHER &&
                   add_cell(sum, column, batch->evaluator, batch->rows[i], &room.base) < 0) {
            return -1;
        }
    }
    return 0;
}

static int sum_merge_entries(const struct aggregate *aggregate, const struct aggregate_batch *batch, char *const *from)
{
    struct heap_room room = {{take_limbs}, batch};
    for (uint32_t i = 0; i < batch->count; i++)
        if (sum_merge(aggregate_state(aggregate, batch->entries[i]), aggregate_state(aggregate, from[i]), &room.base) <
            0)
            return -1;
    return 0;
}

static unsigned sum_outside(const struct aggregate *, void *state, struct outside *list)
{
    *list = (struct outside){state, SUM_LIMBS * sizeof(int64_t)};
    return sum_is_wide(state);
}

static int sum_finish(const struct aggregate *aggregate, const void *state, struct heap *, struct sql_value *out,
                      struct error *err)
{
    return sum_result(state, aggregate->expr->aggregate, out) ? 0 : sum_refuse_overflow(err);
}

static const struct aggregate_ops sum_ops = {nullptr, sum_update, sum_merge_entries, sum_outside, sum_finish},
                                  decimal_ops = {sum_update_from_cells, sum_update, sum_merge_entries, sum_outside,
                                                 sum_finish};

void aggregate_init(struct aggregate *aggregate, const struct expr *expr, const struct expr *ranking)
{
    *aggregate = (struct aggregate){.expr = expr};
    for (uint32_t i = 0; i < expr->arg_count; i++)
        aggregate->operands[i] = expr->args[i];
    switch (expr->aggregate) {
    case AGGREGATE_COUNT:
        aggregate->ops = &count_ops;
        aggregate->size = sizeof(int64_t);
        break;
    case AGGREGATE_SUM ... AGGREGATE_AVG:
        aggregate->ops =
            expr->args[0]->op == EXPR_COLUMN && expr->args[0]->type.kind == TYPE_NUMBER ? &decimal_ops : &sum_ops;
        aggregate->size = sizeof(struct sum);
        break;
    case AGGREGATE_CONCAT:
        group_concat_init(aggregate);
        break;
    default:
        pick_init(aggregate, ranking);
    }
}

int aggregate_take_rows(const struct aggregate *aggregate, struct aggregate_batch batch)
{
    if (aggregate->ops->update_from_cells)
        return aggregate->ops->update_from_cells(aggregate, &batch);
    for (size_t i = 0; i < COUNT_OF(batch.operands); i++)
        if (aggregate->operands[i] && !(batch.operands[i] = evaluate(batch.evaluator, aggregate->operands[i],
                                                                     (struct selection){batch.rows, batch.count})))
            return -1;
    return aggregate->ops->update(aggregate, &batch);
}

int held_reserve(struct held *held, size_t size, struct heap *heap, struct error *err)
{
    if (held->room_bits && size <= (size_t)1 << held->room_bits)
        return 0;
    uint8_t bits = (uint8_t)(64 - __builtin_clzll((size - 1 + !size) | 7));
    char *data = heap_alloc(heap, (size_t)1 << bits, err);
    if (!data)
        return -1;
    held->data = held->size ? memcpy(data, held->data, held->size) : data;
    held->room_bits = bits;
    return 0;
}
