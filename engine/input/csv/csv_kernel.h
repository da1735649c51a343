/* Delimited text, 64 bytes at a time. These take only text that is regular, and give what dialect_read would.
 * The text is not empty, starts at a record, and has slack after it. */
#ifndef ROWFS_CSV_KERNEL_H
#define ROWFS_CSV_KERNEL_H
#include "engine/base/simd.h"
#include "engine/base/span.h"

enum csv_outcome {
    CSV_DONE,
    CSV_REWRITE, /* not in chunk form, though csv_rewrite may bring it there */
    CSV_RAGGED,  /* the cells are indexed, but some rows are blank, of another width, or odd */
    CSV_NO_ROOM,
};

struct csv_index {
    uint32_t width;
    bool trusted;                 /* the text is known to be in chunk form, with any rows of nulls */
    uint64_t odd_tail, tail_mask; /* a row is odd if these are its last eight bytes, under the mask */
    uint32_t *bounds;             /* with slack */
    size_t room;

    uint32_t rows; /* the whole ones; an unfinished record may follow them */
    bool has_high_bytes, has_inner_lines;
};

/* Indexes text that is in chunk form already, and checks that it is. */
SIMD_DECLARE(enum csv_outcome, csv_index, (const char *text, size_t size, struct csv_index *index));

/* What becomes of each byte of a block. */
struct csv_edits {
    uint64_t drop, to_comma, to_newline, before_value, quote_before;
};

struct csv_rewrite {
    char delimiter; /* '\n' if there is none */
    bool quotes;    /* double quotes enclose values; otherwise none may occur */
    bool padded;
    bool trailing;           /* a delimiter ends each line */
    struct csv_edits *edits; /* scratch: one for each 64 bytes, and one more */

    size_t taken, size; /* the text of the whole records, and the most that they take when rewritten */
};

/* Brings whole lines to chunk form in one pass, if no value in them needs quotes there. Returns the end, or nullptr.
 * `to` needs room for the text, and slack. */
SIMD_DECLARE(char *, csv_strip, (const char *text, size_t size, const struct csv_rewrite *rewrite, char *to));
/* Finds how to bring text to chunk form. False if it is irregular. */
SIMD_DECLARE(bool, csv_find_edits, (const char *text, size_t size, struct csv_rewrite *rewrite));
/* Writes the edited text, and returns its end. `to` needs slack. */
SIMD_DECLARE(char *, csv_apply_edits, (const char *text, const struct csv_rewrite *rewrite, char *to));
#endif
