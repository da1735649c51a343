/* The feed: a table's parts, opened in turn and cut into numbered batches. Any worker may call these at once. */
#ifndef ROWFS_FEED_H
#define ROWFS_FEED_H
#include "engine/input/scan/layout.h"

#define FEED_MOST_AHEAD 32

struct open_part {
    struct cursor cursor;
    size_t number;
    /* By column of the layout: its field in the part, or FIELD_NULL and then the cell that all rows have. */
    uint32_t *fields;
    struct span *constants;
    bool in_place; /* its chunks have the scan's layout already */
    bool is_news;  /* it has columns, or declared types, that the layout lacks */
    bool is_noted; /* and the lesson has them */

    /* The rest is the feed's own. */
    pthread_mutex_t lock; /* held by whoever works ahead on it */
    bool opened, failed, worked_out;
    struct error error;
    uint64_t progress;
    unsigned batches;
    struct open_part *next_open;
};

struct feed {
    /* Set these, and zero the rest. */
    struct table *table;
    const struct layout *layout;
    struct run *run;
    const bool *wanted; /* by column */
    uint32_t width;     /* of the scan's chunks: the first so many columns */
    bool sampling;      /* only the start of the first parts is taken */

    pthread_mutex_t take_lock; /* guards these five */
    struct open_part *current;
    uint64_t batches, sampled_batches;
    bool ended;
    bool cut_short; /* a sample left out some rows */

    pthread_mutex_t queue_lock; /* guards the rest */
    size_t parts_begun, parts_made;
    struct open_part *ahead[FEED_MOST_AHEAD]; /* those made and not begun, by number */
    struct open_part *open;
};

struct claim {
    struct open_part *part;
    uint64_t seq;
    uint64_t file_bytes; /* how much of the file the batch stands for */
    bool closes_part;    /* call feed_close_part after its turn */
    bool ends_feed;      /* no batch follows */
};

/* Takes the next batch and returns 1, or returns 0 if there is none, or -1. A fault of the input is no failure here:
 * it is left in the batch, to be reported in its turn. */
int feed_take(struct feed *feed, struct batch *batch, struct claim *claim, struct error *err);
void feed_close_part(struct feed *feed, struct open_part *part);
/* Closes every part that is still open. */
void feed_close(struct feed *feed);
#endif
