/* The job's answer and the caller's signal race for each request; whoever takes it off the list replies.
 * libfuse runs an interrupt's callback under the request's own lock, where replying would free that lock. So the
 * callback only marks the waiter, and a watcher thread replies. */
#include "fs/tree/waiters.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "fs/tree/caller.h"
#include "views/clock.h"

/* The kernel tells of a caller's first signal only, so one that is let wait is looked at again this often. */
#define WATCH_INTERVAL (20 * MILLISECOND)

struct waiter {
    struct waiters *waiters;
    fuse_req_t request; /* nullptr once claimed; guarded by the lock, as are the next two */
    bool interrupted;
    unsigned holders; /* the workspace until it answers, and whoever is replying */
    pid_t thread;
    struct node *node; /* the kernel keeps it while the request waits */
    waiter_reply_fn *reply;
    LIST_ENTRY(waiter) link;
};

struct waiters {
    pthread_mutex_t lock;
    pthread_cond_t signalled, quiet;
    LIST_HEAD(, waiter) parked;
    unsigned replying;
    bool stopping;
    pthread_t watcher;
};

/* Called with the lock held, which it drops while replying with the result or, if there is none, the code. */
static void claim_and_reply(struct waiter *waiter, struct result *result, int code)
{
    struct waiters *waiters = waiter->waiters;
    fuse_req_t request = waiter->request;
    waiter->request = nullptr;
    LIST_REMOVE(waiter, link);
    waiters->replying++;
    pthread_mutex_unlock(&waiters->lock);

    fuse_req_interrupt_func(request, nullptr, nullptr); /* waits for a callback that is running */
    if (result)
        waiter->reply(request, waiter->node, result);
    else
        fuse_reply_err(request, code);

    pthread_mutex_lock(&waiters->lock);
    if (--waiters->replying == 0)
        pthread_cond_broadcast(&waiters->quiet);
}

static void let_go(struct waiter *waiter)
{
    if (--waiter->holders == 0)
        free(waiter);
}

static void on_answer(void *context, struct result *result, const struct error *err)
{
    struct waiter *waiter = context;
    struct waiters *waiters = waiter->waiters;
    pthread_mutex_lock(&waiters->lock);
    if (waiter->request)
        claim_and_reply(waiter, result, !result && err->code == ENOENT ? ENOENT : EIO);
    let_go(waiter);
    pthread_mutex_unlock(&waiters->lock);
    if (result)
        result_release(result);
}

static void on_interrupt(fuse_req_t, void *context)
{
    struct waiter *waiter = context;
    pthread_mutex_lock(&waiter->waiters->lock);
    waiter->interrupted = true;
    pthread_cond_signal(&waiter->waiters->signalled);
    pthread_mutex_unlock(&waiter->waiters->lock);
}

/* The first waiter to be freed now. Sets *watching if another has had a signal. */
static struct waiter *find_due(struct waiters *waiters, bool *watching)
{
    struct waiter *waiter;
    /* NOLINTBEGIN(clang-analyzer-unix.Malloc): a waiter leaves the list before it is freed */
    LIST_FOREACH (waiter, &waiters->parked, link) {
        if (waiters->stopping || (waiter->interrupted && caller_must_wake(waiter->thread)))
            break;
        *watching |= waiter->interrupted;
    }
    return waiter;
    /* NOLINTEND(clang-analyzer-unix.Malloc) */
}

static void *watch_signals(void *context)
{
    struct waiters *waiters = context;
    pthread_mutex_lock(&waiters->lock);
    while (!waiters->stopping || !LIST_EMPTY(&waiters->parked)) {
        bool watching = false;
        struct waiter *due = find_due(waiters, &watching);
        if (due) {
            due->holders++;
            claim_and_reply(due, nullptr, waiters->stopping ? EIO : EINTR);
            let_go(due);
        } else if (watching) {
            pthread_mutex_unlock(&waiters->lock);
            clock_sleep(WATCH_INTERVAL);
            pthread_mutex_lock(&waiters->lock);
        } else {
            pthread_cond_wait(&waiters->signalled, &waiters->lock);
        }
    }
    while (waiters->replying)
        pthread_cond_wait(&waiters->quiet, &waiters->lock);
    pthread_mutex_unlock(&waiters->lock);
    return nullptr;
}

struct waiters *waiters_new()
{
    struct waiters *waiters = malloc(sizeof *waiters);
    if (!waiters)
        return nullptr;
    *waiters = (struct waiters){
        .lock = PTHREAD_MUTEX_INITIALIZER, .signalled = PTHREAD_COND_INITIALIZER, .quiet = PTHREAD_COND_INITIALIZER};
    if (pthread_create(&waiters->watcher, nullptr, watch_signals, waiters) == 0)
        return waiters;
    free(waiters);
    return nullptr;
}

void waiters_stop(struct waiters *waiters)
{
    if (!waiters)
        return;
    pthread_mutex_lock(&waiters->lock);
    waiters->stopping = true;
    pthread_cond_signal(&waiters->signalled);
    pthread_mutex_unlock(&waiters->lock);
    pthread_join(waiters->watcher, nullptr);
}

void waiters_free(struct waiters *waiters)
{
    free(waiters);
}

void waiter_park(fuse_req_t request, struct node *node, waiter_reply_fn *reply)
{
    struct mount *mount = mount_of(request);
    struct waiter *waiter = malloc(sizeof *waiter);
    if (!waiter) {
        fuse_reply_err(request, ENOMEM);
        return;
    }
    *waiter = (struct waiter){mount->waiters, request, false, 1, fuse_req_ctx(request)->pid, node, reply, {}};
    struct tree_entry entry = node->entry; /* once it is parked, the request and its node may go at any moment */
    fuse_req_interrupt_func(request, on_interrupt, waiter);
    pthread_mutex_lock(&mount->waiters->lock);
    LIST_INSERT_HEAD(&mount->waiters->parked, waiter, link);
    if (waiter->interrupted)
        pthread_cond_signal(&mount->waiters->signalled);
    pthread_mutex_unlock(&mount->waiters->lock);
    workspace_demand(mount->workspace, entry.job, entry.product, on_answer, waiter);
}
