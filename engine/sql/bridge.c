/* The bridge's plan and stream. One worker at a time steps the statement for a chunk of rows, while the others work
 * on the chunks that they took before. */
#include "engine/sql/bridge.h"

#include "engine/base/options.h"
#include "engine/expr/sqlite_glue.h"
#include "engine/sql/session.h"

/* For the page cache, and as much again for each sort. SQLite sorts linked lists, which is fastest in runs that stay in
 * the processor's cache; only lookups gain from more pages. */
#define SORTING_CACHE_BYTES (2 * MIB)
#define LOOKUP_CACHE_BYTES (64 * MIB)
#define LEAST_CACHE_BYTES (256 * KIB)

struct bridge {
    struct plan plan;
    struct bridge_query query;
};

/* A column of the statement's result that goes into the stream's rows. */
struct piece {
    int position;
    uint32_t cells; /* how many it carries; 0 for a computed value */
    bool tagged;
};

struct bridge_stream {
    struct stream stream;
    struct piece *pieces;
    uint32_t piece_count;
    size_t claimed;
    pthread_mutex_t lock; /* guards the rest */
    sqlite3 *db;
    sqlite3_stmt *statement; /* nullptr once it has ended */
    uint64_t seq;
    struct error failure;
};

static int add_row(const struct bridge_stream *self, struct chunk *chunk, struct error *err)
{
    for (const struct piece *piece = self->pieces; piece < self->pieces + self->piece_count; piece++) {
        struct sql_value value = glue_value(sqlite3_column_value(self->statement, piece->position));
        char *start = chunk_reserve(chunk, sql_value_bound(&value) + piece->cells + 1, err), *end;
        if (!start)
            return -1;
        if (!piece->cells) {
            end = piece->tagged ? sql_value_write(start, &value) : sql_value_print(start, &value);
            *end++ = ',';
        } else if (value.class == SQL_CLASS_NULL) { /* an outer join's missing row */
            end = (char *)memset(start, ',', piece->cells) + piece->cells;
        } else {
            end = mempcpy(start, value.bytes.data, value.bytes.size);
        }
        chunk->size += (size_t)(end - start);
    }
    chunk->text[chunk->size - 1] = '\n';
    chunk->rows++;
    return 0;
}

static void release_database(struct bridge_stream *self)
{
    sqlite3_finalize(self->statement);
    session_close(self->db);
    memory_unclaim(&self->stream.run->memory, self->claimed);
    self->statement = nullptr;
    self->db = nullptr;
    self->claimed = 0;
}

static int fill_chunk(struct bridge_stream *self, struct chunk *chunk, struct error *err)
{
    int status = SQLITE_ROW;
    while (chunk->size < CHUNK_BYTES && (status = sqlite3_step(self->statement)) == SQLITE_ROW)
        if (add_row(self, chunk, err) < 0)
            return -1;
    if (status != SQLITE_ROW && status != SQLITE_DONE)
        return session_error(self->db, err);
    if (session_check(self->db, err) < 0)
        return -1;
    chunk->seq = self->seq++;
    if (status == SQLITE_DONE) {
        release_database(self);
        self->stream.run->open_inputs--;
    }
    return 0;
}

static int bridge_next(struct stream *stream, unsigned worker, struct chunk **out, struct error *err)
{
    struct bridge_stream *self = (struct bridge_stream *)stream;
    int status = 0;
    pthread_mutex_lock(&self->lock);
    if (self->statement && !self->failure.code) {
        *out = chunk_new(stream->run, worker, stream->width, CHUNK_BYTES + KIB, &self->failure);
        status = *out && fill_chunk(self, *out, &self->failure) == 0;
    }
    if (self->failure.code) {
        *err = self->failure;
        status = -1;
    }
    pthread_mutex_unlock(&self->lock);
    return status;
}

static void bridge_close(struct stream *stream)
{
    struct bridge_stream *self = (struct bridge_stream *)stream;
    release_database(self);
    pthread_mutex_destroy(&self->lock);
}

static struct bridge_load *load_values(const struct bridge_query *query, struct run *run, const struct want *wants,
                                       uint32_t count, struct error *err)
{
    enum use use = query->orders_text ? USE_ORDER : USE_VALUE;
    for (uint32_t i = 0; i < count; i++)
        if (wants[i].column < query->computed.count && query->computed.items[wants[i].column].type.kind == TYPE_TEXT)
            use = MAX(use, wants[i].use);
    struct bridge_load *loads = run_array(run, struct bridge_load, query->tables.count, err);
    for (uint32_t i = 0; loads && i < query->tables.count; i++) {
        const struct bridge_table *table = &query->tables.items[i];
        uint32_t width = table->plan->schema.count;
        if (!(loads[i].wants = run_array(run, struct want, width + count, err)))
            return nullptr;
        for (uint32_t column = 0; column < width; column++)
            if (table->columns[column].read)
                loads[i].wants[loads[i].values++] = (struct want){column, use};
    }
    return loads;
}

/* A row is the computed columns that are wanted, and then each table's carried ones, which are added to its load.
 * Gives the text to run, for sqlite3_free. */
static char *lay_out(struct bridge_stream *self, const struct bridge_query *query, const struct want *wants,
                     uint32_t count, struct bridge_load *loads, uint32_t *fields)
{
    uint32_t computed = query->computed.count, width = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (wants[i].column >= computed)
            continue;
        bool tagged = query->computed.items[wants[i].column].type.kind == TYPE_ANY;
        self->pieces[self->piece_count++] = (struct piece){(int)wants[i].column, 0, tagged};
        fields[i] = width++;
    }
    if (!count) /* a row still needs a cell */
        self->pieces[self->piece_count++] = (struct piece){.tagged = true};
    sqlite3_str *sql = sqlite3_str_new(nullptr);
    sqlite3_str_append(sql, query->sql.data, (int)query->carry_at);
    int position = (int)MAX(computed, 1);
    for (uint32_t table = 0; table < query->tables.count; table++) {
        struct bridge_load *load = &loads[table];
        for (uint32_t i = 0; i < count; i++) {
            const struct bridge_carried *from =
                wants[i].column < computed ? nullptr : &query->carried.items[wants[i].column - computed];
            if (!from || from->table != table)
                continue;
            load->wants[load->values + load->carried++] = (struct want){from->column, wants[i].use};
            fields[i] = width++;
        }
        if (load->carried) {
            sqlite3_str_appendf(sql, ", r%u", table);
            self->pieces[self->piece_count++] = (struct piece){position++, load->carried, false};
        }
    }
    sqlite3_str_appendall(sql, query->sql.data + query->carry_at);
    return sqlite3_str_finish(sql);
}

static int open_database(struct bridge_stream *self, const struct bridge *bridge, struct error *err)
{
    struct run *run = self->stream.run;
    size_t shares = 2 + bridge->query.sorts;
    size_t cache = MIN(memory_spare(&run->memory) / 4 / shares,
                       bridge->query.tables.count > 1 ? LOOKUP_CACHE_BYTES : SORTING_CACHE_BYTES);
    if (memory_claim(&run->memory, cache * shares))
        self->claimed = cache * shares;
    cache = MAX(self->claimed / shares, LEAST_CACHE_BYTES);
    if (!(self->db = session_open(bridge->query.rules, run, err)))
        return -1;
    if (bridge_register_functions(self->db, &bridge->query) != SQLITE_OK)
        return error_no_memory(err);
    return session_execute(self->db, err,
                           "PRAGMA journal_mode = OFF; PRAGMA secure_delete = OFF;"
                           "PRAGMA temp_store = FILE; PRAGMA cache_size = -%d; BEGIN",
                           (int)(cache / KIB));
}

static int prepare(struct bridge_stream *self, const struct bridge_query *query, const char *sql, struct error *err)
{
    int status = sqlite3_prepare_v2(self->db, sql, -1, &self->statement, nullptr);
    for (int i = 0; status == SQLITE_OK && i < sqlite3_bind_parameter_count(self->statement); i++)
        status = glue_bind(self->statement, i + 1, &query->params[i]);
    return status == SQLITE_OK ? 0 : session_error(self->db, err);
}

static struct stream *bridge_open(const struct plan *plan, struct run *run, const struct want *wants, uint32_t count,
                                  struct error *err)
{
    const struct bridge *bridge = (const struct bridge *)plan;
    const struct bridge_query *query = &bridge->query;
    struct bridge_stream *self = stream_new(run, sizeof *self, count, err);
    struct bridge_load *loads = self ? load_values(query, run, wants, count, err) : nullptr;
    uint32_t *fields = loads ? run_array(run, uint32_t, count, err) : nullptr;
    if (!fields || !(self->pieces = run_array(run, struct piece, count + 1, err)))
        return nullptr;
    self->stream.next = bridge_next;
    self->stream.close = bridge_close;
    self->stream.fields = fields;
    pthread_mutex_init(&self->lock, nullptr);
    char *sql = lay_out(self, query, wants, count, loads, fields);
    bool ready = (sql || error_no_memory(err) == 0) && open_database(self, bridge, err) == 0 &&
                 bridge_fill(self->db, run, query, loads, sql, err) == 0 && prepare(self, query, sql, err) == 0;
    sqlite3_free(sql);
    if (!ready) {
        bridge_close(&self->stream);
        return nullptr;
    }
    run->open_inputs++; /* any row may yet fail */
    return &self->stream;
}

static void bridge_describe(const struct plan *plan, json_t *entry)
{
    const struct bridge_query *query = &((const struct bridge *)plan)->query;
    json_t *columns = json_object();
    for (uint32_t i = 0; i < query->tables.count; i++) {
        const struct bridge_table *table = &query->tables.items[i];
        for (uint32_t column = 0; column < table->plan->schema.count; column++) {
            char name[32];
            sqlite3_snprintf(sizeof name, name, "v%u_%u", i, column);
            if (table->columns[column].read)
                json_object_set_new(columns, name, json_text(span_of(table->plan->schema.columns[column].name)));
        }
    }
    json_object_set_new(entry, "query", json_text(span_of(query->sql.data)));
    json_object_set_new(entry, "columns", columns);
}

struct plan *bridge_plan(struct arena *arena, const struct bridge_query *query, struct error *err)
{
    static const struct plan_ops ops = {
        .name = "query", .engine = "sqlite", .open = bridge_open, .describe = bridge_describe};
    uint32_t width = query->computed.count + query->carried.count;
    const struct plan **inputs = arena_array(arena, const struct plan *, query->tables.count, err);
    struct column *columns = inputs ? arena_array(arena, struct column, width, err) : nullptr;
    if (!columns)
        return nullptr;
    for (uint32_t i = 0; i < query->tables.count; i++)
        inputs[i] = query->tables.items[i].plan;
    for (uint32_t i = 0; i < query->computed.count; i++)
        columns[i] = query->computed.items[i];
    for (uint32_t i = 0; i < query->carried.count; i++) {
        struct bridge_carried from = query->carried.items[i];
        columns[query->computed.count + i] = inputs[from.table]->schema.columns[from.column];
    }
    struct bridge *bridge = plan_new(arena, sizeof *bridge, &ops, inputs, query->tables.count, err);
    if (!bridge)
        return nullptr;
    bridge->query = *query;
    if (query->rows_hint)
        bridge->plan.rows_hint = query->rows_hint;
    bridge->plan.schema = (struct schema){.columns = columns, .count = width};
    return &bridge->plan;
}
