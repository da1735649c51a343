/* A SQLite file as a server. Its types go with values rather than columns, so a fetch also notes what each held. */
#include <sqlite3.h>

#include "engine/remote/db/database.h"
#include "engine/remote/wait.h"
#include "engine/value/number.h"

#define BUSY_PAUSE_MS 10

struct sqlite {
    struct database db;
    sqlite3 *link;
};

static sqlite3 *link_of(struct database *db)
{
    return ((struct sqlite *)db)->link;
}

static int failed(struct database *db, struct error *err)
{
    const char *message = sqlite3_errmsg(link_of(db));
    if (run_check(db->run, err) < 0)
        return -1;
    return error_set(err, strncmp(message, "no such table", 13) == 0 ? ENOENT : EIO, "%s", message);
}

static int is_cancelled(void *context)
{
    const struct database *db = context;
    return db->run->control->cancelled;
}

static int wait_for_lock(void *context, int waits)
{
    const struct database *db = context;
    struct error ignored;
    return waits < db->connection->connect_timeout * (1000 / BUSY_PAUSE_MS) &&
           wait_pause(db->run, BUSY_PAUSE_MS, &ignored) == 0;
}

static int session_connect(struct database *db, struct error *err)
{
    int flags = SQLITE_OPEN_NOMUTEX | (db->writing ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY);
    if (sqlite3_open_v2(db->connection->path, &((struct sqlite *)db)->link, flags, nullptr) != SQLITE_OK)
        return error_set(err, EIO, "%s: '%s'", sqlite3_errmsg(link_of(db)), db->connection->path);
    sqlite3_db_config(link_of(db), SQLITE_DBCONFIG_DQS_DML, 0, nullptr);
    sqlite3_db_config(link_of(db), SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER, 0, nullptr);
    sqlite3_db_config(link_of(db), SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, 0, nullptr);
    sqlite3_limit(link_of(db), SQLITE_LIMIT_ATTACHED, 0);
    sqlite3_busy_handler(link_of(db), wait_for_lock, db);
    sqlite3_progress_handler(link_of(db), 100000, is_cancelled, db);
    return 0;
}

static void session_disconnect(struct database *db)
{
    sqlite3_close_v2(link_of(db));
}

static sqlite3_stmt *prepare(struct database *db, const char *sql, struct error *err)
{
    sqlite3_stmt *statement = nullptr;
    if (pad_check(&db->pad, err) == 0 && sqlite3_prepare_v2(link_of(db), sql, -1, &statement, nullptr) != SQLITE_OK)
        failed(db, err);
    return statement;
}

static int session_execute(struct database *db, const char *sql, uint64_t *rows, struct error *err)
{
    if (sqlite3_exec(link_of(db), sql, nullptr, nullptr, nullptr) != SQLITE_OK)
        return failed(db, err);
    *rows = (uint64_t)sqlite3_changes64(link_of(db));
    return 0;
}

static int session_begin(struct database *db, struct error *err)
{
    return session_execute(db, db->writing ? "BEGIN IMMEDIATE" : "BEGIN", &(uint64_t){}, err);
}

static int session_describe(struct database *db, const char *sql, struct db_columns *out, struct error *err)
{
    sqlite3_stmt *statement = prepare(db, sql, err);
    int status = statement ? database_columns_new(db, (size_t)sqlite3_column_count(statement), out, err) : -1;
    for (int i = 0; status == 0 && i < (int)out->count; i++) {
        const char *name = sqlite3_column_name(statement, i);
        out->items[i].name = pad_printf(&db->pad, "%s", name ? name : "");
        out->items[i].type = db_type_in_sqlite(sqlite3_column_decltype(statement, i), db->writing);
    }
    sqlite3_finalize(statement);
    return status;
}

/* A number is printed into `numeral`, with all its digits: SQLite's own 15 would change it. */
static struct span read_value(sqlite3_value *value, char *numeral, uint8_t *held)
{
    const char *end;
    int class = sqlite3_value_type(value);
    if (class == SQLITE_NULL)
        return (struct span){};
    if (class == SQLITE_INTEGER) {
        *held |= HELD_INTEGER;
        end = integer_print(numeral, sqlite3_value_int64(value));
    } else if (class == SQLITE_FLOAT) {
        *held |= HELD_REAL;
        end = double_print(numeral, sqlite3_value_double(value));
    } else {
        *held |= class == SQLITE_BLOB ? HELD_BLOB : HELD_TEXT;
        const void *bytes = class == SQLITE_BLOB ? sqlite3_value_blob(value) : sqlite3_value_text(value);
        return (struct span){bytes ? bytes : "", (size_t)sqlite3_value_bytes(value)};
    }
    return (struct span){numeral, (size_t)(end - numeral)};
}

static int receive_rows(struct database *db, sqlite3_stmt *statement, struct row_sink *sink, struct error *err)
{
    uint32_t width = sink->chunk->width;
    struct span *values = arena_array(&db->pad.arena, struct span, width, err);
    char *numerals = arena_alloc(&db->pad.arena, width * REAL_TEXT_MAX, err);
    uint8_t *held = sink->held ? sink->held : arena_alloc(&db->pad.arena, width, err);
    if (!values || !numerals || !held || row_sink_expect(sink, (size_t)sqlite3_column_count(statement), err) < 0)
        return -1;
    int step;
    while ((step = sqlite3_step(statement)) == SQLITE_ROW) {
        for (uint32_t i = 0; i < width; i++)
            values[i] = read_value(sqlite3_column_value(statement, (int)i), numerals + i * REAL_TEXT_MAX, &held[i]);
        if (chunk_add_row(sink->chunk, values, err) < 0 || row_sink_advance(sink, err) < 0)
            return -1;
    }
    return step == SQLITE_DONE ? 0 : failed(db, err);
}

static int session_fetch(struct database *db, const char *sql, struct row_sink *sink, struct error *err)
{
    sqlite3_stmt *statement = prepare(db, sql, err);
    int status = statement ? receive_rows(db, statement, sink, err) : -1;
    sqlite3_finalize(statement);
    return status;
}

struct inserting {
    struct database *db;
    const struct load *load;
    sqlite3_stmt *statement;
    uint64_t *confirmed;
};

/* Numbers are read here, since SQLite's own reading of text can be off in the last place. */
static int bind_value(sqlite3_stmt *statement, int place, enum db_kind kind, struct span value)
{
    struct number number;
    int64_t whole;
    if (kind == DB_BINARY)
        return sqlite3_bind_blob64(statement, place, value.data, value.size, SQLITE_STATIC);
    enum type_kind family = db_kind_family(kind);
    if ((family != TYPE_INTEGER && family != TYPE_NUMBER) || !number_read(value, '.', &number))
        return sqlite3_bind_text64(statement, place, value.data, value.size, SQLITE_STATIC, SQLITE_UTF8);
    if (kind != DB_DOUBLE && number_to_integer(&number, &whole))
        return sqlite3_bind_int64(statement, place, whole);
    return sqlite3_bind_double(statement, place, number_to_double(&number));
}

static int insert_chunk(void *context, struct chunk *chunk, struct error *err)
{
    const struct inserting *inserting = context;
    sqlite3_stmt *statement = inserting->statement;
    if (chunk_index(chunk, err) < 0)
        return -1;
    for (uint32_t row = 0; row < chunk->rows; row++) {
        int code = SQLITE_OK;
        for (uint32_t i = 0; code == SQLITE_OK && i < chunk->width; i++) {
            struct span cell = chunk_cell(chunk, row, i);
            enum db_kind kind = inserting->load->columns.items[i].type.kind;
            code = cell.size ? bind_value(statement, (int)i + 1, kind, cell_decode(cell, (char *)cell.data))
                             : sqlite3_bind_null(statement, (int)i + 1);
        }
        if (code != SQLITE_OK || sqlite3_step(statement) != SQLITE_DONE)
            return failed(inserting->db, err);
        sqlite3_reset(statement);
        *inserting->confirmed += (uint64_t)sqlite3_changes(link_of(inserting->db));
    }
    return 0;
}

static int session_load(struct database *db, const struct load *load, uint64_t *confirmed, struct error *err)
{
    /* OR ABORT overrules a table's own ON CONFLICT, which could skip a row or delete another. */
    const char *sql = pad_printf(&db->pad, "INSERT OR ABORT %s", database_insert_target(db, load));
    struct inserting inserting = {db, load, prepare(db, sql, err), confirmed};
    int status = inserting.statement ? row_file_each(load->rows, db->run, insert_chunk, &inserting, err) : -1;
    sqlite3_finalize(inserting.statement);
    return status;
}

const struct database_ops sqlite_ops = {
    .size = sizeof(struct sqlite),
    .dialect = &sqlite_dialect,
    .bytes = BYTES_RAW,
    .connect = session_connect,
    .disconnect = session_disconnect,
    .begin = session_begin,
    .execute = session_execute,
    .describe = session_describe,
    .fetch = session_fetch,
    .load = session_load,
};
