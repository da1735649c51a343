/* Exports to Oracle as an external table: a CSV file goes to the server's directory over another connection, a table is
 * made over it through ODBC, and its rows are counted. Oracle's DDL cannot be rolled back, so what a failure leaves
 * is dropped, and a table is replaced only once the new file has been read in full through a trial table. */
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/base/file.h"
#include "engine/remote/export/file.h"
#include "engine/remote/export/oracle_ddl.h"

struct oracle {
    struct export *export;
    struct external_table table;
    struct staged *staged;
    struct database *db;
    struct transport *transport;
    struct extent csv;
    struct buffer text;
    const char *table_litter, *file_litter; /* to remove at the end, or nullptr */
};

static int check_oracle(struct export *export, struct error *err)
{
    if (!export->via || export->via->kind != CONNECTION_FILES)
        return error_set(err, EINVAL, "'via' must name the ftp, ftps, sftp or file connection that carries the file");
    if (export->mode == MODE_APPEND)
        return error_set(err, EINVAL, "an external table takes the modes 'create' and 'replace'");
    return external_table_parse(&(struct external_table){}, export, err);
}

/* Text is quoted, so that no blank is trimmed. So is a lone null, which would be an empty line. */
static int write_rows(void *context, struct chunk *chunk, struct error *err)
{
    struct oracle *oracle = context;
    size_t bound = chunk->size + 2 * (size_t)chunk->rows * chunk->width;
    if (chunk_index(chunk, err) < 0 || buffer_reserve(&oracle->text, &chunk->run->memory, bound, err) < 0)
        return -1;
    char *to = oracle->text.data;
    for (uint32_t row = 0; row < chunk->rows; row++) {
        for (uint32_t i = 0; i < chunk->width; i++) {
            struct span cell = chunk_cell(chunk, row, i);
            bool is_text = db_kind_family(oracle->staged->columns.items[i].type.kind) == TYPE_TEXT;
            size_t quotes = cell.size ? is_text && !cell_is_quoted(cell) : chunk->width == 1;
            to = mempcpy(copy_over(mempcpy(to, "\"", quotes), cell.data, cell.size), "\"", quotes);
            *to++ = ',';
        }
        to[-1] = '\n';
    }
    size_t size = (size_t)(to - oracle->text.data);
    oracle->csv.end += size;
    return file_write(oracle->csv.fd, oracle->text.data, size, "the file for Oracle", err);
}

static int execute(struct oracle *oracle, const char *sql, struct error *err)
{
    return pad_check(oracle->export->pad, err) < 0 ? -1 : database_execute(oracle->db, sql, nullptr, err);
}

static int drop_table(struct oracle *oracle, const char *name, struct error *err)
{
    return execute(oracle, pad_printf(oracle->export->pad, "DROP TABLE %s", name), err);
}

/* The table is left as litter, for the caller to keep or drop. */
static int create_and_count(struct oracle *oracle, const struct external_table *table, struct error *err)
{
    const char *ddl = external_table_ddl(table, oracle->export, oracle->staged, err);
    int status = ddl ? execute(oracle, ddl, err) : -1;
    if (status == 0 || err->code == ECONNRESET || err->code == ETIMEDOUT || err->code == ECANCELED)
        oracle->table_litter = table->name; /* without a reply, it may have been made */
    struct answer count;
    if (status < 0 || database_ask(oracle->db, pad_printf(&oracle->db->pad, "SELECT COUNT(*) FROM %s", table->name), 1,
                                   &count, err) < 0)
        return -1;
    uint64_t found = count.values[0] ? strtoull(count.values[0], nullptr, 10) : 0, sent = oracle->staged->rows.rows;
    if (found == sent)
        return 0;
    error_set(err, EIO, "Oracle reads %" PRIu64 " rows where %" PRIu64 " were sent", found, sent);
    return error_hint(err, "its log and bad files in the directory say why");
}

/* Leaves the new file under the table's path, and no table. */
static int clear_the_way(struct oracle *oracle, struct error *err)
{
    struct external_table trial = oracle->table;
    trial.name = pad_unique(oracle->export->pad, "ROWFS_");
    trial.path = transport_scratch_name(oracle->transport, oracle->table.path);
    if (deliver_file(oracle->transport, trial.path, oracle->csv, true, err) < 0)
        return -1;
    oracle->file_litter = trial.path;
    if (create_and_count(oracle, &trial, err) < 0 || drop_table(oracle, trial.name, err) < 0)
        return -1;
    oracle->table_litter = nullptr;
    if (drop_table(oracle, oracle->table.name, err) < 0)
        return -1;
    return transport_rename(oracle->transport, trial.path, oracle->table.path, true, err);
}

static int deliver(struct oracle *oracle, struct error *err)
{
    struct export *export = oracle->export;
    const struct external_table *table = &oracle->table;
    struct db_columns existing;
    if (database_table(oracle->db, table->name, &existing, err) < 0)
        return -1;
    if (existing.count && export->mode == MODE_CREATE)
        return export_refuse_existing("table", table->name, err);
    if (stage_rows(oracle->staged, export->plan, export->run, &oracle_dialect, &oracle_notation, err) < 0 ||
        (oracle->csv.fd = file_open_temporary(export->run->control->spill_dir, err)) < 0 ||
        row_file_each(&oracle->staged->rows, export->run, write_rows, oracle, err) < 0)
        return -1;
    if (existing.count
            ? clear_the_way(oracle, err) < 0
            : deliver_file(oracle->transport, table->path, oracle->csv, export->mode == MODE_REPLACE, err) < 0)
        return -1;
    oracle->file_litter = table->path;
    if (create_and_count(oracle, table, err) < 0)
        return -1;
    oracle->table_litter = oracle->file_litter = nullptr;
    export->rows = oracle->staged->rows.rows;
    export->bytes = oracle->csv.end;
    return 0;
}

static int send_oracle(struct export *export, struct error *err)
{
    struct oracle oracle = {.export = export, .csv.fd = -1};
    bool ready = external_table_parse(&oracle.table, export, err) == 0 &&
                 (oracle.staged = staged_new(export->arena, &export->plan->schema, err)) &&
                 (oracle.db = database_open(export->connection, export->run, true, err)) &&
                 (oracle.transport = transport_open(export->via, export->run, err));
    int status = ready ? deliver(&oracle, err) : -1;
    database_close(oracle.db);
    if (oracle.table_litter)
        database_tidy(export->connection, export->run, pad_printf(export->pad, "DROP TABLE %s", oracle.table_litter));
    if (oracle.file_litter)
        transport_discard(oracle.transport, oracle.file_litter, false);
    transport_close(oracle.transport);
    buffer_release(&oracle.text);
    if (oracle.csv.fd >= 0)
        close(oracle.csv.fd);
    return status;
}

const struct exporter oracle_exporter = {
    .keys = (const char *const[]){EXPORT_KEYS, "table", "via", "directory", "path", "ddl", nullptr},
    .modes = (const char *const[]){"create", "append", "replace", nullptr},
    .check = check_oracle,
    .send = send_oracle,
};
