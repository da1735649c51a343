/* Reading JSON Lines files. One whose size, inode and times are as they were is not opened. Any other that was known
 * must still start with the bytes that it had, which its fingerprint shows, and is parsed from there on. */
#include <xxhash.h>

#include "engine/derive/input.h"
#include "engine/derive/keycode.h"
#include "engine/input/formats/json_kernel.h"
#include "engine/input/utf8.h"

#define PIECE_BYTES CHUNK_BYTES /* of a fingerprint; the same as a morsel's, so that one reading serves both */

struct reading { /* one pass over one file */
    struct input_state *input;
    struct input_file *file;
    struct source whole, tail, *source; /* the tail borrows the file from the whole */
    struct sink *sink;                  /* where the rows of a located input go; nullptr while they are gathered */
    bool fingerprints;

    pthread_mutex_t lock; /* guards taking from the source, and `taken` */
    uint64_t taken;
    struct turnstile gate; /* guards the two fields below */
    uint64_t lines;
    bool open_line;
};

static int open_file(struct input_state *input, const struct input_file *file, struct source *source, struct error *err)
{
    struct read_options options;
    if (read_options_parse(&options, input->stage->table->input.options, err) < 0)
        return -1;
    const struct reader *reader = reader_choose(source, file->part, &options, input->stage->update->run, err);
    if (reader && strcmp(reader->name, "jsonl") != 0 && !(source->drained && !source->window.size))
        error_format(err, EBADMSG, "table '%s' is JSON Lines, but this file reads as %s", input->stage->table->name,
                     reader->name);
    else if (reader)
        return 0;
    return error_locate(err, file->part->name, err->line, 0);
}

/* Fingerprints */

static void print_piece(struct input_file *file, struct span piece, uint64_t offset)
{
    uint64_t old_size = MIN(piece.size, file->before.size - MIN(file->before.size, offset));
    struct fingerprint whole = {}, old = {};
    fingerprint_add(&whole, piece, offset);
    if (old_size && old_size < piece.size)
        fingerprint_add(&old, (struct span){piece.data, old_size}, offset);
    fingerprint_join(&file->now.print, whole);
    fingerprint_join(&file->old_part, old_size == piece.size ? whole : old);
}

static int read_piece(void *context, unsigned worker, size_t piece, struct error *err)
{
    struct reading *reading = context;
    struct buffer *bytes = &reading->input->lanes[worker].morsel.store;
    uint64_t offset = piece * PIECE_BYTES;
    size_t size = MIN(PIECE_BYTES, reading->file->now.size - offset);
    bytes->size = 0;
    if (buffer_reserve(bytes, &reading->whole.run->memory, size, err) < 0 ||
        source_read_at(&reading->whole, bytes->data, size, offset, err) < 0)
        return -1;
    print_piece(reading->file, (struct span){bytes->data, size}, offset);
    return 0;
}

/* A last line with no end must not have been lengthened. */
static int check_joint(const struct reading *reading, struct error *err)
{
    const struct input_file *file = reading->file;
    char around[3] = {};
    if (!file->before.size || file->now.size == file->before.size)
        return 0;
    if (reading->whole.decoder)
        return file->before.open_line ? input_refuse_rewritten(err) : 0;
    size_t size = MIN(sizeof around, 1 + file->now.size - file->before.size);
    if (source_read_at(&reading->whole, around, size, file->before.size - 1, err) < 0)
        return -1;
    return around[0] == '\n' || around[1 + (around[1] == '\r')] == '\n' ? 0 : input_refuse_rewritten(err);
}

static int check_growth(struct reading *reading, struct error *err)
{
    const struct input_file *file = reading->file;
    if (run_tasks(reading->whole.run, howmany(file->now.size, PIECE_BYTES), read_piece, reading, err) < 0)
        return -1;
    return input_file_kept_its_start(file) ? check_joint(reading, err) : input_refuse_rewritten(err);
}

/* Lines */

static uint64_t offset_of(const struct morsel *morsel, const char *at)
{
    return morsel->offset + (uint64_t)(at - morsel->store.data);
}

/* Bad lines are left for the second reading, which knows their numbers. */
static int locate_lines(struct reading *reading, struct task *task, struct error *err)
{
    struct input_lane *lane = &reading->input->lanes[task->worker];
    const char *end = lane->morsel.text.data + lane->morsel.text.size;
    auto read = SIMD_CALL(line_read);
    for (const char *at = lane->morsel.text.data, *stop; at < end; at = stop + 1) {
        if (unlikely(!(stop = read(&lane->reader, at, end, true, err)))) {
            if (err->code != EBADMSG)
                return -1;
            stop = line_end(at, end);
        } else if (likely(lane->reader.pair.key.size)) {
            lane->rows++;
            if (input_gather(reading->input, task->worker, reading->file, offset_of(&lane->morsel, at), 0, err) < 0)
                return -1;
        }
    }
    return 0;
}

/* Sets *next to the origin of the next beaten row, from `from` on if that is not nullptr. */
static int find_beaten(struct walk *walk, const uint64_t *from, uint64_t *next, struct error *err)
{
    char key[sizeof *from + MEMORY_SLACK] = {};
    if (from)
        key_put_bytes(key, *from, sizeof *from);
    int found = from ? walk_seek(walk, (struct span){key, sizeof *from}, err) : walk_next(walk, err);
    *next = found > 0 ? key_word(walk->pair->key.data) : UINT64_MAX;
    return found;
}

static int read_lines(struct reading *reading, struct task *task, uint64_t line, struct error *err)
{
    struct input_state *input = reading->input;
    struct input_lane *lane = &input->lanes[task->worker];
    struct pair *pair = &lane->reader.pair;
    const char *at = lane->morsel.text.data, *end = at + lane->morsel.text.size;
    uint64_t file = reading->file->number << ORIGIN_PLACE_BITS, beaten;
    bool all_utf8 = utf8_valid(lane->morsel.text);
    auto read = SIMD_CALL(line_read);
    if (walk_open(task->walks, task->pass->run, (struct layers){&input->beaten, 1}, err) < 0 ||
        find_beaten(task->walks, &(uint64_t){file | offset_of(&lane->morsel, at)}, &beaten, err) < 0)
        return -1;
    for (const char *stop; at < end; at = stop + 1, line++) {
        stop = read(&lane->reader, at, end, false, err);
        int status = 0;
        if (unlikely(!stop || !all_utf8)) {
            struct span text = {at, (size_t)(line_end(at, end) - at)};
            bool utf8 = utf8_valid(text);
            if (!utf8)
                utf8_refuse(err);
            if ((!stop || !utf8) && input_reject(input, task, reading->file, line, text, err) < 0)
                return -1;
            if (!stop || !utf8) {
                stop = at + text.size;
                lane->rows++;
                continue;
            }
        }
        if (unlikely(!pair->key.size))
            continue;
        pair->origin = file | line;
        lane->rows++;
        if (!reading->sink)
            status = input_gather(input, task->worker, reading->file, line, line, err);
        else if (unlikely((file | offset_of(&lane->morsel, at)) == beaten))
            status = find_beaten(task->walks, nullptr, &beaten, err);
        else if (likely(!pair->gone))
            status = reading->sink->take(reading->sink, task->worker, pair, err);
        if (status < 0)
            return -1;
    }
    return 0;
}

/* Sets *line to the number of the text's first. */
static int number_lines(struct reading *reading, struct task *task, struct span text, uint64_t *line, struct error *err)
{
    uint64_t count = text.size ? SIMD_CALL(json_count_lines)(text.data, text.data + text.size) : 0;
    if (turnstile_enter(&reading->gate, task->pass->run, task->number, err) < 0)
        return -1;
    *line = reading->lines + 1;
    reading->lines += count;
    reading->open_line = text.size ? text.data[text.size - 1] != '\n' : reading->open_line;
    turnstile_leave(&reading->gate);
    return 0;
}

static int read_morsel(void *context, struct task *task, struct error *err)
{
    struct reading *reading = context;
    struct morsel *morsel = &reading->input->lanes[task->worker].morsel;
    bool locating = reading->input->located && !reading->sink;
    pthread_mutex_lock(&reading->lock);
    uint64_t progress = source_progress(reading->source), line = 0;
    int status = source_take_lines(reading->source, morsel, err);
    task->pass->run->control->work_done += source_progress(reading->source) - progress;
    task->number = status ? reading->taken++ : TASK_UNNUMBERED;
    pthread_mutex_unlock(&reading->lock);
    if (!status)
        return 0;
    if (status < 0 || source_load(reading->source, morsel, err) < 0) {
        if (locating && err->code == EFBIG) /* left for the second reading too */
            return 1;
        uint64_t within = err->line;
        if (!locating && number_lines(reading, task, (struct span){}, &line, err) < 0)
            return -1;
        return error_locate(err, reading->file->part->name, within && line ? line + within - 1 : 0, 0);
    }
    if (reading->fingerprints)
        print_piece(reading->file, (struct span){morsel->store.data, morsel->size}, morsel->offset);
    ((char *)morsel->text.data)[morsel->text.size] = '\0';
    if (locating)
        status = locate_lines(reading, task, err);
    else if ((status = number_lines(reading, task, morsel->text, &line, err)) == 0)
        status = read_lines(reading, task, line, err);
    return status < 0 ? -1 : 1;
}

/* Passes over what was known. */
static int find_news(struct reading *reading, struct error *err)
{
    const struct input_file *file = reading->file;
    struct source *whole = &reading->whole;
    reading->source = whole->decoder ? whole : &reading->tail;
    if (whole->decoder)
        return source_skip_lines(whole, file->before.lines, &reading->lines, err);
    source_borrow(&reading->tail, file->part, whole->run, whole->fd, MAX(whole->position, file->before.size),
                  whole->size);
    reading->tail.morsel_bytes = PIECE_BYTES;
    reading->lines = file->before.lines;
    return 0;
}

static int read_file(struct input_state *input, struct input_file *file, struct sink *sink, struct error *err)
{
    struct reading reading = {input, file, .sink = sink, .lock = PTHREAD_MUTEX_INITIALIZER};
    struct pass pass = {input->stage->update->run, .bytes = file->now.size - file->before.size};
    int status = open_file(input, file, &reading.whole, err);
    if (status == 0 && input->located && reading.whole.decoder)
        status = input_refuse_rewritten(err);
    reading.fingerprints = !sink && !file->before.size && !reading.whole.decoder && !reading.whole.position;
    if (status == 0 && !sink && !reading.fingerprints)
        status = check_growth(&reading, err);
    if (status == 0 && pass.bytes && (status = find_news(&reading, err)) == 0) {
        status = pass_run(&pass, read_morsel, &reading, err);
        file->now.lines = reading.lines;
        file->now.open_line = reading.open_line;
    }
    source_close(&reading.whole);
    return status;
}

/* Sets *plain unless some file is compressed or in another encoding. */
static int check_plain(struct input_state *input, bool *plain, struct error *err)
{
    int status = 0;
    for (size_t i = 0; status == 0 && *plain && i < input->file_count; i++) {
        struct source source = {};
        status = open_file(input, &input->files[i], &source, err);
        *plain = !source.decoder;
        source_close(&source);
    }
    return status;
}

static uint64_t stamp_of(const struct stat *status)
{
    int64_t facts[] = {(int64_t)status->st_ino, status->st_size,        status->st_mtim.tv_sec,
                       status->st_mtim.tv_nsec, status->st_ctim.tv_sec, status->st_ctim.tv_nsec};
    return XXH3_64bits(facts, sizeof facts);
}

int input_read_files(struct input_state *input, struct error *err)
{
    const struct stage *stage = input->stage;
    struct input_file *end = input->files + input->file_count;
    if (!stage->update->resumes) {
        input->located = !stage->stored && !stage->table->skips;
        if (check_plain(input, &input->located, err) < 0)
            return -1;
    }
    for (struct input_file *file = input->files; file < end; file++) {
        const struct stat *status = &file->part->status;
        file->now = file->before;
        if (!(file->has_news = stamp_of(status) != file->before.stamp))
            continue;
        file->now =
            (struct file_facts){status->st_size, file->before.lines, file->before.open_line, .stamp = stamp_of(status)};
        if (file->now.size < file->before.size)
            return input_refuse_rewritten(err);
        stage->update->run->control->work_total += (file->now.size - file->before.size) * (1 + input->located);
    }
    for (struct input_file *file = input->files; file < end; file++)
        if (file->has_news && read_file(input, file, nullptr, err) < 0)
            return -1;
    return 0;
}

int input_replay(struct stage *stage, struct sink *sink, struct error *err)
{
    struct input_state *input = stage->input;
    for (struct input_file *file = input->files; file < input->files + input->file_count; file++)
        if (file->has_news && file->now.size > file->before.size && read_file(input, file, sink, err) < 0)
            return -1;
    return 0;
}

int input_read_row_at(struct input_state *input, unsigned worker, const struct input_file *file, uint64_t offset,
                      struct error *err)
{
    struct input_lane *lane = &input->lanes[worker];
    struct buffer *text = &lane->morsel.store;
    struct run *run = lane->reader.run;
    if (lane->source.part != file->part) {
        source_close(&lane->source);
        if (source_open(&lane->source, file->part, run, false, err) < 0)
            return -1;
    }
    uint64_t left = file->before.size - MIN(offset, file->before.size);
    text->size = 0;
    for (size_t size = MIN(256, left);; size = MIN(4 * size, left)) {
        if (buffer_reserve(text, &run->memory, size, err) < 0 ||
            source_read_at(&lane->source, text->data, size, offset, err) < 0)
            return -1;
        text->data[size] = '\0';
        if (size == left || memchr(text->data, '\n', size))
            return SIMD_CALL(line_read)(&lane->reader, text->data, text->data + size, false, err) ? 0 : -1;
    }
}
