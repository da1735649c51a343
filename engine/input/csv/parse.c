/* From a morsel of lines to a chunk. What the vector paths decline goes through dialect_read, record by record, and
 * that is where faults are found and named.
 *
 * A morsel is parsed on the guess that it starts outside quotes. If the morsel before it turns out to end inside a
 * record, the stitch joins that record's start to this morsel and parses it again. */
#include "engine/input/csv/csv.h"
#include "engine/input/utf8.h"

bool csv_lines_are_rows(const struct dialect *dialect, struct span record, uint32_t width)
{
    uint32_t values = 1;
    for (size_t i = 0; i < record.size; i++) {
        if (record.data[i] == '\n' && values != width)
            return false;
        values = record.data[i] == '\n' ? 1 : values + (record.data[i] == dialect->delimiter.data[0]);
    }
    return values == width || record.data[record.size - 1] == '\n';
}

static const char *surplus_hint(const struct csv_file *file, uint32_t width)
{
    const struct dialect *dialect = &file->dialect;
    if (dialect->split == SPLIT_WIDTHS)
        return "the line is longer than \"widths\" add up to";
    if (width == 1)
        return "set \"delimiter\", or \"skip\" for a title, or \"format\":\"lines\"";
    if (file->header_is_short)
        return "if the header lacks a name, as R writes it, give all the names in \"columns\" and set \"skip\"";
    return "quote a value that holds the delimiter, or set \"delimiter\", \"skip\" or \"on_error\":\"skip\"";
}

/* Fails for a record that cannot be a row. */
static int check_record(const struct csv_file *file, const struct record *record, uint32_t width, struct error *err)
{
    if (!utf8_valid(record->text))
        return utf8_refuse(err);
    if (file->doubts_quotes && record->lines > 1 &&
        csv_lines_are_rows(&file->dialect, record->text, file->columns.count)) {
        error_format(err, EINVAL, "a quote here joins %u lines that each look like a row", record->lines);
        return error_hint(err,
                          "set \"quote\":\"\" if quotes are ordinary characters in this file, or \"quote\":\"\\\"\"");
    }
    if (record->filled > MAX(width, file->columns.count)) {
        error_format(err, EINVAL, "the row has %u values, but there %s only %u column%s", record->filled,
                     width == 1 ? "is" : "are", width, width == 1 ? "" : "s");
        return error_hint(err, "%s", surplus_hint(file, width));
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

static bool is_row(const struct csv_file *file, struct span line, uint32_t width)
{
    if (width > 1 && filler_matches(line))
        return false;
    if (line.size > 3 && memcmp(line.data, "\ufeff", 3) == 0)
        line = (struct span){line.data + 3, line.size - 3};
    return !span_equal(line, file->header_text);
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
        if (status == RECORD_ROW && is_row(file, record.text, batch->chunk->width) &&
            add_row(file, batch, &record, err) < 0)
            return -1;
        batch->lines += record.lines;
        text = (struct span){record.next, (size_t)(text.data + text.size - record.next)};
    }
    batch->note[CSV_NOTE_TAKEN] = batch->morsel.text.size - text.size;
    return 0;
}

int csv_parse(const struct cursor *cursor, struct batch *batch, struct error *err)
{
    batch->note[CSV_NOTE_LOADED] = true;
    if (!batch->morsel.text.size)
        return 0;
    int parsed = batch->last ? 0 : csv_parse_vectors(cursor->state, batch, err);
    if (parsed)
        return MIN(parsed, 0);
    batch_restart(batch);
    return parse_by_records(cursor->state, batch, err);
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
    morsel->text.size = batch->note[CSV_NOTE_TAKEN] = 0;
    if (file->carry.size < file->retry_size && !batch->last)
        return 0;
    struct buffer spare = morsel->store;
    morsel->store = file->carry;
    morsel->text = (struct span){file->carry.data, file->carry.size};
    file->carry = (struct buffer){spare.data, 0, spare.capacity};
    if (csv_parse(cursor, batch, err) < 0 || chunk_index(batch->chunk, err) < 0)
        return -1;
    size_t first_size = batch->chunk->rows ? chunk_cells(batch->chunk, 0, 0, batch->chunk->width).size : 0;
    return source_check_record(&cursor->source, first_size, err) < 0 ? batch_fail(0, err) : 0;
}

int csv_stitch(struct cursor *cursor, struct batch *batch, struct error *err)
{
    struct csv_file *file = cursor->state;
    /* A failure to read is no wrong guess, and the last record of a growing file is still being written. */
    bool joins = file->carry.size && (!batch->failed || batch->note[CSV_NOTE_LOADED]);
    if (joins && batch->last && source_has_grown(&cursor->source))
        return 0;
    if (joins && parse_joined(cursor, batch, err) < 0)
        return -1;
    size_t taken = batch->note[CSV_NOTE_TAKEN], left = batch->morsel.text.size - taken;
    if (batch->failed || !left)
        return joins;
    if (source_check_record(&cursor->source, left, err) < 0)
        return batch_fail(batch->lines, err);
    file->retry_size = MIN(left + left / 4, memory_record_limit(cursor->run->control->budget) + 1);
    return buffer_append(&file->carry, &cursor->run->memory, batch->morsel.text.data + taken, left, err) < 0 ? -1
                                                                                                             : joins;
}
