/* A tape: sorted rows in a spill file, numbered from 0, and marked where a partition or a run of peers starts.
 * It is recorded once by all workers. Then each reads it through cursors, so a partition may be of any size. */
#ifndef ROWFS_WINDOW_TAPE_H
#define ROWFS_WINDOW_TAPE_H
#include "engine/base/file.h"
#include "engine/ops/window.h"

#define TAPE_MAX_CURSORS (3 + 2 * WINDOW_MAX_CALLS)

/* How a row differs from the one before it. */
enum tape_mark { TAPE_PEER, TAPE_NEW_PEERS, TAPE_NEW_PARTITION };

struct tape_block {
    int64_t first; /* row */
    uint64_t text_offset, marks_offset;
    uint32_t size, rows;
    uint8_t first_mark; /* in place of the file's, which was written before the row above was known */
    bool has_partition_start;
};

struct tape { /* all zero is an empty one */
    struct run *run;
    struct spill spill;
    struct buffer blocks;
    uint32_t width;
    int64_t rows;
};

/* Drains the stream, in which fields[i] holds part i of the key. */
int tape_record(struct tape *tape, struct stream *input, const struct window_options *options, const uint32_t *fields,
                struct error *err);
void tape_release(struct tape *tape);

static inline size_t tape_block_count(const struct tape *tape)
{
    return tape->blocks.size / sizeof(struct tape_block);
}

static inline const struct tape_block *tape_block(const struct tape *tape, size_t number)
{
    return (const struct tape_block *)tape->blocks.data + number;
}

/* The blocks that one worker has in memory. Its cursors share them. Set the first two, and leave the rest zero. */
struct tape_reader {
    const struct tape *tape;
    unsigned worker;
    struct tape_page {
        const struct tape_block *block;
        struct chunk *chunk;
        struct buffer marks;
        uint32_t cursors;
    } pages[TAPE_MAX_CURSORS];
};

struct tape_cursor { /* all zero stands nowhere */
    struct tape_page *page;
    int64_t first, end; /* the page's rows */
};

void tape_reader_release(struct tape_reader *reader);
int tape_turn_page(struct tape_reader *reader, struct tape_cursor *cursor, int64_t row, struct error *err);

/* Brings a row within the cursor's reach. The rows of its old page may go. */
ALWAYS_INLINE int tape_seek(struct tape_reader *reader, struct tape_cursor *cursor, int64_t row, struct error *err)
{
    return likely(row >= cursor->first && row < cursor->end) ? 0 : tape_turn_page(reader, cursor, row, err);
}

ALWAYS_INLINE struct span tape_cells(const struct tape_cursor *cursor, int64_t row, uint32_t first, uint32_t count)
{
    return chunk_cells(cursor->page->chunk, (uint32_t)(row - cursor->first), first, count);
}

/* The first row from `row` on whose mark is at least `mark`, or the number of rows; or -1. */
ALWAYS_INLINE int64_t tape_find(struct tape_reader *reader, struct tape_cursor *cursor, int64_t row,
                                enum tape_mark mark, struct error *err)
{
    while (row < reader->tape->rows) {
        if (tape_seek(reader, cursor, row, err) < 0)
            return -1;
        for (const uint8_t *marks = (const uint8_t *)cursor->page->marks.data; row < cursor->end; row++)
            if (marks[row - cursor->first] >= mark)
                return row;
    }
    return row;
}
#endif
