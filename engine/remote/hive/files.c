/* A table's files. The staged rows are sorted by partition, and within it as the table declares, so one partition is
 * written at a time. Its rows gather by bucket, and are added to the buckets' files whenever enough have. */
#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "engine/base/file.h"
#include "engine/ops/sort.h"
#include "engine/remote/escaped_text.h"
#include "engine/remote/hive/hive.h"

#define GATHERED_BYTES (4 * MIB)

struct writing {
    const struct hive_table *table;
    struct run *run;
    int root, directory;     /* the second is the partition's, or -1 */
    struct buffer partition; /* its cells */
    unsigned copy;           /* in its files' names; 0 for the first rows that it gets */
    struct buffer *buckets, scratch;
    uint32_t bucket_count;
    size_t gathered;
    uint64_t partitions;
};

static void name_file(char name[NAME_MAX], uint32_t bucket, unsigned copy)
{
    snprintf(name, NAME_MAX, copy ? "%06u_0_copy_%u" : "%06u_0", bucket, copy);
}

/* Hive expects a file for every bucket, so the last time round the empty ones are made too. */
static int flush(struct writing *writing, bool last, struct error *err)
{
    for (uint32_t bucket = 0; writing->directory >= 0 && bucket < writing->bucket_count; bucket++) {
        struct buffer *text = &writing->buckets[bucket];
        char name[NAME_MAX];
        if (!text->size && !last)
            continue;
        name_file(name, bucket, writing->copy);
        int fd = openat(writing->directory, name, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0666);
        if (fd < 0)
            return error_errno(err, "cannot write the table's file '%s'", name);
        int status = file_write(fd, text->data, text->size, "the table's files", err);
        if (close(fd) < 0 && status == 0)
            status = error_errno(err, "cannot write the table's files");
        writing->table->export->bytes += text->size;
        buffer_release(text);
        if (status < 0 || run_check(writing->run, err) < 0)
            return -1;
    }
    writing->gathered = 0;
    return 0;
}

static bool hive_escapes(unsigned char byte)
{
    return byte < ' ' || byte == 0x7f || strchr("\"#%'*/:=?\\{[]^", byte);
}

static int open_step(int parent, const char *column, struct span cell, char *scratch, struct error *err)
{
    struct pad pad = {};
    struct phrase name = {.pad = &pad};
    struct span value = cell_decode(cell, scratch);
    phrase_add(&name, "%s=", column);
    for (size_t i = 0; i < name.size; i++)
        name.data[i] = (char)tolower((unsigned char)name.data[i]);
    phrase_add(&name, "%s", value.size ? pad_percent_encode(&pad, value, hive_escapes) : HIVE_DEFAULT_PARTITION);
    int fd = -1;
    if (span_equal(value, span_of(HIVE_DEFAULT_PARTITION)) || memchr(value.data, '\0', value.size))
        error_set(err, ERANGE, "the column '%s' holds %.*s, which cannot name a partition", column, SPAN_ARGS(value));
    else if (pad_check(&pad, err) == 0)
        fd = tree_open(parent, name.data, true, err);
    pad_release(&pad);
    return fd;
}

static bool copy_is_taken(const struct writing *writing)
{
    char name[NAME_MAX];
    for (uint32_t bucket = 0; bucket < writing->bucket_count; bucket++) {
        name_file(name, bucket, writing->copy);
        if (faccessat(writing->directory, name, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
            return true;
    }
    return false;
}

/* `chunk` is nullptr for a table with no partitions. */
static int open_partition(struct writing *writing, const struct chunk *chunk, uint32_t row, struct error *err)
{
    const struct db_columns *columns = &writing->table->staged->columns;
    if (flush(writing, true, err) < 0)
        return -1;
    if (writing->directory >= 0)
        close(writing->directory);
    writing->directory = tree_open(writing->root, ".", false, err);
    for (uint32_t i = writing->table->file_width; chunk && writing->directory >= 0 && i < columns->count; i++) {
        int parent = writing->directory;
        writing->directory =
            open_step(parent, columns->items[i].name, chunk_cell(chunk, row, i), writing->scratch.data, err);
        close(parent);
    }
    for (writing->copy = 0; writing->directory >= 0 && copy_is_taken(writing);)
        writing->copy++;
    return writing->directory < 0 ? -1 : 0;
}

static int follow_partition(struct writing *writing, const struct chunk *chunk, uint32_t row, struct error *err)
{
    uint32_t first = writing->table->file_width;
    struct span cells = chunk_cells(chunk, row, first, chunk->width - first);
    if (writing->partitions && span_equal(cells, (struct span){writing->partition.data, writing->partition.size}))
        return 0;
    writing->partitions++;
    writing->partition.size = 0;
    if (buffer_append(&writing->partition, &writing->run->memory, cells.data, cells.size, err) < 0)
        return -1;
    return open_partition(writing, chunk, row, err);
}

static int add_rows(struct writing *writing, struct chunk *chunk, struct error *err)
{
    static const struct escaping hive_text = {1, {['\\'] = '\\', [1] = 1, ['\n'] = 'n', ['\r'] = 'r'}};
    struct account *memory = &writing->run->memory;
    uint32_t width = writing->table->file_width;
    if (chunk_index(chunk, err) < 0 || buffer_reserve(&writing->scratch, memory, chunk->size, err) < 0)
        return -1;
    for (uint32_t row = 0; row < chunk->rows; row++) {
        if (width < chunk->width && follow_partition(writing, chunk, row, err) < 0)
            return -1;
        struct buffer *text = &writing->buckets[hive_bucket(writing->table, chunk, row, writing->scratch.data)];
        if (buffer_reserve(text, memory, ESCAPED_BOUND(chunk_cells(chunk, row, 0, width).size + 1), err) < 0)
            return -1;
        text->size = (size_t)(escaped_row(text->data + text->size, &hive_text, chunk, row, width) - text->data);
    }
    writing->gathered += chunk->size;
    return writing->gathered < GATHERED_BYTES ? 0 : flush(writing, false, err);
}

/* Hive orders each column by its declared type, with nulls lowest. */
static const struct plan *in_order(const struct hive_table *table, struct error *err)
{
    const struct export *export = table->export;
    const struct db_columns *columns = &table->staged->columns;
    struct schema schema = {.columns = arena_array(export->arena, struct column, columns->count, err),
                            .count = columns->count};
    struct key key = {arena_array(export->arena, struct key_part, columns->count, err), 0};
    if (!schema.columns || !key.parts)
        return nullptr;
    for (uint32_t i = 0; i < columns->count; i++) {
        schema.columns[i] =
            (struct column){.name = columns->items[i].name, .type = db_type_to_engine(&columns->items[i].type)};
        if (i >= table->file_width)
            key.parts[key.count++] = (struct key_part){.column = i, .mode = KEY_TEXT};
    }
    for (uint32_t i = 0; i < export->sorted_by.count; i++) {
        bool descending = export->sorted_by.parts[i].descending;
        uint32_t column = table->places[export->sorted_by.parts[i].column];
        enum key_mode mode = schema.columns[column].type.kind == TYPE_TEXT ? KEY_TEXT : KEY_AUTO;
        key.parts[key.count++] =
            (struct key_part){.column = column, .mode = mode, .descending = descending, .nulls_first = !descending};
    }
    const struct plan *rows = row_file_plan(export->arena, &table->staged->rows, &schema, err);
    if (!rows || !key.count)
        return rows;
    return sort_plan(export->arena, &rows, 1, nullptr, &(struct sort_options){.key = key, .limit = UINT64_MAX}, err);
}

static int write_stream(struct writing *writing, struct stream *stream, struct error *err)
{
    if (!writing->table->export->partition_by.count && open_partition(writing, nullptr, 0, err) < 0)
        return -1;
    struct chunk *chunk;
    int status;
    while ((status = stream_next(stream, 0, &chunk, err)) > 0) {
        status = add_rows(writing, chunk, err);
        chunk_free(chunk);
        if (status < 0)
            break;
    }
    return status < 0 ? -1 : flush(writing, true, err);
}

int hive_write_files(const struct hive_table *table, int directory, struct error *err)
{
    struct run *run = table->export->run;
    struct writing writing = {table, run, directory, .directory = -1, .bucket_count = (uint32_t)MAX(table->buckets, 1)};
    const struct plan *plan = in_order(table, err);
    writing.buckets = plan ? run_array(run, struct buffer, writing.bucket_count, err) : nullptr;
    struct stream *stream = writing.buckets ? plan_open_all(plan, run, USE_TEXT, err) : nullptr;
    int status = stream ? write_stream(&writing, stream, err) : -1;
    stream_close(stream);
    if (writing.directory >= 0)
        close(writing.directory);
    run_count(run, "partitions", nullptr, writing.partitions);
    run_count(run, "files", nullptr,
              MAX(writing.partitions, !table->export->partition_by.count) * writing.bucket_count);
    return status;
}
