/* What the kinds map and reduce share: following their sources down to a chain of tables (engine/derive). */
#ifndef ROWFS_DERIVED_H
#define ROWFS_DERIVED_H
#include "engine/derive/derive.h"
#include "views/kind.h"

struct chaining { /* a chain while it is put together */
    struct planning *planning;
    struct derive_chain *chain;
    struct link *links;
    const struct spec *spec; /* whose tables are being defined */
    bool is_own;             /* that is the spec being planned */
    bool has_bad_data;
    struct error fault; /* the first of those */
};

/* These add the tables that chaining->spec defines: its main one, or with `subtable` that alone. */
const struct derive_table *map_define(struct chaining *chaining, const char *subtable, struct error *err);
const struct derive_table *reduce_define(struct chaining *chaining, struct error *err);
/* The name of a spec's subtable as it is declared. Fails if there is none such. */
const char *map_find_subtable(const struct spec *spec, const char *name, struct error *err);

/* The table for an entry of `from`; with `subtable`, that subtable of the view which the entry names. */
const struct derive_table *chaining_source(struct chaining *chaining, json_t *entry, const char *subtable,
                                           struct error *err);
/* A subtable of chaining->spec, by its declared name. */
const struct derive_table *chaining_subtable(struct chaining *chaining, const char *name, struct error *err);
/* Adds a copy of a table, after those that it reads. */
const struct derive_table *chaining_add(struct chaining *chaining, struct derive_table table, struct error *err);

const struct plan *derived_plan(struct planning *planning, json_t *body, struct error *err);
/* A subtable of a view, as an input to any kind. */
struct origin;
const struct plan *derived_plan_subtable(struct planning *planning, struct origin *view, const char *name,
                                         struct error *err);
#endif
