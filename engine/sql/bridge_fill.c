/* Fills the bridge's database. The workers read an input in parallel, and take turns to insert its chunks in order.
 *
 * Which indexes to build is learned while the tables are still empty: all the candidates are created, SQLite explains
 * its plan, and they are dropped again. */
#include <stdlib.h>

#include "engine/base/copier.h"
#include "engine/expr/sqlite_glue.h"
#include "engine/sql/bridge.h"
#include "engine/sql/session.h"
#include "engine/value/date.h"

/* Values bound for one INSERT: starting a statement costs more than a row does. */
#define VALUES_PER_INSERT 256
#define MOST_COVERED 6

struct filling {
    const struct bridge_load *load;
    const struct schema *schema;
    const struct stream *input;
    struct copier carried;
    uint32_t batch;        /* rows that `many` inserts */
    struct turnstile gate; /* guards the rest */
    sqlite3 *db;
    sqlite3_stmt *one, *many;
    struct buffer scratch;
};

/* A table needs a column, so one from which nothing is read has a blob all the same. */
static uint32_t table_width(const struct bridge_load *load)
{
    return load->values + (load->carried || !load->values);
}

static int execute_text(sqlite3 *db, sqlite3_str *text, sqlite3_stmt **prepared, struct error *err)
{
    char *sql = sqlite3_str_finish(text);
    if (!sql)
        return error_no_memory(err);
    int status = prepared ? sqlite3_prepare_v2(db, sql, -1, prepared, nullptr)
                          : sqlite3_exec(db, sql, nullptr, nullptr, nullptr);
    sqlite3_free(sql);
    return status == SQLITE_OK ? 0 : session_error(db, err);
}

static int create_table(sqlite3 *db, uint32_t number, const struct bridge_table *table, const struct bridge_load *load,
                        struct error *err)
{
    static const char *const types[] = {[AFFINITY_NONE] = "",        [AFFINITY_BLOB] = "",
                                        [AFFINITY_TEXT] = " TEXT",   [AFFINITY_NUMERIC] = " NUMERIC",
                                        [AFFINITY_INTEGER] = " INT", [AFFINITY_REAL] = " REAL"};
    sqlite3_str *sql = sqlite3_str_new(db);
    sqlite3_str_appendf(sql, "CREATE TABLE t%u(", number);
    for (uint32_t i = 0; i < load->values; i++) {
        uint32_t column = load->wants[i].column;
        sqlite3_str_appendf(sql, "%sv%u_%u%s", i ? ", " : "", number, column, types[table->columns[column].affinity]);
    }
    if (table_width(load) > load->values)
        sqlite3_str_appendf(sql, "%sr%u", load->values ? ", " : "", number);
    sqlite3_str_appendall(sql, ")");
    return execute_text(db, sql, nullptr, err);
}

static int prepare_insert(const struct filling *filling, uint32_t table, uint32_t rows, sqlite3_stmt **out,
                          struct error *err)
{
    sqlite3_str *sql = sqlite3_str_new(filling->db);
    sqlite3_str_appendf(sql, "INSERT OR FAIL INTO t%u VALUES", table);
    for (uint32_t row = 0; row < rows; row++) {
        sqlite3_str_appendall(sql, row ? ",(?" : "(?");
        for (uint32_t i = 1; i < table_width(filling->load); i++)
            sqlite3_str_appendall(sql, ",?");
        sqlite3_str_appendall(sql, ")");
    }
    return execute_text(filling->db, sql, out, err);
}

static int insert_rows(struct filling *filling, sqlite3_stmt *insert, const struct chunk *chunk, uint32_t first,
                       uint32_t count, struct error *err)
{
    const struct bridge_load *load = filling->load;
    char *scratch = filling->scratch.data;
    int position = 1, status = SQLITE_OK;
    for (uint32_t row = first; row < first + count; row++) {
        for (uint32_t i = 0; i < load->values && status == SQLITE_OK; i++) {
            struct span cell = chunk_cell(chunk, row, filling->input->fields[i]);
            struct sql_value value =
                sql_value_read(cell, &filling->schema->columns[load->wants[i].column].type, scratch);
            if (sql_class_has_bytes(value.class) && value.bytes.data == scratch)
                scratch += value.bytes.size;
            status = glue_bind(insert, position++, &value);
        }
        if (table_width(load) > load->values && status == SQLITE_OK) {
            const char *cells = scratch;
            scratch = copier_put(&filling->carried, chunk, row, scratch);
            status = sqlite3_bind_blob64(insert, position++, cells, (size_t)(scratch - cells), SQLITE_STATIC);
        }
    }
    if (status != SQLITE_OK || sqlite3_step(insert) != SQLITE_DONE)
        return session_error(filling->db, err);
    sqlite3_reset(insert);
    return 0;
}

static int insert_chunk(void *context, unsigned, struct chunk *chunk, struct error *err)
{
    struct filling *filling = context;
    if (chunk_index(chunk, err) < 0 || chunk_turn_enter(&filling->gate, chunk, err) < 0)
        return -1;
    size_t room = chunk->size + (size_t)filling->batch * filling->load->values * DATE_ISO_MAX +
                  copier_bound(&filling->carried, chunk->size, filling->batch);
    if (buffer_reserve(&filling->scratch, &chunk->run->memory, room, err) < 0)
        return -1;
    for (uint32_t row = 0, count; row < chunk->rows; row += count) {
        count = chunk->rows - row < filling->batch ? 1 : filling->batch;
        if (insert_rows(filling, count > 1 ? filling->many : filling->one, chunk, row, count, err) < 0)
            return -1;
    }
    chunk_turn_leave(&filling->gate, chunk);
    return 0;
}

static int fill_table(sqlite3 *db, struct run *run, uint32_t number, const struct plan *plan,
                      const struct bridge_load *load, struct error *err)
{
    struct stream *input = plan_open(plan, run, load->wants, load->values + load->carried, err);
    if (!input)
        return -1;
    struct filling filling = {.load = load, .schema = &plan->schema, .input = input, .db = db};
    filling.batch = MAX(VALUES_PER_INSERT / MAX(table_width(load), 4), 1);
    bool filled = copier_init(&filling.carried, run, input->fields + load->values, load->carried, err) == 0 &&
                  prepare_insert(&filling, number, 1, &filling.one, err) == 0 &&
                  prepare_insert(&filling, number, filling.batch, &filling.many, err) == 0 &&
                  stream_drain(input, insert_chunk, &filling, err) == 0;
    sqlite3_finalize(filling.one);
    sqlite3_finalize(filling.many);
    buffer_release(&filling.scratch);
    stream_close(input);
    return filled ? 0 : -1;
}

/* An index of a narrow table holds all its values, since finding each row in the table costs far more. */
static int create_index(sqlite3 *db, const struct bridge_query *query, const struct bridge_load *loads, uint32_t number,
                        struct error *err)
{
    const struct bridge_index *index = &query->indexes.items[number];
    const struct bridge_load *load = &loads[index->table];
    sqlite3_str *sql = sqlite3_str_new(db);
    sqlite3_str_appendf(sql, "CREATE INDEX i%u ON t%u(%s", number, index->table, index->terms);
    for (uint32_t i = 0; !load->carried && load->values <= MOST_COVERED && i < load->values; i++)
        sqlite3_str_appendf(sql, ", v%u_%u", index->table, load->wants[i].column);
    sqlite3_str_appendall(sql, ")");
    return execute_text(db, sql, nullptr, err);
}

static int choose_indexes(sqlite3 *db, const struct bridge_query *query, const struct bridge_load *loads,
                          const char *sql, bool *used, struct error *err)
{
    for (uint32_t i = 0; i < query->indexes.count; i++)
        create_index(db, query, loads, i, err); /* not every expression can be indexed */
    sqlite3_str *text = sqlite3_str_new(db);
    sqlite3_str_appendf(text, "EXPLAIN QUERY PLAN %s", sql);
    sqlite3_stmt *explain;
    if (execute_text(db, text, &explain, err) < 0)
        return -1;
    while (sqlite3_step(explain) == SQLITE_ROW) {
        const char *step = (const char *)sqlite3_column_text(explain, 3);
        const char *name = step && strncmp(step, "SEARCH", 6) == 0 ? strstr(step, "INDEX i") : nullptr;
        if (name)
            used[strtoul(name + strlen("INDEX i"), nullptr, 10) % query->indexes.count] = true;
    }
    sqlite3_finalize(explain);
    for (uint32_t i = 0; i < query->indexes.count; i++)
        if (session_execute(db, err, "DROP INDEX IF EXISTS i%u", i) < 0)
            return -1;
    return 0;
}

int bridge_fill(sqlite3 *db, struct run *run, const struct bridge_query *query, const struct bridge_load *loads,
                const char *sql, struct error *err)
{
    bool *used = run_array(run, bool, query->indexes.count, err);
    if (!used)
        return -1;
    for (uint32_t i = 0; i < query->tables.count; i++)
        if (create_table(db, i, &query->tables.items[i], &loads[i], err) < 0)
            return -1;
    if (query->indexes.count && choose_indexes(db, query, loads, sql, used, err) < 0)
        return -1;
    for (uint32_t i = 0; i < query->tables.count; i++)
        if (fill_table(db, run, i, query->tables.items[i].plan, &loads[i], err) < 0)
            return -1;
    for (uint32_t i = 0; i < query->indexes.count; i++)
        if (used[i] && create_index(db, query, loads, i, err) < 0)
            return -1;
    return 0;
}
