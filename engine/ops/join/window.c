/* Batches arrive in any order, and wait in `arrivals` until those before them have been shelved.
 *
 * Nobody waits for ever: once the window is full only the worker with the earliest left batch reads on, and it waits
 * for nobody but readers. If it alone overfills the window, as one key with very many rows can, the join gives up. */
#include "engine/ops/join/window.h"

#include <time.h>

struct pin {
    struct shelf *shelf; /* or nullptr */
    uint64_t seq;
};

struct window {
    struct row_feed *feed;
    window_retire_fn *retire;
    void *context;
    size_t full, overfull; /* in bytes */

    pthread_mutex_t lock; /* guards all below */
    pthread_cond_t changed;
    struct key_order order;
    struct shelf *head, *tail; /* never nullptr: the first shelf is an empty one */
    struct shelf *frontier;    /* the furthest that any pin has been; later keys are no less, so they may start there */
    struct shelf *arrivals, *spares;
    uint64_t next_seq;
    size_t footprint;
    unsigned readers;
    bool exhausted, finishing, finished;
    struct pin pins[RUN_MAX_THREADS];
};

int key_order_give_up(struct run *run, struct error *err)
{
    run->control->unsorted = true;
    return error_set(err, ERROR_REDO, "the inputs of a join cannot be merged in order");
}

bool key_order_holds_within(const struct key_layout *layout, const struct key_batch *keys)
{
    if (keys->words && !memchr(keys->blank, 1, keys->count)) {
        const int64_t *words = (const int64_t *)keys->codes;
        bool falls = false;
        for (uint32_t row = 1; row < keys->count; row++)
            falls |= words[row] < words[row - 1];
        return !falls;
    }
    for (uint32_t row = 0, last = UINT32_MAX; row < keys->count; row++) {
        if (keys->blank[row])
            continue;
        if (last != UINT32_MAX && key_order_compare(layout, keys, last, keys, row) > 0)
            return false;
        last = row;
    }
    return true;
}

int key_order_continue(struct key_order *order, const struct key_batch *keys, struct run *run, struct error *err)
{
    uint32_t first = 0, end = keys->count;
    while (first < end && keys->blank[first])
        first++;
    while (first < end && keys->blank[end - 1])
        end--;
    if (first == end)
        return 0;
    struct span bytes = {order->bytes.data, order->bytes.size};
    struct key_batch before = {.words = keys->words, .codes = &order->word, .spans = &bytes};
    if (order->started && key_order_compare(order->layout, &before, 0, keys, first) > 0)
        return key_order_give_up(run, err);
    order->started = true;
    order->word = keys->codes[end - 1];
    order->bytes.size = 0;
    if (keys->words)
        return 0;
    return buffer_append(&order->bytes, &run->memory, keys->spans[end - 1].data, keys->spans[end - 1].size, err);
}

struct window *window_open(struct row_feed *feed, const struct key_layout *layout, window_retire_fn *retire,
                           void *context, struct error *err)
{
    struct run *run = feed->run;
    struct window *window = run_array(run, struct window, 1, err);
    struct shelf *empty = window ? run_array(run, struct shelf, 1, err) : nullptr;
    if (!empty) {
        row_feed_close(feed);
        return nullptr;
    }
    size_t room = MAX(run->control->budget->limit / 4, 4 * MIB), full = MIN(run->threads * 2 * MIB, room);
    *window = (struct window){.feed = feed,
                              .retire = retire,
                              .context = context,
                              .full = full,
                              .overfull = full + room,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .changed = PTHREAD_COND_INITIALIZER,
                              .order = {.layout = layout},
                              .head = empty,
                              .tail = empty,
                              .frontier = empty};
    return window;
}

static void free_shelves(struct shelf *shelf)
{
    for (struct shelf *next; shelf; shelf = next) {
        next = shelf->next;
        row_batch_release(&shelf->batch);
        memory_free(shelf);
    }
}

void window_close(struct window *window)
{
    if (!window)
        return;
    free_shelves(window->head);
    free_shelves(window->arrivals);
    free_shelves(window->spares);
    buffer_release(&window->order.bytes);
    row_feed_close(window->feed);
    pthread_cond_destroy(&window->changed);
    pthread_mutex_destroy(&window->lock);
    memory_free(window);
}

/* The functions from here to the public ones are called with the lock held. */

static bool has_ended(const struct window *window)
{
    return window->exhausted && !window->readers;
}

/* The pin of the earliest left batch, or nullptr. *needed is the first shelf that anyone may need. */
static const struct pin *survey(const struct window *window, const struct shelf **needed)
{
    const struct pin *earliest = nullptr;
    *needed = window->finishing ? window->tail : window->frontier;
    for (const struct pin *pin = window->pins; pin < window->pins + window->feed->run->threads; pin++) {
        if (pin->shelf && pin->shelf->number < (*needed)->number)
            *needed = pin->shelf;
        if (pin->shelf && (!earliest || pin->seq < earliest->seq))
            earliest = pin;
    }
    return earliest;
}

static int retire_shelves(struct window *window, struct error *err)
{
    const struct shelf *needed;
    survey(window, &needed);
    while (window->head != needed) {
        struct shelf *shelf = window->head;
        if (window->retire && window->retire(window->context, shelf, err) < 0)
            return -1;
        window->head = shelf->next;
        if (window->frontier == shelf)
            window->frontier = shelf->next;
        window->footprint -= shelf->footprint;
        row_batch_empty(&shelf->batch);
        shelf->next = window->spares;
        window->spares = shelf;
    }
    pthread_cond_broadcast(&window->changed);
    return 0;
}

static int shelve(struct window *window, struct shelf *arrived, struct error *err)
{
    struct shelf **link = &window->arrivals;
    while (*link)
        link = &(*link)->next;
    *link = arrived;
    window->footprint += arrived->footprint;
    for (link = &window->arrivals; *link;) {
        struct shelf *shelf = *link;
        if (shelf->batch.seq != window->next_seq) {
            link = &shelf->next;
            continue;
        }
        *link = shelf->next;
        shelf->next = nullptr;
        shelf->number = window->tail->number + 1;
        window->tail = window->tail->next = shelf;
        window->next_seq += !shelf->batch.more;
        if (key_order_continue(&window->order, &shelf->batch.keys, window->feed->run, err) < 0)
            return -1;
        link = &window->arrivals;
    }
    return retire_shelves(window, err);
}

/* Called without the lock. */
static int fill_shelf(struct window *window, unsigned worker, struct shelf *shelf, struct error *err)
{
    struct row_batch *batch = &shelf->batch;
    int status = row_feed_next(window->feed, worker, batch, err);
    if (status <= 0)
        return status;
    if (!key_order_holds_within(window->order.layout, &batch->keys))
        return key_order_give_up(window->feed->run, err);
    shelf->bits = memset(batch->refs, 0, batch->count * sizeof *batch->refs);
    shelf->footprint = row_batch_footprint(batch);
    return 1;
}

/* Reads a batch and whatever continues it, dropping the lock meanwhile. A reader that fails stays counted, so that
 * nobody takes the failure for the end. */
static int read_on(struct window *window, unsigned worker, struct error *err)
{
    struct run *run = window->feed->run;
    window->readers++;
    for (bool more = true; more;) {
        if (window->footprint > window->overfull)
            return key_order_give_up(run, err);
        struct shelf *shelf = window->spares ? window->spares : run_array(run, struct shelf, 1, err);
        if (!shelf)
            return -1;
        window->spares = shelf->next;
        shelf->next = nullptr;
        pthread_mutex_unlock(&window->lock);
        int status = fill_shelf(window, worker, shelf, err);
        pthread_mutex_lock(&window->lock);
        more = status > 0 && shelf->batch.more;
        window->exhausted |= status == 0;
        if (status <= 0)
            free_shelves(shelf);
        if (status < 0 || (status > 0 && shelve(window, shelf, err) < 0))
            return -1;
    }
    window->readers--;
    pthread_cond_broadcast(&window->changed);
    return 0;
}

/* Reads a batch if this worker may, and otherwise waits a little for a change. */
static int make_progress(struct window *window, unsigned worker, struct error *err)
{
    enum { NAP_NANOSECONDS = 2000000, NANOSECONDS = 1000000000 };
    const struct shelf *needed;
    const struct pin *earliest = survey(window, &needed);
    bool leads = !window->readers && (!earliest || earliest == &window->pins[worker]);
    if (!window->exhausted && (window->footprint < window->full || leads))
        return read_on(window, worker, err);
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += (until.tv_nsec + NAP_NANOSECONDS) / NANOSECONDS;
    until.tv_nsec = (until.tv_nsec + NAP_NANOSECONDS) % NANOSECONDS;
    pthread_cond_timedwait(&window->changed, &window->lock, &until);
    return run_check(window->feed->run, err);
}

struct shelf *window_pin(struct window *window, unsigned worker, uint64_t seq)
{
    pthread_mutex_lock(&window->lock);
    struct shelf *shelf = window->frontier;
    window->pins[worker] = (struct pin){shelf, seq};
    pthread_mutex_unlock(&window->lock);
    return shelf;
}

int window_unpin(struct window *window, unsigned worker, struct error *err)
{
    pthread_mutex_lock(&window->lock);
    window->pins[worker].shelf = nullptr;
    int rc = retire_shelves(window, err);
    pthread_mutex_unlock(&window->lock);
    return rc;
}

int window_next(struct window *window, unsigned worker, struct shelf *shelf, bool move, struct shelf **next,
                struct error *err)
{
    int rc = 0;
    pthread_mutex_lock(&window->lock);
    while (rc == 0 && !shelf->next && !has_ended(window))
        rc = make_progress(window, worker, err);
    *next = shelf->next;
    if (rc == 0 && move && *next) {
        window->pins[worker].shelf = *next;
        if ((*next)->number > window->frontier->number)
            window->frontier = *next;
        rc = retire_shelves(window, err);
    }
    pthread_mutex_unlock(&window->lock);
    return rc;
}

int window_finish(struct window *window, unsigned worker, struct error *err)
{
    const struct shelf *needed;
    pthread_mutex_lock(&window->lock);
    window->finishing = true;
    int rc = retire_shelves(window, err);
    while (rc == 0 && (!has_ended(window) || survey(window, &needed)))
        rc = make_progress(window, worker, err);
    if (rc == 0 && !window->finished && window->retire)
        rc = window->retire(window->context, window->tail, err);
    window->finished |= rc == 0;
    pthread_mutex_unlock(&window->lock);
    return rc;
}
