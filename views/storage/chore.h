/* Work that is put off, and then done on a thread of its own, so that no reader or writer waits for the disk. */
#ifndef ROWFS_CHORE_H
#define ROWFS_CHORE_H
#include <pthread.h>
#include <stdint.h>

struct chore {
    void (*work)(void *context);
    void *context;
    int64_t delay;
    pthread_mutex_t lock; /* guards the fields below */
    pthread_cond_t wake;
    pthread_t thread;
    bool started, wanted, stopping;
};

void chore_init(struct chore *chore, int64_t delay, void (*work)(void *context), void *context);
/* Has the work done once, after the delay. Requests made meanwhile share that turn. */
void chore_request(struct chore *chore);
/* Waits for work that has begun, and drops any that has not. */
void chore_stop(struct chore *chore);
#endif
