/* A row is a header, its origin, key, value and state. The header is the size of the key and twice that of the value
 * plus `gone`, in a byte each; or LONG_HEADER, and then those two and the size of the state in four bytes each. */
#include "engine/derive/layer.h"

#include <unistd.h>
#include <xxhash.h>

#include "engine/base/file.h"

#define LONG_HEADER UINT8_MAX
#define HEADER_MOST (13 + 8)
#define BLOCK_LEAST (2 * KIB)
#define READ_MOST (64 * KIB)
#define LAYER_NAME "a derived table's rows"

static const struct mark *marks_of(const struct layer *layer)
{
    return (const struct mark *)layer->marks.data;
}

static int refuse_damaged(struct error *err)
{
    return error_set(err, EBADMSG, "%s are damaged", LAYER_NAME);
}

static json_int_t marks_checksum(const struct layer *layer)
{
    return (json_int_t)(XXH3_64bits(layer->marks.data, layer->marks.size) >> 1);
}

json_t *layer_describe(const struct layer *layer)
{
    return json_pack("[IIII]", (json_int_t)layer->id, (json_int_t)layer->size, (json_int_t)layer->marks.size,
                     marks_checksum(layer));
}

int layer_open(struct layer *layer, struct run *run, int fd, const json_t *description, struct error *err)
{
    json_int_t id = 0, size = 0, marks = 0, checksum = 0;
    json_unpack((json_t *)description, "[IIII]", &id, &size, &marks, &checksum);
    *layer = (struct layer){.fd = fd, .id = (uint64_t)id, .size = (uint64_t)size};
    if (buffer_reserve(&layer->marks, &run->memory, (size_t)marks, err) < 0) {
        close(fd);
        return -1;
    }
    ssize_t got = file_read_at(fd, layer->marks.data, (size_t)marks, layer->size, LAYER_NAME, err);
    if (got < 0)
        return -1;
    layer->marks.size = (size_t)got;
    return marks_checksum(layer) == checksum ? 0 : refuse_damaged(err);
}

int layer_finish(const struct layer *layer, struct error *err)
{
    return file_write_at(layer->fd, layer->marks.data, layer->marks.size, layer->size, LAYER_NAME, err);
}

void layer_close(struct layer *layer)
{
    if (layer->marks.data)
        close(layer->fd);
    buffer_release(&layer->marks);
    *layer = (struct layer){};
}

/* Writing */

size_t layer_block_size(const struct run *run, uint64_t bytes)
{
    size_t most_marks = MIN(MAX(run->control->budget->limit / 256, 256 * KIB), 8 * MIB) / sizeof(struct mark);
    return MAX(BLOCK_LEAST, bytes / most_marks);
}

static void pad_key(char padded[MARK_KEY_BYTES], struct span key)
{
    memcpy(memset(padded, 0, MARK_KEY_BYTES), key.data, MIN(key.size, MARK_KEY_BYTES));
}

static int start_block(struct blocks_ahead *ahead, struct run *run, struct span key, struct error *err)
{
    struct mark mark = {.offset = ahead->bytes.size};
    pad_key(mark.key, key);
    ahead->block_end = ahead->bytes.size + ahead->block_size;
    return buffer_append(&ahead->marks, &run->memory, &mark, sizeof mark, err);
}

int layer_add(struct blocks_ahead *ahead, struct run *run, const struct pair *pair, struct error *err)
{
    struct buffer *bytes = &ahead->bytes;
    size_t size = HEADER_MOST + pair->key.size + pair->value.size + pair->state.size;
    if ((unlikely(bytes->size >= ahead->block_end) && start_block(ahead, run, pair->key, err) < 0) ||
        buffer_reserve(bytes, &run->memory, size, err) < 0)
        return -1;
    char *to = bytes->data + bytes->size;
    size_t value = 2 * pair->value.size + pair->gone;
    if (likely(pair->key.size < LONG_HEADER && value <= UINT8_MAX && !pair->state.size)) {
        *to++ = (char)pair->key.size;
        *to++ = (char)value;
    } else {
        uint32_t sizes[] = {(uint32_t)pair->key.size, (uint32_t)value, (uint32_t)pair->state.size};
        *to = (char)LONG_HEADER;
        to = mempcpy(to + 1, sizes, sizeof sizes);
    }
    store64(to, pair->origin);
    to = copy_over(to + 8, pair->key.data, pair->key.size);
    if (pair->value.size)
        to = copy_over(to, pair->value.data, pair->value.size);
    if (pair->state.size)
        to = copy_over(to, pair->state.data, pair->state.size);
    bytes->size = (size_t)(to - bytes->data);
    return 0;
}

void layer_seal_blocks(struct blocks_ahead *ahead)
{
    struct mark *marks = (struct mark *)ahead->marks.data;
    for (size_t i = 0, count = ahead->marks.size / sizeof *marks; i < count; i++) {
        size_t end = i + 1 < count ? marks[i + 1].offset : ahead->bytes.size;
        marks[i].checksum = (uint32_t)XXH3_64bits(ahead->bytes.data + marks[i].offset, end - marks[i].offset);
    }
}

int layer_place(struct layer *layer, struct run *run, struct blocks_ahead *ahead, struct error *err)
{
    if (!ahead->bytes.size)
        return 0;
    if (!layer->marks.data && (layer->fd = file_open_temporary(run->control->spill_dir, err)) < 0)
        return -1;
    for (size_t at = 0; at < ahead->marks.size; at += sizeof(struct mark))
        ((struct mark *)(ahead->marks.data + at))->offset += layer->size;
    ahead->offset = layer->size;
    layer->size += ahead->bytes.size;
    int status = buffer_append(&layer->marks, &run->memory, ahead->marks.data, ahead->marks.size, err);
    if (!layer->marks.data)
        close(layer->fd);
    return status;
}

int layer_write(const struct layer *layer, struct blocks_ahead *ahead, struct error *err)
{
    size_t size = ahead->bytes.size;
    ahead->bytes.size = ahead->marks.size = ahead->block_end = 0;
    return size ? file_write_at(layer->fd, ahead->bytes.data, size, ahead->offset, LAYER_NAME, err) : 0;
}

/* Reading */

static uint64_t block_start(const struct layer *layer, size_t block)
{
    return block < layer_block_count(layer) ? marks_of(layer)[block].offset : layer->size;
}

static const char *loaded_block(const struct layer_reader *reader, size_t block)
{
    return reader->bytes.data + (block_start(reader->layer, block) - block_start(reader->layer, reader->first));
}

/* Reads one block, and as many after it as fit in `size`. */
static int load(struct layer_reader *reader, size_t first, size_t size, struct error *err)
{
    const struct layer *layer = reader->layer;
    uint64_t start = block_start(layer, first);
    size_t end = first + 1;
    while (end < layer_block_count(layer) && block_start(layer, end + 1) - start <= size)
        end++;
    size = block_start(layer, end) - start;
    reader->first = reader->end = first;
    reader->bytes.size = 0;
    if (buffer_reserve(&reader->bytes, &reader->run->memory, size, err) < 0)
        return -1;
    ssize_t got = file_read_at(layer->fd, reader->bytes.data, size, start, LAYER_NAME, err);
    if (got < 0)
        return -1;
    for (size_t block = first; block < end; block++) {
        const char *bytes = loaded_block(reader, block);
        size_t length = (size_t)(loaded_block(reader, block + 1) - bytes);
        if ((size_t)got < size || (uint32_t)XXH3_64bits(bytes, length) != marks_of(layer)[block].checksum)
            return refuse_damaged(err);
    }
    reader->bytes.size = size;
    reader->end = end;
    reader->next = reader->bytes.data;
    return 0;
}

ALWAYS_INLINE int advance(struct layer_reader *reader, struct error *err)
{
    if (unlikely(reader->next == reader->bytes.data + reader->bytes.size)) {
        reader->has_pair = false;
        if (reader->end == layer_block_count(reader->layer))
            return 0;
        if (load(reader, reader->end, MIN(2 * reader->bytes.size, READ_MOST), err) < 0)
            return -1;
    }
    const char *at = reader->next;
    uint32_t sizes[] = {(uint8_t)at[0], (uint8_t)at[1], 0};
    if (unlikely(sizes[0] == LONG_HEADER)) {
        memcpy(sizes, at + 1, sizeof sizes);
        at += 1 + sizeof sizes;
    } else {
        at += 2;
    }
    const char *key = at + 8, *value = key + sizes[0], *state = value + sizes[1] / 2;
    reader->pair = (struct pair){{key, sizes[0]}, {value, sizes[1] / 2}, {state, sizes[2]}, load64(at), sizes[1] & 1};
    reader->next = state + sizes[2];
    reader->has_pair = true;
    return 0;
}

int layer_next(struct layer_reader *reader, struct error *err)
{
    return advance(reader, err);
}

int layer_seek_block(struct layer_reader *reader, size_t block, struct error *err)
{
    reader->has_pair = false;
    if ((block < reader->first || block >= reader->end) && load(reader, block, 0, err) < 0)
        return -1;
    reader->next = loaded_block(reader, block);
    return advance(reader, err);
}

/* The last block that starts before the key, or else the first. */
static int find_block(struct layer_reader *reader, struct span key, size_t *out, struct error *err)
{
    char padded[MARK_KEY_BYTES];
    pad_key(padded, key);
    size_t low = 0, high = layer_block_count(reader->layer);
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        int order = memcmp(marks_of(reader->layer)[middle].key, padded, sizeof padded);
        if (!order && layer_seek_block(reader, middle, err) < 0)
            return -1;
        *((order ? order : pair_compare_keys(reader->pair.key, key)) < 0 ? &low : &high) = middle;
    }
    *out = low;
    return 0;
}

int layer_seek(struct layer_reader *reader, struct span key, struct error *err)
{
    size_t block;
    if (!layer_block_count(reader->layer))
        return 0;
    if (find_block(reader, key, &block, err) < 0)
        return -1;
    bool on_the_way = reader->has_pair && block >= reader->first && block < reader->end &&
                      reader->next > loaded_block(reader, block) && pair_compare_keys(reader->pair.key, key) < 0;
    int status = on_the_way ? 0 : layer_seek_block(reader, block, err);
    while (status == 0 && reader->has_pair && pair_compare_keys(reader->pair.key, key) < 0)
        status = advance(reader, err);
    return status;
}
