/* Dates and times as people write them. */
#ifndef ROWFS_DATE_H
#define ROWFS_DATE_H
#include "engine/value/schema.h"

#define DATE_ISO_MAX 40
#define DAY_SECONDS 86400
/* The seconds at which the years 0 and 10000 start. */
#define DATE_FIRST_SECOND (-62167219200)
#define DATE_END_SECOND 253402300800

struct date {
    int64_t seconds; /* since 1970-01-01 UTC; a time with no zone counts as UTC */
    uint32_t nanos;
    int16_t zone_minutes;    /* east of UTC, as written */
    uint8_t fraction_digits; /* as written */
    bool has_time, has_zone;
};

/* Reads a cell, quoted or not, in the type's style. False if it is no date, which in a date column means null. */
bool date_parse(struct span cell, const struct type *type, struct date *out);
/* Writes YYYY-MM-DD, with the time and zone where it has them, in at most DATE_ISO_MAX bytes. Returns the end.
 * The year must be from 0 to 9999. A time follows a space, as SQLite writes it, or with a zone a T, as
 * RFC 3339 does. */
char *date_print(char *to, const struct date *date);
/* Writes a time of day as HH:MM:SS, with that many decimals. Returns the end. */
char *time_print(char *to, uint32_t seconds, uint32_t nanos, unsigned fraction_digits);
/* Checks the option `date_format`: strptime's %d/%m/%Y, or a picture such as DD/MM/YYYY. */
int date_check_format(const char *format, struct error *err);
#endif
