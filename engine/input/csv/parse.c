/* From a morsel of lines to a chunk, by the fastest of three ways that applies: text in chunk form is indexed and
 * handed on where it lies; other regular text is rewritten by the vector kernels; and the rest goes through
 * dialect_read, which also finds and names the faults.
 *
 * A morsel is parsed on the guess that it starts outside quotes. If the morsel before it turns out to end inside a
 * record, the stitch joins that record's start to this morsel and parses it again. */
#include "engine/input/csv/csv.h"
#include "engine/input/csv/csv_kernel.h"
#include "engine/input/utf8.h"

enum {
    NOTE_LOADED, /* the morsel was read, so any failure came from parsing it */
    NOTE_TAKEN,  /* how much of it is whole records */
};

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
                                    .bounds = (uint32_t *)chunk->bound_store.data,
                                    .room = chunk->bound_store.capacity / sizeof(uint32_t)};
        enum csv_outcome outcome = SIMD_CALL(csv_index)(text.data, text.size, index);
        if (outcome != CSV_NO_ROOM)
            return (int)outcome;
    }
}

/* Numbers the rows of an indexed chunk that has line ends inside its values. */
static int place_rows(struct batch *batch, struct error *err)
{
    struct chunk *chunk = batch->chunk;
    uint32_t rows = chunk->rows;
    batch->lines = 0;
    for (chunk->rows = 0; chunk->rows < rows; chunk->rows++) {
        if (batch_place_row(batch, batch->lines++, err) < 0)
            return -1;
        struct span row = chunk_cells(chunk, chunk->rows, 0, chunk->width);
        for (const char *at = row.data; (at = memchr(at, '\n', (size_t)(row.data + row.size - at))); at++)
            batch->lines++;
    }
    return 0;
}

/* Makes the rows of text that was indexed at the chunk's `text` the chunk's own. */
static int accept_index(struct batch *batch, const struct csv_index *index, struct error *err)
{
    struct chunk *chunk = batch->chunk;
    chunk->bounds = index->bounds;
    batch->lines = chunk->rows = index->rows;
    chunk->size = index->bounds[(size_t)index->rows * index->width];
    return index->has_inner_lines && place_rows(batch, err) < 0 ? -1 : PARSED;
}

static bool is_valid_text(const struct csv_file *file, struct span text, const struct csv_index *index)
{
    text.size = index->bounds[(size_t)index->rows * index->width];
    return !index->has_high_bytes || file->trusted || utf8_valid(text);
}

static int rewrite_text(const struct csv_file *file, struct batch *batch, struct error *err)
{
    const struct dialect *dialect = &file->dialect;
    struct chunk *chunk = batch->chunk;
    struct span text = batch->morsel.text;
    if (buffer_reserve(&batch->scratch, &chunk->run->memory, (text.size / 64 + 2) * sizeof(struct csv_edits), err) < 0)
        return -1;
    struct csv_rewrite rewrite = {.delimiter = dialect->split == SPLIT_NONE ? '\n' : dialect->delimiter.data[0],
                                  .quotes = dialect->quote == '"',
                                  .padded = dialect->padded,
                                  .trailing = file->trailing,
                                  .edits = (struct csv_edits *)batch->scratch.data};
    if (!SIMD_CALL(csv_find_edits)(text.data, text.size, &rewrite))
        return DECLINED;
    char *to = chunk_reserve(chunk, rewrite.size, err);
    if (!to)
        return -1;
    struct span edited = {to, (size_t)(SIMD_CALL(csv_apply_edits)(text.data, &rewrite, to) - to)};
    struct csv_index index;
    int outcome = index_text(file, chunk, edited, &index, err);
    if (outcome != CSV_DONE || !is_valid_text(file, edited, &index))
        return outcome < 0 ? -1 : DECLINED;
    batch->note[NOTE_TAKEN] = rewrite.taken;
    return accept_index(batch, &index, err);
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

static int parse_by_vectors(const struct csv_file *file, struct batch *batch, struct error *err)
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
    if (outcome != CSV_DONE || !is_valid_text(file, text, &index))
        return outcome < 0 ? -1 : DECLINED;
    struct buffer spare = chunk->store;
    chunk->store = batch->morsel.store;
    batch->morsel.store = spare;
    chunk->text = (char *)text.data;
    batch->note[NOTE_TAKEN] = index.bounds[(size_t)index.rows * index.width];
    return accept_index(batch, &index, err);
}

/* Spaces alone, or the Ctrl-Z with which DOS ended a file, make no row where there should be several values. */
static bool is_filler(struct span text)
{
    while (text.size && (text.data[text.size - 1] == ' ' || text.data[text.size - 1] == '\x1a'))
        text.size--;
    return !text.size;
}

/* Fails for a record that cannot be a row. */
static int check_record(const struct csv_file *file, const struct record *record, uint32_t width, struct error *err)
{
    if (!utf8_valid(record->text))
        return utf8_refuse(err);
    if (record->filled > MAX(width, file->columns.count)) {
        error_format(err, EINVAL, "the row has %u values, but there %s only %u column%s", record->filled,
                     width == 1 ? "is" : "are", width, width == 1 ? "" : "s");
        return error_hint(err, "%s",
                          width == 1 ? "set \"delimiter\", or \"skip\" for a title, or \"format\":\"lines\""
                                     : "quote a value that holds the delimiter, or set \"delimiter\", \"skip\" or "
                                       "\"on_error\":\"skip\"");
    }
    if (record->count < width && !record->has_line_end) {
        error_format(err, EINVAL, "the file is cut off: its last row has %u of %u values and no line end",
                     record->count, width);
        return error_hint(err, "if the row is whole, end it; if it is a footer, set \"footer\"");
    }
    return 0;
}

/* Ends the row whose cells dialect_read has just written after the chunk's text. */
static int add_row(const struct csv_file *file, struct batch *batch, const struct record *record, struct error *err)
{
    struct chunk *chunk = batch->chunk;
    if (check_record(file, record, chunk->width, err) < 0)
        return batch_reject(batch, batch->lines, record->text, err);
    for (uint32_t i = chunk->width; i < record->filled; i++)
        if (batch_add_column(batch, span_of(file->columns.columns[i].name), err) < 0)
            return -1;
    if (record->filled > chunk->width) /* the file will be read again, with those columns */
        return 0;
    size_t missing = chunk->width - record->filled;
    chunk->size = (size_t)(record->filled_end - chunk->text);
    char *to = chunk_reserve(chunk, missing, err);
    if (!to || batch_place_row(batch, batch->lines, err) < 0)
        return -1;
    memset(to, ',', missing);
    chunk->size += missing;
    chunk->text[chunk->size - 1] = '\n';
    chunk->rows++;
    batch->short_rows += record->count < chunk->width;
    return 0;
}

static int parse_by_records(const struct csv_file *file, struct batch *batch, struct error *err)
{
    struct span text = batch->morsel.text;
    while (text.size) {
        char *to = chunk_reserve(batch->chunk, dialect_bound(&file->dialect, text.size), err);
        if (!to)
            return -1;
        struct record record;
        enum record_status status = dialect_read(&file->dialect, text, batch->last, to, &record, err);
        if (status == RECORD_UNFINISHED)
            break;
        if (status == RECORD_BAD && batch_reject(batch, batch->lines, record.text, err) < 0)
            return -1;
        if (status == RECORD_ROW && !(batch->chunk->width > 1 && is_filler(record.text)) &&
            add_row(file, batch, &record, err) < 0)
            return -1;
        batch->lines += record.lines;
        text = (struct span){record.next, (size_t)(text.data + text.size - record.next)};
    }
    batch->note[NOTE_TAKEN] = batch->morsel.text.size - text.size;
    return 0;
}

int csv_parse(const struct cursor *cursor, struct batch *batch, struct error *err)
{
    batch->note[NOTE_LOADED] = true;
    if (!batch->morsel.text.size)
        return 0;
    int outcome = batch->last ? DECLINED : parse_by_vectors(cursor->state, batch, err);
    return outcome == DECLINED ? parse_by_records(cursor->state, batch, err) : MIN(outcome, 0);
}

/* Parses the carried text with the morsel after it, unless it is long and has grown too little since the last try
 * for the time to stay linear. */
static int parse_joined(struct cursor *cursor, struct batch *batch, struct error *err)
{
    struct csv_file *file = cursor->state;
    struct morsel *morsel = &batch->morsel;
    if (buffer_append(&file->carry, &cursor->run->memory, morsel->text.data, morsel->text.size, err) < 0)
        return -1;
    batch_restart(batch);
    morsel->text.size = batch->note[NOTE_TAKEN] = 0;
    if (file->carry.size < file->retry_size && !batch->last)
        return 0;
    struct buffer spare = morsel->store;
    morsel->store = file->carry;
    morsel->text = (struct span){file->carry.data, file->carry.size};
    file->carry = (struct buffer){spare.data, 0, spare.capacity};
    return csv_parse(cursor, batch, err);
}

int csv_stitch(struct cursor *cursor, struct batch *batch, struct error *err)
{
    struct csv_file *file = cursor->state;
    /* A failure to read is no wrong guess, and the last record of a growing file is still being written. */
    bool joins = file->carry.size && (!batch->failed || batch->note[NOTE_LOADED]);
    if (joins && batch->last && source_has_grown(&cursor->source))
        return 0;
    if (joins && parse_joined(cursor, batch, err) < 0)
        return -1;
    size_t taken = batch->note[NOTE_TAKEN], left = batch->morsel.text.size - taken;
    if (batch->failed || !left)
        return joins;
    if (source_check_record(&cursor->source, left, err) < 0) {
        err->line = batch->lines + 1;
        return -1;
    }
    file->retry_size = MIN(left + left / 4, memory_record_limit(cursor->run->control->budget) + 1);
    return buffer_append(&file->carry, &cursor->run->memory, batch->morsel.text.data + taken, left, err) < 0 ? -1
                                                                                                             : joins;
}
