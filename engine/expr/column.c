/* Reading a column's cells as values. The common spellings take a typed loop, and the rest sql_value_read. */
#include "engine/expr/decimal_kernel.h"
#include "engine/expr/operations.h"
#include "engine/value/date.h"
#include "engine/value/sql_convert.h"

static int read_digits(struct evaluator *evaluator, const struct expr *column, struct selection selection,
                       struct decimals *out)
{
    /* Under a decimal comma a point separates thousands, so the kernel must leave cells with one alone. */
    bool fractions = column->type.kind == TYPE_NUMBER && !column->type.decimal_comma;
    out->scales = fractions ? evaluator_array(evaluator, int64_t, roundup(selection.count, VALUES_STEP)) : nullptr;
    if (fractions && !out->scales)
        return -1;
    uint32_t field = evaluation_field(evaluator->evaluation, column->column);
    struct cells cells = cells_of(evaluator->chunk, selection.rows, selection.count, field, 1);
    out->regular = SIMD_CALL(read_decimals)(&cells, out->digits, out->scales);
    return 0;
}

int evaluate_decimals(struct evaluator *evaluator, const struct expr *column, struct selection selection,
                      struct decimals *out)
{
    out->digits = evaluator_array(evaluator, int64_t, roundup(selection.count, VALUES_STEP));
    return out->digits ? read_digits(evaluator, column, selection, out) : -1;
}

static struct values *read_numbers(struct evaluator *evaluator, const struct expr *column, uint32_t field,
                                   struct selection selection, struct values *values)
{
    enum sql_class class = column->type.kind == TYPE_INTEGER ? SQL_CLASS_INTEGER : SQL_CLASS_REAL;
    struct decimals decimals = {.digits = values->integers};
    if (class == SQL_CLASS_REAL ? evaluate_decimals(evaluator, column, selection, &decimals) < 0
                                : read_digits(evaluator, column, selection, &decimals) < 0)
        return nullptr;
    values->seen = 1U << class;
    memset(values->classes, class, selection.count);
    /* With a point there are at most 15 digits, so both operands are exact and the quotient correctly rounded. */
    for (uint32_t i = 0; class == SQL_CLASS_REAL && i < selection.count; i++)
        values->reals[i] = (double)decimals.digits[i] /
                           (double)(int64_t)sql_powers_of_ten[decimals.scales ? decimals.scales[i] & 15 : 0];
    for (uint32_t i = 0; !decimals.regular && i < selection.count; i++)
        if (decimals.digits[i] <= DECIMAL_OTHER)
            values_set(values, i,
                       sql_value_read(chunk_cell(evaluator->chunk, selection.rows[i], field), &column->type, nullptr));
    return values;
}

static int read_cell(struct evaluator *evaluator, struct span cell, const struct type *type, struct values *values,
                     uint32_t i)
{
    char *scratch = nullptr;
    if ((cell_is_quoted(cell) || type->kind == TYPE_DATE) &&
        !(scratch = evaluator_alloc(evaluator, cell.size + DATE_ISO_MAX)))
        return -1;
    values_set(values, i, sql_value_read(cell, type, scratch));
    return 0;
}

struct values *evaluate_column(struct evaluator *evaluator, const struct expr *column, struct selection selection)
{
    const struct type *type = &column->type;
    uint32_t field = evaluation_field(evaluator->evaluation, column->column);
    struct values *values = evaluator_values(evaluator, selection.count);
    if (!values)
        return nullptr;
    if (type->kind == TYPE_INTEGER || type->kind == TYPE_NUMBER)
        return read_numbers(evaluator, column, field, selection, values);
    bool verbatim = expr_is_canonical_column(column) && type->flavor != FLAVOR_BINARY;
    const struct chunk chunk = *evaluator->chunk; /* a copy, which the stores below cannot alias */
    const struct values arrays = *values;
    values->seen = verbatim ? MAY_TEXT : 0;
    for (uint32_t i = 0; i < selection.count; i++) {
        struct span cell = chunk_cell(&chunk, selection.rows[i], field);
        if (likely(verbatim && cell.size && cell.data[0] != '"')) {
            arrays.classes[i] = SQL_CLASS_TEXT;
            arrays.bytes[i] = cell.data;
            arrays.sizes[i] = (uint32_t)cell.size;
        } else if (read_cell(evaluator, cell, type, values, i) < 0) {
            return nullptr;
        }
    }
    return values;
}

struct values *evaluate_as_number(struct evaluator *evaluator, const struct expr *column, struct selection selection)
{
    const struct type style = expr_type(column);
    struct values *values = evaluate(evaluator, column, selection);
    if (!values)
        return nullptr;
    values->seen &= ~MAY_TEXT;
    for (uint32_t i = 0; i < selection.count; i++) {
        struct sql_value value = values_get(values, i), number;
        if (value.class != SQL_CLASS_TEXT)
            continue;
        if (!sql_value_parse_written(value.bytes, &style, &number)) {
            sql_value_refuse_text(value.bytes, column->name, evaluator->err);
            chunk_locate(evaluator->chunk, selection.rows[i], evaluator->err);
            return nullptr;
        }
        values_set(values, i, number);
    }
    return values;
}
