/* The table of functions, and those among them that are not about text. */
#include "engine/expr/function.h"

#include <ctype.h>

#include "engine/value/sql_convert.h"

static enum function_outcome function_abs(struct function_call *call)
{
    const struct sql_value *value = &call->args[0];
    if (value->class == SQL_CLASS_REAL)
        return function_return(call, sql_real(fabs(value->real)));
    if (value->integer == INT64_MIN)
        return FUNCTION_DEFERRED;
    return function_return(call, sql_integer(value->integer < 0 ? -value->integer : value->integer));
}

/* SQLite rounds by printing, which settles a near tie in its own way. */
static enum function_outcome function_round(struct function_call *call)
{
    int64_t places = call->count > 1 ? call->args[1].integer : 0;
    if (places < 0 || places > 15)
        return FUNCTION_DEFERRED;
    double real = sql_to_real(&call->args[0]), unit = (double)sql_powers_of_ten[places], scaled = fabs(real) * unit;
    if (scaled > 1e12)
        return FUNCTION_DEFERRED;
    double rounded = (double)(int64_t)(scaled + 0.5);
    if (places && fabs(rounded - scaled) > 0.499)
        return FUNCTION_DEFERRED;
    return function_return(call, sql_real(copysign(rounded / unit, real)));
}

/* Of equal args, SQLite's min takes the last and its max the first. */
static enum function_outcome pick_extreme(struct function_call *call, bool greatest)
{
    const struct sql_value *best = call->args;
    for (const struct sql_value *arg = best + 1; arg < call->args + call->count; arg++)
        if ((sql_value_compare(best, arg) < 0) == greatest)
            best = arg;
    return function_return(call, *best);
}

static enum function_outcome function_min(struct function_call *call)
{
    return pick_extreme(call, false);
}

static enum function_outcome function_max(struct function_call *call)
{
    return pick_extreme(call, true);
}

static enum function_outcome function_nullif(struct function_call *call)
{
    return function_return(call,
                           sql_value_compare(&call->args[0], &call->args[1]) ? call->args[0] : (struct sql_value){});
}

static enum function_outcome function_typeof(struct function_call *call)
{
    static const char names[][8 + MEMORY_SLACK] = {"null", "integer", "real", "text", "blob"};
    return function_return(call, sql_text(span_of(names[call->args[0].class])));
}

static enum function_outcome function_math(struct function_call *call)
{
    return function_return(call, sql_real(call->function->math(sql_to_real(&call->args[0]))));
}

/* These leave an integer one. */
static enum function_outcome function_whole(struct function_call *call)
{
    return call->args[0].class == SQL_CLASS_INTEGER ? function_return(call, call->args[0]) : function_math(call);
}

static enum function_outcome function_power(struct function_call *call)
{
    return function_return(call, sql_real(pow(sql_to_real(&call->args[0]), sql_to_real(&call->args[1]))));
}

static const struct function functions[] = {
    {"length", "t", MAY_INTEGER, .apply = function_length},
    {"lower", "t", MAY_TEXT, .apply = function_lower},
    {"upper", "t", MAY_TEXT, .apply = function_upper},
    {"substr", "tIi", CLASSES_OF_FIRST_OR_TEXT, .apply = function_substr},
    {"substring", "tIi", CLASSES_OF_FIRST_OR_TEXT, .apply = function_substr},
    {"trim", "Tt", MAY_TEXT, .apply = function_trim},
    {"ltrim", "Tt", MAY_TEXT, .apply = function_ltrim},
    {"rtrim", "Tt", MAY_TEXT, .apply = function_rtrim},
    {"replace", "ttw", CLASSES_OF_FIRST_OR_TEXT, .apply = function_replace},
    {"instr", "tt", MAY_INTEGER, .apply = function_instr},
    {"like", "tt", MAY_INTEGER, .apply = function_like, .apply_batch = function_like_batch},
    {"glob", "tt", MAY_INTEGER, .apply = function_glob},
    {"date", "Tt", MAY_TEXT, .apply = function_date},
    {"strftime", "tt", MAY_TEXT, .apply = function_strftime},
    {"julianday", "t", MAY_REAL, .apply = function_julianday},
    {"unixepoch", "t", MAY_INTEGER, .apply = function_unixepoch},
    {"abs", "n", MAY_NUMBER, .apply = function_abs},
    {"round", "Ni", MAY_REAL, .apply = function_round},
    {"min", "vVvvvv", CLASSES_OF_ARGS, .apply = function_min},
    {"max", "vVvvvv", CLASSES_OF_ARGS, .apply = function_max},
    {"nullif", "??", CLASSES_OF_ARGS, .apply = function_nullif},
    {"typeof", "?", MAY_TEXT, .apply = function_typeof},
    {"floor", "n", MAY_NUMBER, .apply = function_whole, .math = floor},
    {"ceil", "n", MAY_NUMBER, .apply = function_whole, .math = ceil},
    {"ceiling", "n", MAY_NUMBER, .apply = function_whole, .math = ceil},
    {"trunc", "n", MAY_NUMBER, .apply = function_whole, .math = trunc},
    {"sqrt", "n", MAY_REAL, .apply = function_math, .math = sqrt},
    {"exp", "n", MAY_REAL, .apply = function_math, .math = exp},
    {"pow", "nn", MAY_REAL, .apply = function_power},
    {"power", "nn", MAY_REAL, .apply = function_power},
    {"ln", "n", MAY_REAL, .apply = nullptr},
    {"log", "Nn", MAY_REAL, .apply = nullptr},
    {"log10", "n", MAY_REAL, .apply = nullptr},
    {"log2", "n", MAY_REAL, .apply = nullptr},
    {"mod", "nn", MAY_REAL, .apply = nullptr},
    {"sign", "n", MAY_INTEGER, .apply = nullptr},
    {"julianday", "Vvvv", MAY_REAL, .apply = nullptr},
    {"unixepoch", "Vvvv", MAY_INTEGER, .apply = nullptr},
};

static bool takes(const char *signature, uint32_t arg_count)
{
    size_t most = strlen(signature), least = 1;
    while (least < most && !isupper((unsigned char)signature[least - 1]))
        least++;
    return arg_count >= least && arg_count <= most;
}

const struct function *function_find(const char *name, uint32_t arg_count)
{
    for (const struct function *function = functions; function < functions + COUNT_OF(functions); function++)
        if (strcmp(function->name, name) == 0 && takes(function->signature, arg_count))
            return function;
    return nullptr;
}
