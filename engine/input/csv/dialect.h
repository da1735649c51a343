/* Dialects: how lines of text divide into values, and the plain parser that defines what they mean. */
#ifndef ROWFS_DIALECT_H
#define ROWFS_DIALECT_H
#include "engine/base/cell.h"
#include "engine/base/error.h"

enum split {
    SPLIT_DELIMITER,
    SPLIT_WHITESPACE, /* runs of spaces and tabs */
    SPLIT_WIDTHS,     /* so many characters each, without the spaces around them */
    SPLIT_NONE,       /* a line is one value */
};

struct dialect {
    enum split split;
    struct span delimiter, comment;
    const json_t *widths;
    char quote, escape; /* 0 for none */
    bool padded;        /* spaces after a delimiter belong to it */
};

enum record_status {
    RECORD_ROW,
    RECORD_BLANK, /* empty, or only separators */
    RECORD_COMMENT,
    RECORD_UNFINISHED, /* the text ends first, and more may come */
    RECORD_BAD,        /* its first line is at fault; the next record is taken to start after that */
};

struct record {
    struct span text; /* without its line end */
    const char *next;
    uint32_t lines;
    bool has_line_end;
    uint32_t count, filled; /* its values, and those up to the last that is not null */
    char *filled_end;       /* where those end in the output */
    uint32_t spaced, bare;  /* delimiters with a space after them, and with an unquoted value right after them */
};

/* The most bytes that dialect_read writes for this much text. */
size_t dialect_bound(const struct dialect *dialect, size_t size);
/* Reads the record at the start of `text`, which is not empty, and writes its values as cells with a comma after each.
 * Both need slack. `ends` says that no text follows. Sets *err for RECORD_BAD. */
enum record_status dialect_read(const struct dialect *dialect, struct span text, bool ends, char *to,
                                struct record *record, struct error *err);
#endif
