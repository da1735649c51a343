/* Origins: rows that say where they came from, for listing those that an operator leaves out. */
#ifndef ROWFS_ORIGIN_H
#define ROWFS_ORIGIN_H
#include "engine/plan/plan.h"
#include "engine/value/key.h"

/* The columns that are added, in this order. */
enum { ORIGIN_FILE, ORIGIN_LINE, ORIGIN_REASON, ORIGIN_TEXT, ORIGIN_COLUMNS };

struct origin_options {
    const char *name;      /* for rows that do not know their file */
    const char *reason;    /* why a row would be left out, unless one of the next two applies */
    const struct key *key; /* if not nullptr: a null in this is the reason */
    uint32_t deletes;      /* a column whose true value is the reason, or COLUMN_MISSING */
};

/* The input's columns, and then file, line, reason and text, which is the row as CSV. */
struct plan *origin_plan(struct arena *arena, const struct plan *input, const struct origin_options *options,
                         struct error *err);
#endif
