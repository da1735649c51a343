/* Bringing the groups whose rows have changed up to date. A stored group's state is its number of rows and then its
 * total; it has none if it cannot be resumed. */
#include "engine/derive/reduce.h"

#include "engine/derive/keycode.h"

/* The first walk is over what has changed, and the next two over its sides. */
enum { WALK_CHANGES, WALK_SIDES, WALK_ROWS = WALK_SIDES + SIDES, WALK_GROUPS };

struct reducing {
    struct stage *stage, *from;
    const struct reduce_act *act;
    struct layers changes;
    struct fold *folds; /* by worker */
    atomic_int_fast64_t left_out;
};

bool reduce_needs_rows(const struct derive_table *table)
{
    return table->reduce.act->add;
}

static struct span span_in(const struct buffer *buffer)
{
    return (struct span){buffer->data, buffer->size};
}

/* Applies `step` to the group's rows from where a walk stands, which `found` tells. Returns what it
 * found after them. */
static int fold_rows(struct fold *fold, struct walk *walk, int found, enum side side,
                     int (*step)(struct fold *, const struct pair *), uint64_t *origin)
{
    struct span head = keycode_open(span_in(&fold->key));
    for (; found > 0 && keycode_starts_with(walk->pair->key, head); found = walk_next(walk, fold->err)) {
        const struct pair *row = walk->pair;
        if (!step || (row->gone && side == ADDED))
            continue;
        *origin = *origin ? *origin : row->origin;
        if (step(fold, row) < 0)
            return stage_blame(fold->stage, row, fold->err);
        fold->rows += side == ADDED ? 1 : -1;
    }
    return found;
}

static int seek_and_fold(struct fold *fold, struct walk *walk, enum side side,
                         int (*step)(struct fold *, const struct pair *), uint64_t *origin)
{
    int found = walk_seek(walk, keycode_open(span_in(&fold->key)), fold->err);
    return fold_rows(fold, walk, found, side, step, origin) < 0 ? -1 : 0;
}

static int start_fold(const struct reducing *reducing, struct fold *fold, const struct pair *old)
{
    fold->rows = old ? (int64_t)load64(old->state.data) : 0;
    fold->total.size = fold->sorted = 0;
    fold->rounded = fold->shuffled = false;
    if (old)
        return buffer_append(&fold->total, fold->memory, old->state.data + sizeof fold->rows,
                             old->state.size - sizeof fold->rows, fold->err);
    if (!reducing->act->zero || reducing->act->zero(fold) == 0)
        return 0;
    return stage_blame(fold->stage, &(struct pair){.key = span_in(&fold->key)}, fold->err);
}

/* Each of the next two returns what the walk of changes found after the group. */
static int add_tallies(struct fold *fold, struct walk *tallies)
{
    int found = 1;
    for (; found > 0 && span_equal(tallies->pair->key, span_in(&fold->key)); found = walk_next(tallies, fold->err))
        fold->rows += (int64_t)tallies->pair->origin;
    return found;
}

static int fold_changes(const struct reducing *reducing, struct task *task, const struct pair *old, uint64_t *origin)
{
    const struct reduce_act *act = reducing->act;
    struct fold *fold = &reducing->folds[task->worker];
    struct walk *walks = task->walks;
    bool resumed = old && old->state.size;
    if (start_fold(reducing, fold, resumed ? old : nullptr) < 0)
        return -1;
    if (!act->add)
        return add_tallies(fold, &walks[WALK_CHANGES]);
    if (!old)
        return fold_rows(fold, &walks[WALK_CHANGES], 1, ADDED, act->add, origin);
    if (resumed && (seek_and_fold(fold, &walks[WALK_SIDES + ADDED], ADDED, act->add, origin) < 0 ||
                    seek_and_fold(fold, &walks[WALK_SIDES + REMOVED], REMOVED, act->subtract, origin) < 0))
        return -1;
    if ((!resumed || fold->rounded) && (start_fold(reducing, fold, nullptr) < 0 ||
                                        seek_and_fold(fold, &walks[WALK_ROWS], ADDED, act->add, origin) < 0))
        return -1;
    return fold_rows(fold, &walks[WALK_CHANGES], 1, ADDED, nullptr, origin);
}

static int finish_group(const struct reducing *reducing, struct fold *fold, struct pair *group)
{
    const struct reduce_act *act = reducing->act;
    if (act->out(fold, &group->value) < 0 || stage_check_size(fold->stage, group->value.size, fold->err) < 0)
        return stage_blame(fold->stage, group, fold->err);
    if ((act->add && !act->subtract) || fold->rounded)
        return 0;
    fold->state.size = 0;
    if (buffer_append(&fold->state, fold->memory, &fold->rows, sizeof fold->rows, fold->err) < 0 ||
        buffer_append(&fold->state, fold->memory, fold->total.data, fold->total.size, fold->err) < 0)
        return -1;
    group->state = span_in(&fold->state);
    return 0;
}

/* Returns what the walk of changes found after the group. */
static int update_group(const struct reducing *reducing, struct task *task, struct span head, struct error *err)
{
    struct fold *fold = &reducing->folds[task->worker];
    struct walk *groups = &task->walks[WALK_GROUPS];
    fold->key.size = 0;
    if (buffer_append(&fold->key, fold->memory, head.data, head.size + 1, err) < 0)
        return -1;
    fold->key.data[head.size] = KEYCODE_END;
    struct pair group = {.key = span_in(&fold->key)};
    int known = groups->layers.count ? walk_find(groups, group.key, err) : 0;
    const struct pair *old = known > 0 && !groups->pair->gone ? groups->pair : nullptr;
    int found = known < 0 ? -1 : fold_changes(reducing, task, old, &group.origin);
    if (found < 0 || (fold->rows && finish_group(reducing, fold, &group) < 0))
        return -1;
    if (old && span_equal(old->value, group.value) && span_equal(old->state, group.state))
        return found;
    if ((old && task_put(task, REMOVED, &(struct pair){old->key, old->value, .gone = true}, err) < 0) ||
        (fold->rows && task_put(task, ADDED, &group, err) < 0))
        return -1;
    return found;
}

/* Counts the change in a row that belongs to no group, and returns what the walk of changes found after it. */
static int leave_out(struct task *task, int64_t *count, struct error *err)
{
    struct walk *changes = &task->walks[WALK_CHANGES];
    int removed = walk_find(&task->walks[WALK_SIDES + REMOVED], changes->pair->key, err);
    *count += !changes->pair->gone - removed;
    return removed < 0 ? -1 : walk_next(changes, err);
}

static int open_walks(const struct reducing *reducing, struct task *task, struct error *err)
{
    struct run *run = task->pass->run;
    for (enum side side = 0; side < SIDES; side++)
        if (walk_open(&task->walks[WALK_SIDES + side], run, stage_side(reducing->from, side), err) < 0)
            return -1;
    if (walk_open(&task->walks[WALK_ROWS], run, stage_rows(reducing->from, ADDED), err) < 0)
        return -1;
    return walk_open(&task->walks[WALK_GROUPS], run, stage_rows(reducing->stage, REMOVED), err);
}

static int reduce_stretch(void *context, struct task *task, struct error *err)
{
    struct reducing *reducing = context;
    uint32_t size = reducing->stage->table->size;
    int64_t left_out = 0;
    int found, claimed = task_claim_stretch(task, reducing->changes, size, &found, err);
    if (claimed <= 0 || open_walks(reducing, task, err) < 0)
        return claimed ? -1 : 0;
    reducing->folds[task->worker].err = err;
    while (found > 0) {
        struct span head = keycode_head(task->walks[WALK_CHANGES].pair->key, size);
        found = head.size ? update_group(reducing, task, head, err) : leave_out(task, &left_out, err);
    }
    reducing->left_out += left_out;
    return found < 0 ? -1 : 1;
}

static void release_fold(struct fold *fold)
{
    buffer_release(&fold->total);
    buffer_release(&fold->scratch);
    buffer_release(&fold->key);
    buffer_release(&fold->state);
    for (unsigned i = 0; i < REDUCE_FORMULAS; i++)
        formula_release(&fold->formulas[i]);
}

int reduce_update(struct stage *stage, struct error *err)
{
    const struct derive_reduce *reduce = &stage->table->reduce;
    struct update *update = stage->update;
    struct run *run = update->run;
    struct layer tallies = {};
    struct reducing reducing = {stage, update_stage(update, reduce->from), reduce->act,
                                .folds = run_array(run, struct fold, run->threads, err)};
    if (!reducing.folds)
        return -1;
    for (unsigned i = 0; i < run->threads; i++) {
        reducing.folds[i] = (struct fold){stage, &run->memory, .calculator = &update->calculators[i]};
        reduce_list_formulas(reduce, reducing.folds[i].formulas);
    }
    int status = reduce->act->add ? 0 : tally_groups(stage, &tallies, err);
    struct pass pass = stage_pass(stage);
    reducing.changes = reduce->act->add ? stage_changes(reducing.from) : (struct layers){&tallies, 1};
    if (status == 0 && (pass.bytes = layers_size(reducing.changes)))
        status = pass_run(&pass, reduce_stretch, &reducing, err);
    stage->counted[ADDED] += reducing.left_out;
    for (unsigned i = 0; i < run->threads; i++)
        release_fold(&reducing.folds[i]);
    memory_free(reducing.folds);
    layer_close(&tallies);
    return status;
}
