/* Operators, CASE and CAST. The constructors have spelt out every conversion of affinity, so none is implied here. */
#include "engine/spark/translate/formula.h"

#include "engine/spark/translate/sum.h"
#include "engine/value/number.h"

static const char *ask(const struct scope *scope, const struct expr *column, enum use use, struct form form)
{
    bool second = scope->second && column->column >= scope->second;
    return request_ask(scope->script, &scope->requests[second], column->column - (second ? scope->second : 0), use,
                       form);
}

static struct operand column_value(const struct scope *scope, const struct expr *column, enum use use)
{
    if (column->type.flavor == FLAVOR_BINARY)
        script_refuse(scope->script, "the column '%s' is binary, and is used in an expression", column->name);
    struct form form = {FORM_VALUE, column->classes & ~MAY_BLOB, .type = &column->type};
    return (struct operand){ask(scope, column, use, form), .classes = form.classes};
}

static struct operand constant(struct script *script, const struct sql_value *value)
{
    char digits[REAL_TEXT_MAX + 1] = {};
    switch (value->class) {
    case SQL_CLASS_NULL:
        return (struct operand){"bigint(NULL)", .classes = 0};
    case SQL_CLASS_INTEGER:
        return (struct operand){
            script_printf(script, value->integer < 0 ? "(%lldL)" : "%lldL", (long long)value->integer),
            .classes = MAY_INTEGER};
    case SQL_CLASS_REAL:
        *double_print(digits, value->real) = '\0';
        return (struct operand){script_printf(script, "double('%s')", digits), .classes = MAY_REAL};
    case SQL_CLASS_TEXT:
        return (struct operand){script_literal(script, value->bytes), .classes = MAY_TEXT};
    default:
        script_refuse(script, "it has a blob");
    }
}

static const char *no_number(struct script *script, const struct expr *expr, const char *text)
{
    const char *start = expr->op == EXPR_COLUMN
                            ? script_printf(script, "column '%s' is used as a number, but holds '", expr->name)
                            : "text that is no number is used as one: '";
    return script_raise(script, script_printf(script, "%s, %s, chr(39)", script_literal(script, span_of(start)), text));
}

static struct operand as_number(const struct scope *scope, const struct expr *column)
{
    const char *read = ask(scope, column, USE_ORDER, (struct form){FORM_NUMBER, .type = &column->type});
    const char *failure = no_number(scope->script, column, script_fill(scope->script, "@1.t", read));
    return (struct operand){script_fill(scope->script, "IF(@1.t IS NULL, @1, @2)", read, failure),
                            .classes = MAY_NUMBER};
}

static const char *integer_arithmetic(enum expr_op op, bool may_overflow)
{
    static const char *const patterns[][2] = {
        [EXPR_ADD] = {"(@1 + @2)", "try_add(@1, @2)"},
        [EXPR_SUBTRACT] = {"(@1 - @2)", "try_subtract(@1, @2)"},
        [EXPR_MULTIPLY] = {"(@1 * @2)", "try_multiply(@1, @2)"},
        [EXPR_DIVIDE] = {"(@1 div @2)", "IF(@2 = -1, try_subtract(0L, @1), @1 div @2)"},
    };
    return patterns[op][may_overflow];
}

static struct operand calculate(struct script *script, enum expr_op op, unsigned classes, struct operand left,
                                struct operand right)
{
    left = operand_to_number(script, left);
    right = operand_to_number(script, right);
    if (classes == MAY_INTEGER)
        return (struct operand){script_fill(script, integer_arithmetic(op, false), left.sql, right.sql),
                                .classes = classes};
    const struct operand first = {"@1", .classes = left.classes}, second = {"@2", .classes = right.classes};
    struct operand result = {script_printf(script, "nanvl(%s %c %s, NULL)", operand_part(script, first, MAY_REAL),
                                           "+-*/"[op - EXPR_ADD], operand_part(script, second, MAY_REAL)),
                             .classes = MAY_REAL};
    if (left.classes & right.classes & MAY_INTEGER)
        result =
            operand_first(script,
                          script_fill(script, integer_arithmetic(op, true), operand_part(script, first, MAY_INTEGER),
                                      operand_part(script, second, MAY_INTEGER)),
                          result.sql, nullptr);
    script->long_reals |= op == EXPR_DIVIDE && (left.classes | right.classes) & MAY_REAL;
    result.sql = script_fill(script, result.sql, left.sql, right.sql);
    return result;
}

/* It works on integers, but gives a real unless both operands were integers. */
static struct operand take_remainder(struct script *script, struct operand left, struct operand right)
{
    const struct operand first = {"@1", .classes = left.classes}, second = {"@2", .classes = right.classes};
    struct operand result = {
        script_printf(script, "(%s %% %s)", operand_to_integer(script, first), operand_to_integer(script, second)),
        .classes = MAY_INTEGER};
    if ((left.classes | right.classes) & ~MAY_INTEGER) {
        const char *integer =
            script_printf(script, "IF(%s IS NULL OR %s IS NULL, NULL, %s)",
                          operand_part(script, operand_to_number(script, first), MAY_INTEGER),
                          operand_part(script, operand_to_number(script, second), MAY_INTEGER), result.sql);
        result = operand_first(script, integer, operand_part(script, result, MAY_REAL), nullptr);
    }
    result.sql = script_fill(script, result.sql, left.sql, right.sql);
    return result;
}

static struct operand combine_bits(struct script *script, enum expr_op op, struct operand left, struct operand right)
{
    const char *places = operand_to_integer(script, right);
    const char *shift =
        "IF(@2 >= 0, IF(@2 < 64, shiftleft(@1, int(@2)), 0L * @1), shiftright(@1, int(-IF(@2 < -63, -63, @2))))";
    if (op == EXPR_SHIFT_RIGHT)
        places = script_fill(script, "(-IF(@1 < -64, -64, @1))", places);
    const char *pattern = op == EXPR_BIT_AND ? "(@1 & @2)" : op == EXPR_BIT_OR ? "(@1 | @2)" : shift;
    return (struct operand){script_fill(script, pattern, operand_to_integer(script, left), places),
                            .classes = MAY_INTEGER};
}

/* An integer that a double holds is compared with a real as one, which spares the struct. */
static struct operand beside(struct script *script, const struct expr *expr, struct operand own, struct operand other)
{
    bool fits = expr->op == EXPR_CONSTANT && own.classes == MAY_INTEGER && expr->value.integer < 1LL << 53 &&
                expr->value.integer > -(1LL << 53);
    return fits && other.classes == MAY_REAL ? operand_as(script, own, MAY_REAL) : own;
}

static struct operand compare(struct script *script, const struct expr *expr, struct operand left, struct operand right)
{
    static const char *const patterns[] = {"(@1 = @2)", "(@1 != @2)", "(@1 < @2)",   "(@1 <= @2)",
                                           "(@1 > @2)", "(@1 >= @2)", "(@1 <=> @2)", "(NOT @1 <=> @2)"};
    const char *keys[2];
    operand_keys(script, beside(script, expr->args[0], left, right), beside(script, expr->args[1], right, left), keys);
    return operand_of_test(script, script_fill(script, patterns[expr->op - EXPR_EQUAL], keys[0], keys[1]));
}

static struct operand binary(const struct scope *scope, const struct expr *expr)
{
    struct script *script = scope->script;
    struct operand left = formula_translate(scope, expr->args[0]), right = formula_translate(scope, expr->args[1]);
    switch (expr->op) {
    case EXPR_ADD ... EXPR_DIVIDE:
        return calculate(script, expr->op, expr->classes, left, right);
    case EXPR_REMAINDER:
        return take_remainder(script, left, right);
    case EXPR_BIT_AND ... EXPR_SHIFT_RIGHT:
        return combine_bits(script, expr->op, left, right);
    case EXPR_CONCAT:
        return (struct operand){
            script_fill(script, "concat(@1, @2)", operand_to_text(script, left), operand_to_text(script, right)),
            .classes = MAY_TEXT};
    case EXPR_AND:
    case EXPR_OR:
        return operand_of_test(script, script_fill(script, expr->op == EXPR_AND ? "(@1 AND @2)" : "(@1 OR @2)",
                                                   operand_to_test(script, left), operand_to_test(script, right)));
    default:
        return compare(script, expr, left, right);
    }
}

static struct operand unary(const struct scope *scope, const struct expr *expr)
{
    struct script *script = scope->script;
    if (expr->op == EXPR_IS_NULL)
        return operand_of_test(script, script_fill(script, "(@1 IS NULL)", formula_presence(scope, expr->args[0])));
    struct operand operand = formula_translate(scope, expr->args[0]);
    switch (expr->op) {
    case EXPR_NEGATE:
        return calculate(script, EXPR_SUBTRACT, expr->classes, (struct operand){"0L", .classes = MAY_INTEGER}, operand);
    case EXPR_PLUS:
        return operand;
    case EXPR_BIT_NOT:
        return (struct operand){script_fill(script, "(~@1)", operand_to_integer(script, operand)),
                                .classes = MAY_INTEGER};
    default:
        return operand_of_test(script, script_fill(script,
                                                   expr->op == EXPR_NOT       ? "(NOT @1)"
                                                   : expr->op == EXPR_IS_TRUE ? "(@1 <=> true)"
                                                                              : "(@1 <=> false)",
                                                   operand_to_test(script, operand)));
    }
}

static struct operand choose(const struct scope *scope, const struct expr *expr)
{
    struct script *script = scope->script;
    struct texts arms = {};
    for (uint32_t i = 0; i < expr->arg_count; i++) {
        bool last = i + 1 == expr->arg_count;
        const char *test = expr->op == EXPR_CASE && !last ? formula_test(scope, expr->args[i++]) : nullptr;
        const char *result = operand_as(script, formula_translate(scope, expr->args[i]), expr->classes).sql;
        texts_add(script, &arms,
                  test                    ? script_printf(script, "WHEN %s THEN %s", test, result)
                  : expr->op == EXPR_CASE ? script_printf(script, "ELSE %s", result)
                                          : result);
    }
    const char *sql = expr->op == EXPR_CASE ? script_printf(script, "CASE %s END", texts_join(script, arms, " "))
                                            : script_printf(script, "coalesce(%s)", texts_join(script, arms, ", "));
    return (struct operand){sql, .classes = expr->classes & ~MAY_BLOB};
}

static struct operand is_among(const struct scope *scope, const struct expr *expr)
{
    struct script *script = scope->script;
    struct texts keys = {};
    unsigned classes = 0;
    for (uint32_t i = 0; i < expr->arg_count; i++)
        classes |= expr->args[i]->classes;
    for (uint32_t i = 0; i < expr->arg_count; i++)
        texts_add(script, &keys,
                  operand_key(script, operand_as(script, formula_translate(scope, expr->args[i]), classes)));
    /* NOLINTNEXTLINE(*NullPointerArithm): the first key is always there */
    const char *members = texts_join(script, (struct texts){keys.items + 1, keys.count - 1}, ", ");
    return operand_of_test(script, script_fill(script, "array_contains(array(@2), @1)", keys.items[0], members));
}

static struct operand convert(const struct scope *scope, const struct expr *expr)
{
    struct script *script = scope->script;
    struct operand operand = formula_translate(scope, expr->args[0]);
    if (expr->affinity == AFFINITY_TEXT)
        return (struct operand){operand_to_text(script, operand), .classes = MAY_TEXT};
    if (expr->op == EXPR_AFFINITY)
        return operand_with_numbers(script, operand);
    if (expr->affinity == AFFINITY_INTEGER)
        return (struct operand){operand_to_integer(script, operand), .classes = MAY_INTEGER};
    if (expr->affinity == AFFINITY_REAL)
        return (struct operand){operand_to_real(script, operand), .classes = MAY_REAL};
    if (expr->affinity == AFFINITY_BLOB || operand.classes & MAY_TEXT)
        script_refuse(script, "it casts %s", expr->affinity == AFFINITY_BLOB ? "to BLOB" : "text to NUMERIC");
    return operand;
}

struct operand formula_translate(const struct scope *scope, const struct expr *expr)
{
    switch (expr->op) {
    case EXPR_COLUMN:
        return column_value(scope, expr, USE_VALUE);
    case EXPR_CONSTANT:
        return constant(scope->script, &expr->value);
    case EXPR_NEGATE ... EXPR_IS_FALSE:
        return unary(scope, expr);
    case EXPR_ADD ... EXPR_OR:
        return binary(scope, expr);
    case EXPR_CASE:
    case EXPR_COALESCE:
        return choose(scope, expr);
    case EXPR_IN:
        return is_among(scope, expr);
    case EXPR_CAST:
    case EXPR_AFFINITY:
        return convert(scope, expr);
    case EXPR_AS_NUMBER:
        return as_number(scope, expr->args[0]);
    case EXPR_CALL:
        return formula_call(scope, expr);
    default:
        script_refuse(scope->script, "it has an expression that has no translation");
    }
}

const char *formula_test(const struct scope *scope, const struct expr *expr)
{
    return operand_to_test(scope->script, formula_translate(scope, expr));
}

const char *formula_presence(const struct scope *scope, const struct expr *expr)
{
    if (expr->op == EXPR_COLUMN && (expr->type.kind == TYPE_TEXT || expr->type.plain))
        return ask(scope, expr, USE_EQUALITY, (struct form){.kind = FORM_CARRIED});
    return (expr->op == EXPR_COLUMN ? column_value(scope, expr, USE_EQUALITY) : formula_translate(scope, expr)).sql;
}

const char *formula_term(const struct scope *scope, const struct expr *expr)
{
    struct script *script = scope->script;
    if (expr->op == EXPR_COLUMN && expr->type.kind == TYPE_NUMBER)
        return ask(scope, expr, USE_VALUE, (struct form){FORM_TERM, .type = &expr->type});
    if (formula_is_text_column(expr) && expr->type.flavor != FLAVOR_BINARY) {
        const char *term = ask(scope, expr, USE_ORDER, (struct form){FORM_TERM, .type = &expr->type});
        return script_fill(script, "IF(startswith(@1, '!'), @2, @1)", term,
                           no_number(script, expr, script_fill(script, "substr(@1, 2)", term)));
    }
    struct operand number = formula_translate(scope, expr);
    if (number.classes & MAY_TEXT)
        script_refuse(script, "it sums an expression that may be text; CAST it");
    return sum_term(script, number);
}

bool formula_is_text_column(const struct expr *expr)
{
    return expr->op == EXPR_COLUMN && expr->type.kind == TYPE_TEXT;
}

static bool merges_cells(const struct expr *expr)
{
    bool merges = expr->op == EXPR_COALESCE;
    for (uint32_t i = 0; merges && i < expr->arg_count; i++)
        merges = formula_is_text_column(expr->args[i]) || merges_cells(expr->args[i]);
    return merges;
}

/* USING gives the first of two columns' cells that is not null, under their own type. */
static const char *merged_form(const struct scope *scope, const struct expr *expr, const struct need *need)
{
    if (expr->op == EXPR_COLUMN)
        return ask(scope, expr, MAX(need->use, USE_VALUE), need->form);
    const char *sql = merged_form(scope, expr->args[expr->arg_count - 1], need);
    for (uint32_t i = expr->arg_count - 1; i-- > 0;)
        sql = script_fill(scope->script, "IF(@1 IS NULL, @2, @3)",
                          merged_form(scope, expr->args[i], &(struct need){.form.kind = FORM_CARRIED}), sql,
                          merged_form(scope, expr->args[i], need));
    return sql;
}

const char *formula_form(const struct scope *scope, const struct expr *expr, const struct need *need,
                         const struct column *column)
{
    if (formula_is_text_column(expr) || (merges_cells(expr) && column->type.kind != TYPE_TEXT))
        return merged_form(scope, expr, need);
    return form_of_operand(scope->script, &need->form, formula_translate(scope, expr), column);
}
