/* The act of a reduce that is written as SQL expressions. The total is an operand: a word for its class, with
 * JSON_MARKED added, and then its bytes or its eight of a number. */
#include "engine/derive/json_text.h"
#include "engine/derive/keycode.h"
#include "engine/derive/reduce.h"

#define JSON_MARKED 8
#define EXACT_DIGITS 15 /* a longer integer may have overflowed on its way, had the rows come in another order */
#define EXACT_LIMIT 1000000000000000

void reduce_list_formulas(const struct derive_reduce *reduce, struct formula formulas[REDUCE_FORMULAS])
{
    static const char *const none[] = {nullptr}, *const row[] = {"key", "value", nullptr},
                             *const two[] = {"a", "b", nullptr}, *const total[] = {"value", nullptr};
    formulas[FORMULA_ZERO] = (struct formula){"zero", reduce->zero, .names = none};
    formulas[FORMULA_ITEM] = (struct formula){"item", reduce->item, .names = row};
    formulas[FORMULA_ADD] = (struct formula){"add", reduce->add, .names = two};
    formulas[FORMULA_SUBTRACT] = (struct formula){"subtract", reduce->subtract, .names = two};
    formulas[FORMULA_OUT] = (struct formula){"out", reduce->out, .names = total};
}

/* Whether JSON may hold a null, a real or a long integer. */
static bool json_may_round(struct span json)
{
    size_t digits = 0;
    for (const char *at = json.data, *end = at + json.size; at < end; at++) {
        if (*at == '"')
            at = json_text_skip_string(at, &(bool){false}) - 1;
        if (*at == 'n' || (digits && (*at == '.' || (*at | 0x20) == 'e')) || digits > EXACT_DIGITS)
            return true;
        digits = (unsigned)(*at - '0') <= 9 ? digits + 1 : 0;
    }
    return digits > EXACT_DIGITS;
}

/* A real has lost digits, and a null all that it had, so neither can be subtracted from. */
static bool may_round(const struct operand *total)
{
    const struct sql_value *value = &total->value;
    if (total->is_json)
        return json_may_round(value->bytes);
    if (value->class == SQL_CLASS_INTEGER)
        return value->integer >= EXACT_LIMIT || value->integer <= -EXACT_LIMIT;
    return !sql_class_has_bytes(value->class);
}

static struct operand load_total(const struct fold *fold)
{
    uint64_t kind = load64(fold->total.data);
    struct operand total = {{.class = (enum sql_class)(kind % JSON_MARKED)}, kind >= JSON_MARKED};
    if (sql_class_has_bytes(total.value.class))
        total.value.bytes = (struct span){fold->total.data + sizeof kind, fold->total.size - sizeof kind};
    else
        total.value.integer = (int64_t)load64(fold->total.data + sizeof kind);
    return total;
}

/* Makes the total what a formula gives, which may be the total itself. */
static int set_total(struct fold *fold, unsigned formula, const struct operand *operands)
{
    const struct operand *total = &fold->formulas[formula].result;
    if (formula_evaluate(fold->calculator, &fold->formulas[formula], operands, fold->err) < 0)
        return -1;
    struct span bytes = sql_class_has_bytes(total->value.class)
                            ? total->value.bytes
                            : (struct span){(const char *)&total->value.integer, sizeof total->value.integer};
    uint64_t kind = total->value.class + (total->is_json ? JSON_MARKED : 0);
    fold->rounded |= may_round(total);
    fold->total.size = 0;
    if (buffer_reserve(&fold->total, fold->memory, sizeof kind + bytes.size, fold->err) < 0)
        return -1;
    store64(fold->total.data, kind);
    memmove(fold->total.data + sizeof kind, bytes.data, bytes.size);
    fold->total.size = sizeof kind + bytes.size;
    return 0;
}

static int formulas_zero(struct fold *fold)
{
    return set_total(fold, FORMULA_ZERO, nullptr);
}

static int take(struct fold *fold, unsigned formula, const struct pair *row)
{
    struct formula *item = &fold->formulas[FORMULA_ITEM];
    struct operand b = operand_of_json(row->value);
    if (item->text) {
        fold->scratch.size = 0;
        if (buffer_reserve(&fold->scratch, fold->memory, KEYCODE_TEXT_BOUND(row->key.size), fold->err) < 0)
            return -1;
        struct span key = {fold->scratch.data,
                           (size_t)(keycode_print(fold->scratch.data, row->key) - fold->scratch.data)};
        if (formula_evaluate(fold->calculator, item, (struct operand[]){operand_of_json(key), b}, fold->err) < 0)
            return -1;
        b = item->result;
    }
    return set_total(fold, formula, (struct operand[]){load_total(fold), b});
}

static int formulas_add(struct fold *fold, const struct pair *row)
{
    return take(fold, FORMULA_ADD, row);
}

static int formulas_subtract(struct fold *fold, const struct pair *row)
{
    return take(fold, FORMULA_SUBTRACT, row);
}

static int formulas_out(struct fold *fold, struct span *value)
{
    struct formula *out = &fold->formulas[FORMULA_OUT];
    struct operand total = load_total(fold);
    struct span json;
    fold->scratch.size = 0;
    if ((out->text ? formula_to_json(fold->calculator, out, &total, &json, fold->err)
                   : operand_to_json(&total, &out->json, fold->calculator->run, &json, fold->err)) < 0 ||
        buffer_reserve(&fold->scratch, fold->memory, json.size, fold->err) < 0)
        return -1;
    *value = (struct span){fold->scratch.data, (size_t)(json_text_tidy(fold->scratch.data, json) - fold->scratch.data)};
    return 0;
}

const struct reduce_act reduce_by_formulas = {nullptr, formulas_zero, formulas_add, nullptr, formulas_out};
const struct reduce_act reduce_by_formulas_reversibly = {nullptr, formulas_zero, formulas_add, formulas_subtract,
                                                         formulas_out};
