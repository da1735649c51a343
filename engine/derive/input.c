/* An input's layers hold the row that stands for each key, deletions included, since a line appended to an early file
 * must lose to what a later file says. Where only maps and counts read plain JSON Lines, they are `located`: they hold
 * each row's place and not its value, and a second reading of the files gives the rows. */
#include "engine/derive/input.h"

#include <xxhash.h>

#include "engine/derive/keycode.h"

void fingerprint_add(struct fingerprint *print, struct span piece, uint64_t number)
{
    XXH128_hash_t hash = XXH3_128bits_withSeed(piece.data, piece.size, number);
    print->high += hash.high64;
    print->low += hash.low64;
}

void fingerprint_join(struct fingerprint *sum, struct fingerprint more)
{
    __atomic_fetch_add(&sum->high, more.high, __ATOMIC_RELAXED);
    __atomic_fetch_add(&sum->low, more.low, __ATOMIC_RELAXED);
}

int input_refuse_rewritten(struct error *err)
{
    return error_set(err, UPDATE_NOT_GROWN, "an input has not only grown");
}

static const char *file_name(const struct input_state *input, const struct input_file *file)
{
    return file->part ? file->part->name : input->stage->table->name;
}

int input_reject(struct input_state *input, struct task *task, const struct input_file *file, uint64_t line,
                 struct span text, struct error *err)
{
    const struct derive_table *table = input->stage->table;
    struct input_lane *lane = &input->lanes[task->worker];
    struct run *run = task->pass->run;
    char key[KEYCODE_SHOWN];
    if (err->code != EBADMSG && err->code != EILSEQ)
        return -1;
    if (!table->skips) {
        if (lane->reader.pair.key.size)
            error_prefix(err, "table '%s', key %s: ", table->name, keycode_show(lane->reader.pair.key, key));
        else
            error_prefix(err, "table '%s': ", table->name);
        err->code = EBADMSG;
        return error_locate(err, file_name(input, file), line, err->column);
    }
    lane->rejected++;
    if (!table->is_own || !run->reject_context)
        return 0;
    struct error reason = *err;
    text.size -= text.size && text.data[text.size - 1] == '\r';
    return task_await_turn(task, err) < 0
               ? -1
               : run->reject(run->reject_context, file_name(input, file), line, reason.message, text, err);
}

int input_gather(struct input_state *input, unsigned worker, const struct input_file *file, uint64_t place,
                 uint64_t line, struct error *err)
{
    const struct pair *read = &input->lanes[worker].reader.pair;
    struct pair pair = {.key = read->key};
    struct sink *listener = input->stage->listener;
    uint64_t order = (uint64_t)(file - input->files) << ORIGIN_PLACE_BITS | place;
    if (unlikely(listener))
        return listener->take(listener, worker, &(struct pair){read->key, read->value, .origin = order}, err);
    if (!input->located) {
        pair.value = read->value;
        pair.origin = file->number << ORIGIN_PLACE_BITS | line;
    }
    return gather_add(&input->rows, worker, &pair, ~order, err);
}

/* Settling which rows stand */

struct settling {
    struct input_state *input;
    struct gather beaten;
};

static uint64_t rank_of(const struct input_state *input, uint64_t origin)
{
    return ((const struct origin_file *)input->stage->update->files.data)[origin >> ORIGIN_PLACE_BITS].rank;
}

static int note_beaten(struct settling *settling, unsigned worker, uint64_t origin, struct error *err)
{
    char key[sizeof origin + MEMORY_SLACK];
    key_put_bytes(key, origin, sizeof origin);
    return gather_add(&settling->beaten, worker, &(struct pair){.key = {key, sizeof origin}}, 0, err);
}

static int remove_old(struct input_state *input, struct task *task, struct pair old, struct error *err)
{
    if (input->located) {
        const struct pair *read = &input->lanes[task->worker].reader.pair;
        const struct input_file *file = &input->files[rank_of(input, old.origin)];
        if (input_read_row_at(input, task->worker, file, old.origin & ORIGIN_PLACE_MASK, err) < 0)
            return -1;
        if (!span_equal(read->key, old.key))
            return input_refuse_rewritten(err);
        old.value = read->value;
        old.gone = read->gone;
    }
    if (old.gone)
        return 0;
    old.gone = true;
    return task_put(task, REMOVED, &old, err);
}

static int settle(void *context, struct task *task, struct pair *pair, uint64_t order, bool repeats, struct error *err)
{
    struct settling *settling = context;
    struct input_state *input = settling->input;
    uint64_t rank = ~order >> ORIGIN_PLACE_BITS;
    bool beaten = repeats;
    if (input->located)
        pair->origin = input->files[rank].number << ORIGIN_PLACE_BITS | (~order & ORIGIN_PLACE_MASK);
    else
        pair->gone = !pair->value.size;
    if (!beaten && input->stage->old_count) {
        struct walk *old = task->walks;
        int found = walk_open(old, task->pass->run, stage_rows(input->stage, REMOVED), err) < 0
                        ? -1
                        : walk_find(old, pair->key, err);
        beaten = found > 0 && rank_of(input, old->pair->origin) > rank;
        if (found < 0 || (found && !beaten && remove_old(input, task, *old->pair, err) < 0))
            return -1;
    }
    if (!beaten)
        return task_put(task, ADDED, pair, err);
    return input->located ? note_beaten(settling, task->worker, pair->origin, err) : 0;
}

static int settle_rows(struct input_state *input, struct error *err)
{
    struct run *run = input->stage->update->run;
    struct settling settling = {.input = input};
    struct pass pass = stage_pass(input->stage);
    int status =
        gather_open(&settling.beaten, run, err) < 0 ? -1 : gather_finish(&input->rows, &pass, settle, &settling, err);
    gather_close(&input->rows);
    if (status == 0)
        status =
            gather_finish(&settling.beaten, &(struct pass){run, .out[ADDED] = &input->beaten}, nullptr, nullptr, err);
    gather_close(&settling.beaten);
    return status;
}

/* The ledger's notes. File names need not be UTF-8, so each file is noted under a hash of its name. */

#define NAME_HASH_SIZE 33

static const char *hash_name(const char *name, char text[NAME_HASH_SIZE])
{
    XXH128_hash_t hash = XXH3_128bits(name, strlen(name));
    snprintf(text, NAME_HASH_SIZE, "%016jx%016jx", (uintmax_t)hash.high64, (uintmax_t)hash.low64);
    return text;
}

static json_t *save_file(const struct input_file *file)
{
    const struct file_facts *facts = &file->now;
    return json_pack("[IIIbIII]", (json_int_t)file->number, (json_int_t)facts->size, (json_int_t)facts->lines,
                     facts->open_line, (json_int_t)facts->stamp, (json_int_t)facts->print.high,
                     (json_int_t)facts->print.low);
}

static bool load_file(struct input_file *file, json_t *saved)
{
    json_int_t number, size, lines, stamp, high, low;
    int open_line;
    if (json_unpack(saved, "[IIIbIII]", &number, &size, &lines, &open_line, &stamp, &high, &low) < 0)
        return false;
    file->number = (uint64_t)number;
    file->before = (struct file_facts){size, lines, open_line, stamp, {high, low}};
    return true;
}

/* Matches the files with those of the ledger, all of which must still be there. */
static int list_files(struct input_state *input, struct error *err)
{
    const struct derive_input *definition = &input->stage->table->input;
    struct update *update = input->stage->update;
    json_t *known = json_object_get(input->stage->before, "files");
    size_t matched = 0;
    input->file_count = definition->parts ? definition->part_count : 1;
    if (!(input->files = run_array(update->run, struct input_file, input->file_count, err)))
        return -1;
    for (size_t rank = 0; rank < input->file_count; rank++) {
        char hash[NAME_HASH_SIZE];
        struct input_file *file = &input->files[rank];
        file->part = definition->parts ? &definition->parts[rank] : nullptr;
        struct origin_file origin = {file_name(input, file), rank};
        file->number = update->files.size / sizeof origin;
        if (load_file(file, json_object_get(known, hash_name(origin.name, hash))))
            matched++;
        else if (buffer_append(&update->files, &update->run->memory, &origin, sizeof origin, err) < 0)
            return -1;
        if (file->number >= ORIGIN_FILES || (file->part && (uint64_t)file->part->status.st_size > ORIGIN_PLACE_MASK))
            return error_set(err, EFBIG, "a derived table reads at most %ju files, of at most 4 TiB each",
                             (uintmax_t)ORIGIN_FILES);
        ((struct origin_file *)update->files.data)[file->number] = origin;
    }
    return matched == json_object_size(known) ? 0 : input_refuse_rewritten(err);
}

static int write_notes(struct input_state *input, struct error *err)
{
    struct stage *stage = input->stage;
    stage->notes = json_pack("{s:s, s:b, s:O*, s:{}}", "version", stage->table->input.version, "located",
                             input->located, "counters", input->counters, "files");
    for (const struct input_file *file = input->files; stage->notes && file < input->files + input->file_count;
         file++) {
        char hash[NAME_HASH_SIZE];
        if (json_object_set_new(json_object_get(stage->notes, "files"), hash_name(file_name(input, file), hash),
                                save_file(file)) < 0)
            return error_no_memory(err);
    }
    return stage->notes ? 0 : error_no_memory(err);
}

int input_update(struct stage *stage, struct error *err)
{
    const struct derive_input *definition = &stage->table->input;
    struct update *update = stage->update;
    struct run *run = update->run;
    struct input_state *input = stage->input = run_array(run, struct input_state, 1, err);
    if (!input || !(input->lanes = run_array(run, struct input_lane, run->threads, err)))
        return -1;
    input->stage = stage;
    input->located = json_is_true(json_object_get(stage->before, "located"));
    for (unsigned i = 0; i < run->threads; i++)
        line_reader_open(&input->lanes[i].reader, definition, run);
    if (list_files(input, err) < 0)
        return -1;
    const char *version = json_string_value(json_object_get(stage->before, "version"));
    if (version && strcmp(version, definition->version) == 0) {
        stage->notes = json_incref(stage->before);
        return 0;
    }
    update->changed = true;
    if (gather_open(&input->rows, run, err) < 0 ||
        (definition->is_json ? input_read_files : input_read_scan)(input, err) < 0)
        return -1;
    for (unsigned i = 0; i < run->threads; i++) {
        update->rows_read += input->lanes[i].rows;
        stage->counted[ADDED] += (int64_t)input->lanes[i].rejected;
    }
    return settle_rows(input, err) < 0 ? -1 : write_notes(input, err);
}

bool input_is_located(const struct stage *stage)
{
    return stage->input && stage->input->located;
}

void input_release(struct stage *stage)
{
    struct input_state *input = stage->input;
    if (!input)
        return;
    for (unsigned i = 0; input->lanes && i < stage->update->run->threads; i++) {
        buffer_release(&input->lanes[i].reader.key);
        buffer_release(&input->lanes[i].morsel.store);
        source_close(&input->lanes[i].source);
    }
    gather_close(&input->rows);
    layer_close(&input->beaten);
    json_decref(input->counters);
    memory_free(input->files);
    memory_free(input->lanes);
    memory_free(input);
    stage->input = nullptr;
}
