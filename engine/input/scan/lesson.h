/* What one scan learns about its table: the types of the columns that it watches, and any columns that it gains. */
#ifndef ROWFS_LESSON_H
#define ROWFS_LESSON_H
#include "engine/input/scan/feed.h"

struct lesson {
    const struct feed *feed;
    struct watch *watches;
    uint32_t watch_count;
    struct observation *observations[RUN_MAX_THREADS]; /* each worker's, by watch */
    bool doubts_guess; /* a wanted column looks ambiguous, so all rows must be seen before any is handed on */

    /* The files' columns, once they differ from the layout's. Only the worker whose turn it is touches them. */
    struct schema found;
    struct names names;
    struct arena arena;
    bool gained;
};

/* Watches the wanted columns whose types are not known well enough for their use. `assumed` is the plan's schema.
 * Fails for a column that is known to be ambiguous, if that matters. With no schema it watches every column. */
int lesson_open(struct lesson *lesson, const struct feed *feed, const struct schema *assumed, const enum use *uses,
                struct error *err);
void lesson_close(struct lesson *lesson);

/* Notes the new columns of a batch, and with its part's first batch those of the part. Call it in turn. */
int lesson_note_columns(struct lesson *lesson, struct open_part *part, const struct batch *batch, struct error *err);
/* Notes what the reader marked in a batch. Call it in turn, since the part may be closed after that. */
void lesson_note_marks(struct lesson *lesson, const struct open_part *part, const struct batch *batch);
/* Judges a chunk. Returns 1 if the plan may go on with it, 0 if a guess was wrong, or -1. */
int lesson_study(struct lesson *lesson, unsigned worker, struct chunk *chunk, struct error *err);
/* Teaches the table, once every worker is done. `complete` says that all rows were seen.
 * Returns 1 if a guess that mattered was wrong or a column was gained, else 0, or -1. */
int lesson_conclude(struct lesson *lesson, bool complete, struct error *err);
#endif
