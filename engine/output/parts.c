/* Landmarks fall where chunks happened to end, so they are only places to start looking from: a cut depends on the
 * file's bytes alone. */
#include "engine/output/parts.h"

#include "engine/base/file.h"

static const struct boundary *landmarks_list(const struct landmarks *landmarks, size_t *count)
{
    *count = landmarks->list.size / sizeof(struct boundary);
    return (const struct boundary *)landmarks->list.data;
}

int landmarks_note(struct landmarks *landmarks, struct run *run, struct boundary boundary, bool final,
                   struct error *err)
{
    size_t count;
    const struct boundary *list = landmarks_list(landmarks, &count);
    if (count && !final && boundary.offset - list[count - 1].offset < CHUNK_BYTES / 2)
        return 0;
    return buffer_append(&landmarks->list, &run->memory, &boundary, sizeof boundary, err);
}

/* The last landmark at or before an offset, short of the final one. */
static const struct boundary *landmark_before(const struct landmarks *landmarks, uint64_t offset)
{
    size_t low = 0, high;
    const struct boundary *list = landmarks_list(landmarks, &high);
    for (high--; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(list[middle].offset <= offset ? &low : &high) = middle;
    }
    return list + low;
}

static int read_between(int fd, char *to, uint64_t start, uint64_t end, struct error *err)
{
    return spill_read(&(struct spill){.fd = fd, .open = true}, to, end - start, start, err);
}

static size_t row_size(const struct writer *writer, const char *row, size_t left)
{
    if (writer->cuts == CUTS_AT_RECORDS)
        return writer->record_size;
    bool quoted = false;
    size_t size = 0;
    for (; size + 1 < left && (row[size] != '\n' || quoted); size++)
        quoted ^= row[size] == '"' && writer->cuts == CUTS_AT_UNQUOTED_LINES;
    return size + 1;
}

int parts_cut(const struct landmarks *landmarks, const struct writer *writer, int fd, uint32_t parts,
              struct boundary *cuts, struct run *run, struct error *err)
{
    size_t count;
    const struct boundary *list = landmarks_list(landmarks, &count), *loaded = list + count;
    uint64_t total = list[count - 1].offset - list[0].offset;
    struct buffer text = {};
    struct boundary at = cuts[0] = list[0];
    cuts[parts] = list[count - 1];
    for (uint32_t i = 1; i < parts; i++) {
        uint64_t target = list[0].offset + total / parts * i + total % parts * i / parts;
        const struct boundary *from = landmark_before(landmarks, target);
        if (from != loaded) {
            if (run_check(run, err) < 0 ||
                buffer_reserve(&text, &run->memory, from[1].offset - from->offset, err) < 0 ||
                read_between(fd, text.data, from->offset, from[1].offset, err) < 0)
                return -1;
            at = *(loaded = from);
        }
        while (at.offset < target) {
            /* NOLINTNEXTLINE(*NullPointerArithm): there is text before the target */
            size_t size = row_size(writer, text.data + (at.offset - from->offset), from[1].offset - at.offset);
            if (at.offset + size / 2 > target)
                break;
            at = (struct boundary){at.offset + size, at.rows_before + 1};
        }
        cuts[i] = at;
    }
    buffer_release(&text);
    return 0;
}

struct part_stream {
    struct stream stream;
    int fd;
    struct boundary start, end;
    const struct boundary *first, *last; /* chunk n lies between first[n] and first[n + 1] */
    atomic_size_t taken;
};

static int part_next(struct stream *stream, unsigned worker, struct chunk **out, struct error *err)
{
    struct part_stream *part = (struct part_stream *)stream;
    size_t number = part->taken++;
    if (number > (size_t)(part->last - part->first))
        return 0;
    const struct boundary *from = part->first + number;
    struct boundary start = number ? *from : part->start, end = from == part->last ? part->end : from[1];
    struct chunk *chunk = chunk_new(stream->run, worker, stream->width, end.offset - start.offset, err);
    if (!chunk || read_between(part->fd, chunk->text, start.offset, end.offset, err) < 0)
        return -1;
    chunk->size = end.offset - start.offset;
    chunk->rows = (uint32_t)(end.rows_before - start.rows_before);
    chunk->seq = number;
    *out = chunk;
    return 1;
}

struct stream *parts_read(const struct landmarks *landmarks, int fd, uint32_t width, const struct boundary cuts[2],
                          struct run *run, struct error *err)
{
    struct part_stream *part = run_array(run, struct part_stream, 1, err);
    if (!part)
        return nullptr;
    *part = (struct part_stream){.stream = {.next = part_next, .run = run, .width = width},
                                 .fd = fd,
                                 .start = cuts[0],
                                 .end = cuts[1],
                                 .first = landmark_before(landmarks, cuts[0].offset),
                                 .last = landmark_before(landmarks, cuts[1].offset)};
    return &part->stream;
}
