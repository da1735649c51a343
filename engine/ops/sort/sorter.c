#include "engine/ops/sort/sorter.h"

#include "engine/ops/sort/passes.h"

int sorter_open(struct sorter *sorter, const struct sort_task *task, struct error *err)
{
    struct run *run = task->run;
    *sorter = (struct sorter){.task = *task,
                              .pool = {.run = run, .overdraft = PTHREAD_MUTEX_INITIALIZER},
                              .runs = {.run = run, .lock = PTHREAD_MUTEX_INITIALIZER}};
    if (!(sorter->collectors = run_array(run, struct collector, run->threads, err)) ||
        !(sorter->readers = run_array(run, struct sort_reader, run->threads, err)))
        return -1;
    for (unsigned worker = 0; worker < run->threads; worker++)
        sorter->collectors[worker] =
            (struct collector){&sorter->task, &sorter->runs, worker, .store.pool = &sorter->pool};
    return 0;
}

static int cut_slab(void *context, unsigned worker, size_t slab, struct error *err)
{
    struct sorter *sorter = context;
    return ranges_cut_slab(&sorter->ranges, slab, &sorter->collectors[worker].scratch, err);
}

static int prepare_ranges(struct sorter *sorter, struct error *err)
{
    struct run *run = sorter->task.run;
    size_t longest = 1;
    for (unsigned worker = 0; worker < run->threads; worker++) {
        longest = MAX(longest, sorter->collectors[worker].most_asked);
        const struct buffer *list = &sorter->collectors[worker].store.list;
        if (buffer_append(&sorter->slabs, &run->memory, list->data, list->size, err) < 0)
            return -1;
    }
    sorter->places = (int)MIN(run->threads, 1 + 3 * memory_record_limit(run->control->budget) / longest);
    size_t count = sorter->slabs.size / sizeof(struct slab);
    if (ranges_choose(&sorter->ranges, &sorter->task, (struct slab *)sorter->slabs.data, count, err) < 0 ||
        run_tasks(run, count, cut_slab, sorter, err) < 0)
        return -1;
    for (unsigned worker = 0; worker < run->threads; worker++)
        collector_release_scratch(&sorter->collectors[worker]);
    return 0;
}

static int spill_the_rest(void *context, unsigned worker, struct error *err)
{
    struct collector *collector = &((struct sorter *)context)->collectors[worker];
    int status = collector_spill(collector, err);
    collector_release_scratch(collector);
    sort_store_release(&collector->store);
    return status;
}

static int prepare_merger(struct sorter *sorter, struct error *err)
{
    struct run *run = sorter->task.run;
    unsigned workers;
    if (run_parallel(run, run->threads, spill_the_rest, sorter, err) < 0 ||
        !(sorter->merger = passes_finish(&sorter->task, &sorter->runs, &workers, err)))
        return -1;
    sorter->places = (int)workers;
    return 0;
}

int sorter_finish(struct sorter *sorter, struct error *err)
{
    return run_set_count(&sorter->runs) ? prepare_merger(sorter, err) : prepare_ranges(sorter, err);
}

static int load_range(struct sorter *sorter, struct sort_reader *reader, struct error *err)
{
    reader->admitted = reader->admitted || atomic_fetch_sub(&sorter->places, 1) > 0;
    if (!reader->admitted || sorter->rows_loaded >= sorter->task.limit)
        return 0;
    if (sorter->merger)
        return merger_next(sorter->merger, &reader->claim, &reader->batch, err);
    if ((reader->claim.range = sorter->next_range++) >= sorter->ranges.count)
        return 0;
    return ranges_load(&sorter->ranges, reader->claim.range, &reader->batch, err) < 0 ? -1 : 1;
}

int sorter_next(struct sorter *sorter, unsigned worker, struct error *err)
{
    struct sort_reader *reader = &sorter->readers[worker];
    int status = load_range(sorter, reader, err);
    if (status > 0) {
        reader->taken = 0;
        sorter->rows_loaded += reader->batch.count;
    }
    return status;
}

void sorter_close(struct sorter *sorter)
{
    for (unsigned worker = 0; sorter->readers && worker < sorter->task.run->threads; worker++) {
        collector_release_scratch(&sorter->collectors[worker]);
        sort_store_release(&sorter->collectors[worker].store);
        sort_batch_release(&sorter->readers[worker].batch);
        merger_claim_release(&sorter->readers[worker].claim);
    }
    ranges_release(&sorter->ranges);
    buffer_release(&sorter->slabs);
    merger_free(sorter->merger);
    run_set_close(&sorter->runs);
    memory_free(sorter->collectors);
    memory_free(sorter->readers);
    *sorter = (struct sorter){};
}
