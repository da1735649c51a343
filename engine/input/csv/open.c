/* Opening a file of lines: its dialect, the lines to pass over, and its columns. A dataset's first part decides
 * whether there is a header. A later part is compared with it, and may lack the header or have other columns. */
#include <stdio.h>
#include <strings.h>

#include "engine/input/csv/csv.h"
#include "engine/input/csv/sniff.h"
#include "engine/input/names.h"
#include "engine/input/utf8.h"
#include "engine/value/judge.h"

#define SAMPLE_BYTES (16 * KIB)

/* Files that people take for tables, and that are none. */
static int refuse_binary(struct span head, struct error *err)
{
    static const struct {
        const char *magic, *kind;
    } kinds[] = {{"PK\x03\x04", "a zip archive or a spreadsheet"},
                 {"\xd0\xcf\x11\xe0", "a spreadsheet or another office document"},
                 {"PAR1\x15", "a Parquet file"},
                 {"%PDF-", "a PDF document"},
                 {"7z\xbc\xaf", "a 7z archive"},
                 {"x\x9c", "zlib data"},
                 {"\x02\x21\x4c\x18", "in lz4's legacy form"},
                 {"\x1f\x8b\x08", "compressed twice"},
                 {"<!doctype html", "a web page"},
                 {"<html>", "a web page"},
                 {"<html ", "a web page"},
                 {"<?xml ", "an XML document"},
                 {"version https://git-lfs.", "a Git LFS pointer"}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (head.size >= strlen(kinds[i].magic) &&
            strncasecmp(head.data, kinds[i].magic, strlen(kinds[i].magic)) == 0) {
            error_format(err, EINVAL, "the file is %s, which is not a format that can be read", kinds[i].kind);
            return error_hint(err, "save it as CSV, or set \"format\" to read it as text");
        }
    }
    size_t size = MIN(head.size, 64), zeros = 0;
    for (size_t i = 0; i < size; i++)
        zeros += !head.data[i];
    if (zeros < 2 || zeros * 4 < size)
        return 0;
    error_format(err, EILSEQ, "the file is binary, or UTF-16 with no byte-order mark");
    err->line = 1;
    return error_hint(err, "name its \"format\", or its \"encoding\", such as \"utf-16le\"");
}

/* Reads the line in which a spreadsheet names its delimiter, if the text starts with one. */
static int read_sep_line(struct cursor *cursor, struct span head, struct dialect *dialect, struct error *err)
{
    size_t quoted = head.size && head.data[0] == '"', end = 5 + 2 * quoted;
    if (head.size <= end || strncasecmp(head.data + quoted, "sep=", 4) != 0 || strchr("\r\n\"", head.data[4 + quoted]))
        return 0;
    while (end < head.size && head.data[end] == head.data[4 + quoted])
        end++;
    if (end < head.size && head.data[end] != '\r' && head.data[end] != '\n')
        return 0;
    if (!dialect->delimiter.size) {
        dialect->delimiter = (struct span){arena_copy(&cursor->arena, head.data + 4 + quoted, 1, err), 1};
        if (!dialect->delimiter.data)
            return -1;
    }
    return cursor->options->skip > 0 ? 0 : source_skip_lines(&cursor->source, 1, &cursor->line, err);
}

/* The dialect as far as the options give it; a delimiter that is still to be guessed is empty. */
static struct dialect given_dialect(const struct read_options *options, enum split split)
{
    struct dialect dialect = {.split = split, .widths = options->widths};
    if (options->comment)
        dialect.comment = span_of(options->comment);
    if (split != SPLIT_DELIMITER)
        return dialect;
    dialect.quote = options->quote;
    dialect.escape = options->escape;
    if (options->delimiter && strcmp(options->delimiter, "whitespace") == 0)
        dialect.split = SPLIT_WHITESPACE;
    else if (options->delimiter)
        dialect.delimiter = span_of(options->delimiter);
    return dialect;
}

static int sniff_dialect(const struct cursor *cursor, struct sniff *sniff, struct dialect given, struct error *err)
{
    const struct csv_file *first = cursor->first;
    if (given.split != SPLIT_DELIMITER || given.delimiter.size)
        return sniff_with(sniff, given, err);
    if (first) {
        if (sniff_with(sniff, first->dialect, err) < 0)
            return -1;
        uint32_t count = sample_usual_count(&sniff->sample, 0);
        bool divides_top = count < 2 || sniff->sample.rows[0].count > 1;
        if (divides_top && (count == first->columns.count || (count > 1 && !first->has_header)))
            return 0;
    }
    return sniff_delimiter(sniff, given, err);
}

/* Looks at more of the file until the sample has enough rows, which may be long or lie below many comments. */
static int take_sample(struct cursor *cursor, struct sniff *sniff, struct dialect given, struct error *err)
{
    for (size_t size = SAMPLE_BYTES;; size *= size < MIB ? 4 : 2) {
        if (source_peek(&cursor->source, size, &sniff->text, err) < 0)
            return -1;
        sniff->ends = cursor->source.drained;
        if (sniff->ends)
            sniff->text.size = source_footer_start(&cursor->source, sniff->text);
        if (sniff_dialect(cursor, sniff, given, err) < 0)
            return -1;
        uint32_t rows = sniff->sample.count;
        if (sniff->ends || rows >= 32 || (rows >= 2 && size >= MIB))
            return 0;
        struct error too_long;
        if (source_check_record(&cursor->source, size, rows ? &too_long : err) < 0) {
            err->line = 1;
            return rows ? 0 : -1;
        }
    }
}

/* Lists `count` columns under the names in a row of the sample, or under none if the sample is nullptr. */
static int name_columns(struct cursor *cursor, const struct sample *sample, uint32_t row, uint32_t count,
                        struct schema *out, struct error *err)
{
    if (names_check_count(count - (count > 1), err) < 0)
        return -1;
    *out = (struct schema){.columns = arena_array(&cursor->arena, struct column, count, err), .count = count};
    for (uint32_t i = 0; out->columns && i < count; i++) {
        struct span cell = sample ? sample_cell(sample, row, i) : span_of("");
        char *name = arena_alloc(&cursor->arena, cell.size + 16, err);
        if (!name)
            return -1;
        struct span value = cell_decode(cell, name);
        memmove(name, value.data, value.size);
        name[value.size] = 0;
        out->columns[i] = (struct column){.name = name, .unnamed = !name[strspn(name, " ")]};
        if (out->columns[i].unnamed)
            snprintf(name, 16, "c%u", i + 1);
    }
    return out->columns ? names_make_unique(out, &cursor->arena, err) : -1;
}

/* How many of the names in `columns` the first part's header has too. */
static int count_shared_names(const struct csv_file *first, const struct schema *columns, struct error *err)
{
    struct names names = {};
    int shared = names_index(&names, &first->columns, err);
    for (uint32_t i = 0; shared >= 0 && i < columns->count; i++)
        shared += !columns->columns[i].unnamed && names_find(&names, columns->columns[i].name) >= 0;
    names_release(&names);
    return shared;
}

/* For a later part of a dataset whose first has a header. Returns 1 or 0, or -1. */
static int repeats_header(struct cursor *cursor, const struct sniff *sniff, struct error *err)
{
    const struct csv_file *first = cursor->first;
    const struct sample_row *row = &sniff->sample.rows[sniff->titles];
    struct schema columns;
    int shared = name_columns(cursor, &sniff->sample, sniff->titles, row->count, &columns, err);
    if (shared < 0 || (shared = count_shared_names(first, &columns, err)) < 0)
        return -1;
    if ((uint32_t)shared * 2 > row->values)
        return 1;
    enum first_row reading = sample_judge_row(&sniff->sample, sniff->titles);
    if (reading == FIRST_ROW_DATA || shared)
        return reading != FIRST_ROW_DATA;
    if (reading != FIRST_ROW_TEXT)
        return reading == FIRST_ROW_NAMES;
    if (cursor->options->header == HEADER_YES || first->is_typed)
        return row->count > first->columns.count;
    error_format(err, EINVAL, "the first rows of the parts share no name, so it is unclear whether they are headers");
    err->line = row->line + 1;
    return error_hint(err, "set \"header\" to false, or to true if the first part has one");
}

/* Returns 1 if the table's first row is a header, or 0, or -1. */
static int find_header(struct cursor *cursor, struct sniff *sniff, struct error *err)
{
    struct csv_file *file = cursor->state;
    const struct csv_file *first = cursor->first;
    enum header_choice choice = cursor->options->header;
    if (choice == HEADER_NO || (first && !first->has_header) ||
        (choice == HEADER_GUESS && file->dialect.split == SPLIT_NONE))
        return 0;
    const struct sample_row *row = &sniff->sample.rows[sniff->titles];
    struct span line = {sniff->text.data + row->start, row->end - row->start};
    int found = 1;
    if (row->bad) {
        struct record record;
        dialect_read(&file->dialect, (struct span){line.data, sniff->text.size - row->start}, true,
                     sniff->sample.text.data, &record, err);
        found = -1;
    } else if (first) {
        found = repeats_header(cursor, sniff, err);
    } else {
        enum first_row reading = sample_judge_row(&sniff->sample, sniff->titles);
        file->is_typed = reading != FIRST_ROW_TEXT;
        found = choice == HEADER_YES || reading != FIRST_ROW_DATA;
    }
    if (found > 0 && !utf8_valid(line))
        found = utf8_refuse(err);
    if (found < 0)
        err->line = row->line + 1;
    if (found == 0 && first) /* rows above data that has lost its header are data too */
        sniff->titles = 0;
    return found;
}

/* The columns of a file that has no header, and follows no other. */
static uint32_t count_columns(const struct cursor *cursor, const struct sniff *sniff)
{
    const struct sample *sample = &sniff->sample;
    size_t named = json_array_size(cursor->options->columns);
    uint32_t count = MAX(sample->rows[sniff->titles].count, sample_usual_count(sample, sniff->titles));
    for (uint32_t row = sniff->titles; row < sample->count; row++)
        if (sample->rows[row].count <= named)
            count = MAX(count, sample->rows[row].count);
    return count;
}

static int find_columns(struct cursor *cursor, const struct sniff *sniff, struct error *err)
{
    struct csv_file *file = cursor->state;
    const struct csv_file *first = cursor->first;
    if (first && !file->has_header) {
        file->columns = first->columns;
        if (first->filled < 2 || sample_usual_count(&sniff->sample, 0) > 1 || sample_typed_percent(&sniff->sample, 0))
            return 0;
        error_format(err, EINVAL, "this part is lines of text, but the first is a table of %u columns", first->filled);
        return error_hint(err, "if it is no data, move it or start its name with _");
    }
    uint32_t count = file->has_header ? sniff->sample.rows[sniff->titles].count : count_columns(cursor, sniff);
    if (file->dialect.split == SPLIT_WIDTHS)
        count = (uint32_t)json_array_size(file->dialect.widths);
    return name_columns(cursor, file->has_header ? &sniff->sample : nullptr, sniff->titles, count, &file->columns, err);
}

/* Gives the cursor the file's columns, without the last ones while they have neither name nor values. One of those
 * comes back if a row has a value for it: it is then among the known columns. */
static void drop_spare_columns(struct cursor *cursor)
{
    struct csv_file *file = cursor->state;
    cursor->schema = file->columns;
    uint32_t kept = MAX(MAX(file->filled, 1), json_array_size(cursor->options->columns));
    while (cursor->schema.count > kept && file->dialect.split == SPLIT_DELIMITER) {
        const struct column *last = &cursor->schema.columns[cursor->schema.count - 1];
        if (!last->unnamed || schema_find(cursor->known, last->name) >= 0)
            break;
        cursor->schema.count--;
    }
}

/* Call once the cursor has its columns. */
static void find_header_tail(struct csv_file *file, uint32_t width)
{
    file->header_tail = file->tail_mask = 0;
    if (!file->header_text.size)
        return;
    struct span cells = file->header_cells;
    size_t size = cells.size + (width - file->named) + 1;
    for (size_t at = size - MIN(size, 8); at < size; at++) {
        uint8_t byte = at < cells.size ? cells.data[at] : at + 1 < size ? ',' : '\n';
        file->header_tail = file->header_tail >> 8 | (uint64_t)byte << 56;
        file->tail_mask = file->tail_mask >> 8 | (uint64_t)0xff << 56;
    }
}

/* Keeps the header's lines, and any that underlines them. */
static int keep_header(struct cursor *cursor, const struct sniff *sniff, struct error *err)
{
    struct csv_file *file = cursor->state;
    const struct csv_file *first = cursor->first;
    const struct sample_row *top = &sniff->sample.rows[sniff->titles];
    const char *after = sniff->text.data + top->end, *next_end = memchr(after, '\n', sniff->text.size - top->end);
    size_t size = top->end - top->start, underline = next_end ? (size_t)(next_end + 1 - after) : 0;
    underline = filler_is_underline((struct span){after, underline}) ? underline : 0;
    const char *line = arena_copy(&cursor->arena, after - size, size + underline, err);
    if (!line)
        return -1;
    file->header_line = (struct span){line, size + underline};
    file->header_lines = top->lines + (underline > 0);
    bool is_certain =
        first ? first->header_text.size > 0 : sample_judge_row(&sniff->sample, sniff->titles) == FIRST_ROW_NAMES;
    if (!is_certain || top->values < 2 || top->filled > cursor->schema.count)
        return 0;
    while (line[size - 1] == '\n' || line[size - 1] == '\r')
        size--;
    struct span start = sample_cell(&sniff->sample, sniff->titles, 0);
    struct span last = sample_cell(&sniff->sample, sniff->titles, top->filled - 1);
    file->header_text = (struct span){line, size};
    file->named = top->filled;
    file->header_cells.size = (size_t)(last.data + last.size - start.data);
    file->header_cells.data = arena_copy(&cursor->arena, start.data, file->header_cells.size, err);
    if (!file->header_cells.data)
        return -1;
    find_header_tail(file, cursor->schema.count);
    return 0;
}

/* Quotes are trusted where the option names them, or once they have held a line end that plainly ends no row. */
static bool doubts_quotes(const struct cursor *cursor, const struct sniff *sniff)
{
    const struct csv_file *file = cursor->state;
    struct span delimiter = file->dialect.delimiter;
    if (cursor->options->quote_given || delimiter.size != 1 || !strchr("\t\x01|", delimiter.data[0]) ||
        file->columns.count < 2)
        return false;
    for (const struct sample_row *row = sniff->sample.rows; row < sniff->sample.rows + sniff->sample.count; row++) {
        struct span record = {sniff->text.data + row->start, row->end - row->start};
        if (row->lines > 1 && !csv_lines_are_rows(&file->dialect, record, file->columns.count))
            return false;
    }
    return true;
}

/* The delimiter suggests a decimal mark, unless some column shows the other one. */
static char number_hint(const struct csv_file *file, const struct sample *sample, uint32_t first_row)
{
    char delimiter = (char)(file->dialect.delimiter.size == 1 ? file->dialect.delimiter.data[0] : 0);
    return (char)(sample_shows_decimal(sample, first_row, delimiter == ';' ? '.' : ',') ? JUDGE_MISLEADING : delimiter);
}

static int read_start(struct cursor *cursor, struct sniff *sniff, struct dialect given, struct error *err)
{
    struct csv_file *file = cursor->state;
    const struct sample *sample = &sniff->sample;
    if (take_sample(cursor, sniff, given, err) < 0)
        return -1;
    file->dialect = sample->dialect;
    if (!sample->count) {
        source_skip(&cursor->source, sniff->text.size);
        return 0;
    }
    int header = find_header(cursor, sniff, err);
    file->has_header = header > 0;
    if (header < 0 || find_columns(cursor, sniff, err) < 0)
        return -1;

    const struct sample_row *top = &sample->rows[sniff->titles], *end = sample->rows + sample->count;
    for (const struct sample_row *row = top; row < end; row++)
        if (row->filled <= file->columns.count)
            file->filled = MAX(file->filled, row->filled);
    drop_spare_columns(cursor);
    uint32_t first_row = sniff->titles + file->has_header;
    file->trailing = sample_usual_count(sample, first_row) == cursor->schema.count + 1;
    file->header_is_short = file->has_header && file->trailing && sample->rows[first_row].filled > file->columns.count;
    file->doubts_quotes = doubts_quotes(cursor, sniff);
    if (!cursor->first)
        cursor->delimiter = number_hint(file, sample, first_row);

    /* A first row of nulls is not in the sample, so with no title or header nothing is passed over. */
    uint64_t above = sniff->titles || file->has_header ? top->line : 0;
    file->skipped_lines = cursor->line + above;
    if (file->has_header && keep_header(cursor, sniff, err) < 0)
        return -1;
    cursor->line += above + file->header_lines;
    source_skip(&cursor->source, (above ? top->start : 0) + file->header_line.size);
    return 0;
}

/* Most parts start with the very line that the first did, and so need no sniffing. */
static bool follow_first(struct cursor *cursor, struct span head)
{
    const struct csv_file *first = cursor->first;
    struct span line = first ? first->header_line : (struct span){};
    if (!line.size || line.data[line.size - 1] != '\n' || head.size < line.size ||
        memcmp(head.data, line.data, line.size) != 0)
        return false;
    *(struct csv_file *)cursor->state = *first;
    drop_spare_columns(cursor);
    find_header_tail(cursor->state, cursor->schema.count);
    cursor->line += first->header_lines;
    source_skip(&cursor->source, line.size);
    return true;
}

int csv_open(struct cursor *cursor, enum split split, struct error *err)
{
    const struct read_options *options = cursor->options;
    const struct csv_file *first = cursor->first;
    struct source *source = &cursor->source;
    struct dialect given = given_dialect(options, split);
    struct span head;
    source->bare_returns = true;
    source->footer = (uint32_t)options->footer;
    if (source_peek(source, SAMPLE_BYTES, &head, err) < 0 || (!options->format && refuse_binary(head, err) < 0) ||
        (given.split == SPLIT_DELIMITER && read_sep_line(cursor, head, &given, err) < 0) ||
        source_skip_lines(source, (uint64_t)MAX(options->skip, 0), &cursor->line, err) < 0 ||
        source_peek(source, SAMPLE_BYTES, &head, err) < 0)
        return -1;
    if (follow_first(cursor, head))
        return 0;
    struct sniff sniff = {.find_titles = options->skip < 0 && options->header != HEADER_NO && split != SPLIT_NONE &&
                                         (!first || first->has_header || first->skipped_lines),
                          .file_name = source->part->name,
                          .sample.memory = &cursor->run->memory};
    int result = read_start(cursor, &sniff, given, err);
    sample_release(&sniff.sample);
    return result;
}
