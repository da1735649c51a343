/* One attempt at computing a plan: its threads, memory, counters and cancellation. */
#ifndef ROWFS_RUN_H
#define ROWFS_RUN_H
#include "engine/base/memory.h"

#define RUN_MAX_THREADS 256

/* What a job's owner shares with its runs. Any thread may read the atomics, and set cancelled. */
struct run_control {
    struct budget *budget;
    unsigned threads;
    const char *spill_dir;
    atomic_bool cancelled;
    /* Progress is done over total, in any one unit per contributor; scans add bytes. Zeroed for each run. */
    atomic_uint_fast64_t work_done, work_total;
    atomic_uint_fast64_t rows_in;
    /* Set by a join that met a break in its inputs' order, so that the next attempt hashes. */
    atomic_bool unsorted;
    struct run_remote { /* work on a cluster: use the two functions below */
        char application[96], activity[96];
    } remote;
};

void run_set_remote(struct run_control *control, const struct run_remote *remote);
/* Adds application_id and activity to a status, where they are known. */
void run_describe_remote(const struct run_control *control, json_t *status);

/* Takes a row that "on_error":"skip" set aside. Calls come one at a time, in input order. */
typedef int run_reject_fn(void *context, const char *file, uint64_t line, const char *reason, struct span text,
                          struct error *err);

struct run {
    struct run_control *control;
    unsigned threads; /* workers are numbered from 0 below this */
    struct account memory;
    run_reject_fn *reject; /* nullptr: a bad row fails the run. Set it after run_open */
    void *reject_context;
    atomic_bool failed;      /* a worker has failed, so the others stop */
    atomic_uint open_inputs; /* sources that may still fail or ask for a redo */
    pthread_mutex_t lock;    /* guards the fields below */
    json_t *counters;
    struct chunk *spare_chunks[RUN_MAX_THREADS];
};

int run_open(struct run *run, struct run_control *control, struct error *err);
/* Frees all the run's memory. Close its streams first. */
void run_close(struct run *run);

/* Zeroed working memory that lasts until run_close: an operator's state. */
#define run_array(run, type, count, err) ((type *)memory_alloc(&(run)->memory, sizeof(type) * (count), err))

/* Call once per chunk in long loops. Fails with ECANCELED if the job was cancelled or a worker has failed. */
int run_check(struct run *run, struct error *err);

/* Adds to counters[name], or with an input to counters[name][input]. It locks: call it once per worker, not per row. */
void run_count(struct run *run, const char *name, const char *input, uint64_t amount);

/* Calls work on `workers` threads at once (at most run->threads; the caller is worker 0), and waits for all.
 * Reports the first failure; a redo outranks other failures, which a wrong guess may have caused.
 * A worker may call it too, provided that the other workers keep out of whatever the inner ones use. */
typedef int run_work_fn(void *context, unsigned worker, struct error *err);
int run_parallel(struct run *run, unsigned workers, run_work_fn *work, void *context, struct error *err);
/* Hands out tasks 0 to count - 1 in rising order to the run's workers. */
typedef int run_task_fn(void *context, unsigned worker, size_t task, struct error *err);
int run_tasks(struct run *run, size_t count, run_task_fn *task, void *context, struct error *err);

/* Lets workers through one at a time, in sequence order from 0. All zero is a new turnstile. */
struct turnstile {
    atomic_uint turn, sleepers;
};

/* Waits until turn seq has come. Fails as run_check does, so a failed worker need not pass its turn. */
int turnstile_enter(struct turnstile *gate, struct run *run, uint64_t seq, struct error *err);
void turnstile_leave(struct turnstile *gate);
#endif
