#include "engine/remote/export/fit.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "engine/input/utf8.h"
#include "engine/value/date.h"
#include "engine/value/number.h"

#define DAY_SECONDS 86400
#define NANO_DIGITS 9

static char *refuse(const struct fitting *fitting, struct span cell, const char *why, struct error *err)
{
    error_set(err, ERANGE, "the column '%s' cannot take the value %.*s: %s", fitting->target->name, SPAN_ARGS(cell),
              why);
    return nullptr;
}

/* A number without its leading and trailing zeros: 0.DIGITS × 10^point. */
struct significand {
    char digits[DBL_DECIMAL_DIG]; /* the first ones */
    int64_t count, point;
};

static struct significand significand_of(const struct number *number)
{
    struct significand out = {};
    int64_t seen = 0;
    for (int part = 0; part < 2; part++) {
        struct span text = part ? number->fraction : number->whole;
        for (size_t i = 0; i < text.size; i++) {
            char digit = text.data[i];
            if (digit < '0' || digit > '9' || (digit == '0' && !seen))
                continue;
            if (seen < DBL_DECIMAL_DIG)
                out.digits[seen] = digit;
            seen++;
            out.count = digit == '0' ? out.count : seen;
        }
    }
    out.point = seen ? seen + number->exponent : 0;
    return out;
}

static bool reads_as(const char *text, const char *end, const struct significand *wanted)
{
    struct number number;
    if (!number_read((struct span){text, (size_t)(end - text)}, '.', &number))
        return false;
    struct significand found = significand_of(&number);
    return found.count == wanted->count && found.point == wanted->point &&
           memcmp(found.digits, wanted->digits, (size_t)wanted->count) == 0;
}

/* Whether the digits come back from binary floating point, printed either as briefly as can be or as many
 * as they are. */
static bool survives(const struct number *number, const struct significand *digits, bool single)
{
    if (digits->count <= (single ? FLT_DIG : DBL_DIG) &&
        llabs(digits->point) < (single ? FLT_MAX_10_EXP : DBL_MAX_10_EXP) - 1)
        return true;
    if (digits->count > DBL_DECIMAL_DIG)
        return false;
    char text[REAL_TEXT_MAX + MEMORY_SLACK];
    double value = number_to_double(number);
    if (single && fabs(value) > FLT_MAX * (1.0 + FLT_EPSILON / 4))
        return false;
    if (single)
        value = (float)fmax(fmin(value, FLT_MAX), -FLT_MAX);
    return reads_as(text, single ? float_print(text, (float)value) : double_print(text, value), digits) ||
           reads_as(text, text + snprintf(text, sizeof text, "%.*e", (int)digits->count - 1, value), digits);
}

static int32_t clamp_digits(int64_t count)
{
    return (int32_t)MIN(MAX(count, 0), INT32_MAX / 2);
}

static const char *number_fault(const struct number *number, const struct significand *digits,
                                const struct db_type *type)
{
    int64_t whole;
    if (digits->count && digits->count - digits->point > type->scale)
        return "its decimals would be rounded";
    if (type->kind == DB_DECIMAL && type->length != DB_UNLIMITED && digits->point > type->length - type->scale)
        return "it has too many digits";
    if (type->kind == DB_REAL || type->kind == DB_DOUBLE ||
        (type->kind == DB_AFFINITY && !number_to_integer(number, &whole)))
        return survives(number, digits, type->kind == DB_REAL) ? nullptr : "it would be rounded to floating point";
    return nullptr;
}

static int truth_of(struct span cell)
{
    if (cell.size == 1 && (cell.data[0] == '0' || cell.data[0] == '1'))
        return cell.data[0] - '0';
    if (cell.size == 4 && strncasecmp(cell.data, "true", 4) == 0)
        return 1;
    return cell.size == 5 && strncasecmp(cell.data, "false", 5) == 0 ? 0 : -1;
}

/* In a file's column of numbers or dates, what is neither is a marker of null. A typed source's NaN is a value. */
static char *pass_odd(char *to, struct span cell, const struct fitting *fitting, bool same_family,
                      struct profile *profile)
{
    if (same_family && !fitting->source->type.declared[0])
        return to;
    profile->odd = true;
    return copy_over(to, cell.data, cell.size);
}

static char *fit_number(char *to, struct span cell, const struct fitting *fitting, struct profile *profile,
                        struct error *err)
{
    const struct type *source = &fitting->source->type;
    const struct db_type *type = &fitting->target->type;
    bool integral = db_kind_family(type->kind) == TYPE_INTEGER;
    bool numeric = source->kind == TYPE_INTEGER || source->kind == TYPE_NUMBER;
    if (integral && source->kind == TYPE_INTEGER && source->plain)
        return copy_over(to, cell.data, cell.size);
    if (integral && !numeric && truth_of(cell) >= 0)
        return stpcpy(to, truth_of(cell) ? "1" : "0");
    struct number number;
    if (numeric ? !number_parse(cell, source, &number) : cell_is_quoted(cell) || !number_read(cell, '.', &number))
        return pass_odd(to, cell, fitting, numeric, profile);

    int64_t whole;
    if (integral && number_to_integer(&number, &whole))
        return integer_print(to, whole);
    struct significand digits = significand_of(&number);
    const char *fault = number_fault(&number, &digits, type);
    if (integral && digits.count > digits.point)
        fault = "its decimals would be rounded";
    else if (type->kind == DB_INTEGER)
        fault = "it is too large";
    if (fault)
        return refuse(fitting, cell, fault, err);
    profile->whole = MAX(profile->whole, clamp_digits(digits.point));
    profile->scale = MAX(profile->scale, clamp_digits(-number.exponent));
    if (fitting->is_new && !profile->beyond_double)
        profile->beyond_double = !survives(&number, &digits, false);
    return numeric && source->plain ? copy_over(to, cell.data, cell.size) : number_print(to, &number);
}

static int32_t second_decimals(uint32_t nanos)
{
    int32_t count = nanos ? NANO_DIGITS : 0;
    for (; nanos && nanos % 10 == 0; nanos /= 10)
        count--;
    return count;
}

static bool starts_as_iso(struct span cell)
{
    return cell.size >= strlen("YYYY-MM-DD") && isdigit((unsigned char)cell.data[0]) && cell.data[4] == '-';
}

static const char *date_fault(const struct date *date, const struct db_type *type)
{
    if (second_decimals(date->nanos) > type->scale)
        return "its seconds would be rounded";
    if (date->zone_minutes && (type->kind == DB_DATE || type->kind == DB_TIMESTAMP))
        return "its time zone would be dropped";
    return type->kind == DB_DATE && (date->seconds % DAY_SECONDS || date->nanos) ? "its time would be cut off"
                                                                                 : nullptr;
}

static char *fit_date(char *to, struct span cell, const struct fitting *fitting, struct profile *profile,
                      struct error *err)
{
    const struct type *source = &fitting->source->type;
    const struct notation *notation = fitting->notation;
    enum db_kind kind = fitting->target->type.kind;
    bool dated = source->kind == TYPE_DATE;
    if (dated && source->plain && kind == DB_DATE)
        return copy_over(to, cell.data, cell.size);
    struct date date;
    if ((!dated && !starts_as_iso(cell)) ||
        !date_parse(cell, dated ? source : &(struct type){.kind = TYPE_DATE}, &date)) {
        /* A server would read 03/04/2021 in whichever order it likes. */
        if (!dated && !notation->keeps_any_text && db_kind_family(db_type_parse(source->declared).kind) != TYPE_DATE)
            return refuse(fitting, cell, "it is not a date", err);
        return pass_odd(to, cell, fitting, dated, profile);
    }
    const char *fault = date_fault(&date, &fitting->target->type);
    if (fault)
        return refuse(fitting, cell, fault, err);
    profile->scale = MAX(profile->scale, second_decimals(date.nanos));
    date.fraction_digits = notation->second_digits ? notation->second_digits
                                                   : (uint8_t)MIN(date.fraction_digits, fitting->target->type.scale);
    if (kind != DB_ZONED || notation->zone_always) {
        date.has_time = kind != DB_DATE;
        date.has_zone = date.has_time && notation->zone_always;
        date.zone_minutes = (int16_t)(date.has_zone ? date.zone_minutes : 0);
    }
    return date_print(to, &date);
}

static char *base64_encode(char *to, struct span bytes)
{
    static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t i = 0; i < bytes.size; i += 3) {
        size_t count = MIN(bytes.size - i, 3);
        uint32_t group = 0;
        for (size_t k = 0; k < count; k++)
            group |= (uint32_t)(uint8_t)bytes.data[i + k] << (16 - 8 * k);
        for (size_t k = 0; k < 4; k++)
            *to++ = k <= count ? letters[group >> (18 - 6 * k) & 63] : '=';
    }
    return to;
}

static char *fit_bytes(char *to, struct span cell, enum bytes_spelling spelling)
{
    if (spelling == BYTES_RAW)
        return copy_over(to, cell.data, cell.size);
    struct span bytes = cell_decode(cell, (char *)cell.data);
    if (spelling == BYTES_BACKSLASH_HEX)
        to = stpcpy(to, "\\x");
    else if (!bytes.size)
        return cell_encode(to, bytes);
    return spelling == BYTES_BASE64 ? base64_encode(to, bytes) : hex_encode(to, bytes);
}

/* The bytes of a cell that are not its value's. */
static size_t cell_quoting(struct span cell)
{
    size_t quotes = 0;
    for (size_t i = 0; cell_is_quoted(cell) && i < cell.size; i++)
        quotes += cell.data[i] == '"';
    return quotes ? quotes / 2 + 1 : 0;
}

static size_t count_characters(struct span cell)
{
    size_t count = 0;
    for (size_t i = 0; i < cell.size; i++)
        count += (cell.data[i] & 0xc0) != 0x80;
    return count - cell_quoting(cell);
}

/* The most digits that follow any point in the text, less the zeros at their end. */
static int32_t most_decimals(struct span cell)
{
    const char *point = nullptr;
    int32_t count = 0;
    for (const char *at = cell.data; at < cell.data + cell.size; at++) {
        if (!isdigit((unsigned char)*at))
            point = *at == '.' ? at : nullptr;
        else if (point && *at != '0')
            count = MAX(count, (int32_t)(at - point));
    }
    return count;
}

static const char *text_fault(struct span cell, const struct fitting *fitting, struct profile *profile)
{
    const struct db_type *type = &fitting->target->type;
    if (unlikely(cell.size > (size_t)type->length) && count_characters(cell) > (size_t)type->length)
        return "it is too long, and would be cut";
    if (unlikely(type->loss == DB_TRIMS) && cell.data[cell.size - 1 - cell_is_quoted(cell)] == ' ')
        return "its trailing space would be cut";
    if (unlikely(fitting->source->type.flavor == FLAVOR_BINARY) && !utf8_valid(cell))
        return "it is not text";
    if (unlikely(type->kind == DB_TIME || type->scale != DB_UNLIMITED)) {
        int32_t decimals = most_decimals(cell);
        profile->scale = MAX(profile->scale, decimals);
        if (decimals > type->scale)
            return type->kind == DB_TEXT ? "its decimals would be rounded" : "its seconds would be rounded";
    }
    return fitting->notation->refuses_nul && memchr(cell.data, '\0', cell.size) ? "it holds a NUL byte" : nullptr;
}

static char *fit_value(char *to, struct span cell, const struct fitting *fitting, struct profile *profile,
                       struct error *err)
{
    static const char *const truths[2][2] = {{"0", "1"}, {"false", "true"}};
    const struct db_type *type = &fitting->target->type;
    enum type_kind family = db_kind_family(type->kind);
    if (family != TYPE_TEXT)
        return (family == TYPE_DATE ? fit_date : fit_number)(to, cell, fitting, profile, err);
    if (type->kind == DB_BINARY)
        return fit_bytes(to, cell, fitting->notation->bytes);
    if (type->kind == DB_BOOLEAN)
        return truth_of(cell) < 0 ? pass_odd(to, cell, fitting, false, profile)
                                  : stpcpy(to, truths[fitting->notation->boolean_words][truth_of(cell)]);
    if (unlikely(type->loss == DB_BLANKS) && span_equal(cell, span_of("\"\"")))
        return to;
    const char *fault = text_fault(cell, fitting, profile);
    return fault ? refuse(fitting, cell, fault, err) : copy_over(to, cell.data, cell.size);
}

ALWAYS_INLINE void note_length(struct profile *profile, struct span written)
{
    profile->has_null |= !written.size;
    if (written.size > profile->longest)
        profile->longest = MAX(profile->longest, written.size - cell_quoting(written));
}

char *fit_cell(char *to, struct span cell, const struct fitting *fitting, struct profile *profile, struct error *err)
{
    char *end = cell.size ? fit_value(to, cell, fitting, profile, err) : to;
    if (end)
        note_length(profile, (struct span){to, (size_t)(end - to)});
    return end;
}

ALWAYS_INLINE void note_plain_digits(struct profile *profile, struct span cell)
{
    size_t sign = cell.data[0] == '-', point = cell.size;
    while (point && cell.data[point - 1] != '.')
        point--;
    size_t whole = cell.data[sign] == '0' ? 0 : (point ? point - 1 : cell.size) - sign;
    profile->whole = MAX(profile->whole, (int32_t)whole);
    profile->scale = MAX(profile->scale, (int32_t)(point ? cell.size - point : 0));
}

static bool may_go_as_is(const struct type *source, const struct db_type *type)
{
    switch (type->kind) {
    case DB_TEXT:
        return type->loss == DB_EXACT && type->scale == DB_UNLIMITED && source->flavor != FLAVOR_BINARY;
    case DB_INTEGER:
        return source->plain && source->kind == TYPE_INTEGER;
    case DB_DECIMAL:
    case DB_DOUBLE:
    case DB_AFFINITY:
        return source->plain && (source->kind == TYPE_INTEGER || source->kind == TYPE_NUMBER);
    default:
        return source->plain && source->kind == TYPE_DATE && type->kind == DB_DATE;
    }
}

bool fit_column_as_is(const struct chunk *chunk, uint32_t column, const struct fitting *fitting,
                      struct profile *profile)
{
    const struct db_type *type = &fitting->target->type;
    if (!may_go_as_is(&fitting->source->type, type))
        return false;
    bool has_digits = db_kind_family(type->kind) == TYPE_NUMBER;
    struct profile found = {};
    for (uint32_t row = 0; row < chunk->rows; row++) {
        struct span cell = chunk_cell(chunk, row, column);
        note_length(&found, cell);
        if (has_digits && cell.size)
            note_plain_digits(&found, cell);
    }
    bool exact = type->kind == DB_DECIMAL && !fitting->is_new; /* a new column may yet become a double */
    bool fits = has_digits ? found.scale <= type->scale && (exact || found.whole + found.scale <= DBL_DIG) &&
                                 (type->length == DB_UNLIMITED || found.whole <= type->length - type->scale)
                           : found.longest <= (size_t)type->length;
    if (fits)
        profile_merge(profile, &found);
    return fits;
}

void profile_merge(struct profile *into, const struct profile *from)
{
    into->longest = MAX(into->longest, from->longest);
    into->whole = MAX(into->whole, from->whole);
    into->scale = MAX(into->scale, from->scale);
    into->beyond_double |= from->beyond_double;
    into->odd |= from->odd;
    into->has_null |= from->has_null;
}
