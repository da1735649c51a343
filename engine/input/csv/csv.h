/* Text in lines, divided by a dialect: what the formats csv, fixed and lines share. */
#ifndef ROWFS_CSV_H
#define ROWFS_CSV_H
#include "engine/input/csv/dialect.h"
#include "engine/input/csv/filler.h"
#include "engine/input/reader.h"

/* A cursor's state. */
struct csv_file {
    struct dialect dialect;
    bool trusted;       /* the text is in chunk form */
    bool trailing;      /* rows end in a delimiter */
    bool doubts_quotes; /* the file may be of a kind that never quotes: see csv_lines_are_rows */

    /* How the file starts; a dataset's later parts follow its first. */
    bool has_header;
    bool header_is_short;    /* most rows have one value more */
    bool is_typed;           /* the first row was told by the numbers or dates below it */
    uint64_t skipped_lines;  /* before the header or the first row */
    struct span header_line; /* as written, with its line end */
    uint32_t header_lines;
    /* A header that cannot be data is passed over where it comes again, as in files joined with cat. */
    struct span header_text, header_cells; /* as written, and up to its last name in chunk form; or empty */
    uint64_t header_tail, tail_mask;       /* the last bytes that it has as a row of a chunk, for the vector paths */
    struct schema columns; /* with the last ones that the cursor lacks, for having neither name nor values */
    uint32_t named;        /* those up to the last that has a name in header_cells */
    uint32_t filled;       /* how many had a name or value in the sample */

    /* Only stitch uses these. */
    struct buffer carry; /* a record that earlier batches left unfinished */
    size_t retry_size;   /* how long it must be before it is worth another parse */
};

/* A batch's notes. */
enum {
    CSV_NOTE_LOADED, /* the morsel was read, so any failure came from parsing it */
    CSV_NOTE_TAKEN,  /* how much of it is whole records */
};

int csv_open(struct cursor *cursor, enum split split, struct error *err);
int csv_parse(const struct cursor *cursor, struct batch *batch, struct error *err);
int csv_stitch(struct cursor *cursor, struct batch *batch, struct error *err);

/* Returns 1 once the morsel's whole records are in the chunk, or -1, or 0 if it declines; restart the batch then. */
int csv_parse_vectors(const struct csv_file *file, struct batch *batch, struct error *err);
/* Whether each line of a record has `width` values if its quotes are ordinary characters. Hive and most programs that
 * write tabs never quote, so two stray quotes there would join rows into one. */
bool csv_lines_are_rows(const struct dialect *dialect, struct span record, uint32_t width);
#endif
