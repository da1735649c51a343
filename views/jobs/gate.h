/* Admits runs so that together they stay in the budget, and so that a small one never waits for a large one. */
#ifndef ROWFS_GATE_H
#define ROWFS_GATE_H
#include "engine/base/run.h"

struct gate {
    pthread_mutex_t lock; /* guards passes */
    pthread_cond_t left;
    struct gate_pass *passes;
};

#define GATE_INITIALIZER {.lock = PTHREAD_MUTEX_INITIALIZER, .left = PTHREAD_COND_INITIALIZER}

struct gate_pass { /* the caller's, from entering until leaving */
    struct gate_pass *next;
    uint64_t bytes;
    int64_t entered;
};

/* Waits until a run that reads about this many bytes may start. Fails only if the job is cancelled meanwhile. */
int gate_enter(struct gate *gate, struct gate_pass *pass, uint64_t bytes, const struct run_control *control,
               struct error *err);
void gate_leave(struct gate *gate, struct gate_pass *pass);
#endif
