/* Threads for work that may block for long. Each task gets a thread at once, so none waits behind another. */
#ifndef ROWFS_CREW_H
#define ROWFS_CREW_H
#include <pthread.h>

#include "engine/base/error.h"

struct crew {
    pthread_mutex_t lock; /* guards the fields below */
    pthread_cond_t wake, gone;
    struct crew_task *tasks; /* each has been promised an idle thread */
    unsigned threads, idle;
    bool dismissed;
};

#define CREW_INITIALIZER \
    {.lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER, .gone = PTHREAD_COND_INITIALIZER}

int crew_start(struct crew *crew, void (*work)(void *object, int argument), void *object, int argument,
               struct error *err);
/* Waits until all tasks are done and all threads have left. */
void crew_dismiss(struct crew *crew);
#endif
