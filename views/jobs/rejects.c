/* Rows are encoded into a buffer, which is written whenever it holds a chunk's worth. */
#include "views/jobs/rejects.h"

#include "engine/base/chunk.h"
#include "engine/base/file.h"

#define HEADER "file,line,reason,text\n"

int rejects_flush(struct rejects *rejects, struct error *err)
{
    struct buffer *pending = &rejects->pending;
    if (file_write_at(rejects->fd, pending->data, pending->size, rejects->size, "the rejected rows", err) < 0)
        return -1;
    rejects->size += pending->size;
    pending->size = 0;
    return 0;
}

int rejects_add(void *context, const char *file, uint64_t line, const char *reason, struct span text, struct error *err)
{
    struct rejects *rejects = context;
    if (!rejects)
        return 0;
    struct buffer *pending = &rejects->pending;
    if (!rejects->rows++ && buffer_append(pending, rejects->account, HEADER, strlen(HEADER), err) < 0)
        return -1;
    char number[24];
    snprintf(number, sizeof number, "%ju", (uintmax_t)line);
    const struct span values[] = {span_of(file ? file : ""), span_of(number), span_of(reason), text};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        if (buffer_reserve(pending, rejects->account, CELL_BOUND(values[i].size) + 1, err) < 0)
            return -1;
        pending->size = cell_encode(pending->data + pending->size, values[i]) - pending->data;
        pending->data[pending->size++] = i + 1 < COUNT_OF(values) ? ',' : '\n';
    }
    return pending->size < CHUNK_BYTES ? 0 : rejects_flush(rejects, err);
}
