/* The scalar functions that Spark can be made to compute exactly as SQLite does. Those of <math.h> that round, such as
 * exp and pow, are not among them: Java's may differ in the last bit. */
#include "engine/spark/translate/formula.h"

#define UPPER "'ABCDEFGHIJKLMNOPQRSTUVWXYZ'"
#define LOWER "'abcdefghijklmnopqrstuvwxyz'"
#define BEFORE_NUL(text) "substring_index(" text ", chr(0), 1)"
/* A regular expression from a pattern whose wildcards are `many` and `one`. (?i) folds ASCII alone, as SQLite does. */
#define MATCHES(flags, many, one)                                                                      \
    "(" BEFORE_NUL("@2") " RLIKE concat('(?s" flags ")^', replace(replace(regexp_replace(" BEFORE_NUL( \
        "@1") ", '[\\\\p{Punct}&&[^" many one "]]', '\\\\\\\\$0'), '" many "', '.*'), '" one "', '.'), '\\\\z'))"
#define FUDGE_ENDS 3043000 /* until this version SQLite adds 3e-16 of a real to it before rounding it */

struct call {
    struct script *script;
    const struct expr *expr;
    const struct operand *args;
    const char *pattern;
};

/* sqlite3's substrFunc, in terms of where the piece starts and ends. */
static struct operand call_substr(const struct call *call)
{
    struct script *script = call->script;
    const char *start = "IF(@2 < 0, length(@1) + @2, @2 - 1)";
    const char *piece =
        script_fill(script,
                    "substr(@1, int(least(greatest(least(@2, @2 + @3), 0), length(@1)) + 1), "
                    "int(least(greatest(@2, @2 + @3, 0), length(@1)) - greatest(least(@2, @2 + @3), 0)))",
                    "@1", start, "@3");
    const char *text = script_fill(script, BEFORE_NUL("@1"), operand_to_text(script, call->args[0]));
    const char *position = script_fill(script, "bigint(int(@1))", operand_to_integer(script, call->args[1]));
    const char *length = call->expr->arg_count > 2
                             ? script_fill(script, "bigint(int(@1))", operand_to_integer(script, call->args[2]))
                             : "1000000000L";
    const char *pattern = script_printf(script, "IF(@2 IS NULL OR @3 IS NULL, NULL, %s)", piece);
    return (struct operand){script_fill(script, pattern, text, position, length), .classes = MAY_TEXT};
}

static struct operand call_replace(const struct call *call)
{
    struct script *script = call->script;
    const struct expr *old = call->expr->args[1];
    bool never_empty = old->op == EXPR_CONSTANT && old->classes == MAY_TEXT && old->value.bytes.size;
    if (call->args[0].classes & MAY_NUMBER && !never_empty)
        script_refuse(script, "replace() is given a number, which it returns as it is if the pattern is empty");
    return (struct operand){script_fill(script, "IF(@2 = '' OR startswith(@2, chr(0)), @1, replace(@1, @2, @3))",
                                        operand_to_text(script, call->args[0]), operand_to_text(script, call->args[1]),
                                        operand_to_text(script, call->args[2])),
                            .classes = MAY_TEXT};
}

static struct operand call_match(const struct call *call)
{
    const struct expr *pattern = call->expr->args[0];
    if (!strcmp(call->expr->name, "glob") && (pattern->op != EXPR_CONSTANT || pattern->classes != MAY_TEXT ||
                                              memchr(pattern->value.bytes.data, '[', pattern->value.bytes.size)))
        script_refuse(call->script, "a GLOB pattern is not a string, or has brackets");
    return operand_of_test(call->script,
                           script_fill(call->script, call->pattern, operand_to_text(call->script, call->args[0]),
                                       operand_to_text(call->script, call->args[1])));
}

/* Of a column of ISO dates, these are pieces of its text. */
static struct operand call_date(const struct call *call)
{
    struct script *script = call->script;
    const struct expr *format = call->expr->args[0], *date = call->expr->args[call->expr->arg_count - 1];
    if (date->op != EXPR_COLUMN || date->type.kind != TYPE_DATE || date->type.has_zone || date->type.has_time)
        script_refuse(script, "%s() is given something other than a column of dates with no time", call->expr->name);
    if (format == date)
        return call->args[0];
    if (format->op != EXPR_CONSTANT || format->classes != MAY_TEXT || !format->value.bytes.size)
        script_refuse(script, "the format of strftime() is not a string");
    struct texts pieces = {};
    const char *day = call->args[1].sql;
    texts_add(script, &pieces, script_fill(script, "left(@1, 0)", day));
    for (const char *at = format->value.bytes.data, *end = at + format->value.bytes.size; at < end; at++) {
        if (!*at || (*at == '%' && (at + 1 == end || !strchr("Ymd", at[1]))))
            script_refuse(script, "strftime() is asked for more than %%Y, %%m and %%d");
        if (*at != '%')
            texts_add(script, &pieces, script_literal(script, (struct span){at, 1}));
        else if (*++at == 'Y')
            texts_add(script, &pieces, script_fill(script, "left(@1, 4)", day));
        else
            texts_add(script, &pieces, script_fill(script, *at == 'm' ? "substr(@1, 6, 2)" : "right(@1, 2)", day));
    }
    return (struct operand){script_fill(script, "concat(@1)", texts_join(script, pieces, ", ")), .classes = MAY_TEXT};
}

static struct operand number_of(const struct call *call)
{
    if (call->args[0].classes & MAY_TEXT)
        script_refuse(call->script, "%s() is given what may be text; CAST it", call->expr->name);
    return call->args[0];
}

/* Applies one pattern to integers and another to reals. */
static struct operand by_class(const struct call *call, const char *of_integer, const char *of_real)
{
    struct script *script = call->script;
    struct operand number = number_of(call);
    if (operand_is_mixed(number.classes)) {
        const char *pattern = operand_first(script, script_fill(script, of_integer, "@1.i"),
                                            script_fill(script, of_real, "@1.r"), nullptr)
                                  .sql;
        return (struct operand){script_fill(script, pattern, number.sql), .classes = MAY_NUMBER};
    }
    return (struct operand){script_fill(script, number.classes == MAY_REAL ? of_real : of_integer, number.sql),
                            .classes = number.classes};
}

static struct operand call_abs(const struct call *call)
{
    return by_class(call,
                    script_printf(call->script, "IF(@1 = -9223372036854775808L, %s, abs(@1))",
                                  script_raise(call->script, "'integer overflow'")),
                    "abs(@1)");
}

static struct operand call_whole(const struct call *call)
{
    return by_class(call, "@1", script_printf(call->script, "IF(abs(@1) < 1e18D, double(%s), @1)", call->pattern));
}

static struct operand call_of_real(const struct call *call)
{
    bool is_sign = call->expr->classes == MAY_INTEGER;
    call->script->long_reals |= !is_sign;
    return (struct operand){script_fill(call->script, call->pattern, operand_to_real(call->script, number_of(call))),
                            .classes = call->expr->classes};
}

/* SQLite rounds to decimals by printing, so which side of a tie a value lies on is found exactly. */
static struct operand call_round(const struct call *call)
{
    struct script *script = call->script;
    const struct expr *given = call->expr->arg_count > 1 ? call->expr->args[1] : nullptr;
    if (given && (given->op != EXPR_CONSTANT || given->classes != MAY_INTEGER || given->value.integer > 15))
        script_refuse(script, "round() takes its decimals from something other than an integer up to 15");
    int decimals = given ? (int)MAX(given->value.integer, 0) : 0;
    const char *unit = script_printf(script, "1e%dD", decimals);
    const char *magnitude = "IF(@1 > 4503599627370496D, @1, double(bigint(@1 + 0.5D)))";
    if (decimals) {
        const char *fudge = sqlite3_libversion_number() < FUDGE_ENDS ? "3e-16D" : "0D";
        const char *failure = script_raise(script, "'spark cannot round ', @1, ' exactly as the local engine does'");
        magnitude = script_printf(script,
                                  "CASE WHEN @1 * @2 < 1e13D THEN (floor(@1 * @2) + IF(@1 * @2 - floor(@1 * @2) - 0.5D "
                                  "+ %s + @1 * @2 * %s >= 0, 1, 0)) / @2 "
                                  "WHEN @1 IS NULL OR @1 > 4503599627370496D THEN @1 "
                                  "WHEN @1 * @2 < 1e15D AND abs(@1 * @2 - floor(@1 * @2) - 0.5D) > 1e-15D * @1 * @2 "
                                  "THEN floor(@1 * @2 + 0.5D) / @2 "
                                  "WHEN double(format_string('%%.14e', @1)) = @1 AND double(format_string('%%.%df', "
                                  "@1)) = @1 THEN @1 ELSE %s END",
                                  real_product_error(script, "@1", "@2"), fudge, decimals, failure);
    }
    const char *pattern = script_printf(script, "(signum(@1) * %s)", script_fill(script, magnitude, "abs(@1)", unit));
    return (struct operand){script_fill(script, pattern, operand_to_real(script, call->args[0])), MAY_REAL,
                            .brief = true};
}

/* The pattern chooses between @1 and @2, given their keys @3 and @4. */
static struct operand call_choice(const struct call *call)
{
    struct script *script = call->script;
    struct operand chosen = operand_as(script, call->args[0], call->expr->classes);
    const char *pattern = script_fill(script, call->pattern, "@1", "@2",
                                      operand_key(script, (struct operand){"@1", .classes = chosen.classes}),
                                      operand_key(script, (struct operand){"@2", .classes = chosen.classes}));
    for (uint32_t i = 1; i < call->expr->arg_count; i++)
        chosen = (struct operand){
            script_fill(script, pattern, chosen.sql, operand_as(script, call->args[i], chosen.classes).sql),
            .classes = chosen.classes};
    return chosen;
}

static struct operand call_typeof(const struct call *call)
{
    const char *pattern = "CASE WHEN @1 IS NULL THEN 'null' WHEN @1.i IS NOT NULL THEN 'integer' "
                          "WHEN @1.t IS NULL THEN 'real' ELSE 'text' END";
    return (struct operand){script_fill(call->script, pattern, operand_as(call->script, call->args[0], MAY_ANY).sql),
                            .classes = MAY_TEXT};
}

/* The pattern takes the arguments as text. */
static struct operand call_of_text(const struct call *call)
{
    const char *texts[2] = {};
    for (uint32_t i = 0; i < call->expr->arg_count; i++)
        texts[i] = operand_to_text(call->script, call->args[i]);
    return (struct operand){script_fill_list(call->script, call->pattern, texts, call->expr->arg_count),
                            .classes = call->expr->classes};
}

static const struct translation {
    const char *name;
    uint32_t least_args, most_args;
    struct operand (*translate)(const struct call *call);
    const char *pattern;
} translations[] = {
    {"length", 1, 1, call_of_text, "bigint(length(" BEFORE_NUL("@1") "))"},
    {"lower", 1, 1, call_of_text, "translate(@1, " UPPER ", " LOWER ")"},
    {"upper", 1, 1, call_of_text, "translate(@1, " LOWER ", " UPPER ")"},
    {"trim", 1, 1, call_of_text, "trim(@1)"},
    {"ltrim", 1, 1, call_of_text, "ltrim(@1)"},
    {"rtrim", 1, 1, call_of_text, "rtrim(@1)"},
    {"trim", 2, 2, call_of_text, "trim(BOTH " BEFORE_NUL("@2") " FROM @1)"},
    {"ltrim", 2, 2, call_of_text, "trim(LEADING " BEFORE_NUL("@2") " FROM @1)"},
    {"rtrim", 2, 2, call_of_text, "trim(TRAILING " BEFORE_NUL("@2") " FROM @1)"},
    {"instr", 2, 2, call_of_text, "bigint(instr(@1, @2))"},
    {"substr", 2, 3, call_substr, nullptr},
    {"substring", 2, 3, call_substr, nullptr},
    {"replace", 3, 3, call_replace, nullptr},
    {"like", 2, 2, call_match, MATCHES("i", "%", "_")},
    {"glob", 2, 2, call_match, MATCHES("", "*", "?")},
    {"date", 1, 1, call_date, nullptr},
    {"strftime", 2, 2, call_date, nullptr},
    {"abs", 1, 1, call_abs, nullptr},
    {"round", 1, 2, call_round, nullptr},
    {"floor", 1, 1, call_whole, "floor(@1)"},
    {"ceil", 1, 1, call_whole, "ceil(@1)"},
    {"ceiling", 1, 1, call_whole, "ceil(@1)"},
    {"trunc", 1, 1, call_whole, "bigint(@1)"},
    {"sqrt", 1, 1, call_of_real, "nanvl(sqrt(@1), NULL)"},
    {"sign", 1, 1, call_of_real, "bigint(signum(@1))"},
    {"min", 2, 6, call_choice, "CASE WHEN @3 < @4 THEN @1 WHEN @1 IS NOT NULL THEN @2 END"},
    {"max", 2, 6, call_choice, "CASE WHEN @3 >= @4 THEN @1 WHEN @1 IS NOT NULL THEN @2 END"},
    {"nullif", 2, 2, call_choice, "IF(@3 = @4, NULL, @1)"},
    {"typeof", 1, 1, call_typeof, nullptr},
};

struct operand formula_call(const struct scope *scope, const struct expr *call)
{
    const struct translation *row = translations, *end = row + COUNT_OF(translations);
    while (row < end && (strcmp(row->name, call->name) != 0 || call->arg_count < row->least_args ||
                         call->arg_count > row->most_args))
        row++;
    if (row == end)
        script_refuse(scope->script, "the function %s() with %u argument%s has no exact translation", call->name,
                      call->arg_count, call->arg_count == 1 ? "" : "s");
    struct operand *args = script_array(scope->script, struct operand, call->arg_count);
    for (uint32_t i = 0; i < call->arg_count; i++)
        args[i] = formula_translate(scope, call->args[i]);
    return row->translate(&(struct call){scope->script, call, args, row->pattern});
}
