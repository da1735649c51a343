/* What the acts of a reduce are given. A new act is its functions and one row in reduce_acts.c. */
#ifndef ROWFS_DERIVE_REDUCE_H
#define ROWFS_DERIVE_REDUCE_H
#include "engine/derive/formula.h"
#include "engine/derive/update.h"

enum { FORMULA_ZERO, FORMULA_ITEM, FORMULA_ADD, FORMULA_SUBTRACT, FORMULA_OUT, REDUCE_FORMULAS };

struct fold { /* one worker's, for one group at a time */
    const struct stage *stage;
    struct account *memory;
    struct error *err;

    int64_t rows;        /* taken in so far */
    struct buffer total; /* the act's own; empty at first */
    /* The total may depend on the order of the rows, as a sum of reals does. Such a group is never added to or
     * subtracted from: when it changes, it is folded again in key order. */
    bool rounded;

    struct buffer scratch;
    size_t sorted; /* these two are KeyPair's, and start as zero */
    bool shuffled;
    struct calculator *calculator;
    struct formula formulas[REDUCE_FORMULAS];
    struct buffer key, state;
} CACHE_ALIGNED;

struct reduce_act {
    const char *name;
    int (*zero)(struct fold *fold); /* may be nullptr */
    /* nullptr if the act needs only the number of rows. Then they are tallied as they come, and not stored. */
    int (*add)(struct fold *fold, const struct pair *row);
    int (*subtract)(struct fold *fold, const struct pair *row); /* may be nullptr */
    /* The group's value as tidy JSON with slack. It leaves the total fit to be added to. */
    int (*out)(struct fold *fold, struct span *value);
};

/* Ends with a row that has no name. */
extern const struct reduce_act reduce_acts[];
extern const struct reduce_act reduce_by_formulas, reduce_by_formulas_reversibly;

/* A reduce's formulas, ready to be checked or evaluated. Those that it lacks have no text. */
void reduce_list_formulas(const struct derive_reduce *reduce, struct formula formulas[REDUCE_FORMULAS]);

/* Writes a layer with a few rows for each group that changes, whose origins add up to the change in its size. */
int tally_groups(struct stage *stage, struct layer *out, struct error *err);
#endif
