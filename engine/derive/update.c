/* Whatever goes wrong with the data while an update resumes, it starts again from nothing. So a damaged layer costs
 * only time, and an error is always the one that a first computation gives. */
#include "engine/derive/update.h"

#include "engine/derive/formula.h"
#include "engine/derive/keycode.h"
#include "engine/derive/ledger.h"

#define LAYER_RATIO 4

struct pass stage_pass(struct stage *stage)
{
    struct update *update = stage->update;
    return (struct pass){update->run, .out = {stage_change(stage, REMOVED), stage_change(stage, ADDED)},
                         .census = stage->table == update->chain->result ? &update->census : nullptr};
}

int stage_replay(struct stage *stage, enum side side, struct sink *sink, struct error *err)
{
    if (side == REMOVED && !stage->update->resumes)
        return 0;
    if (stage->table->kind == DERIVE_MAP && !stage->stored)
        return map_replay(stage, side, sink, err);
    if (side == ADDED && input_is_located(stage))
        return input_replay(stage, sink, err);
    return pass_replay(stage->update->run, stage_side(stage, side), side == REMOVED, sink, err);
}

int stage_check_size(const struct stage *stage, size_t size, struct error *err)
{
    size_t limit = memory_record_limit(stage->update->run->control->budget);
    if (likely(size <= limit))
        return 0;
    error_format(err, EBADMSG, "it makes a row that is longer than the limit of %zu KiB", limit / KIB);
    return error_hint(err, "the limit is 64 MiB or an eighth of \"memory\"");
}

const char *update_file_name(const struct update *update, uint64_t origin)
{
    const struct origin_file *files = (const struct origin_file *)update->files.data;
    return origin & ORIGIN_PLACE_MASK ? files[origin >> ORIGIN_PLACE_BITS].name : nullptr;
}

int stage_blame(const struct stage *stage, const struct pair *pair, struct error *err)
{
    char key[KEYCODE_SHOWN];
    if (err->code != EBADMSG)
        return -1;
    const char *file = update_file_name(stage->update, pair->origin);
    error_prefix(err, "table '%s', key %s: ", stage->table->name, keycode_show(pair->key, key));
    return file ? error_locate(err, file, pair->origin & ORIGIN_PLACE_MASK, 0) : -1;
}

const char *derive_counter_name(const struct derive_table *table)
{
    for (uint32_t i = 0; i < table->rule_count; i++)
        if (table->rules[i].prefix)
            return "unmatched";
    return table->kind == DERIVE_INPUT ? "rejected" : table->kind == DERIVE_REDUCE ? "left_out" : nullptr;
}

void stage_report(const struct stage *stage)
{
    const char *name = derive_counter_name(stage->table);
    json_t *count;
    if (!stage->table->is_own)
        return;
    if (name)
        run_count(stage->update->run, name, nullptr, (uint64_t)stage->counter);
    json_object_foreach (json_object_get(stage->notes, "counters"), name, count)
        run_count(stage->update->run, name, nullptr, (uint64_t)json_integer_value(count));
}

static void choose_stored(struct update *update, const struct derive_table *table)
{
    update_stage(update, table)->stored = table == update->chain->result || table->is_subtable ||
                                          table->kind == DERIVE_REDUCE ||
                                          (table->kind == DERIVE_MAP && derive_map_may_collide(table));
    if (table->kind == DERIVE_REDUCE && reduce_needs_rows(table))
        update_stage(update, table->reduce.from)->stored = true;
    for (uint32_t i = 0; i < table->rule_count; i++)
        if (table->rules[i].prefix)
            update_stage(update, table->rules[i].from)->stored = true;
}

static int prepare(struct update *update, struct error *err)
{
    struct run *run = update->run;
    if (!(update->calculators = run_array(run, struct calculator, run->threads, err)) ||
        !(update->stages = run_array(run, struct stage, update->chain->count, err)))
        return -1;
    for (unsigned i = 0; i < run->threads; i++)
        update->calculators[i] = (struct calculator){update->chain->sql, .run = run};
    for (uint32_t i = 0; i < update->chain->count; i++) {
        update->stages[i] = (struct stage){update->chain->tables[i], .update = update};
        choose_stored(update, update->chain->tables[i]);
    }
    return 0;
}

/* Makes the change a part of the old layers, merging the last few if they are near one another in size. */
static int absorb_change(struct stage *stage, struct error *err)
{
    uint32_t count = stage->old_count;
    for (enum side side = 0; side < SIDES; side++) {
        struct layer layer = *stage_change(stage, side);
        *stage_change(stage, side) = (struct layer){};
        stage->layers[count] = layer;
        count += layer.size > 0;
    }
    stage->old_count = count;
    struct layers last = {stage->layers + count, 0};
    while (last.items > stage->layers && (!last.count || layers_size(last) * LAYER_RATIO > last.items[-1].size))
        last = (struct layers){last.items - 1, last.count + 1};
    if (last.count < 2)
        return 0;
    /* An input's deletions still outrank what is later added to its earlier files. */
    bool hides = last.count < count || stage->table->kind == DERIVE_INPUT;
    struct layer merged = {};
    int status = pass_merge(stage->update->run, last, hides, &merged, err);
    while (stage->old_count > count - last.count)
        layer_close(&stage->layers[--stage->old_count]);
    stage->layers[stage->old_count] = merged;
    stage->old_count += merged.size > 0;
    return status;
}

static int update_one(struct stage *stage, struct error *err)
{
    const struct derive_chain *chain = stage->update->chain;
    if (chain->remote)
        return stage->table == chain->result ? remote_update(stage, err) : 0;
    if (stage->table->kind == DERIVE_MAP)
        return stage->stored ? map_update(stage, err) : 0;
    return stage->table->kind == DERIVE_INPUT ? input_update(stage, err) : reduce_update(stage, err);
}

static int update_stages(struct update *update, struct error *err)
{
    struct stage *end = update->stages + update->chain->count;
    for (struct stage *stage = update->stages; stage < end; stage++)
        if (update_one(stage, err) < 0)
            return -1;
    for (struct stage *stage = update->stages; stage < end; stage++) {
        stage->counter += stage->counted[ADDED] - stage->counted[REMOVED];
        if (absorb_change(stage, err) < 0)
            return -1;
    }
    return 0;
}

/* To list the lines that were set aside, all must be read again. */
static bool lists_rejects(const struct update *update)
{
    const struct derive_table *result = update->chain->result;
    return result->is_own && result->skips && update->run->reject_context;
}

int update_run(struct update *update, const struct derive_chain *chain, struct shelf *shelf, struct run *run,
               struct error *err)
{
    *update = (struct update){chain, shelf, .run = run};
    if (prepare(update, err) < 0)
        return -1;
    int status = !lists_rejects(update) && ledger_load(update, err) < 0 ? -1 : update_stages(update, err);
    if (status < 0 && update->resumes && (err->code == UPDATE_NOT_GROWN || err->code == EBADMSG)) {
        update_release(update);
        *update = (struct update){chain, shelf, .run = run};
        status = prepare(update, err) < 0 ? -1 : update_stages(update, err);
    }
    if (status == 0 && (update->changed || !update->resumes))
        status = ledger_save(update, err);
    return status;
}

void update_release(struct update *update)
{
    for (uint32_t i = 0; update->stages && i < update->chain->count; i++) {
        struct stage *stage = &update->stages[i];
        input_release(stage);
        json_decref(stage->notes);
        for (uint32_t layer = 0; layer < STAGE_LAYERS; layer++)
            layer_close(&stage->layers[layer]);
    }
    for (unsigned i = 0; update->calculators && i < update->run->threads; i++)
        calculator_close(&update->calculators[i]);
    memory_free(update->stages);
    memory_free(update->calculators);
    buffer_release(&update->files);
    *update = (struct update){};
}
