/* Encoding any cell as part of a key. key_inline.h describes the bytes. */
#include <utf8proc.h>

#include "engine/value/date.h"
#include "engine/value/judge.h"
#include "engine/value/key_inline.h"
#include "engine/value/sql_value.h"

#define SECONDS_A_DAY 86400
#define SIGN_BIT ((uint64_t)1 << 63)

static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static void turn_bytes(char *from, const char *end)
{
    for (; from < end; from++)
        *from = (char)~*from;
}

/* Text */

/* The size of the white space that starts at `at`, or 0. */
static size_t space_size(const char *at, const char *end)
{
    if ((uint8_t)*at < 0x80)
        return *at == ' ' || (*at >= '\t' && *at <= '\r');
    utf8proc_int32_t point;
    utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)at, end - at, &point);
    return size > 0 && utf8proc_category(point) == UTF8PROC_CATEGORY_ZS ? (size_t)size : 0;
}

static struct span trim(struct span text)
{
    const char *start = text.data, *end = start + text.size;
    for (size_t size; start < end && (size = space_size(start, end));)
        start += size;
    while (start < end) {
        const char *last = end - 1;
        while (last > start && (*last & 0xc0) == 0x80)
            last--;
        if (space_size(last, end) != (size_t)(end - last))
            break;
        end = last;
    }
    return (struct span){start, (size_t)(end - start)};
}

static struct span content(const struct key_part *part, struct span cell)
{
    return part->trim ? trim(key_text_of(cell)) : key_text_of(cell);
}

/* Folds the character at *at, and passes over it. A byte that is not UTF-8 stays as it is. */
static char *put_folded(char *to, const char **at, const char *end)
{
    utf8proc_int32_t point, folded[4];
    utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)*at, end - *at, &point), count = 0;
    if (size > 0)
        count = utf8proc_decompose_char(point, folded, COUNT_OF(folded), UTF8PROC_CASEFOLD, nullptr);
    if (count <= 0 || (size_t)count > COUNT_OF(folded)) {
        *to = *(*at)++;
        return to + 1;
    }
    *at += size;
    for (utf8proc_ssize_t i = 0; i < count; i++)
        to += utf8proc_encode_char(folded[i], (uint8_t *)to);
    return to;
}

/* A run of digits stands where a digit would, and orders by its length before its digits. */
static char *put_digit_run(char *to, const char **at, const char *end)
{
    const char *first = *at;
    while (first < end && *first == '0')
        first++;
    for (*at = first; *at < end && is_digit(**at);)
        ++*at;
    size_t count = (size_t)(*at - first);
    *to++ = '0';
    *to++ = (char)MIN(count, UINT8_MAX);
    if (count >= UINT8_MAX)
        to = key_put_bytes(to, count, 4);
    return mempcpy(to, first, count);
}

static char *put_text(char *to, enum key_tag tag, struct span text, bool natural, bool fold)
{
    *to++ = (char)tag;
    for (const char *at = text.data, *end = at + text.size; at < end;) {
        uint8_t byte = (uint8_t)*at;
        if (natural && is_digit(*at)) {
            to = put_digit_run(to, &at, end);
        } else if (fold && byte >= 0x80) {
            to = put_folded(to, &at, end);
        } else {
            if (unlikely(byte < 2)) {
                *to++ = 1;
                byte++;
            }
            *to++ = (char)(byte + (fold && (uint8_t)(byte - 'A') < 26 ? 'a' - 'A' : 0));
            at++;
        }
    }
    *to = 0;
    return to + 1;
}

/* Numbers */

/* A number's digits from the left. `place` is the power of ten of the next one. */
struct digits {
    struct span now, later;
    int64_t place;
};

/* Passes over separators, and says whether a digit is left. */
static bool digits_left(struct digits *digits)
{
    for (;;) {
        for (; digits->now.size; digits->now.data++, digits->now.size--)
            if (is_digit(digits->now.data[0]))
                return true;
        if (!digits->later.size)
            return false;
        digits->now = digits->later;
        digits->later.size = 0;
    }
}

static unsigned digits_take(struct digits *digits)
{
    digits->place--;
    if (!digits_left(digits))
        return 0;
    digits->now.size--;
    return (unsigned)(*digits->now.data++ - '0');
}

/* Says whether a digit other than 0 is left. */
static bool digits_skip_zeros(struct digits *digits)
{
    while (digits_left(digits) && digits->now.data[0] == '0')
        digits_take(digits);
    return digits_left(digits);
}

/* The digits down to a place, as a whole number. */
static uint64_t digits_down_to(struct digits *digits, int64_t place)
{
    uint64_t value = 0;
    while (digits->place >= place)
        value = value * 10 + digits_take(digits);
    return value;
}

/* The place of the first digit, which is not 0, and the digits up to the last that is not. */
static char *put_scientific(char *to, struct digits *digits)
{
    to = key_put_bytes(to, (uint64_t)digits->place ^ SIGN_BIT, 8);
    while (digits_left(digits))
        *to++ = (char)('0' + digits_take(digits));
    while (to[-1] == '0')
        to--;
    *to = 0;
    return to + 1;
}

static char *put_number(char *to, const struct number *number)
{
    struct digits digits = {number->whole, number->fraction, number->exponent + (int64_t)number->fraction.size - 1};
    for (size_t i = 0; i < number->whole.size; i++)
        digits.place += is_digit(number->whole.data[i]);
    if (!digits_skip_zeros(&digits))
        return key_put_whole(to, 0, false, 0);
    char *start = to;
    if (digits.place >= KEY_WHOLE_DIGITS) {
        *to = (char)KEY_TAG_HUGE;
        to = put_scientific(to + 1, &digits);
    } else {
        uint64_t whole = digits_down_to(&digits, 0);
        bool has_decimals = digits_skip_zeros(&digits);
        to = key_put_whole(to, whole, has_decimals, 0);
        if (has_decimals) {
            uint64_t decimals = digits_down_to(&digits, -KEY_DECIMALS);
            bool has_more = digits_skip_zeros(&digits);
            to = key_put_decimals(to, decimals, has_more, 0);
            to = has_more ? put_scientific(to, &digits) : to;
        }
    }
    if (number->negative)
        turn_bytes(start, to);
    return to;
}

/* The day, and then the nanosecond in it unless that is 0. */
static char *put_date(char *to, const struct date *date)
{
    uint64_t seconds = (uint64_t)(date->seconds + ((int64_t)SECONDS_A_DAY << 30));
    uint64_t time = seconds % SECONDS_A_DAY * 1000000000 + date->nanos;
    *to = (char)KEY_TAG_DATE;
    to = key_put_bytes(to + 1, seconds / SECONDS_A_DAY * 2 + (time != 0), 4);
    return time ? key_put_bytes(to, time, 6) : to;
}

/* SQL values */

/* The nearest double, and by how much an integer differs from it. */
static char *put_sql_number(char *to, double real, int64_t excess)
{
    real = real == 0 ? 0 : real; /* -0 equals 0 */
    uint64_t bits = load64(&real);
    *to = (char)KEY_TAG_NUMBER;
    to = key_put_bytes(to + 1, bits & SIGN_BIT ? ~bits : bits | SIGN_BIT, 8);
    return key_put_bytes(to, (uint64_t)(excess + INT16_MAX), 2);
}

static char *put_sql(char *to, const struct key_part *part, struct span cell)
{
    char *scratch = to + key_bound(part, cell.size) - cell.size - DATE_ISO_MAX;
    struct sql_value value = sql_value_read(cell, &part->type, scratch);
    if (value.class == SQL_CLASS_NULL)
        return nullptr;
    if (value.class == SQL_CLASS_REAL)
        return put_sql_number(to, value.real, 0);
    if (value.class == SQL_CLASS_INTEGER) {
        double real = (double)value.integer;
        return put_sql_number(to, real, real < 0x1p63 ? value.integer - (int64_t)real : value.integer - INT64_MAX - 1);
    }
    if (value.class == SQL_CLASS_BLOB)
        return put_text(to, KEY_TAG_BLOB, value.bytes, false, false);
    return put_text(to, KEY_TAG_TEXT, value.bytes, false, part->ignore_case);
}

/* Parts */

bool key_is_null(const struct key_part *part, struct span cell)
{
    if (!cell.size || (part->trim && !content(part, cell).size))
        return true;
    enum type_kind kind = part->type.kind;
    if (kind == TYPE_EMPTY) /* it takes on the type that it meets */
        return (part->mode == KEY_NUMBER || part->mode == KEY_DATE) && judge_is_null_marker(cell);
    return kind != TYPE_TEXT && kind != TYPE_ANY && !part->type.plain && judge_is_null_marker(cell);
}

size_t key_bound(const struct key_part *part, size_t cell_size)
{
    /* Escapes double a byte; folding and natural order may triple one. The rest covers a number's fixed pieces, and
     * writing in whole words. */
    size_t growth = part->ignore_case || part->mode == KEY_NATURAL ? 3 : 2;
    if (part->mode == KEY_SQL) /* with room for sql_value_read's scratch */
        return (growth + 1) * (cell_size + DATE_ISO_MAX);
    return growth * cell_size + 32;
}

/* A column is text if its numbers need different decimal marks, and they are numbers all the same. */
static bool parse_number(struct span cell, const struct type *type, struct number *out)
{
    return number_parse(cell, type, out) ||
           (type->kind == TYPE_TEXT && number_parse(cell, &(struct type){.decimal_comma = !type->decimal_comma}, out));
}

/* Returns nullptr for a null. */
static char *put_value(char *to, const struct key_part *part, struct span cell)
{
    struct number number;
    struct date date;
    if (key_is_null(part, cell))
        return nullptr;
    if (part->mode == KEY_SQL)
        return put_sql(to, part, cell);
    struct span text = content(part, cell), parsed = part->trim && !cell_is_quoted(text) ? text : cell;
    if (part->mode == KEY_NUMBER && parse_number(parsed, &part->type, &number))
        return put_number(to, &number);
    if (part->mode == KEY_DATE && date_parse(parsed, &part->type, &date))
        return put_date(to, &date);
    return put_text(to, KEY_TAG_TEXT, text, part->mode == KEY_NATURAL, part->ignore_case);
}

char *key_encode(char *to, const struct key_part *part, struct span cell)
{
    char *end = put_value(to, part, cell);
    if (!end) {
        *to = (char)(part->nulls_first ? KEY_TAG_NULL_FIRST : KEY_TAG_NULL_LAST);
        return to + 1;
    }
    if (part->descending)
        turn_bytes(to, end);
    return end;
}
