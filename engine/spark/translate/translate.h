/* From a plan to the queries of a script. */
#ifndef ROWFS_SPARK_TRANSLATE_H
#define ROWFS_SPARK_TRANSLATE_H
#include "engine/spark/translate/rows.h"

/* The operator that stands for another view whose plan, its only input, is taken into this one. */
#define TRANSLATE_CHAINED "chained view"
/* The operator for a chain of derived tables, which gives what `remote` in engine/derive/definition.h must. */
#define TRANSLATE_DERIVED "derived tables"
struct derived_tables {
    struct plan plan;
    const struct derive_chain *chain;
};

/* Fills in a script for the wanted columns. A plan that cannot be translated fails with EINVAL and the reason, and
 * script->chained then says whether it took in other views. */
int script_translate(struct script *script, struct arena *arena, const struct plan *plan, const struct want *wants,
                     uint32_t count, struct error *err);

/* statements.c */

/* The directories that the script writes: lines of rows, and lines of facts if it has any. */
#define SCRIPT_ROWS "rows"
#define SCRIPT_FACTS "facts"

/* The whole script, with its sources as they now lie, for a directory that spark_settings_read has accepted. */
const char *script_statements(struct script *script, const char *directory, struct error *err);
#endif
