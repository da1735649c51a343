/* Columns computed from each row. Only those that are wanted are computed, and rows keep their file and line. */
#ifndef ROWFS_PROJECT_H
#define ROWFS_PROJECT_H
#include "engine/expr/expr.h"
#include "engine/plan/plan.h"

struct projection {
    const struct expr *expr;
    const char *name; /* borrowed */
    /* If expr is a column that is not TYPE_ANY, pass its cells and type on untouched, at no cost. Otherwise values
     * are respelled: 1.50 becomes the real 1.5, and a date its ISO text. */
    bool keep_text;
};

/* For use inside a query: a computed column has the type expr_type gives. */
struct plan *project_plan(struct arena *arena, const struct plan *input, const struct projection *columns,
                          uint32_t count, struct error *err);

/* For a query's result: computed values are printed as SQLite prints them, and no column is TYPE_ANY. A column whose
 * class is not certain is provisional in the plan's schema. *observed is a copy of that schema, in which the types
 * that were really met stand once the stream has been closed. A column that is copied stays provisional there:
 * its true type is the one that a new plan gives it. */
struct plan *project_result_plan(struct arena *arena, const struct plan *input, const struct projection *columns,
                                 uint32_t count, const struct schema **observed, struct error *err);

/* A project's expression for one column. *copied says that it only passes an input column on. */
const struct expr *project_column(const struct plan *project, uint32_t column, bool *copied);
/* How a copied column uses its input's, given how it is used itself. */
enum use project_input_use(const struct plan *project, uint32_t column, enum use use);
#endif
