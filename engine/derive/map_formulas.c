/* The act of a map that is written as SQL expressions. */
#include "engine/derive/json_text.h"
#include "engine/derive/keycode.h"
#include "engine/derive/map.h"

/* Where operands stand in the lists below. An item comes after the others. */
enum { OPERAND_KEY, OPERAND_VALUE, OPERAND_PREFIX_KEY, OPERAND_PREFIX_VALUE, OPERANDS_MOST = 5 };

void map_list_formulas(const struct derive_rule *rule, bool paired, struct formula formulas[RULE_FORMULAS])
{
    static const char *const names[2][2][OPERANDS_MOST + 1] = {
        {{"key", "value"}, {"key", "value", "item"}},
        {{"key", "value", "prefix_key", "prefix_value"}, {"key", "value", "prefix_key", "prefix_value", "item"}}};
    const char *const *all = names[paired][rule->each != nullptr];
    formulas[FORMULA_WHERE] = (struct formula){"where", rule->where, .names = all};
    formulas[FORMULA_KEY] = (struct formula){"key", rule->key, .names = all};
    formulas[FORMULA_VALUE] = (struct formula){"value", rule->value, .names = all};
    formulas[FORMULA_EACH] = (struct formula){"each", rule->each, .names = names[paired][false]};
}

static int emit_one(struct map_call *call, const struct operand *operands)
{
    struct formula *where = &call->formulas[FORMULA_WHERE];
    struct span key = call->row->key, value = call->row->value;
    if (where->text && formula_evaluate(call->calculator, where, operands, call->err) < 0)
        return -1;
    if (where->text && !operand_is_true(&where->result))
        return 0;
    if (call->rule->key) {
        char *to = formula_to_json(call->calculator, &call->formulas[FORMULA_KEY], operands, &key, call->err) < 0
                       ? nullptr
                       : map_room(call, &call->key, KEYCODE_BOUND(key.size));
        if (!to || !(to = keycode_put(to, key, call->err)))
            return -1;
        key = span_up_to(&call->key, to);
    }
    if (call->rule->value &&
        formula_to_json(call->calculator, &call->formulas[FORMULA_VALUE], operands, &value, call->err) < 0)
        return -1;
    return map_emit(call, key, value);
}

static int emit_each(struct map_call *call, struct operand *operands, struct operand *item)
{
    struct formula *each = &call->formulas[FORMULA_EACH];
    if (formula_evaluate(call->calculator, each, operands, call->err) < 0)
        return -1;
    struct span list = operand_as_array(&each->result), next;
    if (!list.size)
        return operand_is_null(&each->result) ? 0 : error_set(call->err, EBADMSG, "'each' must give a JSON array");
    for (struct json_rest rest = json_text_enter(list); json_text_next(&rest, &next);) {
        *item = operand_of_json(next);
        if (emit_one(call, operands) < 0)
            return -1;
    }
    return 0;
}

static int apply_formulas(struct map_call *call)
{
    const struct pair *row = call->row, *prefix = call->prefix;
    char *to = map_room(call, &call->value, KEYCODE_TEXT_BOUND(2 * row->key.size + 8));
    if (!to)
        return -1;
    struct span key = span_up_to(&call->value, keycode_print(to, row->key));
    struct operand operands[OPERANDS_MOST] = {operand_of_json(key), operand_of_json(row->value)};
    if (prefix) {
        to += key.size;
        operands[OPERAND_PREFIX_KEY] =
            operand_of_json((struct span){to, (size_t)(keycode_print(to, prefix->key) - to)});
        operands[OPERAND_PREFIX_VALUE] = operand_of_json(prefix->value);
    }
    struct operand *item = &operands[1 + (prefix ? OPERAND_PREFIX_VALUE : OPERAND_VALUE)];
    return call->rule->each ? emit_each(call, operands, item) : emit_one(call, operands);
}

const struct map_act map_by_formulas = {.apply = apply_formulas, .merges = true};
