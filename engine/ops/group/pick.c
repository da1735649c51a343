/* The aggregates that pick one row: min, max and bare columns.
 *
 * The row with the best rank wins, and of equals the first. A null rank loses to any other, and of nulls the last wins,
 * as in SQLite. A state is only as long as it need be: min and max keep a position only if equal values can differ,
 * as 1 and 1.0 do, and a value is kept as its own rank unless something else ranks it. */
#include "engine/ops/group/aggregate.h"

struct pick {
    struct held rank;
    uint64_t position;
    struct held value; /* of a bare column that is ranked by another */
};

static bool has_value(const struct aggregate *aggregate)
{
    return aggregate->size == sizeof(struct pick);
}

static struct sql_value held_value(const struct held *held)
{
    struct sql_value value = {.class = held->class, .bytes.size = held->size};
    memcpy(&value.integer, &held->integer, sizeof value.integer);
    return value;
}

static int hold(struct held *held, const struct sql_value *value, const struct aggregate_batch *batch)
{
    if (!sql_class_has_bytes(value->class)) {
        *held = (struct held){.integer = value->integer, .class = (uint8_t)value->class};
        return 0;
    }
    held->size = 0;
    if (held_reserve(held, value->bytes.size, batch->heap, batch->err) < 0)
        return -1;
    memcpy(held->data, value->bytes.data, value->bytes.size);
    held->size = (uint32_t)value->bytes.size;
    held->class = (uint8_t)value->class;
    return 0;
}

ALWAYS_INLINE bool wins(const struct aggregate *aggregate, const struct pick *pick, const struct sql_value *rank,
                        uint64_t position)
{
    if (!aggregate->direction)
        return position - 1 < pick->position - 1; /* 0 is no row */
    if (rank->class == SQL_CLASS_NULL)
        return pick->rank.class == SQL_CLASS_NULL && has_value(aggregate) && position > pick->position;
    if (pick->rank.class == SQL_CLASS_NULL)
        return true;
    struct sql_value best = held_value(&pick->rank);
    int order = sql_value_compare(rank, &best);
    return order ? (order > 0) == (aggregate->direction > 0) : aggregate->positional && position < pick->position;
}

ALWAYS_INLINE int offer(const struct aggregate *aggregate, struct pick *pick, struct sql_value rank, uint64_t position,
                        struct sql_value value, const struct aggregate_batch *batch)
{
    if (!wins(aggregate, pick, &rank, position))
        return 0;
    if (aggregate->positional)
        pick->position = position;
    return hold(&pick->rank, &rank, batch) < 0 || (has_value(aggregate) && hold(&pick->value, &value, batch) < 0) ? -1
                                                                                                                  : 0;
}

/* Values of one class need no position and, as the outcome is a coin toss in small groups, take no branch. */
ALWAYS_INLINE void keep_extremes(const struct aggregate *aggregate, const struct aggregate_batch *batch,
                                 enum sql_class class, bool greatest)
{
    const struct values values = *batch->operands[0];
    char *const *entries = batch->entries;
    for (uint32_t i = 0, count = batch->count, offset = aggregate->offset; i < count; i++) {
        if (unlikely(values.classes[i] == SQL_CLASS_NULL))
            continue;
        struct held *best = (struct held *)(entries[i] + offset);
        if (class == SQL_CLASS_INTEGER) {
            int64_t value = values.integers[i], old = best->class ? best->integer : value;
            best->integer = greatest ? MAX(old, value) : MIN(old, value);
        } else {
            double value = values.reals[i], old = best->class ? best->real : value;
            best->real = greatest ? MAX(old, value) : MIN(old, value);
        }
        best->class = (uint8_t)class;
    }
}

static int pick_update(const struct aggregate *aggregate, const struct aggregate_batch *batch)
{
    unsigned classes = aggregate->positional ? 0 : aggregate->operands[0]->classes;
    if (classes == MAY_INTEGER || classes == MAY_REAL) {
        if (classes == MAY_INTEGER && aggregate->direction > 0)
            keep_extremes(aggregate, batch, SQL_CLASS_INTEGER, true);
        else if (classes == MAY_INTEGER)
            keep_extremes(aggregate, batch, SQL_CLASS_INTEGER, false);
        else
            keep_extremes(aggregate, batch, SQL_CLASS_REAL, aggregate->direction > 0);
        return 0;
    }
    const struct values *values = batch->operands[0], *ranks = has_value(aggregate) ? batch->operands[1] : values;
    for (uint32_t i = 0; i < batch->count; i++)
        if (offer(aggregate, aggregate_state(aggregate, batch->entries[i]), values_get(ranks, i),
                  aggregate->positional ? batch->positions[i] : 0, values_get(values, i), batch) < 0)
            return -1;
    return 0;
}

static int pick_merge(const struct aggregate *aggregate, const struct aggregate_batch *batch, char *const *from)
{
    for (uint32_t i = 0; i < batch->count; i++) {
        struct pick other = {};
        memcpy(&other, aggregate_state(aggregate, from[i]), aggregate->size);
        if (offer(aggregate, aggregate_state(aggregate, batch->entries[i]), held_value(&other.rank), other.position,
                  held_value(&other.value), batch) < 0)
            return -1;
    }
    return 0;
}

static unsigned pick_outside(const struct aggregate *aggregate, void *state, struct outside *list)
{
    struct pick *pick = state;
    unsigned count = 0;
    if (sql_class_has_bytes(pick->rank.class))
        list[count++] = (struct outside){&pick->rank.data, pick->rank.size};
    if (has_value(aggregate) && sql_class_has_bytes(pick->value.class))
        list[count++] = (struct outside){&pick->value.data, pick->value.size};
    return count;
}

static int pick_result(const struct aggregate *aggregate, const void *state, struct heap *, struct sql_value *out,
                       struct error *)
{
    const struct pick *pick = state;
    *out = held_value(has_value(aggregate) ? &pick->value : &pick->rank);
    return 0;
}

uint64_t pick_position(const void *state)
{
    return ((const struct pick *)state)->position;
}

void pick_init(struct aggregate *aggregate, const struct expr *ranking)
{
    static const struct aggregate_ops ops = {nullptr, pick_update, pick_merge, pick_outside, pick_result};
    aggregate->ops = &ops;
    if (aggregate->expr->aggregate == AGGREGATE_BARE) {
        aggregate->operands[1] = ranking ? ranking->args[0] : nullptr;
        aggregate->positional = true;
        aggregate->size = ranking ? sizeof(struct pick) : offsetof(struct pick, value);
    } else {
        ranking = aggregate->expr;
        aggregate->positional = (ranking->classes & MAY_NUMBER) == MAY_NUMBER;
        aggregate->size = aggregate->positional ? offsetof(struct pick, value) : offsetof(struct pick, position);
    }
    aggregate->direction = !ranking ? 0 : ranking->aggregate == AGGREGATE_MAX ? 1 : -1;
}
