/* Whether Spark can read a dataset where it lies is not deduced from its options: its files are read here as the
 * script would read them, and compared with the rows of the scan. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "engine/base/file.h"
#include "engine/derive/definition.h"
#include "engine/input/table.h"
#include "engine/spark/supply.h"
#include "engine/value/key_inline.h"

#define DIFFERS EILSEQ
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct comparison {
    struct run *outer;
    struct account *memory;
    struct arena *arena;
    struct turnstile gate;
    /* The rest is touched in turn. */
    struct file_layout layout;
    const struct part *part, *end;
    int fd; /* of `part`, or -1 */
    uint64_t offset;
    struct buffer text;
    size_t used;
    bool started, differs;
};

bool supply_may_stay(const struct source *source)
{
    const struct schema *schema = &source->scan->schema;
    size_t count;
    bool may = !source->table && !derive_chain_of(source->scan) && scan_parts(source->scan, &count) && count &&
               schema->count && scan_delimiter(source->scan) >= 0;
    for (uint32_t i = 0; i < schema->count; i++)
        may &= schema->columns[i].type.flavor != FLAVOR_BINARY;
    for (uint32_t i = 0; i < source->fields.count; i++)
        may &= source->fields.needs[i].form.kind == FORM_CELL;
    return may;
}

static struct span unread(const struct comparison *self)
{
    return (struct span){self->text.data + self->used, self->text.size - self->used};
}

static bool part_is_loaded(const struct comparison *self)
{
    return self->part == self->end || self->offset == (uint64_t)self->part->status.st_size;
}

/* Has `size` bytes of the current part at hand, or all that is left of it. */
static int load(struct comparison *self, size_t size, struct error *err)
{
    struct span left = unread(self);
    if (left.size >= size || part_is_loaded(self))
        return 0;
    if (self->fd < 0 && (self->fd = open(self->part->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)) < 0)
        return error_errno(err, "cannot open '%s'", self->part->name);
    memmove(self->text.data, left.data, left.size);
    self->text.size = left.size;
    self->used = 0;
    size_t more = MIN(MAX(size - left.size, 4 * KIB), self->part->status.st_size - self->offset);
    if (buffer_reserve(&self->text, self->memory, more, err) < 0)
        return -1;
    ssize_t count = file_read_at(self->fd, self->text.data + left.size, more, self->offset, self->part->name, err);
    if (count != (ssize_t)more)
        return count < 0 ? -1 : error_set(err, ESTALE, "'%s' changed while it was read", self->part->name);
    if (!self->offset && more >= 3 && !memcmp(self->text.data, BYTE_ORDER_MARK, 3))
        self->used = 3;
    self->text.size += more;
    self->offset += more;
    return 0;
}

static void close_part(struct comparison *self)
{
    if (self->fd >= 0)
        close(self->fd);
    self->fd = -1;
    self->offset = 0;
}

/* The next line that the script would take, or as much of it as `longest`. It is empty at the end. */
static int next_line(struct comparison *self, size_t longest, struct span *line, struct error *err)
{
    for (size_t size = 0;;) {
        struct span left = unread(self);
        while (size < left.size && left.data[size] != '\n' && left.data[size] != '\r')
            size++;
        if (size == left.size && size < longest && !part_is_loaded(self)) {
            if (load(self, 2 * size + CHUNK_BYTES, err) < 0)
                return -1;
            continue;
        }
        *line = (struct span){left.data, size};
        self->used += size + (size < left.size);
        self->differs |= size >= longest;
        if ((size && !span_equal(*line, self->layout.header)) || (!left.size && self->part == self->end))
            return 0;
        if (!left.size) {
            close_part(self);
            self->part++;
        }
        size = 0;
    }
}

static bool take_prefix(struct span *line, struct span text)
{
    if (line->size < text.size || memcmp(line->data, text.data, text.size) != 0)
        return false;
    *line = (struct span){line->data + text.size, line->size - text.size};
    return true;
}

static bool take_cell(struct file_layout *layout, struct span *line, struct span cell)
{
    const struct span quote = span_of("\""), text = key_text_of(cell);
    bool quoted = take_prefix(line, quote);
    layout->quoted |= quoted;
    layout->respelt |= quoted != cell_is_quoted(cell);
    if (cell.size && !text.size)
        return false;
    if (quoted)
        return take_prefix(line, text) && take_prefix(line, quote);
    return !memchr(text.data, '"', text.size) && !memchr(text.data, layout->delimiter, text.size) &&
           take_prefix(line, text);
}

static bool holds_row(struct file_layout *layout, struct span line, const struct chunk *chunk, uint32_t row)
{
    struct file_layout seen = *layout;
    bool same = line.size > 0;
    for (uint32_t field = 0; same && field < chunk->width; field++)
        same = (!field || take_prefix(&line, (struct span){&seen.delimiter, 1})) &&
               take_cell(&seen, &line, chunk_cell(chunk, row, field));
    if (same && !line.size)
        *layout = seen;
    return same && !line.size;
}

static int compare_lines(struct comparison *self, struct chunk *chunk, struct error *err)
{
    if (chunk_index(chunk, err) < 0)
        return -1;
    for (uint32_t row = 0; row < chunk->rows && !self->differs; self->started = true) {
        struct span line;
        if (next_line(self, 3 * chunk->size + MIB, &line, err) < 0)
            return -1;
        if (holds_row(&self->layout, line, chunk, row))
            row++;
        else if (self->started)
            self->differs = true;
        else if (!(self->layout.header = (struct span){arena_copy(self->arena, line.data, line.size, err), line.size})
                      .data)
            return -1;
    }
    return 0;
}

/* Whether a file that has the chunk's very bytes gives its rows. */
static bool is_simple(const struct chunk *chunk, const struct file_layout *layout)
{
    return layout->delimiter == ',' && !memchr(chunk->text, '"', chunk->size) &&
           (chunk->width > 1 || (chunk->text[0] != '\n' && !memmem(chunk->text, chunk->size, "\n\n", 2))) &&
           !(layout->header.size && memmem(chunk->text, chunk->size, layout->header.data, layout->header.size));
}

static int compare_chunk(void *context, unsigned, struct chunk *chunk, struct error *err)
{
    struct comparison *self = context;
    if (run_check(self->outer, err) < 0 || chunk_turn_enter(&self->gate, chunk, err) < 0 ||
        load(self, chunk->size, err) < 0)
        return -1;
    struct span left = unread(self);
    if (chunk->rows && self->started && take_prefix(&left, (struct span){chunk->text, chunk->size}) &&
        is_simple(chunk, &self->layout))
        self->used += chunk->size;
    else if (chunk->rows && compare_lines(self, chunk, err) < 0)
        return -1;
    if (self->differs)
        return error_set(err, DIFFERS, "the lines are not the rows");
    self->outer->control->work_done += chunk->size;
    chunk_turn_leave(&self->gate, chunk);
    return 0;
}

static int compare(struct comparison *self, const struct source *source, struct run *run, struct error *err)
{
    uint32_t count = source->scan->schema.count;
    struct want *wants = run_array(run, struct want, count, err);
    if (!wants || buffer_reserve(&self->text, self->memory, CHUNK_BYTES, err) < 0)
        return -1;
    for (uint32_t i = 0; i < count; i++)
        wants[i].column = i;
    for (uint32_t i = 0; i < source->fields.count; i++)
        wants[source->fields.needs[i].column].use = source->fields.needs[i].use;
    struct stream *stream = plan_open_exact(source->scan, run, wants, count, err);
    int status = stream ? stream_drain(stream, compare_chunk, self, err) : -1;
    stream_close(stream);
    struct span line = {};
    if (status == 0)
        status = next_line(self, MIB, &line, err);
    self->differs |= line.size > 0;
    return status;
}

/* Links give the files names that Spark neither hides, nor takes for globs or compressed files. */
static int link_parts(const struct source *source, const struct staging *staging, struct error *err)
{
    size_t count;
    const struct part *parts = scan_parts(source->scan, &count);
    if (mkdirat(staging->fd, source->name, 0700) < 0)
        return error_errno(err, "cannot make a directory in '%s'", staging->path);
    fchmodat(staging->fd, source->name, staging->mode, 0);
    for (uint64_t i = 0, start = 0; i < count; start += (uint64_t)parts[i++].status.st_size + 1) {
        char name[64];
        snprintf(name, sizeof name, "%s/%llu", source->name, (unsigned long long)start);
        if (symlinkat(parts[i].path, staging->fd, name) < 0) {
            error_errno(err, "cannot make a link in '%s'", staging->path);
            return error_hint(
                err, "if that storage has no links, set \"copy_inputs\":true in the configuration's \"spark\"");
        }
    }
    return 0;
}

/* The scan has a run of its own, so that nothing of it is counted if the rows have to be copied after all. */
int supply_in_place(struct source *source, struct arena *arena, const struct staging *staging, struct run *run,
                    struct error *err)
{
    struct run_control control = {run->control->budget, run->control->threads, .spill_dir = run->control->spill_dir};
    struct run own;
    if (run_open(&own, &control, err) < 0)
        return -1;
    size_t count;
    char delimiter = scan_delimiter(source->scan);
    struct comparison self = {run,
                              &own.memory,
                              arena,
                              .layout = {true, .delimiter = (char)(delimiter ? delimiter : ',')},
                              .part = scan_parts(source->scan, &count),
                              .fd = -1};
    self.end = self.part + count;
    int status = compare(&self, source, &own, err);
    close_part(&self);
    run_close(&own);
    if (self.differs && (status == 0 || err->code == DIFFERS))
        return 0;
    if (status < 0 || link_parts(source, staging, err) < 0)
        return -1;
    source->layout = self.layout;
    run->control->rows_in += control.rows_in;
    return 1;
}

bool supply_is_unchanged(const struct source *source)
{
    size_t count = 0;
    const struct part *parts = source->layout.in_place ? scan_parts(source->scan, &count) : nullptr;
    struct stat now;
    for (size_t i = 0; i < count; i++)
        if (stat(parts[i].path, &now) < 0 || now.st_size != parts[i].status.st_size)
            return false;
    return true;
}
