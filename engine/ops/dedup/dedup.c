/* The plan of a dedup, merge or override. Opening it chains its inputs into one feed. */
#include "engine/ops/dedup/choosing.h"

struct dedup {
    struct plan plan;
    struct dedup_options options; /* with keys, even for whole rows */
    struct key_layout layout;
    bool whole_rows;
};

struct opened_dedup {
    struct stream stream, *rows;
    struct dedup_run run;
};

static uint32_t column_in(const struct dedup_options *options, uint32_t input, uint32_t column)
{
    return options->alignment ? options->alignment->columns[input][column] : column;
}

struct stream *dedup_open_feed(const struct dedup_run *dedup, struct row_feed *feed, unsigned level, struct error *err)
{
    bool streams = dedup_duplicate_marks(dedup->options->keep) == RECORD_REPEATS;
    return streams ? dedup_open_streaming(dedup, feed, level, err) : dedup_open_holding(dedup, feed, level, err);
}

static struct row_feed *open_input(struct dedup_run *self, const struct dedup *dedup, uint32_t number,
                                   const struct want *wants, uint32_t count, struct error *err)
{
    const struct dedup_options *options = self->options;
    struct want *carried = run_array(self->run, struct want, self->width, err);
    bool *lacks = carried ? run_array(self->run, bool, self->width, err) : nullptr;
    if (!lacks)
        return nullptr;
    carried[0].column = COLUMN_MISSING; /* a row has at least one cell */
    for (uint32_t i = 0; i < count; i++) {
        carried[i] = (struct want){column_in(options, number, wants[i].column), wants[i].use};
        if ((lacks[i] = carried[i].column == COLUMN_MISSING))
            self->lacks[number] = lacks;
    }
    bool named = options->counted && options->keep == DEDUP_OVERRIDE;
    struct row_feed_input input = {.plan = options->inputs[number],
                                   .wants = carried,
                                   .want_count = self->width,
                                   .key = &options->keys[number],
                                   .layout = &dedup->layout,
                                   .number = number,
                                   .deletes = options->deleted ? &options->deleted[number] : nullptr,
                                   .counted_as = named ? options->names[number] : nullptr};
    return row_feed_from_input(&input, self->run, err);
}

static struct stream *open_rows(struct dedup_run *self, const struct dedup *dedup, const struct want *wants,
                                uint32_t count, struct error *err)
{
    const struct dedup_options *options = self->options;
    struct row_feed *first = open_input(self, dedup, 0, wants, count, err);
    if (!first || options->input_count == 1)
        return first ? dedup_open_feed(self, first, 0, err) : nullptr;
    struct row_feed *rest = open_input(self, dedup, 1, wants, count, err);
    for (uint32_t input = 2; rest && input < options->input_count; input++)
        rest = row_feed_chain(rest, open_input(self, dedup, input, wants, count, err), err);
    if (rest && options->keep == DEDUP_MERGE && !options->inverted)
        return dedup_open_patching(self, first, rest, err);
    struct row_feed *all = row_feed_chain(first, rest, err);
    return all ? dedup_open_feed(self, all, 0, err) : nullptr;
}

static int dedup_next(struct stream *stream, unsigned worker, struct chunk **out, struct error *err)
{
    return stream_next(((struct opened_dedup *)stream)->rows, worker, out, err);
}

static void dedup_close(struct stream *stream)
{
    stream_close(((struct opened_dedup *)stream)->rows);
}

static struct stream *dedup_open(const struct plan *plan, struct run *run, const struct want *wants, uint32_t count,
                                 struct error *err)
{
    const struct dedup *dedup = (const struct dedup *)plan;
    for (uint32_t i = 0; i < count; i++)
        if (column_check_use(&plan->schema.columns[wants[i].column], wants[i].use, err) < 0)
            return nullptr;
    struct opened_dedup *self = stream_new(run, sizeof *self, count, err);
    const bool **lacks = self ? run_array(run, const bool *, plan->input_count, err) : nullptr;
    if (!lacks)
        return nullptr;
    self->stream.next = dedup_next;
    self->stream.close = dedup_close;
    self->run = (struct dedup_run){&dedup->options, run, self->stream.width, lacks};
    chooser_count(&(struct chooser){.dedup = &self->run}); /* so that the counters show even at zero */
    self->rows = open_rows(&self->run, dedup, wants, count, err);
    return self->rows ? &self->stream : nullptr;
}

static void dedup_describe(const struct plan *plan, json_t *entry)
{
    const struct dedup *dedup = (const struct dedup *)plan;
    const struct dedup_options *options = &dedup->options;
    json_t *key =
        dedup->whole_rows ? json_string("the whole row") : key_describe(options->keys, &plan->inputs[0]->schema);
    json_object_set_new(entry, "key", key);
    if (options->keep < DEDUP_MERGE)
        json_object_set_new(entry, "keep", json_string(dedup_keep_names[options->keep]));
}

const char *const dedup_keep_names[] = {"first", "last", "none", "duplicates", nullptr};

static const struct plan_ops dedup_ops = {.name = "dedup", .open = dedup_open, .describe = dedup_describe};
static const struct plan_ops merge_ops = {.name = "merge", .open = dedup_open, .describe = dedup_describe};
static const struct plan_ops override_ops = {.name = "override", .open = dedup_open, .describe = dedup_describe};

struct key *dedup_whole_row_keys(struct arena *arena, const struct dedup_options *options, struct error *err)
{
    uint32_t count = (options->alignment ? &options->alignment->schema : &options->inputs[0]->schema)->count;
    struct key *keys = arena_array(arena, struct key, options->input_count, err);
    for (uint32_t input = 0; keys && input < options->input_count; input++) {
        keys[input] = (struct key){arena_array(arena, struct key_part, count, err), count};
        if (!keys[input].parts)
            return nullptr;
        for (uint32_t i = 0; i < count; i++)
            keys[input].parts[i] = (struct key_part){.column = column_in(options, input, i),
                                                     .mode = KEY_TEXT,
                                                     .type = {.kind = TYPE_TEXT},
                                                     .resolved = true};
    }
    return keys;
}

struct plan *dedup_plan(struct arena *arena, const struct dedup_options *options, struct error *err)
{
    if (options->input_count > LABEL_MAX_INPUTS) {
        error_format(err, EINVAL, "%u inputs are more than the limit of %d", options->input_count, LABEL_MAX_INPUTS);
        return nullptr;
    }
    bool overrides = options->keep == DEDUP_OVERRIDE;
    const struct plan_ops *ops = overrides ? &override_ops : options->keep == DEDUP_MERGE ? &merge_ops : &dedup_ops;
    struct dedup *dedup = plan_new(arena, sizeof *dedup, ops, options->inputs, options->input_count, err);
    if (!dedup)
        return nullptr;
    dedup->options = *options;
    dedup->options.inputs = dedup->plan.inputs;
    dedup->whole_rows = !options->keys;
    if (!options->keys && !(dedup->options.keys = dedup_whole_row_keys(arena, options, err)))
        return nullptr;
    if (options->alignment)
        dedup->plan.schema = options->alignment->schema;
    for (uint32_t input = 1; input < options->input_count; input++) {
        dedup->plan.rows_hint += options->inputs[input]->rows_hint;
        dedup->plan.bytes_hint += options->inputs[input]->bytes_hint;
    }
    enum key_blanks blanks = options->nulls_match ? KEY_BLANK_NEVER
                             : overrides          ? KEY_BLANK_IF_ANY_NULL
                                                  : KEY_BLANK_IF_ALL_NULL;
    if (key_layout_init(&dedup->layout, arena, dedup->options.keys, options->input_count, blanks, err) < 0)
        return nullptr;
    return &dedup->plan;
}

const struct dedup_options *dedup_settings(const struct plan *dedup)
{
    return &((const struct dedup *)dedup)->options;
}
