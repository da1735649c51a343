/* For each batch of rows: find their groups' entries, then update one aggregate at a time. */
#include "engine/ops/group/gather.h"

#include "engine/value/date.h"
#include "engine/value/sql_convert.h"

/* Narrows a batch to the rows that pass an aggregate's FILTER. */
static int apply_filter(struct aggregate_batch *batch, const struct expr *filter)
{
    struct selection passed = {batch->rows, batch->count};
    if (evaluate_condition(batch->evaluator, filter, &passed) < 0)
        return -1;
    char **entries = evaluator_array(batch->evaluator, char *, passed.count);
    if (!entries)
        return -1;
    for (uint32_t i = 0; i < passed.count; i++) /* the batch is whole, so its rows follow one another */
        entries[i] = batch->entries[passed.rows[i] - batch->rows[0]];
    batch->entries = entries;
    batch->rows = passed.rows;
    batch->count = passed.count;
    return 0;
}

static int update(const struct aggregate *aggregate, struct aggregate_batch batch, uint64_t first_position)
{
    if (aggregate->expr->filter && apply_filter(&batch, aggregate->expr->filter) < 0)
        return -1;
    uint64_t positions[BATCH_ROWS];
    for (uint32_t i = 0; aggregate->positional && i < batch.count; i++)
        positions[i] = first_position + batch.rows[i];
    batch.positions = positions;
    return aggregate_take_rows(aggregate, batch);
}

static int take_batch(struct grouper *grouper, unsigned worker, struct evaluator *evaluator, struct selection rows,
                      uint64_t first_position)
{
    struct group_table *table = &grouper->tables[worker];
    if (!rows.count)
        return 0;
    if (grouper_find_rows(grouper, table, evaluator, rows) < 0)
        return -1;
    struct aggregate_batch batch = {.count = rows.count,
                                    .entries = table->entries,
                                    .rows = rows.rows,
                                    .evaluator = evaluator,
                                    .heap = &table->heap,
                                    .err = evaluator->err};
    for (uint32_t i = 0; i < grouper->aggregate_count; i++)
        if (!grouper->aggregates[i].expr->distinct && update(&grouper->aggregates[i], batch, first_position) < 0)
            return -1;
    return grouper_settle(grouper, table, evaluator->err);
}

static int take_chunk(void *context, unsigned worker, struct chunk *chunk, struct error *err)
{
    struct gathering *gathering = context;
    struct evaluator *evaluator = evaluator_start(&gathering->evaluation, worker, chunk, err);
    if (!evaluator)
        return -1;
    struct gather_place *place = &gathering->places[worker];
    uint64_t position = place->next ? place->next : (chunk->seq << POSITION_ROW_BITS) + 1;
    place->next = chunk->more ? position + chunk->rows : 0;
    for (struct selection batch; evaluator_next(evaluator, &batch);) {
        if (take_batch(&gathering->groups, worker, evaluator, batch, position) < 0)
            return -1;
        for (uint32_t i = 0; i < gathering->distinct_count; i++) {
            struct distinct *distinct = &gathering->distincts[i];
            const struct expr *filter = distinct->target->expr->filter;
            struct selection passed = batch;
            if ((filter && evaluate_condition(evaluator, filter, &passed) < 0) ||
                take_batch(&distinct->grouper, worker, evaluator, passed, position) < 0)
                return -1;
        }
    }
    return 0;
}

/* Takes a distinct group apart, into row i of the values and of the main groups' keys. */
static int split_entry(const struct distinct *distinct, char *entry, const struct type *type,
                       struct aggregate_batch *batch, struct key_batch *keys, uint32_t i)
{
    const struct grouper *grouper = &distinct->grouper;
    const char *stored = entry + grouper->payload;
    struct sql_value value = {};
    struct span rest = {};
    if (grouper->key.words) {
        value = load64(stored) == KEY_WORD_NULL ? value : sql_integer((int64_t)load64(stored));
    } else {
        struct span cells = hash_key_bytes(stored), cell = grouper->key.count > 1 ? cell_at(cells.data) : cells;
        char *scratch = evaluator_alloc(batch->evaluator, cell.size + DATE_ISO_MAX);
        if (!scratch)
            return -1;
        value = sql_value_read(cell, type, scratch);
        if (grouper->key.count > 1)
            rest = (struct span){cell.data + cell.size + 1, cells.size - cell.size - 1};
    }
    if (grouper->aggregate_count)
        distinct->first.ops->result(&distinct->first, entry, nullptr, &value, batch->err);
    values_set(batch->operands[0], i, value);
    if (!keys->words)
        keys->spans[i] = rest;
    else
        keys->codes[i] = !rest.data ? 0 : (uint64_t)(rest.size ? integer_parse_plain(rest) : KEY_WORD_NULL);
    return 0;
}

struct feeding {
    struct gathering *gathering;
    struct distinct *distinct;
};

static int feed_batch(const struct feeding *feeding, unsigned worker, uint32_t count, struct error *err)
{
    const struct distinct *distinct = feeding->distinct;
    const struct type type = expr_type(distinct->target->operands[0]);
    struct grouper *groups = &feeding->gathering->groups;
    struct group_table *table = &groups->tables[worker];
    struct evaluator *evaluator = &feeding->gathering->evaluation.evaluators[worker];
    uint64_t positions[BATCH_ROWS];
    struct aggregate_batch batch = {.count = count,
                                    .entries = table->entries,
                                    .positions = positions,
                                    .evaluator = evaluator,
                                    .heap = &table->heap,
                                    .err = err};
    evaluator->err = err;
    heap_reset(&evaluator->scratch);
    if (!(batch.operands[0] = evaluator_values(evaluator, count)) ||
        key_batch_resize(&table->keys, groups->run, count, err) < 0)
        return -1;
    for (uint32_t i = 0; i < count; i++) {
        char *entry = distinct->grouper.tables[worker].entries[i];
        if (split_entry(distinct, entry, &type, &batch, &table->keys, i) < 0)
            return -1;
        positions[i] = distinct->grouper.aggregate_count ? pick_position(entry) : 0;
    }
    if (!table->keys.words)
        key_batch_hash(&table->keys);
    if (grouper_find(groups, table, err) < 0 || distinct->target->ops->update(distinct->target, &batch) < 0)
        return -1;
    return grouper_settle(groups, table, err);
}

static int feed_distinct(void *context, unsigned worker, struct error *err)
{
    const struct feeding *feeding = context;
    struct grouper *grouper = &feeding->distinct->grouper;
    struct group_table *table = &grouper->tables[worker];
    int count = 0;
    for (uint32_t number; count == 0 && grouper_claim(grouper, table, &number);)
        while ((count = grouper_take(grouper, table, BATCH_ROWS, err)) > 0)
            if (feed_batch(feeding, worker, (uint32_t)count, err) < 0)
                return -1;
    return count;
}

static int open_distinct(struct gathering *gathering, struct distinct *distinct, const struct aggregate *target,
                         struct error *err)
{
    const struct expr *value = target->operands[0];
    distinct->target = target;
    distinct->grouper.run = gathering->groups.run;
    distinct->grouper.rows_hint = gathering->groups.rows_hint;
    if (target->positional || (group_key_is_mixed(value) && target->expr->aggregate == AGGREGATE_SUM)) {
        distinct->bare = (struct expr){
            .op = EXPR_AGGREGATE, .aggregate = AGGREGATE_BARE, .args = target->expr->args, .arg_count = 1};
        aggregate_init(&distinct->first, &distinct->bare, nullptr);
        distinct->grouper.aggregates = &distinct->first;
        distinct->grouper.aggregate_count = 1;
    }
    return group_key_init(&distinct->grouper.key, &gathering->evaluation, value, gathering->keys, gathering->key_count,
                          err);
}

static int open_groupers(struct gathering *gathering, struct error *err)
{
    struct grouper *groups = &gathering->groups;
    uint32_t count = 0;
    for (uint32_t i = 0; i < groups->aggregate_count; i++)
        count += groups->aggregates[i].expr->distinct;
    if (!(gathering->places = run_array(groups->run, struct gather_place, groups->run->threads, err)) ||
        !(gathering->distincts = run_array(groups->run, struct distinct, count, err)) ||
        group_key_init(&groups->key, &gathering->evaluation, nullptr, gathering->keys, gathering->key_count, err) < 0 ||
        grouper_open(groups, 1 + count, err) < 0)
        return -1;
    for (uint32_t i = 0; i < groups->aggregate_count; i++) {
        if (!groups->aggregates[i].expr->distinct)
            continue;
        struct distinct *distinct = &gathering->distincts[gathering->distinct_count++];
        if (open_distinct(gathering, distinct, &groups->aggregates[i], err) < 0 ||
            grouper_open(&distinct->grouper, count + !!gathering->key_count, err) < 0)
            return -1;
    }
    return 0;
}

/* Without keys there is one group even if there are no rows. */
static int add_lone_group(struct grouper *groups, struct error *err)
{
    if (key_batch_resize(&groups->tables->keys, groups->run, 1, err) < 0)
        return -1;
    groups->tables->keys.codes[0] = 0;
    return grouper_find(groups, groups->tables, err);
}

int gather(struct gathering *gathering, const struct plan *input, struct error *err)
{
    struct run *run = gathering->groups.run;
    gathering->groups.rows_hint = input->rows_hint;
    struct stream *stream = evaluation_open_input(&gathering->evaluation, input, err);
    int rc = !stream || open_groupers(gathering, err) < 0 ? -1 : stream_drain(stream, take_chunk, gathering, err);
    stream_close(stream);
    for (uint32_t i = 0; i < gathering->distinct_count; i++) {
        struct feeding feeding = {gathering, &gathering->distincts[i]};
        if (rc == 0 && (rc = grouper_finish(&feeding.distinct->grouper, err)) == 0)
            rc = run_parallel(run, run->threads, feed_distinct, &feeding, err);
        grouper_close(&feeding.distinct->grouper);
    }
    evaluation_release(&gathering->evaluation);
    if (rc == 0 && !gathering->key_count)
        rc = add_lone_group(&gathering->groups, err);
    return rc < 0 ? -1 : grouper_finish(&gathering->groups, err);
}
