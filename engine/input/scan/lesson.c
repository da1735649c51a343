/* Each worker gathers its own evidence, starting from what the sample showed, and draws a verdict only when that
 * evidence changes. So a chunk that brings no news costs one vector pass for each watched column. */
#include "engine/input/scan/lesson.h"

#include "engine/base/copier.h"

struct watch {
    uint32_t column;
    enum use use;
    struct type assumed;
    uint32_t seen;
    atomic_uint marks; /* of all batches so far */
    bool checked;      /* only `mostly` is still to be found */
};

struct observation {
    struct evidence evidence;
    unsigned marks; /* those that the last verdict took in */
};

static bool is_unusable(const struct type *type, enum use use)
{
    return type->ambiguous && use >= (type->kind == TYPE_TEXT ? USE_ORDER : USE_VALUE);
}

static int watch_column(struct lesson *lesson, uint32_t index, const struct column *assumed, enum use use,
                        struct error *err)
{
    const struct table_column *column = &lesson->feed->layout->columns[index];
    const struct type *type = &column->column.type;
    bool known = column->checked && (use < USE_ORDER || type->kind != TYPE_TEXT || column->counted);
    if (column_check_use(&column->column, use, err) < 0)
        return -1;
    if (known && assumed && is_unusable(type, use))
        return judge_refuse_ambiguous(&column->column, err);
    /* Another scan of the table may have learned better since the plan was made. */
    if (column->checked && assumed && !judge_holds(&assumed->type, type, known ? use : USE_VALUE))
        return error_set(err, ERROR_REDO, "the type of column '%s' has changed", column->column.name);
    if (known)
        return 0;
    lesson->doubts_guess |= assumed && is_unusable(&assumed->type, use);
    lesson->watches[lesson->watch_count++] =
        (struct watch){index, use, assumed ? assumed->type : *type, column->seen, column->marks, column->checked};
    return 0;
}

int lesson_open(struct lesson *lesson, const struct feed *feed, const struct schema *assumed, const enum use *uses,
                struct error *err)
{
    const struct layout *layout = feed->layout;
    lesson->feed = feed;
    if (!(lesson->watches = run_array(feed->run, struct watch, layout->count + 1, err)))
        return -1;
    int result = 0;
    pthread_mutex_lock(&feed->table->lock);
    for (uint32_t i = 0; i < layout->count && result == 0; i++)
        if (feed->wanted[i])
            result = watch_column(lesson, i, assumed ? &assumed->columns[i] : nullptr, uses[i], err);
    pthread_mutex_unlock(&feed->table->lock);
    return result;
}

void lesson_close(struct lesson *lesson)
{
    for (unsigned worker = 0; worker < RUN_MAX_THREADS; worker++)
        memory_free(lesson->observations[worker]);
    memory_free(lesson->watches);
    names_release(&lesson->names);
    arena_release(&lesson->arena);
}

static int add_found(struct lesson *lesson, const struct column *column, struct error *err)
{
    uint32_t place = lesson->found.count;
    if (names_check_count(place + 1, err) < 0 || schema_add(&lesson->found, &lesson->arena, column, err) < 0)
        return -1;
    return names_put(&lesson->names, lesson->found.columns[place].name, place, err);
}

/* Parts that declare different types for one column share the type that holds both. */
static void widen_declared(struct lesson *lesson, struct type *type, const struct type *other)
{
    if (type->kind == other->kind || type->kind == TYPE_EMPTY)
        return;
    struct type both = other->kind == TYPE_EMPTY ? *other : type_unify(type, other);
    lesson->gained |= both.kind != type->kind;
    *type = both;
}

static int note_part(struct lesson *lesson, struct open_part *part, struct error *err)
{
    const struct schema *columns = &part->cursor.schema;
    int *places;
    if (layout_align(&lesson->names, lesson->found.count, columns, &places, &part->cursor.arena, err) < 0)
        return -1;
    for (uint32_t i = 0; i < columns->count; i++) {
        lesson->gained |= places[i] < 0;
        if (places[i] >= 0)
            widen_declared(lesson, &lesson->found.columns[places[i]].type, &columns->columns[i].type);
        else if (add_found(lesson, &columns->columns[i], err) < 0)
            return -1;
    }
    return 0;
}

int lesson_note_columns(struct lesson *lesson, struct open_part *part, const struct batch *batch, struct error *err)
{
    bool part_is_news = part->is_news && !part->is_noted;
    if (!part_is_news && !json_object_size(batch->new_columns))
        return 0;
    const struct schema *known = &lesson->feed->layout->found;
    while (lesson->found.count < known->count)
        if (add_found(lesson, &known->columns[lesson->found.count], err) < 0)
            return -1;
    part->is_noted = true;
    if (part_is_news && note_part(lesson, part, err) < 0)
        return -1;
    const char *name;
    json_t *unused;
    json_object_foreach (batch->new_columns, name, unused) {
        /* A format with a header can only gain a column that the header left without a name. */
        struct column column = {.name = name, .unnamed = !part->cursor.reader->gains_columns};
        if (names_find_exact(&lesson->names, name) >= 0)
            continue;
        lesson->gained = true;
        /* A later part's key may be a new column's name in another case, which the next pass will tell. */
        if (part->cursor.first && names_find(&lesson->names, name) >= (int)known->count)
            continue;
        if (add_found(lesson, &column, err) < 0)
            return -1;
    }
    return 0;
}

void lesson_note_marks(struct lesson *lesson, const struct open_part *part, const struct batch *batch)
{
    for (uint32_t i = 0; part->cursor.reader->amend && i < lesson->watch_count; i++) {
        struct watch *watch = &lesson->watches[i];
        uint32_t field = part->fields[watch->column];
        if (field != FIELD_NULL && (batch->marks[field] & ~watch->marks))
            watch->marks |= batch->marks[field];
    }
}

static struct type draw_verdict(const struct table *table, const struct table_column *column,
                                const struct observation *observation)
{
    struct type type = judge_verdict(&observation->evidence, &column->hints);
    if (type.kind == column->declared.kind) {
        type.flavor = column->declared.flavor;
        type.has_time |= column->declared.has_time;
        type.has_zone |= column->declared.has_zone;
        memcpy(type.declared, column->declared.declared, sizeof type.declared);
    }
    if (observation->marks && column->hints.forced == column->declared.kind && table->reader && table->reader->amend)
        table->reader->amend(&type, observation->marks);
    return type;
}

/* Raw bytes are written out in another way than text, so that matters even to a column that is only carried. */
static bool guess_holds(const struct watch *watch, const struct type *found, enum use most)
{
    return judge_holds(&watch->assumed, found, MIN(watch->use, most)) &&
           (found->flavor == FLAVOR_BINARY) == (watch->assumed.flavor == FLAVOR_BINARY);
}

static struct observation *start_observing(const struct lesson *lesson, struct error *err)
{
    struct observation *observations = run_array(lesson->feed->run, struct observation, lesson->watch_count, err);
    for (uint32_t i = 0; observations && i < lesson->watch_count; i++)
        observations[i] = (struct observation){.evidence.seen = lesson->watches[i].seen};
    return observations;
}

int lesson_study(struct lesson *lesson, unsigned worker, struct chunk *chunk, struct error *err)
{
    if (!lesson->watch_count || !chunk->rows)
        return 1;
    struct observation **observations = &lesson->observations[worker];
    if (chunk_index(chunk, err) < 0 || (!*observations && !(*observations = start_observing(lesson, err))))
        return -1;
    bool holds = true;
    for (uint32_t i = 0; i < lesson->watch_count; i++) {
        const struct watch *watch = &lesson->watches[i];
        const struct table_column *column = &lesson->feed->layout->columns[watch->column];
        struct observation *now = &(*observations)[i], before = *now;
        bool counts = watch->use == USE_ORDER && column->declared.flavor != FLAVOR_BINARY;
        judge_column(&now->evidence, &column->hints, chunk, watch->column, counts);
        now->marks = watch->marks;
        if (!watch->checked && (now->evidence.seen != before.evidence.seen || now->marks != before.marks)) {
            struct type found = draw_verdict(lesson->feed->table, column, now);
            holds &= guess_holds(watch, &found, USE_VALUE);
        }
    }
    return holds;
}

static int conclude_watch(const struct lesson *lesson, uint32_t index, bool complete, struct error *err)
{
    const struct watch *watch = &lesson->watches[index];
    struct table_column *column = &lesson->feed->layout->columns[watch->column];
    struct observation all = {.evidence.seen = watch->seen, .marks = watch->marks};
    for (unsigned worker = 0; worker < lesson->feed->run->threads; worker++)
        if (lesson->observations[worker])
            judge_merge(&all.evidence, &lesson->observations[worker][index].evidence);
    struct type found = draw_verdict(lesson->feed->table, column, &all);
    if (complete && column->forced && found.kind != column->hints.forced) {
        error_format(err, EINVAL, "the values in column '%s' of '%s' are not all written in one style",
                     column->column.name, lesson->feed->table->name);
        return error_hint(err, "set \"decimal\" or \"date_format\" to find those that differ");
    }
    /* Without counts nothing new is known of a column that was text already. */
    if (watch->use == USE_ORDER || found.kind != TYPE_TEXT || column->column.type.kind != TYPE_TEXT ||
        found.flavor != column->column.type.flavor)
        column->column.type = found;
    column->seen = all.evidence.seen;
    column->marks = all.marks;
    column->column.provisional &= !complete || lesson->feed->table->is_view;
    column->checked |= complete;
    column->counted |= complete && watch->use == USE_ORDER;
    return !guess_holds(watch, &found, USE_ORDER);
}

int lesson_conclude(struct lesson *lesson, bool complete, struct error *err)
{
    struct table *table = lesson->feed->table;
    int result = lesson->gained;
    pthread_mutex_lock(&table->lock);
    for (uint32_t i = 0; i < lesson->watch_count && result >= 0; i++) {
        int wrong = conclude_watch(lesson, i, complete, err);
        result = wrong < 0 ? -1 : result | wrong;
    }
    if (result >= 0 && lesson->gained && layout_build(table, &lesson->found, err) < 0)
        result = -1;
    table->has_all_columns |= complete && result >= 0;
    pthread_mutex_unlock(&table->lock);
    return result;
}
