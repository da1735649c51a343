/* CSV, TSV and any other delimiter, quoted as in RFC 4180 and only where needed.
 * Chunks are already CSV, so each takes the cheapest way that is right for it: as it is, with its commas replaced,
 * row by row, or cell by cell. */
#include "engine/output/formats/text_kernel.h"
#include "engine/output/writer.h"
#include "engine/value/number.h"
#include "engine/value/spelling.h"

static bool is_null_row(const struct chunk *chunk, uint32_t row)
{
    return chunk_cells(chunk, row, 0, chunk->width).size == chunk->width - 1;
}

static int has_null_row(struct chunk *chunk, struct error *err)
{
    if (!SIMD_CALL(text_may_start_null)(chunk->text, chunk->size))
        return 0;
    if (chunk_index(chunk, err) < 0)
        return -1;
    for (uint32_t row = 0; row < chunk->rows; row++)
        if (is_null_row(chunk, row))
            return 1;
    return 0;
}

/* Without the quotes, a row of nulls would be skipped when the file is read. */
static char *start_row(char *to, const struct chunk *chunk, uint32_t row)
{
    return unlikely(is_null_row(chunk, row)) ? mempcpy(to, "\"\"", 2) : to;
}

static char *end_row(char *to, bool crlf)
{
    *to = '\r';
    to[crlf] = '\n';
    return to + crlf + 1;
}

static int copy_rows(const struct chunk *chunk, bool crlf, struct buffer *out, struct error *err)
{
    if (buffer_reserve(out, &chunk->run->memory, chunk->size + 3 * (size_t)chunk->rows, err) < 0)
        return -1;
    char *to = out->data + out->size;
    for (uint32_t row = 0; row < chunk->rows; row++) {
        struct span cells = chunk_cells(chunk, row, 0, chunk->width);
        to = end_row(copy_over(start_row(to, chunk, row), cells.data, cells.size), crlf);
    }
    out->size = (size_t)(to - out->data);
    return 0;
}

struct dialect {
    struct span delimiter;
    bool excel;
    bool unseen; /* no cell holds the delimiter's first byte, unless in quotes */
};

static bool is_formula_sign(char byte)
{
    return byte == '=' || byte == '+' || byte == '-' || byte == '@' || byte == '\t' || byte == '\r' || byte == '\n';
}

static bool may_start_formula(char first)
{
    return is_formula_sign(first) || first == ' ' || first == '\xef';
}

/* A spreadsheet may trim spaces on import, and in East Asian locales it takes the signs at full width too. */
static bool starts_as_formula(struct span value)
{
    struct spelling rest = {value.data, value.data + value.size};
    while (spelling_take(&rest, ' '))
        continue;
    return is_formula_sign(spelling_peek(&rest)) || spelling_take_text(&rest, "\uff1d") ||
           spelling_take_text(&rest, "\uff0b") || spelling_take_text(&rest, "\uff0d") ||
           spelling_take_text(&rest, "\uff20");
}

static bool is_formula(struct span value)
{
    struct number number;
    struct span bare = without_outer_spaces(value);
    return starts_as_formula(value) && !number_read(bare, '.', &number) && !number_read(bare, ',', &number);
}

/* Writes a cell that is not null, and the delimiter after it. */
static char *put_carefully(char *to, struct span cell, const struct dialect *dialect)
{
    size_t quoted = cell_is_quoted(cell);
    struct span inner = {cell.data + quoted, cell.size - 2 * quoted}, delimiter = dialect->delimiter;
    size_t inert = dialect->excel && is_formula(inner), size = inert + inner.size;
    *to = '\'';
    char *end = mempcpy(mempcpy(to + inert, inner.data, inner.size), delimiter.data, delimiter.size);
    /* The search takes in the delimiter, as a value that ends with its start would move it. */
    bool quote = memmem(to, size + delimiter.size, delimiter.data, delimiter.size) != to + size || !size;
    for (size_t i = 0; quoted && !quote && i < size; i++)
        quote = to[i] == '"' || to[i] == '\n' || to[i] == '\r';
    if (!quote)
        return end;
    memmove(to + 1, to, size);
    to[0] = to[size + 1] = '"';
    return mempcpy(to + size + 2, delimiter.data, delimiter.size);
}

static int copy_cells(const struct output_options *options, const struct chunk *chunk, struct buffer *out,
                      struct error *err)
{
    struct dialect dialect = {.delimiter = span_of(options->delimiter), .excel = options->excel};
    char first = options->delimiter[0];
    dialect.unseen = first == ',' || !memchr(chunk->text, first, chunk->size);
    for (uint32_t row = 0; row < chunk->rows; row++) {
        size_t bound = chunk_cells(chunk, row, 0, chunk->width).size + chunk->width * (dialect.delimiter.size + 3) + 4;
        if (buffer_reserve(out, &chunk->run->memory, bound, err) < 0)
            return -1;
        char *to = start_row(out->data + out->size, chunk, row);
        for (uint32_t field = 0; field < chunk->width; field++) {
            struct span cell = chunk_cell(chunk, row, field);
            if (cell.size &&
                (!dialect.unseen || cell.data[0] == '"' || (dialect.excel && may_start_formula(cell.data[0])))) {
                to = put_carefully(to, cell, &dialect);
                continue;
            }
            to = copy_over(to, cell.data, cell.size);
            *to++ = first;
            for (size_t i = 1; i < dialect.delimiter.size; i++)
                *to++ = dialect.delimiter.data[i];
        }
        out->size = (size_t)(end_row(to - dialect.delimiter.size, options->crlf) - out->data);
    }
    return 0;
}

static int delimited_encode(const struct writing *writing, struct chunk *chunk, struct encoded *out, struct error *err)
{
    const struct output_options *options = writing->options;
    char delimiter = options->delimiter[0];
    if (options->excel || options->delimiter[1] ||
        (delimiter != ',' && (memchr(chunk->text, '"', chunk->size) || memchr(chunk->text, delimiter, chunk->size))))
        return chunk_index(chunk, err) < 0 ? -1 : copy_cells(options, chunk, &out->bytes, err);

    int by_rows = options->crlf ? 1 : has_null_row(chunk, err);
    if (by_rows < 0 || (by_rows && chunk_index(chunk, err) < 0))
        return -1;
    if (delimiter != ',')
        SIMD_CALL(text_replace_commas)(chunk->text, chunk->size, delimiter);
    if (by_rows)
        return copy_rows(chunk, options->crlf, &out->bytes, err);
    out->in_place = true;
    out->verbatim = delimiter == ',';
    return 0;
}

static bool has_header(const struct writing *writing)
{
    enum output_header header = writing->options->header;
    for (uint32_t i = 0; header != HEADER_NONE && i < writing->schema->count; i++)
        if (header != HEADER_AUTO || !writing->schema->columns[i].unnamed)
            return true;
    return false;
}

static int delimited_begin(const struct writing *writing, bool first, struct encoded *out, struct error *err)
{
    const struct schema *schema = writing->schema;
    struct run *run = writing->run;
    if (first && writing->options->excel && buffer_append(&out->bytes, &run->memory, "\ufeff", 3, err) < 0)
        return -1;
    if (!first || !has_header(writing))
        return 0;
    if (buffer_reserve(&out->scratch, &run->memory, schema->count * sizeof(struct span), err) < 0)
        return -1;
    struct span *names = (struct span *)out->scratch.data;
    for (uint32_t i = 0; i < schema->count; i++)
        names[i] = span_of(schema->columns[i].name);
    struct chunk *header = chunk_new(run, 0, schema->count, 0, err);
    bool written = header && chunk_add_row(header, names, err) == 0 && chunk_index(header, err) == 0 &&
                   copy_cells(writing->options, header, &out->bytes, err) == 0;
    chunk_free(header);
    return written ? 0 : -1;
}

static const char *const options[] = {"header", "delimiter", "crlf", "encoding", "excel", nullptr};

#define DELIMITED_WRITER(its_extension, its_delimiter) \
    {.extension = (its_extension),                     \
     .delimiter = (its_delimiter),                     \
     .options = options,                               \
     .text = true,                                     \
     .cuts = CUTS_AT_UNQUOTED_LINES,                   \
     .begin = delimited_begin,                         \
     .encode = delimited_encode}

const struct writer csv_writer = DELIMITED_WRITER(".csv", ",");
const struct writer tsv_writer = DELIMITED_WRITER(".tsv", "\t");
