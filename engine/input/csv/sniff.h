/* Guessing a file's delimiter from its first rows. */
#ifndef ROWFS_SNIFF_H
#define ROWFS_SNIFF_H
#include "engine/input/csv/sample.h"

struct sniff {
    struct span text;
    bool ends;        /* the text is all of the file */
    bool find_titles; /* else the table starts on the first row */
    const char *file_name;
    struct sample sample; /* these two are the result */
    uint32_t titles;
};

/* Samples the text under a dialect whose split is known, and finds its padding and titles. */
int sniff_with(struct sniff *sniff, struct dialect dialect, struct error *err);
/* The same with the delimiter that fits best; quote, escape and comment are taken from `dialect`. */
int sniff_delimiter(struct sniff *sniff, struct dialect dialect, struct error *err);
#endif
