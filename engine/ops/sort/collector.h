/* One worker's part in reading the input: it holds rows, spills them as a run when memory is refused, and under a
 * limit throws out those that can no longer be among the first. */
#ifndef ROWFS_SORT_COLLECTOR_H
#define ROWFS_SORT_COLLECTOR_H
#include "engine/ops/sort/method.h"
#include "engine/ops/sort/runs.h"

struct collector {
    const struct sort_task *task;
    struct run_set *runs;
    unsigned worker;
    struct sort_store store;
    struct buffer threshold; /* empty, or the key of a record that has all the wanted rows at or before it */
    struct buffer scratch;
    struct sort_batch batch;
    size_t most_asked; /* of collector_room: about the longest record, where that is long */

    /* For the intake. */
    uint64_t rows_in_number; /* taken so far from chunks with the present sequence number */
    uint64_t numbers;        /* past the greatest sequence number met */
    bool wide;               /* integers have been too far apart for four bytes */
} CACHE_ALIGNED;

/* A slab with `size` bytes of room, or nullptr. It may spill, and so move the threshold. */
struct slab *collector_room(struct collector *collector, size_t size, struct error *err);
/* Writes the rows held, if there are any, as a run. */
int collector_spill(struct collector *collector, struct error *err);
/* If the records held are well past the limit, keeps only the first of them. */
int collector_prune(struct collector *collector, struct error *err);
/* Frees all but the store. */
void collector_release_scratch(struct collector *collector);
#endif
