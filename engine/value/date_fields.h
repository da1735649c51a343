/* A date's fields as they were written, before day and month are told apart. For date.c and judge.c. */
#ifndef ROWFS_DATE_FIELDS_H
#define ROWFS_DATE_FIELDS_H
#include "engine/value/date.h"

enum date_order {
    ORDER_KNOWN,  /* by a leading year, a month's name or a format */
    ORDER_OPEN,   /* 03/04/2021: `day` holds the first number and `month` the second */
    ORDER_DOTTED, /* 03.04.2021: the same, but by custom the day comes first */
    ORDER_SHORT,  /* 03-04-21: the same, and the year could come first too */
};

struct date_fields {
    int year, month, day, hour, minute, second;
    enum date_order order;
    bool like_version; /* 1.2.10 */
    struct date date;  /* all but its seconds */
};

/* Each takes the whole text or fails, and leaves the calendar to date_fields_resolve. */
bool date_fields_read(struct span text, struct date_fields *out);
bool date_fields_read_as(struct span text, const char *format, struct date_fields *out);
/* False if there is no such day or time. */
bool date_fields_resolve(const struct date_fields *fields, bool day_first, struct date *out);
/* Whether a format has a day, and has it before the month. */
bool date_format_is_day_first(const char *format);
#endif
