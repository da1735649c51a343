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
    return null ? FUNCTION_DONE : call->function->apply(call);
}

struct values *evaluate_call(struct evaluator *evaluator, const struct expr *call, struct selection selection)
{
    const struct function *native = call->function && call->function->apply ? call->function : NULL;
    const struct fallback_call *fallback = native ? NULL : fallback_prepare(evaluator, call);
    if (!native && !fallback)
        return NULL;
    const struct expr *const *operands = native ? call->args : fallback->operands;
    uint32_t count = native ? call->arg_count : fallback->operand_count;
    struct values *result = evaluator_values(evaluator, selection.count);
    struct values **columns = evaluator_array(evaluator, struct values *, count);
    struct sql_value *args = evaluator_array(evaluator, struct sql_value, count);
    if (!result || !columns || !args)
        return NULL;
    bool all_taken = true;
    for (uint32_t arg = 0; arg < count; arg++) {
        if (!(columns[arg] = evaluate(evaluator, operands[arg], selection)))
            return NULL;
        all_taken &= native && !(columns[arg]->seen & ~classes_taken(native->signature[arg]));
    }
    for (uint32_t i = 0; i < selection.count; i++) {
        for (uint32_t arg = 0; arg < count; arg++)
            args[arg] = values_get(columns[arg], i);
        struct function_call row = {evaluator, native, args, count, {0}};
        enum function_outcome outcome = !native     ? FUNCTION_DEFERRED
                                        : all_taken ? native->apply(&row)
                                                    : apply_checked(&row);
        if (outcome == FUNCTION_DEFERRED && !fallback && !(fallback = fallback_prepare(evaluator, call)))
            return NULL;
        if (outcome == FUNCTION_FAILED ||
            (outcome == FUNCTION_DEFERRED && fallback_run(evaluator, fallback, args, &row.result) < 0)) {
            chunk_locate(evaluator->chunk, selection.rows[i], evaluator->err);
            return NULL;
        }
        values_set(result, i, row.result);
    }
    return fallback && fallback_check(evaluator) < 0 ? NULL : result;
}
