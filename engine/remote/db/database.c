#include "engine/remote/db/database.h"

#include <inttypes.h>
#include <stdlib.h>

#include "engine/remote/wait.h"

static int blamed(const struct database *db, int status, struct error *err)
{
    return status < 0 ? connection_blame(db->connection, err) : status;
}

static int execute_if_any(struct database *db, const char *sql, struct error *err)
{
    return sql ? database_execute(db, sql, nullptr, err) : 0;
}

static int start_session(struct database *db, struct error *err)
{
    if (blamed(db, db->ops->connect(db, err), err) < 0 || execute_if_any(db, db->dialect->setup, err) < 0)
        return -1;
    if (db->writing)
        return execute_if_any(db, db->dialect->write_setup, err);
    return database_begin(db, err) < 0 ? -1 : execute_if_any(db, db->dialect->read_only, err);
}

struct database *database_open(const struct connection *connection, struct run *run, bool writing, struct error *err)
{
    const struct database_ops *ops = connection->database;
    struct database *db = calloc(1, ops->size);
    if (!db) {
        error_no_memory(err);
        return nullptr;
    }
    *db = (struct database){
        .ops = ops, .connection = connection, .dialect = ops->dialect, .run = run, .writing = writing};
    if (start_session(db, err) == 0)
        return db;
    database_close(db);
    return nullptr;
}

void database_close(struct database *db)
{
    if (!db)
        return;
    db->ops->disconnect(db);
    pad_release(&db->pad);
    free(db);
}

int database_begin(struct database *db, struct error *err)
{
    return blamed(db, db->ops->begin(db, err), err);
}

int database_commit(struct database *db, struct error *err)
{
    uint64_t rows;
    if (run_check(db->run, err) < 0)
        return -1;
    if ((db->ops->commit ? db->ops->commit(db, err) : db->ops->execute(db, "COMMIT", &rows, err)) == 0)
        return 0;
    if (err->code == ECANCELED || err->code == ETIMEDOUT || err->code == ECONNRESET) {
        err->code = EIO;
        error_prefix(err, "the commit was not confirmed, so the table holds either all of the rows or none: ");
    }
    return connection_blame(db->connection, err);
}

static int check_ready(const struct database *db, struct error *err)
{
    return pad_check(&db->pad, err) < 0 ? -1 : run_check(db->run, err);
}

int database_execute(struct database *db, const char *sql, uint64_t *rows, struct error *err)
{
    uint64_t ignored;
    return check_ready(db, err) < 0 ? -1 : blamed(db, db->ops->execute(db, sql, rows ? rows : &ignored, err), err);
}

int database_describe(struct database *db, const char *sql, struct db_columns *out, struct error *err)
{
    if (check_ready(db, err) < 0 || blamed(db, db->ops->describe(db, sql, out, err), err) < 0)
        return -1;
    return out->count ? pad_check(&db->pad, err) : error_set(err, EINVAL, "the query gives no columns");
}

int database_fetch(struct database *db, const char *sql, uint32_t width, struct row_sink *sink, struct error *err)
{
    if (check_ready(db, err) < 0 || !(sink->chunk = chunk_new(db->run, 0, width, CHUNK_BYTES, err)))
        return -1;
    int status = db->ops->fetch(db, sql, sink, err) < 0 ? -1 : row_sink_flush(sink, err);
    chunk_free(sink->chunk);
    sink->chunk = nullptr;
    return blamed(db, status, err);
}

int database_load(struct database *db, const struct load *load, struct error *err)
{
    uint64_t confirmed = 0;
    if (check_ready(db, err) < 0)
        return -1;
    int status = db->ops->load(db, load, &confirmed, err);
    if (status == 0 && confirmed != load->rows->rows)
        status = error_set(err, EIO, "the server took %" PRIu64 " of %" PRIu64 " rows, and skipped the rest", confirmed,
                           load->rows->rows);
    return blamed(db, status, err);
}

struct answering {
    struct row_sink sink;
    struct arena *arena;
    struct answer *answer;
};

static int take_answer(struct row_sink *sink, struct error *err)
{
    const struct answering *answering = (struct answering *)sink;
    struct answer *answer = answering->answer;
    const char *at = sink->chunk->text, *end = at + sink->chunk->size;
    while (at < end && answer->count < ANSWER_MAX_VALUES) {
        struct span cell = cell_at(at);
        char *copy = arena_alloc(answering->arena, cell.size + 1, err);
        if (!copy)
            return -1;
        struct span value = cell_decode(cell, copy);
        memmove(copy, value.data, value.size);
        answer->values[answer->count++] = cell.size ? copy : nullptr;
        at += cell.size + 1;
    }
    return 0;
}

int database_ask(struct database *db, const char *sql, uint32_t width, struct answer *out, struct error *err)
{
    *out = (struct answer){};
    struct answering answering = {{.take = take_answer}, &db->pad.arena, out};
    return database_fetch(db, sql, width, &answering.sink, err);
}

int database_table(struct database *db, const char *table, struct db_columns *out, struct error *err)
{
    if (database_describe(db, pad_printf(&db->pad, "SELECT * FROM %s WHERE 1 = 0", table), out, err) == 0)
        return 0;
    *out = (struct db_columns){};
    return err->code == ENOENT ? 0 : -1;
}

const char *database_names(struct database *db, const struct db_columns *columns)
{
    struct phrase names = {.pad = &db->pad};
    for (uint32_t i = 0; i < columns->count; i++)
        phrase_item(&names, ", ", "%s", dialect_name(db->dialect, &db->pad, columns->items[i].name));
    return phrase_text(&names);
}

void database_tidy(const struct connection *connection, struct run *failed, const char *sql)
{
    struct aftermath after;
    struct error ignored;
    if (aftermath_open(&after, connection, failed, &ignored) < 0)
        return;
    struct database *db = database_open(&after.connection, &after.run, true, &ignored);
    if (db)
        database_execute(db, sql, nullptr, &ignored);
    database_close(db);
    run_close(&after.run);
}

int row_sink_flush(struct row_sink *sink, struct error *err)
{
    struct chunk *chunk = sink->chunk;
    size_t limit = memory_record_limit(chunk->run->control->budget);
    if (chunk->size > CHUNK_BYTES + limit)
        return error_set(err, EFBIG, "a row is longer than the limit of %zu bytes", limit);
    if (run_check(chunk->run, err) < 0 || (chunk->rows && sink->take(sink, err) < 0))
        return -1;
    chunk->size = chunk->rows = 0;
    chunk->bounds = nullptr;
    return 0;
}

int row_sink_expect(const struct row_sink *sink, size_t width, struct error *err)
{
    if (width == sink->chunk->width)
        return 0;
    return error_set(err, EINVAL, "the query gives %zu columns where %u were expected", width, sink->chunk->width);
}

int database_columns_new(struct database *db, size_t count, struct db_columns *out, struct error *err)
{
    out->count = (uint32_t)count;
    out->items = arena_array(&db->pad.arena, struct db_column, count + 1, err);
    return out->items ? 0 : -1;
}

const char *database_insert_target(struct database *db, const struct load *load)
{
    struct phrase marks = {.pad = &db->pad};
    for (uint32_t i = 0; i < load->columns.count; i++)
        phrase_item(&marks, ", ", "?");
    return pad_printf(&db->pad, "INTO %s (%s) VALUES (%s)", load->table, database_names(db, &load->columns),
                      phrase_text(&marks));
}
