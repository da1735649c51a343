/* Turns specs into plans. A planner keeps the tables that it opens, so that what a scan learns serves the next
 * attempt. For one thread at a time. */
#ifndef ROWFS_PLANNER_H
#define ROWFS_PLANNER_H
#include "views/jobs/survey.h"

struct planner { /* set the first three, and leave the rest zero */
    struct survey *survey;
    struct run_control *control;
    /* Gives another view's rows, computing them if need be. nullptr for plans that will not be run. */
    struct artifact *(*rows_of)(struct survey *survey, struct origin *view, struct error *err);

    bool offline;  /* no server may be asked for an import's columns */
    bool bad_data; /* the last failure was the fault of the data or of another view, not of the spec */
    json_t *learned;
    struct opened *tables;
    struct cached_shelf *shelves;
    unsigned round, depth, chained;
    struct arena arena;
};

struct blueprint { /* one planning of one spec */
    struct planning planning;
    const struct plan *source; /* as the kind returned it */
    const struct plan *plan;   /* with select and limit around it */
    const uint32_t *selected;  /* the columns of `source` that `plan` has, or nullptr for all */
    struct arena arena;
};

struct planning_state {
    struct planner *planner;
    struct origin *view;
    json_t *inputs;          /* every name that was looked up, as the keys of an object */
    struct table_use *uses;  /* the last first */
    uint64_t bytes;          /* the size of all that it reads */
    const char *empty_input; /* one that has no columns, as when its files have yet to come; or nullptr */
};

struct table_use {
    struct table_use *next;
    const char *name;
    const struct table *table;
};

enum plan_purpose {
    PLAN_CHECK,   /* only to see that the spec is good */
    PLAN_ROWS,    /* the view's rows */
    PLAN_DROPPED, /* the rows that it leaves out */
    PLAN_CHAINED, /* its rows, for a view on Spark to take into its own plan */
};

/* Plans a view. Release the blueprint on failure too, and before the planner. */
int planner_plan(struct planner *planner, struct origin *view, enum plan_purpose purpose, struct blueprint *out,
                 struct error *err);
void blueprint_release(struct blueprint *blueprint);
/* For schema.json: how each input was read, by name. */
json_t *blueprint_describe_inputs(const struct blueprint *blueprint);
void planner_release(struct planner *planner);

/* The table of a dataset under these options, or of a view. *bytes is its size. */
struct table *planner_open_dataset(struct planner *planner, struct origin *dataset, json_t *options, uint64_t *bytes,
                                   struct error *err);
struct table *planner_open_view(struct planner *planner, struct origin *view, uint64_t *bytes, struct error *err);
/* Reads in full each table that might have columns past its sample. Returns 1 if any had, 0 or -1. */
int planner_find_late_columns(struct planner *planner, struct error *err);
void planner_close_tables(struct planner *planner);

/* Finds what a spec means by a name, and records each lookup that the answer depends on. Where it means one table of
 * a dataset that holds several, *table is that table's name; else nullptr. */
struct origin *planning_resolve(struct planning *planning, const char *name, const char **table, struct error *err);
#endif
