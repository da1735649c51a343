/* Staging an input of derived tables. Each line says where it stood, so workers write theirs in any order. */
#include <unistd.h>

#include "engine/base/file.h"
#include "engine/derive/json_text.h"
#include "engine/derive/keycode.h"
#include "engine/derive/remote.h"
#include "engine/spark/supply.h"

struct listing {
    struct sink sink;
    struct run *run;
    int fd;
    atomic_uint_fast64_t size;
    struct {
        struct buffer lines;
    } CACHE_ALIGNED workers[RUN_MAX_THREADS];
};

static int flush(struct listing *self, struct buffer *lines, struct error *err)
{
    size_t size = lines->size;
    lines->size = 0;
    return file_write_at(self->fd, lines->data, size, atomic_fetch_add(&self->size, size), "the staged copy", err);
}

static int put_pair(struct sink *sink, unsigned worker, const struct pair *pair, struct error *err)
{
    struct listing *self = (struct listing *)sink;
    struct buffer *lines = &self->workers[worker].lines;
    size_t bound = REAL_TEXT_MAX + KEYCODE_TEXT_BOUND(pair->key.size) + pair->value.size;
    if (buffer_reserve(lines, &self->run->memory, bound, err) < 0)
        return -1;
    char *to = integer_print(lines->data + lines->size, (int64_t)pair->origin);
    to = json_text_tidy(stpcpy(keycode_print(stpcpy(to, "\t"), pair->key), "\t"), pair->value);
    *to++ = '\n';
    lines->size = (size_t)(to - lines->data);
    return lines->size < CHUNK_BYTES ? 0 : flush(self, lines, err);
}

int supply_pairs(const struct source *source, const struct staging *staging, struct run *run, struct error *err)
{
    struct listing *self = run_array(run, struct listing, 1, err);
    if (!self || (self->fd = staging_create(staging, source->name, false, err)) < 0)
        return -1;
    self->sink.take = put_pair;
    self->run = run;
    int status = remote_list_input(source->table, run, &self->sink, err);
    for (unsigned worker = 0; worker < run->threads; worker++) {
        status = status < 0 ? -1 : flush(self, &self->workers[worker].lines, err);
        buffer_release(&self->workers[worker].lines);
    }
    return close(self->fd) < 0 && status == 0 ? error_errno(err, "cannot write the staged copy") : status;
}
