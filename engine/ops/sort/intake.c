/* Under a limit, only the rows on the shortlist get a key, and only those whose key beats the threshold are kept. */
#include "engine/ops/sort/intake.h"

#include "engine/ops/basic.h"
#include "engine/ops/sort/integers_kernel.h"
#include "engine/ops/sort/record.h"
#include "engine/ops/sort/shortlist.h"

#define INTEGERS_AT_ONCE 2048

struct intake_part {
    const struct key_part *part;
    enum key_path path;
    uint32_t field;
};

struct intake {
    struct collector *collectors;
    struct shortlist *shortlists;
    struct intake_part *parts; /* those that the input lacks have the field FIELD_NULL */
    uint32_t part_count;
    struct copier copier;
    size_t fixed_size, growth; /* a row of n bytes needs at most fixed_size + growth * n of a slab */
    uint64_t first_number;     /* added to the chunks' sequence numbers */
};

ALWAYS_INLINE struct span cell_of(const struct intake_part *part, const struct chunk *chunk, uint32_t row)
{
    return unlikely(part->field == FIELD_NULL) ? (struct span){"", 0} : chunk_cell(chunk, row, part->field);
}

/* Integers */

static bool can_hold(const struct slab *slab, struct integer_bounds bounds)
{
    return !slab->count || slab->handle_size == sizeof(uint64_t) ||
           (bounds.least >= slab->base && bounds.most - slab->base <= UINT32_MAX);
}

static int keep_integers(struct collector *collector, const uint64_t *items, size_t count, struct integer_bounds bounds,
                         struct error *err)
{
    struct slab *slab;
    while ((slab = collector_room(collector, count * sizeof *items, err)) && !can_hold(slab, bounds)) {
        collector->wide = true;
        collector->store.current++;
    }
    if (!slab)
        return -1;
    if (!slab->count) {
        uint64_t spread = bounds.most - bounds.least;
        bool wide = collector->wide || spread > UINT32_MAX;
        slab->handle_size = wide ? sizeof(uint64_t) : sizeof(uint32_t);
        slab->base = wide ? 0 : bounds.least - MIN(bounds.least, (UINT32_MAX - spread) / 2);
    }
    slab->count += count;
    if (slab->handle_size == sizeof(uint32_t))
        SIMD_CALL(integers_narrow)(items, count, slab->base, slab_handles(slab));
    else
        memcpy(slab_handles(slab), items, count * sizeof *items);
    return 0;
}

static int take_integers(void *context, unsigned worker, struct chunk *chunk, struct error *err)
{
    const struct intake *intake = context;
    if (chunk_index(chunk, err) < 0)
        return -1;
    for (uint32_t first = 0; first < chunk->rows; first += INTEGERS_AT_ONCE) {
        uint64_t items[INTEGERS_AT_ONCE];
        uint32_t count = MIN(INTEGERS_AT_ONCE, chunk->rows - first);
        struct integer_bounds bounds =
            SIMD_CALL(integers_read)(chunk, intake->parts->field, intake->parts->part, first, count, items);
        if (keep_integers(&intake->collectors[worker], items, count, bounds, err) < 0)
            return -1;
    }
    return 0;
}

/* Records */

static size_t record_bound(const struct intake *intake, const struct chunk *chunk, uint32_t row)
{
    size_t size = copier_bound(&intake->copier, chunk_cells(chunk, row, 0, chunk->width).size, 1);
    for (const struct intake_part *part = intake->parts; part < intake->parts + intake->part_count; part++)
        size += key_bound(part->part, cell_of(part, chunk, row).size);
    return size + RECORD_OVERHEAD + sizeof(uint32_t);
}

/* Adds rows from number `*done` of the list on, while the slab has room; it has room for the first. */
ALWAYS_INLINE void fill_slab(const struct intake *intake, struct slab *slab, const struct chunk *shared_chunk,
                             const uint32_t *list, uint32_t *done, uint32_t count, uint64_t ordinal,
                             const char *threshold)
{
    /* Copies, which the bytes written cannot be taken to overwrite. */
    const struct intake own = *intake;
    const struct chunk chunk = *shared_chunk;
    struct slab filling = *slab;
    uint32_t next = *done;
    for (uint32_t first = next; next < count; next++) {
        uint32_t row = list ? list[next] : next;
        size_t size = chunk_cells(&chunk, row, 0, chunk.width).size;
        if (unlikely(own.fixed_size + own.growth * size > slab_room(&filling)) && next > first)
            break;
        char *record = filling.data + filling.used, *key = record + RECORD_HEADER, *to = key;
        for (const struct intake_part *part = own.parts; part < own.parts + own.part_count; part++)
            to = key_put(to, part->part, part->path, cell_of(part, &chunk, row));
        char *text = key_put_bytes(to, ordinal + row, RECORD_ORDINAL);
        if (threshold && !record_follows(threshold, record, 0))
            continue;
        char *end = copier_put(&own.copier, &chunk, row, text);
        end[-1] = '\n';
        record_set_sizes(record, (size_t)(to - key), (size_t)(end - text));
        slab_add_record(&filling, (size_t)(end - record));
    }
    *slab = filling;
    *done = next;
}

/* An ordinal is a chunk's sequence number above a row's place among the rows with that number. */
static int first_ordinal(const struct intake *intake, struct collector *collector, const struct chunk *chunk,
                         uint64_t *ordinal, struct error *err)
{
    uint64_t number = intake->first_number + chunk->seq, rows = collector->rows_in_number + chunk->rows;
    if (number > UINT32_MAX || rows > UINT32_MAX)
        return error_set(err, EOVERFLOW, "too many rows to sort");
    *ordinal = number << 32 | collector->rows_in_number;
    collector->rows_in_number = chunk->more ? rows : 0;
    collector->numbers = number + 1;
    return 0;
}

static int add_records(const struct intake *intake, unsigned worker, struct chunk *chunk, struct error *err)
{
    struct collector *collector = &intake->collectors[worker];
    const struct sort_task *task = collector->task;
    const struct intake_part *leading = intake->parts;
    const uint32_t *list = nullptr;
    uint32_t count = chunk->rows;
    uint64_t ordinal;
    if (first_ordinal(intake, collector, chunk, &ordinal, err) < 0 || chunk_index(chunk, err) < 0)
        return -1;
    if (count && task->limit <= SHORTLIST_MOST && chunk->size <= 4 * LONG_RECORD && intake->part_count &&
        leading->field != FIELD_NULL &&
        shortlist_rows(&intake->shortlists[worker], task, leading->part, chunk, leading->field, &list, &count, err) < 0)
        return -1;
    for (uint32_t done = 0; done < count;) {
        struct slab *slab = collector_room(collector, record_bound(intake, chunk, list ? list[done] : done), err);
        if (!slab)
            return -1;
        if (list || collector->threshold.size)
            fill_slab(intake, slab, chunk, list, &done, count, ordinal, collector->threshold.data);
        else
            fill_slab(intake, slab, chunk, nullptr, &done, count, ordinal, nullptr);
    }
    return task->limit != UINT64_MAX && count ? collector_prune(collector, err) : 0;
}

static int take_records(void *context, unsigned worker, struct chunk *chunk, struct error *err)
{
    const struct intake *intake = context;
    struct collector *collector = &intake->collectors[worker];
    int status = add_records(intake, worker, chunk, err);
    if (collector->store.overdrawn) {
        status = status < 0 ? -1 : collector_spill(collector, err);
        sort_store_release(&collector->store);
    }
    return status;
}

/* Setting up */

/* Opens the input for the wanted columns that it has, and gives each its field, or FIELD_NULL. */
static struct stream *open_present(const struct plan *input, struct run *run, struct want *wants, uint32_t count,
                                   uint32_t *fields, struct error *err)
{
    uint32_t present = 0;
    for (uint32_t i = 0; i < count; i++) {
        fields[i] = wants[i].column == COLUMN_MISSING ? FIELD_NULL : present;
        if (fields[i] != FIELD_NULL)
            wants[present++] = wants[i];
    }
    struct stream *stream = plan_open(input, run, wants, present, err);
    for (uint32_t i = 0; stream && i < count; i++)
        if (fields[i] != FIELD_NULL)
            fields[i] = stream->fields[fields[i]];
    return stream;
}

static void set_parts(struct intake *intake, const struct key *key, const uint32_t *fields)
{
    intake->fixed_size = RECORD_OVERHEAD + sizeof(uint32_t) + copier_bound(&intake->copier, 0, 1);
    intake->growth = intake->copier.repeats;
    for (uint32_t i = 0; i < key->count; i++) {
        const struct key_part *part = &key->parts[i];
        intake->parts[i] = (struct intake_part){part, key_path_of(part), fields[i]};
        intake->fixed_size += key_bound(part, 0);
        intake->growth += key_bound(part, 1) - key_bound(part, 0);
    }
}

int intake_read(const struct plan *input, const struct key *key, const struct want *wants, uint32_t count,
                struct collector *collectors, struct error *err)
{
    const struct sort_task *task = collectors->task;
    struct run *run = task->run;
    struct intake intake = {.collectors = collectors, .part_count = key->count};
    uint32_t width = MAX(count, 1), *fields = run_array(run, uint32_t, width + key->count, err);
    struct want *all = run_array(run, struct want, width + key->count, err);
    if (!fields || !all || !(intake.shortlists = run_array(run, struct shortlist, run->threads, err)) ||
        !(intake.parts = run_array(run, struct intake_part, key->count, err)))
        return -1;
    for (uint32_t i = 0; i < width; i++)
        all[i] = i < count ? wants[i] : (struct want){COLUMN_MISSING, USE_TEXT};
    for (uint32_t i = 0; i < key->count; i++)
        all[width + i] = (struct want){key->parts[i].column, key->parts[i].use};
    for (unsigned worker = 0; worker < run->threads; worker++)
        intake.first_number = MAX(intake.first_number, collectors[worker].numbers);

    struct stream *stream = open_present(input, run, all, width + key->count, fields, err);
    int status = stream ? copier_init(&intake.copier, run, fields, width, err) : -1;
    if (status == 0) {
        set_parts(&intake, key, fields + width);
        status = stream_drain(stream, task->method == &sort_integers ? take_integers : take_records, &intake, err);
    }
    stream_close(stream);
    for (unsigned worker = 0; worker < run->threads; worker++)
        shortlist_release(&intake.shortlists[worker]);
    return status;
}
