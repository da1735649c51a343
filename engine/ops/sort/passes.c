/* The runs form a queue. A pass takes groups from its front, each for one worker, and adds their merges at its back. */
#include "engine/ops/sort/passes.h"

#define MOST_RUNS 512    /* beyond this, a range is far larger than the cache */
#define ENOUGH_WORKERS 4 /* more are not worth another pass */

struct pass {
    const struct sort_task *task;
    struct run_set *set;
    struct sorted_run *runs; /* taken out of the set */
    size_t count, group_size;
    atomic_size_t next;
};

/* How many workers fit in memory: on one merger, or each on its own. */
static size_t workers_that_fit(size_t memory, size_t runs, const struct sorted_run *longest, bool together)
{
    size_t shared = merger_shared_memory(runs, longest), each = merger_worker_memory(runs, longest);
    return together ? (memory - MIN(memory, shared)) / each : memory / (shared + each);
}

static int merge_group(const struct pass *pass, const struct sorted_run *runs, size_t count, unsigned worker,
                       struct error *err)
{
    const struct sort_task *task = pass->task;
    struct merger_claim claim = {};
    struct sort_batch batch = {};
    struct run_writer writer;
    struct merger *merger = nullptr;
    uint64_t size = 0, rows = 0;
    for (size_t i = 0; i < count; i++)
        size += runs[i].rows.end - runs[i].rows.start;
    int status = run_writer_open(&writer, pass->set, worker, size, err);
    if (status == 0 && !(merger = merger_new(task, pass->set, runs, count, err)))
        status = -1;
    while (status == 0 && rows < task->limit && (status = merger_next(merger, &claim, &batch, err)) > 0) {
        status = task->method->save(&writer, batch.items, batch.count, err);
        rows += batch.count;
    }
    if (status == 0)
        status = run_writer_finish(&writer, err);
    for (size_t i = 0; i < count; i++)
        run_set_discard(pass->set, &runs[i]);
    merger_free(merger);
    merger_claim_release(&claim);
    sort_batch_release(&batch);
    run_writer_release(&writer);
    return status;
}

static int merge_groups(void *context, unsigned worker, struct error *err)
{
    struct pass *pass = context;
    for (size_t first; (first = atomic_fetch_add(&pass->next, pass->group_size)) < pass->count;)
        if (merge_group(pass, pass->runs + first, MIN(pass->group_size, pass->count - first), worker, err) < 0)
            return -1;
    return 0;
}

/* Merges as few runs as will leave `most`, or else all of them. */
static int run_pass(const struct sort_task *task, struct run_set *set, size_t most, unsigned workers, struct error *err)
{
    size_t count = run_set_count(set), surplus = count - most;
    size_t group_size = MIN(most, howmany(surplus, workers) + 1), groups = howmany(surplus, group_size - 1);
    struct pass pass = {task, set, .count = MIN(count, surplus + groups), .group_size = group_size};
    size_t size = pass.count * sizeof *pass.runs;
    if (!(pass.runs = memory_alloc(&task->run->memory, size, err)))
        return -1;
    memcpy(pass.runs, set->list.data, size);
    set->list.size -= size;
    memmove(set->list.data, set->list.data + size, set->list.size);
    int status = run_parallel(task->run, workers, merge_groups, &pass, err);
    memory_free(pass.runs);
    return status;
}

struct merger *passes_finish(const struct sort_task *task, struct run_set *set, unsigned *workers, struct error *err)
{
    unsigned threads = task->run->threads;
    size_t memory = MAX(memory_spare(&task->run->memory) / 4 * 3, 2 * MEMORY_FLOOR);
    for (;;) {
        const struct sorted_run *runs = (const struct sorted_run *)set->list.data;
        size_t count = run_set_count(set), most = MIN(count, MOST_RUNS);
        struct sorted_run longest = {};
        for (size_t i = 0; i < count; i++) {
            longest.longest_key = MAX(longest.longest_key, runs[i].longest_key);
            longest.longest_record = MAX(longest.longest_record, runs[i].longest_record);
        }
        size_t wanted = MAX(1, MIN(MIN(threads, ENOUGH_WORKERS), workers_that_fit(memory / 2, 2, &longest, true)));
        while (most > 2 && workers_that_fit(memory, most, &longest, true) < wanted)
            most--;
        *workers = (unsigned)MAX(1, MIN(threads, workers_that_fit(memory, most, &longest, most == count)));
        if (most == count)
            return merger_new(task, set, runs, count, err);
        if (run_pass(task, set, most, *workers, err) < 0)
            return nullptr;
    }
}
