/* Applying a table's rules to the rows that they read, and storing what they emit. */
#include "engine/derive/map.h"

#include <stdio.h>
#include <xxhash.h>

#include "engine/derive/gather.h"
#include "engine/derive/keycode.h"

#define SEEN_LEAST 32

struct map_lane {
    struct buffer seen; /* a hash table of the 128-bit hashes of the keys that the present row has emitted */
    size_t seen_count;
    bool passed_on; /* the failure is a later stage's */
} CACHE_ALIGNED;

/* The rows that emit one key. */
struct collision {
    struct buffer key;
    pthread_mutex_t lock; /* guards the fields below */
    unsigned count;
    struct witness {
        uint64_t origin;
        char text[2 * KEYCODE_SHOWN];
    } first[3]; /* in input order; the third is room to sort in */
};

/* The rules of a table that read the same rows. */
struct mapping {
    struct sink sink;
    struct pair_sink pair_sink;
    struct stage *stage;
    struct sink *next;
    struct collision *collision; /* set in place of `next` */
    struct map_call *calls;      /* by worker, and then by rule */
    uint32_t rule_count;
    struct map_lane *lanes;
    bool may_repeat;
    size_t longest;
};

bool derive_map_may_collide(const struct derive_table *table)
{
    return table->rule_count != 1 || table->rules->act->merges;
}

static XXH128_hash_t *find_seen(const struct buffer *seen, XXH128_hash_t hash)
{
    XXH128_hash_t *slots = (XXH128_hash_t *)seen->data;
    size_t mask = seen->size / sizeof *slots - 1, at = hash.high64 & mask;
    while (slots[at].low64 && !XXH128_isEqual(slots[at], hash))
        at = (at + 1) & mask;
    return &slots[at];
}

/* Returns 1 if the present row has emitted the key before, else 0, or -1. */
static int see(struct map_lane *lane, struct account *memory, struct span key, struct error *err)
{
    XXH128_hash_t hash = XXH3_128bits(key.data, key.size);
    hash.low64 |= 1;
    if (!lane->seen_count) {
        lane->seen.size = 0;
        if (buffer_reserve(&lane->seen, memory, SEEN_LEAST * sizeof hash, err) < 0)
            return -1;
        memset(lane->seen.data, 0, lane->seen.size = SEEN_LEAST * sizeof hash);
    } else if (2 * lane->seen_count * sizeof hash >= lane->seen.size) {
        struct buffer wider = {};
        if (buffer_reserve(&wider, memory, 2 * lane->seen.size, err) < 0)
            return -1;
        wider.size = 2 * lane->seen.size;
        for (const XXH128_hash_t *old = (XXH128_hash_t *)lane->seen.data;
             (char *)old < lane->seen.data + lane->seen.size; old++)
            if (old->low64)
                *find_seen(&wider, *old) = *old;
        buffer_release(&lane->seen);
        lane->seen = wider;
    }
    XXH128_hash_t *slot = find_seen(&lane->seen, hash);
    if (slot->low64)
        return 1;
    *slot = hash;
    lane->seen_count++;
    return 0;
}

static void add_witness(const struct map_call *call, struct collision *collision)
{
    char key[KEYCODE_SHOWN];
    struct witness witness = {.origin = call->row->origin}, *first = collision->first;
    const char *file = update_file_name(call->mapping->stage->update, witness.origin);
    snprintf(witness.text, sizeof witness.text, file ? "%s of '%.60s' (%.60s:%ju)" : "%s of '%.60s'",
             keycode_show(call->row->key, key), call->rule->from->name, file,
             (uintmax_t)(witness.origin & ORIGIN_PLACE_MASK));
    pthread_mutex_lock(&collision->lock);
    unsigned at = collision->count;
    for (; at && (first[at - 1].origin != witness.origin ? first[at - 1].origin > witness.origin
                                                         : strcmp(first[at - 1].text, witness.text) > 0);
         at--)
        first[at] = first[at - 1];
    first[at] = witness;
    collision->count = MIN(collision->count + 1, 2);
    pthread_mutex_unlock(&collision->lock);
}

static int check_subtable_key(const struct derive_table *table, struct span key, struct error *err)
{
    char shown[KEYCODE_SHOWN];
    if (keycode_head(key, table->size).size == key.size - 1 && key.data[0] == KEYCODE_ARRAY)
        return 0;
    return error_set(err, EBADMSG, "it emits the key %s, but the subtable's keys are arrays of size %u",
                     keycode_show(key, shown), table->size);
}

int map_emit(struct map_call *call, struct span key, struct span value)
{
    const struct mapping *mapping = call->mapping;
    struct map_lane *lane = &mapping->lanes[call->worker];
    if (unlikely(key.size + value.size > mapping->longest))
        return stage_check_size(mapping->stage, key.size + value.size, call->err);
    if (unlikely(mapping->stage->table->is_subtable) && check_subtable_key(mapping->stage->table, key, call->err) < 0)
        return -1;
    int seen = mapping->may_repeat ? see(lane, &call->run->memory, key, call->err) : 0;
    if (seen)
        return MIN(seen, 0);
    if (unlikely(mapping->collision)) {
        if (span_equal(key, (struct span){mapping->collision->key.data, mapping->collision->key.size}))
            add_witness(call, mapping->collision);
        return 0;
    }
    struct pair pair = {key, value, .origin = call->row->origin};
    if (likely(mapping->next->take(mapping->next, call->worker, &pair, call->err) == 0))
        return 0;
    lane->passed_on = true;
    return -1;
}

ALWAYS_INLINE int apply_rules(struct mapping *mapping, unsigned worker, const struct pair *row,
                              const struct pair *prefix, struct error *err)
{
    struct map_call *call = &mapping->calls[worker * mapping->rule_count];
    mapping->lanes[worker].seen_count = 0;
    for (const struct map_call *end = call + mapping->rule_count; call < end; call++) {
        call->row = row;
        call->prefix = prefix;
        call->err = err;
        if (unlikely(call->rule->act->apply(call) < 0))
            return mapping->lanes[worker].passed_on ? -1 : stage_blame(mapping->stage, row, err);
    }
    return 0;
}

static int take_row(struct sink *sink, unsigned worker, const struct pair *row, struct error *err)
{
    return apply_rules((struct mapping *)sink, worker, row, nullptr, err);
}

static int take_pair(struct pair_sink *sink, unsigned worker, const struct pair *row, const struct pair *prefix,
                     struct error *err)
{
    return apply_rules((struct mapping *)((char *)sink - offsetof(struct mapping, pair_sink)), worker, row, prefix,
                       err);
}

bool derive_rules_read_alike(const struct derive_rule *a, const struct derive_rule *b)
{
    return a->from == b->from && a->prefix == b->prefix;
}

bool derive_rule_leads(const struct derive_table *table, const struct derive_rule *rule)
{
    const struct derive_rule *first = table->rules;
    while (!derive_rules_read_alike(first, rule))
        first++;
    return first == rule;
}

static int open_mapping(struct mapping *mapping, const struct derive_rule *first, struct error *err)
{
    const struct derive_table *table = mapping->stage->table;
    const struct derive_rule *end = table->rules + table->rule_count;
    struct update *update = mapping->stage->update;
    struct run *run = update->run;
    for (const struct derive_rule *rule = first; rule < end; rule++)
        mapping->rule_count += derive_rules_read_alike(rule, first);
    mapping->may_repeat = mapping->rule_count > 1 || first->act->repeats || first->each;
    mapping->longest = memory_record_limit(run->control->budget);
    if (!(mapping->lanes = run_array(run, struct map_lane, run->threads, err)) ||
        !(mapping->calls = run_array(run, struct map_call, run->threads * mapping->rule_count, err)))
        return -1;
    struct map_call *call = mapping->calls;
    for (unsigned worker = 0; worker < run->threads; worker++) {
        for (const struct derive_rule *rule = first; rule < end; rule++) {
            if (!derive_rules_read_alike(rule, first))
                continue;
            *call = (struct map_call){rule,
                                      span_of(rule->field ? rule->field : ""),
                                      .stage = mapping->stage,
                                      .run = run,
                                      .worker = worker,
                                      .calculator = &update->calculators[worker],
                                      .mapping = mapping};
            map_list_formulas(rule, rule->prefix, call++->formulas);
        }
    }
    return 0;
}

static void close_mapping(struct mapping *mapping)
{
    unsigned threads = mapping->calls ? mapping->stage->update->run->threads : 0;
    for (size_t i = 0; i < (size_t)threads * mapping->rule_count; i++) {
        struct map_call *call = &mapping->calls[i];
        buffer_release(&call->key);
        buffer_release(&call->value);
        words_release(&call->words);
        for (unsigned formula = 0; formula < RULE_FORMULAS; formula++)
            formula_release(&call->formulas[formula]);
    }
    for (unsigned worker = 0; worker < threads; worker++)
        buffer_release(&mapping->lanes[worker].seen);
    memory_free(mapping->calls);
    memory_free(mapping->lanes);
}

static int replay(struct stage *stage, enum side side, struct sink *sink, struct collision *collision,
                  struct error *err)
{
    const struct derive_rule *rules = stage->table->rules;
    int status = 0;
    stage->counted[side] = 0;
    for (const struct derive_rule *rule = rules; status == 0 && rule < rules + stage->table->rule_count; rule++) {
        if (!derive_rule_leads(stage->table, rule))
            continue;
        struct mapping mapping = {{take_row}, {take_pair}, stage, sink, .collision = collision};
        struct stage *from = update_stage(stage->update, rule->from);
        if ((status = open_mapping(&mapping, rule, err)) == 0)
            status = rule->prefix ? prefix_replay(from, update_stage(stage->update, rule->prefix), side,
                                                  &mapping.pair_sink, &stage->counted[side], err)
                                  : stage_replay(from, side, &mapping.sink, err);
        close_mapping(&mapping);
    }
    return status;
}

int map_replay(struct stage *stage, enum side side, struct sink *sink, struct error *err)
{
    return replay(stage, side, sink, nullptr, err);
}

/* Storing */

struct storing {
    struct stage *stage;
    struct collision collision;
};

static int store_removed(void *, struct task *task, struct pair *pair, uint64_t, bool repeats, struct error *err)
{
    pair->gone = true;
    return repeats ? error_set(err, EBADMSG, "a row is removed twice") : task_put(task, REMOVED, pair, err);
}

static int store_added(void *context, struct task *task, struct pair *pair, uint64_t, bool repeats, struct error *err)
{
    struct storing *storing = context;
    struct stage *stage = storing->stage;
    struct run *run = task->pass->run;
    if (!repeats && stage->old_count && derive_map_may_collide(stage->table)) {
        struct layers kept = {stage->layers, stage->old_count + 1};
        int found = walk_open(task->walks, run, kept, err) < 0 ? -1 : walk_find(task->walks, pair->key, err);
        if (found < 0)
            return -1;
        repeats = found && !task->walks->pair->gone;
    }
    if (likely(!repeats))
        return task_put(task, ADDED, pair, err);
    if (task_await_turn(task, err) < 0 ||
        buffer_append(&storing->collision.key, &run->memory, pair->key.data, pair->key.size, err) < 0)
        return -1;
    return error_set(err, EBADMSG, "two rows emit one key");
}

/* Stored rows do not say which row emitted them, so the rules are applied once more to find out. */
static int explain(struct stage *stage, struct collision *collision, struct error *err)
{
    char key[KEYCODE_SHOWN];
    if (replay(stage, ADDED, nullptr, collision, err) < 0)
        return -1;
    uint64_t origin = collision->first[1].origin;
    const char *file = update_file_name(stage->update, origin);
    error_format(err, EBADMSG, "table '%s': two rows emit the key %s: %s and %s", stage->table->name,
                 keycode_show((struct span){collision->key.data, collision->key.size}, key), collision->first[0].text,
                 collision->first[1].text);
    error_hint(err, "make the row's own key a part of the key that it emits, and combine such rows with a reduce");
    return file ? error_locate(err, file, origin & ORIGIN_PLACE_MASK, 0) : -1;
}

int map_update(struct stage *stage, struct error *err)
{
    struct storing storing = {stage, {.lock = PTHREAD_MUTEX_INITIALIZER}};
    int status = 0;
    for (enum side side = stage->update->resumes ? REMOVED : ADDED; status == 0 && side < SIDES; side++) {
        struct gather rows;
        struct pass pass = stage_pass(stage);
        pass.out[side == ADDED ? REMOVED : ADDED] = nullptr;
        if ((status = gather_open(&rows, stage->update->run, err)) == 0 &&
            (status = map_replay(stage, side, &rows.sink, err)) == 0)
            status = gather_finish(&rows, &pass, side == ADDED ? store_added : store_removed, &storing, err);
        gather_close(&rows);
    }
    if (status < 0 && storing.collision.key.size && !stage->update->resumes)
        explain(stage, &storing.collision, err);
    buffer_release(&storing.collision.key);
    return status;
}
