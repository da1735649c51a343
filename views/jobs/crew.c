/* A thread that has finished its task lingers for the next one, since waking it is quicker than starting another. */
#include "views/jobs/crew.h"

#include <stdlib.h>

#include "engine/base/span.h"
#include "views/clock.h"

#define LINGER (5 * SECOND)
#define STACK_SIZE (16 * MIB) /* planning recurses through 64 views, and through each one's query */

struct crew_task {
    struct crew_task *next;
    void (*work)(void *object, int argument);
    void *object;
    int argument;
};

/* With the lock held, by a thread that is counted as idle or has been promised a task. */
static struct crew_task *await_task(struct crew *crew)
{
    struct timespec deadline = clock_to(clock_now(CLOCK_MONOTONIC) + LINGER);
    while (!crew->tasks && !crew->dismissed)
        if (pthread_cond_clockwait(&crew->wake, &crew->lock, CLOCK_MONOTONIC, &deadline))
            break;
    struct crew_task *task = crew->tasks;
    if (task)
        crew->tasks = task->next;
    return task;
}

static void *serve(void *context)
{
    struct crew *crew = context;
    pthread_mutex_lock(&crew->lock);
    for (struct crew_task *task; (task = await_task(crew)); crew->idle++) {
        pthread_mutex_unlock(&crew->lock);
        task->work(task->object, task->argument);
        free(task);
        pthread_mutex_lock(&crew->lock);
    }
    crew->idle--;
    crew->threads--;
    pthread_cond_signal(&crew->gone);
    pthread_mutex_unlock(&crew->lock);
    return nullptr;
}

/* With the lock held. Returns an errno value. */
static int hire(struct crew *crew)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    int code = pthread_create(&thread, &attributes, serve, crew);
    pthread_attr_destroy(&attributes);
    crew->threads += !code;
    crew->idle += !code;
    return code;
}

int crew_start(struct crew *crew, void (*work)(void *object, int argument), void *object, int argument,
               struct error *err)
{
    struct crew_task *task = malloc(sizeof *task);
    if (!task)
        return error_no_memory(err);
    pthread_mutex_lock(&crew->lock);
    int code = crew->idle ? 0 : hire(crew);
    if (!code) {
        *task = (struct crew_task){crew->tasks, work, object, argument};
        crew->tasks = task;
        crew->idle--;
        pthread_cond_signal(&crew->wake);
    }
    pthread_mutex_unlock(&crew->lock);
    if (!code)
        return 0;
    free(task);
    errno = code;
    return error_errno(err, "cannot start a thread");
}

void crew_dismiss(struct crew *crew)
{
    pthread_mutex_lock(&crew->lock);
    crew->dismissed = true;
    pthread_cond_broadcast(&crew->wake);
    while (crew->threads)
        pthread_cond_wait(&crew->gone, &crew->lock);
    pthread_mutex_unlock(&crew->lock);
}
