/* Project: evaluates a batch of each computed column, and then writes the rows. Columns whose cells need no change are
 * copied, neighbours in one move; if all wanted columns are such, the input's stream is handed on as it is. */
#include "engine/ops/project.h"

#include "engine/expr/evaluate.h"

struct project {
    struct plan plan;
    struct projection *columns;
    struct schema *observed; /* nullptr inside a query */
};

/* One computed column, or a stretch of the input's fields. */
struct piece {
    const struct expr *expr; /* nullptr for a stretch */
    uint32_t first, count;
    uint32_t column;
    bool tagged;
    atomic_uint seen; /* the classes printed */
};

struct project_stream {
    struct stream stream, *input;
    const struct project *project;
    struct evaluation evaluation;
    struct piece *pieces;
    uint32_t piece_count;
};

static bool keeps_text(const struct projection *column)
{
    return column->keep_text && column->expr->op == EXPR_COLUMN && column->expr->type.kind != TYPE_ANY;
}

static bool is_copied(const struct project *project, uint32_t index)
{
    const struct projection *column = &project->columns[index];
    bool stays_tagged = column->expr->op == EXPR_COLUMN && column->expr->type.kind == TYPE_ANY &&
                        project->plan.schema.columns[index].type.kind == TYPE_ANY;
    return keeps_text(column) || stays_tagged || expr_is_canonical_column(column->expr);
}

/* Cells are canonical only if their type holds. */
static struct want copied_want(const struct project *project, struct want want)
{
    const struct projection *column = &project->columns[want.column];
    return (struct want){column->expr->column, keeps_text(column) ? want.use : MAX(want.use, USE_VALUE)};
}

/* An infinity prints as Inf, which is no number to whoever reads the result. */
static unsigned printed_classes(const struct values *values)
{
    unsigned classes = 0;
    for (uint32_t i = 0; i < values->count; i++)
        classes |=
            values->classes[i] == SQL_CLASS_REAL && isinf(values->reals[i]) ? MAY_TEXT : 1U << values->classes[i];
    return classes;
}

static char *write_rows(const struct project_stream *stream, const struct chunk *from, struct selection batch,
                        struct values *const *values, char *to)
{
    const struct piece *pieces = stream->pieces;
    const uint32_t piece_count = stream->piece_count;
    for (uint32_t i = 0; i < batch.count; i++) {
        for (uint32_t at = 0; at < piece_count; at++) {
            if (values[at]) {
                to = values_write(to, values[at], i, pieces[at].tagged);
            } else {
                struct span cells = chunk_cells(from, batch.rows[i], pieces[at].first, pieces[at].count);
                to = copy_over(to, cells.data, cells.size);
            }
            *to++ = ',';
        }
        to[-1] = '\n';
    }
    return to;
}

static int project_batch(struct project_stream *stream, struct evaluator *evaluator, struct selection batch,
                         struct chunk *to)
{
    struct values **values = evaluator_array(evaluator, struct values *, stream->piece_count);
    if (!values)
        return -1;
    size_t bound = 0;
    for (uint32_t at = 0; at < stream->piece_count; at++) {
        struct piece *piece = &stream->pieces[at];
        values[at] = piece->expr ? evaluate(evaluator, piece->expr, batch) : nullptr;
        if (piece->expr && !values[at])
            return -1;
        bound +=
            values[at] ? values_bound(values[at]) : selection_size(evaluator->chunk, batch, piece->first, piece->count);
        unsigned classes = values[at] && stream->project->observed ? printed_classes(values[at]) : 0;
        if (classes & ~piece->seen)
            piece->seen |= classes;
    }
    char *start = chunk_reserve(to, bound, evaluator->err);
    if (!start)
        return -1;
    to->size += (size_t)(write_rows(stream, evaluator->chunk, batch, values, start) - start);
    return 0;
}

static struct chunk *project_chunk(struct project_stream *stream, unsigned worker, struct chunk *from,
                                   struct error *err)
{
    struct evaluator *evaluator = evaluator_start(&stream->evaluation, worker, from, err);
    struct chunk *to = evaluator ? chunk_new(from->run, worker, stream->stream.width, from->size, err) : nullptr;
    if (!to)
        return nullptr;
    for (struct selection batch; evaluator_next(evaluator, &batch);) {
        if (run_check(from->run, err) < 0 || project_batch(stream, evaluator, batch, to) < 0) {
            chunk_free(to);
            return nullptr;
        }
    }
    struct buffer spare = to->line_store;
    to->line_store = from->line_store;
    from->line_store = spare;
    to->lines = from->lines;
    to->line = from->line;
    to->file = from->file;
    to->rows = from->rows;
    to->seq = from->seq;
    to->more = from->more;
    return to;
}

static int project_next(struct stream *base, unsigned worker, struct chunk **out, struct error *err)
{
    struct project_stream *stream = (struct project_stream *)base;
    struct chunk *chunk;
    int status = stream_next(stream->input, worker, &chunk, err);
    if (status <= 0)
        return status;
    *out = project_chunk(stream, worker, chunk, err);
    chunk_free(chunk);
    return *out ? 1 : -1;
}

static void observe(struct column *column, unsigned classes)
{
    struct type met = sql_value_result_type(classes);
    bool certain = !column->provisional && (met.kind == TYPE_EMPTY || column->type.kind == TYPE_DATE);
    column->type = certain ? column->type : met;
    column->provisional = false;
}

static void project_close(struct stream *base)
{
    struct project_stream *stream = (struct project_stream *)base;
    for (uint32_t at = 0; stream->project->observed && at < stream->piece_count; at++)
        if (stream->pieces[at].expr)
            observe(&stream->project->observed->columns[stream->pieces[at].column], stream->pieces[at].seen);
    stream_close(stream->input);
    evaluation_release(&stream->evaluation);
}

static void lay_out(struct project_stream *stream, const struct want *wants, uint32_t count)
{
    const struct project *project = stream->project;
    struct piece *last = nullptr;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t column = wants[i].column;
        const struct expr *expr = project->columns[column].expr;
        bool copied = is_copied(project, column);
        uint32_t field = copied ? evaluation_field(&stream->evaluation, expr->column) : 0;
        if (!copied || !last || last->expr || field != last->first + last->count) {
            last = &stream->pieces[stream->piece_count++];
            *last = (struct piece){.expr = copied ? nullptr : expr,
                                   .first = field,
                                   .column = column,
                                   .tagged = project->plan.schema.columns[column].type.kind == TYPE_ANY};
        }
        last->count++;
    }
}

static struct stream *open_computing(const struct project *project, struct run *run, const struct want *wants,
                                     uint32_t count, struct error *err)
{
    const struct plan *input = project->plan.inputs[0];
    struct project_stream *stream = stream_new(run, sizeof *stream, count, err);
    if (!stream || evaluation_init(&stream->evaluation, run, input->schema.count, err) < 0 ||
        !(stream->pieces = run_array(run, struct piece, count, err)))
        return nullptr;
    for (uint32_t i = 0; i < count; i++) {
        if (is_copied(project, wants[i].column)) {
            struct want want = copied_want(project, wants[i]);
            evaluation_want(&stream->evaluation, want.column, want.use);
        } else {
            evaluation_add(&stream->evaluation, project->columns[wants[i].column].expr);
        }
    }
    if (!(stream->input = evaluation_open_input(&stream->evaluation, input, err)))
        return nullptr;
    stream->project = project;
    stream->stream.next = project_next;
    stream->stream.close = project_close;
    lay_out(stream, wants, count);
    return &stream->stream;
}

static struct stream *project_open(const struct plan *plan, struct run *run, const struct want *wants, uint32_t count,
                                   struct error *err)
{
    const struct project *project = (const struct project *)plan;
    struct want *translated = run_array(run, struct want, count, err);
    if (!translated)
        return nullptr;
    for (uint32_t i = 0; i < count; i++) {
        if (!is_copied(project, wants[i].column))
            return open_computing(project, run, wants, count, err);
        translated[i] = copied_want(project, wants[i]);
    }
    return plan_open(plan->inputs[0], run, translated, count, err);
}

static void project_describe(const struct plan *plan, json_t *entry)
{
    json_t *columns = json_array();
    for (uint32_t i = 0; i < plan->schema.count; i++)
        json_array_append_new(columns, expr_describe(((const struct project *)plan)->columns[i].expr));
    json_object_set_new(entry, "columns", columns);
}

static const struct plan_ops project_ops = {.name = "project", .open = project_open, .describe = project_describe};

static struct column column_for(const struct projection *projection, const struct plan *input, bool result)
{
    const struct expr *expr = projection->expr;
    struct column column = {.type = expr_type(expr)};
    if (keeps_text(projection) || expr_is_canonical_column(expr)) {
        column = input->schema.columns[expr->column];
        column.unnamed = column.unnamed && projection->name && strcmp(column.name, projection->name) == 0;
    } else if (result && column.type.kind == TYPE_ANY) {
        column.type = sql_value_result_type(expr->classes == MAY_ANY ? MAY_TEXT : expr->classes);
        column.provisional = expr->classes & (expr->classes - 1);
    }
    column.name = projection->name ? projection->name : "";
    return column;
}

static struct project *project_new(struct arena *arena, const struct plan *input, const struct projection *columns,
                                   uint32_t count, bool result, struct error *err)
{
    struct project *project = plan_new(arena, sizeof *project, &project_ops, &input, 1, err);
    struct column *described = project ? arena_array(arena, struct column, count, err) : nullptr;
    if (!described || !(project->columns = arena_array(arena, struct projection, count, err)))
        return nullptr;
    for (uint32_t i = 0; i < count; i++) {
        project->columns[i] = columns[i];
        described[i] = column_for(&columns[i], input, result);
    }
    project->plan.schema = (struct schema){.columns = described, .count = count};
    return project;
}

struct plan *project_plan(struct arena *arena, const struct plan *input, const struct projection *columns,
                          uint32_t count, struct error *err)
{
    struct project *project = project_new(arena, input, columns, count, false, err);
    return project ? &project->plan : nullptr;
}

struct plan *project_result_plan(struct arena *arena, const struct plan *input, const struct projection *columns,
                                 uint32_t count, const struct schema **observed, struct error *err)
{
    struct project *project = project_new(arena, input, columns, count, true, err);
    struct column *copy = project ? arena_array(arena, struct column, count, err) : nullptr;
    if (!copy || !(project->observed = arena_array(arena, struct schema, 1, err)))
        return nullptr;
    for (uint32_t i = 0; i < count; i++) {
        copy[i] = project->plan.schema.columns[i];
        copy[i].provisional |= is_copied(project, i);
    }
    *project->observed = (struct schema){.columns = copy, .count = count};
    *observed = project->observed;
    return &project->plan;
}

const struct expr *project_column(const struct plan *project, uint32_t column, bool *copied)
{
    *copied = is_copied((const struct project *)project, column);
    return ((const struct project *)project)->columns[column].expr;
}

enum use project_input_use(const struct plan *project, uint32_t column, enum use use)
{
    return copied_want((const struct project *)project, (struct want){column, use}).use;
}
