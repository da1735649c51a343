/* Keys: what it means for cells to be equal or in order, for every operator.
 * A key is encoded as bytes that compare with memcmp, and are equal exactly when the keys are. */
#ifndef ROWFS_KEY_H
#define ROWFS_KEY_H
#include "engine/base/cell.h"
#include "engine/value/schema.h"

enum key_mode {
    KEY_AUTO, /* until key_resolve has chosen */
    KEY_TEXT,
    KEY_NUMBER, /* exactly, by value; cells that are no number follow, by bytes */
    KEY_DATE,   /* by instant; cells that are no date follow, by bytes */
    KEY_NATURAL,
    KEY_SQL, /* as sql_value_compare orders what sql_value_read gives */
};

struct key_part {
    uint32_t column; /* in the input's schema */
    enum key_mode mode;
    bool ignore_case, trim;
    bool descending, nulls_first; /* where nulls go does not turn with the direction */
    struct type type;             /* the column's; set by key_resolve */
    enum use use;                 /* what to ask of the column; set by key_resolve */
    bool resolved;                /* set by key_resolve, which then leaves the part alone */
};

struct key {
    struct key_part *parts;
    uint32_t count;
};

/* Settles the keys that one operator compares, keys[i] over schemas[i], so that part n has one mode in all of them.
 * Pass `ordering` for a sort. Fails if their lengths differ or their modes clash. An option given for one input
 * holds for all. KEY_TEXT asked for outright compares the text alone, markers such as NA too, and needs no type:
 * that is a whole-row key. KEY_SQL becomes KEY_NUMBER or KEY_TEXT where those give the same order.
 * A column past the end of its schema is one that the input lacks. */
int key_resolve(struct key *keys, const struct schema *const *schemas, size_t count, bool ordering, struct error *err);

/* Null counts markers such as NA in a column of numbers or dates. */
bool key_is_null(const struct key_part *part, struct span cell);
/* The most bytes that key_encode writes for a cell of this size. */
size_t key_bound(const struct key_part *part, size_t cell_size);
/* Writes one part, and returns its end. No encoding is a prefix of another, so parts may follow each other.
 * key_inline.h has a faster form for hot loops. */
char *key_encode(char *to, const struct key_part *part, struct span cell);
/* For plan.json: the columns, with how each is compared. */
json_t *key_describe(const struct key *key, const struct schema *schema);
#endif
