/* Both ends of a frame only move forward, so an aggregate takes rows in at its head and gives them up at its tail. */
#include "engine/ops/window/call.h"

#include "engine/value/date.h"

/* A longer number may not survive being read as a real. */
#define EXACT_DIGITS 15

enum window_function window_function_find(const char *name)
{
    static const char *const names[WINDOW_UNKNOWN] = {
        "row_number", "rank",      "dense_rank", "percent_rank", "cume_dist", "ntile", "lag", "lead", "first_value",
        "last_value", "nth_value", "count",      "sum",          "total",     "avg",   "min", "max",
    };
    enum window_function function = 0;
    while (function < WINDOW_UNKNOWN && strcmp(names[function], name) != 0)
        function++;
    return function;
}

void call_release(struct call_state *state)
{
    buffer_release(&state->scratch);
    buffer_release(&state->best_bytes);
}

static int read_operand(struct call_state *state, int operand, struct window_place *place, struct tape_cursor *cursor,
                        int64_t row, struct sql_value *out, struct error *err)
{
    if (tape_seek(&place->reader, cursor, row, err) < 0)
        return -1;
    struct span cell = tape_cells(cursor, row, state->fields[operand], 1);
    const struct type *type = &state->columns[operand]->type;
    if (type->kind == TYPE_INTEGER && type->plain && cell.size) {
        *out = sql_integer(integer_parse_plain(cell));
        return 0;
    }
    if (buffer_reserve(&state->scratch, &place->reader.tape->run->memory, cell.size + DATE_ISO_MAX, err) < 0)
        return -1;
    *out = sql_value_read(cell, type, state->scratch.data);
    return 0;
}

/* What a row gives an aggregate: null if it fails the FILTER. */
static int read_term(struct call_state *state, struct window_place *place, struct tape_cursor *cursor, int64_t row,
                     struct sql_value *out, struct error *err)
{
    *out = sql_integer(1);
    if (state->columns[1] && read_operand(state, 1, place, cursor, row, out, err) < 0)
        return -1;
    if (!out->integer)
        out->class = SQL_CLASS_NULL;
    return out->integer && state->columns[0] ? read_operand(state, 0, place, cursor, row, out, err) : 0;
}

static int64_t *take_limbs(struct sum_room *room)
{
    return ((struct call_limbs *)room)->limbs;
}

static int add_term(struct call_state *state, struct span cell, const struct sql_value *term, int sign,
                    struct error *err)
{
    const struct column *column = state->columns[0];
    struct number number;
    state->wide.room.take = take_limbs;
    if (column->type.kind == TYPE_NUMBER && cell.size > EXACT_DIGITS && number_parse(cell, &column->type, &number))
        return sum_add_number(&state->sum, &number, true, sign, &state->wide.room);
    if (sum_add_value(&state->sum, term, &column->type, sign, &state->wide.room) == 0)
        return 0;
    return sql_value_refuse_text(term->bytes, column->name, err);
}

static int offer_extreme(struct call_state *state, struct run *run, int64_t row, struct sql_value term,
                         struct error *err)
{
    int order = sql_value_compare(&term, &state->value);
    if (state->value.class != SQL_CLASS_NULL && (state->call->function == WINDOW_MAX ? order <= 0 : order >= 0))
        return 0;
    if (sql_class_has_bytes(term.class)) {
        state->best_bytes.size = 0;
        if (buffer_append(&state->best_bytes, &run->memory, term.bytes.data, term.bytes.size, err) < 0)
            return -1;
        term.bytes.data = state->best_bytes.data;
    }
    state->value = term;
    state->best_row = row;
    return 0;
}

/* Takes a row in if `sign` is 1, and gives it up if it is -1. */
static int step(struct call_state *state, struct window_place *place, int64_t row, int sign, struct error *err)
{
    struct tape_cursor *cursor = sign > 0 ? &state->head : &state->tail;
    struct sql_value term;
    if (read_term(state, place, cursor, row, &term, err) < 0)
        return -1;
    if (term.class == SQL_CLASS_NULL)
        return 0;
    state->count += sign;
    if (state->call->function >= WINDOW_MIN)
        return offer_extreme(state, place->reader.tape->run, row, term, err);
    return state->call->function == WINDOW_COUNT
               ? 0
               : add_term(state, tape_cells(cursor, row, state->fields[0], 1), &term, sign, err);
}

static int aggregate(struct call_state *state, struct window_place *place, int64_t start, int64_t end,
                     struct error *err)
{
    enum window_function function = state->call->function;
    if (start == state->start && end == state->end && start < end)
        return 0;
    bool extreme = function >= WINDOW_MIN;
    if (start >= state->end || (extreme && state->count && state->best_row < start)) {
        state->start = state->end = start;
        state->count = 0;
        state->sum = (struct sum){};
        state->value = (struct sql_value){};
    }
    for (; state->start < start; state->start++)
        if (!extreme && step(state, place, state->start, -1, err) < 0)
            return -1;
    for (; state->end < end; state->end++)
        if (step(state, place, state->end, 1, err) < 0)
            return -1;
    if (function == WINDOW_COUNT)
        state->value = sql_integer(state->count);
    else if (!extreme && !sum_result(&state->sum, AGGREGATE_SUM + (function - WINDOW_SUM), &state->value))
        return sum_refuse_overflow(err);
    return 0;
}

static int64_t within_partition(const struct window_place *place, int64_t row)
{
    return MIN(MAX(row, place->partition_start), place->partition_end);
}

static int evaluate_frame(struct call_state *state, struct window_place *place, struct sql_value *out,
                          struct error *err)
{
    const struct window_call *call = state->call;
    const struct window_frame frame = call->frame;
    int64_t start =
        frame.peers && !frame.first ? place->peers_start : within_partition(place, place->row + frame.first);
    int64_t end = frame.peers && !frame.last ? place->peers_end : within_partition(place, place->row + frame.last + 1);
    if (call->function >= WINDOW_COUNT) {
        int status = aggregate(state, place, start, MAX(start, end), err);
        *out = state->value;
        return status;
    }
    int64_t row = call->function == WINDOW_LAST_VALUE ? end - 1 : start + call->amount - 1;
    return row >= start && row < end ? read_operand(state, 0, place, &state->head, row, out, err) : 0;
}

static int evaluate_shift(struct call_state *state, struct window_place *place, struct sql_value *out,
                          struct error *err)
{
    int64_t row = place->row + (state->call->function == WINDOW_LAG ? -state->call->amount : state->call->amount);
    if (row >= place->partition_start && row < place->partition_end)
        return read_operand(state, 0, place, &state->head, row, out, err);
    return state->columns[1] ? read_operand(state, 1, place, &place->cursor, place->row, out, err) : 0;
}

/* The first tiles have one row more than the others. */
static int64_t tile_of(int64_t position, int64_t rows, int64_t tiles)
{
    int64_t size = rows / tiles, larger = rows % tiles, in_larger = larger * (size + 1);
    return 1 + (position < in_larger ? position / (size + 1) : larger + (position - in_larger) / MAX(size, 1));
}

int call_evaluate(struct call_state *state, struct window_place *place, struct sql_value *out, struct error *err)
{
    int64_t start = place->partition_start, rows = place->partition_end - start;
    *out = (struct sql_value){};
    switch (state->call->function) {
    case WINDOW_ROW_NUMBER:
        *out = sql_integer(place->row - start + 1);
        return 0;
    case WINDOW_RANK:
        *out = sql_integer(place->peers_start - start + 1);
        return 0;
    case WINDOW_DENSE_RANK:
        *out = sql_integer(place->dense_rank);
        return 0;
    case WINDOW_PERCENT_RANK:
        *out = sql_real((double)(place->peers_start - start) / (double)MAX(rows - 1, 1));
        return 0;
    case WINDOW_CUME_DIST:
        *out = sql_real((double)(place->peers_end - start) / (double)rows);
        return 0;
    case WINDOW_NTILE:
        *out = sql_integer(tile_of(place->row - start, rows, state->call->amount));
        return 0;
    case WINDOW_LAG:
    case WINDOW_LEAD:
        return evaluate_shift(state, place, out, err);
    default:
        return evaluate_frame(state, place, out, err);
    }
}
