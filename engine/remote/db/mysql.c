/* MySQL and MariaDB through MariaDB Connector/C. Rows come by its streaming result and go by LOAD DATA LOCAL INFILE,
 * fed from memory. The library's calls block, but it lets us do its waiting, which is where they are cancelled. */
#include <errmsg.h>
#include <mysql.h>
#include <mysqld_error.h>
#include <stdio.h>

#include "engine/remote/db/database.h"
#include "engine/remote/escaped_text.h"
#include "engine/remote/library.h"
#include "engine/remote/wait.h"
#include "engine/value/number.h"

/* clang-format off */
#define MY_FUNCTIONS(X) \
    X(mysql_affected_rows) X(mysql_close) X(mysql_errno) X(mysql_error) X(mysql_fetch_fields) X(mysql_fetch_lengths) \
    X(mysql_fetch_row) X(mysql_free_result) X(mysql_init) X(mysql_num_fields) X(mysql_options) X(mysql_real_connect) \
    X(mysql_real_query) X(mysql_server_init) X(mysql_set_local_infile_handler) X(mysql_stmt_close) \
    X(mysql_stmt_errno) X(mysql_stmt_error) X(mysql_stmt_init) X(mysql_stmt_prepare) X(mysql_stmt_result_metadata) \
    X(mysql_thread_id) X(mysql_use_result) X(mysql_warning_count) X(mariadb_cancel)
static struct { MY_FUNCTIONS(LIBRARY_MEMBER) } my;
static const char *const my_names[] = {MY_FUNCTIONS(LIBRARY_NAME) nullptr};
/* clang-format on */

static void prepare_library()
{
    my.mysql_server_init(0, nullptr, nullptr);
}

static struct library libmariadb = {"libmariadb.so.3", "libmariadb3", my_names, &my, prepare_library, false};

struct mysql {
    struct database db;
    MYSQL *link;
    unsigned long id; /* the server's, once connected */
    bool interrupted; /* by us, for the reason in `why`, so the server may still be at work */
    struct error why;

    const struct row_file *rows; /* those of the load under way, or nullptr */
    uint64_t next_block;
    struct buffer text; /* the block being sent */
    size_t sent;
};

/* The library's wait takes no context, so each call names its session first. */
static thread_local struct mysql *calling;

static MYSQL *enter(struct database *db)
{
    calling = (struct mysql *)db;
    return calling->link;
}

static int await_socket(my_socket fd, my_bool reading, int)
{
    struct mysql *session = calling;
    const struct connection *connection = session->db.connection;
    int seconds = session->id ? connection->timeout : connection->connect_timeout;
    if (!session->interrupted)
        session->interrupted = wait_ready(session->db.run, fd, reading ? POLLIN : POLLOUT, seconds, &session->why) < 0;
    return !session->interrupted;
}

static int report(struct database *db, unsigned number, const char *message, struct error *err)
{
    const struct mysql *session = (struct mysql *)db;
    if (session->interrupted) {
        *err = session->why;
        return -1;
    }
    bool lost = number == CR_SERVER_LOST || number == CR_SERVER_GONE_ERROR;
    return error_set(err, number == ER_NO_SUCH_TABLE ? ENOENT : lost ? ECONNRESET : EIO, "%s", message);
}

static int failed(struct database *db, struct error *err)
{
    return report(db, my.mysql_errno(enter(db)), my.mysql_error(enter(db)), err);
}

/* The server names the file that it wants. The name is ignored: it gets the rows of a pending load, or nothing. */
static int infile_open(void **state, const char *, void *session)
{
    *state = session;
    return ((struct mysql *)session)->rows ? 0 : 1;
}

static int spell_next_block(struct mysql *session, struct error *err)
{
    static const struct escaping tabbed = {'\t', {['\\'] = '\\', ['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r', [0] = '0'}};
    struct run *run = session->db.run;
    struct chunk *chunk = row_file_read(session->rows, run, 0, session->next_block++, err);
    session->text.size = session->sent = 0;
    bool ready = chunk && chunk_index(chunk, err) == 0 &&
                 buffer_reserve(&session->text, &run->memory, ESCAPED_BOUND(chunk->size), err) == 0;
    if (ready) {
        char *to = session->text.data;
        for (uint32_t row = 0; row < chunk->rows; row++)
            to = escaped_row(to, &tabbed, chunk, row, chunk->width);
        session->text.size = (size_t)(to - session->text.data);
    }
    chunk_free(chunk);
    return ready ? 0 : -1;
}

static int infile_read(void *state, char *to, unsigned room)
{
    struct mysql *session = state;
    while (session->sent == session->text.size) {
        if (session->next_block == session->rows->blocks)
            return 0;
        if (spell_next_block(session, &session->why) < 0) {
            session->interrupted = true;
            return -1;
        }
    }
    size_t size = MIN(room, session->text.size - session->sent);
    memcpy(to, session->text.data + session->sent, size);
    session->sent += size;
    return (int)size;
}

static void infile_close(void *)
{
}

static int infile_error(void *, char *message, unsigned room)
{
    snprintf(message, room, "the server asked for a file, and there is none to send");
    return CR_UNKNOWN_ERROR;
}

static void set_options(struct database *db, MYSQL *link)
{
    const struct connection *connection = db->connection;
    unsigned infile = db->writing, seconds = (unsigned)connection->connect_timeout;
    unsigned long packet = GIB;
    my_bool secure = connection->tls != TLS_BY_SCHEME;
    /* Without timeouts of its own, the library would block in place of calling await_socket. */
    my.mysql_options(link, MYSQL_OPT_CONNECT_TIMEOUT, &seconds);
    my.mysql_options(link, MYSQL_OPT_READ_TIMEOUT, &seconds);
    my.mysql_options(link, MYSQL_OPT_WRITE_TIMEOUT, &seconds);
    my.mysql_options(link, MARIADB_OPT_IO_WAIT, (void *)await_socket);
    my.mysql_options(link, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    my.mysql_options(link, MYSQL_OPT_MAX_ALLOWED_PACKET, &packet);
    my.mysql_options(link, MYSQL_OPT_LOCAL_INFILE, &infile);
    my.mysql_set_local_infile_handler(link, infile_open, infile_read, infile_close, infile_error, db);
    my.mysql_options(link, MYSQL_OPT_SSL_ENFORCE, &secure);
    my.mysql_options(link, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &secure);
    if (secure && connection->ca_file)
        my.mysql_options(link, MYSQL_OPT_SSL_CA, connection->ca_file);
    if (connection->port && !connection->socket) /* or "localhost" would mean the default socket */
        my.mysql_options(link, MYSQL_OPT_PROTOCOL, &(unsigned){MYSQL_PROTOCOL_TCP});
}

static int session_connect(struct database *db, struct error *err)
{
    struct mysql *session = (struct mysql *)db;
    const struct connection *connection = db->connection;
    const char *host = connection->host[0] && !connection->socket ? connection->host : "localhost";
    const char *name = connection->path + (connection->path[0] == '/');
    if (library_load(&libmariadb, err) < 0)
        return -1;
    if (!(session->link = my.mysql_init(nullptr)))
        return error_no_memory(err);
    set_options(db, session->link);
    if (!my.mysql_real_connect(enter(db), host, connection->user, connection->password, name[0] ? name : nullptr,
                               (unsigned)connection->port, connection->socket, CLIENT_FOUND_ROWS))
        return failed(db, err);
    session->id = my.mysql_thread_id(session->link);
    return 0;
}

/* A statement goes on after its client has left, so one that we broke off is ended from another session. */
static void session_disconnect(struct database *db)
{
    static thread_local bool ending;
    struct mysql *session = (struct mysql *)db;
    if (session->link)
        my.mysql_close(enter(db));
    buffer_release(&session->text);
    if (session->interrupted && session->id && !ending) {
        ending = true;
        database_tidy(db->connection, db->run, pad_printf(&db->pad, "KILL %lu", session->id));
        ending = false;
    }
}

static int session_execute(struct database *db, const char *sql, uint64_t *rows, struct error *err)
{
    if (my.mysql_real_query(enter(db), sql, strlen(sql)) != 0)
        return failed(db, err);
    *rows = my.mysql_affected_rows(enter(db));
    return 0;
}

static int session_begin(struct database *db, struct error *err)
{
    return session_execute(db, "SET autocommit = 0", &(uint64_t){}, err);
}

static struct db_type string_type(const MYSQL_FIELD *field)
{
    enum { BINARY_CHARSET = 63, UTF8_WIDTH = 4 };
    if (field->charsetnr == BINARY_CHARSET)
        return db_type_of(field->type == MYSQL_TYPE_NULL ? DB_TEXT : DB_BINARY);
    struct db_type type = db_type_of(DB_TEXT);
    if (!(field->flags & (BLOB_FLAG | ENUM_FLAG | SET_FLAG)) && field->length < UTF8_WIDTH * UINT16_MAX) {
        type.length = (int32_t)(field->length / UTF8_WIDTH);
        type.loss = field->type == MYSQL_TYPE_STRING ? DB_TRIMS : DB_EXACT;
    }
    return type;
}

static struct db_type type_of(const MYSQL_FIELD *field)
{
    enum { FLOATING = 31 }; /* in place of a number of decimals */
    int32_t scale = field->decimals < FLOATING ? (int32_t)field->decimals : DB_UNLIMITED;
    bool is_signed = !(field->flags & UNSIGNED_FLAG);
    switch (field->type) {
    case MYSQL_TYPE_LONGLONG:
        return is_signed ? db_type_of(DB_INTEGER) : (struct db_type){DB_DECIMAL, DB_UNSIGNED_DIGITS, 0, DB_EXACT};
    case MYSQL_TYPE_TINY:
    case MYSQL_TYPE_SHORT:
    case MYSQL_TYPE_INT24:
    case MYSQL_TYPE_LONG:
    case MYSQL_TYPE_YEAR:
        return db_type_of(DB_INTEGER);
    case MYSQL_TYPE_NEWDECIMAL: /* its length counts the sign and the point */
        return (struct db_type){DB_DECIMAL, (int32_t)field->length - is_signed - (field->decimals > 0),
                                (int32_t)field->decimals, DB_EXACT};
    case MYSQL_TYPE_FLOAT:
    case MYSQL_TYPE_DOUBLE:
        return (struct db_type){field->type == MYSQL_TYPE_FLOAT ? DB_REAL : DB_DOUBLE, DB_UNLIMITED, scale, DB_EXACT};
    case MYSQL_TYPE_DATE:
        return db_type_of(DB_DATE);
    case MYSQL_TYPE_DATETIME:
    case MYSQL_TYPE_TIMESTAMP:
    case MYSQL_TYPE_TIME:
        return (struct db_type){field->type == MYSQL_TYPE_TIME ? DB_TIME : DB_INSTANT, DB_UNLIMITED, scale, DB_EXACT};
    case MYSQL_TYPE_BIT:
        return db_type_of(DB_BITS);
    case MYSQL_TYPE_JSON:
        return db_type_of(DB_JSON);
    default:
        return string_type(field);
    }
}

static int session_describe(struct database *db, const char *sql, struct db_columns *out, struct error *err)
{
    MYSQL_STMT *statement = my.mysql_stmt_init(enter(db));
    if (!statement)
        return failed(db, err);
    MYSQL_RES *result = nullptr;
    int status = 0;
    if (my.mysql_stmt_prepare(statement, sql, strlen(sql)) != 0)
        status = report(db, my.mysql_stmt_errno(statement), my.mysql_stmt_error(statement), err);
    else
        result = my.mysql_stmt_result_metadata(statement);
    if (status == 0)
        status = database_columns_new(db, result ? my.mysql_num_fields(result) : 0, out, err);
    for (uint32_t i = 0; status == 0 && i < out->count; i++) {
        const MYSQL_FIELD *field = &my.mysql_fetch_fields(result)[i];
        out->items[i] = (struct db_column){pad_printf(&db->pad, "%s", field->name), type_of(field)};
    }
    my.mysql_free_result(result);
    my.mysql_stmt_close(statement);
    return status;
}

/* A FLOAT that was selected as a double, to get all of it, goes back to the fewest digits that mean the same float. */
static struct span narrowed(struct span value, char *numeral)
{
    struct number number;
    if (!value.data || !number_read(value, '.', &number))
        return value;
    return (struct span){numeral, (size_t)(float_print(numeral, (float)number_to_double(&number)) - numeral)};
}

static struct span bits_as_number(struct span value, char *numeral)
{
    unsigned long long number = 0;
    for (size_t i = 0; i < value.size; i++)
        number = number << 8 | (uint8_t)value.data[i];
    return value.data ? (struct span){numeral, (size_t)snprintf(numeral, REAL_TEXT_MAX, "%llu", number)} : value;
}

static int receive_rows(struct database *db, MYSQL_RES *result, struct row_sink *sink, struct error *err)
{
    uint32_t width = sink->chunk->width;
    struct span *values = arena_array(&db->pad.arena, struct span, width, err);
    char *numerals = arena_alloc(&db->pad.arena, width * REAL_TEXT_MAX, err);
    if (!values || !numerals || row_sink_expect(sink, my.mysql_num_fields(result), err) < 0)
        return -1;
    const MYSQL_FIELD *fields = my.mysql_fetch_fields(result);
    for (MYSQL_ROW row; (row = my.mysql_fetch_row(result));) {
        const unsigned long *lengths = my.mysql_fetch_lengths(result);
        for (uint32_t i = 0; i < width; i++) {
            values[i] = (struct span){row[i], lengths[i]};
            if (fields[i].type == MYSQL_TYPE_DOUBLE && sink->columns && sink->columns[i].type.kind == DB_REAL)
                values[i] = narrowed(values[i], numerals + i * REAL_TEXT_MAX);
            else if (fields[i].type == MYSQL_TYPE_BIT && sink->columns)
                values[i] = bits_as_number(values[i], numerals + i * REAL_TEXT_MAX);
        }
        if (chunk_add_row(sink->chunk, values, err) < 0 || row_sink_advance(sink, err) < 0)
            return -1;
    }
    return my.mysql_errno(enter(db)) ? failed(db, err) : 0;
}

static int session_fetch(struct database *db, const char *sql, struct row_sink *sink, struct error *err)
{
    MYSQL_RES *result =
        my.mysql_real_query(enter(db), sql, strlen(sql)) == 0 ? my.mysql_use_result(enter(db)) : nullptr;
    if (!result)
        return my.mysql_errno(enter(db)) ? failed(db, err) : row_sink_expect(sink, 0, err);
    int status = receive_rows(db, result, sink, err);
    if (status < 0)
        my.mariadb_cancel(enter(db)); /* or freeing the result would read it to its end */
    my.mysql_free_result(result);
    return status;
}

/* Bytes travel as hex digits, since the file is read as UTF-8. */
static const char *load_statement(struct database *db, const struct load *load)
{
    struct phrase fields = {.pad = &db->pad}, assignments = {.pad = &db->pad};
    for (uint32_t i = 0; i < load->columns.count; i++) {
        const char *name = dialect_name(db->dialect, &db->pad, load->columns.items[i].name);
        enum db_kind kind = load->columns.items[i].type.kind;
        if (kind == DB_BINARY || kind == DB_BITS) {
            phrase_item(&fields, ", ", "@field%u", i);
            phrase_item(&assignments, ", ",
                        kind == DB_BITS ? "%s = CAST(@field%u AS UNSIGNED)" : "%s = UNHEX(@field%u)", name, i);
        } else {
            phrase_item(&fields, ", ", "%s", name);
        }
    }
    return pad_printf(&db->pad,
                      "LOAD DATA LOCAL INFILE 'rowfs' INTO TABLE %s CHARACTER SET utf8mb4 FIELDS TERMINATED BY '\\t' "
                      "ESCAPED BY '\\\\' LINES TERMINATED BY '\\n' (%s)%s%s",
                      load->table, phrase_text(&fields), assignments.size ? " SET " : "", phrase_text(&assignments));
}

/* With LOCAL the server skips rows and adjusts values, and only warns. */
static int session_load(struct database *db, const struct load *load, uint64_t *confirmed, struct error *err)
{
    struct mysql *session = (struct mysql *)db;
    const char *sql = load_statement(db, load);
    session->rows = load->rows;
    session->next_block = 0;
    int status = pad_check(&db->pad, err) < 0 ? -1 : session_execute(db, sql, confirmed, err);
    session->rows = nullptr;
    if (status < 0 || session->interrupted)
        return status < 0 ? -1 : failed(db, err);
    if (my.mysql_warning_count(enter(db)) == 0)
        return 0;
    struct answer warning;
    if (database_ask(db, "SHOW WARNINGS LIMIT 1", 3, &warning, err) < 0)
        return -1;
    return error_set(err, ERANGE, "the server would change or skip a value: %s",
                     warning.values[2] ? warning.values[2] : "it gave no reason");
}

/* A snapshot cannot be handed on, but sessions that start theirs while the table is locked see the same rows.
 * Without the right to lock it, or with a writer in the way, the first session reads alone. */
static int session_share(struct database **team, unsigned count, const char *table, struct error *err)
{
    if (!table)
        return 0;
    struct database *holder = database_open(team[0]->connection, team[0]->run, false, err);
    if (!holder)
        return -1;
    int status =
        database_execute(holder, "SET lock_wait_timeout = 1, innodb_lock_wait_timeout = 1", nullptr, err) == 0 &&
        database_execute(holder, pad_printf(&holder->pad, "LOCK TABLES %s READ", table), nullptr, err) == 0;
    for (unsigned i = 0; status > 0 && i < count; i++)
        if (database_execute(team[i], "START TRANSACTION WITH CONSISTENT SNAPSHOT", nullptr, err) < 0)
            status = -1;
    database_close(holder);
    return status;
}

const struct database_ops mysql_ops = {
    .size = sizeof(struct mysql),
    .dialect = &mysql_dialect,
    .bytes = BYTES_HEX,
    .connect = session_connect,
    .disconnect = session_disconnect,
    .begin = session_begin,
    .execute = session_execute,
    .describe = session_describe,
    .fetch = session_fetch,
    .load = session_load,
    .share = session_share,
};
