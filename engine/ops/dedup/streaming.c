/* Keeping first rows needs only the keys seen so far, so rows go out as they come in.
 *
 * If the keys outgrow memory, the workers stop between batches and one of them divides the rest of the input. The
 * keys seen by then go first, as phantom rows, so that their repeats are still known. */
#include "engine/ops/dedup/choosing.h"
#include "engine/ops/keyed/crowd.h"

#define PHANTOMS_AT_ONCE 2048

struct sifter {
    struct row_batch batch;
    struct chooser chooser;
    bool continues; /* its last batch had `more` */
} CACHE_ALIGNED;

struct streaming {
    struct stream stream;
    const struct dedup_run *dedup;
    struct row_feed *feed;
    unsigned level;
    struct key_index index;
    struct crowd sifting;
    atomic_bool outgrown; /* once set, no batch is begun */

    pthread_mutex_t lock; /* guards the three below */
    bool divided;
    uint64_t seqs_before;
    struct stream *rest; /* nullptr if dividing failed */

    struct sifter workers[];
};

struct phantoms {
    struct row_feed feed;
    struct key_index *index;
    pthread_mutex_t lock; /* guards the three below */
    uint32_t lane;
    uint64_t position, seq;
};

static uint32_t list_keys(struct phantoms *self, struct row_batch *batch)
{
    uint32_t count = 0;
    while (count < PHANTOMS_AT_ONCE && self->lane < 1U << self->index->lanes.bits) {
        const char *key = hash_table_next(&self->index->tables[self->lane], &self->position);
        if (!key) {
            self->lane++;
            self->position = 0;
            continue;
        }
        __builtin_prefetch(key);
        batch->texts[count++] = (struct span){key, 0};
    }
    return count;
}

static int phantoms_next(struct row_feed *feed, unsigned, struct row_batch *batch, struct error *err)
{
    struct phantoms *self = (struct phantoms *)feed;
    if (row_batch_resize(batch, feed->run, PHANTOMS_AT_ONCE, err) < 0)
        return -1;
    pthread_mutex_lock(&self->lock);
    batch->count = list_keys(self, batch);
    batch->seq = self->seq++;
    pthread_mutex_unlock(&self->lock);
    batch->more = false;
    batch->keys.words = feed->words;
    if (key_batch_resize(&batch->keys, feed->run, batch->count, err) < 0)
        return -1;
    for (uint32_t row = 0; row < batch->count; row++) {
        batch->labels[row] = LABEL_PHANTOM;
        if (feed->words)
            batch->keys.codes[row] = load64(batch->texts[row].data);
        else
            batch->keys.spans[row] = hash_key_bytes(batch->texts[row].data);
    }
    if (!feed->words)
        key_batch_hash(&batch->keys);
    return batch->count > 0;
}

static void phantoms_close(struct row_feed *feed)
{
    key_index_release(((struct phantoms *)feed)->index);
}

static struct stream *divide_the_rest(struct streaming *self, struct error *err)
{
    if (crowd_wait(&self->sifting, self->stream.run, err) < 0)
        return nullptr;
    struct phantoms *phantoms = row_feed_new(self->feed, sizeof *phantoms, err);
    if (!phantoms)
        return nullptr;
    phantoms->feed.next = phantoms_next;
    phantoms->feed.close = phantoms_close;
    phantoms->feed.rows = 0;
    for (uint32_t lane = 0; lane < LANES_MAX; lane++)
        phantoms->feed.rows += self->index.tables[lane].count;
    phantoms->index = &self->index;
    phantoms->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    uint64_t held = phantoms->feed.rows;
    self->seqs_before = self->feed->seqs_given;
    struct row_feed *all = row_feed_chain(&phantoms->feed, self->feed, err);
    self->feed = nullptr;
    return dedup_open_divided(self->dedup, all, held, self->level, err);
}

static int next_of_the_rest(struct streaming *self, unsigned worker, struct chunk **chunk, struct error *err)
{
    pthread_mutex_lock(&self->lock);
    if (!self->divided)
        self->rest = divide_the_rest(self, err);
    else if (!self->rest)
        error_format(err, ECANCELED, "cancelled");
    self->divided = true;
    pthread_mutex_unlock(&self->lock);
    int status = self->rest ? stream_next(self->rest, worker, chunk, err) : -1;
    if (status > 0)
        (*chunk)->seq += self->seqs_before;
    return status;
}

static int sift_batch(struct streaming *self, unsigned worker, struct chunk **chunk, struct error *err)
{
    struct sifter *sifter = &self->workers[worker];
    struct row_batch *batch = &sifter->batch;
    struct chooser *chooser = &sifter->chooser;
    if (key_index_add(&self->index, worker, batch, err) < 0 ||
        chooser_open_chunk(chooser, worker, self->feed->numbered, err) < 0)
        return -1;
    bool gives_duplicates = dedup_gives_duplicates(self->dedup->options);
    uint32_t count = lanes_list(batch, batch->flags, !gives_duplicates);
    chooser->duplicates = gives_duplicates ? count : batch->count - count;
    struct row_output out = chooser->out; /* a copy, which the stores below cannot alias */
    const struct row_batch rows = *batch;
    int status = 0;
    for (uint32_t i = 0; i < count && status == 0; i++)
        if (!(rows.labels[rows.rows[i]] & LABEL_PHANTOM))
            status = row_output_put(&out, rows.texts[rows.rows[i]], rows.labels[rows.rows[i]], err);
    chooser->out = out;
    if (key_index_is_full(&self->index) && !row_feed_is_spent(self->feed))
        self->outgrown = true;
    return chooser_close_chunk(chooser, status, batch->seq, batch->more, chunk);
}

static int streaming_next(struct stream *stream, unsigned worker, struct chunk **chunk, struct error *err)
{
    struct streaming *self = (struct streaming *)stream;
    struct sifter *sifter = &self->workers[worker];
    if (!sifter->continues) {
        crowd_enter(&self->sifting);
        if (self->outgrown) {
            crowd_leave(&self->sifting);
            return next_of_the_rest(self, worker, chunk, err);
        }
    }
    int status = row_feed_next(self->feed, worker, &sifter->batch, err);
    if (status > 0)
        status = sift_batch(self, worker, chunk, err);
    sifter->continues = status < 0 || (status > 0 && sifter->batch.more);
    if (!sifter->continues)
        crowd_leave(&self->sifting);
    return status;
}

static void streaming_close(struct stream *stream)
{
    struct streaming *self = (struct streaming *)stream;
    for (unsigned worker = 0; worker < stream->run->threads; worker++)
        row_batch_release(&self->workers[worker].batch);
    stream_close(self->rest);
    row_feed_close(self->feed);
    key_index_release(&self->index);
    pthread_mutex_destroy(&self->lock);
    memory_free(self);
}

struct stream *dedup_open_streaming(const struct dedup_run *dedup, struct row_feed *feed, unsigned level,
                                    struct error *err)
{
    struct run *run = dedup->run;
    struct streaming *self = memory_alloc(&run->memory, sizeof *self + run->threads * sizeof *self->workers, err);
    if (!self || key_index_init(&self->index, feed, 0, key_index_share(run), err) < 0) {
        row_feed_close(feed);
        return nullptr;
    }
    self->stream = (struct stream){.next = streaming_next, .close = streaming_close, .run = run, .width = dedup->width};
    self->dedup = dedup;
    self->feed = feed;
    self->level = level;
    pthread_mutex_init(&self->lock, nullptr);
    for (unsigned worker = 0; worker < run->threads; worker++)
        self->workers[worker].chooser.dedup = dedup;
    return &self->stream;
}
