/* The thread starts with the first request, and sleeps without a timer while there is none. */
#include "views/storage/chore.h"

#include "views/clock.h"

static void *serve(void *context)
{
    struct chore *chore = context;
    pthread_mutex_lock(&chore->lock);
    while (!chore->stopping) {
        if (!chore->wanted) {
            pthread_cond_wait(&chore->wake, &chore->lock);
            continue;
        }
        struct timespec due = clock_to(clock_now(CLOCK_MONOTONIC) + chore->delay);
        while (!chore->stopping && pthread_cond_clockwait(&chore->wake, &chore->lock, CLOCK_MONOTONIC, &due) == 0)
            continue;
        if (chore->stopping)
            break;
        chore->wanted = false;
        pthread_mutex_unlock(&chore->lock);
        chore->work(chore->context);
        pthread_mutex_lock(&chore->lock);
    }
    pthread_mutex_unlock(&chore->lock);
    return nullptr;
}

void chore_init(struct chore *chore, int64_t delay, void (*work)(void *context), void *context)
{
    *chore = (struct chore){.work = work,
                            .context = context,
                            .delay = delay,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .wake = PTHREAD_COND_INITIALIZER};
}

void chore_request(struct chore *chore)
{
    pthread_mutex_lock(&chore->lock);
    if (!chore->wanted)
        pthread_cond_signal(&chore->wake);
    chore->wanted = true;
    if (!chore->started) /* if this fails, the next request tries again */
        chore->started = pthread_create(&chore->thread, nullptr, serve, chore) == 0;
    pthread_mutex_unlock(&chore->lock);
}

void chore_stop(struct chore *chore)
{
    pthread_mutex_lock(&chore->lock);
    chore->stopping = true;
    pthread_cond_signal(&chore->wake);
    pthread_mutex_unlock(&chore->lock);
    if (chore->started)
        pthread_join(chore->thread, nullptr);
}
