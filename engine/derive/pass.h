/* A pass: numbered tasks that all workers take, and that end in order. So the rows that they write come out in key
 * order, and the failure that is reported is the first in the data, whatever the number of threads. */
#ifndef ROWFS_DERIVE_PASS_H
#define ROWFS_DERIVE_PASS_H
#include "engine/derive/census.h"
#include "engine/derive/walk.h"

/* The two halves of a change. A replaced row is in both. */
enum side { REMOVED, ADDED, SIDES };

#define TASK_WALKS 5
#define TASK_UNNUMBERED UINT64_MAX

struct task { /* one worker's, for a whole pass */
    struct pass *pass;
    unsigned worker;
    uint64_t number; /* the step sets it */
    bool has_turn;
    struct walk walks[TASK_WALKS]; /* these and the scratch are for the step */
    struct buffer scratch;
    struct blocks_ahead ahead[SIDES];
    struct census census;
} CACHE_ALIGNED;

/* Claims a task, numbers it and does it. Returns 1, or 0 if there are no more, or -1. */
typedef int pass_step_fn(void *context, struct task *task, struct error *err);

struct pass { /* set what applies of the first five, and leave the rest zero */
    struct run *run;
    uint64_t bytes;           /* about how much it reads: a small pass starts no threads */
    bool alone;               /* one worker does it all */
    struct layer *out[SIDES]; /* empty layers for task_put */
    struct census *census;    /* counts the rows that are put */

    pass_step_fn *step;
    void *context;
    struct task *tasks;
    struct turnstile gate;
    atomic_size_t next_stretch;
};

int pass_run(struct pass *pass, pass_step_fn *step, void *context, struct error *err);

/* Waits until all earlier tasks have ended. The turn is kept until this one does. */
int task_await_turn(struct task *task, struct error *err);
/* Adds a row to one of the pass's layers. */
int task_put(struct task *task, enum side side, const struct pair *pair, struct error *err);
/* Numbers the task by the next stretch of the layers, and takes its first walk there. Returns 1, or 0 if none is
 * left, or -1; *found is what the walk returned. */
int task_claim_stretch(struct task *task, struct layers layers, uint32_t size, int *found, struct error *err);

/* Where rows go one by one, in no order, from many workers. */
struct sink {
    int (*take)(struct sink *sink, unsigned worker, const struct pair *pair, struct error *err);
};

/* Gives a sink every row of the layers; those that are gone only if `all`. */
int pass_replay(struct run *run, struct layers layers, bool all, struct sink *sink, struct error *err);
/* Writes the layers as one. Rows that are gone are kept only if `all`. */
int pass_merge(struct run *run, struct layers layers, bool all, struct layer *out, struct error *err);
#endif
