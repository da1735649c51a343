/* Nothing lands until a job is closed. So after a lost reply, a job that is still open is given up for a new one,
 * and only a close needs care: the job's state says whether it took effect. */
#include "engine/remote/export/salesforce_job.h"

#include "engine/remote/wait.h"

struct job {
    struct ingest *ingest;
    struct salesforce *api;
    const char *id; /* nullptr until it is created */
};

static int call_on(struct job *job, struct salesforce_call call, struct error *err)
{
    call.path = pad_printf(&job->api->pad, "/%s%s", job->id, call.path ? call.path : "");
    return salesforce_call(job->api, &call, err);
}

static int read_state(struct job *job, struct error *err)
{
    return call_on(job, (struct salesforce_call){"GET", .repeatable = true}, err);
}

static bool state_is(const struct job *job, const char *state)
{
    return strcmp(salesforce_text(job->api, "state"), state) == 0;
}

static json_int_t count_of(const struct job *job, const char *key)
{
    return json_integer_value(json_object_get(job->api->answer, key));
}

/* It works after a cancellation too, and may fail unnoticed. */
static void abort_job(struct job *job)
{
    struct salesforce *api = job->api;
    struct aftermath after;
    struct error ignored;
    if (!job->id || aftermath_open(&after, api->connection, api->run, &ignored) < 0)
        return;
    api->connection = &after.connection;
    api->run = &after.run;
    call_on(job, (struct salesforce_call){"PATCH", .json = "{\"state\":\"Aborted\"}"}, &ignored);
    api->connection = after.failed_connection;
    api->run = after.failed;
    run_close(&after.run);
}

static int create_job(struct job *job, struct error *err)
{
    job->id = nullptr;
    if (salesforce_call(job->api, &(struct salesforce_call){"POST", "", job->ingest->settings, .repeatable = true},
                        err) < 0)
        return -1;
    const char *id = salesforce_text(job->api, "id");
    if (!is_plain_name(id, ""))
        return error_set(err, EPROTO, "the reply to creating a job has no id");
    job->id = pad_printf(&job->api->pad, "%s", id);
    return 0;
}

static int pause_to_retry(struct job *job, int attempt, struct error *err)
{
    if (err->code != EAGAIN || attempt == job->api->connection->retries)
        return -1;
    run_count(job->api->run, "retries", nullptr, 1);
    return wait_backoff(job->api->run, attempt, err);
}

static int upload(struct job *job, struct extent csv, struct error *err)
{
    for (int attempt = 0; create_job(job, err) == 0; attempt++) {
        if (call_on(job, (struct salesforce_call){"PUT", "/batches", .rows = &csv}, err) == 0)
            return 0;
        abort_job(job);
        if (pause_to_retry(job, attempt, err) < 0)
            break;
    }
    return -1;
}

static int close_job(struct job *job, struct error *err)
{
    for (int attempt = 0;; attempt++) {
        if (call_on(job, (struct salesforce_call){"PATCH", .json = "{\"state\":\"UploadComplete\"}"}, err) == 0)
            return 0;
        if (pause_to_retry(job, attempt, err) < 0 || read_state(job, err) < 0)
            return -1;
        if (!state_is(job, "Open"))
            return 0;
    }
}

/* The timeout counts from the last sign of progress. */
static int await_end(struct job *job, struct error *err)
{
    int timeout = job->api->connection->timeout;
    int64_t moved_at = wait_clock();
    json_int_t processed = 0;
    for (int round = 0; read_state(job, err) == 0; round++) {
        if (state_is(job, "JobComplete") || state_is(job, "Failed") || state_is(job, "Aborted"))
            return 0;
        if (count_of(job, "numberRecordsProcessed") != processed)
            moved_at = wait_clock();
        processed = count_of(job, "numberRecordsProcessed");
        if (wait_clock() - moved_at > timeout * 1000L)
            return error_set(err, ETIMEDOUT, "timed out: it made no progress for %d s", timeout);
        if (wait_backoff(job->api->run, round, err) < 0)
            break;
    }
    return -1;
}

/* One record of a result. Salesforce adds columns whose names start with sf__ before those that were sent. */
struct record {
    struct buffer text;
    size_t added, reason; /* from the header: how many columns were added, and which of them is sf__Error, from 1 */
};

/* 1, or 0 at the end. The text has no line end, and a NUL after it. */
static int read_record(struct job *job, struct buffer *text, struct error *err)
{
    struct run *run = job->api->run;
    bool quoted = false;
    text->size = 0;
    for (int byte; (byte = getc_unlocked(job->api->client.reply)) != EOF;) {
        if (!quoted && (byte == '\n' || byte == '\r') && text->size)
            break;
        quoted ^= byte == '"';
        if (text->size > memory_record_limit(run->control->budget))
            return error_set(err, EPROTO, "a result has a row that is too long");
        if (buffer_reserve(text, &run->memory, 2, err) < 0)
            return -1;
        if (quoted || (byte != '\n' && byte != '\r'))
            text->data[text->size++] = (char)byte;
        text->data[text->size] = '\0';
    }
    return text->size > 0;
}

static struct span take_field(struct span *rest)
{
    size_t size = 0;
    for (bool quoted = false; size < rest->size && (quoted || rest->data[size] != ','); size++)
        quoted ^= rest->data[size] == '"';
    struct span field = {rest->data, size};
    size += size < rest->size;
    *rest = (struct span){rest->data + size, rest->size - size};
    return field.size > 1 ? cell_decode(field, (char *)field.data) : field;
}

static void read_header(struct record *record)
{
    for (struct span rest = {record->text.data, record->text.size}; rest.size; record->added++) {
        struct span name = take_field(&rest);
        if (name.size < 4 || memcmp(name.data, "sf__", 4) != 0)
            break;
        if (span_equal(name, span_of("sf__Error")))
            record->reason = record->added + 1;
    }
}

static int reject(struct job *job, const struct record *record, struct error *err)
{
    struct ingest *ingest = job->ingest;
    struct span rest = {record->text.data, record->text.size};
    char reason[512] = "not processed";
    for (size_t column = 1; column <= record->added; column++) {
        struct span field = take_field(&rest);
        if (column == record->reason)
            snprintf(reason, sizeof reason, "%.*s", (int)field.size, field.data);
    }
    if (!ingest->refused++)
        ingest->first_reason = pad_printf(&job->api->pad, "%s", reason);
    const struct export *export = ingest->export;
    return export->reject ? export->reject(export->reject_context, job->id, 0, reason, rest, err) : 0;
}

/* Counts the rows of one result as landed, or rejects them. */
static int take_result(struct job *job, const char *path, bool landed, struct error *err)
{
    struct record record = {};
    int status = call_on(job, (struct salesforce_call){"GET", path, .repeatable = true}, err);
    if (status == 0 && (status = read_record(job, &record.text, err)) > 0)
        read_header(&record);
    while (status > 0 && (status = read_record(job, &record.text, err)) > 0) {
        job->ingest->export->rows += landed;
        if (!landed && reject(job, &record, err) < 0)
            status = -1;
    }
    buffer_release(&record.text);
    return status;
}

/* A job's own counts can be trusted only when all went well. Otherwise its results say what became of each row. */
static int settle(struct job *job, uint64_t rows, struct error *err)
{
    struct pad *pad = &job->api->pad;
    bool complete = state_is(job, "JobComplete");
    if (complete && count_of(job, "numberRecordsFailed") == 0 &&
        (uint64_t)count_of(job, "numberRecordsProcessed") == rows) {
        job->ingest->export->rows += rows;
        job->ingest->uncertain = false;
        return 0;
    }
    const char *ending = pad_printf(pad, "it ended as %s: %s", salesforce_text(job->api, "state"),
                                    salesforce_text(job->api, "errorMessage"));
    if (take_result(job, "/successfulResults/", true, err) < 0 || take_result(job, "/failedResults/", false, err) < 0 ||
        take_result(job, "/unprocessedrecords/", false, err) < 0)
        return complete || err->code == ECANCELED ? -1 : error_set(err, EIO, "%s", ending);
    job->ingest->uncertain = false;
    return complete ? 0 : error_set(err, EIO, "%s", ending);
}

int ingest_run(struct ingest *ingest, struct extent csv, uint64_t rows, struct error *err)
{
    struct job job = {ingest, &ingest->api, nullptr};
    int status = upload(&job, csv, err);
    if (status == 0) {
        ingest->uncertain = true;
        run_count(ingest->api.run, "jobs", nullptr, 1);
        if ((status = close_job(&job, err) < 0 ? -1 : await_end(&job, err)) < 0)
            abort_job(&job);
        else
            status = settle(&job, rows, err);
    }
    return status < 0 && job.id ? error_prefix(err, "job %s: ", job.id) : status;
}
