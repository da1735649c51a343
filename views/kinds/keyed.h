/* What the kinds join, dedup and merge share: their inputs and keys, and the listing of the rows that they drop. */
#ifndef ROWFS_KINDS_KEYED_H
#define ROWFS_KINDS_KEYED_H
#include "engine/ops/dedup.h"
#include "views/kind.h"

struct keyed {
    struct planning *planning;
    struct input *inputs;
    uint32_t count;
    const struct plan **plans;
    const char **names; /* the inputs', made distinct for the counters */
    struct key *keys;   /* one for each input; nullptr for whole rows */
    bool nulls_match;
};

/* Checks the keys of the body against `known`, and reads `from` and `empty_keys`. */
int keyed_read(struct keyed *keyed, struct planning *planning, json_t *body, const char *kind, const char *const *known,
               uint32_t least, struct error *err);
/* As planning_key, but the name of any input may stand before a column's. */
int keyed_find_key(const struct keyed *keyed, const struct schema *schema, uint32_t input, json_t *key, struct key *out,
                   struct error *err);
/* Settles how the keys, which the caller has set, are compared. */
int keyed_resolve(struct keyed *keyed, struct error *err);
/* Aligns the inputs by name, and sets the keys from one over the aligned columns, which may be nullptr. */
struct alignment *keyed_align(struct keyed *keyed, json_t *key, struct error *err);

/* Names each column that has no name after the position that it has come to. */
int keyed_number_unnamed(const struct keyed *keyed, struct schema *schema, struct error *err);

/* Makes room in planning->aliases for every column of every input. */
int keyed_start_aliases(const struct keyed *keyed, struct error *err);
/* Lets `select` call a column of the result by the name that it has in an input. */
void keyed_add_alias(const struct keyed *keyed, uint32_t input, uint32_t own_column, uint32_t column);

/* A dedup, merge or override of the inputs, or the rows that it drops for `reason`. Of the options it needs only
 * alignment, keep and deleted. */
const struct plan *keyed_choose(const struct keyed *keyed, struct dedup_options options, const char *reason,
                                struct error *err);
/* The last columns of a plan, which are those that origin_plan added. Accepts nullptr, as a failure to pass on. */
const struct plan *keyed_only_origins(struct arena *arena, const struct plan *plan, struct error *err);
#endif
