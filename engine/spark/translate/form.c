/* Making each form of a column, where the column is read or computed. */
#include "engine/spark/translate/rows.h"
#include "engine/spark/translate/sum.h"

/* Binary values are not UTF-8, so these two go by bytes. */
#define DECODE_CELL \
    "IF(startswith(@1, '\"'), replace(string(substr(binary(@1), 2, octet_length(@1) - 2)), '\"\"', '\"'), @1)"
#define ENCODE_CELL "IF(@1 = '' OR @1 RLIKE '[\",\\\\r\\\\n]', concat('\"', replace(@1, '\"', '\"\"'), '\"'), @1)"

static struct operand typed_value(struct script *script, const struct type *type, const char *text)
{
    switch (type->kind) {
    case TYPE_EMPTY:
        return (struct operand){"bigint(NULL)", .classes = 0};
    case TYPE_INTEGER:
        return (struct operand){script_fill(script, "bigint(@1)", text), .classes = MAY_INTEGER};
    case TYPE_NUMBER:
        return (struct operand){script_fill(script, "double(@1)", text), .classes = MAY_REAL};
    case TYPE_DATE:
        return (struct operand){text, .classes = MAY_TEXT};
    default:
        return (struct operand){script_fill(script, DECODE_CELL, text), .classes = MAY_TEXT};
    }
}

const char *form_of_cell(struct script *script, const struct form *form, const char *cell)
{
    const struct type *type = form->type;
    if (form->kind <= FORM_CELL)
        return cell;
    if (form->kind == FORM_VALUE && (type->plain || type->kind == TYPE_TEXT || type->kind == TYPE_EMPTY))
        return operand_as(script, typed_value(script, type, cell), form->classes).sql;
    if (form->kind == FORM_TERM && type->plain)
        return script_fill(script, "IF(contains(@1, '.'), @1, concat(@1, '.'))", cell);
    return nullptr;
}

const char *form_of_staged(struct script *script, const struct form *form, const char *field)
{
    if (form->kind == FORM_VALUE)
        return operand_as(script, typed_value(script, form->type, field), form->classes).sql;
    if (form->kind != FORM_NUMBER)
        return field;
    return script_fill(script, operand_first(script, "try_cast(@1 AS BIGINT)", "double(@1)", "substr(@1, 2)").sql,
                       field);
}

const char *form_null(struct script *script, const struct form *form)
{
    unsigned classes = form->kind == FORM_VALUE ? form->classes : form->kind == FORM_NUMBER ? MAY_ANY : MAY_TEXT;
    return operand_as(script, (struct operand){"bigint(NULL)", .classes = 0}, classes).sql;
}

static const char *carried(struct script *script, struct operand operand)
{
    const char *text = script_fill(script, ENCODE_CELL, "@1.t");
    const char *pattern = script_printf(script, "coalesce(%s, concat('\\ri', @1.i), concat('\\rr', @1.r))", text);
    script->marks = true;
    return script_fill(script, operand.classes == MAY_REAL ? "concat('\\rr', @1)" : pattern, operand.sql);
}

/* What the next view would read back from the printed cell. An infinity would make its column text. */
static struct operand reread(struct script *script, struct operand operand, bool only_carried)
{
    const char *unchain = "'" SCRIPT_UNCHAIN "'";
    if (operand.classes != MAY_REAL)
        return operand;
    script->rereads_reals |= !only_carried && !operand.brief;
    operand.sql = only_carried ? script_fill(script, "IF(abs(@1) = double('inf'), @2, @1)", operand.sql,
                                             script_raise(script, unchain))
                               : real_rounded(script, operand.sql, unchain);
    return operand;
}

static const char *cell_of(struct script *script, struct operand operand)
{
    const char *text = operand_to_text(script, operand);
    return operand.classes & MAY_TEXT ? script_fill(script, ENCODE_CELL, text) : text;
}

/* Whether reading the cells under a type gives the values that were written. */
static bool reads_back(const struct type *type, const struct type *written, unsigned classes)
{
    if (written->kind == TYPE_ANY || !classes)
        return true;
    if (classes == MAY_TEXT)
        return type->kind == TYPE_TEXT || (type->kind == TYPE_DATE && written->kind == TYPE_DATE);
    return type->kind == TYPE_INTEGER || (type->kind == TYPE_NUMBER && !type->decimal_comma);
}

const char *form_of_operand(struct script *script, const struct form *form, struct operand operand,
                            const struct column *column)
{
    if (column->type.kind != TYPE_ANY && script->depth)
        operand = reread(script, operand, form->kind == FORM_CARRIED);
    if (form->kind == FORM_CARRIED && (operand.classes & MAY_REAL || operand_is_mixed(operand.classes)))
        return carried(script, operand);
    if (form->kind == FORM_CARRIED && column->provisional && operand.classes == MAY_INTEGER)
        return carried(script, operand_as(script, operand, MAY_NUMBER));
    if ((form->kind == FORM_VALUE || form->kind == FORM_TERM) &&
        reads_back(form->type, &column->type, operand.classes)) {
        if (form->type->kind == TYPE_NUMBER && operand.classes == MAY_INTEGER && form->kind == FORM_VALUE)
            operand = operand_as(script, operand, MAY_REAL);
        if (form->kind == FORM_VALUE)
            return operand_as(script, operand, form->classes).sql;
        if (operand.classes == MAY_REAL)
            return sum_term(script, operand);
    }
    const char *pattern = form_of_cell(script, form, "@1");
    if (!pattern)
        script_refuse(script, "the computed column '%s' is %s", column->name,
                      form->kind == FORM_KEY ? "ordered or matched in a way that only an input's columns can be"
                                             : "text that is read as numbers or dates; CAST it");
    return script_fill(script, pattern, cell_of(script, operand));
}
