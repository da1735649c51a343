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

int csv_open(struct cursor *cursor, enum split split, struct error *err);
int csv_parse(const struct cursor *cursor, struct batch *batch, struct error *err);
int csv_stitch(struct cursor *cursor, struct batch *batch, struct error *err);
#endif
