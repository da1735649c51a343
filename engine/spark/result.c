/* A worker takes the next whole rows of the current part under a lock, and prints their marked cells on its own. */
#include "engine/spark/result.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/base/file.h"
#include "engine/remote/hive/hive.h"
#include "engine/spark/translate/translate.h"
#include "engine/value/sql_convert.h"

#define PART "part-"

struct result {
    struct stream stream;
    atomic_uint *classes;
    int directory;
    struct dirent **parts;
    int part_count;

    pthread_mutex_t lock; /* guards the rest */
    int part, fd;
    uint64_t offset, seq;
};

static int is_part(const struct dirent *entry)
{
    return !strncmp(entry->d_name, PART, strlen(PART));
}

static int compare_parts(const struct dirent **a, const struct dirent **b)
{
    long left = strtol((*a)->d_name + strlen(PART), nullptr, 10),
         right = strtol((*b)->d_name + strlen(PART), nullptr, 10);
    return (left > right) - (left < right);
}

/* Sets the chunk's rows and size to the whole rows among its first `size` bytes. */
static void keep_whole_rows(struct chunk *chunk, size_t size)
{
    const char *end = chunk->text + size, *quote = memchr(chunk->text, '"', size);
    for (const char *at = chunk->text, *line_end; (line_end = memchr(at, '\n', (size_t)(end - at)));) {
        if (!quote || line_end < quote) {
            at = line_end + 1;
            chunk->rows++;
            chunk->size = (size_t)(at - chunk->text);
        } else if ((at = memchr(quote + 1, '"', (size_t)(end - quote - 1)))) {
            at++;
            quote = memchr(at, '"', (size_t)(end - at));
        } else {
            break;
        }
    }
}

/* With the lock held. Leaves the chunk empty at the end. */
static int take_rows(struct result *self, struct chunk *chunk, struct error *err)
{
    for (size_t size = CHUNK_BYTES; self->part < self->part_count && !chunk->rows;) {
        const char *name = self->parts[self->part]->d_name;
        if (self->fd < 0 && (self->fd = openat(self->directory, name, O_RDONLY | O_CLOEXEC)) < 0)
            return error_errno(err, "cannot open spark's '%s'", name);
        ssize_t count =
            chunk_reserve(chunk, size, err) ? file_read_at(self->fd, chunk->text, size, self->offset, name, err) : -1;
        if (count < 0)
            return -1;
        keep_whole_rows(chunk, (size_t)count);
        self->offset += chunk->size;
        if (!count) {
            close(self->fd);
            self->fd = -1;
            self->offset = 0;
            self->part++;
        } else if (!chunk->rows && (size_t)count < size) {
            return error_set(err, EIO, "spark's '%s' is cut off", name);
        } else {
            size *= 2;
        }
    }
    chunk->seq = self->seq;
    self->seq += chunk->rows > 0;
    return 0;
}

static struct sql_value marked_value(struct span cell)
{
    struct sql_value text = sql_text((struct span){cell.data + 2, cell.size - 2});
    if (cell.data[1] == 'i')
        return sql_integer(sql_to_integer(&text));
    if (cell.data[cell.size - 1] == 'y') /* Infinity */
        return sql_real(cell.data[2] == '-' ? -INFINITY : INFINITY);
    return sql_real(sql_to_real(&text));
}

static struct chunk *print_marked(struct result *self, struct chunk *from, struct error *err)
{
    struct chunk *chunk =
        chunk_index(from, err) < 0 ? nullptr : chunk_new(from->run, from->worker, from->width, from->size, err);
    for (uint32_t row = 0; chunk && row < from->rows; row++) {
        char *to = chunk_reserve(
            chunk, chunk_cells(from, row, 0, from->width).size + (size_t)from->width * SQL_NUMBER_MAX, err);
        if (!to)
            return nullptr;
        for (uint32_t field = 0; field < from->width; field++) {
            struct span cell = chunk_cell(from, row, field);
            unsigned class = cell.size ? MAY_TEXT : 0;
            if (cell.size > 2 && cell.data[0] == FORM_MARK) {
                struct sql_value value = marked_value(cell);
                class = value.class == SQL_CLASS_REAL && isinf(value.real) ? MAY_TEXT : 1U << value.class;
                to = cell.data[1] == 'd' ? double_print(to, value.real) : sql_print_number(to, &value);
            } else {
                to = copy_over(to, cell.data, cell.size);
            }
            *to++ = field + 1 < from->width ? ',' : '\n';
            if (class & ~self->classes[field])
                self->classes[field] |= class;
        }
        chunk->size = (size_t)(to - chunk->text);
        chunk->rows++;
        chunk->seq = from->seq;
    }
    return chunk;
}

static int result_next(struct stream *stream, unsigned worker, struct chunk **out, struct error *err)
{
    struct result *self = (struct result *)stream;
    struct chunk *chunk = *out = chunk_new(stream->run, worker, stream->width, CHUNK_BYTES, err);
    if (!chunk)
        return -1;
    pthread_mutex_lock(&self->lock);
    int status = take_rows(self, chunk, err) < 0 ? -1 : chunk->rows > 0;
    pthread_mutex_unlock(&self->lock);
    if (status > 0 && !self->classes)
        return 1;
    *out = status > 0 ? print_marked(self, chunk, err) : nullptr;
    chunk_free(chunk);
    return *out ? 1 : -(status != 0);
}

static void result_close(struct stream *stream)
{
    struct result *self = (struct result *)stream;
    for (int i = 0; i < self->part_count; i++)
        free(self->parts[i]);
    free((void *)self->parts);
    if (self->fd >= 0)
        close(self->fd);
    close(self->directory);
}

struct stream *result_open(const struct staging *staging, const char *name, struct run *run, uint32_t count,
                           atomic_uint *classes, struct error *err)
{
    struct result *self = stream_new(run, sizeof *self, count, err);
    if (!self || (self->directory = tree_open(staging->fd, name, false, err)) < 0)
        return nullptr;
    self->stream.next = result_next;
    self->stream.close = result_close;
    self->classes = classes;
    self->fd = -1;
    pthread_mutex_init(&self->lock, nullptr);
    if (faccessat(self->directory, "_SUCCESS", F_OK, 0) == 0 &&
        (self->part_count = scandirat(self->directory, ".", &self->parts, is_part, compare_parts)) >= 0)
        return &self->stream;
    error_errno(err, "spark left no finished result in '%s'", staging->path);
    result_close(&self->stream);
    return nullptr;
}

/* Each line is numbers in pairs: a counter, and its amount. */
static void count_lines(const struct chunk *chunk, const struct script *script, struct run *run)
{
    chunk->text[chunk->size - 1] = '\0';
    for (char *at = chunk->text, *end;; at = end) {
        unsigned long counter = strtoul(at, &end, 10);
        if (end == at || counter >= script->counter_names.count)
            return;
        run_count(run, script->counter_names.items[counter], script->counter_inputs.items[counter],
                  strtoull(end, &end, 10));
    }
}

int result_count(const struct staging *staging, const struct script *script, struct run *run, struct error *err)
{
    if (!script->counter_names.count)
        return 0;
    struct stream *stream = result_open(staging, SCRIPT_FACTS, run, 1, nullptr, err);
    int status = stream ? 1 : -1;
    for (struct chunk *chunk; status > 0 && (status = stream_next(stream, 0, &chunk, err)) > 0; chunk_free(chunk))
        count_lines(chunk, script, run);
    stream_close(stream);
    return status;
}
