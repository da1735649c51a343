#include "engine/derive/pass.h"

#define BYTES_A_WORKER (16 * KIB)
#define AHEAD_MOST (512 * KIB) /* a task with more to write waits for its turn */

int task_await_turn(struct task *task, struct error *err)
{
    if (!task->has_turn && turnstile_enter(&task->pass->gate, task->pass->run, task->number, err) < 0)
        return -1;
    task->has_turn = true;
    return 0;
}

static int flush(struct task *task, bool ends, struct error *err)
{
    struct pass *pass = task->pass;
    for (enum side side = 0; side < SIDES; side++)
        layer_seal_blocks(&task->ahead[side]);
    if (task_await_turn(task, err) < 0)
        return -1;
    for (enum side side = 0; side < SIDES; side++)
        if (pass->out[side] && layer_place(pass->out[side], pass->run, &task->ahead[side], err) < 0)
            return -1;
    if (ends) {
        task->has_turn = false;
        turnstile_leave(&pass->gate);
    }
    for (enum side side = 0; side < SIDES; side++)
        if (pass->out[side] && layer_write(pass->out[side], &task->ahead[side], err) < 0)
            return -1;
    return 0;
}

int task_put(struct task *task, enum side side, const struct pair *pair, struct error *err)
{
    if (task->pass->census)
        census_count(&task->census, pair);
    if (layer_add(&task->ahead[side], task->pass->run, pair, err) < 0)
        return -1;
    return unlikely(task->ahead[side].bytes.size > AHEAD_MOST) ? flush(task, false, err) : 0;
}

static int work(void *context, unsigned worker, struct error *err)
{
    struct pass *pass = context;
    struct task *task = &pass->tasks[worker];
    int status;
    for (;;) {
        task->number = TASK_UNNUMBERED;
        if ((status = run_check(pass->run, err) < 0 ? -1 : pass->step(pass->context, task, err)) <= 0)
            break;
        if (flush(task, true, err) < 0)
            return -1;
    }
    /* If an earlier task fails too, this one is cancelled while it waits. */
    if (status < 0 && task->number != TASK_UNNUMBERED && err->code != ERROR_REDO)
        task_await_turn(task, err);
    return status;
}

static void release_task(struct task *task)
{
    for (unsigned i = 0; i < TASK_WALKS; i++)
        walk_release(&task->walks[i]);
    for (enum side side = 0; side < SIDES; side++) {
        buffer_release(&task->ahead[side].bytes);
        buffer_release(&task->ahead[side].marks);
    }
    buffer_release(&task->scratch);
}

int pass_run(struct pass *pass, pass_step_fn *step, void *context, struct error *err)
{
    struct run *run = pass->run;
    unsigned workers = pass->alone ? 1 : (unsigned)MIN(run->threads, 1 + pass->bytes / BYTES_A_WORKER);
    struct blocks_ahead ahead = {.block_size = layer_block_size(run, pass->bytes)};
    pass->step = step;
    pass->context = context;
    if (!(pass->tasks = run_array(run, struct task, workers, err)))
        return -1;
    for (unsigned i = 0; i < workers; i++)
        pass->tasks[i] = (struct task){pass, i, .ahead = {ahead, ahead}};
    int status = run_parallel(run, workers, work, pass, err);
    for (unsigned i = 0; i < workers; i++) {
        if (pass->census)
            census_add(pass->census, &pass->tasks[i].census);
        release_task(&pass->tasks[i]);
    }
    memory_free(pass->tasks);
    return status;
}

int task_claim_stretch(struct task *task, struct layers layers, uint32_t size, int *found, struct error *err)
{
    size_t stretch = task->pass->next_stretch++;
    if (stretch >= walk_stretch_count(layers))
        return 0;
    task->number = stretch;
    if (walk_open(task->walks, task->pass->run, layers, err) < 0)
        return -1;
    return (*found = walk_stretch(task->walks, stretch, size, err)) < 0 ? -1 : 1;
}

struct copying {
    struct layers layers;
    bool all;
    struct sink *sink; /* or nullptr for the pass's layer */
};

static int copy_stretch(void *context, struct task *task, struct error *err)
{
    const struct copying *copying = context;
    int found, claimed = task_claim_stretch(task, copying->layers, WHOLE_KEYS, &found, err);
    if (claimed <= 0)
        return claimed;
    for (; found > 0; found = walk_next(task->walks, err)) {
        const struct pair *pair = task->walks->pair;
        if (pair->gone && !copying->all)
            continue;
        if ((copying->sink ? copying->sink->take(copying->sink, task->worker, pair, err)
                           : task_put(task, ADDED, pair, err)) < 0)
            return -1;
    }
    return found < 0 ? -1 : 1;
}

int pass_replay(struct run *run, struct layers layers, bool all, struct sink *sink, struct error *err)
{
    struct pass pass = {run, .bytes = layers_size(layers)};
    return pass.bytes ? pass_run(&pass, copy_stretch, &(struct copying){layers, all, sink}, err) : 0;
}

int pass_merge(struct run *run, struct layers layers, bool all, struct layer *out, struct error *err)
{
    struct pass pass = {run, layers_size(layers), .out[ADDED] = out};
    return pass_run(&pass, copy_stretch, &(struct copying){layers, all, nullptr}, err);
}
