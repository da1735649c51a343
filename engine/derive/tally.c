/* Counting the rows of each group as they come. Each worker has a hash table, and when that is full it sends its counts
 * to the sorter and starts again with a larger one, if there is memory for that. */
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "engine/derive/gather.h"
#include "engine/derive/keycode.h"
#include "engine/derive/reduce.h"

#define SLOTS_LEAST (4 * KIB)
#define SLOTS_MOST MIB
#define KEY_BYTES_A_SLOT 16

struct slot {
    uint32_t key, size; /* where the group's head is among the keys; the size is 0 in a free slot */
    int64_t count;
};

struct tally_lane {
    struct slot *slots; /* the keys follow them in one block */
    size_t slot_count, used, key_bytes;
    int64_t left_out;
    struct buffer key;
} CACHE_ALIGNED;

struct tally {
    struct sink sink;
    struct run *run;
    uint32_t size;
    int64_t weight; /* of each row on the side being replayed */
    struct tally_lane *lanes;
    struct gather counts;
};

static size_t table_bytes(size_t slot_count)
{
    return slot_count * (sizeof(struct slot) + KEY_BYTES_A_SLOT);
}

static int send(struct tally *tally, unsigned worker, struct span head, int64_t count, struct error *err)
{
    struct buffer *key = &tally->lanes[worker].key;
    key->size = 0;
    if (buffer_append(key, &tally->run->memory, head.data, head.size, err) < 0)
        return -1;
    key->data[head.size] = KEYCODE_END;
    struct pair pair = {{key->data, head.size + 1}, .origin = (uint64_t)count};
    return tally->counts.sink.take(&tally->counts.sink, worker, &pair, err);
}

static int send_all(struct tally *tally, unsigned worker, struct error *err)
{
    struct tally_lane *lane = &tally->lanes[worker];
    const char *keys = (const char *)(lane->slots + lane->slot_count);
    for (struct slot *slot = lane->slots; lane->used; slot++) {
        if (slot->count && send(tally, worker, (struct span){keys + slot->key, slot->size}, slot->count, err) < 0)
            return -1;
        lane->used -= slot->size > 0;
        *slot = (struct slot){};
    }
    lane->key_bytes = 0;
    return 0;
}

static int make_room(struct tally *tally, unsigned worker, struct error *err)
{
    struct tally_lane *lane = &tally->lanes[worker];
    struct account *memory = &tally->run->memory;
    if (send_all(tally, worker, err) < 0)
        return -1;
    size_t count = 4 * lane->slot_count;
    bool grows = count <= SLOTS_MOST && table_bytes(count) < memory_spare(memory) / (4 * tally->run->threads);
    struct slot *slots = grows ? memory_try(memory, table_bytes(count)) : nullptr;
    if (slots) {
        memory_free(lane->slots);
        lane->slots = slots;
        lane->slot_count = count;
    }
    return 0;
}

/* For a head that is not in the table, where `slot` is free. */
static int add_group(struct tally *tally, unsigned worker, struct slot *slot, struct span head, struct error *err)
{
    struct tally_lane *lane = &tally->lanes[worker];
    if (2 * lane->used >= lane->slot_count || lane->key_bytes + head.size > lane->slot_count * KEY_BYTES_A_SLOT)
        return make_room(tally, worker, err) < 0 ? -1 : send(tally, worker, head, tally->weight, err);
    *slot = (struct slot){(uint32_t)lane->key_bytes, (uint32_t)head.size, tally->weight};
    copy_over((char *)(lane->slots + lane->slot_count) + slot->key, head.data, head.size);
    lane->key_bytes += head.size;
    lane->used++;
    return 0;
}

static int take_row(struct sink *sink, unsigned worker, const struct pair *row, struct error *err)
{
    struct tally *tally = (struct tally *)sink;
    struct tally_lane *lane = &tally->lanes[worker];
    struct span head = keycode_head(row->key, tally->size);
    if (unlikely(!head.size)) {
        lane->left_out += tally->weight;
        return 0;
    }
    const char *keys = (const char *)(lane->slots + lane->slot_count);
    for (size_t at = XXH3_64bits(head.data, head.size);; at++) {
        struct slot *slot = &lane->slots[at & (lane->slot_count - 1)];
        if (unlikely(!slot->size))
            return add_group(tally, worker, slot, head, err);
        if (slot->size == head.size && !pair_compare_keys((struct span){keys + slot->key, head.size}, head)) {
            slot->count += tally->weight;
            return 0;
        }
    }
}

static int count_rows(struct tally *tally, struct stage *stage, struct error *err)
{
    struct run *run = tally->run;
    for (unsigned i = 0; i < run->threads; i++) {
        tally->lanes[i].slot_count = SLOTS_LEAST;
        if (!(tally->lanes[i].slots = memory_alloc(&run->memory, table_bytes(SLOTS_LEAST), err)))
            return -1;
    }
    for (enum side side = 0; side < SIDES; side++) {
        tally->weight = side == ADDED ? 1 : -1;
        if (stage_replay(update_stage(stage->update, stage->table->reduce.from), side, &tally->sink, err) < 0)
            return -1;
    }
    for (unsigned i = 0; i < run->threads; i++) {
        stage->counted[ADDED] += tally->lanes[i].left_out;
        if (send_all(tally, i, err) < 0)
            return -1;
    }
    return 0;
}

int tally_groups(struct stage *stage, struct layer *out, struct error *err)
{
    struct run *run = stage->update->run;
    struct tally tally = {
        {take_row}, run, stage->table->size, .lanes = run_array(run, struct tally_lane, run->threads, err)};
    if (!tally.lanes)
        return -1;
    int status = gather_open(&tally.counts, run, err) < 0 ? -1 : count_rows(&tally, stage, err);
    for (unsigned i = 0; i < run->threads; i++) {
        memory_free(tally.lanes[i].slots);
        buffer_release(&tally.lanes[i].key);
    }
    if (status == 0)
        status = gather_finish(&tally.counts, &(struct pass){run, .out[ADDED] = out}, nullptr, nullptr, err);
    gather_close(&tally.counts);
    memory_free(tally.lanes);
    return status;
}
