/* The two forms in which rows are sorted. An item is a word that stands for one row: the address of its record, or,
 * where the row is nothing but an integer key, that integer. All else in the sort deals in items alone. */
#ifndef ROWFS_SORT_METHOD_H
#define ROWFS_SORT_METHOD_H
#include "engine/base/chunk.h"
#include "engine/ops/sort/store.h"

/* The most items that `classify` takes at once. */
#define CLASSIFY_ITEMS 1024

struct run_writer;

/* Bytes read back from a run: whole segments, of which the first and last may hold rows beyond the bounds. */
struct run_slice {
    struct span bytes;
    uint64_t address;
    const char *after, *up_to; /* marks; nullptr where there is no bound */
};

struct sort_method {
    size_t least_size; /* that an item takes in a run */
    bool repeats;      /* items can be identical */

    /* The items of `count` handles from `first` on. */
    void (*gather)(const struct slab *slab, size_t first, size_t count, uint64_t *items);
    /* `spare` holds twice `count` words. */
    void (*sort)(uint64_t *items, uint64_t *spare, size_t count);
    bool (*same_key)(uint64_t a, uint64_t b);

    /* Prepares sorted splitters, which it borrows, for classify. The result is one block of working memory. */
    void *(*index_splitters)(struct run *run, const uint64_t *splitters, size_t count, struct error *err);
    /* Gives each item a range i such that splitter i - 1 <= item <= splitter i.
     * `place` is where the first item stands in its slab. */
    void (*classify)(const void *index, const uint64_t *items, size_t count, uint32_t place, uint16_t *ranges);

    /* Adds the first items to a chunk as rows: at least one, and up to about `size` bytes. Returns how many, or -1. */
    ssize_t (*print)(const uint64_t *items, size_t count, bool descending, struct chunk *chunk, size_t size,
                     struct error *err);

    int (*save)(struct run_writer *writer, const uint64_t *items, size_t count, struct error *err);
    /* Writes the items that lie within a slice's bounds, and returns how many. They may point into it. */
    size_t (*load)(const struct run_slice *slice, uint64_t *items);
    uint64_t (*item_of_mark)(const char *mark);
};

extern const struct sort_method sort_records, sort_integers;

/* What one sort asks for. */
struct sort_task {
    struct run *run;
    const struct sort_method *method;
    bool unique;
    uint64_t limit;
};

/* One range of rows on one worker, small enough for its cache. All zero is an empty batch. */
struct sort_batch {
    uint64_t *items;
    size_t count;
    struct buffer words; /* holds the items, and room to sort them */
    struct buffer bytes; /* what was read from runs */
};

/* Empties the batch, and makes room for `count` items. */
int sort_batch_start(struct sort_batch *batch, struct run *run, size_t count, struct error *err);
/* Sorts the items, and drops repeated keys if the task says so. `previous` is the item before them all, or nullptr. */
void sort_batch_finish(struct sort_batch *batch, const struct sort_task *task, const uint64_t *previous);
void sort_batch_release(struct sort_batch *batch);
#endif
