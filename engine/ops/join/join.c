/* The join's plan. Opening it lays out the cells that each side carries, and chooses between merging and hashing. */
#include "engine/ops/basic.h"
#include "engine/ops/join/pairing.h"
#include "engine/ops/join/window.h"

/* A smaller right side is hashed in cache as fast as it is merged, and with no risk of a redo. */
#define MERGE_FROM_BYTES MIB

const char *const join_how_names[] = {"inner", "left", "right", "full", "semi", "anti", nullptr};

enum method { METHOD_UNKNOWN, METHOD_HASH, METHOD_MERGE };

struct join {
    struct plan plan;
    struct join_options options;
    struct key_layout layout;
    uint32_t columns[2]; /* of each input, less a tally */
    bool tally_in, tally_out;
    atomic_int *method; /* how it last ran: for plan.json, and nothing else */
};

struct opened_join {
    struct stream stream, *rows;
    struct join_run run;
    struct want *carried[2];
    uint32_t carried_count[2];
};

/* The column of the right key that stands in for a left column in an orphan, or COLUMN_MISSING. */
static uint32_t stand_in(const struct join_options *options, uint32_t column)
{
    for (uint32_t i = 0; options->share_keys && join_keeps_orphans(options->how) && i < options->keys->count; i++)
        if (options->keys[JOIN_LEFT_SIDE].parts[i].column == column)
            return options->keys[JOIN_RIGHT_SIDE].parts[i].column;
    return COLUMN_MISSING;
}

static void carry(struct opened_join *self, int side, struct want want)
{
    self->carried[side][self->carried_count[side]++] = want;
}

/* Carries those of the wanted columns that are on one side, and sets their fields. */
static void carry_side(struct opened_join *self, const struct join *join, int side, const struct want *wants,
                       uint32_t count, uint32_t *fields)
{
    uint32_t first = side == JOIN_RIGHT_SIDE ? join->columns[JOIN_LEFT_SIDE] : 0;
    for (uint32_t i = 0; i < count; i++) {
        if (wants[i].column < first || wants[i].column - first >= join->columns[side])
            continue;
        fields[i] = self->run.cells[JOIN_LEFT_SIDE] + self->run.cells[JOIN_RIGHT_SIDE];
        self->run.cells[side]++;
        carry(self, side, (struct want){wants[i].column - first, wants[i].use});
    }
}

static int lay_out(struct opened_join *self, const struct join *join, const struct want *wants, uint32_t count,
                   struct error *err)
{
    struct join_run *run = &self->run;
    const struct want *tested = run->predicate ? run->predicate->wants : nullptr;
    uint32_t tested_count = run->predicate ? run->predicate->want_count : 0, most = count + tested_count + 2;
    uint32_t *fields = run_array(run->run, uint32_t, most, err);
    if (!fields || !(run->takes_key = run_array(run->run, bool, most, err)) ||
        !(self->carried[0] = run_array(run->run, struct want, 2 * most, err)))
        return -1;
    self->carried[1] = self->carried[0] + most;
    self->stream.fields = fields;
    if (run->predicate)
        run->predicate->fields = fields + count;

    carry_side(self, join, JOIN_LEFT_SIDE, wants, count, fields);
    for (uint32_t i = 0; i < run->cells[JOIN_LEFT_SIDE]; i++) {
        struct want left = self->carried[JOIN_LEFT_SIDE][i], right = {stand_in(run->options, left.column), left.use};
        run->takes_key[i] = right.column != COLUMN_MISSING;
        run->shared_keys += run->takes_key[i];
        if (run->takes_key[i])
            carry(self, JOIN_RIGHT_SIDE, right);
    }
    carry_side(self, join, JOIN_LEFT_SIDE, tested, tested_count, fields + count);
    if (run->cells[JOIN_LEFT_SIDE] == 0) { /* a row has at least one cell */
        carry(self, JOIN_LEFT_SIDE, (struct want){COLUMN_MISSING, USE_TEXT});
        run->cells[JOIN_LEFT_SIDE]++;
    }
    if (join->tally_in)
        carry(self, JOIN_LEFT_SIDE, (struct want){join->columns[JOIN_LEFT_SIDE], USE_TEXT});
    carry_side(self, join, JOIN_RIGHT_SIDE, wants, count, fields);
    carry_side(self, join, JOIN_RIGHT_SIDE, tested, tested_count, fields + count);

    run->width = run->cells[JOIN_LEFT_SIDE] + (join_only_filters(run->options->how) ? 0 : run->cells[JOIN_RIGHT_SIDE]);
    self->stream.width = run->width += join->tally_out;
    for (uint32_t i = 0; i < count; i++)
        if (join->tally_out && wants[i].column == join->plan.schema.count - 1)
            fields[i] = run->width - 1;
    return 0;
}

static struct row_feed *open_side(const struct opened_join *self, const struct join *join, int side, struct error *err)
{
    const struct join_options *options = &join->options;
    struct row_feed_input input = {.plan = options->inputs[side],
                                   .wants = self->carried[side],
                                   .want_count = self->carried_count[side],
                                   .key = &options->keys[side],
                                   .layout = &join->layout};
    if (options->names && (side == JOIN_RIGHT_SIDE || options->step == 0))
        input.counted_as = options->names[options->step + side];
    return row_feed_from_input(&input, self->run.run, err);
}

/* Whether a feed starts in key order. It replaces the feed, with nullptr on failure. */
static bool starts_sorted(struct row_feed **feed, const struct key_layout *layout, struct error *err)
{
    const struct row_batch *first;
    return (*feed = row_feed_peek(*feed, &first, err)) && first->count && key_order_holds_within(layout, &first->keys);
}

static struct stream *open_rows(const struct opened_join *self, const struct join *join, struct error *err)
{
    const struct join_options *options = &join->options;
    struct row_feed *left = open_side(self, join, JOIN_LEFT_SIDE, err);
    struct row_feed *right = left ? open_side(self, join, JOIN_RIGHT_SIDE, err) : nullptr;
    bool merge = right && options->keys->count && !self->run.run->control->unsorted &&
                 options->inputs[JOIN_RIGHT_SIDE]->bytes_hint >= MERGE_FROM_BYTES &&
                 starts_sorted(&right, &join->layout, err) && starts_sorted(&left, &join->layout, err);
    if (!left || !right) {
        row_feed_close(left);
        row_feed_close(right);
        return nullptr;
    }
    *join->method = merge ? METHOD_MERGE : METHOD_HASH;
    return merge ? merge_join_open(&self->run, &join->layout, left, right, err)
                 : hash_join_open(&self->run, left, right, err);
}

static int join_next(struct stream *stream, unsigned worker, struct chunk **out, struct error *err)
{
    return stream_next(((struct opened_join *)stream)->rows, worker, out, err);
}

static void join_close(struct stream *stream)
{
    struct opened_join *self = (struct opened_join *)stream;
    stream_close(self->rows);
    if (self->run.predicate)
        predicate_close(self->run.predicate);
}

static struct stream *join_open(const struct plan *plan, struct run *run, const struct want *wants, uint32_t count,
                                struct error *err)
{
    const struct join *join = (const struct join *)plan;
    const struct join_options *options = &join->options;
    for (uint32_t i = 0; i < count; i++)
        if (column_check_use(&plan->schema.columns[wants[i].column], wants[i].use, err) < 0)
            return nullptr;
    struct opened_join *self = stream_new(run, sizeof *self, 0, err);
    if (!self)
        return nullptr;
    self->stream.next = join_next;
    self->stream.close = join_close;
    self->run = (struct join_run){.options = options,
                                  .run = run,
                                  .tally_in = join->tally_in,
                                  .tally_out = join->tally_out,
                                  .marks = options->names || join_keeps_orphans(options->how)};
    uint32_t columns = join->columns[JOIN_LEFT_SIDE] + join->columns[JOIN_RIGHT_SIDE];
    if ((options->condition && !(self->run.predicate = predicate_open(run, options->condition, columns, err))) ||
        lay_out(self, join, wants, count, err) < 0 || !(self->rows = open_rows(self, join, err))) {
        join_close(&self->stream);
        return nullptr;
    }
    return &self->stream;
}

static void join_describe(const struct plan *plan, json_t *entry)
{
    static const char *const methods[] = {"merge if the inputs are sorted, else hash", "hash", "merge"};
    const struct join *join = (const struct join *)plan;
    const struct join_options *options = &join->options;
    json_object_set_new(entry, "how", json_string(join_how_names[options->how]));
    json_object_set_new(entry, "method", json_string(methods[*join->method]));
    json_object_set_new(entry, "left_key", key_describe(&options->keys[0], &options->inputs[0]->schema));
    json_object_set_new(entry, "right_key", key_describe(&options->keys[1], &options->inputs[1]->schema));
    if (options->condition)
        json_object_set_new(entry, "condition", expr_describe(options->condition));
}

static const struct plan_ops join_ops = {.name = "join", .open = join_open, .describe = join_describe};

static int make_schema(struct join *join, struct arena *arena, struct error *err)
{
    const struct join_options *options = &join->options;
    const struct column *right = options->inputs[JOIN_RIGHT_SIDE]->schema.columns;
    uint32_t left_count = join->columns[JOIN_LEFT_SIDE];
    uint32_t count = left_count + (join_only_filters(options->how) ? 0 : join->columns[JOIN_RIGHT_SIDE]);
    struct column *columns = arena_array(arena, struct column, count + 1, err);
    if (!columns)
        return -1;
    for (uint32_t i = 0; i < count; i++) {
        columns[i] = i < left_count ? options->inputs[JOIN_LEFT_SIDE]->schema.columns[i] : right[i - left_count];
        uint32_t other = stand_in(options, i);
        if (other != COLUMN_MISSING) {
            columns[i].type = type_unify(&columns[i].type, &right[other].type);
            columns[i].provisional |= right[other].provisional;
        }
    }
    columns[count] = (struct column){.name = "tally", .type = {.kind = TYPE_TEXT}};
    join->plan.schema = (struct schema){.columns = columns, .count = count + join->tally_out};
    return 0;
}

static void estimate(struct join *join)
{
    const struct plan *left = join->options.inputs[JOIN_LEFT_SIDE], *right = join->options.inputs[JOIN_RIGHT_SIDE];
    if (join_only_filters(join->options.how))
        return;
    join->plan.rows_hint = MAX(left->rows_hint, right->rows_hint);
    join->plan.bytes_hint = join->plan.rows_hint *
                            (left->bytes_hint / MAX(left->rows_hint, 1) + right->bytes_hint / MAX(right->rows_hint, 1));
}

struct plan *join_plan(struct arena *arena, const struct join_options *options, struct error *err)
{
    struct join *join = plan_new(arena, sizeof *join, &join_ops, options->inputs, 2, err);
    if (!join || !(join->method = arena_array(arena, atomic_int, 1, err)))
        return nullptr;
    bool tallies = options->names && !join_only_filters(options->how);
    join->options = *options;
    join->tally_in = tallies && options->step > 0;
    join->tally_out = tallies && options->step + 2 < options->name_count;
    join->columns[JOIN_LEFT_SIDE] = options->inputs[JOIN_LEFT_SIDE]->schema.count - join->tally_in;
    join->columns[JOIN_RIGHT_SIDE] = options->inputs[JOIN_RIGHT_SIDE]->schema.count;
    enum key_blanks blanks = options->nulls_match ? KEY_BLANK_NEVER : KEY_BLANK_IF_ANY_NULL;
    if (key_layout_init(&join->layout, arena, options->keys, 2, blanks, err) < 0 || make_schema(join, arena, err) < 0)
        return nullptr;
    estimate(join);
    return &join->plan;
}

const struct join_options *join_settings(const struct plan *join)
{
    return &((const struct join *)join)->options;
}
