/* Headers and titles are told from rows by the shapes of their values: a column whose values are numbers or dates
 * says whether the value above them is one of theirs. Only the first columns of a wide file are asked. */
#include "engine/input/csv/sample.h"

#include <stdlib.h>
#include <strings.h>

#include "engine/input/csv/filler.h"
#include "engine/value/date.h"
#include "engine/value/judge.h"
#include "engine/value/number.h"
#include "engine/value/spelling.h"

#define COLUMNS_ASKED 128
#define ROWS_ASKED 40
#define MOST_TITLES 60
#define MOST_CELLS (SCHEMA_MAX_COLUMNS + 1) /* a wider row is refused anyway */

enum shape { SHAPE_NULL, SHAPE_NUMBER, SHAPE_DATE, SHAPE_FIGURES, SHAPE_TEXT, SHAPE_COUNT };

/* Adds the record whose cells have just been written. `row` has its place. */
static int add_row(struct sample *sample, struct sample_row row, const struct record *record, struct error *err)
{
    if (buffer_reserve(&sample->cells, sample->memory, MIN(record->filled, MOST_CELLS) * sizeof(struct span), err) < 0)
        return -1;
    row.first_cell = sample->cells.size / sizeof(struct span);
    row.lines = record->lines;
    row.count = record->count;
    row.filled = record->filled;
    row.spaced = record->spaced;
    row.bare = record->bare;
    struct span *cells = (struct span *)sample->cells.data + row.first_cell;
    for (uint32_t i = 0; i < MIN(row.filled, MOST_CELLS); i++) {
        cells[i] = cell_at(sample->text.data + sample->text.size);
        sample->text.size += cells[i].size + 1;
        sample->cells.size += sizeof *cells;
        row.values += cells[i].size > 0;
    }
    sample->rows[sample->count++] = row;
    return 0;
}

int sample_read(struct sample *sample, const struct dialect *dialect, struct span text, bool ends, struct error *err)
{
    sample->dialect = *dialect;
    sample->count = 0;
    sample->text.size = sample->cells.size = 0;
    if (buffer_reserve(&sample->text, sample->memory, dialect_bound(dialect, text.size), err) < 0)
        return -1;
    for (struct sample_row row = {}; row.end < text.size && sample->count < SAMPLE_ROWS;) {
        char *to = sample->text.data + sample->text.size;
        struct record record;
        row.start = row.end;
        enum record_status status =
            dialect_read(dialect, (struct span){text.data + row.start, text.size - row.start}, ends, to, &record, err);
        if (status == RECORD_UNFINISHED)
            break;
        row.end = (size_t)(record.next - text.data);
        row.bad = status == RECORD_BAD;
        if (row.bad)
            record = (struct record){.lines = 1, .count = 1};
        if (status == RECORD_ROW && sample->count && filler_is_underline(record.text))
            status = RECORD_COMMENT;
        bool counts = row.bad || (status == RECORD_ROW && record.filled && without_outer_spaces(record.text).size);
        if (counts && add_row(sample, row, &record, err) < 0)
            return -1;
        row.after_blank = !counts && (row.after_blank || status != RECORD_COMMENT);
        row.line += record.lines;
    }
    return 0;
}

void sample_release(struct sample *sample)
{
    buffer_release(&sample->text);
    buffer_release(&sample->cells);
}

struct span sample_cell(const struct sample *sample, uint32_t row, uint32_t column)
{
    if (column >= MIN(sample->rows[row].filled, MOST_CELLS))
        return span_of("");
    return ((const struct span *)sample->cells.data)[sample->rows[row].first_cell + column];
}

/* What people write where they have no value. */
static bool is_placeholder(struct span cell)
{
    static const char *const words[] = {"-", "--", "?", ".", "na", "n/a", "#n/a", "nan", "null", "none", "nil", "inf"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (cell.size == strlen(words[i]) && strncasecmp(cell.data, words[i], cell.size) == 0)
            return true;
    return judge_is_null_marker(cell);
}

static enum shape shape_of(struct span cell)
{
    cell = without_outer_spaces(cell);
    if (!cell.size || (cell.size <= 4 && is_placeholder(cell)))
        return SHAPE_NULL;
    bool digits = false, letters = false;
    for (size_t i = 0; i < cell.size && i < 64; i++) {
        digits |= is_digit(cell.data[i]);
        letters |= cell.data[i] & 0x80 || is_letter(cell.data[i]);
    }
    if (!digits)
        return SHAPE_TEXT;
    struct number number;
    struct date date;
    for (int other = 0; other < 2; other++) {
        if (number_parse(cell, &(struct type){.kind = TYPE_NUMBER, .decimal_comma = other}, &number))
            return SHAPE_NUMBER;
        if (date_parse(cell, &(struct type){.kind = TYPE_DATE, .day_first = other}, &date))
            return SHAPE_DATE;
    }
    return letters ? SHAPE_TEXT : SHAPE_FIGURES; /* times, prices, addresses, phone numbers */
}

/* The value of one to six digits, or -1. */
static int small_integer(struct span cell)
{
    int value = cell.size && cell.size <= 6 ? 0 : -1;
    for (size_t i = 0; i < cell.size && value >= 0; i++)
        value = is_digit(cell.data[i]) ? value * 10 + (cell.data[i] - '0') : -1;
    return value;
}

static bool is_year(int value)
{
    return value >= 1800 && value <= 2100;
}

struct column_survey {
    struct span top; /* the value in the row that is judged */
    uint8_t shapes[SHAPE_COUNT];
    uint8_t years, near_years, integers; /* among the values below */
    bool repeats_top;
};

/* As a header is repeated in files joined with cat, each perhaps with its byte-order mark. */
static bool repeats_row(const struct sample *sample, uint32_t row, uint32_t top, uint32_t count)
{
    struct span start = sample_cell(sample, row, 0);
    uint32_t column = memmem(start.data, MIN(start.size, 4), "\ufeff", 3) != nullptr;
    while (column < count && span_equal(sample_cell(sample, row, column), sample_cell(sample, top, column)))
        column++;
    return count > 1 && column == count;
}

static void survey_columns(const struct sample *sample, uint32_t top, struct column_survey *columns, uint32_t count)
{
    for (uint32_t row = top; row < MIN(sample->count, top + ROWS_ASKED); row++) {
        if (row > top + 1 && repeats_row(sample, row, top, count))
            continue;
        for (struct column_survey *column = columns; column < columns + count; column++) {
            struct span cell = sample_cell(sample, row, (uint32_t)(column - columns));
            if (row == top) {
                *column = (struct column_survey){.top = cell};
                continue;
            }
            int value = small_integer(cell);
            column->shapes[shape_of(cell)]++;
            column->years += is_year(value);
            column->near_years += value >= 100 && value < 100000;
            column->integers += value >= 0;
            column->repeats_top |= span_equal(cell, column->top);
        }
    }
}

/* Numbers that name columns: years, or positions as pandas writes them. They rise or fall by an even step, and the
 * values below them are of another kind, or stand beside an index that has no name. */
static bool numbers_are_names(const struct column_survey *columns, uint32_t count)
{
    int previous = 0, step = 0, numbers = 0, years = 0, below = 0, years_below = 0, near_years = 0, integers = 0;
    for (const struct column_survey *column = columns; column < columns + count; column++) {
        enum shape shape = shape_of(column->top);
        int value = small_integer(column->top);
        if (shape == SHAPE_TEXT || shape == SHAPE_NULL)
            continue;
        if (value < 0 || (numbers && value == previous) ||
            (numbers > 1 && !is_year(value) && value - previous != step) ||
            (numbers > 1 && (value > previous) != (step > 0)))
            return false;
        step = value - previous;
        previous = value;
        numbers++;
        years += is_year(value);
        below += column->shapes[SHAPE_NUMBER];
        years_below += column->years;
        near_years += column->near_years;
        integers += column->integers;
    }
    if (numbers && years == numbers)
        return numbers == 1 ? count > 1 && below && !near_years : abs(step) <= 10 && years_below * 2 <= below;
    bool positions = numbers && previous == numbers - 1 && (numbers == 1 || step == 1);
    bool indexed = !columns->top.size && (uint32_t)numbers + 1 == count && !columns->shapes[SHAPE_NULL];
    return positions && (indexed || (numbers > 1 && below && !integers));
}

enum vote {
    VOTE_NONE,
    VOTE_LIKE,     /* the top value has the shape of those below */
    VOTE_MISSING,  /* it is null, above numbers or dates */
    VOTE_DOUBTFUL, /* it has another shape, but so have some below */
    VOTE_UNLIKE,
    VOTE_COUNT,
};

static enum vote vote_of(const struct column_survey *column)
{
    const uint8_t *below = column->shapes;
    enum shape shape = shape_of(column->top);
    unsigned typed = below[SHAPE_NUMBER] + below[SHAPE_DATE] + below[SHAPE_FIGURES];
    if (shape != SHAPE_NULL && shape != SHAPE_TEXT && (below[shape] || !(typed + below[SHAPE_TEXT])))
        return VOTE_LIKE;
    if (typed <= below[SHAPE_TEXT] || (shape != SHAPE_NULL && column->repeats_top))
        return VOTE_NONE;
    return shape == SHAPE_NULL ? VOTE_MISSING : below[shape] ? VOTE_DOUBTFUL : VOTE_UNLIKE;
}

enum first_row sample_judge_row(const struct sample *sample, uint32_t row)
{
    struct column_survey columns[COLUMNS_ASKED];
    uint32_t count = MIN(sample->rows[row].count, COLUMNS_ASKED), votes[VOTE_COUNT] = {};
    survey_columns(sample, row, columns, count);
    if (numbers_are_names(columns, count))
        return FIRST_ROW_NAMES;
    /* The first column often has no name, where it labels the rows. */
    for (uint32_t i = count && !columns[0].top.size; i < count; i++)
        votes[vote_of(&columns[i])]++;
    if (!votes[VOTE_LIKE] && (votes[VOTE_UNLIKE] || votes[VOTE_DOUBTFUL]))
        return FIRST_ROW_NAMES;
    if (!votes[VOTE_UNLIKE])
        return votes[VOTE_LIKE] || votes[VOTE_MISSING] ? FIRST_ROW_DATA : FIRST_ROW_TEXT;
    /* Headers have numbers for their later columns, as in id,10,20. A row that starts with one has a stray value. */
    return vote_of(&columns[0]) == VOTE_LIKE && votes[VOTE_LIKE] >= votes[VOTE_UNLIKE] ? FIRST_ROW_DATA
                                                                                       : FIRST_ROW_UNLIKE;
}

uint32_t sample_usual_count(const struct sample *sample, uint32_t first)
{
    uint32_t best = 0, best_times = 0;
    for (uint32_t row = first; row < sample->count && best_times * 2 <= sample->count - first; row++) {
        uint32_t count = sample->rows[row].count, times = 0;
        for (uint32_t other = row; other < sample->count; other++)
            times += sample->rows[other].count == count;
        if (times > best_times || (times == best_times && count > best)) {
            best = count;
            best_times = times;
        }
    }
    return best;
}

unsigned sample_typed_percent(const struct sample *sample, uint32_t first)
{
    unsigned values = 0, typed = 0;
    for (uint32_t row = first; row < MIN(sample->count, first + ROWS_ASKED); row++) {
        for (uint32_t i = 0; i < MIN(sample->rows[row].filled, COLUMNS_ASKED); i++) {
            enum shape shape = shape_of(sample_cell(sample, row, i));
            values += shape != SHAPE_NULL;
            typed += shape == SHAPE_NUMBER || shape == SHAPE_DATE;
        }
    }
    return values ? typed * 100 / values : 0;
}

bool sample_shows_decimal(const struct sample *sample, uint32_t first, char mark)
{
    for (uint32_t column = 0; first < sample->count && column < MIN(sample->rows[first].count, COLUMNS_ASKED);
         column++) {
        struct evidence evidence = {};
        for (uint32_t row = first; row < MIN(sample->count, first + ROWS_ASKED); row++)
            judge_cell(&evidence, &(struct judge_hints){}, sample_cell(sample, row, column));
        if (judge_verdict(&evidence, &(struct judge_hints){.decimal = mark}).kind == TYPE_NUMBER &&
            judge_verdict(&evidence, &(struct judge_hints){.decimal = mark == '.' ? ',' : '.'}).kind == TYPE_TEXT)
            return true;
    }
    return false;
}

/* What the rows above a candidate for the table's first row have in common. */
struct preamble {
    bool narrower; /* they have fewer values */
    bool lone;     /* they have one each */
    bool phrases;  /* which has several words */
    bool remarks;  /* they start with #, and the first as a sentence does */
};

static bool is_remark(const struct sample *sample, uint32_t row, bool needs_words)
{
    struct span cell = sample_cell(sample, row, 0);
    return cell.size && cell.data[cell_is_quoted(cell)] == '#' &&
           (!needs_words || cell.size == 1 || memchr(cell.data, ' ', cell.size));
}

static struct preamble survey_preamble(const struct sample *sample, uint32_t first)
{
    struct preamble preamble = {true, true, true, true};
    for (uint32_t row = 0; row < first; row++) {
        struct span cell = sample_cell(sample, row, 0);
        uint32_t values = sample->rows[row].values;
        preamble.narrower &= values < sample->rows[first].values || is_remark(sample, row, true);
        preamble.lone &= values == 1 && shape_of(cell) == SHAPE_TEXT;
        preamble.remarks &= is_remark(sample, row, row == 0 || values > 1) &&
                            (values == 1 || sample->rows[row].count != sample->rows[first].count);
        preamble.phrases &= memchr(cell.data, ' ', cell.size) != nullptr;
    }
    return preamble;
}

static bool has_data_above(const struct sample *sample, uint32_t first)
{
    for (uint32_t row = 1; row < first; row++)
        if (sample->rows[row].values >= sample->rows[first].values && sample_judge_row(sample, row) == FIRST_ROW_DATA)
            return true;
    return false;
}

/* Whether one word above rows of text is a title. It is a header if those could be one column's values, with the
 * delimiter in them by chance; so they must be even, and cut by tabs or into three at least. */
static bool is_plainly_table(const struct sample *sample, uint32_t first)
{
    uint32_t count = sample->rows[first].count;
    for (uint32_t row = first; row < sample->count; row++)
        if (sample->rows[row].count != count)
            return false;
    const char *delimiter = sample->dialect.delimiter.data;
    if (!delimiter || first + 1 == sample->count)
        return false;
    return *delimiter == '\t' || (count >= 3 && (*delimiter != ',' || sample->rows[0].count == count));
}

static bool continues_remarks(const struct sample *sample, uint32_t row)
{
    bool lone = sample->rows[row].values == 1, followed = row + 1 < sample->count && is_remark(sample, row + 1, false);
    return is_remark(sample, row, !(lone && followed && is_remark(sample, 0, true))) && (lone || followed);
}

/* The less a row looks like a header, the more the rows above it must look like titles. */
static bool starts_table(const struct sample *sample, uint32_t first, uint32_t usual_count)
{
    const struct sample_row *row = &sample->rows[first];
    /* Rows may end in a delimiter that the header lacks, and the header may lack its first name. */
    if (row->bad || row->values * 2 < usual_count || row->count + 1 < usual_count || continues_remarks(sample, first))
        return false;
    bool double_spaced = first + 1 < sample->count && row[1].after_blank;
    bool set_apart = row->after_blank && !double_spaced;
    struct preamble above = survey_preamble(sample, first);
    if (!above.narrower && !above.remarks && !set_apart)
        return false;
    switch (sample_judge_row(sample, first)) {
    case FIRST_ROW_NAMES:
        return above.narrower || (first + 1 < sample->count && !has_data_above(sample, first));
    case FIRST_ROW_UNLIKE:
        return above.narrower && (set_apart || above.lone);
    case FIRST_ROW_TEXT:
        /* "full name" above "Smith, John" is a header, over values that lack their quotes. */
        return above.remarks || (above.narrower && row->values > 1 &&
                                 (set_apart || (above.lone && above.phrases && !row->spaced) ||
                                  (above.lone && is_plainly_table(sample, first))));
    default:
        return row->values > 1 && (above.remarks || (above.lone && above.phrases && set_apart));
    }
}

uint32_t sample_count_titles(const struct sample *sample)
{
    uint32_t usual = sample_usual_count(sample, sample->count / 2);
    for (uint32_t first = 1; first < MIN(sample->count, MOST_TITLES); first++)
        if (starts_table(sample, first, usual))
            return first;
    return 0;
}
