/* Evaluating a call row by row: natively where its function has a form for the args, and otherwise in SQLite. */
#include "engine/expr/function.h"
#include "engine/expr/operations.h"

static unsigned classes_taken(char letter)
{
    switch (letter | 0x20) {
    case 't':
    case 'w':
        return MAY_TEXT;
    case 'i':
        return MAY_INTEGER;
    case 'n':
        return MAY_NUMBER;
    case 'v':
        return MAY_ANY;
    default:
        return MAY_ANY | SEEN_NULL;
    }
}

/* Applies the signature to args of which some are not what the native form takes. */
static enum function_outcome apply_checked(struct function_call *call)
{
    bool null = false;
    for (uint32_t i = 0; i < call->count; i++) {
        char letter = call->function->signature[i];
        if (classes_taken(letter) & 1U << call->args[i].class)
            continue;
        if (call->args[i].class != SQL_CLASS_NULL || letter == 'w')
            return FUNCTION_DEFERRED;
        null = true;
    }
    return null ? function_return(call, (struct sql_value){}) : call->function->apply(call);
}

static enum function_outcome defer(struct function_call *call, const struct expr *node)
{
    const struct fallback_call *fallback = fallback_prepare(call->evaluator, node);
    struct sql_value result;
    if (!fallback || fallback_run(call->evaluator, fallback, call->args, &result) < 0)
        return FUNCTION_FAILED;
    return function_return(call, result);
}

static int apply_to_rows(struct function_call call, const struct expr *node, struct values *const *columns,
                         struct selection selection)
{
    struct sql_value *args = evaluator_array(call.evaluator, struct sql_value, call.count);
    if (!args)
        return -1;
    function_fn *apply = call.function ? call.function->apply : nullptr;
    for (uint32_t arg = 0; apply && arg < call.count; arg++)
        apply = columns[arg]->seen & ~classes_taken(call.function->signature[arg]) ? apply_checked : apply;
    call.args = args;
    for (call.row = 0; call.row < selection.count; call.row++) {
        for (uint32_t arg = 0; arg < call.count; arg++)
            values_load(columns[arg], call.row, &args[arg]);
        enum function_outcome outcome = apply ? apply(&call) : FUNCTION_DEFERRED;
        if (unlikely(outcome != FUNCTION_DONE) && (outcome == FUNCTION_FAILED || defer(&call, node) == FUNCTION_FAILED))
            return chunk_locate(call.evaluator->chunk, selection.rows[call.row], call.evaluator->err);
    }
    return fallback_check(call.evaluator);
}

struct values *evaluate_call(struct evaluator *evaluator, const struct expr *call, struct selection selection)
{
    const struct function *native = call->function && call->function->apply ? call->function : nullptr;
    const struct fallback_call *fallback = native ? nullptr : fallback_prepare(evaluator, call);
    if (!native && !fallback)
        return nullptr;
    const struct expr *const *operands = native ? call->args : fallback->operands;
    uint32_t count = native ? call->arg_count : fallback->operand_count;
    struct values *results = evaluator_values(evaluator, selection.count);
    struct values **columns = results ? evaluator_array(evaluator, struct values *, count) : nullptr;
    if (!columns)
        return nullptr;
    for (uint32_t arg = 0; arg < count; arg++)
        if (!(columns[arg] = evaluate(evaluator, operands[arg], selection)))
            return nullptr;
    if (native && native->apply_batch && native->apply_batch(call, columns, results))
        return results;
    struct function_call row = {.evaluator = evaluator, .function = native, .count = count, .results = results};
    return apply_to_rows(row, call, columns, selection) < 0 ? nullptr : results;
}
