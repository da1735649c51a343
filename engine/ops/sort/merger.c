#include "engine/ops/sort/merger.h"

#include "engine/ops/sort/record.h"

#define MARKS_READ (4 * KIB)

/* How far the merge has come in one run. */
struct cursor {
    struct sorted_run run;
    struct buffer window; /* marks that have been read; those before `passed` are done with */
    size_t passed;
    const char *mark;   /* the next, or nullptr at the end */
    uint64_t open_from; /* the first segment that may hold rows of a range to come */
};

struct merger {
    const struct sort_task *task;
    const struct run_set *set;
    size_t count;
    pthread_mutex_t lock; /* guards the fields below */
    uint64_t ranges;
    bool ended;
    struct buffer last_mark; /* the one that ended the last range */
    struct cursor **heap;    /* those with marks left, least first */
    size_t heap_size;
    struct cursor cursors[];
};

/* Each range reads one segment of each run for a second time, so it is made several times as long as those. */
static size_t range_size(size_t count)
{
    return MAX(192 * KIB, 4 * count * RUN_SEGMENT);
}

size_t merger_shared_memory(size_t count, const struct sorted_run *longest)
{
    return (count + 1) * (2 * MARKS_READ + longest->longest_key);
}

size_t merger_worker_memory(size_t count, const struct sorted_run *longest)
{
    /* The rows as read, their items, and the rows as printed. */
    return 6 * range_size(count) + 2 * longest->longest_record + 2 * longest->longest_key;
}

/* Makes the window hold `size` bytes that have not been passed. */
static int fill_window(const struct merger *merger, struct cursor *cursor, size_t size, struct error *err)
{
    struct buffer *window = &cursor->window;
    struct extent *marks = &cursor->run.marks;
    size_t held = window->size - cursor->passed;
    if (held >= size)
        return 0;
    size_t extra = MIN(MAX(size - held, MARKS_READ), marks->end - marks->start);
    if (held)
        memmove(window->data, window->data + cursor->passed, held);
    window->size = held;
    cursor->passed = 0;
    if (buffer_reserve(window, &merger->task->run->memory, extra, err) < 0 ||
        run_set_read(merger->set, window->data + held, extra, marks->start, err) < 0)
        return -1;
    window->size += extra;
    marks->start += extra;
    return 0;
}

static int advance(const struct merger *merger, struct cursor *cursor, struct error *err)
{
    cursor->mark = nullptr;
    if (cursor->passed == cursor->window.size && cursor->run.marks.start == cursor->run.marks.end)
        return 0;
    if (fill_window(merger, cursor, RECORD_HEADER, err) < 0 ||
        fill_window(merger, cursor, record_size(cursor->window.data + cursor->passed), err) < 0)
        return -1;
    cursor->mark = cursor->window.data + cursor->passed;
    cursor->passed += record_size(cursor->mark);
    return 0;
}

/* The address of the first segment whose mark has not been merged. */
static uint64_t reached(const struct cursor *cursor)
{
    return cursor->mark ? load64(record_row(cursor->mark).data) : cursor->run.rows.end;
}

static void sift_down(struct merger *merger, size_t place)
{
    struct cursor **heap = merger->heap, *moving = heap[place];
    for (size_t child; (child = 2 * place + 1) < merger->heap_size; place = child) {
        child += child + 1 < merger->heap_size && record_follows(heap[child]->mark, heap[child + 1]->mark, 0);
        if (record_follows(heap[child]->mark, moving->mark, 0))
            break;
        heap[place] = heap[child];
    }
    heap[place] = moving;
}

struct merger *merger_new(const struct sort_task *task, const struct run_set *set, const struct sorted_run *runs,
                          size_t count, struct error *err)
{
    size_t size = sizeof(struct merger) + count * (sizeof(struct cursor) + sizeof(struct cursor *));
    struct merger *merger = memory_alloc(&task->run->memory, size, err);
    if (!merger)
        return nullptr;
    *merger = (struct merger){.task = task, .set = set, .count = count, .lock = PTHREAD_MUTEX_INITIALIZER};
    merger->heap = (struct cursor **)(merger->cursors + count);
    for (size_t i = 0; i < count; i++) {
        struct cursor *cursor = &merger->cursors[i];
        *cursor = (struct cursor){.run = runs[i], .open_from = runs[i].rows.start};
        cursor->window = (struct buffer){memory_alloc(&task->run->memory, 2 * MARKS_READ, err), 0, 2 * MARKS_READ};
        if (!cursor->window.data || advance(merger, cursor, err) < 0) {
            merger_free(merger);
            return nullptr;
        }
        if (cursor->mark)
            merger->heap[merger->heap_size++] = cursor;
    }
    for (size_t place = merger->heap_size / 2; place--;)
        sift_down(merger, place);
    return merger;
}

static int copy_bytes(const struct merger *merger, struct buffer *to, const char *bytes, size_t size, struct error *err)
{
    to->size = 0;
    return buffer_append(to, &merger->task->run->memory, bytes, size, err);
}

/* Merges marks until their segments fill a range. */
static int pass_marks(struct merger *merger, struct error *err)
{
    for (size_t size = 0; size < range_size(merger->count) && merger->heap_size;) {
        struct cursor *cursor = merger->heap[0];
        uint64_t start = reached(cursor);
        if (copy_bytes(merger, &merger->last_mark, cursor->mark, record_size(cursor->mark), err) < 0 ||
            advance(merger, cursor, err) < 0)
            return -1;
        size_t segment = reached(cursor) - start;
        cursor->open_from = segment > RUN_SEGMENT ? start + segment : start; /* a long one is its mark's row alone */
        size += segment;
        if (!cursor->mark)
            merger->heap[0] = merger->heap[--merger->heap_size];
        sift_down(merger, 0);
    }
    return 0;
}

static int claim_range(struct merger *merger, struct merger_claim *claim, struct error *err)
{
    struct extent *extents = (struct extent *)claim->extents.data;
    for (size_t i = 0; i < merger->count; i++)
        extents[i].start = merger->cursors[i].open_from;
    merger->ended = true; /* a failure leaves the cursors of no use */
    if (copy_bytes(merger, &claim->after, merger->last_mark.data, merger->last_mark.size, err) < 0 ||
        pass_marks(merger, err) < 0 ||
        copy_bytes(merger, &claim->up_to, merger->last_mark.data, merger->heap_size ? merger->last_mark.size : 0, err) <
            0)
        return -1;
    for (size_t i = 0; i < merger->count; i++)
        extents[i].end = reached(&merger->cursors[i]);
    merger->ended = !merger->heap_size;
    claim->range = merger->ranges++;
    return 1;
}

static int load_range(const struct merger *merger, const struct merger_claim *claim, struct sort_batch *batch,
                      struct error *err)
{
    const struct sort_task *task = merger->task;
    const struct extent *extents = (const struct extent *)claim->extents.data;
    size_t size = 0;
    for (size_t i = 0; i < merger->count; i++)
        size += extents[i].end - extents[i].start;
    /* What passes the size of a range is one record, and a segment of each run. */
    size_t most = MIN(size, range_size(merger->count) + (merger->count + 1) * RUN_SEGMENT) / task->method->least_size;
    if (buffer_reserve(&batch->bytes, &task->run->memory, size, err) < 0 ||
        sort_batch_start(batch, task->run, most + 1, err) < 0)
        return -1;
    struct run_slice slice = {.after = claim->after.size ? claim->after.data : nullptr,
                              .up_to = claim->up_to.size ? claim->up_to.data : nullptr};
    char *to = batch->bytes.data;
    for (const struct extent *extent = extents; extent < extents + merger->count; extent++) {
        slice.bytes = (struct span){to, extent->end - extent->start};
        slice.address = extent->start;
        if (run_set_read(merger->set, to, slice.bytes.size, slice.address, err) < 0)
            return -1;
        batch->count += task->method->load(&slice, batch->items + batch->count);
        to += slice.bytes.size;
    }
    uint64_t previous = slice.after ? task->method->item_of_mark(slice.after) : 0;
    sort_batch_finish(batch, task, slice.after ? &previous : nullptr);
    return 1;
}

int merger_next(struct merger *merger, struct merger_claim *claim, struct sort_batch *batch, struct error *err)
{
    struct run *run = merger->task->run;
    if (run_check(run, err) < 0 ||
        buffer_reserve(&claim->extents, &run->memory, merger->count * sizeof(struct extent), err) < 0)
        return -1;
    pthread_mutex_lock(&merger->lock);
    int status = merger->ended ? 0 : claim_range(merger, claim, err);
    pthread_mutex_unlock(&merger->lock);
    return status > 0 ? load_range(merger, claim, batch, err) : status;
}

void merger_claim_release(struct merger_claim *claim)
{
    buffer_release(&claim->extents);
    buffer_release(&claim->after);
    buffer_release(&claim->up_to);
}

void merger_free(struct merger *merger)
{
    if (!merger)
        return;
    for (size_t i = 0; i < merger->count; i++)
        buffer_release(&merger->cursors[i].window);
    buffer_release(&merger->last_mark);
    memory_free(merger);
}
