/* What the acts of a map are given. A new act is one function and one row in map_acts.c. */
#ifndef ROWFS_DERIVE_MAP_H
#define ROWFS_DERIVE_MAP_H
#include "engine/derive/formula.h"
#include "engine/derive/update.h"
#include "engine/derive/words.h"

enum { FORMULA_WHERE, FORMULA_KEY, FORMULA_VALUE, FORMULA_EACH, RULE_FORMULAS };

struct map_call { /* one worker's, for one rule */
    const struct derive_rule *rule;
    struct span field;
    const struct pair *row, *prefix; /* the second only in a prefix map */
    struct error *err;
    const struct stage *stage;
    struct run *run;
    unsigned worker;

    struct buffer key, value; /* for the act to build them in */
    struct words words;
    struct calculator *calculator;
    struct formula formulas[RULE_FORMULAS];
    struct mapping *mapping;
} CACHE_ALIGNED;

struct map_act {
    const char *name;
    int (*apply)(struct map_call *call);
    enum { FIELD_UNUSED, FIELD_OPTIONAL, FIELD_REQUIRED } field;
    bool paired;  /* it is an act2 */
    bool repeats; /* one row may emit a key twice */
    bool merges;  /* two rows may emit one key */
};

/* Ends with a row that has no name. */
extern const struct map_act map_acts[];
extern const struct map_act map_by_formulas;

/* A rule's formulas, ready to be checked or evaluated. Those that it lacks have no text. */
void map_list_formulas(const struct derive_rule *rule, bool paired, struct formula formulas[RULE_FORMULAS]);

/* Emits a row. Both spans have slack. */
int map_emit(struct map_call *call, struct span key, struct span value);

/* Where to write up to `size` bytes in one of the call's buffers, or nullptr. */
ALWAYS_INLINE char *map_room(struct map_call *call, struct buffer *buffer, size_t size)
{
    return buffer_reserve(buffer, &call->run->memory, size, call->err) < 0 ? nullptr : buffer->data;
}

static inline struct span span_up_to(const struct buffer *buffer, const char *end)
{
    return (struct span){buffer->data, (size_t)(end - buffer->data)};
}

/* Takes each row of a prefix map's input with the subtable's row for it. */
struct pair_sink {
    int (*take)(struct pair_sink *sink, unsigned worker, const struct pair *row, const struct pair *prefix,
                struct error *err);
};

/* Gives a sink one side of the change in the pairs of two stored stages, and counts the rows that have no partner. */
int prefix_replay(struct stage *rows, struct stage *subtable, enum side side, struct pair_sink *sink,
                  int64_t *unmatched, struct error *err);
#endif
