/* The operators that choose among the rows of each key: dedup, merge and override. */
#ifndef ROWFS_DEDUP_H
#define ROWFS_DEDUP_H
#include "engine/ops/basic.h"
#include "engine/value/key.h"

enum dedup_keep {
    DEDUP_FIRST,
    DEDUP_LAST,
    DEDUP_NONE,       /* rows whose key is seen once */
    DEDUP_DUPLICATES, /* all but the first */
    DEDUP_MERGE,      /* the last, where the first stood, with older values for the columns that its input lacks */
    DEDUP_OVERRIDE,   /* the rows of the last input that has the key, where the key first stood */
};

/* The names of the first four, ending with nullptr. */
extern const char *const dedup_keep_names[];

struct dedup_options {
    const struct plan *const *inputs; /* read one after another */
    uint32_t input_count;
    const struct alignment *alignment; /* gives the result's columns; nullptr for those of a single input */
    /* One for each input, already through key_resolve, or nullptr to compare the text of whole rows. A part's column
     * may be COLUMN_MISSING. */
    const struct key *keys;
    enum dedup_keep keep;
    bool nulls_match; /* otherwise a wholly null key equals no other; for an override, one with any null part */
    bool inverted;    /* give the rows that would be left out instead */
    bool counted;     /* keep the counters: duplicates; inserted, updated and deleted; or matched and unmatched */
    const char *const *names; /* the inputs', for the counters of an override */
    /* For a merge: each input's column that marks a row as removed, or COLUMN_MISSING. May be nullptr. */
    const uint32_t *deleted;
};

/* Borrows all that the options point to. */
struct plan *dedup_plan(struct arena *arena, const struct dedup_options *options, struct error *err);
/* The keys that a nullptr `keys` stands for. */
struct key *dedup_whole_row_keys(struct arena *arena, const struct dedup_options *options, struct error *err);
/* What the operator was made with, and keys even for whole rows. */
const struct dedup_options *dedup_settings(const struct plan *dedup);
#endif
