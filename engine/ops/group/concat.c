/* group_concat. A state gathers stretches of text, each from the rows of one chunk, and the result puts them in the
 * input's order. Every value has its separator before it, and the very first is left out at the end. */
#include <stdlib.h>

#include "engine/ops/group/aggregate.h"
#include "engine/value/sql_convert.h"

struct stretch {
    uint64_t position;
    uint32_t size, separator_size; /* of the text that follows, and of the separator that it starts with */
} __attribute__((packed));

struct concat {
    struct held stretches;
    uint32_t last; /* the offset of the last stretch */
    uint32_t text_size;
};

/* Makes room for `size` more bytes, of which text_size are text, and returns where they go. */
static char *extend(struct concat *concat, size_t size, size_t text_size, const struct aggregate_batch *batch)
{
    size_t limit = memory_record_limit(batch->heap->account->budget);
    if (concat->text_size + text_size > limit) {
        error_format(batch->err, E2BIG, "a result of group_concat() is longer than a record may be: %zu bytes", limit);
        return nullptr;
    }
    struct held *held = &concat->stretches;
    if (held_reserve(held, held->size + size, batch->heap, batch->err) < 0)
        return nullptr;
    concat->text_size += (uint32_t)text_size;
    held->size += (uint32_t)size;
    return held->data + held->size - size;
}

static struct span text_of(struct sql_value value, char *room)
{
    if (sql_class_has_bytes(value.class))
        return value.bytes;
    return (struct span){room, value.class == SQL_CLASS_NULL ? 0 : (size_t)(sql_print_number(room, &value) - room)};
}

static int append(const struct aggregate *aggregate, const struct aggregate_batch *batch, uint32_t i)
{
    char value_room[SQL_NUMBER_MAX], separator_room[SQL_NUMBER_MAX];
    struct span value = text_of(values_get(batch->operands[0], i), value_room);
    struct span separator =
        batch->operands[1] ? text_of(values_get(batch->operands[1], i), separator_room) : span_of(",");
    struct concat *concat = aggregate_state(aggregate, batch->entries[i]);
    size_t size = separator.size + value.size;
    /* Distinct values come in no order. */
    bool continues = concat->stretches.size && !aggregate->expr->distinct &&
                     !((((struct stretch *)(concat->stretches.data + concat->last))->position ^ batch->positions[i]) >>
                       POSITION_ROW_BITS);
    char *to = extend(concat, size + (continues ? 0 : sizeof(struct stretch)), size, batch);
    if (!to)
        return -1;
    if (!continues) {
        concat->last = (uint32_t)(to - concat->stretches.data);
        to = mempcpy(to, &(struct stretch){batch->positions[i], 0, (uint32_t)separator.size}, sizeof(struct stretch));
    }
    ((struct stretch *)(concat->stretches.data + concat->last))->size += (uint32_t)size;
    memcpy(mempcpy(to, separator.data, separator.size), value.data, value.size);
    return 0;
}

static int concat_update(const struct aggregate *aggregate, const struct aggregate_batch *batch)
{
    for (uint32_t i = 0; i < batch->count; i++)
        if (batch->operands[0]->classes[i] != SQL_CLASS_NULL && append(aggregate, batch, i) < 0)
            return -1;
    return 0;
}

static int concat_merge(const struct aggregate *aggregate, const struct aggregate_batch *batch, char *const *from)
{
    for (uint32_t i = 0; i < batch->count; i++) {
        const struct concat *other = aggregate_state(aggregate, from[i]);
        if (!other->stretches.size)
            continue;
        char *to =
            extend(aggregate_state(aggregate, batch->entries[i]), other->stretches.size, other->text_size, batch);
        if (!to)
            return -1;
        memcpy(to, other->stretches.data, other->stretches.size);
    }
    return 0;
}

static unsigned concat_outside(const struct aggregate *, void *state, struct outside *list)
{
    struct held *held = &((struct concat *)state)->stretches;
    *list = (struct outside){&held->data, held->size};
    return held->size > 0;
}

static const struct stretch *stretch_after(const struct stretch *stretch)
{
    return (const struct stretch *)((const char *)(stretch + 1) + stretch->size);
}

static int compare_positions(const void *a, const void *b)
{
    uint64_t first = (*(const struct stretch *const *)a)->position,
             second = (*(const struct stretch *const *)b)->position;
    return (first > second) - (first < second);
}

static int concat_result(const struct aggregate *, const void *state, struct heap *heap, struct sql_value *out,
                         struct error *err)
{
    const struct concat *concat = state;
    size_t count = (concat->stretches.size - concat->text_size) / sizeof(struct stretch);
    *out = (struct sql_value){};
    if (!count)
        return 0;
    const struct stretch **order = heap_alloc(heap, count * sizeof *order + concat->text_size, err);
    if (!order)
        return -1;
    order[0] = (const struct stretch *)concat->stretches.data;
    for (size_t i = 1; i < count; i++)
        order[i] = stretch_after(order[i - 1]);
    qsort(order, count, sizeof *order, compare_positions);
    char *text = (char *)(order + count), *to = text;
    for (size_t i = 0; i < count; i++)
        to = mempcpy(to, order[i] + 1, order[i]->size);
    *out = sql_text((struct span){text + order[0]->separator_size, concat->text_size - order[0]->separator_size});
    return 0;
}

void group_concat_init(struct aggregate *aggregate)
{
    static const struct aggregate_ops ops = {nullptr, concat_update, concat_merge, concat_outside, concat_result};
    aggregate->ops = &ops;
    aggregate->size = sizeof(struct concat);
    aggregate->positional = true;
}
