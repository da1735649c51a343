/* What a derived table is made from: read-only data in a plan's arena.
 *
 * A table that reads another derived table holds that one's definition and not its rows, so a whole chain runs as one
 * operator, and a table in the middle of it need never be written out. */
#ifndef ROWFS_DERIVE_DEFINITION_H
#define ROWFS_DERIVE_DEFINITION_H
#include "engine/expr/expr.h"
#include "engine/input/table.h"

struct derive_input {
    const struct plan *scan;
    const struct part *parts; /* nullptr for a view */
    size_t part_count;
    json_t *options;
    const char *version; /* changes whenever its rows may have */
    bool is_json;        /* its files are parsed as they stand, and `scan` is not run */
    /* The columns of `scan` that make the key, with the whole row as the value. With none, the rows are of key, value
     * and deleted. */
    const char **key;
    uint32_t key_count;
    bool key_is_list;
};

/* One map of a list. */
struct derive_rule {
    const struct derive_table *from;
    const struct derive_table *prefix; /* the subtable of a prefix map, or nullptr */
    const struct map_act *act;
    const char *field;
    const char *key, *value, *where, *each; /* SQL, or nullptr */
};

struct derive_reduce {
    const struct derive_table *from;
    const struct reduce_act *act;
    const char *zero, *item, *add, *subtract, *out; /* SQL, or nullptr */
};

enum derive_kind { DERIVE_INPUT, DERIVE_MAP, DERIVE_REDUCE };

struct derive_table {
    enum derive_kind kind;
    const char *name;
    uint32_t number; /* its place in the chain */
    uint32_t size;   /* elements in the keys of a reduce or a subtable; else 0 */
    bool skips;      /* bad lines of an input are set aside */
    bool is_subtable;
    bool is_own; /* it stands in the spec of the view being made, so its counters and rejects are that view's */

    struct derive_input input;
    struct derive_rule *rules;
    uint32_t rule_count;
    struct derive_reduce reduce;
};

struct derive_chain {
    const struct derive_table **tables; /* each after those that it reads */
    uint32_t count;
    const struct derive_table *result;
    const struct expr_connector *sql;
    json_t *specs; /* all that defines it, so that what was kept for another definition is not used */
    /* Set where another engine computes the tables: a plan for the result's keys and values as tidy JSON, in key order.
     * Then `specs` holds the inputs' versions too, and nothing is incremental. */
    const struct plan *remote;
};

/* The chain that a plan computes, or nullptr if it is another operator. */
const struct derive_chain *derive_chain_of(const struct plan *plan);
/* Whether two rows of a map may emit one key. */
bool derive_map_may_collide(const struct derive_table *table);
/* Rules that read the same rows are applied together, by the one that leads them. */
bool derive_rules_read_alike(const struct derive_rule *a, const struct derive_rule *b);
bool derive_rule_leads(const struct derive_table *table, const struct derive_rule *rule);
/* The name of the counter that a table keeps, or nullptr. */
const char *derive_counter_name(const struct derive_table *table);
/* As the manual spells it, or nullptr for a rule or reduce that is made of expressions. */
const char *map_act_name(const struct map_act *act);
const char *reduce_act_name(const struct reduce_act *act);
#endif
