/* PostgreSQL through libpq. Rows travel by COPY in CSV, which but for booleans and bytes is chunk form already.
 * The connection never blocks, so that every wait is ours to time out or cancel. */
#include <libpq-fe.h>
#include <stdlib.h>

#include "engine/remote/db/database.h"
#include "engine/remote/library.h"
#include "engine/remote/wait.h"

/* clang-format off */
#define PQ_FUNCTIONS(X) \
    X(PQclear) X(PQcmdTuples) X(PQconnectPoll) X(PQconnectStartParams) X(PQconsumeInput) X(PQerrorMessage) \
    X(PQfinish) X(PQflush) X(PQfmod) X(PQfname) X(PQfreemem) X(PQftype) X(PQgetCopyData) X(PQgetResult) X(PQisBusy) \
    X(PQnfields) X(PQputCopyData) X(PQputCopyEnd) X(PQresultErrorField) X(PQresultStatus) X(PQsendDescribePrepared) \
    X(PQsendPrepare) X(PQsendQueryParams) X(PQsetNoticeProcessor) X(PQsetnonblocking) X(PQsocket) X(PQstatus)
static struct { PQ_FUNCTIONS(LIBRARY_MEMBER) } pq;
static const char *const pq_names[] = {PQ_FUNCTIONS(LIBRARY_NAME) nullptr};
/* clang-format on */
static struct library libpq = {.soname = "libpq.so.5", .package = "libpq5", .names = pq_names, .functions = &pq};

struct postgres {
    struct database db;
    PGconn *link;
};

static PGconn *link_of(struct database *db)
{
    return ((struct postgres *)db)->link;
}

static int link_failed(struct database *db, struct error *err)
{
    return error_set(err, ECONNRESET, "%s", pq.PQerrorMessage(link_of(db)));
}

static int result_failed(struct database *db, const PGresult *result, struct error *err)
{
    const char *state = pq.PQresultErrorField(result, PG_DIAG_SQLSTATE);
    if (!state)
        return link_failed(db, err);
    const char *detail = pq.PQresultErrorField(result, PG_DIAG_MESSAGE_DETAIL);
    const char *context = pq.PQresultErrorField(result, PG_DIAG_CONTEXT);
    const char *hint = pq.PQresultErrorField(result, PG_DIAG_MESSAGE_HINT);
    int code = strcmp(state, "42P01") == 0 ? ENOENT : strncmp(state, "57P", 3) == 0 ? ECONNRESET : EIO;
    error_set(err, code, "%s%s%s%s%s", pq.PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY), detail ? "; " : "",
              detail ? detail : "", context ? "; " : "", context ? context : "");
    return hint ? error_hint(err, "%s", hint) : -1;
}

static int await_link(struct database *db, short events, struct error *err)
{
    if (wait_ready(db->run, pq.PQsocket(link_of(db)), events, db->connection->timeout, err) < 0)
        return -1;
    return pq.PQconsumeInput(link_of(db)) ? 0 : link_failed(db, err);
}

/* Sends what a call has queued, given what the call returned. */
static int send_queued(struct database *db, int queued, struct error *err)
{
    int pending = queued > 0 ? 1 : -1;
    while (pending > 0 && (pending = pq.PQflush(link_of(db))) > 0)
        if (await_link(db, POLLIN | POLLOUT, err) < 0)
            return -1;
    return pending < 0 ? link_failed(db, err) : 0;
}

static int next_result(struct database *db, PGresult **out, struct error *err)
{
    while (pq.PQisBusy(link_of(db)))
        if (await_link(db, POLLIN, err) < 0)
            return -1;
    *out = pq.PQgetResult(link_of(db));
    return 0;
}

/* The outcome of the command under way, for the caller to clear: its end, or the start of its COPY. */
static PGresult *outcome(struct database *db, struct error *err)
{
    PGresult *result = nullptr, *end = nullptr;
    if (next_result(db, &result, err) < 0)
        return nullptr;
    ExecStatusType status = pq.PQresultStatus(result);
    if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT)
        return result;
    bool ready = next_result(db, &end, err) == 0;
    pq.PQclear(end);
    if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK)
        result_failed(db, result, err);
    else if (ready)
        return result;
    pq.PQclear(result);
    return nullptr;
}

/* The extended protocol takes one statement only. */
static PGresult *submit(struct database *db, const char *sql, struct error *err)
{
    if (pad_check(&db->pad, err) < 0 ||
        send_queued(db, pq.PQsendQueryParams(link_of(db), sql, 0, nullptr, nullptr, nullptr, nullptr, 0), err) < 0)
        return nullptr;
    return outcome(db, err);
}

static int count_rows(PGresult *result, uint64_t *rows)
{
    if (!result)
        return -1;
    if (rows)
        *rows = strtoull(pq.PQcmdTuples(result), nullptr, 10);
    pq.PQclear(result);
    return 0;
}

static int postgres_execute(struct database *db, const char *sql, uint64_t *rows, struct error *err)
{
    return count_rows(submit(db, sql, err), rows);
}

static void ignore_notice(void *, const char *)
{
}

static int postgres_connect(struct database *db, struct error *err)
{
    const struct connection *connection = db->connection;
    const char *const keys[] = {"dbname", "user", "password", "client_encoding", "fallback_application_name", nullptr};
    const char *const values[] = {connection->url, connection->user, connection->password, "UTF8", "rowfs", nullptr};
    if (library_load(&libpq, err) < 0)
        return -1;
    PGconn *link = ((struct postgres *)db)->link = pq.PQconnectStartParams(keys, values, true);
    if (!link)
        return error_no_memory(err);
    pq.PQsetNoticeProcessor(link, ignore_notice, nullptr);
    for (PostgresPollingStatusType state = PGRES_POLLING_WRITING; state != PGRES_POLLING_OK;
         state = pq.PQconnectPoll(link)) {
        if (state == PGRES_POLLING_FAILED || pq.PQstatus(link) == CONNECTION_BAD)
            return link_failed(db, err);
        short events = state == PGRES_POLLING_READING ? POLLIN : POLLOUT;
        if (wait_ready(db->run, pq.PQsocket(link), events, connection->connect_timeout, err) < 0)
            return -1;
    }
    return pq.PQsetnonblocking(link, true) == 0 ? 0 : link_failed(db, err);
}

static void postgres_disconnect(struct database *db)
{
    if (link_of(db))
        pq.PQfinish(link_of(db));
}

static int postgres_begin(struct database *db, struct error *err)
{
    return postgres_execute(db, "BEGIN", nullptr, err);
}

/* The numbers are the fixed OIDs of pg_type. A modifier of lengths counts a header of four bytes. */
static struct db_type type_of(Oid oid, int modifier, bool writing)
{
    static const struct {
        Oid oid;
        enum db_kind kind;
    } kinds[] = {{16, DB_BOOLEAN}, {17, DB_BINARY},      {20, DB_INTEGER}, {21, DB_INTEGER},    {23, DB_INTEGER},
                 {26, DB_INTEGER}, {114, DB_JSON},       {700, DB_REAL},   {701, DB_DOUBLE},    {1082, DB_DATE},
                 {1083, DB_TIME},  {1114, DB_TIMESTAMP}, {1184, DB_ZONED}, {1186, DB_INTERVAL}, {1700, DB_DECIMAL},
                 {2950, DB_UUID},  {3802, DB_JSONB}};
    enum { ONE_BYTE = 18, NAME = 19, MONEY = 790, CHAR = 1042, VARCHAR = 1043, HEADER = 4 };
    struct db_type type = db_type_of(DB_TEXT);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (kinds[i].oid == oid)
            type.kind = kinds[i].kind;
    if (type.kind == DB_TIME || type.kind == DB_TIMESTAMP || type.kind == DB_ZONED)
        type.scale = modifier < 0 ? 6 : modifier;
    if (type.kind == DB_INTERVAL) /* the high half says which fields it has */
        type.scale = MIN(modifier & 0xffff, 6);
    if (type.kind == DB_DECIMAL && modifier >= HEADER) {
        type.length = (modifier - HEADER) >> 16;
        type.scale = (((modifier - HEADER) & 0x7ff) ^ 0x400) - 0x400; /* eleven bits, with a sign */
    }
    if ((oid == CHAR || oid == VARCHAR) && modifier >= HEADER)
        type.length = modifier - HEADER;
    if (writing && (oid == ONE_BYTE || oid == NAME))
        type.length = oid == NAME ? 63 : 1;
    if (writing && oid == MONEY)
        type = (struct db_type){DB_DECIMAL, DB_UNLIMITED, 2, DB_EXACT};
    return type;
}

/* The decimals that a column keeps of each number in a value that travels as text: an array, or a time
 * with its zone. */
static int32_t inner_scale(Oid oid, int modifier)
{
    static const struct {
        Oid outer, inner;
    } holders[] = {{1115, 1114}, {1183, 1083}, {1185, 1184}, {1187, 1186}, {1231, 1700}, {1270, 1083}, {1266, 1083}};
    for (size_t i = 0; i < COUNT_OF(holders); i++)
        if (holders[i].outer == oid)
            return type_of(holders[i].inner, modifier, true).scale;
    return DB_UNLIMITED;
}

static int postgres_describe(struct database *db, const char *sql, struct db_columns *out, struct error *err)
{
    if (send_queued(db, pq.PQsendPrepare(link_of(db), "", sql, 0, nullptr), err) < 0 ||
        count_rows(outcome(db, err), nullptr) < 0 ||
        send_queued(db, pq.PQsendDescribePrepared(link_of(db), ""), err) < 0)
        return -1;
    PGresult *result = outcome(db, err);
    int status = result ? database_columns_new(db, (size_t)pq.PQnfields(result), out, err) : -1;
    for (int i = 0; status == 0 && i < (int)out->count; i++) {
        out->items[i].name = pad_printf(&db->pad, "%s", pq.PQfname(result, i));
        out->items[i].type = type_of(pq.PQftype(result, i), pq.PQfmod(result, i), db->writing);
        if (db->writing && out->items[i].type.kind == DB_TEXT)
            out->items[i].type.scale = inner_scale(pq.PQftype(result, i), pq.PQfmod(result, i));
    }
    pq.PQclear(result);
    return status;
}

/* Copies a row, turning t and f into words and \x digits into bytes. It may overwrite the row. */
static char *respell_row(char *to, char *row, const struct row_sink *sink)
{
    for (uint32_t i = 0; i < sink->chunk->width; i++) {
        struct span cell = cell_at(row);
        enum db_kind kind = cell.size && sink->columns ? sink->columns[i].type.kind : DB_TEXT;
        if (kind == DB_BOOLEAN) {
            to = stpcpy(to, *row == 't' ? "true" : "false");
        } else if (kind == DB_BINARY && cell.size >= 2) {
            const char *end = hex_decode(row, (struct span){row + 2, cell.size - 2});
            to = cell_encode(to, (struct span){row, (size_t)(end - row)});
        } else if (span_equal(cell, span_of("\"\\.\""))) { /* quoted only so that it does not end the data */
            to = stpcpy(to, "\\.");
        } else {
            to = mempcpy(to, row, cell.size);
        }
        *to++ = row[cell.size];
        row += cell.size + 1;
    }
    return to;
}

static int receive_rows(struct database *db, struct row_sink *sink, struct error *err)
{
    struct chunk *chunk = sink->chunk;
    bool respell = chunk->width == 1;
    for (uint32_t i = 0; sink->columns && i < chunk->width; i++)
        respell |= sink->columns[i].type.kind == DB_BOOLEAN || sink->columns[i].type.kind == DB_BINARY;
    for (;;) {
        char *row;
        int size = pq.PQgetCopyData(link_of(db), &row, true);
        if (size < 0)
            return size == -1 ? 0 : link_failed(db, err);
        if (size == 0) {
            if (await_link(db, POLLIN, err) < 0)
                return -1;
            continue;
        }
        char *to = chunk_reserve(chunk, (size_t)size + strlen("alse") * chunk->width, err);
        if (to) {
            to = respell ? respell_row(to, row, sink) : mempcpy(to, row, (size_t)size);
            chunk->size = (size_t)(to - chunk->text);
            chunk->rows++;
        }
        pq.PQfreemem(row);
        if (!to || row_sink_advance(sink, err) < 0)
            return -1;
    }
}

static int postgres_fetch(struct database *db, const char *sql, struct row_sink *sink, struct error *err)
{
    PGresult *start = submit(db, pad_printf(&db->pad, "COPY (%s\n) TO STDOUT (FORMAT csv)", sql), err);
    int status = start ? row_sink_expect(sink, (size_t)pq.PQnfields(start), err) : -1;
    pq.PQclear(start);
    return status < 0 || receive_rows(db, sink, err) < 0 ? -1 : count_rows(outcome(db, err), nullptr);
}

static int send_text(struct database *db, const char *text, size_t size, struct error *err)
{
    return send_queued(db, pq.PQputCopyData(link_of(db), text, (int)size), err);
}

static int send_chunk(void *context, struct chunk *chunk, struct error *err)
{
    const char *from = chunk->text, *end = from + chunk->size;
    for (const char *at = from; chunk->width == 1 && at < end;) {
        struct span cell = cell_at(at);
        if (span_equal(cell, span_of("\\."))) { /* bare and alone on a line, it would end the data */
            if (send_text(context, from, (size_t)(at - from), err) < 0 || send_text(context, "\"\\.\"", 4, err) < 0)
                return -1;
            from = at + cell.size;
        }
        at += cell.size + 1;
    }
    return send_text(context, from, (size_t)(end - from), err);
}

static int postgres_load(struct database *db, const struct load *load, uint64_t *confirmed, struct error *err)
{
    const char *names = database_names(db, &load->columns);
    const char *sql = pad_printf(&db->pad, "COPY %s (%s) FROM STDIN (FORMAT csv)", load->table, names);
    if (postgres_execute(db, sql, nullptr, err) < 0 || row_file_each(load->rows, db->run, send_chunk, db, err) < 0 ||
        send_queued(db, pq.PQputCopyEnd(link_of(db), nullptr), err) < 0)
        return -1;
    return count_rows(outcome(db, err), confirmed);
}

static int postgres_share(struct database **team, unsigned count, const char *, struct error *err)
{
    struct answer snapshot;
    if (database_ask(team[0], "SELECT pg_export_snapshot()", 1, &snapshot, err) < 0)
        return -1;
    for (unsigned i = 0; i < count && snapshot.values[0]; i++) {
        struct pad *pad = &team[i]->pad;
        const char *adopt = pad_printf(pad, "SET TRANSACTION SNAPSHOT %s", pad_quote(pad, snapshot.values[0], '\''));
        /* A scan that the server divides further would give its rows in no fixed order. */
        if ((i > 0 && database_execute(team[i], adopt, nullptr, err) < 0) ||
            database_execute(team[i], "SET LOCAL max_parallel_workers_per_gather = 0", nullptr, err) < 0)
            return -1;
    }
    return snapshot.values[0] != nullptr;
}

const struct database_ops postgres_ops = {
    .size = sizeof(struct postgres),
    .dialect = &postgres_dialect,
    .bytes = BYTES_BACKSLASH_HEX,
    .connect = postgres_connect,
    .disconnect = postgres_disconnect,
    .begin = postgres_begin,
    .execute = postgres_execute,
    .describe = postgres_describe,
    .fetch = postgres_fetch,
    .load = postgres_load,
    .share = postgres_share,
};
