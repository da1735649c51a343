/* Each cell adds facts to a set, and the verdict is drawn from the set alone, so neither order nor chunking can matter.
 * A cell that fits one style only rules the other out; a column that rules out neither may be ambiguous.
 * Kernels pass over the plain cells of whichever kind the column has shown so far, and report the same facts. */
#include "engine/value/judge.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "engine/value/date_fields.h"
#include "engine/value/number.h"
#include "engine/value/plain_kernel.h"
#include "engine/value/spelling.h"

#define PLAIN_DIGITS 18

enum fact {
    SEEN_MARKER = 1 << 0,
    SEEN_NUMBER = 1 << 1,
    SEEN_DATE = 1 << 2,
    NOT_NUMBER = 1 << 3, /* some value is none */
    NOT_DATE = 1 << 4,
    IRREGULAR = 1 << 5, /* some cell is not plain */

    PLAIN_NUMBER = 1 << 6,
    LEADING_ZERO = 1 << 7, /* on a whole number */
    TOO_WIDE = 1 << 8,     /* a whole number beyond 64 bits */
    NOT_ADDRESS = 1 << 9,  /* 192.168.100.200 is a number only among others */
    HOLDS_POINT = 1 << 10,
    HOLDS_COMMA = 1 << 11,
    NOT_POINT_STYLE = 1 << 12,
    NOT_COMMA_STYLE = 1 << 13,
    POINT_STYLE_FRACTION = 1 << 14,
    COMMA_STYLE_FRACTION = 1 << 15,

    PLAIN_DATE = 1 << 16,
    BY_FORMAT = 1 << 17,
    NOT_DAY_FIRST = 1 << 18,
    NOT_MONTH_FIRST = 1 << 19,
    EITHER_FIRST = 1 << 20,        /* 03/04/2021 */
    EITHER_FIRST_DOTTED = 1 << 21, /* 03.04.2021 */
    MAYBE_YEAR_FIRST = 1 << 22,    /* 21-03-14 */
    NOT_YEAR_FIRST = 1 << 23,
    HAS_TIME = 1 << 24,
    HAS_ZONE = 1 << 25,
    LONG_DIGITS = 1 << 26,

    /* These only choose a kernel. */
    NEEDS_SLOT_16 = 1 << 27,
    NEEDS_SLOT_32 = 1 << 28,
    LONG_DECIMALS = 1 << 29,

    NOT_VERSION = 1 << 30, /* 1.2.10 is a date only among others */
};

#define PLAIN_NUMBER_FACTS (SEEN_NUMBER | PLAIN_NUMBER | NOT_ADDRESS)
#define ORDER_FACTS (NOT_DAY_FIRST | NOT_MONTH_FIRST | EITHER_FIRST | EITHER_FIRST_DOTTED | MAYBE_YEAR_FIRST)

static bool all_of(uint32_t facts, uint32_t wanted)
{
    return (facts & wanted) == wanted;
}

bool judge_is_null_marker(struct span cell)
{
    static const char markers[][5] = {"NA", "N/A", "NULL", "NaN", "\\N"};
    struct span text = without_outer_spaces(cell);
    if (!text.size)
        return cell.size > 0;
    if (text.size > 4 || ((text.data[0] | 0x20) != 'n' && text.data[0] != '\\'))
        return false;
    for (size_t i = 0; i < COUNT_OF(markers); i++)
        if (strlen(markers[i]) == text.size && strncasecmp(markers[i], text.data, text.size) == 0)
            return true;
    return false;
}

static bool is_address(struct span text)
{
    struct spelling rest = {text.data, text.data + text.size};
    for (int i = 0, part; i < 4; i++)
        if ((i && !spelling_take(&rest, '.')) || !spelling_take_integer(&rest, 3, &part) || part > 255)
            return false;
    return rest.at == rest.end;
}

static bool has_leading_zero(const struct number *number)
{
    return number->whole.size > 1 && number->whole.data[0] == '0';
}

/* Facts on how a number in the point style is spelt. */
static uint32_t spelling_facts(struct span cell, const struct number *number)
{
    size_t digits = number->whole.size + number->fraction.size, counted = 0;
    for (size_t i = 0; i < cell.size; i++)
        counted += is_digit(cell.data[i]);
    bool minus = cell.data[0] == '-';
    if (counted != digits || cell.size != minus + digits + (number->fraction.size > 0) || !number->whole.size ||
        has_leading_zero(number) || (minus && number->integral && number->whole.data[0] == '0'))
        return IRREGULAR;
    uint32_t facts = PLAIN_NUMBER | (cell.size >= 8 ? NEEDS_SLOT_16 : 0) | (cell.size >= 16 ? NEEDS_SLOT_32 : 0);
    return digits <= PLAIN_DIGITS ? facts : facts | IRREGULAR | (number->integral ? 0 : LONG_DECIMALS);
}

static uint32_t number_facts(struct span cell, struct span text)
{
    struct number by_point, by_comma;
    bool point_style = number_read(text, '.', &by_point), comma_style = point_style;
    bool point = memchr(text.data, '.', text.size), comma = cell_is_quoted(cell) && memchr(text.data, ',', text.size);
    if (point || comma)
        comma_style = number_read(text, ',', &by_comma);
    else
        by_comma = by_point;
    if (!point_style && !comma_style)
        return NOT_NUMBER;

    uint32_t facts = SEEN_NUMBER | (point ? HOLDS_POINT : 0) | (comma ? HOLDS_COMMA : 0);
    facts |= !point_style ? NOT_POINT_STYLE : by_point.integral ? 0 : POINT_STYLE_FRACTION;
    facts |= !comma_style ? NOT_COMMA_STYLE : by_comma.integral ? 0 : COMMA_STYLE_FRACTION;
    facts |= point_style ? spelling_facts(cell, &by_point) : IRREGULAR;
    facts |= point_style || !is_address(text) ? NOT_ADDRESS : 0;
    const struct number *number = point_style ? &by_point : &by_comma;
    if (text.size > DBL_DIG || llabs(number->exponent) > DBL_MAX_10_EXP - 2 * DBL_DIG)
        facts |= LONG_DIGITS;
    int64_t value;
    if (number->integral && number->whole.size > PLAIN_DIGITS && !number_to_integer(number, &value))
        facts |= TOO_WIDE;
    return facts | (number->integral && has_leading_zero(number) ? LEADING_ZERO : 0);
}

static uint32_t order_facts(const struct date_fields *fields, bool day_first, bool month_first)
{
    uint32_t facts = !day_first ? NOT_DAY_FIRST : !month_first ? NOT_MONTH_FIRST : 0;
    if (!facts && fields->day != fields->month)
        facts = fields->order == ORDER_DOTTED ? EITHER_FIRST_DOTTED : EITHER_FIRST;
    if (fields->order == ORDER_SHORT) {
        int last = fields->year % 100;
        facts |= fields->month <= 12 && last >= 1 && last <= 31 ? MAYBE_YEAR_FIRST : NOT_YEAR_FIRST;
    }
    return facts;
}

static uint32_t date_facts(struct span cell, struct span text, const char *format)
{
    struct date_fields fields;
    struct date date;
    bool by_format = format && date_fields_read_as(text, format, &fields);
    if (!by_format && !date_fields_read(text, &fields))
        return NOT_DATE;
    bool day_first = date_fields_resolve(&fields, true, &date);
    bool month_first = fields.order != ORDER_KNOWN && date_fields_resolve(&fields, false, &date);
    if (!day_first && !month_first)
        return NOT_DATE;
    uint32_t facts = SEEN_DATE | (fields.date.has_time ? HAS_TIME : 0) | (fields.date.has_zone ? HAS_ZONE : 0);
    facts |= fields.date.nanos % 1000 ? LONG_DIGITS : 0;
    facts |= fields.like_version && !format ? 0 : NOT_VERSION;
    if (fields.order != ORDER_KNOWN)
        return facts | IRREGULAR | order_facts(&fields, day_first, month_first);
    if (by_format)
        return facts | IRREGULAR | BY_FORMAT;
    bool plain = cell.size == 10 && text.size == 10 && is_digit(text.data[0]) && text.data[4] == '-' &&
                 text.data[7] == '-' && !fields.date.has_time;
    return facts | (plain ? PLAIN_DATE : IRREGULAR);
}

static const char *format_of(const struct judge_hints *hints)
{
    return hints->date_format && hints->date_format[0] ? hints->date_format : nullptr;
}

static bool has_digit(struct span text)
{
    while (text.size && !is_digit(text.data[text.size - 1]))
        text.size--;
    return text.size > 0;
}

void judge_cell(struct evidence *evidence, const struct judge_hints *hints, struct span cell)
{
    if (!cell.size)
        return;
    if (judge_is_null_marker(cell)) {
        evidence->seen |= SEEN_MARKER | IRREGULAR;
        return;
    }
    struct span text = cell_spelling(cell);
    const char *format = format_of(hints);
    /* Only a format can make one text both a number and a date, so try first what the column has held. */
    uint32_t facts;
    if (!has_digit(text)) {
        facts = NOT_NUMBER | NOT_DATE;
    } else if (format) {
        facts = number_facts(cell, text) | date_facts(cell, text, format);
    } else if (evidence->seen & SEEN_DATE) {
        facts = date_facts(cell, text, nullptr);
        facts |= facts & SEEN_DATE ? NOT_NUMBER : number_facts(cell, text);
    } else {
        facts = number_facts(cell, text);
        facts |= facts & SEEN_NUMBER ? NOT_DATE : date_facts(cell, text, nullptr);
    }
    evidence->seen |= facts;
    evidence->values++;
    evidence->numbers += !!(facts & SEEN_NUMBER);
    evidence->dates += !!(facts & SEEN_DATE);
}

#define LETTER(letter) ((letter) & 31)
#define BIT(letter) (1u << LETTER(letter))

/* Counts as plain the cells that start with a letter, but not as a month, a weekday or a null marker does. */
static void sift_words(struct sifting *sifting)
{
    static const uint32_t second_letters[32] = {
        [LETTER('a')] = BIT('p') | BIT('u'),
        [LETTER('d')] = BIT('e'),
        [LETTER('f')] = BIT('e') | BIT('r'),
        [LETTER('j')] = BIT('a') | BIT('u'),
        [LETTER('m')] = BIT('a') | BIT('o'),
        [LETTER('n')] = BIT('a') | BIT('o') | BIT('u') | BIT('/'),
        [LETTER('o')] = BIT('c'),
        [LETTER('s')] = BIT('a') | BIT('e') | BIT('u'),
        [LETTER('t')] = BIT('h') | BIT('u'),
        [LETTER('w')] = BIT('e'),
    };
    const struct chunk *chunk = sifting->chunk;
    uint32_t doubtful = 0;
    for (uint32_t row = 0; row < sifting->rows; row++) {
        const char *cell = chunk_cell(chunk, sifting->first_row + row, sifting->field).data;
        uint32_t doubt = (second_letters[LETTER(cell[0])] >> LETTER(cell[1]) & 1) | !is_letter(cell[0]);
        sifting->doubts[doubtful] = (uint16_t)row;
        doubtful += doubt;
    }
    sifting->doubtful = doubtful;
    sifting->plain = sifting->rows - doubtful;
}

/* Takes in the plain cells with the kernel that suits the column so far, and leaves the others in doubt. */
static void sift(struct evidence *evidence, const struct judge_hints *hints, struct sifting *sifting, bool count)
{
    uint32_t seen = evidence->seen, facts = 0;
    bool unformatted = !format_of(hints), mainly_words = evidence->values > 2 * (evidence->numbers + evidence->dates);
    if (unformatted && mainly_words) {
        sift_words(sifting);
        facts = NOT_NUMBER | NOT_DATE;
    } else if (unformatted && (seen & PLAIN_DATE)) {
        SIMD_CALL(sift_dates)(sifting);
        facts = SEEN_DATE | PLAIN_DATE | NOT_NUMBER | NOT_VERSION;
        evidence->dates += sifting->plain;
    } else if (unformatted || (!count && (seen & NOT_DATE))) {
        unsigned slot = seen & NEEDS_SLOT_32 ? 32 : seen & NEEDS_SLOT_16 ? 16 : 8;
        SIMD_CALL(sift_numbers)(sifting, slot, seen & LONG_DECIMALS);
        facts = PLAIN_NUMBER_FACTS | NOT_DATE | (sifting->point ? HOLDS_POINT | POINT_STYLE_FRACTION : 0) |
                (sifting->only_point ? NOT_COMMA_STYLE : 0);
        evidence->numbers += sifting->plain;
    } else {
        for (; sifting->doubtful < sifting->rows; sifting->doubtful++)
            sifting->doubts[sifting->doubtful] = (uint16_t)sifting->doubtful;
    }
    evidence->seen |= sifting->plain ? facts : 0;
    evidence->values += sifting->plain;
}

void judge_column(struct evidence *evidence, const struct judge_hints *hints, const struct chunk *chunk, uint32_t field,
                  bool count)
{
    struct evidence found = *evidence; /* always counted, since the counts choose the kernel */
    uint16_t doubts[SIFT_ROWS];
    for (uint32_t row = 0, rows; row < chunk->rows; row += rows) {
        if (!count && (hints->forced == TYPE_TEXT || all_of(found.seen, NOT_NUMBER | NOT_DATE)))
            break;
        rows = MIN(chunk->rows - row, row || found.values ? SIFT_ROWS : 4); /* a few cells show which kernel suits */
        struct sifting sifting = {.chunk = chunk, .field = field, .first_row = row, .rows = rows, .doubts = doubts};
        sift(&found, hints, &sifting, count);
        for (uint32_t i = 0; i < sifting.doubtful; i++)
            judge_cell(&found, hints, chunk_cell(chunk, row + doubts[i], field));
    }
    if (count)
        *evidence = found;
    else
        evidence->seen = found.seen;
}

void judge_merge(struct evidence *into, const struct evidence *from)
{
    into->seen |= from->seen;
    into->values += from->values;
    into->numbers += from->numbers;
    into->dates += from->dates;
}

/* Settles the decimal mark. Returns false if no one mark reads every number. */
static bool choose_number_style(struct type *type, uint32_t seen, const struct judge_hints *hints)
{
    bool point_fits = !(seen & NOT_POINT_STYLE), comma_fits = !(seen & NOT_COMMA_STYLE);
    type->any_style = !(seen & (HOLDS_POINT | HOLDS_COMMA));
    if (type->any_style)
        return true;
    if (hints->decimal) {
        type->decimal_comma = hints->decimal == ',';
    } else if (hints->forced == TYPE_INTEGER && point_fits && comma_fits) { /* the mark is the one not written */
        type->decimal_comma = (seen & HOLDS_POINT) && hints->delimiter == ';';
    } else if (point_fits != comma_fits) {
        type->decimal_comma = comma_fits;
    } else if (hints->delimiter == JUDGE_MISLEADING) {
        type->ambiguous = point_fits;
    } else if (hints->delimiter == ';') { /* 1,234 has decimals here, but 1.234 is written for both */
        type->decimal_comma = !(seen & HOLDS_POINT);
        type->ambiguous = point_fits && (seen & HOLDS_POINT);
    } else { /* 1.234 has decimals here; so might 1,234, except beside 950 in a file whose separator is the comma */
        type->ambiguous = point_fits && (seen & HOLDS_COMMA) && !(hints->delimiter == ',' && (seen & PLAIN_NUMBER));
    }
    return type->decimal_comma ? comma_fits : point_fits;
}

/* Settles the order of day and month. Returns false if no one order reads every date. */
static bool choose_date_style(struct type *type, uint32_t seen, const struct judge_hints *hints)
{
    bool day_fits = !(seen & NOT_DAY_FIRST), month_fits = !(seen & NOT_MONTH_FIRST);
    type->has_time = seen & HAS_TIME;
    type->has_zone = seen & HAS_ZONE;
    type->any_style = !(seen & (ORDER_FACTS | BY_FORMAT));
    if (type->any_style)
        return true;
    if (seen & BY_FORMAT)
        snprintf(type->date_format, sizeof type->date_format, "%s", hints->date_format);
    if (format_of(hints) && (day_fits == month_fits || (seen & BY_FORMAT))) {
        type->day_first = date_format_is_day_first(hints->date_format);
    } else {
        type->day_first = day_fits && !(month_fits && (seen & EITHER_FIRST));
        type->ambiguous = (day_fits && month_fits && (seen & EITHER_FIRST)) ||
                          ((seen & MAYBE_YEAR_FIRST) && !(seen & NOT_YEAR_FIRST));
    }
    return type->day_first ? day_fits : month_fits;
}

static bool is_number_column(struct type *type, uint32_t seen, const struct judge_hints *hints)
{
    *type = (struct type){.long_digits = seen & LONG_DIGITS};
    if ((seen & NOT_NUMBER) || !choose_number_style(type, seen, hints))
        return false;
    bool fraction = seen & (type->decimal_comma ? COMMA_STYLE_FRACTION : POINT_STYLE_FRACTION);
    type->kind = fraction || hints->forced == TYPE_NUMBER ? TYPE_NUMBER : TYPE_INTEGER;
    type->plain = !(seen & IRREGULAR) && !type->decimal_comma;
    if (hints->forced)
        return type->kind == hints->forced && !(type->kind == TYPE_INTEGER && (seen & TOO_WIDE));
    return !(seen & (LEADING_ZERO | TOO_WIDE)) && (seen & NOT_ADDRESS);
}

static bool is_date_column(struct type *type, uint32_t seen, const struct judge_hints *hints)
{
    *type = (struct type){.kind = TYPE_DATE, .plain = !(seen & IRREGULAR), .long_digits = seen & LONG_DIGITS};
    return !(seen & NOT_DATE) && (hints->forced || (seen & NOT_VERSION)) && choose_date_style(type, seen, hints);
}

static struct type text_verdict(const struct evidence *evidence, const struct judge_hints *hints)
{
    struct type type = {.kind = TYPE_TEXT, .decimal_comma = hints->decimal == ','};
    if (2 * evidence->dates > evidence->values && (evidence->seen & NOT_VERSION)) {
        type.mostly = TYPE_DATE;
        if (!choose_date_style(&type, evidence->seen, hints) && !format_of(hints))
            type.ambiguous = true; /* both orders occur */
    } else if (2 * evidence->numbers > evidence->values && (evidence->seen & NOT_ADDRESS)) {
        type.mostly = TYPE_NUMBER;
        choose_number_style(&type, evidence->seen, hints);
    }
    return type;
}

struct type judge_verdict(const struct evidence *evidence, const struct judge_hints *hints)
{
    uint32_t seen = evidence->seen;
    enum type_kind forced = hints->forced;
    struct type type = {.kind = TYPE_EMPTY};
    if (!forced && !(seen & (SEEN_MARKER | SEEN_NUMBER | NOT_NUMBER)))
        return type;
    if ((forced ? forced == TYPE_DATE : seen & SEEN_DATE) && is_date_column(&type, seen, hints))
        return type;
    if ((forced ? forced == TYPE_INTEGER || forced == TYPE_NUMBER : seen & SEEN_NUMBER) &&
        is_number_column(&type, seen, hints))
        return type;
    return text_verdict(evidence, hints);
}

bool judge_cell_fits(struct span cell, const struct judge_hints *hints)
{
    struct evidence evidence = {};
    judge_cell(&evidence, hints, cell);
    return !hints->forced || judge_verdict(&evidence, hints).kind == hints->forced;
}

bool judge_holds(const struct type *assumed, const struct type *found, enum use use)
{
    if (use == USE_TEXT)
        return true;
    if (assumed->kind != found->kind || assumed->flavor != found->flavor)
        return false;
    if (found->kind == TYPE_TEXT && use < USE_ORDER)
        return true;
    return assumed->mostly == found->mostly && (found->plain || !assumed->plain) &&
           (found->any_style || !assumed->any_style) && assumed->decimal_comma == found->decimal_comma &&
           assumed->day_first == found->day_first && assumed->ambiguous == found->ambiguous &&
           assumed->long_digits == found->long_digits && assumed->has_time == found->has_time &&
           assumed->has_zone == found->has_zone && strcmp(assumed->date_format, found->date_format) == 0;
}

int judge_refuse_ambiguous(const struct column *column, struct error *err)
{
    if (column->type.kind == TYPE_DATE || column->type.mostly == TYPE_DATE) {
        error_format(err, EINVAL,
                     "the dates in column '%s' do not show which number is the day, so date_format is needed",
                     column->name);
        return error_hint(err, "give the input \"date_format\":\"%%d/%%m/%%Y\" or \"%%m/%%d/%%Y\", or the like");
    }
    error_format(err, EINVAL,
                 "the numbers in column '%s' could have thousands separators or three decimals, so decimal is needed",
                 column->name);
    return error_hint(err, "give the input \"decimal\":\".\" or \"decimal\":\",\"");
}
