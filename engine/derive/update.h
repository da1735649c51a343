/* One update of a chain. Each table is a stage, which turns what was removed from and added to the tables that it reads
 * into what is removed from and added to itself. A first computation is the same with nothing known before.
 *
 * A stage that must remember its rows is stored: it gains a layer for each side of the change. Any other is a map whose
 * rows cannot collide, and it only passes rows on when a later stage replays it. */
#ifndef ROWFS_DERIVE_UPDATE_H
#define ROWFS_DERIVE_UPDATE_H
#include "engine/derive/derive.h"
#include "engine/derive/pass.h"

/* Each layer is kept several times larger than all later ones together, so no table can need more. */
#define STAGE_LAYERS 40
/* The code of the failure that says that an input has not only grown. */
#define UPDATE_NOT_GROWN ESPIPE

struct stage {
    const struct derive_table *table;
    struct update *update;
    bool stored;
    uint32_t old_count; /* layers from before; the two sides of the change come after them */
    struct layer layers[STAGE_LAYERS];
    int64_t counter, counted[SIDES]; /* of unmatched or left-out rows: before, and in the change */
    json_t *before, *notes;          /* an input's own part of the old ledger, which is borrowed, and of the new */
    struct input_state *input;
    struct sink *listener; /* if set, it takes an input's rows as they are read, and none is stored */
};

struct update {
    const struct derive_chain *chain;
    struct shelf *shelf;
    struct run *run;
    struct stage *stages; /* by table number */
    bool resumes;         /* it starts from a ledger */
    bool changed;
    struct buffer files; /* of struct origin_file, by the number in an origin */
    struct census census;
    struct calculator *calculators; /* by worker */
    atomic_uint_fast64_t rows_read;
};

struct origin_file {
    const char *name; /* nullptr until its input has been looked at */
    uint64_t rank;    /* its place among that input's files */
};

/* Leaves the result's stage with its layers, and the shelf with all that the next update needs. Release the update
 * even if this fails. */
int update_run(struct update *update, const struct derive_chain *chain, struct shelf *shelf, struct run *run,
               struct error *err);
void update_release(struct update *update);

static inline struct stage *update_stage(const struct update *update, const struct derive_table *table)
{
    return &update->stages[table->number];
}

/* A stored stage's rows before the update (REMOVED) or after it (ADDED). */
static inline struct layers stage_rows(const struct stage *stage, enum side side)
{
    return (struct layers){stage->layers, stage->old_count + (side == ADDED ? SIDES : 0)};
}

/* Removed rows are gone, and keep their old values. An input's added rows are gone where they are deletions. */
static inline struct layer *stage_change(struct stage *stage, enum side side)
{
    return &stage->layers[stage->old_count + side];
}

static inline struct layers stage_side(struct stage *stage, enum side side)
{
    return (struct layers){stage_change(stage, side), 1};
}

static inline struct layers stage_changes(struct stage *stage)
{
    return (struct layers){stage_change(stage, REMOVED), SIDES};
}

/* A pass that writes a stage's change. */
struct pass stage_pass(struct stage *stage);
/* Gives a sink one side of a stage's change. */
int stage_replay(struct stage *stage, enum side side, struct sink *sink, struct error *err);
/* Fails if a row that a stage has made is past the record limit. */
int stage_check_size(const struct stage *stage, size_t size, struct error *err);
/* Adds the table, and the key, file and line of a row that it read, to a fault in the data. Returns -1. */
int stage_blame(const struct stage *stage, const struct pair *pair, struct error *err);
/* Adds the counters of one of the view's own tables to the run's. */
void stage_report(const struct stage *stage);
/* The file of an origin, or nullptr if it has none. */
const char *update_file_name(const struct update *update, uint64_t origin);

int input_update(struct stage *stage, struct error *err);
/* Whether the stage's layers hold places in its files in place of values. If so, input_replay gives its added rows. */
bool input_is_located(const struct stage *stage);
int input_replay(struct stage *stage, struct sink *sink, struct error *err);
void input_release(struct stage *stage);

int map_update(struct stage *stage, struct error *err);
/* stage_replay, by applying the rules again. */
int map_replay(struct stage *stage, enum side side, struct sink *sink, struct error *err);

bool reduce_needs_rows(const struct derive_table *table);
int reduce_update(struct stage *stage, struct error *err);

/* Stores the rows of the chain's `remote`. */
int remote_update(struct stage *stage, struct error *err);
#endif
