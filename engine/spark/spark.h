/* The operator that runs another plan on Spark, and gives the bytes that the plan would give here.
 * docs/spark.md says what users may rely on, and translate/rows.h how plans become Spark SQL. */
#ifndef ROWFS_SPARK_H
#define ROWFS_SPARK_H
#include "engine/plan/plan.h"
#include "engine/spark/settings.h"

struct spark_options {
    struct spark_settings settings;
    const char *view;
    json_t *learned; /* lasts through all the attempts at one computation */
    /* For a query: where the types of its computed columns are noted, as project_result_plan does, or nullptr. */
    const struct schema *observed;
    const uint32_t *selected; /* the columns of `observed` that the plan has, or nullptr for all */
    const bool *guessed;      /* as typed_guesses gives them, or nullptr */
};

/* Fails with EINVAL and the reason if the plan cannot be translated. It fails with ERROR_REDO, as its run may, if the
 * plan must be made again without chained views. */
const struct plan *spark_plan(struct arena *arena, const struct plan *plan, const struct spark_options *options,
                              struct error *err);
/* Stands for another view, whose plan joins the reader's application. `schema` is what a scan of it would have. */
const struct plan *spark_chained_plan(struct arena *arena, const struct plan *plan, const struct schema *schema,
                                      struct error *err);
/* spark_plan for the `remote` of a chain of derived tables. */
struct derive_chain;
const struct plan *spark_derived_plan(struct arena *arena, const struct derive_chain *chain,
                                      const struct spark_options *options, struct error *err);
/* Whether a view may take in the Spark views that it reads. */
bool spark_may_chain(const json_t *learned, const char *view);
#endif
