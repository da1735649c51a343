#include "engine/spark/translate/json.h"

#define STRING "\"(?:[^\"\\\\\\\\]++|\\\\\\\\.)*+\""
#define WORD "[^\\\\[\\\\]{},:\"]++"
#define TOKENS "regexp_extract_all(@1, '" STRING "|" WORD "|.', 0)"
#define MOST_NESTED 24 /* Java's patterns cannot recurse, so each level is written out */

const char *json_sql_items(struct script *script, const char *json)
{
    const char *nested = STRING;
    for (int depth = 0; depth < MOST_NESTED; depth++)
        nested = script_printf(script, "%s|[\\\\[{](?:[^\\\\[\\\\]{}\"]++|%s)*+[\\\\]}]", STRING, nested);
    const char *items = script_fill(script, "regexp_extract_all(substr(@1, 2), '" WORD "|@2', 0)", json, nested);
    const char *too_deep =
        script_printf(script, "'a value is nested more than %d deep, which spark cannot take apart'", MOST_NESTED);
    return script_fill(script, "IF(length(array_join(@1, ',')) + 2 = length(@2), @1, @3)", items, json,
                       script_raise(script, too_deep));
}

const char *json_sql_member(struct script *script, const char *items, const char *name)
{
    return script_fill(script, "get(filter(@1, (item, place) -> place % 2 = 1 AND @1[place - 1] = @2), 0)", items,
                       name);
}

const char *json_sql_text(struct script *script, const char *string)
{
    return script_fill(script,
                       "IF(contains(@1, chr(92)), from_json(concat('[', @1, ']'), 'array<string>')[0], "
                       "substr(@1, 2, length(@1) - 2))",
                       string);
}

/* A struct of a number's sign, its digits without zeros at either end, and how many stand before its point. */
static const char *numeral(struct script *script, const char *number)
{
    return script_fill(script,
                       "named_struct('sign', IF(startswith(@1, '-'), '-', ''), "
                       "'digits', btrim(replace(regexp_extract(@1, '[0-9.]+', 0), '.'), '0'), "
                       "'point', ifnull(double(regexp_extract(@1, '[eE](.*)', 1)), 0) + "
                       "length(regexp_extract(@1, '^-?([1-9][0-9]*)', 1)) - "
                       "length(regexp_extract(@1, '^-?0[.](0*)', 1)))",
                       number);
}

/* Of a numeral that is not zero. */
#define WITHOUT_EXPONENT                                                                                 \
    "concat(@1.sign, CASE WHEN @1.point <= 0 THEN concat('0.', repeat('0', int(-@1.point)), @1.digits) " \
    "WHEN @1.point >= length(@1.digits) THEN rpad(@1.digits, int(@1.point), '0') "                       \
    "ELSE overlay(@1.digits, '.', int(@1.point) + 1, 0) END)"

static const char *refusal(struct script *script, const char *blame, const char *reason)
{
    return script_raise(script, script_printf(script, "%s, '%s'", blame, reason));
}

/* As keycode_print spells it. */
static const char *key_number(struct script *script, const char *number, const char *blame)
{
    return script_fill(script,
                       "CASE WHEN @1.digits = '' THEN '0' WHEN abs(@1.point) > 30000 THEN @2 "
                       "WHEN @1.point < -20 OR @1.point - length(@1.digits) > 20 THEN concat(@1.sign, "
                       "rtrim('.', overlay(@1.digits, '.', 2, 0)), 'e', int(@1.point) - 1) ELSE " WITHOUT_EXPONENT
                       " END",
                       numeral(script, number), refusal(script, blame, "a number is too large or too small for a key"));
}

const char *json_sql_key(struct script *script, const char *json, const char *blame)
{
    /* Tidy text has \u only for a control character or half of a surrogate pair. */
    const char *token =
        script_fill(script,
                    "CASE WHEN token = '{' THEN @1 WHEN token RLIKE '^[-0-9]' THEN @2 "
                    "WHEN token RLIKE '^(?:[^\\\\\\\\]++|\\\\\\\\[^u]|\\\\\\\\u00)*+\\\\\\\\u' THEN @3 ELSE token END",
                    refusal(script, blame, "an object cannot be part of a key"), key_number(script, "token", blame),
                    refusal(script, blame, "a string has half of a surrogate pair"));
    return script_fill(script,
                       "IF(@1 RLIKE '^(\"[^\\\\\\\\]*|-?[1-9][0-9]{0,17})\\\\z', @1, "
                       "array_join(transform(" TOKENS ", token -> @2), ''))",
                       json, token);
}

/* Each token starts with a tag, and one that is followed by more ends with what sorts before, or after, all of that. */
const char *json_sql_order(struct script *script, const char *key)
{
    const char *number =
        script_fill(script,
                    "CASE WHEN @1.digits = '' THEN '5' "
                    "WHEN @1.sign = '' THEN concat('6', int(50000 + @1.point), @1.digits, '.') ELSE "
                    "concat('4', int(50000 - @1.point), translate(@1.digits, '0123456789', '9876543210'), '~') END",
                    numeral(script, "token"));
    return script_fill(script,
                       "array_join(transform(" TOKENS
                       ", token -> CASE left(token, 1) WHEN ',' THEN '' WHEN ']' THEN '0' "
                       "WHEN 'f' THEN '1' WHEN 't' THEN '2' WHEN '\"' THEN concat('c', hex(@2), '.') WHEN '[' THEN 'd' "
                       "WHEN 'n' THEN 'f' ELSE @3 END), '')",
                       key, json_sql_text(script, "token"), number);
}

const char *json_sql_term(struct script *script, const char *number, const char *blame)
{
    const char *term = script_fill(
        script, "CASE WHEN @1.digits = '' THEN '0' WHEN abs(@1.point) > 400 THEN @2 ELSE " WITHOUT_EXPONENT " END",
        numeral(script, number), refusal(script, blame, "a sum needs more digits than spark has"));
    return script_fill(script, "CASE WHEN @1 NOT RLIKE '^[-0-9]' THEN @2 WHEN @1 RLIKE '[eE]' THEN @3 ELSE @1 END",
                       number, refusal(script, blame, "Average needs a value that is a number"), term);
}
