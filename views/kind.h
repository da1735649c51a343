/* View kinds. Each has a file in kinds/ that turns its part of a spec into a plan, and a row in kind.c.
 *
 * A spec is planned several times: when submitted, to check it and to learn its inputs and columns, and for each
 * attempt at computing it. Planning reads no rows. `select`, `limit`, `expect` and `output` are applied around
 * the plan that a kind returns. */
#ifndef ROWFS_KIND_H
#define ROWFS_KIND_H
#include "engine/plan/plan.h"
#include "engine/value/key.h"
#include "mountconf/mountconf.h"

struct planning {
    struct arena *arena; /* for the plan; released after its run has closed */
    const struct mountconf *conf;
    const char *name; /* the job's */
    json_t *spec;     /* the whole spec */
    uint64_t limit;   /* the spec's, or UINT64_MAX: a sort keeps only that many */
    bool computing;   /* the plan will be run; otherwise upstream views have columns but no rows */
    bool once;        /* for `rowfs run`: nothing is cached, so the clock and random() are allowed */
    /* Plan the rows that the view leaves out, as the columns file, line, reason and text. */
    bool dropped;
    /* A directory of the job's own, made by the kind when first needed and removed with the view; nullptr if `once`.
     * The first lasts, for the user's data. The second is in the cache, and may vanish at any time.
     * A replacement with the same kind and body keeps both, and the generation. */
    const char *state_dir, *cache_dir;
    uint64_t generation; /* how many times the view has been refreshed */
    /* An object that lasts through all the attempts at one computation, for what a redo should know. */
    json_t *learned;
    struct run_control *control; /* the job's, when computing */
    /* When not computing: false if nobody needs the columns yet, so a kind that would have to ask a server for them
     * may return a plan with none. */
    bool columns_needed;
    /* For `act`: writes to the job's rejects, and what it has sent. */
    run_reject_fn *reject;
    void *reject_context;
    uint64_t rows_out, bytes_out;

    /* Set by a kind whose result has columns from named inputs, so that `select` can say INPUT.name. */
    struct column_alias {
        const char *input, *name;
        uint32_t column;
    } *aliases;
    uint32_t alias_count;
    /* Set by a kind whose types are known only from its values: it is filled in by the time the run ends.
     * A column that is still provisional then has its input's type. */
    const struct schema *observed;

    struct planning_state *state; /* the workspace's own */
};

struct view_kind {
    const char *name;             /* the spec key that selects it */
    const char *extension;        /* the default, if it is not ".csv" */
    const char *const *more_keys; /* other keys that it reads beside its own, ending with nullptr; or nullptr */
    bool lists_dropped;           /* it honours planning->dropped */
    bool refreshed;               /* its source is outside: it is fetched again only on refresh */
    const struct plan *(*plan)(struct planning *planning, json_t *body, struct error *err);
    /* For a kind with no view file: runs once, when submitted, over what `plan` returned. May be nullptr. */
    int (*act)(struct planning *planning, json_t *body, const struct plan *plan, struct run *run, struct error *err);
    const char *queue_key; /* acts whose bodies agree in this member run in the order of their submission */
    /* Whether state_dir holds rows that may exist nowhere else, which only "discard" may remove. May be nullptr. */
    bool (*holds_rows)(json_t *body, const char *state_dir);
};

extern const struct view_kind join_kind, sort_kind, dedup_kind, merge_kind, sql_kind, map_kind, reduce_kind,
    import_kind, export_kind;

/* Every kind, ending with nullptr. */
extern const struct view_kind *const view_kinds[];

/* What kinds ask of the workspace. Whatever they are given lasts as long as the plan. */

struct input {
    const char *name; /* its alias, else the dataset's or view's name */
    const struct plan *plan;
    const struct part *parts; /* a dataset's files; nullptr for a view */
    size_t part_count;
    json_t *options; /* a dataset's, with the entry's own laid over them */
    json_t *spec;    /* a view's; nullptr for a dataset */
};

/* Resolves one entry of `from` (a name, or an object of name, as and dataset options), and records that the view
 * depends on it. A name is matched exactly, else in any case; an unknown one fails with ENOENT and the nearest name.
 * `also` lists further keys that the kind reads, ending with nullptr; it may be nullptr. */
int planning_input(struct planning *planning, json_t *entry, const char *const *also, struct input *out,
                   struct error *err);
/* Resolves all of `from`, which must have at least `least` entries. */
int planning_inputs(struct planning *planning, json_t *from, uint32_t least, struct input **out, uint32_t *count,
                    struct error *err);

/* A column of `schema`: a name, INPUT.name where `input` is not nullptr, or a position from 1. An unknown one fails
 * with ENXIO, and the workspace then plans again if rows past a sample could hold it. */
int planning_column(const struct schema *schema, const char *input, const json_t *column, uint32_t *out,
                    struct error *err);
/* A key: one column or a list, each perhaps an object with options. `desc` and `nulls` need `ordering`.
 * nullptr gives every column. It is left for key_resolve. */
int planning_key(struct planning *planning, const struct schema *schema, const char *input, json_t *key, bool ordering,
                 struct key *out, struct error *err);
/* The same two for a kind's result, in which INPUT.name may name any of its inputs. */
int planning_result_column(const struct planning *planning, const struct schema *schema, const json_t *column,
                           uint32_t *out, struct error *err);
int planning_result_key(struct planning *planning, const struct schema *schema, json_t *key, struct key *out,
                        struct error *err);
#endif
