/* Any other database, through ODBC. A driver is somebody else's code, which may crash, hang or print, so each session
 * runs its own in a child process (odbc_host.c) and only passes messages. To cancel a session is to kill that. */
#include <sys/wait.h>

#include "engine/remote/child.h"
#include "engine/remote/db/database.h"
#include "engine/remote/db/odbc_wire.h"

struct odbc {
    struct database db;
    struct child host;
    struct wire wire;
    bool busy; /* a request has had no final answer */
    struct driver_facts facts;
    struct dialect dialect; /* for a server that has none of its own */
};

static int host_failed(struct odbc *session, struct error *err)
{
    if (err->code != EPIPE)
        return -1;
    int status = child_end(&session->host, false);
    session->wire.fd = -1;
    if (WIFSIGNALED(status))
        return error_set(err, ECONNRESET, "the ODBC driver crashed (%s)", strsignal(WTERMSIG(status)));
    return error_set(err, ECONNRESET, "the ODBC driver ended its process");
}

/* Takes one part of an answer, which is in the wire's body. */
typedef int part_fn(struct odbc *session, uint64_t count, void *context, struct error *err);

struct request {
    enum message_kind kind;
    struct span body;
    uint64_t count; /* becomes the answer's */
    part_fn *take;
    void *context;
};

static int call(struct database *db, struct request *request, struct error *err)
{
    struct odbc *session = (struct odbc *)db;
    struct wire *wire = &session->wire;
    if (pad_check(&db->pad, err) < 0)
        return -1;
    if (session->busy)
        return error_set(err, ECONNRESET, "the session was broken off");
    session->busy = true;
    if (wire_send(wire, request->kind, request->count, request->body.data, request->body.size, err) < 0)
        return host_failed(session, err);
    struct message answer;
    do {
        if (wire_receive(wire, &answer, err) < 0)
            return host_failed(session, err);
        if (answer.kind == ANSWER_PART && request->take &&
            request->take(session, answer.count, request->context, err) < 0)
            return -1;
    } while (answer.kind == ANSWER_PART);
    session->busy = false;
    request->count = answer.count;
    if (answer.kind == ANSWER_DONE)
        return 0;
    memcpy(err, wire->body.data, MIN(wire->body.size, sizeof *err));
    return -1;
}

static int take_facts(struct odbc *session, uint64_t, void *, struct error *)
{
    memcpy(&session->facts, session->wire.body.data, MIN(session->wire.body.size, sizeof session->facts));
    return 0;
}

static const struct dialect *choose_dialect(struct odbc *session)
{
    static const struct {
        const char *server;
        const struct dialect *dialect;
    } known[] = {{"PostgreSQL", &postgres_dialect},
                 {"MySQL", &mysql_dialect},
                 {"MariaDB", &mysql_dialect},
                 {"SQLite", &sqlite_dialect}};
    const struct driver_facts *facts = &session->facts;
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (strcmp(facts->server, known[i].server) == 0)
            return known[i].dialect;

    struct dialect *dialect = &session->dialect;
    *dialect = (struct dialect){.quote = facts->quote[0] == ' ' ? '\0' : facts->quote[0],
                                .most_scale = facts->types[DB_DECIMAL][1].most,
                                .sizes_text = true,
                                .transactional_ddl = facts->transactional_ddl};
    for (enum db_kind kind = 0; kind < DB_KIND_COUNT; kind++) {
        const struct driver_type *plain = &facts->types[kind][0], *sized = &facts->types[kind][1];
        dialect->types[kind] =
            (struct type_name){plain->name[0] ? plain->name : nullptr, sized->name[0] ? sized->name : nullptr,
                               sized->name[0] ? sized->most : plain->most};
    }
    return dialect;
}

/* Not every driver takes braces off, so a value has them only if it must. */
static void add_attribute(struct phrase *string, const char *key, const char *value)
{
    if (strpbrk(value, ";{}= "))
        phrase_add(string, ";%s={%s", key, pad_quote(string->pad, value, '}') + 1);
    else
        phrase_add(string, ";%s=%s", key, value);
}

static const char *connection_string(struct database *db)
{
    const struct connection *connection = db->connection;
    struct phrase string = {.pad = &db->pad};
    size_t length = strlen(connection->url);
    length -= length && connection->url[length - 1] == ';';
    phrase_add(&string, "%s%.*s", strchr(connection->url, '=') ? "" : "DSN=", (int)length, connection->url);
    if (connection->user[0])
        add_attribute(&string, "UID", connection->user);
    if (connection->password_env || connection->password_file)
        add_attribute(&string, "PWD", connection->password);
    return phrase_text(&string);
}

static int session_connect(struct database *db, struct error *err)
{
    static char *const words[] = {"rowfs", ODBC_HOST_COMMAND, nullptr};
    struct odbc *session = (struct odbc *)db;
    struct child_command command = {.program = "/proc/self/exe", .words = words, .directory = db->connection->base_dir};
    if (child_start(&session->host, &command, err) < 0)
        return -1;
    session->wire = (struct wire){.fd = session->host.fd, .run = db->run, .timeout = db->connection->connect_timeout};
    if (call(db, &(struct request){REQUEST_CONNECT, span_of(connection_string(db)), .take = take_facts}, err) < 0)
        return -1;
    session->wire.timeout = db->connection->timeout;
    db->dialect = choose_dialect(session);
    return 0;
}

static void session_disconnect(struct database *db)
{
    struct odbc *session = (struct odbc *)db;
    struct error ignored;
    session->wire.timeout = db->connection->connect_timeout;
    if (session->host.pid)
        call(db, &(struct request){.kind = REQUEST_LEAVE}, &ignored);
    child_end(&session->host, false);
    buffer_release(&session->wire.body);
}

static int session_begin(struct database *db, struct error *err)
{
    if (((struct odbc *)db)->facts.transactions)
        return call(db, &(struct request){.kind = REQUEST_BEGIN, .count = db->writing}, err);
    return db->writing
               ? error_set(err, ENOTSUP, "the driver has no transactions, so a failure could leave half the rows")
               : 0;
}

static int session_commit(struct database *db, struct error *err)
{
    return call(db, &(struct request){.kind = REQUEST_COMMIT}, err);
}

static int session_execute(struct database *db, const char *sql, uint64_t *rows, struct error *err)
{
    struct request request = {.kind = REQUEST_EXECUTE, .body = span_of(sql)};
    int status = call(db, &request, err);
    /* MySQL's drivers count the rows that an UPDATE changed, not those that it matched. */
    *rows = db->dialect->family == DIALECT_MYSQL ? UINT64_MAX : request.count;
    return status;
}

/* `count` is the number of columns in all. */
static int take_column(struct odbc *session, uint64_t count, void *context, struct error *err)
{
    struct db_columns *columns = context;
    const struct driver_column *column = (const struct driver_column *)session->wire.body.data;
    uint32_t place = columns->count;
    if (!columns->items && database_columns_new(&session->db, count, columns, err) < 0)
        return -1;
    columns->items[place] = (struct db_column){pad_printf(&session->db.pad, "%s", column->name), column->type};
    columns->count = place + 1;
    return 0;
}

static int session_describe(struct database *db, const char *sql, struct db_columns *out, struct error *err)
{
    *out = (struct db_columns){};
    return call(db, &(struct request){REQUEST_DESCRIBE, span_of(sql), db->writing, take_column, out}, err);
}

/* With no columns, each value is text. */
static int send_types(struct database *db, const struct db_column *columns, uint32_t count, struct error *err)
{
    struct db_type *types = arena_array(&db->pad.arena, struct db_type, count, err);
    if (!types)
        return -1;
    for (uint32_t i = 0; i < count; i++)
        types[i] = columns ? columns[i].type : db_type_of(DB_TEXT);
    struct request request = {.kind = REQUEST_TYPES, .body = {(char *)types, count * sizeof *types}, .count = count};
    return call(db, &request, err);
}

static int take_rows(struct odbc *session, uint64_t count, void *context, struct error *err)
{
    struct row_sink *sink = context;
    const struct buffer *body = &session->wire.body;
    if (!chunk_reserve(sink->chunk, body->size, err))
        return -1;
    memcpy(sink->chunk->text, body->data, body->size);
    sink->chunk->size = body->size;
    sink->chunk->rows = (uint32_t)count;
    return row_sink_flush(sink, err);
}

static int session_fetch(struct database *db, const char *sql, struct row_sink *sink, struct error *err)
{
    if (send_types(db, sink->columns, sink->chunk->width, err) < 0)
        return -1;
    return call(db, &(struct request){REQUEST_FETCH, span_of(sql), .take = take_rows, .context = sink}, err);
}

struct inserting {
    struct database *db;
    uint64_t *confirmed;
};

static int insert_chunk(void *context, struct chunk *chunk, struct error *err)
{
    const struct inserting *inserting = context;
    struct request request = {.kind = REQUEST_INSERT, .body = {chunk->text, chunk->size}, .count = chunk->rows};
    if (call(inserting->db, &request, err) < 0)
        return -1;
    *inserting->confirmed += request.count;
    return 0;
}

static int session_load(struct database *db, const struct load *load, uint64_t *confirmed, struct error *err)
{
    const char *sql = pad_printf(&db->pad, "INSERT %s", database_insert_target(db, load));
    if (send_types(db, load->columns.items, load->columns.count, err) < 0 ||
        call(db, &(struct request){.kind = REQUEST_PREPARE, .body = span_of(sql)}, err) < 0)
        return -1;
    return row_file_each(load->rows, db->run, insert_chunk, &(struct inserting){db, confirmed}, err);
}

/* ODBC cannot share a snapshot. A server that is known to have them is read by one session, to get one. */
static int session_share(struct database **team, unsigned, const char *, struct error *)
{
    return team[0]->dialect->family == DIALECT_OTHER;
}

const struct database_ops odbc_ops = {
    .size = sizeof(struct odbc),
    .bytes = BYTES_RAW,
    .connect = session_connect,
    .disconnect = session_disconnect,
    .begin = session_begin,
    .commit = session_commit,
    .execute = session_execute,
    .describe = session_describe,
    .fetch = session_fetch,
    .load = session_load,
    .share = session_share,
};
