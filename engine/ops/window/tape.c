/* Workers mark and write their chunks at once. They take turns only to compare a chunk's first row with the last
 * chunk's last, and to list its blocks. */
#include "engine/ops/window/tape.h"

#include "engine/value/key_inline.h"

#define BLOCK_BYTES (64 * KIB)

struct recording {
    struct tape *tape;
    const struct window_options *options;
    const uint32_t *fields;
    struct scribe {
        struct buffer marks, blocks, keys;
    } CACHE_ALIGNED *scribes;
    struct turnstile gate;  /* guards the tape's blocks and rows, and the rest */
    struct buffer last_key; /* the cells of the last row's key, each with a comma */
};

/* Whether two cells of a key's part differ in value, or -1. */
ALWAYS_INLINE int differ(const struct key_part *part, struct span a, struct span b, struct scribe *scribe,
                         struct run *run, struct error *err)
{
    if (span_equal(a, b))
        return 0;
    enum key_path path = key_path_of(part);
    if (path == KEY_PATH_INTEGER || path == KEY_PATH_TEXT)
        return 1;
    if (buffer_reserve(&scribe->keys, &run->memory, key_bound(part, a.size) + key_bound(part, b.size), err) < 0)
        return -1;
    char *start = scribe->keys.data, *middle = key_put(start, part, path, a), *end = key_put(middle, part, path, b);
    return !span_equal((struct span){start, (size_t)(middle - start)}, (struct span){middle, (size_t)(end - middle)});
}

static enum tape_mark mark_of_part(const struct recording *recording, uint32_t part)
{
    return part < recording->options->partition_count ? TAPE_NEW_PARTITION : TAPE_NEW_PEERS;
}

/* The parts after the first that differs need not be compared. */
static int mark_rows(const struct recording *recording, struct scribe *scribe, const struct chunk *chunk,
                     struct error *err)
{
    if (buffer_reserve(&scribe->marks, &chunk->run->memory, chunk->rows, err) < 0)
        return -1;
    uint8_t *marks = memset(scribe->marks.data, TAPE_PEER, chunk->rows);
    for (uint32_t i = 0; i < recording->options->key.count; i++) {
        const struct key_part part = recording->options->key.parts[i];
        const uint32_t field = recording->fields[i];
        for (uint32_t row = 1; row < chunk->rows; row++) {
            int changed = marks[row] ? 0
                                     : differ(&part, chunk_cell(chunk, row - 1, field), chunk_cell(chunk, row, field),
                                              scribe, chunk->run, err);
            if (changed < 0)
                return -1;
            marks[row] |= changed ? mark_of_part(recording, i) : TAPE_PEER;
        }
    }
    return 0;
}

/* Writes the chunk and its marks, and lists its blocks in the scribe's buffer. */
static int write_blocks(struct tape *tape, struct scribe *scribe, const struct chunk *chunk, struct error *err)
{
    uint64_t text_offset, marks_offset;
    const char *marks = scribe->marks.data;
    if (spill_write(&tape->spill, chunk->text, chunk->size, &text_offset, err) < 0 ||
        spill_write(&tape->spill, marks, chunk->rows, &marks_offset, err) < 0)
        return -1;
    for (uint32_t first = 0, end = 0; first < chunk->rows; first = end) {
        uint32_t start = chunk->bounds[(size_t)first * chunk->width];
        while (end < chunk->rows && chunk->bounds[(size_t)end * chunk->width] - start < BLOCK_BYTES)
            end++;
        struct tape_block block = {.text_offset = text_offset + start,
                                   .marks_offset = marks_offset + first,
                                   .size = chunk->bounds[(size_t)end * chunk->width] - start,
                                   .rows = end - first,
                                   .first_mark = (uint8_t)marks[first],
                                   .has_partition_start = memchr(marks + first, TAPE_NEW_PARTITION, end - first)};
        if (buffer_append(&scribe->blocks, &chunk->run->memory, &block, sizeof block, err) < 0)
            return -1;
    }
    return 0;
}

/* Gives the mark of the chunk's first row, or -1, and keeps the key of its last. */
static int mark_seam(struct recording *recording, struct scribe *scribe, const struct chunk *chunk, struct error *err)
{
    const struct key *key = &recording->options->key;
    int mark = recording->tape->rows ? TAPE_PEER : TAPE_NEW_PARTITION;
    const char *at = recording->last_key.data;
    for (uint32_t i = 0; mark == TAPE_PEER && i < key->count; i++) {
        struct span before = cell_at(at);
        int changed =
            differ(&key->parts[i], before, chunk_cell(chunk, 0, recording->fields[i]), scribe, chunk->run, err);
        mark = changed > 0 ? (int)mark_of_part(recording, i) : changed;
        at += before.size + 1;
    }
    recording->last_key.size = 0;
    for (uint32_t i = 0; i < key->count; i++) {
        struct span cell = chunk_cell(chunk, chunk->rows - 1, recording->fields[i]);
        if (buffer_append(&recording->last_key, &chunk->run->memory, cell.data, cell.size + 1, err) < 0)
            return -1;
        recording->last_key.data[recording->last_key.size - 1] = ',';
    }
    return mark;
}

static int list_blocks(struct recording *recording, struct scribe *scribe, const struct chunk *chunk, struct error *err)
{
    struct tape *tape = recording->tape;
    struct tape_block *blocks = (struct tape_block *)scribe->blocks.data;
    int mark = mark_seam(recording, scribe, chunk, err);
    if (mark < 0)
        return -1;
    blocks->first_mark = (uint8_t)mark;
    blocks->has_partition_start |= mark == TAPE_NEW_PARTITION;
    for (size_t i = 0; i < scribe->blocks.size / sizeof *blocks; i++) {
        blocks[i].first = tape->rows;
        tape->rows += blocks[i].rows;
    }
    return buffer_append(&tape->blocks, &tape->run->memory, blocks, scribe->blocks.size, err);
}

static int record_chunk(void *context, unsigned worker, struct chunk *chunk, struct error *err)
{
    struct recording *recording = context;
    struct scribe *scribe = &recording->scribes[worker];
    scribe->blocks.size = 0;
    if (chunk->rows && (chunk_index(chunk, err) < 0 || mark_rows(recording, scribe, chunk, err) < 0 ||
                        write_blocks(recording->tape, scribe, chunk, err) < 0))
        return -1;
    if (chunk_turn_enter(&recording->gate, chunk, err) < 0 ||
        (chunk->rows && list_blocks(recording, scribe, chunk, err) < 0))
        return -1;
    chunk_turn_leave(&recording->gate, chunk);
    return 0;
}

int tape_record(struct tape *tape, struct stream *input, const struct window_options *options, const uint32_t *fields,
                struct error *err)
{
    struct run *run = tape->run = input->run;
    tape->width = input->width;
    struct recording recording = {tape, options, fields, .scribes = run_array(run, struct scribe, run->threads, err)};
    if (!recording.scribes || spill_open(&tape->spill, run, err) < 0)
        return -1;
    int status = stream_drain(input, record_chunk, &recording, err);
    for (struct scribe *scribe = recording.scribes; scribe < recording.scribes + run->threads; scribe++) {
        buffer_release(&scribe->marks);
        buffer_release(&scribe->blocks);
        buffer_release(&scribe->keys);
    }
    buffer_release(&recording.last_key);
    return status;
}

void tape_release(struct tape *tape)
{
    spill_close(&tape->spill);
    buffer_release(&tape->blocks);
}

void tape_reader_release(struct tape_reader *reader)
{
    for (struct tape_page *page = reader->pages; page < reader->pages + TAPE_MAX_CURSORS; page++) {
        chunk_free(page->chunk);
        buffer_release(&page->marks);
    }
}

static const struct tape_block *block_of(const struct tape *tape, int64_t row)
{
    size_t low = 0;
    for (size_t high = tape_block_count(tape); high - low > 1;) {
        size_t middle = (low + high) / 2;
        *(tape_block(tape, middle)->first <= row ? &low : &high) = middle;
    }
    return tape_block(tape, low);
}

static int load_page(const struct tape_reader *reader, struct tape_page *page, const struct tape_block *block,
                     struct error *err)
{
    const struct tape *tape = reader->tape;
    chunk_free(page->chunk);
    page->block = nullptr;
    struct chunk *chunk = page->chunk = chunk_new(tape->run, reader->worker, tape->width, block->size, err);
    if (!chunk || run_check(tape->run, err) < 0 ||
        buffer_reserve(&page->marks, &tape->run->memory, block->rows, err) < 0 ||
        spill_read(&tape->spill, chunk->text, block->size, block->text_offset, err) < 0 ||
        spill_read(&tape->spill, page->marks.data, block->rows, block->marks_offset, err) < 0)
        return -1;
    page->marks.data[0] = (char)block->first_mark;
    page->block = block;
    chunk->size = block->size;
    chunk->rows = block->rows;
    return chunk_index(chunk, err);
}

int tape_turn_page(struct tape_reader *reader, struct tape_cursor *cursor, int64_t row, struct error *err)
{
    const struct tape_block *block = block_of(reader->tape, row);
    if (cursor->page)
        cursor->page->cursors--;
    *cursor = (struct tape_cursor){};
    struct tape_page *page = reader->pages, *end = page + TAPE_MAX_CURSORS;
    while (page < end && page->block != block)
        page++;
    if (page == end) {
        for (page = reader->pages; page->cursors;)
            page++;
        if (load_page(reader, page, block, err) < 0)
            return -1;
    }
    page->cursors++;
    *cursor = (struct tape_cursor){page, block->first, block->first + block->rows};
    return 0;
}
