/* A block is a header, slack, the caller's bytes, and slack. Large blocks are mapped, so that freeing one gives
 * its pages back at once and resident size follows the budget. */
#include "engine/base/memory.h"

#include <stdlib.h>
#include <sys/mman.h>

#define PAGE (64 * KIB) /* a multiple of every page size in use */
#define HUGE_PAGE (2 * MIB)
#define FRONT (64 + MEMORY_SLACK)
#ifdef ROWFS_GUARDED_HEAP
#define MAP_FROM SIZE_MAX /* the sanitizer guards only the heap */
#else
#define MAP_FROM (64 * KIB)
#endif

struct memory_block {
    struct memory_block *next, **link; /* guarded by the account's lock */
    struct account *account;
    size_t size;
    void *base;
    size_t mapped; /* 0 if base is from calloc */
    bool bulk;
};
static_assert(sizeof(struct memory_block) + MEMORY_SLACK <= FRONT, "the header must fit before the slack");

static char *align_up(char *address, size_t alignment)
{
    return address + (-(uintptr_t)address & (alignment - 1));
}

static void *map_pages(size_t size)
{
    void *pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return pages == MAP_FAILED ? nullptr : pages;
}

static void *block_new(struct account *account, size_t size, bool bulk)
{
    if (size > SIZE_MAX / 2)
        return nullptr;
    size_t alignment = size >= MAX(HUGE_PAGE, MAP_FROM) ? HUGE_PAGE : 64;
    size_t total = FRONT + alignment + size + MEMORY_SLACK, mapped = size >= MAP_FROM ? roundup(total, PAGE) : 0;
    char *base = mapped ? map_pages(mapped) : calloc(1, total);
    if (!base)
        return nullptr;
    char *data = align_up(base + FRONT, alignment);
    if (alignment == HUGE_PAGE)
        madvise(data, size / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);

    struct memory_block *block = (struct memory_block *)(data - FRONT);
    pthread_mutex_lock(&account->lock);
    *block = (struct memory_block){account->blocks, &account->blocks, account, size, base, mapped, bulk};
    if (block->next)
        block->next->link = &block->next;
    account->blocks = block;
    pthread_mutex_unlock(&account->lock);
    return data;
}

static void block_free(struct memory_block *block)
{
    struct account *account = block->account;
    pthread_mutex_lock(&account->lock);
    *block->link = block->next;
    if (block->next)
        block->next->link = block->link;
    pthread_mutex_unlock(&account->lock);

    struct memory_block freed = *block;
    if (freed.mapped)
        munmap(freed.base, freed.mapped);
    else
        free(freed.base);
    if (freed.bulk)
        memory_unclaim(account, freed.size);
    else
        account->budget->working -= freed.size;
}

void account_open(struct account *account, struct budget *budget)
{
    *account = (struct account){.budget = budget, .lock = PTHREAD_MUTEX_INITIALIZER};
    budget->accounts++;
}

void account_close(struct account *account)
{
    for (struct memory_block *block = account->blocks, *next; block; block = next) {
        next = block->next;
        block_free(block);
    }
    memory_unclaim(account, account->bulk);
    account->budget->accounts--;
    pthread_mutex_destroy(&account->lock);
}

size_t memory_record_limit(const struct budget *budget)
{
    return MIN(64 * MIB, budget->limit / 8);
}

/* The most bulk memory for all accounts. Room is kept for a few of the longest records to be in flight; the first
 * 12 MiB of working memory come out of the 32 MiB by which the process may exceed the limit. */
static size_t bulk_ceiling(const struct budget *budget)
{
    size_t working = MAX(budget->working, 4 * memory_record_limit(budget));
    size_t beyond = working - MIN(working, 12 * MIB);
    return budget->limit - MIN(budget->limit, beyond);
}

static size_t spare_given(const struct account *account, size_t bulk)
{
    size_t ceiling = bulk_ceiling(account->budget), floor = MIN(MEMORY_FLOOR, account->budget->limit);
    size_t held = account->bulk;
    return MAX(ceiling - MIN(ceiling, bulk), floor - MIN(floor, held));
}

size_t memory_spare(const struct account *account)
{
    return spare_given(account, account->budget->bulk);
}

bool memory_claim(struct account *account, size_t size)
{
    size_t bulk = account->budget->bulk;
    do {
        if (size > spare_given(account, bulk))
            return false;
    } while (!atomic_compare_exchange_weak(&account->budget->bulk, &bulk, bulk + size));
    account->bulk += size;
    return true;
}

void memory_unclaim(struct account *account, size_t size)
{
    account->bulk -= size;
    account->budget->bulk -= size;
}

void *memory_alloc(struct account *account, size_t size, struct error *err)
{
    void *data = block_new(account, size, false);
    if (data)
        account->budget->working += size;
    else
        error_no_memory(err);
    return data;
}

void *memory_try(struct account *account, size_t size)
{
    if (!memory_claim(account, size))
        return nullptr;
    void *data = block_new(account, size, true);
    if (!data)
        memory_unclaim(account, size);
    return data;
}

void memory_free(void *block)
{
    if (block)
        block_free((struct memory_block *)((char *)block - FRONT));
}

int buffer_grow(struct buffer *buffer, struct account *account, size_t extra, struct error *err)
{
    /* Doubling a large buffer would overdraw the budget. */
    size_t step = buffer->capacity < 4 * MIB ? buffer->capacity : buffer->capacity / 4;
    size_t capacity = MAX(buffer->capacity + step, roundup(buffer->size + extra + 1, 256));
    char *data = memory_alloc(account, capacity, err);
    if (!data)
        return -1;
    if (buffer->size)
        memcpy(data, buffer->data, buffer->size);
    memory_free(buffer->data);
    buffer->data = data;
    buffer->capacity = capacity;
    return 0;
}

int buffer_append(struct buffer *buffer, struct account *account, const void *data, size_t size, struct error *err)
{
    if (buffer_reserve(buffer, account, size, err) < 0)
        return -1;
    if (size)
        memcpy(buffer->data + buffer->size, data, size);
    buffer->size += size;
    return 0;
}

void buffer_release(struct buffer *buffer)
{
    memory_free(buffer->data);
    *buffer = (struct buffer){};
}
