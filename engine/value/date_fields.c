/* The spellings of dates: those that are recognised unaided, and those that a `date_format` describes. */
#include "engine/value/date_fields.h"

#include <strings.h>

#include "engine/value/spelling.h"

static const char *const months[] = {"january", "february", "march",     "april",   "may",      "june",
                                     "july",    "august",   "september", "october", "november", "december"};
static const char *const weekdays[] = {"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"};

/* RFC 5322's names, and others that stand for one offset. IST, for example, stands for several. */
static const struct {
    const char *name;
    int hours;
} zones[] = {{"Z", 0},     {"UTC", 0},   {"GMT", 0},   {"UT", 0},   {"EST", -5},  {"EDT", -4},  {"CST", -6},
             {"CDT", -5},  {"MST", -7},  {"MDT", -6},  {"PST", -8}, {"PDT", -7},  {"CET", 1},   {"CEST", 2},
             {"WET", 0},   {"WEST", 1},  {"BST", 1},   {"EET", 2},  {"EEST", 3},  {"SAST", 2},  {"HKT", 8},
             {"SGT", 8},   {"AWST", 8},  {"JST", 9},   {"KST", 9},  {"AEST", 10}, {"AEDT", 11}, {"NZST", 12},
             {"NZDT", 13}, {"HST", -10}, {"AKST", -9}, {"AKDT", -8}};

/* Some locales put a narrow space before AM and PM. */
static bool take_spaces(struct spelling *rest)
{
    const char *start = rest->at;
    while (spelling_take(rest, ' ') || spelling_take_text(rest, "\u202f") || spelling_take_text(rest, "\u00a0"))
        continue;
    return rest->at > start;
}

static size_t letters_ahead(const struct spelling *rest)
{
    size_t count = 0;
    while (rest->at + count < rest->end && is_letter(rest->at[count]))
        count++;
    return count;
}

/* Passes over a whole word, in any case. */
static bool take_word(struct spelling *rest, const char *word)
{
    size_t size = strlen(word);
    bool found = letters_ahead(rest) == size && strncasecmp(rest->at, word, size) == 0;
    rest->at += found ? size : 0;
    return found;
}

/* A name, or three or more of its first letters. Returns its position from 1, or 0. */
static int take_name(struct spelling *rest, const char *const *names, int count)
{
    size_t size = letters_ahead(rest);
    for (int i = 0; size >= 3 && i < count; i++) {
        if ((rest->at[0] | 0x20) == names[i][0] && strncasecmp(rest->at, names[i], size) == 0) {
            rest->at += size;
            return i + 1;
        }
    }
    return 0;
}

static bool take_month_name(struct spelling *rest, struct date_fields *out)
{
    return (out->month = take_name(rest, months, COUNT_OF(months))) != 0;
}

/* Two-digit years run from 1969 to 2068, as in POSIX. Returns the digits read: 2, 4, or 0 if it is no year. */
static int take_year(struct spelling *rest, int most, struct date_fields *out)
{
    int digits = spelling_take_integer(rest, most, &out->year);
    if (digits == 2)
        out->year += out->year < 69 ? 2000 : 1900;
    return digits % 2 ? 0 : digits;
}

static bool take_fraction(struct spelling *rest, struct date *date)
{
    int value, digits = spelling_take_integer(rest, 9, &value);
    for (int i = digits; i < 9; i++)
        value *= 10;
    date->nanos = (uint32_t)value;
    date->fraction_digits = (uint8_t)digits;
    return digits > 0;
}

static bool take_seconds(struct spelling *rest, struct date_fields *out)
{
    if (spelling_take_integer(rest, 2, &out->second) != 2)
        return false;
    size_t left = (size_t)(rest->end - rest->at);
    bool fraction = left >= 2 && (*rest->at == '.' || *rest->at == ',') && is_digit(rest->at[1]);
    fraction |= left >= 4 && *rest->at == ':' && is_digit(rest->at[1]) && is_digit(rest->at[2]) &&
                is_digit(rest->at[3]); /* SQL Server */
    rest->at += fraction;
    return !fraction || take_fraction(rest, &out->date);
}

static bool take_meridiem(struct spelling *rest, struct date_fields *out)
{
    bool morning = take_word(rest, "am") || spelling_take_text(rest, "a.m.");
    if (!morning && !take_word(rest, "pm") && !spelling_take_text(rest, "p.m."))
        return false;
    out->hour = out->hour > 12 ? 24 : out->hour % 12 + (morning ? 0 : 12);
    return true;
}

/* A name, an offset, or both as in GMT+2. It moves the rest only if it succeeds. */
static bool take_zone(struct spelling *rest, struct date *date)
{
    struct spelling ahead = *rest;
    int minutes = 0, hours = 0;
    for (size_t i = 0; is_letter(spelling_peek(&ahead)) && ahead.at == rest->at && i < COUNT_OF(zones); i++)
        if (take_word(&ahead, zones[i].name))
            minutes = zones[i].hours * 60;
    char sign = spelling_peek(&ahead);
    if (!minutes && (spelling_take(&ahead, '+') || spelling_take(&ahead, '-'))) {
        if (!spelling_take_integer(&ahead, 2, &hours))
            return false;
        bool colon = spelling_take(&ahead, ':');
        int digits = spelling_take_integer(&ahead, 2, &minutes);
        if (digits == 1 || (colon && !digits) || hours > 23 || minutes > 59)
            return false;
        minutes = (hours * 60 + minutes) * (sign == '-' ? -1 : 1);
    }
    if (ahead.at == rest->at)
        return false;
    *rest = ahead;
    date->zone_minutes = (int16_t)minutes;
    return date->has_zone = true;
}

/* What JavaScript, Java and Go add after an offset: (Central European Time), [Europe/Paris] or CET. */
static void take_zone_remark(struct spelling *rest)
{
    struct spelling ahead = *rest;
    take_spaces(&ahead);
    char first = spelling_peek(&ahead);
    if ((first == '(' && ahead.end[-1] == ')') || (first == '[' && ahead.end[-1] == ']'))
        rest->at = rest->end;
    else if (letters_ahead(&ahead) >= 3 && letters_ahead(&ahead) <= 5 && first <= 'Z')
        rest->at = ahead.at + letters_ahead(&ahead);
    take_spaces(rest);
}

/* 9:30, 09:30:15.25, 09.30.15 or 093015, or 9 with AM or PM; then any zone. */
static bool take_time(struct spelling *rest, bool compact, struct date_fields *out)
{
    if (!spelling_take_integer(rest, 2, &out->hour))
        return false;
    char separator = spelling_peek(rest) == '.' ? '.' : ':';
    bool minutes = compact || spelling_take(rest, separator);
    if (minutes && spelling_take_integer(rest, 2, &out->minute) != 2)
        return false;
    if (minutes && (compact ? is_digit(spelling_peek(rest)) : spelling_take(rest, separator)) &&
        !take_seconds(rest, out))
        return false;
    out->date.has_time = true;
    if (rest->at == rest->end)
        return minutes;
    take_spaces(rest);
    if (!take_meridiem(rest, out) && !minutes)
        return false;
    take_spaces(rest);
    if (take_zone(rest, &out->date))
        take_zone_remark(rest);
    return true;
}

/* What may stand beside a month's name. */
static void take_gap(struct spelling *rest)
{
    if (!spelling_take(rest, '-') && !spelling_take(rest, '/'))
        spelling_take(rest, '.');
    spelling_take(rest, ',');
    take_spaces(rest);
}

static void take_ordinal(struct spelling *rest)
{
    static const char *const endings[] = {"st", "nd", "rd", "th"};
    for (size_t i = 0; i < COUNT_OF(endings) && !take_word(rest, endings[i]); i++)
        continue;
}

/* What follows the name in "March 4th, 2021", or in ctime's "Mar  4 09:30:00 2021". */
static bool take_after_month(struct spelling *rest, struct date_fields *out)
{
    take_gap(rest);
    if (!spelling_take_integer(rest, 2, &out->day) || is_digit(spelling_peek(rest)))
        return false;
    take_ordinal(rest);
    take_gap(rest);
    if (rest->end - rest->at > 2 && rest->at[2] == ':')
        return take_time(rest, false, out) && take_year(rest, 4, out) == 4;
    return take_year(rest, 4, out);
}

static char take_separator(struct spelling *rest)
{
    char next = spelling_peek(rest);
    return next == '-' || next == '/' || next == '.' ? *rest->at++ : '\0';
}

static bool take_after_year(struct spelling *rest, struct date_fields *out)
{
    char separator = take_separator(rest);
    return separator && (spelling_take_integer(rest, 2, &out->month) || take_month_name(rest, out)) &&
           spelling_take(rest, separator) && spelling_take_integer(rest, 2, &out->day);
}

/* What follows the first number in 4/3/2021, 04-Mar-21 or "4th of March 2021". */
static bool take_after_number(struct spelling *rest, int first_digits, struct date_fields *out)
{
    struct spelling start = *rest;
    char separator = take_separator(rest);
    bool spaced = separator == '.' && spelling_take(rest, ' '); /* 4. 3. 2021 */
    int second_digits = separator ? spelling_take_integer(rest, 2, &out->month) : 0;
    if (second_digits) {
        int year_digits =
            spelling_take(rest, separator) && (!spaced || spelling_take(rest, ' ')) ? take_year(rest, 4, out) : 0;
        bool short_year = year_digits == 2;
        out->order = separator == '.' ? ORDER_DOTTED : separator == '-' && short_year ? ORDER_SHORT : ORDER_OPEN;
        out->like_version = separator == '.' && short_year && first_digits + second_digits < 4 && out->day <= 20;
        return year_digits;
    }
    *rest = start;
    take_ordinal(rest);
    take_gap(rest);
    if (take_word(rest, "of"))
        take_spaces(rest);
    if (!take_month_name(rest, out))
        return false;
    take_gap(rest);
    return take_year(rest, 4, out);
}

static bool take_day(struct spelling *rest, struct date_fields *out)
{
    if (take_name(rest, weekdays, COUNT_OF(weekdays)))
        take_gap(rest);
    int first, digits = spelling_take_integer(rest, 8, &first);
    switch (digits) {
    case 0:
        return take_month_name(rest, out) && take_after_month(rest, out);
    case 1:
    case 2:
        out->day = first;
        return take_after_number(rest, digits, out);
    case 4:
        out->year = first;
        return take_after_year(rest, out);
    case 8: /* ISO's basic form; with no time it is a number */
        *out = (struct date_fields){.year = first / 10000, .month = first / 100 % 100, .day = first % 100};
        return spelling_take(rest, 'T') && take_time(rest, true, out);
    default:
        return false;
    }
}

bool date_fields_read(struct span text, struct date_fields *out)
{
    struct spelling rest = {text.data, text.data + text.size};
    *out = (struct date_fields){};
    if (!take_day(&rest, out))
        return false;
    if (rest.at == rest.end || out->date.has_time)
        return rest.at == rest.end;
    if (!spelling_take(&rest, 'T') && !spelling_take(&rest, 't') &&
        !spelling_take(&rest, ':')) { /* web servers' logs have the colon */
        spelling_take(&rest, ',');
        if (!take_spaces(&rest))
            return false;
        if (take_word(&rest, "at"))
            take_spaces(&rest);
    }
    return take_time(&rest, false, out) && rest.at == rest.end;
}

/* The pieces of a picture such as DD/MM/YYYY, longest first, with the strptime letter of each. */
static const struct {
    const char *picture;
    char letter;
} pictures[] = {{"YYYY", 'Y'},   {"YY", 'y'},  {"MONTH", 'b'}, {"MMMM", 'b'}, {"MMM", 'b'},  {"MON", 'b'}, {"MM", 'm'},
                {"MI", 'M'},     {"M", 'm'},   {"DD", 'd'},    {"D", 'd'},    {"HH24", 'H'}, {"HH", 'H'},  {"H", 'H'},
                {"SSSSSS", 'f'}, {"SSS", 'f'}, {"SS", 'S'},    {"AM", 'p'},   {"A", 'p'},    {"Z", 'z'}};

struct format {
    const char *at;
    bool picture;
    char last; /* the last letter given */
};

static struct format format_open(const char *text)
{
    return (struct format){.at = text, .picture = !strchr(text, '%')};
}

/* The strptime letter of the next field, or 0 with *literal set to a byte that stands for itself. */
static char format_next(struct format *format, char *literal)
{
    for (size_t i = 0; format->picture && is_letter(*format->at) && i < COUNT_OF(pictures); i++) {
        size_t size = strlen(pictures[i].picture);
        if (strncasecmp(format->at, pictures[i].picture, size) == 0) {
            format->at += size;
            return format->last = pictures[i].letter == 'm' && format->last == 'H' ? 'M' : pictures[i].letter;
        }
    }
    *literal = *format->at++;
    if (*literal != '%' || !*format->at)
        return 0;
    format->at += format->at[0] == '-' && format->at[1]; /* %-d: no padding, which is always allowed */
    char letter = *format->at++;
    return letter == '%' ? 0 : letter;
}

static bool take_field(struct spelling *rest, char letter, struct date_fields *out)
{
    out->date.has_time |= strchr("HIklTMSfpzZ", letter) != nullptr;
    switch (letter) {
    case 'Y':
        return take_year(rest, 4, out) == 4;
    case 'y':
        return take_year(rest, 2, out);
    case 'm':
        return spelling_take_integer(rest, 2, &out->month);
    case 'b':
    case 'B':
    case 'h':
        return take_month_name(rest, out);
    case 'd':
    case 'e':
        return spelling_take_integer(rest, 2, &out->day);
    case 'a':
    case 'A':
        return take_name(rest, weekdays, COUNT_OF(weekdays));
    case 'H':
    case 'I':
    case 'k':
    case 'l':
        return spelling_take_integer(rest, 2, &out->hour);
    case 'M':
        return spelling_take_integer(rest, 2, &out->minute);
    case 'S':
        return spelling_take_integer(rest, 2, &out->second);
    case 'f':
        return take_fraction(rest, &out->date);
    case 'p':
        return take_meridiem(rest, out);
    case 'F':
        return take_year(rest, 4, out) == 4 && take_after_year(rest, out);
    case 'T':
        return spelling_take_integer(rest, 2, &out->hour) && spelling_take(rest, ':') &&
               spelling_take_integer(rest, 2, &out->minute) && spelling_take(rest, ':') && take_seconds(rest, out);
    default:
        return (letter == 'z' || letter == 'Z') && take_zone(rest, &out->date);
    }
}

bool date_fields_read_as(struct span text, const char *format, struct date_fields *out)
{
    struct spelling rest = {text.data, text.data + text.size};
    *out = (struct date_fields){.month = 1, .day = 1};
    bool adjoining = false; /* fields with nothing between them must be padded, or 2021111 would be a date */
    for (struct format pattern = format_open(format); *pattern.at;) {
        char literal = 0, letter = format_next(&pattern, &literal);
        const char *start = rest.at;
        if (letter           ? !take_field(&rest, letter, out)
            : literal == ' ' ? !take_spaces(&rest)
                             : !spelling_take(&rest, literal))
            return false;
        if (letter && adjoining && rest.at - start == 1 && is_digit(*start))
            return false;
        adjoining = letter != 0;
    }
    return rest.at == rest.end;
}

/* Where the format first has one of these fields, counting from 1, or 0. */
static int format_find(const char *format, const char *letters)
{
    int place = 1;
    for (struct format pattern = format_open(format); *pattern.at; place++) {
        char literal, letter = format_next(&pattern, &literal);
        if (letter && strchr(letters, letter))
            return place;
    }
    return 0;
}

bool date_format_is_day_first(const char *format)
{
    int day = format_find(format, "de");
    return day && day < format_find(format, "mbBh");
}

int date_check_format(const char *format, struct error *err)
{
    bool known = strlen(format) < sizeof((struct type){}.date_format) && format_find(format, "YyF");
    for (struct format pattern = format_open(format); known && *pattern.at;) {
        char literal, letter = format_next(&pattern, &literal);
        known = !letter || strchr("YymbBhdeaAHIklMSfpFTzZ", letter);
    }
    if (known)
        return 0;
    error_format(err, EINVAL, "date_format '%s' is not understood", format);
    return error_hint(err, "write it as %%d/%%m/%%Y or DD/MM/YYYY; it needs a year, and may be 47 bytes long");
}
