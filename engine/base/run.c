/* Each parallel phase starts its own threads, which costs microseconds. So an idle mount has none, and the kernel
 * shares the CPUs fairly between a large job and a small one. */
#include "engine/base/run.h"

#include <linux/futex.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static pthread_mutex_t remote_lock = PTHREAD_MUTEX_INITIALIZER;

void run_set_remote(struct run_control *control, const struct run_remote *remote)
{
    pthread_mutex_lock(&remote_lock);
    control->remote = *remote;
    pthread_mutex_unlock(&remote_lock);
}

void run_describe_remote(const struct run_control *control, json_t *status)
{
    pthread_mutex_lock(&remote_lock);
    if (control->remote.application[0])
        json_object_set_new(status, "application_id", json_string(control->remote.application));
    if (control->remote.activity[0])
        json_object_set_new(status, "activity", json_string(control->remote.activity));
    pthread_mutex_unlock(&remote_lock);
}

int run_open(struct run *run, struct run_control *control, struct error *err)
{
    *run = (struct run){.control = control,
                        .threads = MIN(MAX(control->threads, 1), RUN_MAX_THREADS),
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .counters = json_object()};
    if (!run->counters)
        return error_no_memory(err);
    control->work_done = control->work_total = control->rows_in = 0;
    account_open(&run->memory, control->budget);
    return 0;
}

void run_close(struct run *run)
{
    account_close(&run->memory);
    json_decref(run->counters);
    pthread_mutex_destroy(&run->lock);
}

int run_check(struct run *run, struct error *err)
{
    if (unlikely(run->control->cancelled || run->failed))
        return error_set(err, ECANCELED, "cancelled");
    return 0;
}

void run_count(struct run *run, const char *name, const char *input, uint64_t amount)
{
    pthread_mutex_lock(&run->lock);
    json_t *counters = run->counters;
    if (input) {
        if (!json_is_object(json_object_get(counters, name)))
            json_object_set_new(counters, name, json_object());
        counters = json_object_get(counters, name);
        name = input;
    }
    json_int_t total = json_integer_value(json_object_get(counters, name)) + (json_int_t)amount;
    json_object_set_new(counters, name, json_integer(total));
    pthread_mutex_unlock(&run->lock);
}

struct phase {
    struct run *run;
    run_work_fn *work;
    void *context;
    struct error *err; /* these two are guarded by the run's lock */
    bool failed;
};

struct worker {
    struct phase *phase;
    unsigned number;
    pthread_t thread;
};

static void phase_fail(struct phase *phase, const struct error *err)
{
    pthread_mutex_lock(&phase->run->lock);
    if (!phase->failed || err->code == ERROR_REDO || phase->err->code == ECANCELED)
        *phase->err = *err;
    phase->failed = true;
    phase->run->failed = true;
    pthread_mutex_unlock(&phase->run->lock);
}

static void *worker_main(void *argument)
{
    const struct worker *worker = argument;
    struct error err;
    if (worker->phase->work(worker->phase->context, worker->number, &err) < 0)
        phase_fail(worker->phase, &err);
    return nullptr;
}

int run_parallel(struct run *run, unsigned workers, run_work_fn *work, void *context, struct error *err)
{
    struct phase phase = {run, work, context, err, false};
    struct worker team[RUN_MAX_THREADS];
    unsigned started = 1;
    for (; started < MIN(workers, run->threads); started++) {
        team[started] = (struct worker){.phase = &phase, .number = started};
        int code = pthread_create(&team[started].thread, nullptr, worker_main, &team[started]);
        if (code) {
            struct error failure;
            error_set(&failure, code, "cannot start a thread");
            phase_fail(&phase, &failure);
            break;
        }
    }
    worker_main(&(struct worker){.phase = &phase});
    for (unsigned i = 1; i < started; i++)
        pthread_join(team[i].thread, nullptr);
    if (!phase.failed)
        return 0;
    run->failed = false; /* the caller may recover, as by spilling or settling a guess */
    return -1;
}

struct task_list {
    struct run *run;
    run_task_fn *task;
    void *context;
    size_t count;
    atomic_size_t next;
};

static int take_tasks(void *context, unsigned worker, struct error *err)
{
    struct task_list *list = context;
    for (size_t task; (task = list->next++) < list->count;)
        if (run_check(list->run, err) < 0 || list->task(list->context, worker, task, err) < 0)
            return -1;
    return 0;
}

int run_tasks(struct run *run, size_t count, run_task_fn *task, void *context, struct error *err)
{
    struct task_list list = {run, task, context, count, 0};
    return run_parallel(run, (unsigned)MIN(count, run->threads), take_tasks, &list, err);
}

static void cpu_relax()
{
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
}

/* A turn usually comes within a chunk's time, which is less than sleeping and waking take: so spin, then yield,
 * and only then sleep. A sleeper wakes now and then to notice a failure. */
int turnstile_enter(struct turnstile *gate, struct run *run, uint64_t seq, struct error *err)
{
    enum { SPINS = 256, YIELDS = 512 };
    const struct timespec nap = {.tv_nsec = 2000000};
    for (uint64_t round = 0;; round++) {
        unsigned turn = atomic_load_explicit(&gate->turn, memory_order_acquire);
        if (turn == (unsigned)seq)
            return 0;
        if (round < SPINS) {
            cpu_relax();
        } else if (run_check(run, err) < 0) {
            return -1;
        } else if (round < SPINS + YIELDS) {
            sched_yield();
        } else {
            gate->sleepers++;
            syscall(SYS_futex, &gate->turn, FUTEX_WAIT_PRIVATE, turn, &nap, nullptr, 0);
            gate->sleepers--;
        }
    }
}

void turnstile_leave(struct turnstile *gate)
{
    gate->turn++;
    if (gate->sleepers)
        syscall(SYS_futex, &gate->turn, FUTEX_WAKE_PRIVATE, INT32_MAX, nullptr, nullptr, 0);
}
