/* The readers of text in lines: csv, with any delimiter; fixed; lines; and the rows of another view. */
#include "engine/input/csv/csv.h"

#include "engine/base/options.h"

static int open_delimited(struct cursor *cursor, struct error *err)
{
    return csv_open(cursor, SPLIT_DELIMITER, err);
}

static int open_fixed(struct cursor *cursor, struct error *err)
{
    return csv_open(cursor, SPLIT_WIDTHS, err);
}

static int open_lines(struct cursor *cursor, struct error *err)
{
    return csv_open(cursor, SPLIT_NONE, err);
}

static int open_rows(struct cursor *cursor, struct error *)
{
    *(struct csv_file *)cursor->state =
        (struct csv_file){.dialect = {.delimiter = span_of(","), .quote = '"'}, .trusted = true};
    cursor->schema = *cursor->known;
    return 0;
}

static void close_text(struct cursor *cursor)
{
    buffer_release(&((struct csv_file *)cursor->state)->carry);
}

static void describe_text(const struct cursor *cursor, json_t *entry)
{
    const struct csv_file *file = cursor->state;
    const struct dialect *dialect = &file->dialect;
    if (dialect->split == SPLIT_DELIMITER || dialect->split == SPLIT_WHITESPACE) {
        json_object_set_new(entry, "delimiter",
                            json_text(dialect->split == SPLIT_WHITESPACE ? span_of("whitespace") : dialect->delimiter));
        json_object_set_new(entry, "quote", json_text((struct span){&dialect->quote, dialect->quote != 0}));
    }
    if (dialect->padded)
        json_object_set_new(entry, "space_after_delimiter", json_true());
    json_object_set_new(entry, "header", json_boolean(file->has_header));
    json_object_set_new(entry, "skip", json_integer((json_int_t)file->skipped_lines));
}

#define TEXT_IN_LINES                                                                              \
    .text = true, .state_size = sizeof(struct csv_file), .parse = csv_parse, .stitch = csv_stitch, \
    .close = close_text, .describe = describe_text

const struct reader csv_reader = {
    .name = "csv", .extensions = "csv tsv tab psv tbl", .open = open_delimited, TEXT_IN_LINES};
const struct reader fixed_reader = {.name = "fixed", .open = open_fixed, TEXT_IN_LINES};
const struct reader lines_reader = {.name = "lines", .open = open_lines, TEXT_IN_LINES};
const struct reader rows_reader = {.name = "view", .open = open_rows, TEXT_IN_LINES};
