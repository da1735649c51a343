#include "fs/control.h"

#include <ctype.h>
#include <pthread.h>
#include <stdlib.h>
#include <xxhash.h>

#include "engine/base/options.h"
#include "fs/statements.h"

/* Room for an outcome of each of the most views. Past it, the older half goes. */
#define RECORD_BYTES (2 * MIB)

struct control {
    struct workspace *workspace;
    pthread_mutex_t lock; /* guards the fields below */
    json_t *lines;
    size_t bytes;
};

struct control_writer {
    struct control *control;
    pthread_mutex_t lock; /* guards the fields below */
    struct statements statements;
    struct draft *draft;
    json_t *own_lines; /* nullptr unless private */
    /* SQL that was taken at a close, and how to take it back. */
    json_t *provisional_line;
    char *undo;
    int provisional_status;
    uint64_t refused_piece; /* see control_write */
};

struct control *control_new(struct workspace *workspace)
{
    struct control *control = malloc(sizeof *control);
    if (control)
        *control = (struct control){workspace, PTHREAD_MUTEX_INITIALIZER, json_array(), 0};
    return control;
}

void control_free(struct control *control)
{
    if (control)
        json_decref(control->lines);
    free(control);
}

static char *join_lines(const json_t *lines)
{
    size_t index, size = 1;
    json_t *line;
    json_array_foreach (lines, index, line)
        size += json_string_length(line) + 1;
    char *text = malloc(size), *end = text;
    if (!text)
        return nullptr;
    json_array_foreach (lines, index, line)
        end = stpcpy(stpcpy(end, json_string_value(line)), "\n");
    *end = '\0';
    return text;
}

char *control_text(struct control *control)
{
    pthread_mutex_lock(&control->lock);
    char *text = join_lines(control->lines);
    pthread_mutex_unlock(&control->lock);
    return text;
}

static void record_remove(struct control *control, size_t index)
{
    control->bytes -= json_string_length(json_array_get(control->lines, index));
    json_array_remove(control->lines, index);
}

static void record_add(struct control *control, json_t *line)
{
    pthread_mutex_lock(&control->lock);
    if (control->bytes > RECORD_BYTES)
        while (control->bytes > RECORD_BYTES / 2)
            record_remove(control, 0);
    if (json_array_append(control->lines, line) == 0)
        control->bytes += json_string_length(line);
    pthread_mutex_unlock(&control->lock);
}

static void record_withdraw(struct control *control, const json_t *line)
{
    pthread_mutex_lock(&control->lock);
    for (size_t i = json_array_size(control->lines); i--;)
        if (json_array_get(control->lines, i) == line)
            record_remove(control, i);
    pthread_mutex_unlock(&control->lock);
}

/* Records an outcome, and returns its line for the caller to release. `err` is nullptr for a success. */
static json_t *report(struct control_writer *writer, const struct outcome *outcome, const struct error *err)
{
    json_t *name = outcome->name ? json_text(span_of(outcome->name)) : json_null();
    json_t *object = json_pack("{s:o, s:b, s:s*, s:o*}", "name", name, "ok", !err, "path",
                               err ? nullptr : outcome->path, "error", err ? error_to_json(err) : nullptr);
    char *text = json_dumps(object, JSON_COMPACT);
    json_t *line = json_string(text);
    free(text);
    json_decref(object);
    json_array_append(writer->own_lines, line);
    if (!writer->draft)
        record_add(writer->control, line);
    return line;
}

void outcome_release(struct outcome *outcome)
{
    free(outcome->name);
    free(outcome->path);
    free(outcome->undo);
}

static int submit(struct control_writer *writer, struct span statement, bool provisional)
{
    struct outcome outcome = {};
    struct error err;
    bool taken = workspace_submit(writer->control->workspace, writer->draft, statement, &outcome, &err) == 0;
    json_t *line = report(writer, &outcome, taken ? nullptr : &err);
    if (provisional) {
        writer->provisional_line = json_incref(line);
        writer->provisional_status = taken ? 0 : EINVAL;
        writer->undo = taken && outcome.undo ? strdup(outcome.undo) : nullptr;
    }
    json_decref(line);
    outcome_release(&outcome);
    return taken ? 0 : EINVAL;
}

static void forget_provisional(struct control_writer *writer)
{
    json_decref(writer->provisional_line);
    free(writer->undo);
    writer->provisional_line = nullptr;
    writer->undo = nullptr;
}

static void withdraw_provisional(struct control_writer *writer)
{
    struct outcome outcome = {};
    struct error err;
    /* If another writer has built on the view meanwhile, it has to stay, and so does its line. */
    if (!writer->undo ||
        workspace_submit(writer->control->workspace, writer->draft, span_of(writer->undo), &outcome, &err) == 0)
        record_withdraw(writer->control, writer->provisional_line);
    outcome_release(&outcome);
    forget_provisional(writer);
}

/* Takes the statement under way as it stands, unless a close already has. */
static int finish(struct control_writer *writer)
{
    struct span rest = statements_rest(&writer->statements);
    int status = rest.size && !writer->provisional_line ? submit(writer, rest, false) : 0;
    statements_release(&writer->statements);
    forget_provisional(writer);
    return status;
}

static bool is_blank(struct span text)
{
    for (size_t i = 0; i < text.size; i++)
        if (!isspace((uint8_t)text.data[i]))
            return false;
    return true;
}

static int take_statements(struct control_writer *writer, struct span data)
{
    if (writer->provisional_line && !is_blank(data))
        withdraw_provisional(writer);
    struct span statement;
    struct error err;
    int found;
    while ((found = statements_next(&writer->statements, &data, &statement, &err)) > 0)
        if (submit(writer, statement, false))
            return EINVAL;
    if (found < 0) {
        json_decref(report(writer, &(struct outcome){}, &err));
        forget_provisional(writer);
        return EINVAL;
    }
    return statements_hopeless(&writer->statements) ? finish(writer) : 0;
}

/* The kernel splits a long write, and turns the failure of a later piece into a short count. The program then
 * sends that piece again. It starts inside a statement that is gone, so it is only refused again. */
int control_write(struct control_writer *writer, struct span data, uint64_t offset)
{
    uint64_t piece = XXH3_64bits_withSeed(data.data, MIN(data.size, 64), offset);
    pthread_mutex_lock(&writer->lock);
    bool continues = statements_rest(&writer->statements).size > 0;
    int status = piece == writer->refused_piece ? EINVAL : take_statements(writer, data);
    if (status == 0 || continues)
        writer->refused_piece = status ? piece : 0;
    pthread_mutex_unlock(&writer->lock);
    return status;
}

int control_flush(struct control_writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    int status = writer->statements.kind == STATEMENT_JSON ? EINVAL : 0;
    if (writer->statements.kind == STATEMENT_SQL)
        status = writer->provisional_line ? writer->provisional_status
                                          : submit(writer, statements_rest(&writer->statements), true);
    pthread_mutex_unlock(&writer->lock);
    return status;
}

struct control_writer *control_open(struct control *control)
{
    struct control_writer *writer = malloc(sizeof *writer);
    if (writer)
        *writer = (struct control_writer){.control = control, .lock = PTHREAD_MUTEX_INITIALIZER};
    return writer;
}

int control_make_private(struct control_writer *writer, bool check)
{
    struct error err;
    pthread_mutex_lock(&writer->lock);
    if (!writer->own_lines)
        writer->own_lines = json_array();
    if (check && !writer->draft)
        writer->draft = workspace_draft_new(writer->control->workspace, &err);
    int status = writer->own_lines && (writer->draft || !check) ? 0 : ENOMEM;
    pthread_mutex_unlock(&writer->lock);
    return status;
}

char *control_read(struct control_writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    if (writer->own_lines)
        finish(writer);
    char *text = writer->own_lines ? join_lines(writer->own_lines) : control_text(writer->control);
    pthread_mutex_unlock(&writer->lock);
    return text;
}

void control_close(struct control_writer *writer)
{
    if (!writer)
        return;
    pthread_mutex_lock(&writer->lock);
    finish(writer);
    pthread_mutex_unlock(&writer->lock);
    if (writer->draft)
        workspace_draft_free(writer->draft);
    json_decref(writer->own_lines);
    free(writer);
}
