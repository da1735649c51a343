#include "engine/input/pump.h"

#define RING_BLOCKS 11 /* lz4 gives 4 MiB at once */
#define RING_BLOCK_BYTES (512 * KIB)

struct pump {
    char blocks[RING_BLOCKS][RING_BLOCK_BYTES];
    size_t sizes[RING_BLOCKS];
    pump_fill_fn *fill;
    void *context;
    pthread_t thread;
    size_t passed; /* by the reader, in its block */

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    uint64_t filled, emptied; /* blocks; the last one to be filled has no bytes, and is never emptied */
    bool stopping;
};

static void count_block(struct pump *pump, uint64_t *count)
{
    pthread_mutex_lock(&pump->lock);
    ++*count;
    pthread_mutex_unlock(&pump->lock);
    pthread_cond_signal(&pump->changed);
}

static bool await_room(struct pump *pump)
{
    pthread_mutex_lock(&pump->lock);
    while (pump->filled - pump->emptied == RING_BLOCKS && !pump->stopping)
        pthread_cond_wait(&pump->changed, &pump->lock);
    bool goes_on = !pump->stopping;
    pthread_mutex_unlock(&pump->lock);
    return goes_on;
}

static void *fill_ring(void *context)
{
    struct pump *pump = context;
    for (size_t block = 0, size = 1; size && await_room(pump); block = (block + 1) % RING_BLOCKS) {
        size = pump->sizes[block] = pump->fill(pump->context, pump->blocks[block], RING_BLOCK_BYTES);
        count_block(pump, &pump->filled);
    }
    return nullptr;
}

struct pump *pump_start(struct account *account, pump_fill_fn *fill, void *context)
{
    struct pump *pump = memory_try(account, sizeof *pump);
    if (!pump)
        return nullptr;
    pump->fill = fill;
    pump->context = context;
    pump->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    pump->changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    if (pthread_create(&pump->thread, nullptr, fill_ring, pump) == 0)
        return pump;
    memory_free(pump);
    return nullptr;
}

size_t pump_read(struct pump *pump, char *to, size_t size)
{
    pthread_mutex_lock(&pump->lock);
    while (pump->filled == pump->emptied)
        pthread_cond_wait(&pump->changed, &pump->lock);
    size_t block = pump->emptied % RING_BLOCKS;
    pthread_mutex_unlock(&pump->lock);
    size = MIN(size, pump->sizes[block] - pump->passed);
    memcpy(to, pump->blocks[block] + pump->passed, size);
    pump->passed += size;
    if (size && pump->passed == pump->sizes[block]) {
        pump->passed = 0;
        count_block(pump, &pump->emptied);
    }
    return size;
}

void pump_stop(struct pump *pump)
{
    if (!pump)
        return;
    pthread_mutex_lock(&pump->lock);
    pump->stopping = true;
    pthread_mutex_unlock(&pump->lock);
    pthread_cond_signal(&pump->changed);
    pthread_join(pump->thread, nullptr);
    pthread_cond_destroy(&pump->changed);
    pthread_mutex_destroy(&pump->lock);
    memory_free(pump);
}
