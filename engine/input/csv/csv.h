/* Text in lines, divided by a dialect: what the formats csv, fixed and lines share. */
#ifndef ROWFS_CSV_H
#define ROWFS_CSV_H
#include "engine/input/csv/dialect.h"
#include "engine/input/reader.h"

/* A cursor's state. */
struct csv_file {
    struct dialect dialect;
    bool trusted;  /* the text is in chunk form */
    bool trailing; /* rows end in a delimiter */

    /* How the file starts; a dataset's later parts follow its first. */
    bool has_header;
    bool is_typed;           /* the first row was told by the numbers or dates below it */
    uint64_t skipped_lines;  /* before the header or the first row */
    struct span header_line; /* as written, with its line end */
    uint32_t header_lines;
    struct schema columns; /* with the last ones that the cursor lacks, for having neither name nor values */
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
/* Spaces alone, or the Ctrl-Z with which DOS ended a file: these make no row where there are several columns. */
bool csv_is_filler(struct span line);
#endif
