#include "engine/input/scan/shape.h"

#include "engine/base/copier.h"
#include "engine/base/options.h"

static bool is_marker(json_t *markers, struct span cell)
{
    if (cell_is_quoted(cell))
        cell = (struct span){cell.data + 1, cell.size - 2};
    for (size_t i = 0, count = options_count(markers); i < count; i++) {
        const json_t *marker = options_item(markers, i);
        if (span_equal(cell, (struct span){json_string_value(marker), json_string_length(marker)}))
            return true;
    }
    return false;
}

static int copy_lines(struct chunk *to, const struct chunk *from, struct error *err)
{
    if (!from->lines)
        return 0;
    if (buffer_append(&to->line_store, &to->run->memory, from->lines, from->rows * sizeof *from->lines, err) < 0)
        return -1;
    to->lines = (uint32_t *)to->line_store.data;
    return 0;
}

/* Writes the wanted columns, and nulls for the others, with their index. */
static void write_rows(const struct feed *feed, const struct open_part *part, const struct chunk *from,
                       struct chunk *to)
{
    json_t *markers = feed->table->options.nulls;
    uint32_t *bound = to->bounds;
    char *end = to->text;
    *bound++ = 0;
    for (uint32_t row = 0; row < from->rows; row++) {
        for (uint32_t column = 0; column < to->width; column++) {
            if (feed->wanted[column] && part->fields[column] != FIELD_NULL) {
                struct span cell = chunk_cell(from, row, part->fields[column]);
                if (likely(!markers) || !is_marker(markers, cell))
                    end = copy_over(end, cell.data, cell.size);
            } else if (feed->wanted[column] && part->constants[column].size) {
                end = mempcpy(end, part->constants[column].data, part->constants[column].size);
            }
            *end++ = ',';
            *bound++ = (uint32_t)(end - to->text);
        }
        end[-1] = '\n';
    }
    to->size = (size_t)(end - to->text);
    to->rows = from->rows;
}

static struct chunk *rearrange(const struct feed *feed, const struct open_part *part, struct chunk *from,
                               struct error *err)
{
    size_t row_bytes = feed->width, cells = (size_t)from->rows * feed->width;
    for (uint32_t column = 0; column < feed->width; column++)
        row_bytes += part->constants[column].size;
    struct chunk *to = chunk_new(feed->run, from->worker, feed->width, 0, err);
    if (!to || chunk_index(from, err) < 0 || !chunk_reserve(to, from->size + from->rows * row_bytes, err) ||
        buffer_reserve(&to->bound_store, &feed->run->memory, (cells + 1) * sizeof *to->bounds, err) < 0 ||
        copy_lines(to, from, err) < 0) {
        chunk_free(to);
        return nullptr;
    }
    to->bounds = (uint32_t *)to->bound_store.data;
    write_rows(feed, part, from, to);
    return to;
}

/* Whether some forced column has a value of another type. Returns 1 or 0, or -1. */
static int has_misfits(const struct layout *layout, struct chunk *chunk, struct error *err)
{
    for (uint32_t i = 0; i < MIN(chunk->width, layout->count); i++) {
        const struct table_column *column = &layout->columns[i];
        struct evidence evidence = {};
        if (!column->forced)
            continue;
        if (chunk_index(chunk, err) < 0)
            return -1;
        judge_column(&evidence, &column->hints, chunk, i, false);
        if (judge_verdict(&evidence, &column->hints).kind != column->hints.forced)
            return 1;
    }
    return 0;
}

static int check_row(const struct layout *layout, const struct chunk *chunk, uint32_t row, struct error *err)
{
    for (uint32_t i = 0; i < chunk->width; i++) {
        const struct table_column *column = &layout->columns[i];
        struct span cell = chunk_cell(chunk, row, i);
        if (column->forced && !judge_cell_fits(cell, &column->hints)) {
            error_format(err, EINVAL, "the value '%.*s' in column '%s' is not of type %s", SPAN_ARGS(cell),
                         column->column.name, type_name(&(struct type){.kind = column->hints.forced}));
            return error_hint(err, "change \"types\", or name the value in \"null\"");
        }
    }
    return 0;
}

/* Rejects the rows that do not fit, and gives a chunk of the others. */
static struct chunk *drop_misfits(const struct layout *layout, struct batch *batch, struct chunk *chunk,
                                  struct error *err)
{
    uint32_t *rows = run_array(chunk->run, uint32_t, chunk->rows, err), count = 0, row = 0;
    for (; rows && row < chunk->rows; row++) {
        if (check_row(layout, chunk, row, err) == 0)
            rows[count++] = row;
        else if (batch_reject(batch, chunk_line(chunk, row), chunk_cells(chunk, row, 0, chunk->width), err) < 0)
            break;
    }
    struct copier all = {&(struct copier_move){0, chunk->width}, 1, chunk->width, 1};
    struct chunk *kept =
        rows && row == chunk->rows ? copier_select(&all, chunk, rows, count, chunk->worker, err) : nullptr;
    memory_free(rows);
    return kept;
}

int shape_batch(const struct feed *feed, const struct open_part *part, struct batch *batch, struct chunk **shaped,
                struct error *err)
{
    *shaped = nullptr;
    if (!batch->chunk->rows) {
        *shaped = chunk_new(feed->run, batch->worker, feed->width, 0, err);
        return *shaped ? 0 : -1;
    }
    if (!part->in_place && !(*shaped = rearrange(feed, part, batch->chunk, err)))
        return -1;
    struct chunk *chunk = *shaped ? *shaped : batch->chunk;
    int misfits = feed->table->options.types ? has_misfits(feed->layout, chunk, err) : 0;
    if (misfits <= 0)
        return misfits;
    chunk->file = part->cursor.source.part->name; /* so that the rows that are kept keep their lines */
    struct chunk *kept = drop_misfits(feed->layout, batch, chunk, err);
    chunk_free(*shaped);
    *shaped = kept;
    return kept ? 0 : -1;
}
