/* Partitions: numbered lists of blocks of records, in spill files. What a record holds is the caller's affair. */
#ifndef ROWFS_HASH_PARTITIONS_H
#define ROWFS_HASH_PARTITIONS_H
#include "engine/base/file.h"
#include "engine/ops/hash/keys.h"

#define PARTITIONS_MAX_FILES 4

struct partition_block {
    char *data; /* nullptr if it is on disk */
    uint64_t offset;
    uint64_t lead; /* its first 8 bytes, known without reading it */
    uint32_t size, records;
};

struct partition {
    struct buffer blocks; /* of struct partition_block, in the order added */
    uint64_t size, records;
};

struct partitions {
    struct run *run;
    uint32_t count;
    bool keep;            /* blocks stay in memory until the budget refuses one */
    uint32_t file_count;  /* 1, unless the owner raises it at the start: a file takes only one writer at a time */
    pthread_mutex_t lock; /* guards list, and the opening of files */
    struct partition *list;
    struct spill files[PARTITIONS_MAX_FILES]; /* each has a range of the partitions */
};

int partitions_init(struct partitions *partitions, struct run *run, uint32_t count, bool keep, struct error *err);
/* Accepts a zeroed struct. */
void partitions_release(struct partitions *partitions);

/* Where a key belongs. Each level splits evenly the keys that the levels before it put together. */
ALWAYS_INLINE uint32_t partition_choose(uint64_t code, unsigned level, uint32_t count)
{
    uint64_t hash = hash_mix(hash_mix(code) >> 32 ^ (code + (level + 1) * 0xa0761d6478bd642f));
    return (uint32_t)((hash >> 32) * count >> 32);
}

/* Adds a block of whole records, which has slack. Any worker may. */
int partitions_add(struct partitions *partitions, uint32_t index, struct span block, uint32_t records,
                   struct error *err);

/* The calls that read need all adding to that partition to be over. */

static inline size_t partitions_block_count(const struct partitions *partitions, uint32_t index)
{
    return partitions->list[index].blocks.size / sizeof(struct partition_block);
}

static inline const struct partition_block *partitions_blocks(const struct partitions *partitions, uint32_t index)
{
    return (const struct partition_block *)partitions->list[index].blocks.data;
}

/* Gives a block with its data set, to where it lies or to the start of scratch. The data has slack. */
int partitions_read(const struct partitions *partitions, uint32_t index, size_t number, struct buffer *scratch,
                    struct partition_block *out, struct error *err);
/* Empties a partition, and gives back its memory and disk. */
void partitions_drop(struct partitions *partitions, uint32_t index);

/* Gathers records into blocks, in working memory; a longer record has a block to itself. Writes are quickest if
 * block_size is a power of two. Workers that share one must keep to different partitions. */
struct partition_writer {
    struct partitions *partitions;
    size_t block_size;
    struct partition_draft {
        struct buffer bytes;
        uint32_t records;
    } *drafts;
};

int partition_writer_init(struct partition_writer *writer, struct partitions *partitions, size_t block_size,
                          struct error *err);
/* Adds the unfinished blocks, and frees the writer's memory whether or not that fails. Accepts a zeroed writer. */
int partition_writer_finish(struct partition_writer *writer, struct error *err);
int partition_writer_flush(struct partition_writer *writer, uint32_t index, struct error *err);
int partition_writer_grow(struct partition_writer *writer, uint32_t index, size_t size, struct error *err);

/* Where to write a record of at most `size` bytes, with slack after it; or nullptr. Then commit its true size. */
ALWAYS_INLINE char *partition_reserve(struct partition_writer *writer, uint32_t index, size_t size, struct error *err)
{
    struct buffer *bytes = &writer->drafts[index].bytes;
    if (unlikely(bytes->size + size > MIN(bytes->capacity, writer->block_size)) &&
        partition_writer_grow(writer, index, size, err) < 0)
        return nullptr;
    return bytes->data + bytes->size;
}

ALWAYS_INLINE int partition_commit(struct partition_writer *writer, uint32_t index, size_t size, struct error *err)
{
    struct partition_draft *draft = &writer->drafts[index];
    draft->records++;
    draft->bytes.size += size;
    return unlikely(draft->bytes.size > writer->block_size) ? partition_writer_flush(writer, index, err) : 0;
}
#endif
