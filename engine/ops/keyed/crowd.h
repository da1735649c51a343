/* Counts the workers inside some stretch of work, so that one which has run out of it can wait for the rest. */
#ifndef ROWFS_KEYED_CROWD_H
#define ROWFS_KEYED_CROWD_H
#include <sched.h>
#include <unistd.h>

#include "engine/base/run.h"

struct crowd { /* all zero is an empty crowd */
    atomic_uint inside;
};

static inline void crowd_enter(struct crowd *crowd)
{
    crowd->inside++;
}

static inline void crowd_leave(struct crowd *crowd)
{
    crowd->inside--;
}

/* Waits until nobody is inside, which takes about one chunk's time. Fails as run_check does. */
static inline int crowd_wait(struct crowd *crowd, struct run *run, struct error *err)
{
    enum { YIELDS = 256, NAP_MICROSECONDS = 500 };
    for (unsigned round = 0; crowd->inside; round++) {
        if (run_check(run, err) < 0)
            return -1;
        if (round < YIELDS)
            sched_yield();
        else
            usleep(NAP_MICROSECONDS);
    }
    return 0;
}
#endif
