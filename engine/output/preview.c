/* The first rows as a table for a terminal: columns line up by display width, numbers to the right, and control
 * characters are shown as escapes, so that a value cannot drive the terminal. */
#include <stdio.h>
#include <utf8proc.h>

#include "engine/base/file.h"
#include "engine/ops/basic.h"
#include "engine/output/binary_text.h"
#include "engine/output/output.h"

#define PREVIEW_ROWS 20
#define MOST_COLUMNS_WIDE 40
#define MOST_BYTES (4 * MOST_COLUMNS_WIDE)
#define GAP 2

struct shown {
    char *text;
    unsigned size, width;
};

struct preview {
    const struct schema *schema;
    struct turnstile gate; /* guards the fields below */
    struct arena arena;
    struct shown *cells; /* the names, and then each row */
    unsigned lines;
};

/* Writes the next character as it is to be shown, and returns how many bytes that took. */
static unsigned show_character(char *to, struct span *text, unsigned *width)
{
    int32_t point;
    utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)text->data, (utf8proc_ssize_t)text->size, &point);
    const char *start = text->data, *named = size == 1 && point ? strchr("\n\r\t", point) : nullptr;
    *text = (struct span){start + MAX(size, 1), text->size - (size_t)MAX(size, 1)};
    if (named)
        return *width = (unsigned)sprintf(to, "\\%c", *named == '\n' ? 'n' : *named == '\r' ? 'r' : 't');
    if (size < 1 || utf8proc_category(point) == UTF8PROC_CATEGORY_CC)
        return *width = (unsigned)sprintf(to, "\\x%02x", size < 1 ? (uint8_t)*start : (unsigned)point);
    *width = (unsigned)utf8proc_charwidth(point);
    memcpy(to, start, (size_t)size);
    return (unsigned)size;
}

static int show(struct preview *preview, uint32_t column, struct span value, struct error *err)
{
    char text[MOST_BYTES + 16];
    unsigned size = 0, width = 0;
    while (value.size) {
        unsigned wide, long_by = show_character(text + size, &value, &wide);
        if (width + wide + (value.size > 0) > MOST_COLUMNS_WIDE || size > MOST_BYTES) {
            size += (unsigned)sprintf(text + size, "…");
            width++;
            break;
        }
        size += long_by;
        width += wide;
    }
    struct shown *shown = &preview->cells[preview->lines * preview->schema->count + column];
    *shown = (struct shown){arena_copy(&preview->arena, text, size, err), size, width};
    return shown->text ? 0 : -1;
}

static int show_rows(struct preview *preview, struct chunk *chunk, struct error *err)
{
    if (chunk_index(chunk, err) < 0)
        return -1;
    for (uint32_t row = 0; row < chunk->rows; row++, preview->lines++) {
        for (uint32_t column = 0; column < preview->schema->count; column++) {
            struct span cell = chunk_cell(chunk, row, column);
            char scratch[4 * MOST_BYTES];
            cell.size = MIN(cell.size, sizeof scratch); /* more than can be shown, even of doubled quotes */
            if (show(preview, column, cell_decode(cell, scratch), err) < 0)
                return -1;
        }
    }
    return 0;
}

static int take_chunk(void *context, unsigned worker, struct chunk *chunk, struct error *err)
{
    struct preview *preview = context;
    if (chunk_turn_enter(&preview->gate, chunk, err) < 0)
        return -1;
    if (chunk->rows && preview->schema->count) {
        struct chunk *readable = binary_text_chunk(preview->schema, chunk, worker, err);
        if (!readable || show_rows(preview, readable, err) < 0)
            return -1;
        chunk_free(readable);
    }
    chunk_turn_leave(&preview->gate, chunk);
    return 0;
}

/* Writes one line of cells, or with no cells the rule under the names. Returns the end. */
static char *print_line(char *to, const struct schema *schema, const struct shown *cells, const unsigned *widths)
{
    char *end = to; /* of the last thing that is not padding */
    for (uint32_t i = 0; i < schema->count; i++) {
        enum type_kind kind = schema->columns[i].type.kind;
        unsigned padding = cells ? widths[i] - cells[i].width : 0, size = cells ? cells[i].size : widths[i];
        memset(to, ' ', size + padding + GAP);
        char *text = to + (kind == TYPE_INTEGER || kind == TYPE_NUMBER ? padding : 0);
        if (size)
            end = (char *)(cells ? memcpy(text, cells[i].text, size) : memset(text, '-', size)) + size;
        to += size + padding + GAP;
    }
    *end = '\n';
    return end + 1;
}

static int print_table(struct preview *preview, int fd, struct error *err)
{
    const struct schema *schema = preview->schema;
    unsigned *widths = arena_array(&preview->arena, unsigned, schema->count + 1, err);
    char *text = widths ? arena_alloc(&preview->arena, (schema->count + 1) * (2 * MOST_BYTES + 64), err) : nullptr;
    if (!text)
        return -1;
    for (size_t i = 0; i < (size_t)preview->lines * schema->count; i++)
        widths[i % schema->count] = MAX(widths[i % schema->count], preview->cells[i].width);
    for (unsigned line = 0; schema->count && line < preview->lines; line++) {
        char *end = print_line(text, schema, preview->cells + line * schema->count, widths);
        if (line == 0)
            end = print_line(end, schema, nullptr, widths);
        if (file_write(fd, text, (size_t)(end - text), "the preview", err) < 0)
            return -1;
    }
    return 0;
}

static int fill_preview(struct preview *preview, const struct plan *plan, struct run *run, struct error *err)
{
    const struct schema *schema = preview->schema;
    const struct plan *first_rows = limit_plan(&preview->arena, plan, 0, PREVIEW_ROWS, err);
    if (!first_rows ||
        !(preview->cells = arena_array(&preview->arena, struct shown, (PREVIEW_ROWS + 1) * schema->count + 1, err)))
        return -1;
    for (uint32_t i = 0; i < schema->count; i++)
        if (show(preview, i, span_of(schema->columns[i].name), err) < 0)
            return -1;
    preview->lines = 1;
    struct stream *rows = plan_open_all(first_rows, run, USE_TEXT, err);
    int status = rows ? stream_drain(rows, take_chunk, preview, err) : -1;
    stream_close(rows);
    return status;
}

int output_preview(const struct plan *plan, struct run *run, int fd, struct error *err)
{
    struct preview preview = {.schema = &plan->schema};
    int status = fill_preview(&preview, plan, run, err) < 0 ? -1 : print_table(&preview, fd, err);
    arena_release(&preview.arena);
    return status;
}
