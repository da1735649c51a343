/* Rows that do not fit in memory. A partition of one key cannot be divided again, but it needs no table either:
 * where a row stands in it says all that a table would. So it streams through one worker, however large it is. */
#include "engine/ops/dedup/choosing.h"

struct one_key {
    struct stream stream;
    const struct share *share;
    struct row_feed *feed;
    struct row_batch batch;
    struct chooser chooser;
    uint64_t first_label;
};

static int choose_rows(struct one_key *self, struct error *err)
{
    const struct row_batch *batch = &self->batch;
    struct chooser *chooser = &self->chooser;
    const struct dedup_options *options = chooser->dedup->options;
    if (batch->position == 0)
        self->first_label = batch->labels[0];
    int status = 0;
    for (uint32_t row = 0; row < batch->count && status == 0; row++) {
        uint64_t position = batch->position + row, label = batch->labels[row];
        uint32_t marks = (position ? RECORD_REPEATS : 0) | (position + 1 < self->share->rows ? RECORD_FOLLOWED : 0);
        struct span text = batch->texts[row];
        if (dedup_sifts(options))
            status = chooser_sift(chooser, text, label, marks, err);
        else if (options->keep == DEDUP_MERGE)
            status = chooser_merge(chooser, text, label, marks, self->first_label, err);
        else
            status = chooser_override(chooser, text, label, self->first_label, self->share->last_label, err);
    }
    return status < 0 ? -1 : chooser_detach(chooser, err);
}

static int one_key_next(struct stream *stream, unsigned worker, struct chunk **chunk, struct error *err)
{
    struct one_key *self = (struct one_key *)stream;
    int status = worker == 0 ? row_feed_next(self->feed, worker, &self->batch, err) : 0;
    if (status <= 0)
        return status;
    if (chooser_open_chunk(&self->chooser, worker, true, err) < 0)
        return -1;
    return chooser_close_chunk(&self->chooser, choose_rows(self, err), self->batch.seq, false, chunk);
}

static int solve_partition(void *context, const struct share *share, unsigned level, struct runs *runs,
                           struct error *err)
{
    const struct dedup_run *dedup = context;
    struct row_feed *feed = share_open(share, err);
    if (!feed)
        return -1;
    if (!share->one_key)
        return runs_add(runs, dedup_open_feed(dedup, feed, level, err), err);
    struct one_key self = {.stream = {.next = one_key_next, .run = dedup->run, .width = dedup->width},
                           .share = share,
                           .feed = feed,
                           .chooser = {.dedup = dedup}};
    int rc = runs_add(runs, &self.stream, err);
    chooser_release(&self.chooser);
    row_batch_release(&self.batch);
    row_feed_close(feed);
    return rc;
}

struct stream *dedup_open_divided(const struct dedup_run *dedup, struct row_feed *feed, uint64_t rows_held,
                                  unsigned level, struct error *err)
{
    struct division division = {.feeds = {feed},
                                .feed_count = 1,
                                .rows_held = rows_held,
                                .level = level,
                                .width = dedup->width,
                                .solve = solve_partition,
                                .context = (void *)dedup};
    return divide(&division, err);
}
