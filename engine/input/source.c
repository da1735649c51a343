/* Opening a part, and its bytes in order. They gather in a window, from the file or from a decoder. */
#include "engine/input/source.h"

#include <fcntl.h>
#include <strings.h>
#include <unistd.h>

#include "engine/base/file.h"
#include "engine/input/decoder.h"

/* Enough to tell a file's format, and to hold most small parts whole. */
#define FIRST_READ_BYTES (16 * KIB)

static int refuse_changed(const struct source *source, struct error *err)
{
    error_format(err, ESTALE, "the file changed while it was being read");
    return error_locate(err, source->part->name, 0, 0);
}

static bool is_same_or_longer(const struct stat *now, const struct stat *then)
{
    bool touched = now->st_mtim.tv_sec != then->st_mtim.tv_sec || now->st_mtim.tv_nsec != then->st_mtim.tv_nsec;
    return now->st_dev == then->st_dev && now->st_ino == then->st_ino &&
           (now->st_size > then->st_size || (now->st_size == then->st_size && !touched));
}

void source_borrow(struct source *source, const struct part *part, struct run *run, int fd, uint64_t start,
                   uint64_t end)
{
    *source = (struct source){.morsel_bytes = CHUNK_BYTES,
                              .part = part,
                              .run = run,
                              .fd = fd,
                              .borrowed = true,
                              .size = end,
                              .position = start};
}

int source_open(struct source *source, const struct part *part, struct run *run, bool decompress, struct error *err)
{
    /* O_NONBLOCK, in case a named pipe has taken the file's place. */
    int fd = open(part->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    source_borrow(source, part, run, fd, 0, (uint64_t)part->status.st_size);
    source->borrowed = fd < 0;
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return errno == ENOENT ? refuse_changed(source, err) : error_errno(err, "cannot open the file");
    if (!is_same_or_longer(&status, &part->status))
        return refuse_changed(source, err);
    if (!decompress)
        return 0;

    struct span head;
    if (source_peek(source, FIRST_READ_BYTES, &head, err) < 0)
        return -1;
    const struct codec *codec = codec_recognise(head);
    source->compression = codec ? codec->name : nullptr;
    return codec ? decoder_push(source, codec, nullptr, err) : 0;
}

int source_decode_text(struct source *source, const char *encoding, struct error *err)
{
    static const struct {
        struct span bytes;
        const char *encoding;
    } marks[] = {
        {{"\xef\xbb\xbf", 3}, "UTF-8"}, {{"\xff\xfe\0\0", 4}, "UTF-32LE"}, {{"\0\0\xfe\xff", 4}, "UTF-32BE"},
        {{"\xff\xfe", 2}, "UTF-16LE"},  {{"\xfe\xff", 2}, "UTF-16BE"},
    };
    struct span head;
    if (source_peek(source, 6, &head, err) < 0)
        return -1;
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (span_equal((struct span){head.data, MIN(head.size, marks[i].bytes.size)}, marks[i].bytes)) {
            source_skip(source, marks[i].bytes.size);
            encoding = marks[i].encoding;
            /* A program that took the mark for text has saved it behind one of its own. */
            if (i == 0 && head.size >= 6 && memcmp(head.data, head.data + 3, 3) == 0)
                source_skip(source, 3);
            break;
        }
    }
    if (!encoding || strcasecmp(encoding, "UTF-8") == 0 || strcasecmp(encoding, "UTF8") == 0)
        return 0;
    source->encoding = encoding;
    return decoder_push(source, &encoding_codec, encoding, err);
}

void source_close(struct source *source)
{
    decoder_close(source->decoder);
    if (source->part && !source->borrowed)
        close(source->fd);
    buffer_release(&source->window);
    *source = (struct source){};
}

int source_read_at(const struct source *source, void *to, size_t size, uint64_t offset, struct error *err)
{
    ssize_t got = file_read_at(source->fd, to, size, offset, source->part->name, err);
    return got < 0 ? -1 : (size_t)got < size ? refuse_changed(source, err) : 0;
}

/* Says on which of the lines not yet passed a decoder met its fault. */
static int locate_in_window(const struct source *source, struct error *err)
{
    err->line = 1;
    for (size_t at = source->passed; source->window.data && at < source->window.size; at++)
        err->line += source->window.data[at] == '\n';
    return -1;
}

/* Adds up to `size` bytes to the window, which must start at the source's position. */
static int widen_window(struct source *source, size_t size, struct error *err)
{
    struct buffer *window = &source->window;
    uint64_t offset = source->position + window->size;
    if (source->decoder) /* nothing says how much is to come, so grow by steps */
        size = MAX(MIN(size, MAX(window->capacity, FIRST_READ_BYTES)), 16);
    else
        size = MIN(MAX(size, FIRST_READ_BYTES), source->size - offset);
    if (buffer_reserve(window, &source->run->memory, size, err) < 0)
        return -1;
    if (!source->decoder) {
        source->drained = offset + size == source->size;
        window->size += size;
        /* NOLINTNEXTLINE(*NullPointerArithm): room was reserved */
        return source_read_at(source, window->data + window->size - size, size, offset, err);
    }
    /* NOLINTNEXTLINE(*NullPointerArithm): room was reserved */
    ssize_t got = decoder_read(source->decoder, window->data + window->size, size, err);
    if (got < 0)
        return locate_in_window(source, err);
    source->drained = got == 0;
    window->size += (size_t)got;
    return 0;
}

int source_peek(struct source *source, size_t size, struct span *out, struct error *err)
{
    struct buffer *window = &source->window;
    if (window->size - source->passed < size && !source->drained && source->passed) {
        window->size -= source->passed;
        memmove(window->data, window->data + source->passed, window->size);
        source->passed = 0;
    }
    while (!source->drained && (window->size - source->passed < size || !window->data))
        if (widen_window(source, size - window->size, err) < 0)
            return -1;
    *out = (struct span){window->data + source->passed, window->size - source->passed};
    return 0;
}

void source_skip(struct source *source, size_t size)
{
    source->passed += size;
    source->position += size;
}

int source_take_bytes(struct source *source, struct morsel *morsel, size_t size, struct error *err)
{
    size_t shown = source->window.size - source->passed;
    morsel->offset = source->position;
    if (!source->decoder && shown < size) {
        morsel->pending = MORSEL_BYTES;
        morsel->size = MIN(size, source->size - source->position);
        source->position += morsel->size;
        source->window.size = source->passed = 0;
        return morsel->size > 0;
    }
    struct span bytes;
    if (source_peek(source, size, &bytes, err) < 0)
        return -1;
    morsel->pending = MORSEL_LOADED;
    morsel->size = MIN(size, bytes.size);
    morsel->store.size = 0;
    if (buffer_append(&morsel->store, &source->run->memory, bytes.data, morsel->size, err) < 0)
        return -1;
    morsel->text = (struct span){morsel->store.data, morsel->size};
    source_skip(source, morsel->size);
    return morsel->size > 0;
}

bool source_has_grown(const struct source *source)
{
    struct stat status;
    return !source->borrowed && fstat(source->fd, &status) == 0 && (uint64_t)status.st_size > source->size;
}

uint64_t source_progress(const struct source *source)
{
    return source->decoder ? decoder_progress(source->decoder) : source->position;
}

bool source_work_ahead(struct source *source)
{
    return source->decoder && decoder_work_ahead(source->decoder);
}

int source_check_record(const struct source *source, size_t size, struct error *err)
{
    size_t limit = memory_record_limit(source->run->control->budget);
    if (size <= limit)
        return 0;
    error_format(err, EFBIG, "a record is longer than the limit of %zu KiB", limit / KIB);
    return error_hint(err, "the limit is 64 MiB or an eighth of \"memory\"; an unclosed quote can cause this");
}
