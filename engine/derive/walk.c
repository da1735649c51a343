#include "engine/derive/walk.h"

#include "engine/derive/keycode.h"

#define STRETCH_BYTES (128 * KIB)

uint64_t layers_size(struct layers layers)
{
    uint64_t size = 0;
    for (uint32_t i = 0; i < layers.count; i++)
        size += layers.items[i].size;
    return size;
}

int walk_open(struct walk *walk, struct run *run, struct layers layers, struct error *err)
{
    if (walk->readers)
        return 0;
    *walk = (struct walk){run, layers, .readers = run_array(run, struct layer_reader, layers.count, err)};
    for (uint32_t i = 0; walk->readers && i < layers.count; i++)
        walk->readers[i] = (struct layer_reader){.layer = &layers.items[i], .run = run};
    return walk->readers ? 0 : -1;
}

void walk_release(struct walk *walk)
{
    for (uint32_t i = 0; walk->readers && i < walk->layers.count; i++)
        buffer_release(&walk->readers[i].bytes);
    memory_free(walk->readers);
    buffer_release(&walk->from);
    buffer_release(&walk->limit);
    *walk = (struct walk){};
}

static struct span span_in(const struct buffer *buffer)
{
    return (struct span){buffer->data, buffer->size};
}

ALWAYS_INLINE int choose_leader(struct walk *walk)
{
    struct layer_reader *leader = nullptr;
    for (struct layer_reader *reader = walk->readers; reader < walk->readers + walk->layers.count; reader++)
        if (reader->has_pair && (!leader || pair_compare_keys(reader->pair.key, leader->pair.key) <= 0))
            leader = reader;
    walk->leader = leader;
    walk->pair = leader ? &leader->pair : nullptr;
    return leader && (!walk->limit.size || pair_compare_keys(leader->pair.key, span_in(&walk->limit)) < 0);
}

int walk_seek(struct walk *walk, struct span key, struct error *err)
{
    for (uint32_t i = 0; i < walk->layers.count; i++)
        if (layer_seek(&walk->readers[i], key, err) < 0)
            return -1;
    return choose_leader(walk);
}

int walk_next(struct walk *walk, struct error *err)
{
    for (struct layer_reader *hidden = walk->readers; hidden < walk->leader; hidden++)
        if (hidden->has_pair && !pair_compare_keys(hidden->pair.key, walk->pair->key) && layer_next(hidden, err) < 0)
            return -1;
    return layer_next(walk->leader, err) < 0 ? -1 : choose_leader(walk);
}

int walk_find(struct walk *walk, struct span key, struct error *err)
{
    int status = walk_seek(walk, key, err);
    return status > 0 ? !pair_compare_keys(walk->pair->key, key) : status;
}

/* The largest layer says where the cuts are. */
static uint32_t largest(struct layers layers)
{
    uint32_t found = 0;
    for (uint32_t i = 1; i < layers.count; i++)
        if (layers.items[i].size > layers.items[found].size)
            found = i;
    return found;
}

size_t walk_stretch_count(struct layers layers)
{
    const struct layer *layer = layers.count ? &layers.items[largest(layers)] : nullptr;
    return layer ? MIN(howmany(layer->size, STRETCH_BYTES), layer_block_count(layer)) : 0;
}

/* Leaves the cut empty at either end. */
static int find_cut(struct walk *walk, size_t stretch, uint32_t size, struct buffer *cut, struct error *err)
{
    struct layer_reader *reader = &walk->readers[largest(walk->layers)];
    size_t count = walk_stretch_count(walk->layers);
    cut->size = 0;
    if (!stretch || stretch >= count)
        return buffer_reserve(cut, &walk->run->memory, 1, err);
    if (layer_seek_block(reader, layer_block_count(reader->layer) * stretch / count, err) < 0)
        return -1;
    struct span key = reader->pair.key, head = size == WHOLE_KEYS ? key : keycode_head(key, size);
    return buffer_append(cut, &walk->run->memory, key.data, head.size ? head.size : key.size, err);
}

int walk_stretch(struct walk *walk, size_t stretch, uint32_t size, struct error *err)
{
    if (find_cut(walk, stretch + 1, size, &walk->limit, err) < 0 || find_cut(walk, stretch, size, &walk->from, err) < 0)
        return -1;
    return walk_seek(walk, span_in(&walk->from), err);
}
