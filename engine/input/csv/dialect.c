/* Reading one record, value by value. Beyond RFC 4180 it takes what people really write, wherever that has only one
 * likely meaning: any of the three line ends, a quote inside an unquoted value, spaces after a closing quote, and a
 * quoted value on one line whose inner quotes were not doubled. */
#include "engine/input/csv/dialect.h"

struct parser {
    const struct dialect *dialect;
    const char *at, *end;
    bool ends;
    char *to;
    char *cell;  /* where the cell being written starts */
    bool quoted; /* it has needed quotes */
    struct record *record;
};

static bool is_line_end(char byte)
{
    return byte == '\n' || byte == '\r';
}

static bool is_space(char byte)
{
    return byte == ' ' || byte == '\t';
}

static bool has_prefix(const char *at, const char *end, struct span prefix)
{
    return (size_t)(end - at) >= prefix.size && *at == prefix.data[0] &&
           (prefix.size == 1 || memcmp(at, prefix.data, prefix.size) == 0);
}

static bool ends_line(const struct parser *parser, const char *at)
{
    return at == parser->end || is_line_end(*at);
}

ALWAYS_INLINE bool ends_value(const struct parser *parser, const char *at)
{
    const struct dialect *dialect = parser->dialect;
    if (ends_line(parser, at))
        return true;
    return dialect->split == SPLIT_WHITESPACE ? is_space(*at) : has_prefix(at, parser->end, dialect->delimiter);
}

static const char *line_end(const struct parser *parser, const char *at)
{
    const uint64_t ones = 0x0101010101010101;
    while (parser->end - at >= 8 && !((load64(at) - ones * ('\r' + 1)) & ~load64(at) & ones * 0x80))
        at += 8; /* none of these is CR or less */
    while (!ends_line(parser, at))
        at++;
    return at;
}

static void start_cell(struct parser *parser)
{
    parser->to = parser->cell;
    parser->quoted = false;
}

ALWAYS_INLINE void put(struct parser *parser, char byte)
{
    if (unlikely(byte == ',' || byte == '"' || is_line_end(byte))) {
        if (!parser->quoted) {
            memmove(parser->cell + 1, parser->cell, (size_t)(parser->to++ - parser->cell));
            *parser->cell = '"';
            parser->quoted = true;
        }
        if (byte == '"')
            *parser->to++ = '"';
    }
    *parser->to++ = byte;
}

static void put_all(struct parser *parser, const char *from, const char *end)
{
    while (from < end)
        put(parser, *from++);
}

static void end_cell(struct parser *parser)
{
    struct record *record = parser->record;
    if (parser->quoted)
        *parser->to++ = '"';
    *parser->to++ = ',';
    record->count++;
    if (parser->to - parser->cell > 1) {
        record->filled = record->count;
        record->filled_end = parser->to;
    }
    parser->cell = parser->to;
    parser->quoted = false;
}

/* An escape makes the next character plain. Backslashes also spell line ends and tabs, as databases dump them, and
 * \N stays as it is for the sake of null markers. */
static const char *put_escaped(struct parser *parser, const char *at)
{
    char byte = at[1];
    if (*at == '\\' && byte == 'N')
        put(parser, '\\');
    else if (*at == '\\' && (byte == 'n' || byte == 'r' || byte == 't'))
        byte = (char)(byte == 'n' ? '\n' : byte == 'r' ? '\r' : '\t');
    parser->record->lines += at[1] == '\n';
    put(parser, byte);
    return at + 2;
}

static bool is_escape(const struct parser *parser, const char *at)
{
    return parser->dialect->escape && *at == parser->dialect->escape && at + 1 < parser->end;
}

/* Copies bytes, sixteen at a time, up to the first that is `stop` or may need more than copying. */
ALWAYS_INLINE const char *put_ordinary(struct parser *parser, const char *at, char stop)
{
    typedef char sixteen __attribute__((vector_size(16)));
    typedef uint64_t halves __attribute__((vector_size(16)));
    for (size_t count = 16; count == 16;) {
        sixteen bytes;
        memcpy(&bytes, at, 16);
        memcpy(parser->to, &bytes, 16);
        halves found = (halves)((bytes == ',') | (bytes == '"') | (bytes == '\n') | (bytes == '\r') | (bytes == stop) |
                                (bytes == parser->dialect->escape));
        size_t low = found[0] ? (size_t)__builtin_ctzll(found[0]) / 8 : 8;
        size_t high = found[1] ? (size_t)__builtin_ctzll(found[1]) / 8 : 8;
        count = MIN(low + (high & -(low / 8)), (size_t)(parser->end - at));
        parser->to += count;
        at += count;
    }
    return at;
}

static void read_plain(struct parser *parser)
{
    const char *at = parser->at, *delimiter = parser->dialect->delimiter.data;
    while (!ends_value(parser, at = delimiter ? put_ordinary(parser, at, *delimiter) : at)) {
        if (unlikely(is_escape(parser, at)))
            at = put_escaped(parser, at);
        else
            put(parser, *at++);
    }
    parser->at = at;
}

static enum record_status refuse_quote(const char *problem, const char *hint, struct error *err)
{
    error_format(err, EINVAL, "%s", problem);
    error_hint(err, "%s", hint);
    return RECORD_BAD;
}

static enum record_status refuse_unclosed(struct error *err)
{
    return refuse_quote("a quote opens here and is not closed",
                        "if quotes are ordinary characters in this file, set \"quote\":\"\"", err);
}

/* A value that opens with a quote and has a lone one, `stray`, inside. It is taken as written, up to the next
 * delimiter. Its outer quotes go if they plainly enclose it: "5" nail" and "say "hi" now", but not "A" or "B". */
static enum record_status read_stray(struct parser *parser, const char *stray, struct error *err)
{
    const char *start = parser->at, *end = start;
    size_t quotes = 0;
    for (; !ends_value(parser, end); end++)
        quotes += *end == *start;
    if (stray[-1] == '\\')
        return refuse_quote("a quote inside a value has a backslash before it", "set \"escape\":\"\\\\\"", err);
    if (end < stray)
        return refuse_unclosed(err);
    bool enclosed = end[-1] == *start && (quotes % 2 || stray[-1] == ' ');
    start_cell(parser);
    put_all(parser, start + enclosed, end - enclosed);
    parser->at = end;
    return RECORD_ROW;
}

static enum record_status read_quoted(struct parser *parser, struct error *err)
{
    char quote = *parser->at;
    const char *at = parser->at + 1;
    for (;;) {
        at = put_ordinary(parser, at, quote);
        if (at == parser->end)
            return parser->ends ? refuse_unclosed(err) : RECORD_UNFINISHED;
        if (unlikely(is_escape(parser, at))) {
            at = put_escaped(parser, at);
            continue;
        }
        if (*at == quote && (at + 1 == parser->end || at[1] != quote))
            break;
        parser->record->lines += *at == '\n';
        put(parser, *at);
        at += *at == quote ? 2 : 1;
    }
    const char *after = at + 1;
    while (!ends_value(parser, after) && *after == ' ')
        after++;
    if (!ends_value(parser, after))
        return read_stray(parser, at, err);
    parser->at = after;
    return RECORD_ROW;
}

static void pass_spaces(struct parser *parser)
{
    while (parser->at < parser->end && is_space(*parser->at))
        parser->at++;
}

/* Passes what stands between two values. False if the record ends instead. */
static bool pass_separator(struct parser *parser)
{
    if (parser->dialect->split == SPLIT_WHITESPACE) {
        pass_spaces(parser);
        return !ends_line(parser, parser->at);
    }
    if (ends_line(parser, parser->at))
        return false;
    parser->at += parser->dialect->delimiter.size;
    if (!ends_line(parser, parser->at)) {
        bool spaced = *parser->at == ' ';
        parser->record->spaced += spaced;
        parser->record->bare += !spaced && *parser->at != parser->dialect->quote;
        while (parser->dialect->padded && parser->at < parser->end && *parser->at == ' ')
            parser->at++;
    }
    return true;
}

static enum record_status read_separated(struct parser *parser, struct error *err)
{
    char quote = parser->dialect->quote;
    if (parser->dialect->split == SPLIT_WHITESPACE)
        pass_spaces(parser);
    /* A row of nulls is written with a quote first, to tell it from an empty line. */
    bool starts_quoted = quote && parser->at < parser->end && *parser->at == quote;
    do {
        enum record_status status = RECORD_ROW;
        if (quote && parser->at < parser->end && *parser->at == quote)
            status = read_quoted(parser, err);
        else
            read_plain(parser);
        if (status != RECORD_ROW)
            return status;
        end_cell(parser);
    } while (pass_separator(parser));
    return parser->record->filled || starts_quoted ? RECORD_ROW : RECORD_BLANK;
}

static void put_trimmed(struct parser *parser, const char *from, const char *end)
{
    while (from < end && is_space(*from))
        from++;
    while (from < end && is_space(end[-1]))
        end--;
    const char *text_end = parser->end;
    parser->end = end;
    put_all(parser, put_ordinary(parser, from, '"'), end);
    parser->end = text_end;
    end_cell(parser);
}

static const char *pass_characters(const char *at, const char *end, json_int_t count)
{
    size_t size = MIN((size_t)count, (size_t)(end - at));
    uint64_t bits = 0;
    for (size_t i = 0; i <= size; i += 8) /* it may look too far, which only sends it the slow way */
        bits |= load64(at + i);
    if (!(bits & 0x8080808080808080))
        return at + size;
    for (; count && at < end; count--)
        for (at++; at < end && (*at & 0xc0) == 0x80;)
            at++;
    return at;
}

/* What is left after the last width is one more value, and so a fault unless it is blank. */
static void read_widths(struct parser *parser)
{
    const json_t *widths = parser->dialect->widths;
    const char *at = parser->at, *end = line_end(parser, at);
    for (size_t i = 0; i < json_array_size(widths) && at < end; i++) {
        const char *start = at;
        at = pass_characters(at, end, json_integer_value(json_array_get(widths, i)));
        put_trimmed(parser, start, at);
    }
    if (at < end)
        put_trimmed(parser, at, end);
    parser->at = end;
}

static void read_line(struct parser *parser)
{
    const char *end = line_end(parser, parser->at);
    if (end > parser->at)
        parser->to = cell_encode(parser->to, (struct span){parser->at, (size_t)(end - parser->at)});
    end_cell(parser);
    parser->at = end;
}

static enum record_status read_values(struct parser *parser, struct error *err)
{
    const struct dialect *dialect = parser->dialect;
    if (dialect->comment.size && has_prefix(parser->at, parser->end, dialect->comment))
        return RECORD_COMMENT;
    if (dialect->split == SPLIT_WIDTHS)
        read_widths(parser);
    else if (dialect->split == SPLIT_NONE)
        read_line(parser);
    else
        return read_separated(parser, err);
    return parser->record->filled ? RECORD_ROW : RECORD_BLANK;
}

size_t dialect_bound(const struct dialect *dialect, size_t size)
{
    return (dialect->split == SPLIT_WIDTHS ? 5 : 3) * size + 8;
}

enum record_status dialect_read(const struct dialect *dialect, struct span text, bool ends, char *to,
                                struct record *record, struct error *err)
{
    *record = (struct record){.lines = 1, .filled_end = to};
    struct parser parser = {dialect, text.data, text.data + text.size, ends, to, to, false, record};
    enum record_status status = read_values(&parser, err);
    if (status == RECORD_BAD || status == RECORD_COMMENT) {
        parser.at = line_end(&parser, text.data);
        record->lines = 1;
    }
    record->has_line_end = parser.at < parser.end;
    if (status == RECORD_UNFINISHED || (!record->has_line_end && !ends))
        return RECORD_UNFINISHED;
    record->text = (struct span){text.data, (size_t)(parser.at - text.data)};
    bool crlf = parser.end - parser.at >= 2 && parser.at[0] == '\r' && parser.at[1] == '\n';
    record->next = parser.at + record->has_line_end + crlf;
    return status;
}
