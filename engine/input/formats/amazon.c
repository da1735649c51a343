/* SNAP's amazon-meta file as one of its four tables. Morsels start where a product does, so they are read side by
 * side. A bad product is set aside whole, with the lines up to the next one. */
#include "engine/input/formats/amazon_product.h"
#include "engine/input/formats/inner_table.h"
#include "engine/input/utf8.h"

#define PRODUCT_START "Id:"
#define MOST_COLUMNS 7

static const struct layout {
    const char *name;
    struct {
        const char *name;
        enum type_kind kind;
    } columns[MOST_COLUMNS];
} layouts[] = {
    [AMAZON_PRODUCT] = {"product",
                        {{"id", TYPE_INTEGER},
                         {"asin", TYPE_TEXT},
                         {"title", TYPE_TEXT},
                         {"group", TYPE_TEXT},
                         {"salesrank", TYPE_INTEGER},
                         {"average_rating", TYPE_NUMBER},
                         {"downloaded", TYPE_INTEGER}}},
    [AMAZON_SIMILAR] = {"similar", {{"product_id", TYPE_TEXT}, {"similar_product_id", TYPE_TEXT}}},
    [AMAZON_CATEGORY] = {"category",
                         {{"category_name", TYPE_TEXT}, {"category_code", TYPE_INTEGER}, {"product_id", TYPE_TEXT}}},
    [AMAZON_REVIEW] = {"review",
                       {{"customer_id", TYPE_TEXT},
                        {"product_id", TYPE_TEXT},
                        {"rating", TYPE_INTEGER},
                        {"votes", TYPE_INTEGER},
                        {"helpful", TYPE_INTEGER},
                        {"date", TYPE_DATE}}},
};

static struct amazon_lines lines_of(struct span text)
{
    return (struct amazon_lines){.next = text.data, .end = text.data + text.size};
}

/* Takes the whole lines that may stand before the first product. */
static void pass_preamble(struct amazon_lines *lines)
{
    for (struct amazon_lines ahead = *lines; amazon_next_line(&ahead) && ahead.next[-1] == '\n'; *lines = ahead)
        if (!amazon_line_is(ahead.line, "") && !amazon_line_is(ahead.line, "#") && !amazon_line_is(ahead.line, "Total"))
            break;
}

static bool amazon_recognise(struct span head, bool)
{
    struct amazon_lines lines = lines_of(head);
    pass_preamble(&lines);
    return amazon_next_line(&lines) && amazon_line_is(lines.line, PRODUCT_START) && amazon_next_line(&lines) &&
           amazon_line_is(lines.line, "ASIN:");
}

static json_t *amazon_list_tables(const struct part *)
{
    json_t *names = json_array();
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        json_array_append_new(names, json_string(layouts[i].name));
    return names;
}

static int amazon_open(struct cursor *cursor, struct error *err)
{
    json_t *names = amazon_list_tables(cursor->source.part);
    int table = inner_table_pick(cursor, names, err);
    json_decref(names);
    if (table < 0)
        return -1;
    *(enum amazon_table *)cursor->state = (enum amazon_table)table;
    const struct layout *layout = &layouts[table];
    for (size_t i = 0; i < MOST_COLUMNS && layout->columns[i].name; i++) {
        struct column column = {.name = layout->columns[i].name, .type.kind = layout->columns[i].kind};
        if (schema_add(&cursor->schema, &cursor->arena, &column, err) < 0)
            return -1;
    }
    struct span head;
    if (source_peek(&cursor->source, READER_HEAD_BYTES, &head, err) < 0)
        return -1;
    struct amazon_lines lines = lines_of(head);
    pass_preamble(&lines);
    source_skip(&cursor->source, (size_t)(lines.next - head.data));
    cursor->line = lines.count;
    cursor->source.record_prefix = PRODUCT_START;
    return 0;
}

/* Takes lines up to the next product. */
static void pass_product(struct amazon_lines *lines)
{
    for (struct amazon_lines ahead = *lines; amazon_next_line(&ahead); *lines = ahead)
        if (amazon_line_is(ahead.line, PRODUCT_START))
            break;
}

/* Checks the encoding of the lines from the last one taken in `first` to that in *lines, and stops at a bad one. */
static int check_encoding(struct amazon_lines first, struct amazon_lines *lines, struct error *err)
{
    while (utf8_valid(first.line))
        if (first.count == lines->count || !amazon_next_line(&first))
            return 1;
    *lines = first;
    utf8_refuse(err);
    return 0;
}

static int amazon_parse(const struct cursor *cursor, struct batch *batch, struct error *err)
{
    struct chunk *chunk = batch->chunk;
    struct amazon_lines lines = lines_of(batch->morsel.text);
    bool valid = utf8_valid(batch->morsel.text);
    while (amazon_next_line(&lines)) {
        if (amazon_line_is(lines.line, ""))
            continue;
        struct amazon_lines first = lines;
        size_t size = chunk->size;
        uint32_t rows = chunk->rows;
        int status = amazon_read_product(&lines, *(enum amazon_table *)cursor->state, batch, err);
        if (status > 0 && !valid)
            status = check_encoding(first, &lines, err);
        if (status < 0 || (status == 0 && batch_reject(batch, lines.count - 1, lines.line, err) < 0))
            return -1;
        if (status == 0) {
            chunk->size = size;
            chunk->rows = rows;
            lines = first;
            pass_product(&lines);
        }
    }
    batch->lines = lines.count;
    memset(batch->marks, 1, chunk->width); /* has amend called */
    return 0;
}

/* A rating such as 4.125 has decimals, whatever else it could be taken for. */
static void amazon_amend(struct type *type, unsigned)
{
    if (type->kind == TYPE_NUMBER)
        type->ambiguous = type->decimal_comma = false;
}

const struct reader amazon_reader = {
    .name = "amazon-meta",
    .text = true,
    .state_size = sizeof(enum amazon_table),
    .recognise = amazon_recognise,
    .list_tables = amazon_list_tables,
    .open = amazon_open,
    .parse = amazon_parse,
    .amend = amazon_amend,
};
