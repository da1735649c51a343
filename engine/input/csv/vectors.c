/* The vector ways from a morsel to a chunk. Text in chunk form is indexed and handed on where it lies. Other regular
 * text is rewritten first. Blank and short rows are then mended with the help of the index. Anything else, and so
 * every fault, is declined. */
#include "engine/input/csv/csv.h"
#include "engine/input/csv/csv_kernel.h"
#include "engine/input/utf8.h"

enum { DECLINED, PARSED };

static int index_text(const struct csv_file *file, struct chunk *chunk, struct span text, struct csv_index *index,
                      struct error *err)
{
    for (size_t room = MIN(text.size, CHUNK_BYTES) / 4 + 128;; room = 2 * index->room) {
        chunk->bound_store.size = 0;
        if (buffer_reserve(&chunk->bound_store, &chunk->run->memory, room * sizeof(uint32_t), err) < 0)
            return -1;
        *index = (struct csv_index){.width = chunk->width,
                                    .trusted = file->trusted,
                                    .odd_tail = file->tail_mask ? file->header_tail : 1,
                                    .tail_mask = file->tail_mask,
                                    .bounds = (uint32_t *)chunk->bound_store.data,
                                    .room = chunk->bound_store.capacity / sizeof(uint32_t)};
        enum csv_outcome outcome = SIMD_CALL(csv_index)(text.data, text.size, index);
        if (outcome != CSV_NO_ROOM)
            return (int)outcome;
    }
}

static uint32_t count_lines(struct span row)
{
    uint32_t lines = 1;
    for (const char *at = row.data; (at = memchr(at, '\n', (size_t)(row.data + row.size - at))); at++)
        lines++;
    return lines;
}

/* Makes the rows that were indexed at the chunk's `text` its own. */
static int accept_rows(struct batch *batch, const struct csv_index *index, struct error *err)
{
    struct chunk *chunk = batch->chunk;
    chunk->bounds = index->bounds;
    chunk->size = index->bounds[(size_t)index->rows * index->width];
    if (!index->has_inner_lines)
        batch->lines = chunk->rows = index->rows;
    for (; chunk->rows < index->rows; chunk->rows++) {
        if (batch_place_row(batch, batch->lines, err) < 0)
            return -1;
        batch->lines += count_lines(chunk_cells(chunk, chunk->rows, 0, chunk->width));
    }
    return PARSED;
}

static int add_mended_row(struct batch *batch, struct span row, uint32_t count, struct error *err)
{
    struct chunk *chunk = batch->chunk;
    char *to = chunk_reserve(chunk, row.size + chunk->width, err);
    if (!to || batch_place_row(batch, batch->lines, err) < 0)
        return -1;
    for (to = copy_over(to, row.data, row.size); count < chunk->width; count++)
        *to++ = ',';
    *to++ = '\n';
    chunk->size = (size_t)(to - chunk->text);
    chunk->rows++;
    return 0;
}

static bool may_be_header(const struct csv_file *file, struct span row)
{
    uint64_t tail = load64(row.data + row.size - 8) >> 8 | (uint64_t)'\n' << 56;
    return file->tail_mask && (tail & file->tail_mask) == file->header_tail;
}

/* Copies ragged rows to the chunk, leaving out blank ones and empty surplus values, and padding short ones.
 * `has_null_rows` says that a blank row may have been a row of nulls before it was rewritten. */
static int mend_rows(const struct csv_file *file, struct batch *batch, const char *text, const struct csv_index *index,
                     bool has_null_rows, struct error *err)
{
    const uint32_t *bounds = index->bounds;
    for (uint32_t line = 0, count; line < index->rows; line++, bounds += count) {
        for (count = 1; text[bounds[count] - 1] != '\n';)
            count++;
        uint32_t kept = MIN(count, index->width);
        struct span row = {text + bounds[0], bounds[kept] - bounds[0] - 1};
        bool blank = bounds[count] - bounds[0] == count, is_short = !blank && count < index->width;
        if (bounds[count] - bounds[kept] > count - kept || (blank && has_null_rows) || (is_short && file->trailing) ||
            (!blank && index->width > 1 && filler_matches(row)) || (!blank && may_be_header(file, row)))
            return DECLINED;
        if (!blank && add_mended_row(batch, row, kept, err) < 0)
            return -1;
        batch->short_rows += is_short;
        batch->lines += index->has_inner_lines ? count_lines(row) : 1;
    }
    batch->note[CSV_NOTE_TAKEN] = *bounds;
    return PARSED;
}

static void swap_buffers(struct buffer *a, struct buffer *b)
{
    struct buffer held = *a;
    *a = *b;
    *b = held;
}

static bool is_beyond_doubt(const struct csv_file *file, struct span text, const struct csv_index *index)
{
    return (!index->has_high_bytes || file->trusted || utf8_valid(text)) &&
           !(index->has_inner_lines && file->doubts_quotes);
}

/* Writes the morsel's whole records in chunk form at the chunk's text. Returns 1 and sets *edited, or 0, or -1. */
static int edit_text(struct batch *batch, struct csv_rewrite *rewrite, struct span *edited, struct error *err)
{
    struct chunk *chunk = batch->chunk;
    struct span text = batch->morsel.text;
    char *to = chunk_reserve(chunk, text.size, err);
    if (!to)
        return -1;
    const char *end = SIMD_CALL(csv_strip)(text.data, text.size, rewrite, to);
    rewrite->taken = text.size;
    if (!end) {
        batch->scratch.size = 0;
        if (buffer_reserve(&batch->scratch, &chunk->run->memory, (text.size / 64 + 2) * sizeof *rewrite->edits, err) <
            0)
            return -1;
        rewrite->edits = (struct csv_edits *)batch->scratch.data;
        if (!SIMD_CALL(csv_find_edits)(text.data, text.size, rewrite))
            return 0;
        if (!(to = chunk_reserve(chunk, rewrite->size, err)))
            return -1;
        end = SIMD_CALL(csv_apply_edits)(text.data, rewrite, to);
    }
    *edited = (struct span){to, (size_t)(end - to)};
    return 1;
}

static int rewrite_text(const struct csv_file *file, struct batch *batch, struct error *err)
{
    const struct dialect *dialect = &file->dialect;
    struct chunk *chunk = batch->chunk;
    struct span text = batch->morsel.text, edited;
    struct csv_rewrite rewrite = {.delimiter = dialect->split == SPLIT_NONE ? '\n' : dialect->delimiter.data[0],
                                  .quotes = dialect->quote == '"',
                                  .padded = dialect->padded,
                                  .trailing = file->trailing};
    int regular = edit_text(batch, &rewrite, &edited, err);
    if (regular <= 0)
        return regular < 0 ? -1 : DECLINED;
    struct csv_index index;
    int outcome = index_text(file, chunk, edited, &index, err);
    if (outcome < 0 || outcome == CSV_REWRITE || !is_beyond_doubt(file, edited, &index))
        return outcome < 0 ? -1 : DECLINED;
    if (outcome == CSV_RAGGED) {
        swap_buffers(&chunk->store, &batch->scratch);
        chunk->text = chunk->store.data;
        outcome = mend_rows(file, batch, edited.data, &index, memmem(text.data, text.size, "\"\"", 2) != nullptr, err);
    } else {
        outcome = accept_rows(batch, &index, err);
    }
    batch->note[CSV_NOTE_TAKEN] = rewrite.taken;
    return outcome;
}

static bool holds(struct span text, char byte)
{
    return byte && memchr(text.data, byte, text.size);
}

static bool has_comment(struct span text, struct span comment)
{
    const char *end = text.data + text.size;
    for (const char *at = text.data; comment.size && (at = memmem(at, (size_t)(end - at), comment.data, comment.size));
         at++)
        if (at == text.data || at[-1] == '\n' || at[-1] == '\r')
            return true;
    return false;
}

static bool suits_vectors(const struct dialect *dialect, struct span text)
{
    bool one_byte = dialect->split == SPLIT_DELIMITER && dialect->delimiter.size == 1;
    return (one_byte || dialect->split == SPLIT_NONE) && !holds(text, dialect->escape) &&
           (dialect->quote == '"' || !holds(text, dialect->quote)) && !has_comment(text, dialect->comment);
}

int csv_parse_vectors(const struct csv_file *file, struct batch *batch, struct error *err)
{
    const struct dialect *dialect = &file->dialect;
    struct span text = batch->morsel.text;
    if (!suits_vectors(dialect, text))
        return DECLINED;
    if (!span_equal(dialect->delimiter, span_of(",")) || dialect->quote != '"' || dialect->padded || file->trailing)
        return rewrite_text(file, batch, err);

    struct chunk *chunk = batch->chunk;
    struct csv_index index;
    int outcome = index_text(file, chunk, text, &index, err);
    if (outcome == CSV_REWRITE)
        return rewrite_text(file, batch, err);
    if (outcome < 0 || !is_beyond_doubt(file, text, &index))
        return outcome < 0 ? -1 : DECLINED;
    if (outcome == CSV_RAGGED)
        return mend_rows(file, batch, text.data, &index, false, err);
    swap_buffers(&chunk->store, &batch->morsel.store);
    chunk->text = (char *)text.data;
    batch->note[CSV_NOTE_TAKEN] = index.bounds[(size_t)index.rows * index.width];
    return accept_rows(batch, &index, err);
}
