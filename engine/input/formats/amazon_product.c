/* Every line is checked whichever table is read, so that the four tables of a file all fail or all agree. */
#include "engine/input/formats/amazon_product.h"

#include "engine/value/date.h"
#include "engine/value/number.h"

#define MOST_DIGITS 18

/* Each step of the grammar returns false to stop the product, and has then filled *err. */
struct parser {
    struct amazon_lines *lines;
    enum amazon_table table;
    struct batch *batch;
    struct error *err;
    bool broken;          /* it was not the text that failed */
    const char *at, *end; /* what is left of the line */
    struct span asin;
};

bool amazon_next_line(struct amazon_lines *lines)
{
    if (lines->next == lines->end)
        return false;
    const char *start = lines->next, *feed = memchr(start, '\n', (size_t)(lines->end - start));
    const char *end = feed ? feed : lines->end;
    lines->next = feed ? feed + 1 : end;
    lines->line = (struct span){start, (size_t)(end - start) - (end > start && end[-1] == '\r')};
    lines->count++;
    return true;
}

ALWAYS_INLINE bool is_space(char byte)
{
    return byte == ' ' || byte == '\t';
}

ALWAYS_INLINE bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

ALWAYS_INLINE void skip_spaces(struct parser *parser)
{
    const char *at = parser->at;
    while (at < parser->end && is_space(*at))
        at++;
    parser->at = at;
}

ALWAYS_INLINE bool accept(struct parser *parser, const char *label)
{
    size_t size = strlen(label);
    skip_spaces(parser);
    if ((size_t)(parser->end - parser->at) < size || memcmp(parser->at, label, size) != 0)
        return false;
    parser->at += size;
    return true;
}

bool amazon_line_is(struct span line, const char *label)
{
    struct parser parser = {.at = line.data, .end = line.data + line.size};
    return accept(&parser, label) && (label[0] || parser.at == parser.end);
}

static bool expected(struct parser *parser, const char *what)
{
    struct span rest = {parser->at, (size_t)(parser->end - parser->at)};
    if (rest.size)
        error_format(parser->err, EINVAL, "expected %s but found '%.*s'", what, SPAN_ARGS(rest));
    else
        error_format(parser->err, EINVAL, "expected %s but the line ends", what);
    return false;
}

ALWAYS_INLINE bool label(struct parser *parser, const char *name)
{
    return accept(parser, name) || expected(parser, name);
}

ALWAYS_INLINE bool line_end(struct parser *parser)
{
    skip_spaces(parser);
    return parser->at == parser->end || expected(parser, "the end of the line");
}

static void start_line(struct parser *parser)
{
    parser->at = parser->lines->line.data;
    parser->end = parser->at + parser->lines->line.size;
}

static bool next_line(struct parser *parser)
{
    if (!amazon_next_line(parser->lines)) {
        error_format(parser->err, EINVAL, "the product is cut off");
        return false;
    }
    start_line(parser);
    return true;
}

ALWAYS_INLINE bool word(struct parser *parser, struct span *out)
{
    skip_spaces(parser);
    const char *start = parser->at, *at = start;
    while (at < parser->end && !is_space(*at))
        at++;
    *out = (struct span){start, (size_t)(at - start)};
    parser->at = at;
    return out->size || expected(parser, "an id");
}

/* The rest of the line; null if there is none. */
static bool rest_of_line(struct parser *parser, struct span *out)
{
    skip_spaces(parser);
    *out = (struct span){parser->at < parser->end ? parser->at : nullptr, (size_t)(parser->end - parser->at)};
    return true;
}

/* Digits, given without their leading zeros. */
ALWAYS_INLINE bool digits(struct parser *parser, struct span *out)
{
    skip_spaces(parser);
    const char *start = parser->at, *at = start;
    while (at < parser->end && is_digit(*at))
        at++;
    while (at - start > 1 && *start == '0')
        start++;
    *out = (struct span){start, (size_t)(at - start)};
    if (!out->size || out->size > MOST_DIGITS)
        return expected(parser, "a number");
    parser->at = at;
    return true;
}

ALWAYS_INLINE bool count(struct parser *parser, int64_t *out)
{
    struct span text;
    if (!digits(parser, &text))
        return false;
    *out = integer_parse_plain(text);
    return true;
}

/* `text` holds 20 bytes. */
static bool signed_integer(struct parser *parser, char *text, struct span *out)
{
    bool negative = accept(parser, "-");
    int64_t value;
    if (!count(parser, &value))
        return false;
    *out = (struct span){text, (size_t)(integer_print(text, negative ? -value : value) - text)};
    return true;
}

static bool decimal(struct parser *parser, struct span *out)
{
    if (!digits(parser, out))
        return false;
    if (parser->end - parser->at > 1 && parser->at[0] == '.' && is_digit(parser->at[1]))
        for (parser->at++; parser->at < parser->end && is_digit(*parser->at);)
            parser->at++;
    out->size = (size_t)(parser->at - out->data);
    return true;
}

/* Y-M-D, written to `text` as its 10 bytes in ISO form. */
static bool date(struct parser *parser, char *text)
{
    skip_spaces(parser);
    const char *start = parser->at;
    int64_t year, month, day;
    if (count(parser, &year) && accept(parser, "-") && count(parser, &month) && accept(parser, "-") &&
        count(parser, &day) && year <= 9999 && month <= 12 && day <= 31) {
        char *to = two_digits_print(two_digits_print(text, (unsigned)year / 100), (unsigned)year % 100);
        *to++ = '-';
        to = two_digits_print(to, (unsigned)month);
        *to++ = '-';
        two_digits_print(to, (unsigned)day);
        static const struct type iso = {.kind = TYPE_DATE};
        if (year && month && day && (day <= 28 || date_parse((struct span){text, 10}, &iso, &(struct date){})))
            return true;
    }
    parser->at = start;
    return expected(parser, "the date of a review");
}

ALWAYS_INLINE bool add_row(struct parser *parser, enum amazon_table table, uint64_t line, const struct span *values)
{
    if (table == parser->table)
        parser->broken = batch_place_row(parser->batch, line - 1, parser->err) < 0 ||
                         chunk_add_row(parser->batch->chunk, values, parser->err) < 0;
    return !parser->broken;
}

static bool similar_line(struct parser *parser)
{
    int64_t left;
    if (!next_line(parser) || !label(parser, "similar:") || !count(parser, &left))
        return false;
    for (struct span row[2] = {parser->asin}; left; left--)
        if (!word(parser, &row[1]) || !add_row(parser, AMAZON_SIMILAR, parser->lines->count, row))
            return false;
    return line_end(parser);
}

/* A step is |name[code], and ends at the first bracketed number that has a bar or nothing after it. */
static bool category_step(struct parser *parser)
{
    if (!label(parser, "|"))
        return false;
    const char *name = parser->at;
    for (const char *close = name; (close = memchr(close, ']', (size_t)(parser->end - close))); close++) {
        const char *code = close;
        while (is_digit(code[-1]))
            code--;
        if (code == close || code[-1] != '[' || (close + 1 < parser->end && close[1] != '|'))
            continue;
        struct span row[] = {{code - 1 > name ? name : nullptr, (size_t)(code - 1 - name)}, {}, parser->asin};
        parser->at = code;
        return digits(parser, &row[1]) && label(parser, "]") &&
               add_row(parser, AMAZON_CATEGORY, parser->lines->count, row);
    }
    return expected(parser, "a category, as name[code],");
}

static bool category_lines(struct parser *parser)
{
    int64_t left;
    if (!next_line(parser) || !label(parser, "categories:") || !count(parser, &left) || !line_end(parser))
        return false;
    for (; left; left--) {
        if (!next_line(parser))
            return false;
        while (parser->end > parser->at && is_space(parser->end[-1]))
            parser->end--;
        do {
            if (!category_step(parser))
                return false;
        } while (parser->at < parser->end);
    }
    return true;
}

static bool review_line(struct parser *parser)
{
    char day[10];
    struct span row[] = {{}, parser->asin, {}, {}, {}, {day, sizeof day}};
    return next_line(parser) && date(parser, day) && label(parser, "cutomer:") && word(parser, &row[0]) &&
           label(parser, "rating:") && digits(parser, &row[2]) && label(parser, "votes:") && digits(parser, &row[3]) &&
           label(parser, "helpful:") && digits(parser, &row[4]) && line_end(parser) &&
           add_row(parser, AMAZON_REVIEW, parser->lines->count, row);
}

static bool review_lines(struct parser *parser, struct span *average, struct span *downloaded)
{
    struct span total;
    if (!next_line(parser) || !label(parser, "reviews:") || !label(parser, "total:") || !digits(parser, &total) ||
        !label(parser, "downloaded:") || !digits(parser, downloaded) || !label(parser, "avg") ||
        !label(parser, "rating:") || !decimal(parser, average) || !line_end(parser))
        return false;
    for (int64_t left = integer_parse_plain(*downloaded); left; left--)
        if (!review_line(parser))
            return false;
    return true;
}

static bool product(struct parser *parser)
{
    enum { ID, ASIN, TITLE, GROUP, SALESRANK, AVERAGE_RATING, DOWNLOADED, COLUMNS };
    struct span row[COLUMNS] = {};
    char rank[20];
    uint64_t line = parser->lines->count;
    if (!label(parser, "Id:") || !digits(parser, &row[ID]) || !line_end(parser) || !next_line(parser) ||
        !label(parser, "ASIN:") || !word(parser, &parser->asin) || !line_end(parser) || !next_line(parser))
        return false;
    row[ASIN] = parser->asin;
    if (accept(parser, "discontinued"))
        return label(parser, "product") && line_end(parser) && add_row(parser, AMAZON_PRODUCT, line, row);
    return label(parser, "title:") && rest_of_line(parser, &row[TITLE]) && next_line(parser) &&
           label(parser, "group:") && rest_of_line(parser, &row[GROUP]) && next_line(parser) &&
           label(parser, "salesrank:") && signed_integer(parser, rank, &row[SALESRANK]) && line_end(parser) &&
           similar_line(parser) && category_lines(parser) &&
           review_lines(parser, &row[AVERAGE_RATING], &row[DOWNLOADED]) && add_row(parser, AMAZON_PRODUCT, line, row);
}

int amazon_read_product(struct amazon_lines *lines, enum amazon_table table, struct batch *batch, struct error *err)
{
    struct parser parser = {.lines = lines, .table = table, .batch = batch, .err = err};
    start_line(&parser);
    if (product(&parser))
        return 1;
    return parser.broken ? -1 : 0;
}
