#include "engine/spark/translate/operand.h"

#define NUMBER_PATTERN "([+-]?(?:[0-9]+[.]?[0-9]*|[.][0-9]+)(?:[eE][+-]?[0-9]+)?)"
#define MIXED(integer, real, text) "IF(@1 IS NULL, NULL, named_struct('i', " integer ", 'r', " real ", 't', " text "))"

static const char *null_of(unsigned classes)
{
    return classes == MAY_INTEGER ? "bigint(NULL)"
           : classes == MAY_REAL  ? "double(NULL)"
           : classes == MAY_TEXT  ? "string(NULL)"
           : classes              ? "CAST(NULL AS STRUCT<i: BIGINT, r: DOUBLE, t: STRING>)"
                                  : "bigint(NULL)";
}

static const char *mix(struct script *script, const char *sql, unsigned class)
{
    return script_fill(script,
                       class == MAY_INTEGER ? MIXED("@1", "double(@1)", "string(NULL)")
                       : class == MAY_REAL  ? MIXED("bigint(NULL)", "@1", "string(NULL)")
                                            : MIXED("bigint(NULL)", "double(NULL)", "@1"),
                       sql);
}

const char *operand_part(struct script *script, struct operand operand, unsigned class)
{
    if (operand_is_mixed(operand.classes))
        return script_printf(script, "%s.%c", operand.sql, class == MAY_INTEGER ? 'i' : class == MAY_REAL ? 'r' : 't');
    if (operand.classes == MAY_INTEGER && class == MAY_REAL)
        return script_fill(script, "double(@1)", operand.sql);
    return operand.classes == class ? operand.sql : null_of(class);
}

struct operand operand_as(struct script *script, struct operand operand, unsigned classes)
{
    classes &= ~MAY_BLOB;
    if (operand.classes == classes)
        return operand;
    const char *sql = !operand.classes || !classes        ? null_of(classes)
                      : !operand_is_mixed(classes)        ? operand_part(script, operand, classes)
                      : operand_is_mixed(operand.classes) ? operand.sql
                                                          : mix(script, operand.sql, operand.classes);
    return (struct operand){sql, .classes = classes};
}

struct operand operand_first(struct script *script, const char *integer, const char *real, const char *text)
{
    const struct operand choices[] = {
        {integer, .classes = MAY_INTEGER}, {real, .classes = MAY_REAL}, {text, .classes = MAY_TEXT}};
    struct texts mixed = {};
    unsigned classes = 0;
    for (const struct operand *choice = choices; choice < choices + COUNT_OF(choices); choice++) {
        if (choice->sql) {
            texts_add(script, &mixed, mix(script, choice->sql, choice->classes));
            classes |= choice->classes;
        }
    }
    return (struct operand){script_fill(script, "coalesce(@1)", texts_join(script, mixed, ", ")), .classes = classes};
}

struct operand operand_of_test(struct script *script, const char *test)
{
    return (struct operand){script_fill(script, "bigint(@1)", test), MAY_INTEGER, .test = test};
}

/* A mixed key is its text, its nearest double, and how far an integer lies from that. Adding 0 turns -0 into 0. */
const char *operand_key(struct script *script, struct operand operand)
{
    if (!operand_is_mixed(operand.classes))
        return operand.classes == MAY_REAL ? script_fill(script, "(@1 + 0D)", operand.sql) : operand.sql;
    return script_fill(script,
                       "IF(@1 IS NULL, NULL, named_struct('t', @1.t, 'r', @1.r + 0D, 'x', "
                       "ifnull(@1.i - bigint(@1.r) - IF(@1.r >= 9223372036854775808D, 1, 0), 0L)))",
                       operand.sql);
}

void operand_keys(struct script *script, struct operand left, struct operand right, const char *out[2])
{
    out[0] = operand_key(script, operand_as(script, left, left.classes | right.classes));
    out[1] = operand_key(script, operand_as(script, right, left.classes | right.classes));
}

/* Applies a pattern for text to the text among an operand's values, and leaves its numbers as they are. */
static struct operand change_text(struct script *script, struct operand operand, const char *pattern, unsigned classes)
{
    if (!(operand.classes & MAY_TEXT))
        return operand;
    if (operand.classes != MAY_TEXT)
        pattern = script_printf(script, "IF(@1.t IS NULL, @1, %s)", script_fill(script, pattern, "@1.t"));
    return (struct operand){script_fill(script, pattern, operand.sql), .classes = classes};
}

static const char *number_from(struct script *script, const char *spelling)
{
    return script_fill(script, operand_first(script, "try_cast(@1 AS BIGINT)", "double(@1)", nullptr).sql, spelling);
}

struct operand operand_to_number(struct script *script, struct operand operand)
{
    const char *prefix = "nullif(regexp_extract(@1, '^\\\\s*" NUMBER_PATTERN "', 1), '')";
    const char *spelling = script_printf(script, "IF(@1 IS NULL, NULL, ifnull(%s, '0'))", prefix);
    return change_text(script, operand, number_from(script, spelling), MAY_NUMBER);
}

struct operand operand_with_numbers(struct script *script, struct operand operand)
{
    const char *number = number_from(script, "regexp_extract(@1, '^\\\\s*" NUMBER_PATTERN "\\\\s*\\\\z', 1)");
    return change_text(script, operand, script_printf(script, "coalesce(%s, %s)", number, mix(script, "@1", MAY_TEXT)),
                       MAY_NUMBER | MAY_TEXT);
}

const char *operand_to_integer(struct script *script, struct operand operand)
{
    const char *of_text =
        script_fill(script, "coalesce(try_cast(@1 AS BIGINT), bigint(double(@1)), IF(@1 = '', 0L, NULL))",
                    "regexp_extract(@1, '^\\\\s*([+-]?[0-9]+)', 1)");
    if (operand_is_mixed(operand.classes))
        return script_fill(
            script, script_printf(script, "coalesce(@1.i, bigint(@1.r), %s)", script_fill(script, of_text, "@1.t")),
            operand.sql);
    return script_fill(script,
                       operand.classes == MAY_TEXT   ? of_text
                       : operand.classes == MAY_REAL ? "bigint(@1)"
                                                     : "@1",
                       operand.sql);
}

const char *operand_to_real(struct script *script, struct operand operand)
{
    return operand_part(script, operand_to_number(script, operand), MAY_REAL);
}

const char *operand_to_text(struct script *script, struct operand operand)
{
    if (!(operand.classes & MAY_REAL) && !operand_is_mixed(operand.classes))
        return operand.classes == MAY_TEXT ? operand.sql : script_fill(script, "string(@1)", operand.sql);
    bool mixed = operand_is_mixed(operand.classes);
    const char *real = mixed ? "@1.r" : "@1";
    const char *doubt = script_printf(
        script, "'spark cannot make text of ', %s, ' exactly as the local engine does: round() it first'", real);
    const char *printed = real_printed(script, real_rounded(script, real, doubt));
    return script_fill(script, mixed ? script_printf(script, "coalesce(@1.t, string(@1.i), %s)", printed) : printed,
                       operand.sql);
}

const char *operand_to_test(struct script *script, struct operand operand)
{
    if (operand.test)
        return operand.test;
    return script_fill(script, "(@1 != 0)",
                       operand.classes == MAY_INTEGER ? operand.sql : operand_to_real(script, operand));
}

/* Java prints the shortest digits that read back, which are within 0.12 of a unit in the 15th place. */
const char *real_rounded(struct script *script, const char *real, const char *doubt)
{
    return script_fill(script,
                       "CASE WHEN @1 IS NULL THEN NULL WHEN int(substr(format_string('%.16e', abs(@1)), 17, 2)) "
                       "NOT BETWEEN 35 AND 65 THEN double(format_string('%.14e', @1)) ELSE @2 END",
                       real, script_raise(script, doubt));
}

const char *real_printed(struct script *script, const char *rounded)
{
    const char *digits = script_fill(script, "IF(@1 IS NULL, NULL, format_string('%.15g', @1 + 0D))", rounded);
    return script_fill(
        script, "IF(contains(@1, '.'), regexp_replace(@1, '([.][0-9]+?)0*(e|$)', '$1$2'), concat(@1, '.0'))", digits);
}

/* Dekker's method: each half of an operand has 26 bits, so the four products are exact. */
const char *real_product_error(struct script *script, const char *left, const char *right)
{
    const char *high = "(@1 * 134217729D - (@1 * 134217729D - @1))";
    const char *error =
        script_fill(script, "(@3 * @4 - @1 * @2 + @3 * (@2 - @4) + (@1 - @3) * @4 + (@1 - @3) * (@2 - @4))", "@1", "@2",
                    high, script_fill(script, high, "@2"));
    return script_fill(script, error, left, right);
}
