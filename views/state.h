/* The inside of a workspace, which the files of views/ share. */
#ifndef ROWFS_STATE_H
#define ROWFS_STATE_H
#include "views/datasets/catalog.h"
#include "views/jobs/crew.h"
#include "views/jobs/gate.h"
#include "views/jobs/log.h"
#include "views/jobs/roster.h"
#include "views/storage/cache.h"
#include "views/storage/store.h"

struct workspace {
    const struct mountconf *conf;
    struct digest program; /* tells this build's results from another's */
    struct catalog *catalog;
    struct cache *cache; /* both nullptr unless the workspace is stored */
    struct store *store;
    struct budget budget;
    struct gate gate;
    struct crew crew;
    struct log log;
    void (*report_failure)(const char *name); /* may be nullptr */

    pthread_mutex_t submit_lock; /* one change of the specs at a time; taken before `lock` */
    pthread_mutex_t lock;        /* guards the fields below, and the jobs; never held while reading data */
    pthread_cond_t changed;      /* a computation has ended or been cancelled */
    struct roster roster;
    bool closing;
};

/* A reference to the job with this name, or nullptr. */
struct job *workspace_hold_job(struct workspace *workspace, const char *name);
/* Takes the configuration's views, over those that the store had. */
int workspace_configure(struct workspace *workspace, struct error *err);
#endif
