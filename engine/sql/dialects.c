#include "engine/sql/dialects.h"

#include <strings.h>

struct translation {
    const char *words; /* each with a space after it */
    const char *instead;
};

static const struct translation functions[] = {
    {"concat concat_ws ", "a || b"},
    {"string_agg listagg array_agg ", "group_concat(x, ',')"},
    {"greatest least ", "max(a, b) and min(a, b)"},
    {"nvl isnull ", "coalesce(a, b)"},
    {"if ", "iif(condition, a, b)"},
    {"len char_length ", "length(x)"},
    {"strpos position charindex ", "instr(text, part)"},
    {"year month day date_part date_format to_char ", "strftime('%Y-%m-%d', x)"},
    {"date_trunc ", "date(x, 'start of month')"},
    {"datediff date_diff ", "julianday(a) - julianday(b)"},
    {"dateadd date_add ", "date(x, '+1 day')"},
    {"now getdate ", "datetime('now'); a view takes the time in params"},
    {"median percentile_cont quantile ", "row_number() and count(*) OVER (…), by which to pick the rows"},
    {"stddev stddev_samp stddev_pop variance ", "sqrt(avg(x * x) - avg(x) * avg(x)), for a population's deviation"},
    {"regexp regexp_like regexp_matches ", "LIKE and GLOB"},
};

static const struct translation syntax[] = {
    {"extract ", "strftime('%Y', x)"},
    {"interval ", "date(x, '+1 day')"},
    {"ilike ", "LIKE, which ignores the case of ASCII letters"},
    {"top fetch ", "LIMIT n, at the end"},
    {"qualify ", "no QUALIFY: select the window's value in a subquery, and filter that"},
    {": ", "CAST(x AS type) in place of x::type"},
};

static bool hint_from(const struct translation *translations, size_t count, struct span word, struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        for (const char *at = translations[i].words; *at; at = strchr(at, ' ') + 1) {
            if (strcspn(at, " ") == word.size && strncasecmp(at, word.data, word.size) == 0) {
                error_hint(err, "SQLite has %s", translations[i].instead);
                return true;
            }
        }
    }
    return false;
}

bool dialects_hint_function(struct span name, struct error *err)
{
    return hint_from(functions, COUNT_OF(functions), name, err);
}

bool dialects_hint_syntax(struct span word, struct error *err)
{
    return hint_from(syntax, COUNT_OF(syntax), word, err);
}
