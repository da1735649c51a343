/* Cutting a source into morsels of whole lines.
 *
 * A plain file is cut at fixed offsets without being read. The morsel for offsets a to b runs from the first line
 * end at or after a to the first at or after b, so neighbours agree without talking. Decoded bytes come in order
 * anyway, and are cut at the last line end that has arrived. */
#include "engine/input/source.h"

#define PAGE_BYTES (4 * KIB)
#define OVERLAP_BYTES 512 /* read past a morsel's offset, to find its last line's end */
#define NOT_FOUND SIZE_MAX

static bool is_line_end(const struct source *source, char byte)
{
    return byte == '\n' || (byte == '\r' && source->bare_returns);
}

/* Whether a record starts at `at`, which is after a line end. Text too short to tell says no. */
static bool starts_record(const struct source *source, struct span text, size_t at)
{
    if (text.data[at - 1] == '\r' && (at == text.size || text.data[at] == '\n'))
        return false;
    size_t size = source->record_prefix ? strlen(source->record_prefix) : 0;
    return size <= text.size - at && (!size || memcmp(text.data + at, source->record_prefix, size) == 0);
}

/* The first record that starts after `from`. */
static size_t next_record(const struct source *source, struct span text, size_t from)
{
    while (from < text.size) {
        const char *at = text.data + from, *end = memchr(at, '\n', text.size - from);
        const char *early =
            source->bare_returns ? memchr(at, '\r', end ? (size_t)(end - at) : text.size - from) : nullptr;
        if (!end && !early)
            break;
        from = (size_t)((early ? early : end) - text.data) + 1;
        if (starts_record(source, text, from))
            return from;
    }
    return NOT_FOUND;
}

/* The last record that starts at or before `from`, or 0. */
static size_t previous_record(const struct source *source, struct span text, size_t from)
{
    while (from && !(is_line_end(source, text.data[from - 1]) && starts_record(source, text, from)))
        from--;
    return from;
}

size_t source_footer_start(const struct source *source, struct span text)
{
    size_t at = text.size;
    if (!source->footer)
        return at;
    while (at && (text.data[at - 1] == '\n' || text.data[at - 1] == '\r'))
        at--;
    for (uint32_t line = 0; line < source->footer && at; line++)
        at = previous_record(source, text, at - 1);
    return at;
}

/* The size of the file's last bytes without a line that is still being written. */
static size_t finished_size(const struct source *source, struct span text)
{
    bool whole = !text.size || is_line_end(source, text.data[text.size - 1]);
    return whole || !source_has_grown(source) ? text.size : previous_record(source, text, text.size);
}

int source_skip_lines(struct source *source, uint64_t count, uint64_t *lines, struct error *err)
{
    for (size_t size = 1; count;) {
        struct span text;
        if (source_check_record(source, size - 1, err) < 0 || source_peek(source, size, &text, err) < 0)
            return -1;
        size_t next = next_record(source, text, 0);
        if (next == NOT_FOUND && !source->drained) {
            size = text.size + text.size / 4 + 1;
            continue;
        }
        if (!text.size)
            break;
        source_skip(source, MIN(next, text.size));
        size = 1;
        count--;
        ++*lines;
    }
    return 0;
}

static int take_lines_in_order(struct source *source, struct morsel *morsel, struct error *err)
{
    for (size_t size = source->morsel_bytes;; size += MAX(size / 4, PAGE_BYTES)) {
        struct span text;
        if (source_peek(source, size, &text, err) < 0)
            return -1;
        bool is_all = source->drained && text.size <= size;
        text.size = is_all ? finished_size(source, text) : MIN(text.size, size);
        size_t cut = source_footer_start(source, text);
        if (!is_all)
            cut = previous_record(source, text, cut);
        size_t first_record = MIN(next_record(source, text, 0), text.size);
        if (source_check_record(source, cut ? first_record : text.size, err) < 0)
            return -1;
        if (cut || is_all)
            return cut ? source_take_bytes(source, morsel, cut, err) : 0;
    }
}

int source_take_lines(struct source *source, struct morsel *morsel, struct error *err)
{
    if (source->decoder || source->footer || source->drained)
        return take_lines_in_order(source, morsel, err);
    if (!source->lines_start)
        source->lines_start = source->position + 1;
    uint64_t end = MIN(source->position / PAGE_BYTES * PAGE_BYTES + source->morsel_bytes, source->size);
    morsel->pending = MORSEL_LINES;
    morsel->offset = source->position;
    morsel->size = end - source->position;
    source->position = end;
    return morsel->size > 0;
}

/* Reads up to `size` more bytes into the morsel's store, and makes its text all that is there. */
static int load_more(const struct source *source, struct morsel *morsel, size_t size, struct error *err)
{
    struct buffer *store = &morsel->store;
    uint64_t offset = morsel->offset + store->size;
    size = MIN(size, source->size - offset);
    if (buffer_reserve(store, &source->run->memory, size, err) < 0 ||
        source_read_at(source, store->data + store->size, size, offset, err) < 0)
        return -1;
    store->size += size;
    morsel->text = (struct span){store->data, store->size};
    return 0;
}

/* Reads on until the record that crosses the morsel's last offset has ended, and cuts the text there. */
static int load_last_record(const struct source *source, struct morsel *morsel, struct error *err)
{
    size_t end, last = NOT_FOUND;
    while ((end = next_record(source, morsel->text, morsel->size)) == NOT_FOUND) {
        if (morsel->offset + morsel->text.size == source->size) {
            end = finished_size(source, morsel->text);
            break;
        }
        if (last == NOT_FOUND)
            last = previous_record(source, morsel->text, morsel->size);
        size_t length = morsel->text.size - last;
        if (source_check_record(source, length, err) < 0 ||
            load_more(source, morsel, MAX(length / 4, PAGE_BYTES), err) < 0)
            return -1;
    }
    morsel->text.size = end;
    return last != NOT_FOUND && end > last ? source_check_record(source, end - last, err) : 0;
}

/* Says on which of the morsel's lines a record that is too long starts. */
static int locate_long_record(const struct source *source, const struct morsel *morsel, size_t start, struct error *err)
{
    err->line = 1;
    for (size_t at = start; at < morsel->size; at++)
        err->line += morsel->text.data[at] == '\n' && starts_record(source, morsel->text, at + 1);
    return -1;
}

int source_load(const struct source *source, struct morsel *morsel, struct error *err)
{
    if (morsel->pending == MORSEL_LOADED)
        return 0;
    bool lines = morsel->pending == MORSEL_LINES;
    morsel->pending = MORSEL_LOADED;
    morsel->store.size = 0;
    if (load_more(source, morsel, morsel->size + (lines ? OVERLAP_BYTES : 0), err) < 0)
        return -1;
    if (!lines)
        return 0;
    size_t start = morsel->offset + 1 == source->lines_start ? 0 : next_record(source, morsel->text, 0);
    if (start > morsel->size) {
        morsel->text.size = 0;
        return 0;
    }
    if (load_last_record(source, morsel, err) < 0)
        return err->code == EFBIG ? locate_long_record(source, morsel, start, err) : -1;
    morsel->text = (struct span){morsel->text.data + start, morsel->text.size - MIN(start, morsel->text.size)};
    return 0;
}
