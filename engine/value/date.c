/* The calendar: from written fields to an instant, and back to ISO text. Days are counted in eras of 400 years that
 * start on 1 March, so that the leap day ends a year. */
#include "engine/value/date.h"

#include "engine/value/date_fields.h"
#include "engine/value/number.h"
#include "engine/value/spelling.h"

#define ERA_DAYS 146097
#define EPOCH_DAY (719468 + ERA_DAYS) /* 1970-01-01, from the era before year 0 */

static int days_in_month(int year, int month)
{
    if (month == 2)
        return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) ? 29 : 28;
    return 30 + ((month + month / 8) & 1);
}

static int64_t days_since_epoch(int year, int month, int day)
{
    unsigned years = (unsigned)(year + 400 - (month <= 2)), months = (unsigned)(month + 9) % 12;
    return (int64_t)(years * 365 + years / 4 - years / 100 + years / 400 + (153 * months + 2) / 5) + day - 1 -
           EPOCH_DAY;
}

bool date_fields_resolve(const struct date_fields *fields, bool day_first, struct date *out)
{
    bool swap = fields->order != ORDER_KNOWN && !day_first;
    int day = swap ? fields->month : fields->day, month = swap ? fields->day : fields->month;
    if (month < 1 || month > 12 || day < 1 || day > days_in_month(fields->year, month) || fields->hour > 23 ||
        fields->minute > 59 || fields->second > 59)
        return false;
    *out = fields->date;
    out->seconds = days_since_epoch(fields->year, month, day) * DAY_SECONDS + fields->hour * 3600 +
                   (fields->minute - out->zone_minutes) * 60 + fields->second;
    return true;
}

bool date_parse(struct span cell, const struct type *type, struct date *out)
{
    struct date_fields fields;
    if (type->plain && type->kind == TYPE_DATE && cell.size == 10) {
        const char *text = cell.data;
        int year = text[0] * 1000 + text[1] * 100 + text[2] * 10 + text[3] - '0' * 1111;
        int month = text[5] * 10 + text[6] - '0' * 11, day = text[8] * 10 + text[9] - '0' * 11;
        *out = (struct date){.seconds = days_since_epoch(year, month, day) * DAY_SECONDS};
        return true;
    }
    struct span text = cell_spelling(cell);
    if (!text.size)
        return false;
    if (type->date_format[0] && date_fields_read_as(text, type->date_format, &fields))
        return date_fields_resolve(&fields, type->day_first, out);
    return date_fields_read(text, &fields) && date_fields_resolve(&fields, type->day_first, out);
}

static char *print_day(char *to, int64_t days)
{
    unsigned total = (unsigned)(days + EPOCH_DAY), in_era = total % ERA_DAYS;
    unsigned years = (in_era - in_era / 1460 + in_era / 36524 - in_era / (ERA_DAYS - 1)) / 365;
    unsigned in_year = in_era - (years * 365 + years / 4 - years / 100), months = (5 * in_year + 2) / 153;
    unsigned year = total / ERA_DAYS * 400 + years + (months >= 10) - 400;
    to = two_digits_print(two_digits_print(to, year / 100), year % 100);
    *to++ = '-';
    to = two_digits_print(to, (months + 2) % 12 + 1);
    *to++ = '-';
    return two_digits_print(to, in_year - (153 * months + 2) / 5 + 1);
}

static char *print_hours_and_minutes(char *to, unsigned minutes)
{
    to = two_digits_print(to, minutes / 60);
    *to++ = ':';
    return two_digits_print(to, minutes % 60);
}

char *time_print(char *to, uint32_t seconds, uint32_t nanos, unsigned fraction_digits)
{
    to = print_hours_and_minutes(to, seconds / 60);
    *to++ = ':';
    to = two_digits_print(to, seconds % 60);
    if (fraction_digits)
        *to++ = '.';
    for (uint32_t unit = 100000000; fraction_digits && unit; fraction_digits--, unit /= 10)
        *to++ = (char)('0' + nanos / unit % 10);
    return to;
}

char *date_print(char *to, const struct date *date)
{
    int64_t local = date->seconds + date->zone_minutes * 60;
    int64_t days = local / DAY_SECONDS - (local % DAY_SECONDS < 0);
    to = print_day(to, days);
    if (!date->has_time)
        return to;
    *to++ = date->has_zone ? 'T' : ' ';
    to = time_print(to, (uint32_t)(local - days * DAY_SECONDS), date->nanos, date->fraction_digits);
    if (!date->has_zone)
        return to;
    *to++ = date->zone_minutes == 0 ? 'Z' : date->zone_minutes < 0 ? '-' : '+';
    return date->zone_minutes ? print_hours_and_minutes(to, (unsigned)MAX(date->zone_minutes, -date->zone_minutes))
                              : to;
}
