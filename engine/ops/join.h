/* The join of two inputs.
 *
 * Rows follow the left input and matches follow the right; right rows that matched nothing come last. That holds
 * whether it hashes, merges sorted inputs or spills. A key with a null part matches nothing. */
#ifndef ROWFS_JOIN_H
#define ROWFS_JOIN_H
#include "engine/plan/plan.h"
#include "engine/value/key.h"

enum join_how { JOIN_INNER, JOIN_LEFT, JOIN_RIGHT, JOIN_FULL, JOIN_SEMI, JOIN_ANTI };
enum { JOIN_LEFT_SIDE, JOIN_RIGHT_SIDE };

/* The names of enum join_how, ending with nullptr. */
extern const char *const join_how_names[];

struct expr;

struct join_options {
    const struct plan *inputs[2];
    struct key keys[2]; /* already through key_resolve; with no parts, every pair is a candidate */
    enum join_how how;
    bool nulls_match;
    /* A further condition on each pair, over the left columns and then the right; or nullptr. */
    const struct expr *condition;
    /* A right row that matched nothing shows its key in the left key's columns. */
    bool share_keys;

    /* Several inputs are joined in steps, each taking the last one's result as its left input. To keep the counters
     * `matched` and `unmatched`, give every step all their names; the right input is names[step + 1]. */
    const char *const *names;
    uint32_t name_count, step;
};

/* The result has the left columns and then, unless it is a semi or anti join, the right ones, under their own names.
 * A step that is not the last may add a column at the end for the next. Borrows all that the options point to. */
struct plan *join_plan(struct arena *arena, const struct join_options *options, struct error *err);
const struct join_options *join_settings(const struct plan *join);
#endif
