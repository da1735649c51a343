/* One worker at a time takes a batch from the current part. For a plain file that is a moment's work. When it takes
 * longer, because a part is being opened or decompressed, the other workers do not wait: they open the next parts and
 * decompress those. So small or compressed parts are read in parallel, while batches are still numbered in order. */
#include "engine/input/scan/feed.h"

#include "engine/base/copier.h"
#include "engine/base/options.h"
#include "engine/input/batch.h"

#define SAMPLE_PARTS 64
#define SAMPLE_BATCHES 8 /* of large parts, in all */
#define SAMPLE_BATCHES_PER_PART 2
#define WIDE_COLUMNS 256

extern const struct reader rows_reader;

static int open_reader(const struct feed *feed, struct open_part *part, struct error *err)
{
    const struct table *table = feed->table;
    const struct part *file = &table->parts[part->number];
    struct cursor *cursor = &part->cursor;
    *cursor = (struct cursor){.options = &table->options, .run = feed->run, .known = &feed->layout->found};
    if (table->is_view) {
        source_borrow(&cursor->source, file, feed->run, table->fd, table->start, (uint64_t)file->status.st_size);
        part->progress = table->start;
        cursor->line = table->lines_before;
    }
    const struct reader *reader =
        table->is_view ? &rows_reader : reader_choose(&cursor->source, file, &table->options, feed->run, err);
    if (!reader || !(cursor->state = arena_alloc(&cursor->arena, reader->state_size + 1, err)))
        return -1;
    cursor->reader = reader;
    if (reader == table->reader && part->number > table->first_part)
        cursor->first = table->first_state;
    if (reader->gains_columns)
        cursor->schema = *cursor->known;
    if (reader->open(cursor, err) < 0 || names_check_count(cursor->schema.count, err) < 0)
        return -1;
    /* Short rows are padded, so under many columns a morsel could swell far beyond its size. */
    if (cursor->schema.count > WIDE_COLUMNS && !table->is_view)
        cursor->source.morsel_bytes = roundup(CHUNK_BYTES * WIDE_COLUMNS / cursor->schema.count, 4 * KIB);
    return 0;
}

/* Text that is not UTF-8 gets question marks, as it does in every message. */
static int set_constant(struct open_part *part, uint32_t column, const char *value, struct error *err)
{
    json_t *text = json_text(span_of(value));
    char *cell = text ? arena_alloc(&part->cursor.arena, CELL_BOUND(json_string_length(text)), err) : nullptr;
    if (cell && value[0])
        part->constants[column] =
            (struct span){cell, (size_t)(cell_encode(cell, span_of(json_string_value(text))) - cell)};
    json_decref(text);
    return cell ? 0 : error_no_memory(err);
}

static int find_constants(const struct feed *feed, struct open_part *part, struct error *err)
{
    const struct layout *layout = feed->layout;
    const char *relative = part->cursor.source.part->relative, *path = relative;
    struct arena *arena = &part->cursor.arena;
    for (struct span key, value; feed->table->directory_keys.count && directory_next(&path, &key, &value);) {
        const char *name = directory_decode(key, arena, err), *text = directory_decode(value, arena, err);
        if (!name || !text)
            return -1;
        int column = names_find(&layout->names, name);
        for (uint32_t i = layout->found.count; column < 0 && i < layout->count; i++)
            if (schema_names_match(layout->columns[i].key, name))
                column = (int)i;
        if (column >= 0 && set_constant(part, (uint32_t)column, text, err) < 0)
            return -1;
    }
    return feed->table->options.file_column ? set_constant(part, layout->count - 1, relative, err) : 0;
}

static int match_columns(const struct feed *feed, struct open_part *part, struct error *err)
{
    const struct layout *layout = feed->layout;
    struct cursor *cursor = &part->cursor;
    struct arena *arena = &cursor->arena;
    bool *wanted = arena_array(arena, bool, cursor->schema.count + 1, err);
    int *places = nullptr;
    if (!wanted || !(part->fields = arena_array(arena, uint32_t, layout->count + 1, err)) ||
        !(part->constants = arena_array(arena, struct span, layout->count + 1, err)) ||
        (cursor->schema.columns != layout->found.columns &&
         layout_align(&layout->names, layout->found.count, &cursor->schema, &places, arena, err) < 0))
        return -1;
    for (uint32_t i = 0; i <= layout->count; i++)
        part->fields[i] = FIELD_NULL;
    part->in_place = cursor->schema.count == feed->width && !feed->table->options.nulls;
    for (uint32_t field = 0; field < cursor->schema.count; field++) {
        int column = places ? places[field] : (int)field;
        part->in_place &= column == (int)field;
        part->is_news |= column < 0 || cursor->schema.columns[field].type.kind != layout->columns[column].declared.kind;
        if (column >= 0) {
            part->fields[column] = field;
            wanted[field] = feed->wanted[column];
        }
    }
    cursor->wanted = wanted;
    return find_constants(feed, part, err);
}

/* The caller holds the part's lock. */
static void open_part(const struct feed *feed, struct open_part *part)
{
    part->opened = true;
    part->failed = open_reader(feed, part, &part->error) < 0 || match_columns(feed, part, &part->error) < 0;
}

/* The caller holds the queue's lock. */
static struct open_part *make_part(struct feed *feed, struct error *err)
{
    struct open_part *part = run_array(feed->run, struct open_part, 1, err);
    if (!part)
        return nullptr;
    part->number = feed->parts_made++;
    part->next_open = feed->open;
    pthread_mutex_init(&part->lock, nullptr);
    return feed->open = feed->ahead[part->number % FEED_MOST_AHEAD] = part;
}

/* A part that is worth working on, locked; or nullptr. */
static struct open_part *find_work_ahead(struct feed *feed)
{
    /* Each open part holds a descriptor, and perhaps a codec's dictionary of many megabytes. */
    size_t most = MIN(MIN(2 * feed->run->threads, FEED_MOST_AHEAD), feed->run->control->budget->limit / (64 * MIB));
    struct open_part *found = nullptr;
    struct error unused;
    pthread_mutex_lock(&feed->queue_lock);
    if (feed->parts_made < MIN(feed->parts_begun + most, feed->table->part_count))
        make_part(feed, &unused);
    for (size_t number = feed->parts_begun; number < feed->parts_made && !found; number++) {
        struct open_part *part = feed->ahead[number % FEED_MOST_AHEAD];
        if (pthread_mutex_trylock(&part->lock) != 0)
            continue;
        if (part->worked_out)
            pthread_mutex_unlock(&part->lock);
        else
            found = part;
    }
    pthread_mutex_unlock(&feed->queue_lock);
    return found;
}

static bool work_ahead(struct feed *feed)
{
    struct open_part *part = find_work_ahead(feed);
    if (!part)
        return false;
    if (part->opened) {
        part->worked_out = !source_work_ahead(&part->cursor.source);
    } else {
        open_part(feed, part);
        part->worked_out = part->failed || !part->cursor.source.decoder;
    }
    pthread_mutex_unlock(&part->lock);
    return true;
}

static struct open_part *begin_next_part(struct feed *feed, struct error *err)
{
    pthread_mutex_lock(&feed->queue_lock);
    bool made = feed->parts_made > feed->parts_begun || make_part(feed, err);
    struct open_part *part = made ? feed->ahead[feed->parts_begun++ % FEED_MOST_AHEAD] : nullptr;
    pthread_mutex_unlock(&feed->queue_lock);
    if (!part)
        return nullptr;
    pthread_mutex_lock(&part->lock);
    if (!part->opened)
        open_part(feed, part);
    pthread_mutex_unlock(&part->lock);
    return part;
}

/* Whether a sample has seen enough of the part. Nothing can be judged in a part whose columns are not known yet. */
static bool is_sampled(struct feed *feed, struct open_part *part)
{
    feed->sampled_batches += part->batches > 1;
    bool enough = part->batches >= SAMPLE_BATCHES_PER_PART || (part->is_news && !feed->layout->found.count);
    feed->cut_short |= enough;
    return enough;
}

static void fill_batch(struct feed *feed, struct open_part *part, struct batch *batch, struct claim *claim)
{
    struct cursor *cursor = &part->cursor;
    int taken = -1;
    if (part->failed)
        batch->error = part->error;
    else if (cursor->reader->take)
        taken = cursor->reader->take(cursor, batch, &batch->error);
    else
        taken = source_take_lines(&cursor->source, &batch->morsel, &batch->error);
    batch->failed = taken < 0;
    batch->last = taken == 0;
    part->batches++;

    uint64_t size = (uint64_t)feed->table->parts[part->number].status.st_size;
    uint64_t progress = taken > 0 ? MIN(MAX(source_progress(&cursor->source), part->progress), size) : size;
    *claim = (struct claim){part, feed->batches++, progress - part->progress, taken <= 0, taken < 0};
    part->progress = progress;
    claim->closes_part |= taken > 0 && feed->sampling && is_sampled(feed, part);
    if (!claim->closes_part)
        return;
    bool has_columns = feed->table->first_state || cursor->schema.count;
    bool enough =
        feed->sampling && has_columns &&
        (part->number + 1 >= SAMPLE_PARTS || feed->sampled_batches >= SAMPLE_BATCHES / SAMPLE_BATCHES_PER_PART);
    feed->ended = claim->ends_feed |= enough || part->number + 1 == feed->table->part_count;
    feed->current = nullptr;
}

int feed_take(struct feed *feed, struct batch *batch, struct claim *claim, struct error *err)
{
    while (pthread_mutex_trylock(&feed->take_lock) != 0) {
        if (!work_ahead(feed)) {
            pthread_mutex_lock(&feed->take_lock);
            break;
        }
    }
    int result = !feed->ended;
    if (result && !feed->current)
        feed->current = begin_next_part(feed, err);
    if (result &&
        (!feed->current || batch_begin(batch, feed->run, MAX(feed->current->cursor.schema.count, 1), err) < 0))
        result = -1;
    if (result > 0)
        fill_batch(feed, feed->current, batch, claim);
    pthread_mutex_unlock(&feed->take_lock);
    return result;
}

/* Later parts are read as the first was, so the table keeps its state. A sample runs on one thread. */
static void keep_as_first(struct table *table, struct open_part *part)
{
    struct cursor *cursor = &part->cursor;
    json_decref(table->description);
    table->description = json_pack("{s:s, s:s*, s:s*}", "format", cursor->reader->name, "compression",
                                   cursor->source.compression, "encoding",
                                   cursor->source.encoding ? cursor->source.encoding
                                   : cursor->reader->text  ? "UTF-8"
                                                           : nullptr);
    if (cursor->reader->describe && table->description)
        cursor->reader->describe(cursor, table->description);
    table->reader = cursor->reader;
    if (!cursor->schema.count && !(cursor->reader->gains_columns && cursor->line))
        return;
    table->first_part = part->number;
    table->first_state = cursor->state;
    table->delimiter = cursor->delimiter;
    table->first_arena = cursor->arena;
    cursor->arena = (struct arena){};
}

void feed_close_part(struct feed *feed, struct open_part *part)
{
    pthread_mutex_lock(&feed->queue_lock);
    struct open_part **link = &feed->open;
    while (*link != part)
        link = &(*link)->next_open;
    *link = part->next_open;
    pthread_mutex_unlock(&feed->queue_lock);

    struct cursor *cursor = &part->cursor;
    if (feed->sampling && !feed->table->first_state && !part->failed)
        keep_as_first(feed->table, part);
    if (cursor->reader && cursor->reader->close)
        cursor->reader->close(cursor);
    source_close(&cursor->source);
    arena_release(&cursor->arena);
    pthread_mutex_destroy(&part->lock);
    memory_free(part);
}

void feed_close(struct feed *feed)
{
    while (feed->open)
        feed_close_part(feed, feed->open);
}
