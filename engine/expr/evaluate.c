/* Batches, their scratch memory, and the walk down a tree. */
#include "engine/expr/operations.h"
#include "engine/value/sql_convert.h"

/* Batches are shorter for large trees, so that the values of all nodes together stay at about this many. */
#define BATCH_VALUES 32768
#define SCRATCH_FLOOR (16 * MIB)

int evaluation_init(struct evaluation *evaluation, struct run *run, uint32_t column_count, struct error *err)
{
    *evaluation = (struct evaluation){.run = run, .nodes = 1};
    if (!(evaluation->wants = run_array(run, struct want, column_count, err)) ||
        !(evaluation->places = run_array(run, uint32_t, column_count, err)) ||
        !(evaluation->evaluators = run_array(run, struct evaluator, run->threads, err)))
        return -1;
    for (unsigned worker = 0; worker < run->threads; worker++) {
        evaluation->evaluators[worker].evaluation = evaluation;
        evaluation->evaluators[worker].scratch.account = &run->memory;
    }
    run->open_inputs++;
    return 0;
}

void evaluation_want(struct evaluation *evaluation, uint32_t column, enum use use)
{
    if (!evaluation->places[column])
        evaluation->places[column] = ++evaluation->want_count;
    struct want *want = &evaluation->wants[evaluation->places[column] - 1];
    *want = (struct want){column, MAX(want->use, use)};
}

/* How much of its type a column must be sure of, as an operand of this node. */
static enum use use_by(const struct expr *node, const struct expr *column)
{
    bool aggregate = node->op == EXPR_AGGREGATE;
    if (node->op == EXPR_IS_NULL || (aggregate && node->aggregate == AGGREGATE_COUNT))
        return USE_EQUALITY; /* either of two readings gives the same answer */
    /* Whether text is mostly numbers, and in which style, is known only under USE_ORDER. */
    bool as_numbers = node->op == EXPR_AS_NUMBER || (aggregate && node->aggregate <= AGGREGATE_MAX);
    return as_numbers && column->stored && column->type.kind == TYPE_TEXT ? USE_ORDER : USE_VALUE;
}

void evaluation_add(struct evaluation *evaluation, const struct expr *expr)
{
    evaluation->nodes += 1 + (expr->op == EXPR_IN ? 1 : expr->arg_count);
    if (expr->op == EXPR_COLUMN)
        evaluation_want(evaluation, expr->column, USE_VALUE);
    for (uint32_t i = 0; i < expr->arg_count; i++) {
        const struct expr *arg = expr->args[i];
        if (arg->op == EXPR_COLUMN)
            evaluation_want(evaluation, arg->column, use_by(expr, arg));
        else if (arg->op != EXPR_CONSTANT)
            evaluation_add(evaluation, arg);
    }
    if (expr->op == EXPR_AGGREGATE && expr->filter)
        evaluation_add(evaluation, expr->filter);
}

struct stream *evaluation_open_input(struct evaluation *evaluation, const struct plan *input, struct error *err)
{
    struct stream *stream = plan_open(input, evaluation->run, evaluation->wants, evaluation->want_count, err);
    evaluation->fields = stream ? &stream->fields : nullptr;
    return stream;
}

void evaluation_release(struct evaluation *evaluation)
{
    if (!evaluation->evaluators)
        return;
    evaluation->run->open_inputs--;
    for (unsigned worker = 0; worker < evaluation->run->threads; worker++) {
        fallback_close(evaluation->evaluators[worker].fallback);
        heap_release(&evaluation->evaluators[worker].scratch);
    }
    memory_free(evaluation->evaluators);
    evaluation->evaluators = nullptr;
}

struct evaluator *evaluator_start(struct evaluation *evaluation, unsigned worker, struct chunk *chunk,
                                  struct error *err)
{
    struct evaluator *evaluator = &evaluation->evaluators[worker];
    evaluator->chunk = chunk;
    evaluator->done = 0;
    evaluator->err = err;
    return evaluation->want_count && chunk_index(chunk, err) < 0 ? nullptr : evaluator;
}

bool evaluator_next(struct evaluator *evaluator, struct selection *batch)
{
    uint32_t first = evaluator->done, longest = MIN(BATCH_ROWS, 1 + BATCH_VALUES / evaluator->evaluation->nodes);
    *batch = (struct selection){evaluator->rows, MIN(evaluator->chunk->rows - first, longest)};
    if (!batch->count)
        return false;
    for (uint32_t i = 0; i < BATCH_ROWS; i++)
        evaluator->rows[i] = first + i;
    evaluator->done += batch->count;
    heap_reset(&evaluator->scratch);
    return true;
}

void *evaluator_alloc(struct evaluator *evaluator, size_t size)
{
    size_t total = evaluator->scratch.size + size;
    if (unlikely(total > SCRATCH_FLOOR) && total > 4 * memory_record_limit(evaluator->scratch.account->budget)) {
        error_format(evaluator->err, E2BIG, "the values that an expression computes are too long");
        error_hint(evaluator->err, "shorten them, or allow more memory");
        return nullptr;
    }
    return heap_alloc(&evaluator->scratch, size, evaluator->err);
}

struct values *evaluator_values(struct evaluator *evaluator, uint32_t count)
{
    size_t room = roundup(count, VALUES_STEP);
    struct values *values =
        evaluator_alloc(evaluator, sizeof *values + room * (sizeof(int64_t) + sizeof(uint32_t) + 1));
    if (!values)
        return nullptr;
    *values = (struct values){.count = count, .integers = (int64_t *)(values + 1)};
    values->sizes = (uint32_t *)(values->integers + room);
    values->classes = (uint8_t *)(values->sizes + room);
    return values;
}

size_t values_bound(const struct values *values)
{
    size_t bound = (size_t)values->count * (SQL_NUMBER_MAX + 1);
    for (uint32_t i = 0; values->seen & (MAY_TEXT | MAY_BLOB) && i < values->count; i++)
        bound += sql_class_has_bytes(values->classes[i]) ? 2 * (size_t)values->sizes[i] : 0;
    return bound;
}

static struct values *repeat(struct evaluator *evaluator, struct sql_value value, uint32_t count)
{
    struct values *values = evaluator_values(evaluator, count);
    if (!values)
        return nullptr;
    values->seen = 1U << value.class;
    memset(values->classes, value.class, count);
    char *slots = (char *)values->integers;
    uint32_t *sizes = values->sizes;
    for (size_t step = 0; step < count; step += VALUES_STEP) {
        for (size_t i = 0; i < VALUES_STEP; i++)
            store64(slots + 8 * (step + i), (uint64_t)value.integer);
        for (size_t i = 0; sql_class_has_bytes(value.class) && i < VALUES_STEP; i++)
            sizes[step + i] = (uint32_t)value.bytes.size;
    }
    return values;
}

/* The operators that need all their operands. */
static struct values *evaluate_strict(struct evaluator *evaluator, const struct expr *node, struct selection selection)
{
    struct values *left = evaluate(evaluator, node->args[0], selection), *right = nullptr;
    if (!left ||
        (node->op >= EXPR_ADD && node->op <= EXPR_IS_NOT && !(right = evaluate(evaluator, node->args[1], selection))))
        return nullptr;
    switch (node->op) {
    case EXPR_PLUS:
        return left;
    case EXPR_NOT ... EXPR_IS_FALSE:
        return values_test(node->op, left);
    case EXPR_CONCAT:
        return values_concat(evaluator, left, right);
    case EXPR_EQUAL ... EXPR_IS_NOT:
        return values_compare(node->op, left, right);
    case EXPR_IN:
        return values_in(left, node->args + 1, node->arg_count - 1);
    case EXPR_CAST:
        return values_cast(evaluator, left, node->affinity);
    case EXPR_AFFINITY:
        return values_with_affinity(evaluator, left, node->affinity);
    default:
        return values_calculate(node->op, left, right);
    }
}

struct values *evaluate(struct evaluator *evaluator, const struct expr *expr, struct selection selection)
{
    if (!selection.count)
        return evaluator_values(evaluator, 0);
    if (expr->op == EXPR_CONSTANT)
        return repeat(evaluator, expr->value, selection.count);
    if (expr->constant && selection.count > 1) {
        struct values *once = evaluate(evaluator, expr, (struct selection){selection.rows, 1});
        return once ? repeat(evaluator, values_get(once, 0), selection.count) : nullptr;
    }
    switch (expr->op) {
    case EXPR_COLUMN:
        return evaluate_column(evaluator, expr, selection);
    case EXPR_AS_NUMBER:
        return evaluate_as_number(evaluator, expr->args[0], selection);
    case EXPR_AND:
    case EXPR_OR:
        return evaluate_and_or(evaluator, expr, selection);
    case EXPR_CASE:
        return evaluate_case(evaluator, expr, selection);
    case EXPR_COALESCE:
        return evaluate_coalesce(evaluator, expr, selection);
    case EXPR_CALL:
        return evaluate_call(evaluator, expr, selection);
    default:
        return evaluate_strict(evaluator, expr, selection);
    }
}
