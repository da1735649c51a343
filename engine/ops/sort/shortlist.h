/* Dropping rows early under a limit of K, before they have a key.
 *
 * A row's lead is a word that is cheap to get from its first key column, and never falls as the key rises. Once K
 * rows have been seen with leads up to some bound, no row with a greater lead is wanted. Leads depend on how an
 * input spells its values, so each input has its own shortlists. */
#ifndef ROWFS_SORT_SHORTLIST_H
#define ROWFS_SORT_SHORTLIST_H
#include "engine/ops/sort/method.h"
#include "engine/value/key.h"

/* The greatest limit for which keeping leads pays. */
#define SHORTLIST_MOST 20000
#define SHORTLIST_PREFIX 64

struct shortlist { /* one worker's; all zero is a new one */
    bool started;
    uint64_t bound;
    struct buffer least; /* leads up to the bound, among them the K least */
    struct buffer leads, scratch;
    char prefix[SHORTLIST_PREFIX + 8]; /* that all text in the first chunk had: leads start after it */
    size_t prefix_size;
} CACHE_ALIGNED;

/* Lists the rows of an indexed chunk, which has some, that may be wanted. The list lasts until the next call. */
int shortlist_rows(struct shortlist *shortlist, const struct sort_task *task, const struct key_part *part,
                   const struct chunk *chunk, uint32_t field, const uint32_t **rows, uint32_t *count,
                   struct error *err);
void shortlist_release(struct shortlist *shortlist);
#endif
