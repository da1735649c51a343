#include "engine/spark/translate/sum.h"

#define UNIT "1000000000000000000000000BD" /* the decimals are counted in parts of this */
#define ROUGH_TERM_ERROR "10000L"          /* in those parts: a unit in the last place of a double below 1e-4 */
#define TOO_LONG "'a sum needs more digits than spark has'"

/* The first 15 digits of a real from 1e-4 up to 1e15 if they read back, and else 18. @1 is its magnitude. */
static const char *usual_term(struct script *script)
{
    const char *decimals =
        script_fill(script, "int(14 - @1 + IF(@2 < double(concat('1e', @1)), 1, 0))", "floor(log10(@1))", "@1");
    const char *digits = script_fill(script,
                                     "IF(floor(@1 * @2 + 0.5D) / @2 = @1, 1000 * floor(@1 * @2 + 0.5D), "
                                     "1000 * floor(@1 * @2) + floor(1000 * (@1 * @2 - floor(@1 * @2) + @3) + 0.5D))",
                                     "@1", "pow(10, @2)", real_product_error(script, "@1", "pow(10, @2)"));
    const char *term = script_fill(script, "concat(left(@1, 37 - @2), '.', right(@1, @2 + 3))",
                                   script_fill(script, "lpad(@1, 40, '0')", digits), "@2");
    return script_fill(script, term, "@1", decimals);
}

static const char *real_term(struct script *script, const char *real)
{
    const char *magnitude = script_printf(
        script,
        "CASE WHEN @1 >= 1e-4D AND @1 < 1e15D THEN %s WHEN @1 >= 1e25D THEN %s "
        "WHEN double(format_string('%%.14e', @1)) = @1 AND (@1 = 0 OR @1 > 1e-30D) THEN rtrim('0', "
        "format_string('%%.45f', @1)) "
        "WHEN @1 < 1 THEN format_string('%%.30f', @1) WHEN @1 < 1e18D THEN format_string('%%d.%%03d', bigint(@1), "
        "bigint(1000 * (@1 - bigint(@1)))) ELSE %s END",
        usual_term(script), script_raise(script, TOO_LONG), script_raise(script, TOO_LONG));
    return script_fill(script,
                       script_printf(script, "IF(@1 IS NULL, NULL, concat(IF(@1 < 0, '-', ''), %s))",
                                     script_fill(script, magnitude, "abs(@1)")),
                       real);
}

const char *sum_term(struct script *script, struct operand number)
{
    if (!operand_is_mixed(number.classes))
        return number.classes == MAY_REAL ? real_term(script, number.sql)
                                          : script_fill(script, "string(@1)", number.sql);
    return script_fill(script, script_printf(script, "coalesce(string(@1.i), %s)", real_term(script, "@1.r")),
                       number.sql);
}

/* Long division to 48 decimals and a digit for any remainder, which Java then rounds correctly. */
static const char *divide(struct script *script, const char *whole, const char *parts, const char *divisor)
{
    const char *carried = script_fill(script,
                                      "named_struct('whole', CAST(@1 + (@2 - pmod(@2, " UNIT ")) / " UNIT
                                      " AS DECIMAL(32, 0)), 'parts', pmod(@2, " UNIT "))",
                                      whole, parts);
    const char *magnitude = script_fill(
        script,
        "named_struct('sign', IF(@1.whole < 0, '-', ''), 'whole', abs(@1.whole) - IF(@1.whole < 0 AND @1.parts > 0, 1, "
        "0), 'parts', IF(@1.whole < 0 AND @1.parts > 0, " UNIT " - @1.parts, @1.parts))",
        carried);
    const char *quotient = "string(CAST((@1 - @1 % @2) / @2 AS DECIMAL(32, 0)))";
    const char *last = script_printf(script, "concat(lpad(%s, 24, '0'), IF(@1 %% @2 = 0, '', '1'))", quotient);
    const char *decimals = script_printf(script, "concat(lpad(%s, 24, '0'), %s)", quotient,
                                         script_fill(script, last, "(@1 % @2 * " UNIT ")", "@2"));
    const char *text =
        script_printf(script, "double(concat(@1.sign, %s, '.', %s))", script_fill(script, quotient, "@1.whole", "@2"),
                      script_fill(script, decimals, "(@1.whole % @2 * " UNIT " + @1.parts)", "@2"));
    return script_fill(script, text, magnitude, divisor);
}

static const char *aggregate(struct script *script, struct texts *aggregates, const char *pattern, const char *terms)
{
    return texts_add_column(script, aggregates, script_fill(script, pattern, terms), nullptr);
}

/* Divides at both ends of what the rough terms leave open. */
static const char *real_result(struct script *script, struct texts *aggregates, const char *terms, const char *whole,
                               const char *divisor)
{
    const char *parts = aggregate(script, aggregates,
                                  "sum(CAST(concat(IF(startswith(@1, '-'), '-', ''), rpad(split_part(@1, '.', 2), 24, "
                                  "'0')) AS DECIMAL(28, 0)))",
                                  terms);
    const char *rough = aggregate(script, aggregates, "count_if(length(split_part(@1, '.', 2)) > 24)", terms);
    const char *side = script_name(script, 'v');
    const char *moved = script_printf(script, "(%s + %s * %s * " ROUGH_TERM_ERROR ")", parts, side, rough);
    const char *ends = script_printf(script, "array_distinct(transform(IF(%s = 0, array(0), array(-1, 1)), %s -> %s))",
                                     rough, side, divide(script, whole, moved, divisor));
    return script_fill(script, "IF(size(@1) = 1, @1[0], NULL)", ends);
}

struct operand sum_aggregate(struct script *script, struct texts *aggregates, enum aggregate_op op,
                             struct operand terms)
{
    bool integers = terms.classes == MAY_INTEGER;
    const char *too_long = script_raise(script, TOO_LONG);
    const char *count = aggregate(script, aggregates, "count(@1)", terms.sql);
    const char *of_text = script_printf(
        script, "sum(IF(@1 IS NULL, NULL, coalesce(CAST(substring_index(@1, '.', 1) AS DECIMAL(28, 0)), %s)))",
        too_long);
    const char *whole =
        aggregate(script, aggregates, integers ? "sum(CAST(@1 AS DECIMAL(28, 0)))" : of_text, terms.sql);
    const char *divisor = op == AGGREGATE_AVG ? count : "1";
    const char *integer = script_fill(script, "IF(@1 = 0, NULL, coalesce(try_cast(@2 AS BIGINT), @3))", count, whole,
                                      script_raise(script, "'integer overflow in sum()'"));
    if (integers && op == AGGREGATE_SUM)
        return (struct operand){integer, .classes = MAY_INTEGER};
    const char *real =
        integers ? divide(script, whole, "0BD", divisor) : real_result(script, aggregates, terms.sql, whole, divisor);
    real = script_fill(script, "IF(@1 = 0, @2, coalesce(@3, @4))", count, op == AGGREGATE_TOTAL ? "0D" : "NULL", real,
                       too_long);
    script->long_reals |= op == AGGREGATE_AVG;
    if (op != AGGREGATE_SUM || terms.classes == MAY_REAL)
        return (struct operand){real, .classes = MAY_REAL};
    const char *has_reals = aggregate(script, aggregates, "any(contains(@1, '.'))", terms.sql);
    return operand_first(script, script_fill(script, "IF(@1, NULL, @2)", has_reals, integer), real, nullptr);
}
