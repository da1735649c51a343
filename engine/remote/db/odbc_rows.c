/* Rows to and from an ODBC driver. Values travel as UTF-8 text or as bytes, so that no number is rounded on the way. */
#include "engine/base/chunk.h"
#include "engine/remote/db/odbc_host.h"

/* A bound array is as wide as its longest value, so one long value makes a batch short. */
#define BATCH_BYTES (4 * MIB)
#define BATCH_ROWS 1024

/* Reads a value of any length into `value`. Returns 0 for a null, and otherwise 1. */
static int read_value(struct host *host, uint32_t column, struct buffer *value, struct error *err)
{
    bool binary = host->types[column].kind == DB_BINARY;
    for (value->size = 0;;) {
        if (buffer_reserve(value, &host->wire.run->memory, MAX(value->size, 4 * KIB), err) < 0)
            return -1;
        size_t room = value->capacity - value->size, fits = room - !binary; /* text ends with a NUL */
        SQLLEN left;
        SQLRETURN result =
            odbc.SQLGetData(host->statement, (SQLUSMALLINT)(column + 1), binary ? SQL_C_BINARY : SQL_C_CHAR,
                            value->data + value->size, (SQLLEN)room, &left);
        if (result == SQL_NO_DATA)
            return 1;
        if (host_step(host, result, err) < 0)
            return -1;
        if (left == SQL_NULL_DATA)
            return 0;
        bool whole = left != SQL_NO_TOTAL && (size_t)left <= fits;
        value->size += whole ? (size_t)left : fits;
        if (whole)
            return 1;
    }
}

static int read_row(struct host *host, struct chunk *chunk, struct buffer *buffer, struct error *err)
{
    for (uint32_t i = 0; i < host->width; i++) {
        int present = read_value(host, i, buffer, err);
        struct span value = {buffer->data, buffer->size};
        if (present > 0 && host->types[i].kind == DB_BOOLEAN && value.size == 1)
            value = span_of(strchr("1t", value.data[0]) ? "true" : "false");
        char *to = present < 0 ? nullptr : chunk_reserve(chunk, CELL_BOUND(value.size) + 1, err);
        if (!to)
            return -1;
        if (present)
            to = cell_encode(to, value);
        *to++ = i + 1 < host->width ? ',' : '\n';
        chunk->size = (size_t)(to - chunk->text);
    }
    chunk->rows++;
    return 0;
}

static int send_all(struct host *host, struct chunk *chunk, struct buffer *buffer, struct error *err)
{
    for (bool more = true; more;) {
        SQLRETURN result = odbc.SQLFetch(host->statement);
        more = result != SQL_NO_DATA;
        if (more && (host_step(host, result, err) < 0 || read_row(host, chunk, buffer, err) < 0))
            return -1;
        if (more && chunk->size < CHUNK_BYTES - 4 * KIB)
            continue;
        if (wire_send(&host->wire, ANSWER_PART, chunk->rows, chunk->text, chunk->size, err) < 0)
            return -1;
        chunk->size = chunk->rows = 0;
    }
    return 0;
}

int host_send_rows(struct host *host, struct error *err)
{
    SQLSMALLINT width;
    if (host_step(host, odbc.SQLNumResultCols(host->statement, &width), err) < 0)
        return -1;
    if ((uint32_t)width != host->width)
        return error_set(err, EINVAL, "the query gives %d columns where %u were expected", width, host->width);
    struct buffer buffer = {};
    struct chunk *chunk = chunk_new(host->wire.run, 0, host->width, CHUNK_BYTES, err);
    int status = chunk ? send_all(host, chunk, &buffer, err) : -1;
    chunk_free(chunk);
    buffer_release(&buffer);
    return status;
}

struct batch {
    struct chunk *chunk;
    uint32_t first, rows;
    size_t *strides;      /* for each column */
    struct buffer arrays; /* for each column its lengths, and then its values */
    SQLUSMALLINT statuses[BATCH_ROWS];
    SQLULEN processed;
};

static size_t stride_for(struct span cell)
{
    return roundup(cell.size + 1, sizeof(SQLLEN));
}

/* Takes the next rows, as many as fit and at least one. Returns the bytes that each takes in the arrays. */
static size_t measure_batch(struct batch *batch, uint32_t most)
{
    const struct chunk *chunk = batch->chunk;
    size_t row_bytes = 0;
    memset(batch->strides, 0, chunk->width * sizeof *batch->strides);
    for (batch->rows = 0; batch->rows < MIN(most, chunk->rows - batch->first); batch->rows++) {
        uint32_t row = batch->first + batch->rows;
        size_t widened = 0;
        for (uint32_t i = 0; i < chunk->width; i++)
            widened += MAX(batch->strides[i], stride_for(chunk_cell(chunk, row, i))) + sizeof(SQLLEN);
        if (batch->rows && widened * (batch->rows + 1) > BATCH_BYTES)
            break;
        for (uint32_t i = 0; i < chunk->width; i++)
            batch->strides[i] = MAX(batch->strides[i], stride_for(chunk_cell(chunk, row, i)));
        row_bytes = widened;
    }
    return row_bytes;
}

/* Dates and numbers go as text, for the server to read: drivers would pass them through narrower types. */
static int bind_column(struct host *host, const struct batch *batch, uint32_t column, char *array, struct error *err)
{
    enum { LONG_VALUE = 4000 };
    size_t stride = batch->strides[column];
    SQLLEN *lengths = (SQLLEN *)array;
    char *values = array + batch->rows * sizeof *lengths;
    for (uint32_t row = 0; row < batch->rows; row++) {
        char *slot = values + row * stride;
        struct span cell = chunk_cell(batch->chunk, batch->first + row, column), value = cell_decode(cell, slot);
        memmove(slot, value.data, value.size);
        slot[value.size] = '\0';
        lengths[row] = cell.size ? (SQLLEN)value.size : SQL_NULL_DATA;
    }
    bool binary = host->types[column].kind == DB_BINARY, is_long = stride > LONG_VALUE;
    SQLSMALLINT type = binary ? (is_long ? SQL_LONGVARBINARY : SQL_VARBINARY) : is_long ? SQL_LONGVARCHAR : SQL_VARCHAR;
    if (!binary && host->facts.types[DB_TEXT][1].name[0] == 'n') /* nvarchar: plain text would lose characters */
        type = is_long ? SQL_WLONGVARCHAR : SQL_WVARCHAR;
    return host_step(host,
                     odbc.SQLBindParameter(host->statement, (SQLUSMALLINT)(column + 1), SQL_PARAM_INPUT,
                                           binary ? SQL_C_BINARY : SQL_C_CHAR, type, stride, 0, values, (SQLLEN)stride,
                                           lengths),
                     err);
}

/* Whether the driver takes arrays of this many rows. */
static bool set_batch_rows(struct host *host, uint32_t rows)
{
    SQLULEN taken = 0;
    odbc.SQLSetStmtAttr(host->statement, SQL_ATTR_PARAMSET_SIZE, as_attribute(rows), 0);
    odbc.SQLGetStmtAttr(host->statement, SQL_ATTR_PARAMSET_SIZE, &taken, sizeof taken, nullptr);
    return taken == rows;
}

/* A driver may go on past a bad row, or cut a value, and only warn. So a warning fails the batch. */
static int insert_batch(struct host *host, struct batch *batch, size_t row_bytes, uint64_t *taken, struct error *err)
{
    if (buffer_reserve(&batch->arrays, &host->wire.run->memory, row_bytes * batch->rows, err) < 0)
        return -1;
    char *array = batch->arrays.data;
    for (uint32_t i = 0; i < host->width; array += batch->rows * (sizeof(SQLLEN) + batch->strides[i++]))
        if (bind_column(host, batch, i, array, err) < 0)
            return -1;
    memset(batch->statuses, SQL_PARAM_SUCCESS, sizeof batch->statuses);
    batch->processed = batch->rows;
    set_batch_rows(host, batch->rows);
    SQLRETURN result = odbc.SQLExecute(host->statement);
    bool clean = result == SQL_SUCCESS && batch->processed == batch->rows;
    for (uint32_t row = 0; row < batch->rows; row++)
        clean &= batch->statuses[row] == SQL_PARAM_SUCCESS || batch->statuses[row] == SQL_PARAM_DIAG_UNAVAILABLE;
    if (!clean && result != SQL_NO_DATA)
        return host_step(host, SQL_ERROR, err);
    *taken += clean ? batch->rows : 0;
    return 0;
}

static int insert_chunk(struct host *host, struct batch *batch, uint64_t *taken, struct error *err)
{
    uint32_t most = set_batch_rows(host, BATCH_ROWS) ? BATCH_ROWS : 1;
    odbc.SQLSetStmtAttr(host->statement, SQL_ATTR_PARAM_STATUS_PTR, batch->statuses, 0);
    odbc.SQLSetStmtAttr(host->statement, SQL_ATTR_PARAMS_PROCESSED_PTR, &batch->processed, 0);
    for (*taken = 0; batch->first < batch->chunk->rows; batch->first += batch->rows)
        if (insert_batch(host, batch, measure_batch(batch, most), taken, err) < 0)
            return -1;
    return 0;
}

int host_insert_rows(struct host *host, uint64_t *count, struct error *err)
{
    struct run *run = host->wire.run;
    const struct buffer *body = &host->wire.body;
    struct batch batch = {.chunk = chunk_new(run, 0, host->width, body->size, err),
                          .strides = run_array(run, size_t, host->width, err)};
    int status = -1;
    if (batch.chunk && batch.strides) {
        memcpy(batch.chunk->text, body->data, body->size);
        batch.chunk->size = body->size;
        batch.chunk->rows = (uint32_t)*count;
        status = chunk_index(batch.chunk, err) < 0 ? -1 : insert_chunk(host, &batch, count, err);
    }
    chunk_free(batch.chunk);
    memory_free(batch.strides);
    buffer_release(&batch.arrays);
    return status;
}
