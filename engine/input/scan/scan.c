/* The scan. A worker takes a batch from the feed, and reads, parses and shapes it on its own. It then waits for the
 * batch's turn, where the reader may mend a wrong guess about its start, and where lines are numbered and faults
 * reported; so the first error is the first in the file, whatever the threads. Last it judges the types.
 *
 * Once a guess about a type or the columns has proved wrong, no more chunks are handed on, but the scan reads to the
 * end before it asks for a redo, so that the second attempt has nothing left to learn. A worker that waits here waits
 * only for others that are inside the scan too, and never for an operator above it. */
#include "engine/input/scan/scan.h"

#include "engine/base/options.h"
#include "engine/input/batch.h"
#include "engine/input/scan/lesson.h"
#include "engine/input/scan/shape.h"

struct scan_plan {
    struct plan plan;
    struct table *table;
    const struct layout *layout;
};

struct scan_worker {
    struct batch batch;
    struct chunk *shaped;
} CACHE_ALIGNED;

struct scan {
    struct stream stream;
    struct feed feed;
    struct lesson lesson;
    struct scan_worker *workers;
    bool feeds_plan; /* else it only learns, and counts and reports nothing */
    atomic_bool withholds, broken;

    struct turnstile turns;
    uint64_t rows, text_bytes, file_bytes, short_rows, rejected; /* these are touched in turn */
    struct error first_fault;                                    /* of a sample */

    atomic_uint_fast64_t done, total; /* batches; the total is 0 until the last one is taken */
    struct turnstile ending;          /* turn 1 comes when the outcome is known */
    int outcome;
    struct error error;
    bool holds_input; /* it is counted in run->open_inputs */
};

/* One run may have several scans under way, and run->reject takes one call at a time. */
static pthread_mutex_t reject_lock = PTHREAD_MUTEX_INITIALIZER;

static void shape(const struct scan *scan, struct scan_worker *worker, const struct open_part *part)
{
    struct batch *batch = &worker->batch;
    chunk_free(worker->shaped);
    worker->shaped = nullptr;
    if (!batch->lines && !batch->lines_known)
        batch->lines = batch->chunk->rows;
    batch->failed = batch->failed || shape_batch(&scan->feed, part, batch, &worker->shaped, &batch->error) < 0;
}

static void parse(const struct scan *scan, struct scan_worker *worker, const struct open_part *part)
{
    struct batch *batch = &worker->batch;
    const struct cursor *cursor = &part->cursor;
    if (!batch->failed && !batch->last)
        batch->failed = source_load(&cursor->source, &batch->morsel, &batch->error) < 0 ||
                        (cursor->reader->parse && cursor->reader->parse(cursor, batch, &batch->error) < 0);
    shape(scan, worker, part);
}

/* Gives the batch's failure its file, and its line in that file. */
static int report_failure(const struct scan *scan, const struct open_part *part, const struct batch *batch,
                          struct error *err)
{
    *err = batch->error;
    if (err->code == ECANCELED || err->code == ENOMEM)
        return -1;
    bool in_rows = !part->failed && err->code != ESTALE && err->code != EIO;
    uint64_t line = err->line ? err->line : in_rows ? batch->chunk->rows + 1 : 0;
    return error_locate(err, scan->feed.table->parts[part->number].name, line ? part->cursor.line + line : 0,
                        err->column);
}

static int report_faults(struct batch *batch, const struct cursor *cursor, struct error *err)
{
    pthread_mutex_lock(&reject_lock);
    int result = batch_report_faults(batch, cursor, err);
    pthread_mutex_unlock(&reject_lock);
    return result;
}

/* The part of a batch's handling that happens in order. Gives the chunk that is to be handed on. */
static struct chunk *take_turn(struct scan *scan, struct scan_worker *worker, const struct claim *claim,
                               struct error *err)
{
    struct batch *batch = &worker->batch;
    struct open_part *part = claim->part;
    struct cursor *cursor = &part->cursor;
    int stitched = !part->failed && cursor->reader->stitch ? cursor->reader->stitch(cursor, batch, &batch->error) : 0;
    batch->failed |= stitched < 0;
    if (stitched > 0)
        shape(scan, worker, part);
    if (!part->failed && lesson_note_columns(&scan->lesson, part, batch, &batch->error) < 0)
        batch->failed = true;
    if (batch->failed) {
        report_failure(scan, part, batch, err);
        return nullptr;
    }
    if (scan->feeds_plan && batch_fault_count(batch) && report_faults(batch, cursor, err) < 0)
        return nullptr;
    if (scan->feed.sampling && !scan->rejected && batch_fault_count(batch))
        batch_first_fault(batch, cursor, &scan->first_fault);
    lesson_note_marks(&scan->lesson, part, batch);
    if (scan->lesson.gained)
        scan->withholds = true;

    struct chunk **place = worker->shaped ? &worker->shaped : &batch->chunk, *chunk = *place;
    *place = nullptr;
    chunk->seq = claim->seq;
    chunk->file = cursor->source.part->name;
    chunk->line += cursor->line + 1;
    cursor->line += batch->lines;
    scan->rows += chunk->rows;
    scan->text_bytes += chunk->size;
    scan->file_bytes += claim->file_bytes;
    scan->short_rows += batch->short_rows;
    scan->rejected += batch_fault_count(batch);
    return chunk;
}

static void release_input(struct scan *scan)
{
    if (scan->holds_input)
        scan->stream.run->open_inputs--;
    scan->holds_input = false;
}

static void conclude(struct scan *scan)
{
    struct run *run = scan->stream.run;
    struct table *table = scan->feed.table;
    bool saw_all_parts = !scan->broken && scan->feed.parts_begun == table->part_count;
    scan->outcome = lesson_conclude(&scan->lesson, !scan->feed.sampling, &scan->error);
    if (scan->feed.sampling) {
        bool gains_columns = table->reader && table->reader->gains_columns;
        table->has_all_columns = saw_all_parts && !(gains_columns && scan->feed.cut_short);
    } else if (scan->outcome >= 0 && layout_check_options(table, &scan->error) < 0) {
        scan->outcome = -1;
    }
    if (scan->feeds_plan && scan->outcome >= 0 && (scan->outcome || scan->withholds))
        scan->outcome = error_set(&scan->error, ERROR_REDO, "a guess about '%s' was wrong", table->name);
    if (scan->feeds_plan && scan->outcome == 0) {
        run_count(run, "short_rows", nullptr, scan->short_rows);
        run_count(run, "rejected", nullptr, scan->rejected);
        release_input(scan);
    }
    turnstile_leave(&scan->ending);
}

static int await_outcome(struct scan *scan, struct error *err)
{
    if (turnstile_enter(&scan->ending, scan->stream.run, 1, err) < 0)
        return -1;
    if (scan->outcome < 0)
        *err = scan->error;
    return MIN(scan->outcome, 0);
}

/* Reads one batch. Returns 1, with a chunk unless it is withheld; or 0 at the end; or -1. */
static int read_batch(struct scan *scan, struct scan_worker *worker, struct chunk **out, struct error *err)
{
    struct run *run = scan->stream.run;
    struct batch *batch = &worker->batch;
    struct claim claim;
    int taken = feed_take(&scan->feed, batch, &claim, err);
    if (taken <= 0)
        return taken < 0 ? -1 : await_outcome(scan, err);
    if (claim.ends_feed)
        scan->total = claim.seq + 1;
    parse(scan, worker, claim.part);
    if (turnstile_enter(&scan->turns, run, claim.seq, err) < 0)
        return -1;
    struct chunk *chunk = take_turn(scan, worker, &claim, err);
    if (!chunk)
        return -1;
    turnstile_leave(&scan->turns);

    if (claim.closes_part)
        feed_close_part(&scan->feed, claim.part);
    if (scan->feeds_plan) {
        run->control->rows_in += chunk->rows + batch_fault_count(batch);
        run->control->work_done += claim.file_bytes;
    }
    int holds = lesson_study(&scan->lesson, batch->worker, chunk, err);
    if (holds == 0)
        scan->withholds = true;
    if (holds >= 0 && ++scan->done == scan->total) {
        conclude(scan);
        holds = await_outcome(scan, err);
    }
    *out = holds >= 0 && !scan->withholds ? chunk : nullptr;
    if (!*out)
        chunk_free(chunk);
    return holds < 0 ? -1 : 1;
}

static int scan_next(struct stream *stream, unsigned worker, struct chunk **out, struct error *err)
{
    struct scan *scan = (struct scan *)stream;
    for (*out = nullptr; !*out;) {
        if (scan->broken)
            return error_set(err, ECANCELED, "cancelled");
        int result = run_check(stream->run, err) < 0 ? -1 : read_batch(scan, &scan->workers[worker], out, err);
        if (result < 0)
            scan->broken = true;
        if (result <= 0)
            return result;
    }
    return 1;
}

static void scan_close(struct stream *stream)
{
    struct scan *scan = (struct scan *)stream;
    feed_close(&scan->feed);
    lesson_close(&scan->lesson);
    for (unsigned i = 0; scan->workers && i < stream->run->threads; i++) {
        chunk_free(scan->workers[i].shaped);
        batch_release(&scan->workers[i].batch);
    }
    memory_free(scan->workers);
    if (!scan->broken)
        release_input(scan);
}

/* Marks the wanted columns, and gives their uses. With no plan, or a forced type, a column is wanted anyway. */
static enum use *choose_columns(struct scan *scan, const struct want *wants, uint32_t count, struct error *err)
{
    struct feed *feed = &scan->feed;
    const struct layout *layout = feed->layout;
    bool *wanted = run_array(feed->run, bool, layout->count + 1, err);
    enum use *uses = run_array(feed->run, enum use, layout->count + 1, err);
    uint32_t *fields = run_array(feed->run, uint32_t, count + 1, err);
    if (!wanted || !uses || !fields)
        return nullptr;
    for (uint32_t i = 0; i < count; i++) {
        fields[i] = wants[i].column;
        wanted[fields[i]] = true;
        uses[fields[i]] = MAX(uses[fields[i]], wants[i].use);
    }
    feed->width = MAX(layout->found.count, 1);
    for (uint32_t i = 0; i < layout->count; i++) {
        wanted[i] |= !scan->feeds_plan || layout->columns[i].forced;
        uses[i] = scan->feeds_plan ? uses[i] : USE_ORDER;
        feed->width = wanted[i] ? MAX(feed->width, i + 1) : feed->width;
    }
    feed->wanted = wanted;
    scan->stream.width = feed->width;
    scan->stream.fields = fields;
    return uses;
}

/* `plan` has no operations, and no schema, if the scan is only to learn. */
static struct scan *start_scan(const struct scan_plan *plan, struct run *run, const struct want *wants, uint32_t count,
                               bool sampling, struct error *err)
{
    struct scan *scan = stream_new(run, sizeof *scan, 0, err);
    if (!scan)
        return nullptr;
    scan->stream.next = scan_next;
    scan->stream.close = scan_close;
    scan->feeds_plan = plan->plan.ops != nullptr;
    scan->feed = (struct feed){.table = plan->table,
                               .layout = plan->layout,
                               .run = run,
                               .sampling = sampling,
                               .take_lock = PTHREAD_MUTEX_INITIALIZER,
                               .ended = !plan->table->part_count,
                               .queue_lock = PTHREAD_MUTEX_INITIALIZER};
    const enum use *uses = choose_columns(scan, wants, count, err);
    if (!uses ||
        lesson_open(&scan->lesson, &scan->feed, scan->feeds_plan ? &plan->plan.schema : nullptr, uses, err) < 0 ||
        !(scan->workers = run_array(run, struct scan_worker, run->threads, err))) {
        scan_close(&scan->stream);
        return nullptr;
    }
    for (unsigned i = 0; i < run->threads; i++)
        scan->workers[i].batch = (struct batch){.worker = i, .skips = sampling || run->reject};
    scan->withholds = !scan->feeds_plan || scan->lesson.doubts_guess;
    if (scan->feeds_plan) {
        scan->holds_input = true;
        run->open_inputs++;
        run->control->work_total += plan->table->bytes;
    }
    if (scan->feed.ended)
        conclude(scan);
    return scan;
}

static int learn(void *context, unsigned worker, struct error *err)
{
    struct chunk *none;
    return scan_next(context, worker, &none, err);
}

int scan_sample(struct table *table, struct run *run, struct error *err)
{
    struct scan_plan plan = {.table = table, .layout = table->layout};
    struct scan *scan = start_scan(&plan, run, nullptr, 0, true, err);
    if (!scan)
        return -1;
    int result = learn(scan, 0, err);
    feed_close(&scan->feed);
    if (result < 0 && scan->outcome == 0 && (scan->lesson.gained || table->layout->found.count)) {
        conclude(scan); /* the fault is for the real scan to report */
        result = await_outcome(scan, err);
    }
    if (result == 0 && scan->rejected && !table->layout->found.count && table->has_all_columns) {
        *err = scan->first_fault; /* it says more than that there are no columns */
        result = -1;
    }
    double scale = scan->file_bytes ? (double)table->bytes / (double)scan->file_bytes : 1;
    table->rows_hint = (uint64_t)((double)scan->rows * scale);
    table->bytes_hint = (uint64_t)((double)scan->text_bytes * scale);
    scan_close(&scan->stream);
    return result;
}

int scan_settle(struct table *table, struct run *run, struct error *err)
{
    struct scan_plan plan = {.table = table, .layout = table->layout};
    struct scan *scan = start_scan(&plan, run, nullptr, 0, false, err);
    if (!scan)
        return -1;
    bool settled = table->has_all_columns && !scan->lesson.watch_count;
    int result = settled ? 0 : run_parallel(run, run->threads, learn, scan, err) < 0 ? -1 : scan->outcome;
    scan_close(&scan->stream);
    return result;
}

static struct stream *scan_open(const struct plan *plan, struct run *run, const struct want *wants, uint32_t count,
                                struct error *err)
{
    const struct scan_plan *scan = (const struct scan_plan *)plan;
    if (scan->table->is_view && scan->table->fd < 0) {
        error_format(err, EIO, "internal error: view '%s' is read before it is computed", scan->table->name);
        return nullptr;
    }
    return (struct stream *)start_scan(scan, run, wants, count, false, err);
}

static void scan_describe(const struct plan *plan, json_t *entry)
{
    const struct table *table = ((const struct scan_plan *)plan)->table;
    json_object_set_new(entry, "input", json_text(span_of(table->name)));
    json_object_set(entry, "format", json_object_get(table->description, "format"));
}

struct plan *scan_plan(struct arena *arena, struct table *table, struct error *err)
{
    static const struct plan_ops ops = {.name = "scan", .open = scan_open, .describe = scan_describe};
    struct scan_plan *scan = plan_new(arena, sizeof *scan, &ops, nullptr, 0, err);
    if (!scan)
        return nullptr;
    pthread_mutex_lock(&table->lock);
    scan->table = table;
    scan->layout = table->layout;
    int result = layout_copy_schema(scan->layout, &scan->plan.schema, arena, err);
    pthread_mutex_unlock(&table->lock);
    scan->plan.rows_hint = table->rows_hint;
    scan->plan.bytes_hint = table->bytes_hint;
    return result < 0 ? nullptr : &scan->plan;
}

const struct part *scan_parts(const struct plan *scan, size_t *count)
{
    const struct table *table = ((const struct scan_plan *)scan)->table;
    *count = table->part_count;
    return table->is_view ? nullptr : table->parts;
}

char scan_delimiter(const struct plan *scan)
{
    const json_t *delimiter = json_object_get(((const struct scan_plan *)scan)->table->description, "delimiter");
    return json_string_length(delimiter) == 1 ? json_string_value(delimiter)[0] : 0;
}
