/* Samples: the first rows of a file under one dialect, and what they suggest about its titles and header. */
#ifndef ROWFS_SAMPLE_H
#define ROWFS_SAMPLE_H
#include "engine/base/memory.h"
#include "engine/input/csv/dialect.h"

#define SAMPLE_ROWS 160

struct sample_row {
    size_t start, end;                           /* in the text, with the line end */
    uint64_t line;                               /* from 0 */
    size_t first_cell;                           /* among the sample's */
    uint32_t lines, count, filled, spaced, bare; /* as in struct record */
    uint32_t values;                             /* those that are not null */
    bool after_blank, bad;
};

struct sample {
    struct dialect dialect;
    struct sample_row rows[SAMPLE_ROWS];
    uint32_t count;
    struct buffer text, cells; /* the rows in chunk form, and a span for each of their cells */
    struct account *memory;    /* set this, and zero the rest */
};

enum first_row {
    FIRST_ROW_TEXT,   /* nothing tells: it and the rows below are all text */
    FIRST_ROW_DATA,   /* it reads like the rows below */
    FIRST_ROW_UNLIKE, /* some of its values do not */
    FIRST_ROW_NAMES,  /* none does, wherever that can be told */
};

/* `ends` says that the text is all of the file. */
int sample_read(struct sample *sample, const struct dialect *dialect, struct span text, bool ends, struct error *err);
void sample_release(struct sample *sample);
/* Null past the row's end. */
struct span sample_cell(const struct sample *sample, uint32_t row, uint32_t column);

enum first_row sample_judge_row(const struct sample *sample, uint32_t row);
/* How many rows are titles or notes above the table. */
uint32_t sample_count_titles(const struct sample *sample);
/* The commonest number of values in the rows from `first` on; the greater, of two as common. */
uint32_t sample_usual_count(const struct sample *sample, uint32_t first);
/* The share of the values in the rows from `first` on that are numbers or dates, in percent. */
unsigned sample_typed_percent(const struct sample *sample, uint32_t first);
/* Whether some column holds numbers that only this decimal mark can read. */
bool sample_shows_decimal(const struct sample *sample, uint32_t first, char mark);
#endif
