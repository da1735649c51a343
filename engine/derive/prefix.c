/* Pairing rows with a subtable's. A pair changes with either of its rows, so one side of the change is all the rows
 * under a prefix that changed, and the rows that changed under the others. Both are in key order, as
 * the subtable is. */
#include "engine/derive/keycode.h"
#include "engine/derive/map.h"

enum { WALK_CHANGES, WALK_PARTNERS, WALK_OTHER };

struct pairing {
    struct stage *rows, *subtable;
    enum side side;
    struct pair_sink *sink;
    atomic_int_fast64_t unmatched;
};

/* Sets *partner to the subtable's row with this key on the pairing's side of the change, or nullptr. */
static int find_partner(struct pairing *pairing, struct task *task, struct span key, const struct pair **partner,
                        struct error *err)
{
    struct walk *walk = &task->walks[WALK_PARTNERS];
    if (walk_open(walk, task->pass->run, stage_rows(pairing->subtable, pairing->side), err) < 0)
        return -1;
    int found = walk_find(walk, key, err);
    *partner = found > 0 && !walk->pair->gone ? walk->pair : nullptr;
    return MIN(found, 0);
}

static int pair_up(struct pairing *pairing, struct task *task, const struct pair *row, const struct pair *partner,
                   int64_t *unmatched, struct error *err)
{
    *unmatched += !partner;
    return partner ? pairing->sink->take(pairing->sink, task->worker, row, partner, err) : 0;
}

static int pair_changed_prefixes(void *context, struct task *task, struct error *err)
{
    struct pairing *pairing = context;
    struct walk *prefixes = &task->walks[WALK_CHANGES], *rows = &task->walks[WALK_OTHER];
    int64_t unmatched = 0;
    int found, claimed = task_claim_stretch(task, stage_changes(pairing->subtable), WHOLE_KEYS, &found, err);
    if (claimed <= 0 || walk_open(rows, task->pass->run, stage_rows(pairing->rows, pairing->side), err) < 0)
        return claimed ? -1 : 0;
    for (; found > 0; found = walk_next(prefixes, err)) {
        struct span head = keycode_open(prefixes->pair->key);
        const struct pair *partner;
        int more =
            find_partner(pairing, task, prefixes->pair->key, &partner, err) < 0 ? -1 : walk_seek(rows, head, err);
        for (; more > 0 && keycode_starts_with(rows->pair->key, head); more = walk_next(rows, err))
            if (!rows->pair->gone && pair_up(pairing, task, rows->pair, partner, &unmatched, err) < 0)
                return -1;
        if (more < 0)
            return -1;
    }
    pairing->unmatched += unmatched;
    return found < 0 ? -1 : 1;
}

/* Makes the task's scratch the subtable's key for a head. Returns 1 if the row there has changed, else 0, or -1. */
static int look_up(struct pairing *pairing, struct task *task, struct span head, const struct pair **partner,
                   struct error *err)
{
    struct buffer *key = &task->scratch;
    struct walk *changes = &task->walks[WALK_OTHER];
    key->size = 0;
    if (buffer_append(key, &task->pass->run->memory, head.data, head.size + 1, err) < 0 ||
        walk_open(changes, task->pass->run, stage_changes(pairing->subtable), err) < 0)
        return -1;
    key->data[head.size] = KEYCODE_END;
    struct span whole = {key->data, key->size};
    int changed = pairing->rows->update->resumes ? walk_find(changes, whole, err) : 0;
    return changed ? changed : find_partner(pairing, task, whole, partner, err);
}

static int pair_changed_rows(void *context, struct task *task, struct error *err)
{
    struct pairing *pairing = context;
    struct walk *rows = &task->walks[WALK_CHANGES];
    const struct pair *partner = nullptr;
    int64_t unmatched = 0;
    int found, changed = 0,
               claimed = task_claim_stretch(task, stage_side(pairing->rows, pairing->side), WHOLE_KEYS, &found, err);
    if (claimed <= 0)
        return claimed;
    task->scratch.size = 0;
    for (; found > 0; found = walk_next(rows, err)) {
        if (rows->pair->gone && pairing->side == ADDED)
            continue;
        struct span head = keycode_head(rows->pair->key, pairing->subtable->table->size);
        bool known = task->scratch.size == head.size + 1 &&
                     keycode_starts_with(rows->pair->key, (struct span){task->scratch.data, head.size});
        if (!head.size)
            unmatched++;
        else if ((!known && (changed = look_up(pairing, task, head, &partner, err)) < 0) ||
                 (!changed && pair_up(pairing, task, rows->pair, partner, &unmatched, err) < 0))
            return -1;
    }
    pairing->unmatched += unmatched;
    return found < 0 ? -1 : 1;
}

int prefix_replay(struct stage *rows, struct stage *subtable, enum side side, struct pair_sink *sink,
                  int64_t *unmatched, struct error *err)
{
    struct pairing pairing = {rows, subtable, side, .sink = sink};
    struct pass by_row = {rows->update->run, .bytes = layers_size(stage_side(rows, side))};
    struct pass by_prefix = {rows->update->run, .bytes = layers_size(stage_changes(subtable))};
    if (pass_run(&by_row, pair_changed_rows, &pairing, err) < 0 ||
        (rows->update->resumes && pass_run(&by_prefix, pair_changed_prefixes, &pairing, err) < 0))
        return -1;
    *unmatched += pairing.unmatched;
    return 0;
}
