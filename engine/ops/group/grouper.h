/* A grouper: one entry for each key, holding the states of some aggregates, in bounded memory.
 *
 * First each worker gathers rows in a table of its own. When that outgrows its share of memory, or finds too few
 * repeats to be worth its size, its entries move as records into partitions, chosen by their hashes; at the end all
 * entries do. After too few repeats, rows pass it by for a while, each as a record of its own. Then each partition is
 * merged by one worker, and one that is too large is split again. */
#ifndef ROWFS_GROUPER_H
#define ROWFS_GROUPER_H
#include "engine/ops/group/aggregate.h"
#include "engine/ops/group/keys.h"
#include "engine/ops/group/memo.h"
#include "engine/ops/hash/partitions.h"
#include "engine/ops/hash/table.h"

/* One worker's. */
struct group_table {
    struct hash_table table;
    struct store store;
    struct store_cursor cursor;
    struct heap heap;
    struct memo memo;
    struct key_batch keys;
    char *entries[BATCH_ROWS];
    uint64_t rows, all_rows; /* taken in since it was last emptied, and ever */
    uint64_t rows_to_pass;   /* that will still pass it by */
    struct heap passing;     /* the entries of a batch of those */
    struct buffer stretches; /* spans of the store that hold its entries, which are quickest to visit as they lie */
    struct partition_writer writer;
    struct buffer block;
    uint32_t partition;  /* the one that it is merging, until it is loaded */
    struct split *split; /* the parts of it that are still to come */
    size_t stretch;      /* the one whose entries are handed out next */
} CACHE_ALIGNED;

struct grouper {
    /* Set these, and leave the rest zero. */
    struct run *run;
    struct group_key key;
    struct aggregate *aggregates;
    uint32_t aggregate_count;
    uint64_t rows_hint;

    uint32_t payload;
    size_t share;   /* of memory, for all its tables */
    size_t claimed; /* for merging */
    struct group_table *tables;
    pthread_mutex_t lock; /* guards the making of partitions */
    struct partitions partitions;
    atomic_uint next_partition;
};

/* Places the aggregates in an entry. `groupers` is how many will share the memory. */
int grouper_open(struct grouper *grouper, uint32_t groupers, struct error *err);
/* Accepts one that is all zero, or closed. */
void grouper_close(struct grouper *grouper);

/* Finds or adds the entry for each of the table's `keys`, and lists them in its `entries`. */
int grouper_find(const struct grouper *grouper, struct group_table *table, struct error *err);
/* The same for the keys of some rows. */
int grouper_find_rows(const struct grouper *grouper, struct group_table *table, struct evaluator *evaluator,
                      struct selection rows);
/* Call when those entries have been updated: it may move them. */
int grouper_settle(struct grouper *grouper, struct group_table *table, struct error *err);
/* Ends the gathering. It runs on the job's own thread. */
int grouper_finish(struct grouper *grouper, struct error *err);

/* Gives a worker the next partition to merge, numbered from 0, or returns false. */
bool grouper_claim(struct grouper *grouper, struct group_table *table, uint32_t *number);
/* Lists in the table's `entries` up to `most` finished groups of that partition, which last until the next call.
 * Returns how many: 0 at the end, or -1. */
int grouper_take(struct grouper *grouper, struct group_table *table, uint32_t most, struct error *err);
#endif
