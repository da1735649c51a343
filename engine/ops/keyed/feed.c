/* What all feeds share, and those that are made of other feeds or of a partition. */
#include "engine/ops/keyed/feed.h"

#include "engine/ops/keyed/crowd.h"
#include "engine/ops/keyed/record.h"

void *row_feed_new(const struct row_feed *like, size_t size, struct error *err)
{
    struct row_feed *feed = memory_alloc(&like->run->memory, size, err);
    if (feed)
        *feed =
            (struct row_feed){.run = like->run, .words = like->words, .numbered = like->numbered, .rows = like->rows};
    return feed;
}

int row_feed_next(struct row_feed *feed, unsigned worker, struct row_batch *batch, struct error *err)
{
    row_batch_empty(batch);
    int status = run_check(feed->run, err) < 0 ? -1 : feed->next(feed, worker, batch, err);
    if (status > 0) {
        batch->seq -= feed->first_seq;
        feed->rows_given += batch->count;
        feed->seqs_given += !batch->more;
    }
    return status;
}

void row_feed_close(struct row_feed *feed)
{
    if (feed && feed->close)
        feed->close(feed);
    memory_free(feed);
}

void row_feed_renumber(struct row_feed *feed)
{
    feed->first_seq = feed->seqs_given;
}

struct drain {
    struct row_feed *feed;
    row_feed_take_fn *take;
    void *context;
    atomic_bool stopped;
};

static int drain_batches(void *context, unsigned worker, struct error *err)
{
    struct drain *drain = context;
    struct row_batch batch = {};
    int status = 0;
    while ((batch.more || !drain->stopped) && (status = row_feed_next(drain->feed, worker, &batch, err)) > 0 &&
           (status = drain->take(drain->context, worker, &batch, err)) >= 0)
        if (status)
            drain->stopped = true;
    row_batch_release(&batch);
    return MIN(status, 0);
}

int row_feed_drain(struct row_feed *feed, row_feed_take_fn *take, void *context, struct error *err)
{
    struct drain drain = {feed, take, context, false};
    row_feed_renumber(feed);
    if (run_parallel(feed->run, feed->run->threads, drain_batches, &drain, err) < 0)
        return -1;
    return drain.stopped && !row_feed_is_spent(feed);
}

struct partition_feed {
    struct row_feed feed;
    const struct partitions *partitions;
    uint32_t index;
    pthread_mutex_t lock; /* guards the two below */
    size_t number;
    uint64_t position;
};

static int partition_next(struct row_feed *feed, unsigned, struct row_batch *batch, struct error *err)
{
    struct partition_feed *self = (struct partition_feed *)feed;
    pthread_mutex_lock(&self->lock);
    size_t number = self->number;
    bool left = number < partitions_block_count(self->partitions, self->index);
    batch->position = self->position;
    if (left)
        self->position += partitions_blocks(self->partitions, self->index)[self->number++].records;
    pthread_mutex_unlock(&self->lock);
    if (!left)
        return 0;
    struct partition_block block;
    if (partitions_read(self->partitions, self->index, number, &batch->bytes, &block, err) < 0 ||
        records_read(block.data, block.records, (struct record_form){feed->words, true}, feed->run, batch, err) < 0)
        return -1;
    batch->seq = number;
    batch->more = false;
    return 1;
}

struct row_feed *row_feed_from_partition(const struct partitions *partitions, uint32_t index, bool words,
                                         struct error *err)
{
    struct row_feed like = {.run = partitions->run, .words = words, .numbered = true};
    struct partition_feed *self = row_feed_new(&like, sizeof *self, err);
    if (!self)
        return nullptr;
    self->feed.next = partition_next;
    self->feed.rows = partitions->list[index].records;
    self->partitions = partitions;
    self->index = index;
    self->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    return &self->feed;
}

struct chain {
    struct row_feed feed, *first, *second;
    struct crowd in_first; /* its length is known once they have all left */
    struct {
        bool inside, past;
    } workers[RUN_MAX_THREADS];
};

static int chain_next(struct row_feed *feed, unsigned worker, struct row_batch *batch, struct error *err)
{
    struct chain *self = (struct chain *)feed;
    if (!self->workers[worker].past) {
        if (!self->workers[worker].inside)
            crowd_enter(&self->in_first);
        int status = row_feed_next(self->first, worker, batch, err);
        self->workers[worker].inside = status > 0 && batch->more;
        if (!self->workers[worker].inside)
            crowd_leave(&self->in_first);
        if (status)
            return status;
        self->workers[worker].past = true;
        if (crowd_wait(&self->in_first, feed->run, err) < 0)
            return -1;
    }
    int status = row_feed_next(self->second, worker, batch, err);
    batch->seq += self->first->seqs_given - self->first->first_seq;
    return status;
}

static void chain_close(struct row_feed *feed)
{
    row_feed_close(((struct chain *)feed)->first);
    row_feed_close(((struct chain *)feed)->second);
}

struct row_feed *row_feed_chain(struct row_feed *first, struct row_feed *second, struct error *err)
{
    struct chain *self = first && second ? row_feed_new(second, sizeof *self, err) : nullptr;
    if (!self) {
        row_feed_close(first);
        row_feed_close(second);
        return nullptr;
    }
    row_feed_renumber(self->first = first);
    row_feed_renumber(self->second = second);
    self->feed.next = chain_next;
    self->feed.close = chain_close;
    self->feed.rows = first->rows + second->rows - MIN(second->rows, second->rows_given);
    return &self->feed;
}

/* The batch was read as worker 0, and only that worker may continue it. So whoever takes it trades numbers with 0. */
struct peek {
    struct row_feed feed, *input;
    struct row_batch first;
    bool found;
    atomic_int taker; /* -1 until it is taken */
};

static int peek_next(struct row_feed *feed, unsigned worker, struct row_batch *batch, struct error *err)
{
    struct peek *self = (struct peek *)feed;
    int taker = -1;
    if (!atomic_compare_exchange_strong(&self->taker, &taker, (int)worker))
        return row_feed_next(self->input,
                             worker == (unsigned)taker ? 0
                             : worker                  ? worker
                                                       : (unsigned)taker,
                             batch, err);
    row_batch_release(batch);
    *batch = self->first;
    self->first = (struct row_batch){};
    return self->found;
}

static void peek_close(struct row_feed *feed)
{
    row_batch_release(&((struct peek *)feed)->first);
    row_feed_close(((struct peek *)feed)->input);
}

struct row_feed *row_feed_peek(struct row_feed *feed, const struct row_batch **first, struct error *err)
{
    struct peek *self = feed ? row_feed_new(feed, sizeof *self, err) : nullptr;
    if (!self) {
        row_feed_close(feed);
        return nullptr;
    }
    self->feed.next = peek_next;
    self->feed.close = peek_close;
    self->input = feed;
    self->taker = -1;
    int status = row_feed_next(feed, 0, &self->first, err);
    if (status < 0) {
        row_feed_close(&self->feed);
        return nullptr;
    }
    self->found = status;
    *first = &self->first;
    return &self->feed;
}
