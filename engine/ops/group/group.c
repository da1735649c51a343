/* The group operator: gathers its input when opened, and then gives each partition's groups as rows. The sort operator
 * puts them in order. A row is the key's cells and then the wanted aggregates. */
#include "engine/ops/group.h"

#include "engine/ops/group/gather.h"
#include "engine/ops/sort.h"
#include "engine/value/sql_convert.h"

struct group {
    struct plan plan;
    /* For each column, the key or aggregate, and the aggregate that gives its cells or nullptr if the key's own do. */
    const struct expr **exprs, **sources;
    uint32_t key_count;
    const struct expr *ranking; /* the min or max whose row gives the bare columns, with no FILTER; or nullptr */
};

struct group_stream {
    struct stream stream;
    struct gathering gathering;
    bool *tagged; /* for each aggregate */
    struct emitter {
        bool busy; /* with a partition */
        uint32_t number, next, count;
        struct heap scratch;
    } CACHE_ALIGNED *emitters;
};

static int write_row(const struct group_stream *stream, struct emitter *emitter, char *entry, struct chunk *chunk,
                     struct error *err)
{
    const struct grouper *groups = &stream->gathering.groups;
    char room[SQL_NUMBER_MAX + MEMORY_SLACK], *to;
    if (groups->key.count || !groups->aggregate_count) {
        struct span cells = group_key_cells(&groups->key, entry + groups->payload, room);
        if (!(to = chunk_reserve(chunk, cells.size + 1, err)))
            return -1;
        *copy_over(to, cells.data, cells.size) = ',';
        chunk->size += cells.size + 1;
    }
    for (uint32_t i = 0; i < groups->aggregate_count; i++) {
        const struct aggregate *aggregate = &groups->aggregates[i];
        struct sql_value value;
        if (aggregate->ops->result(aggregate, aggregate_state(aggregate, entry), &emitter->scratch, &value, err) < 0 ||
            !(to = chunk_reserve(chunk, sql_value_bound(&value) + 1, err)))
            return -1;
        to = stream->tagged[i] ? sql_value_write(to, &value) : sql_value_print(to, &value);
        *to++ = ',';
        chunk->size = (size_t)(to - chunk->text);
    }
    chunk->text[chunk->size - 1] = '\n';
    chunk->rows++;
    return 0;
}

static int fill_chunk(struct group_stream *stream, unsigned worker, struct chunk *chunk, struct error *err)
{
    struct grouper *groups = &stream->gathering.groups;
    struct group_table *table = &groups->tables[worker];
    struct emitter *emitter = &stream->emitters[worker];
    heap_reset(&emitter->scratch);
    while (emitter->busy && chunk->size < CHUNK_BYTES) {
        if (emitter->next < emitter->count) {
            if (write_row(stream, emitter, table->entries[emitter->next++], chunk, err) < 0)
                return -1;
            continue;
        }
        int count = grouper_take(groups, table, BATCH_ROWS, err);
        if (count < 0)
            return -1;
        emitter->next = 0;
        emitter->count = (uint32_t)count;
        emitter->busy = count > 0;
    }
    chunk->seq = emitter->number;
    chunk->more = emitter->busy;
    return 0;
}

static int group_next(struct stream *base, unsigned worker, struct chunk **out, struct error *err)
{
    struct group_stream *stream = (struct group_stream *)base;
    struct grouper *groups = &stream->gathering.groups;
    struct emitter *emitter = &stream->emitters[worker];
    if (!emitter->busy && !(emitter->busy = grouper_claim(groups, &groups->tables[worker], &emitter->number)))
        return 0;
    if (!(*out = chunk_new(base->run, worker, base->width, CHUNK_BYTES, err)))
        return -1;
    if (fill_chunk(stream, worker, *out, err) == 0)
        return 1;
    chunk_free(*out);
    return -1;
}

static void group_close(struct stream *base)
{
    struct group_stream *stream = (struct group_stream *)base;
    grouper_close(&stream->gathering.groups);
    for (unsigned worker = 0; worker < base->run->threads; worker++)
        heap_release(&stream->emitters[worker].scratch);
}

/* Has a column computed, unless it is a key or has been asked for already, and returns its field. */
static uint32_t ask_for(struct group_stream *stream, const struct group *group, struct want want)
{
    struct gathering *gathering = &stream->gathering;
    struct grouper *groups = &gathering->groups;
    const struct expr *source = group->sources[want.column], *shown = group->exprs[want.column];
    shown = source && source->aggregate == AGGREGATE_BARE ? source->args[0] : shown;
    if (shown->op == EXPR_COLUMN) /* its type is handed on, so what the consumer needs of that must hold */
        evaluation_want(&gathering->evaluation, shown->column, want.use);
    if (!source)
        return want.column;
    uint32_t index = 0;
    while (index < groups->aggregate_count && groups->aggregates[index].expr != source)
        index++;
    if (index == groups->aggregate_count) {
        aggregate_init(&groups->aggregates[groups->aggregate_count++], source, group->ranking);
        evaluation_add(&gathering->evaluation, source);
        if (source->aggregate == AGGREGATE_BARE && group->ranking)
            evaluation_add(&gathering->evaluation, group->ranking);
        stream->tagged[index] = group->plan.schema.columns[want.column].type.kind == TYPE_ANY;
    }
    return group->key_count + index;
}

static struct stream *group_open(const struct plan *plan, struct run *run, const struct want *wants, uint32_t count,
                                 struct error *err)
{
    const struct group *group = (const struct group *)plan;
    struct group_stream *stream = stream_new(run, sizeof *stream, 0, err);
    uint32_t *fields = stream ? run_array(run, uint32_t, count, err) : nullptr;
    if (!fields)
        return nullptr;
    struct gathering *gathering = &stream->gathering;
    *gathering = (struct gathering){.keys = group->exprs, .key_count = group->key_count, .groups.run = run};
    if (evaluation_init(&gathering->evaluation, run, plan->inputs[0]->schema.count, err) < 0 ||
        !(gathering->groups.aggregates = run_array(run, struct aggregate, count, err)) ||
        !(stream->tagged = run_array(run, bool, count, err)) ||
        !(stream->emitters = run_array(run, struct emitter, run->threads, err)))
        return nullptr;
    for (unsigned worker = 0; worker < run->threads; worker++)
        stream->emitters[worker].scratch.account = &run->memory;
    for (uint32_t i = 0; i < group->key_count; i++)
        evaluation_add(&gathering->evaluation, group->exprs[i]);
    for (uint32_t i = 0; i < count; i++)
        fields[i] = ask_for(stream, group, wants[i]);
    stream->stream.fields = fields;
    stream->stream.width = MAX(group->key_count + gathering->groups.aggregate_count, 1);
    stream->stream.next = group_next;
    stream->stream.close = group_close;
    if (gather(gathering, plan->inputs[0], err) == 0)
        return &stream->stream;
    group_close(&stream->stream);
    return nullptr;
}

static void group_describe(const struct plan *plan, json_t *entry)
{
    const struct group *group = (const struct group *)plan;
    json_object_set_new(entry, "keys", expr_describe_list(group->exprs, group->key_count));
    json_object_set_new(entry, "aggregates",
                        expr_describe_list(group->exprs + group->key_count, plan->schema.count - group->key_count));
}

static const struct plan_ops group_ops = {.name = "group", .open = group_open, .describe = group_describe};

/* Rows that fail the FILTER of the last min or max are ranked as nulls. */
static int choose_ranking(struct group *group, const struct expr_builder *builder)
{
    const struct expr *last = nullptr;
    for (uint32_t i = group->key_count; i < group->plan.schema.count; i++)
        if (group->exprs[i]->aggregate == AGGREGATE_MIN || group->exprs[i]->aggregate == AGGREGATE_MAX)
            last = group->exprs[i];
    group->ranking = last;
    if (!last || !last->filter)
        return 0;
    const struct expr *rank = expr_case(builder, nullptr, (const struct expr *[]){last->filter, last->args[0]}, 2);
    return (group->ranking = expr_aggregate(builder, last->name, &rank, 1, false, nullptr)) ? 0 : -1;
}

static int describe_column(struct group *group, uint32_t index, const struct expr_builder *builder)
{
    const struct expr *expr = group->exprs[index];
    json_t *text = expr->op == EXPR_COLUMN ? json_string_nocheck(expr->name) : expr_describe(expr);
    char *name = arena_printf(builder->arena, builder->err, "%s", text ? json_string_value(text) : "");
    json_decref(text);
    group->plan.schema.columns[index] = (struct column){.name = name, .type = expr_type(expr)};
    if (index >= group->key_count)
        group->sources[index] = expr;
    else if (group_key_is_mixed(expr) && !(group->sources[index] = expr_bare(builder, expr)))
        return -1;
    return name ? 0 : -1;
}

static struct plan *in_key_order(struct arena *arena, const struct plan *groups, uint32_t key_count, struct error *err)
{
    struct sort_options options = {.key = {arena_array(arena, struct key_part, key_count, err), key_count},
                                   .limit = UINT64_MAX};
    if (!options.key.parts)
        return nullptr;
    for (uint32_t i = 0; i < key_count; i++)
        options.key.parts[i] = (struct key_part){.column = i, .mode = KEY_SQL, .nulls_first = true};
    return sort_plan(arena, &groups, 1, nullptr, &options, err);
}

struct plan *group_plan(struct arena *arena, const struct plan *input, const struct grouping *grouping,
                        struct error *err)
{
    const struct expr_builder builder = {.arena = arena, .err = err};
    uint32_t key_count = grouping->key_count, count = key_count + grouping->aggregate_count;
    struct group *group = plan_new(arena, sizeof *group, &group_ops, &input, 1, err);
    struct column *columns = group ? arena_array(arena, struct column, count, err) : nullptr;
    if (!columns || !(group->exprs = arena_array(arena, const struct expr *, 2 * count, err)))
        return nullptr;
    group->sources = group->exprs + count;
    group->key_count = key_count;
    group->plan.schema = (struct schema){.columns = columns, .count = count};
    group->plan.rows_hint = key_count ? input->rows_hint / 4 + 1 : 1;
    group->plan.bytes_hint = group->plan.rows_hint * count * 10;
    for (uint32_t i = 0; i < count; i++) {
        group->exprs[i] = i < key_count ? grouping->keys[i] : grouping->aggregates[i - key_count];
        if (describe_column(group, i, &builder) < 0)
            return nullptr;
    }
    if (choose_ranking(group, &builder) < 0)
        return nullptr;
    return key_count && !grouping->any_order ? in_key_order(arena, &group->plan, key_count, err) : &group->plan;
}

struct grouping group_settings(const struct plan *plan, const struct expr **ranking)
{
    const struct group *group = (const struct group *)plan;
    *ranking = group->ranking;
    return (struct grouping){group->exprs, group->key_count, group->exprs + group->key_count,
                             plan->schema.count - group->key_count, true};
}
