/* Exports to Salesforce, as one ingest job for each stretch of rows that a job can take. Salesforce commits row by
 * row, so this is the one export that can land in part; it then fails, and says how many rows did. */
#include <inttypes.h>
#include <unistd.h>

#include "engine/base/file.h"
#include "engine/ops/basic.h"
#include "engine/remote/export/salesforce_job.h"
#include "engine/remote/export/stage.h"

#define CSV_NAME "the rows for Salesforce"
#define NULL_MARK "#N/A"

static bool goes_by_id(const struct export *export)
{
    return export->mode == MODE_UPDATE || export->mode == MODE_DELETE;
}

static int id_column(const struct export *export)
{
    return export->key.count ? (int)export->key.parts[0].column : schema_find(&export->plan->schema, "Id");
}

static int check_salesforce(struct export *export, struct error *err)
{
    const struct schema *schema = &export->plan->schema;
    const char *object = json_string_value(json_object_get(export->body, "table"));
    if (!object || !is_plain_name(object, "_"))
        return error_set(err, EINVAL, "'table' must be the API name of an object, such as Account");
    if (export->mode == MODE_REPLACE)
        return error_set(err, EINVAL, "Salesforce has no mode 'replace'");
    if (export->key.count > 1)
        return error_set(err, EINVAL, "Salesforce matches rows on one field, so 'key' must be one column");
    if (goes_by_id(export) && id_column(export) < 0)
        return error_set(err, EINVAL, "to update or delete, the rows need a column 'Id', or a 'key' that holds it");
    for (uint32_t i = 0; export->mode != MODE_DELETE && i < schema->count; i++)
        if (schema->columns[i].unnamed || !is_plain_name(schema->columns[i].name, "_.:")) {
            error_set(err, EINVAL, "'%s' is not the API name of a field", schema->columns[i].name);
            return error_hint(err, "name the fields with \"columns\"");
        }
    return 0;
}

struct sending {
    struct ingest ingest;
    struct staged *staged;
    const char *header;
    int fd;
    uint64_t size, rows; /* of the job being written */
    struct buffer text;  /* its end, not yet in the file */
};

static int flush_text(struct sending *sending, struct error *err)
{
    size_t size = sending->text.size;
    sending->text.size = 0;
    return file_write_at(sending->fd, sending->text.data, size, sending->size - size, CSV_NAME, err);
}

static int send_job(struct sending *sending, struct error *err)
{
    if (flush_text(sending, err) < 0 ||
        ingest_run(&sending->ingest, (struct extent){sending->fd, 0, sending->size}, sending->rows, err) < 0)
        return -1;
    sending->ingest.export->bytes += sending->size;
    sending->size = sending->rows = 0;
    return 0;
}

static int add_text(struct sending *sending, struct span text, struct error *err)
{
    sending->size += text.size;
    return buffer_append(&sending->text, &sending->ingest.export->run->memory, text.data, text.size, err);
}

/* An empty field would keep a record's old value, or alone on its line be no row. */
static struct span spell_cell(const struct export *export, const struct chunk *chunk, uint32_t row, uint32_t field)
{
    struct span cell = chunk_cell(chunk, row, field);
    bool marked = chunk->width == 1 || (export->mode >= MODE_UPSERT && !key_has_column(&export->key, field));
    return cell.size || !marked ? cell : span_of(NULL_MARK);
}

static int add_rows(void *context, struct chunk *chunk, struct error *err)
{
    struct sending *sending = context;
    const struct export *export = sending->ingest.export;
    if (chunk_index(chunk, err) < 0)
        return -1;
    for (uint32_t row = 0; row < chunk->rows; row++) {
        uint64_t size = chunk->width;
        for (uint32_t i = 0; i < chunk->width; i++)
            size += spell_cell(export, chunk, row, i).size;
        if (sending->rows && sending->size + size > (uint64_t)export->connection->job_bytes &&
            send_job(sending, err) < 0)
            return -1;
        if (!sending->rows++ && add_text(sending, span_of(sending->header), err) < 0)
            return -1;
        for (uint32_t i = 0; i < chunk->width; i++)
            if (add_text(sending, spell_cell(export, chunk, row, i), err) < 0 ||
                add_text(sending, span_of(i + 1 < chunk->width ? "," : "\n"), err) < 0)
                return -1;
    }
    return flush_text(sending, err);
}

static int refuse_null_marks(void *context, struct chunk *chunk, struct error *err)
{
    const struct db_columns *columns = context;
    if (!memmem(chunk->text, chunk->size, NULL_MARK, strlen(NULL_MARK)))
        return 0;
    if (chunk_index(chunk, err) < 0)
        return -1;
    for (uint32_t row = 0; row < chunk->rows; row++)
        for (uint32_t i = 0; i < chunk->width; i++)
            if (span_equal(chunk_cell(chunk, row, i), span_of(NULL_MARK)))
                return error_set(err, ERANGE,
                                 "the column '%s' holds " NULL_MARK ", which Salesforce would take for null",
                                 columns->items[i].name);
    return 0;
}

/* A delete takes the ids alone. Times are kept to the millisecond. */
static int stage_for_salesforce(struct sending *sending, struct export *export, struct error *err)
{
    static const struct dialect dialect = {.types = {[DB_ZONED] = {.plain = "datetime"}}};
    static const struct notation notation = {
        .bytes = BYTES_BASE64, .boolean_words = true, .refuses_nul = true, .zone_always = true};
    uint32_t id = goes_by_id(export) ? (uint32_t)id_column(export) : UINT32_MAX;
    const struct plan *plan = export->plan;
    if (export->mode == MODE_DELETE) {
        plan = select_plan(export->arena, plan, &id, 1, err);
        id = 0;
    }
    if (!plan || !(sending->staged = staged_new(export->arena, &plan->schema, err)))
        return -1;
    struct phrase header = {.pad = export->pad};
    for (uint32_t i = 0; i < plan->schema.count; i++) {
        struct db_column *column = &sending->staged->columns.items[i];
        column->type.loss = DB_BLANKS;
        if (plan->schema.columns[i].type.kind == TYPE_DATE)
            column->type.scale = 3;
        phrase_item(&header, ",", "%s", i == id ? "Id" : column->name);
    }
    sending->header = pad_printf(export->pad, "%s\n", phrase_text(&header));
    if (stage_rows(sending->staged, plan, export->run, &dialect, &notation, err) < 0 || pad_check(export->pad, err) < 0)
        return -1;
    export->run->control->work_total += 2 * sending->staged->rows.size;
    return row_file_each(&sending->staged->rows, export->run, refuse_null_marks, &sending->staged->columns, err);
}

/* The names have been checked, and need no escaping. */
static const char *job_settings(const struct export *export)
{
    static const char *const operations[] = {[MODE_CREATE] = "insert",
                                             [MODE_APPEND] = "insert",
                                             [MODE_UPSERT] = "upsert",
                                             [MODE_UPDATE] = "update",
                                             [MODE_DELETE] = "delete"};
    struct phrase json = {.pad = export->pad};
    phrase_add(&json, "{\"object\":\"%s\",\"operation\":\"%s\",\"contentType\":\"CSV\",\"lineEnding\":\"LF\"",
               json_string_value(json_object_get(export->body, "table")), operations[export->mode]);
    if (export->mode == MODE_UPSERT)
        phrase_add(&json, ",\"externalIdFieldName\":\"%s\"",
                   export->plan->schema.columns[export->key.parts[0].column].name);
    phrase_add(&json, "}");
    return phrase_text(&json);
}

static int send_jobs(struct sending *sending, struct error *err)
{
    const struct ingest *ingest = &sending->ingest;
    const struct export *export = ingest->export;
    uint64_t total = sending->staged->rows.rows;
    int status = row_file_each(&sending->staged->rows, export->run, add_rows, sending, err);
    if (status == 0 && sending->rows)
        status = send_job(sending, err);
    run_count(export->run, "landed", nullptr, export->rows);
    run_count(export->run, "rejected", nullptr, ingest->refused);
    if (status == 0 && export->rows == total)
        return 0;
    if (status == 0) {
        error_set(err, EIO, "Salesforce refused %" PRIu64 "%s%s", ingest->refused,
                  ingest->refused ? ", the first for " : "",
                  ingest->refused ? ingest->first_reason : " and gave no result for the rest");
        error_hint(err, "the job's rejects file has each row with its reason");
    }
    error_prefix(err, "%s%" PRIu64 " of %" PRIu64 " rows landed: ", ingest->uncertain ? "at least " : "", export->rows,
                 total);
    return connection_blame(export->connection, err);
}

static int send_salesforce(struct export *export, struct error *err)
{
    struct sending sending = {.ingest = {.export = export, .settings = job_settings(export)}};
    if (stage_for_salesforce(&sending, export, err) < 0 ||
        (sending.fd = file_open_temporary(export->run->control->spill_dir, err)) < 0)
        return -1;
    int status =
        salesforce_open(&sending.ingest.api, export->connection, export->run, err) < 0 ? -1 : send_jobs(&sending, err);
    salesforce_close(&sending.ingest.api);
    buffer_release(&sending.text);
    close(sending.fd);
    return status;
}

const struct exporter salesforce_exporter = {
    .keys = (const char *const[]){EXPORT_KEYS, "table", "key", nullptr},
    .modes = (const char *const[]){"create", "append", "replace", "upsert", "update", "delete", nullptr},
    .check = check_salesforce,
    .send = send_salesforce,
};
