/* What the parts of dedup, merge and override share. */
#ifndef ROWFS_DEDUP_CHOOSING_H
#define ROWFS_DEDUP_CHOOSING_H
#include "engine/ops/dedup.h"
#include "engine/ops/keyed/divide.h"
#include "engine/ops/keyed/output.h"
#include "engine/ops/keyed/row_table.h"

/* One opening of the operator; read-only while it runs. Every input's texts have the same cells. */
struct dedup_run {
    const struct dedup_options *options;
    struct run *run;
    uint32_t width;
    const bool **lacks; /* for each input, the cells that it has no column for; nullptr where it has them all */
};

/* One worker's part in choosing: it is shown the rows of a key, and writes the result and keeps the counters. */
struct chooser { /* all zero but for `dedup` at the start */
    const struct dedup_run *dedup;
    struct row_output out;
    uint64_t duplicates, inserted, updated, deleted;
    uint64_t *matched; /* of an override, for each input */

    struct span merged; /* the state of the key being merged; its data is nullptr while there is no row */
    struct buffer composed[2];
};

/* Whether a row's fate follows from its own label and marks. If not, its key's rows must be seen together. */
static inline bool dedup_sifts(const struct dedup_options *options)
{
    return options->keep < DEDUP_MERGE || (options->keep == DEDUP_MERGE && options->inverted);
}

/* The marks that make a row a duplicate. */
static inline uint32_t dedup_duplicate_marks(enum dedup_keep keep)
{
    return keep == DEDUP_FIRST || keep == DEDUP_DUPLICATES ? RECORD_REPEATS
           : keep == DEDUP_NONE                            ? RECORD_REPEATS | RECORD_FOLLOWED
                                                           : RECORD_FOLLOWED;
}

static inline bool dedup_gives_duplicates(const struct dedup_options *options)
{
    return (options->keep == DEDUP_DUPLICATES) != options->inverted;
}

/* Each of these three takes a row, with the RECORD_ marks that its place among its key's rows gives it. */
int chooser_sift(struct chooser *chooser, struct span text, uint64_t label, uint32_t marks, struct error *err);
/* The text must last until the key's last row, or until chooser_detach. `first` and `last` are the labels of the
 * key's first and last rows. */
int chooser_merge(struct chooser *chooser, struct span text, uint64_t label, uint32_t marks, uint64_t first,
                  struct error *err);
int chooser_override(struct chooser *chooser, struct span text, uint64_t label, uint64_t first, uint64_t last,
                     struct error *err);
/* Copies what it needs of the texts that it was shown. */
int chooser_detach(struct chooser *chooser, struct error *err);

int chooser_open_chunk(struct chooser *chooser, unsigned worker, bool numbered, struct error *err);
/* Adds what it has counted to the run's counters. */
void chooser_count(struct chooser *chooser);
/* chooser_count, and then row_output_close. */
int chooser_close_chunk(struct chooser *chooser, int status, uint64_t seq, bool more, struct chunk **chunk);
void chooser_release(struct chooser *chooser);

/* The result for a feed that has been divided `level` times. Each takes the feed. */

/* Chooses among the next two. */
struct stream *dedup_open_feed(const struct dedup_run *dedup, struct row_feed *feed, unsigned level, struct error *err);
/* Keeps only the keys in memory: for DEDUP_FIRST and DEDUP_DUPLICATES. */
struct stream *dedup_open_streaming(const struct dedup_run *dedup, struct row_feed *feed, unsigned level,
                                    struct error *err);
/* Keeps the rows. */
struct stream *dedup_open_holding(const struct dedup_run *dedup, struct row_feed *feed, unsigned level,
                                  struct error *err);
/* The result for a table that holds all the rows. It takes the table. */
struct stream *dedup_open_table(const struct dedup_run *dedup, struct row_table *table, bool numbered,
                                struct error *err);
/* A merge of a first input and the rest, which holds only the rest where it can. */
struct stream *dedup_open_patching(const struct dedup_run *dedup, struct row_feed *base, struct row_feed *changes,
                                   struct error *err);
/* For when one has run out of memory after `rows_held` rows. */
struct stream *dedup_open_divided(const struct dedup_run *dedup, struct row_feed *feed, uint64_t rows_held,
                                  unsigned level, struct error *err);
#endif
