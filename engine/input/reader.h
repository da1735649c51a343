/* Readers: one for each input format. A new format is one file, and one row in the table in reader.c.
 *
 * A reader turns one part's bytes into chunks of that part's columns. The scan does the rest for all of them:
 * opening and decompressing files, aligning parts, the options `columns`, `types`, `null` and `file_column`,
 * judging types, line numbers, the order of errors, rejects and progress. For each part it calls
 *
 *     open, then for each batch: take (one at a time), parse (many at once), stitch (one at a time, in order)
 *
 * and close. A format that cannot be split does all its work in take. */
#ifndef ROWFS_READER_H
#define ROWFS_READER_H
#include "engine/input/read_options.h"
#include "engine/input/source.h"

/* How much of a file `recognise` is shown, unless the file is shorter. */
#define READER_HEAD_BYTES (4 * KIB)

/* One part, while it is read. */
struct cursor {
    const struct reader *reader;
    const struct read_options *options;
    struct run *run;
    struct source source; /* open, and at the start; source.part names the file */
    struct arena arena;   /* released after close */
    void *state;          /* the reader's own: state_size bytes, zeroed */
    /* The state of the dataset's first part that had columns, if it is of this format and is not this part. It has
     * been closed, so only plain data and what was put in its arena remain. */
    const void *first;
    const struct schema *known; /* the columns found in the dataset's files so far, under the files' own names */

    /* The part's columns, in the order of their fields. `open` adds them with schema_add, in the arena; an empty part
     * has none. A type whose kind is not TYPE_EMPTY is taken as declared, with its flavor; the others are judged from
     * the cells. For a reader that gains columns, the scan sets this to *known before open. */
    struct schema schema;
    const bool *wanted; /* by field, set after open; a reader may write null for a column that is not wanted */
    char delimiter;     /* `open` may set it, as a hint to how numbers are written */
    uint64_t line;      /* lines before the next batch; `open` sets it to the lines that it passed over */
};

/* The work of one worker on one piece of a part. Lines, or in a binary format records, count from 0 in each batch. */
struct batch {
    unsigned worker;
    struct morsel morsel;  /* if take fills it, the scan loads it before parse */
    uint64_t note[4];      /* for take to tell parse something; zeroed for each batch */
    struct buffer scratch; /* the reader's, in run->memory; kept between this worker's batches, with size reset */

    struct chunk *chunk; /* empty at first, and schema.count wide (1 if there are no columns) */
    uint64_t lines;      /* how many the batch covers; left at 0, it is taken to be chunk->rows */
    bool lines_known;    /* `lines` holds even if it is 0 */
    uint64_t short_rows;
    uint8_t *marks; /* by field, zeroed: bits of the reader's own that say what it met, for `amend` */
    bool last;      /* take returned 0: the batch is empty, is not parsed, and is the part's last to be stitched */

    /* The rest belongs to the functions below. */
    bool skips; /* bad rows are set aside */
    bool failed;
    struct error error;
    struct buffer mark_store, faults, fault_text;
    json_t *new_columns;
};

struct reader {
    const char *name;       /* the value of the option `format` */
    const char *extensions; /* in lower case, between spaces: "jsonl ndjson". May be nullptr */
    bool text;              /* the source gives UTF-8, though it is for the reader to check it (utf8.h) */
    bool gains_columns;     /* columns are found in rows, with batch_add_column, and not in a header */
    size_t state_size;

    /* Whether a file that starts so has this format; `named` if it has one of the extensions. Readers are asked in
     * the table's order. If nullptr, the extension alone decides. */
    bool (*recognise)(struct span head, bool named);
    /* For a file that holds several tables: their names as a JSON list, or nullptr on failure. May be nullptr. */
    json_t *(*list_tables)(const struct part *part);

    /* Reads the header. The scan adds the file to any error here, and the file and line to those below. */
    int (*open)(struct cursor *cursor, struct error *err);
    /* Claims about CHUNK_BYTES of input and returns 1, or returns 0 at the end. It may add rows itself.
     * If nullptr, it is source_take_lines. */
    int (*take)(struct cursor *cursor, struct batch *batch, struct error *err);
    /* Adds the batch's rows to its chunk. It runs beside other calls of take, parse and stitch. May be nullptr. */
    int (*parse)(const struct cursor *cursor, struct batch *batch, struct error *err);
    /* For a reader that guesses where records start, or checks how a file ends. It is called even if parse failed.
     * It may call batch_restart and parse again, and then returns 1; else 0, or -1. May be nullptr. */
    int (*stitch)(struct cursor *cursor, struct batch *batch, struct error *err);
    /* Called even if open failed. May be nullptr. */
    void (*close)(struct cursor *cursor);

    /* Corrects a column's judged type, given all its marks: a JSON string of digits is text. May be nullptr. */
    void (*amend)(struct type *type, unsigned marks);
    /* Adds how the part is read to its entry in schema.json. Called after open. May be nullptr. */
    void (*describe)(const struct cursor *cursor, json_t *entry);
};

/* The reader with this name, or nullptr with *err set. */
const struct reader *reader_find(const char *name, struct error *err);
/* False if the name or options show that the file is one table, so that it need not be opened to list them. */
bool reader_may_hold_tables(const char *file_name, const struct read_options *options);
/* Opens a part's source, and returns the reader for it. Close the source even if this fails. */
const struct reader *reader_choose(struct source *source, const struct part *part, const struct read_options *options,
                                   struct run *run, struct error *err);

/* Reports a bad row, whose fault is already in *err. Returns 0 if it is set aside and reading goes on, else -1. */
int batch_reject(struct batch *batch, uint64_t line, struct span text, struct error *err);
/* Gives a line to a fault that ends the reading even when bad rows are skipped. Returns -1. */
int batch_fail(uint64_t line, struct error *err);
/* Says on which line the row about to be added (number chunk->rows) starts. Call it for every row, or for none if
 * row i is on line i. */
int batch_place_row(struct batch *batch, uint64_t line, struct error *err);
/* Reports a column that the cursor lacks; leave its values out. The part is read again with it. Repeats are cheap. */
int batch_add_column(struct batch *batch, struct span name, struct error *err);
/* Forgets the batch's rows, faults, new columns and failure. */
void batch_restart(struct batch *batch);
#endif
