/* Functions of dates. They know ISO text with no zone or fraction, and defer the rest. */
#include "engine/expr/function.h"

#include "engine/value/date.h"

#define DATE_SIZE 10
#define DATE_TIME_SIZE 19
#define UNIX_EPOCH_JULIAN_SECONDS 210866760000

static int two_digits(const char *at)
{
    return (at[0] - '0') * 10 + at[1] - '0';
}

/* Whether text is YYYY-MM-DD of a day that every year has, perhaps with HH:MM:SS. */
static bool is_plain(struct span text)
{
    static const char shape[] = "0000-00-00 00:00:00", days[] = {0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    const char *at = text.data;
    bool fits = text.size == DATE_SIZE || text.size == DATE_TIME_SIZE;
    for (size_t i = 0; fits && i < text.size; i++)
        fits = (uint8_t)(at[i] - shape[i]) <= (shape[i] == '0' ? 9 : 0) || (i == DATE_SIZE && at[i] == 'T');
    if (!fits || two_digits(at + 5) > 12 || !two_digits(at + 8) || two_digits(at + 8) > days[two_digits(at + 5)])
        return false;
    return text.size == DATE_SIZE || (two_digits(at + 11) < 24 && at[14] < '6' && at[17] < '6');
}

/* Since 1970, of plain text. SQLite's calendar is not quite the Gregorian before the year 400. */
static bool read_seconds(struct span text, int64_t *out)
{
    static const struct type iso = {.kind = TYPE_DATE};
    struct date date;
    if (!is_plain(text) || two_digits(text.data) < 4 || !date_parse(text, &iso, &date))
        return false;
    *out = date.seconds;
    return true;
}

enum function_outcome function_julianday(struct function_call *call)
{
    int64_t seconds;
    if (!read_seconds(call->args[0].bytes, &seconds))
        return FUNCTION_DEFERRED;
    return function_return(call, sql_real((double)(seconds + UNIX_EPOCH_JULIAN_SECONDS) / DAY_SECONDS));
}

enum function_outcome function_unixepoch(struct function_call *call)
{
    int64_t seconds;
    return read_seconds(call->args[0].bytes, &seconds) ? function_return(call, sql_integer(seconds))
                                                       : FUNCTION_DEFERRED;
}

/* Writes one of strftime's fields, and returns its end or nullptr. Most are pieces of the text. */
static char *put_field(char *to, char letter, struct span date)
{
    static const char letters[] = "YmdHMS", starts[] = {0, 5, 8, 11, 14, 17};
    const char *found = memchr(letters, letter, sizeof starts);
    int64_t seconds;
    if (found) {
        size_t start = (size_t)starts[found - letters];
        return mempcpy(to, start < date.size ? date.data + start : "00", start ? 2 : 4);
    }
    if (letter != 'w' || !read_seconds(date, &seconds))
        return nullptr;
    *to = (char)('0' + (seconds + UNIX_EPOCH_JULIAN_SECONDS + DAY_SECONDS * 3 / 2) / DAY_SECONDS % 7);
    return to + 1;
}

static enum function_outcome format_date(struct function_call *call, struct span format, struct span date)
{
    if (!is_plain(date) || !format.size || memchr(format.data, 0, format.size))
        return FUNCTION_DEFERRED;
    char *text = evaluator_alloc(call->evaluator, 2 * format.size), *to = text;
    if (!text)
        return FUNCTION_FAILED;
    for (const char *at = format.data, *end = at + format.size; at < end; at++) {
        if (*at != '%')
            *to++ = *at;
        else if (++at == end || !(to = put_field(to, *at, date)))
            return FUNCTION_DEFERRED;
    }
    return function_return(call, sql_text((struct span){text, (size_t)(to - text)}));
}

enum function_outcome function_strftime(struct function_call *call)
{
    return format_date(call, call->args[0].bytes, call->args[1].bytes);
}

enum function_outcome function_date(struct function_call *call)
{
    struct span date = call->args[0].bytes;
    if (call->count == 1)
        return is_plain(date) ? function_return(call, sql_text((struct span){date.data, DATE_SIZE}))
                              : FUNCTION_DEFERRED;
    bool month = span_equal(call->args[1].bytes, span_of("start of month"));
    if (!month && !span_equal(call->args[1].bytes, span_of("start of year")))
        return FUNCTION_DEFERRED;
    return two_digits(date.data) < 4 ? FUNCTION_DEFERRED
                                     : format_date(call, span_of(month ? "%Y-%m-01" : "%Y-01-01"), date);
}
