/* Sorted runs on disk.
 *
 * A run is cut into segments of at most RUN_SEGMENT bytes, or of one longer record. Each segment has a mark: a record
 * with the key and ordinal of its first row, whose text is the segment's address. The marks are kept on disk too,
 * so a run costs a few words of memory whatever its size. */
#ifndef ROWFS_SORT_RUNS_H
#define ROWFS_SORT_RUNS_H
#include "engine/base/file.h"
#include "engine/ops/sort/record.h"

#define RUN_SEGMENT (2 * KIB)
/* Writes to one file wait for each other, so workers are spread over a few. An address names a file and an offset. */
#define RUN_FILES 8

struct extent {
    uint64_t start, end; /* addresses */
};

struct sorted_run {
    struct extent rows, marks;
    size_t longest_key, longest_record;
};

struct run_set { /* set run and lock, and leave the rest zero */
    struct run *run;
    pthread_mutex_t lock; /* guards opening the files, and the list */
    struct spill files[RUN_FILES];
    struct buffer list; /* of struct sorted_run, oldest first */
};

static inline size_t run_set_count(const struct run_set *set)
{
    return set->list.size / sizeof(struct sorted_run);
}

int run_set_read(const struct run_set *set, void *to, size_t size, uint64_t address, struct error *err);
/* Gives back the disk of a run that has been merged into another. */
void run_set_discard(const struct run_set *set, const struct sorted_run *run);
void run_set_close(struct run_set *set);

struct run_output {
    char *waiting;
    size_t capacity, size;
    uint64_t address;       /* of the first waiting byte */
    uint64_t reserved, end; /* of the blocks that the file has been given, and of the addresses that are ours */
};

struct run_writer {
    struct run_set *set;
    struct sorted_run run;
    struct run_output rows, marks;
    uint64_t segment_end; /* an address */
};

/* Starts a run of at most `size` bytes. Release the writer even if this fails. */
int run_writer_open(struct run_writer *writer, struct run_set *set, unsigned worker, uint64_t size, struct error *err);
/* Starts a segment. */
int run_writer_mark(struct run_writer *writer, struct span key, uint64_t ordinal, struct error *err);
/* Adds the run to its set. */
int run_writer_finish(struct run_writer *writer, struct error *err);
void run_writer_release(struct run_writer *writer);

static inline uint64_t run_writer_address(const struct run_writer *writer)
{
    return writer->rows.address + writer->rows.size;
}

/* What is left of the segment. */
static inline size_t run_writer_room(const struct run_writer *writer)
{
    return writer->segment_end - MIN(writer->segment_end, run_writer_address(writer));
}

int run_writer_add_slowly(struct run_writer *writer, const char *bytes, size_t size, struct error *err);
/* The bytes must have slack after them. */
ALWAYS_INLINE int run_writer_add(struct run_writer *writer, const char *bytes, size_t size, struct error *err)
{
    struct run_output *rows = &writer->rows;
    if (unlikely(size > rows->capacity - rows->size))
        return run_writer_add_slowly(writer, bytes, size, err);
    record_copy(rows->waiting + rows->size, bytes, size);
    rows->size += size;
    return 0;
}
#endif
