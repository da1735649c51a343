/* A number below 10^18 is its whole part as key_put_whole writes it, and then any fraction: two bytes that fall with
 * the leading zeros of a number below 1, its other digits, and a 0. A greater one is KEY_TAG_HUGE, two bytes for the
 * place of its point, its digits and a 0. A negative number is its magnitude with every bit turned. A string ends with
 * a 0, and has its own 0s and 1s escaped. */
#include "engine/derive/keycode.h"

#include <stdio.h>
#include <stdlib.h>

#include "engine/codec/json_string.h"
#include "engine/derive/json_text.h"

#define MOST_PLACES 30000 /* between the point and the first digit that is not 0 */
#define MOST_ZEROS 20     /* that are printed in place of an exponent */

static char digit_at(const struct number *number, int64_t place)
{
    size_t at = (size_t)place;
    if (at < number->whole.size)
        return number->whole.data[at];
    at -= number->whole.size;
    return at < number->fraction.size ? number->fraction.data[at] : '0';
}

static char *put_digits(char *to, uint64_t scale, const struct number *number, int64_t first, int64_t end)
{
    to = key_put_bytes(to, scale, 2);
    for (; first < end; first++)
        *to++ = digit_at(number, first);
    *to = 0;
    return to + 1;
}

/* Its digits from `first` to `end` neither start nor end with 0, and its point stands before digit `point`. */
static char *put_magnitude(char *to, const struct number *number, int64_t first, int64_t end, int64_t point)
{
    if (point - first > KEY_WHOLE_DIGITS) {
        *to = (char)KEY_TAG_HUGE;
        return put_digits(to + 1, (uint64_t)(point - first), number, first, end);
    }
    uint64_t whole = 0;
    for (; first < point; first++)
        whole = whole * 10 + (uint64_t)(digit_at(number, first) - '0');
    to = key_put_whole(to, whole, first < end, 0);
    if (first >= end)
        return to;
    /* After a whole part, zeros are kept as digits: they were written out, and may be any number. */
    return put_digits(to, (uint64_t)(UINT16_MAX - (first - point)), number, first, end);
}

static char *put_number(char *to, struct span text, struct error *err)
{
    struct number number = {};
    bool read = number_read(text, '.', &number);
    int64_t first = 0, end = (int64_t)(number.whole.size + number.fraction.size), point = end + number.exponent;
    while (first < end && digit_at(&number, first) == '0')
        first++;
    while (first < end && digit_at(&number, end - 1) == '0')
        end--;
    if (read && first == end)
        return key_put_whole(to, 0, false, 0);
    if (!read || llabs(point - first) > MOST_PLACES) {
        error_format(err, EBADMSG, "the number %.*s is too large or too small for a key", SPAN_ARGS(text));
        return nullptr;
    }
    char *after = put_magnitude(to, &number, first, end, point);
    for (; number.negative && to < after; to++)
        *to = (char)~*to;
    return after;
}

char *keycode_put_string(char *to, struct span text)
{
    *to++ = KEYCODE_STRING;
    for (size_t i = 0; i < text.size; i++) {
        char byte = text.data[i];
        if (unlikely((uint8_t)byte < 2)) {
            *to++ = 1;
            byte++;
        }
        *to++ = byte;
    }
    *to = 0;
    return to + 1;
}

/* `text` is what stands between the quotes. */
static char *put_json_string(char *to, struct span text, bool escapes, struct error *err)
{
    if (likely(!escapes)) {
        *to = KEYCODE_STRING;
        to = copy_over(to + 1, text.data, text.size);
        *to = 0;
        return to + 1;
    }
    /* A code is no longer than the text that it stands for, so this room is beyond it. */
    char *plain = to + text.size + 2, *end = json_string_unescape(plain, text);
    if (!end)
        error_format(err, EBADMSG, "a string in a key has half of a surrogate pair");
    return end ? keycode_put_string(to, (struct span){plain, (size_t)(end - plain)}) : nullptr;
}

char *keycode_put_any(char *to, struct span json, struct error *err)
{
    for (const char *at = json.data, *end = at + json.size, *next; to && at < end; at = next) {
        bool escapes = false;
        next = at + 1;
        if (*at == '"') {
            next = json_text_skip_string(at, &escapes);
            to = put_json_string(to, (struct span){at + 1, (size_t)(next - at) - 2}, escapes, err);
        } else if (*at == '[' || *at == ']') {
            *to++ = *at == '[' ? KEYCODE_ARRAY : KEYCODE_END;
        } else if (*at == '{') {
            error_format(err, EBADMSG, "an object cannot be part of a key");
            return nullptr;
        } else if (*at >= 'a') {
            *to++ = *at == 'n' ? KEYCODE_NULL : *at == 't' ? KEYCODE_TRUE : KEYCODE_FALSE;
            next = at + 4 + (*at == 'f');
        } else if (*at > ',') {
            next = json_text_skip_word(at, end);
            struct span number = {at, (size_t)(next - at)};
            to = json_text_is_integer(number) ? key_put_integer(to, integer_parse_plain(number), 0)
                                              : put_number(to, number, err);
        }
    }
    return to;
}

/* The pieces of a number's code, with its bits turned back. */
struct numeral {
    uint8_t turn;
    bool huge;
    uint64_t whole, scale;
    struct span digits; /* still turned; empty for a whole number that is not huge */
};

static uint64_t take_bytes(const char **at, unsigned size, uint8_t turn)
{
    uint64_t value = 0;
    for (; size; size--)
        value = value << 8 | (uint8_t)(*(*at)++ ^ turn);
    return value;
}

static const char *read_numeral(const char *at, struct numeral *out)
{
    *out = (struct numeral){.turn = (uint8_t)*at < KEY_TAG_NUMBER ? UINT8_MAX : 0};
    unsigned tag = (unsigned)take_bytes(&at, 1, out->turn);
    if (!(out->huge = tag == KEY_TAG_HUGE)) {
        uint64_t value = take_bytes(&at, tag - KEY_TAG_NUMBER, out->turn);
        out->whole = value / 2;
        if (!(value & 1))
            return at;
    }
    out->scale = take_bytes(&at, 2, out->turn);
    const char *end = rawmemchr(at, out->turn);
    out->digits = (struct span){at, (size_t)(end - at)};
    return end + 1;
}

static bool is_number(char tag)
{
    return (uint8_t)tag > (uint8_t)KEYCODE_TRUE && (uint8_t)tag < (uint8_t)KEYCODE_STRING;
}

const char *keycode_skip_any(const char *code)
{
    size_t depth = 0;
    do {
        depth += (size_t)(*code == KEYCODE_ARRAY) - (size_t)(*code == KEYCODE_END);
        if (*code == KEYCODE_STRING)
            code += strlen(code) + 1;
        else
            code = is_number(*code) ? read_numeral(code, &(struct numeral){}) : code + 1;
    } while (depth);
    return code;
}

/* The digits, with a point before number `point` if there is such a digit. */
static char *print_digits(char *to, const struct numeral *numeral, size_t point)
{
    for (size_t i = 0; i < numeral->digits.size; i++) {
        if (i == point)
            *to++ = '.';
        *to++ = (char)(numeral->digits.data[i] ^ numeral->turn);
    }
    return to;
}

static char *print_zeros(char *to, size_t count)
{
    return (char *)memset(to, '0', count) + count;
}

static char *print_scientific(char *to, const struct numeral *numeral, int64_t exponent)
{
    to = print_digits(to, numeral, 1);
    *to = 'e';
    return integer_print(to + 1, exponent);
}

static char *print_numeral(char *to, const struct numeral *numeral)
{
    *to = '-';
    to += numeral->turn != 0;
    if (numeral->huge) {
        size_t zeros = numeral->scale - MIN(numeral->scale, numeral->digits.size);
        return zeros > MOST_ZEROS ? print_scientific(to, numeral, (int64_t)numeral->scale - 1)
                                  : print_zeros(print_digits(to, numeral, numeral->scale), zeros);
    }
    size_t zeros = UINT16_MAX - numeral->scale;
    if (numeral->digits.size && !numeral->whole && zeros > MOST_ZEROS)
        return print_scientific(to, numeral, -(int64_t)zeros - 1);
    to = integer_print(to, (int64_t)numeral->whole);
    if (!numeral->digits.size)
        return to;
    *to = '.';
    return print_digits(print_zeros(to + 1, zeros), numeral, SIZE_MAX);
}

/* Moves *code past the string. */
static char *print_string(char *to, const char **code)
{
    const char *at = *code + 1;
    *to++ = '"';
    for (; *at; at++) {
        char byte = *at == 1 ? (char)(*++at - 1) : *at, escaped[JSON_STRING_BOUND(1)];
        if (likely((uint8_t)byte >= ' ' && byte != '"' && byte != '\\'))
            *to++ = byte;
        else
            to = mempcpy(to, escaped + 1, (size_t)(json_string_put(escaped, (struct span){&byte, 1}) - escaped) - 2);
    }
    *code = at + 1;
    *to = '"';
    return to + 1;
}

char *keycode_print(char *to, struct span code)
{
    bool opened = true;
    for (const char *at = code.data, *end = at + code.size; at < end;) {
        char tag = *at;
        *to = ',';
        to += !opened && tag != KEYCODE_END;
        opened = tag == KEYCODE_ARRAY;
        if (is_number(tag)) {
            struct numeral numeral;
            at = read_numeral(at, &numeral);
            to = print_numeral(to, &numeral);
        } else if (tag == KEYCODE_STRING) {
            to = print_string(to, &at);
        } else if (opened || tag == KEYCODE_END) {
            *to++ = opened ? '[' : ']';
            at++;
        } else {
            to = stpcpy(to, tag == KEYCODE_NULL ? "null" : tag == KEYCODE_TRUE ? "true" : "false");
            at++;
        }
    }
    return to;
}

ssize_t keycode_elements(struct span code, struct span *first, struct span *last)
{
    if (code.data[0] != KEYCODE_ARRAY)
        return -1;
    ssize_t count = 0;
    for (const char *at = code.data + 1; *at != KEYCODE_END; at += last->size) {
        *last = (struct span){at, (size_t)(keycode_skip(at) - at)};
        if (!count++)
            *first = *last;
    }
    return count;
}

const char *keycode_show(struct span code, char text[KEYCODE_SHOWN])
{
    char *whole = malloc(KEYCODE_TEXT_BOUND(code.size));
    size_t size = whole ? (size_t)(keycode_print(whole, code) - whole) : 0, shown = MIN(size, KEYCODE_SHOWN - 4);
    while (shown < size && (whole[shown] & 0xc0) == 0x80)
        shown--;
    snprintf(text, KEYCODE_SHOWN, "%.*s%s", (int)shown, whole ? whole : "", shown < size || !whole ? "..." : "");
    free(whole);
    return text;
}
