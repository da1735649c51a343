/* The grammar of one product in SNAP's amazon-meta file, and the rows that it gives to each table. */
#ifndef ROWFS_AMAZON_PRODUCT_H
#define ROWFS_AMAZON_PRODUCT_H
#include "engine/input/reader.h"

enum amazon_table { AMAZON_PRODUCT, AMAZON_SIMILAR, AMAZON_CATEGORY, AMAZON_REVIEW };

struct amazon_lines {
    const char *next, *end; /* the text that is left */
    struct span line;       /* the last one taken, without its line end */
    uint64_t count;         /* taken so far */
};

/* Takes the next line, or returns false at the end. */
bool amazon_next_line(struct amazon_lines *lines);
/* Whether a line starts with a label, after any spaces. The empty label stands for a blank line. */
bool amazon_line_is(struct span line, const char *label);

/* Reads the product that starts on the last line taken, and adds its rows to the batch. Returns 1; or 0, with *err
 * set, if the last line taken is at fault; or -1. After 0 the batch may hold some of its rows. */
int amazon_read_product(struct amazon_lines *lines, enum amazon_table table, struct batch *batch, struct error *err);
#endif
