#include "engine/ops/hash/partitions.h"

/* Punching a hole costs a system call for each block, which pays only where disk space could run short. */
#define DISCARD_FROM GIB

int partitions_init(struct partitions *partitions, struct run *run, uint32_t count, bool keep, struct error *err)
{
    *partitions = (struct partitions){
        .run = run, .count = count, .keep = keep, .file_count = 1, .lock = PTHREAD_MUTEX_INITIALIZER};
    partitions->list = run_array(run, struct partition, count, err);
    return partitions->list ? 0 : -1;
}

void partitions_release(struct partitions *partitions)
{
    if (!partitions->list)
        return;
    for (uint32_t file = 0; file < PARTITIONS_MAX_FILES; file++)
        spill_close(&partitions->files[file]);
    for (uint32_t index = 0; index < partitions->count; index++)
        partitions_drop(partitions, index);
    memory_free(partitions->list);
    partitions->list = nullptr;
    pthread_mutex_destroy(&partitions->lock);
}

static uint32_t file_of(const struct partitions *partitions, uint32_t index)
{
    return index * partitions->file_count / partitions->count;
}

static int write_out(struct partitions *partitions, uint32_t index, struct span block, uint64_t *offset,
                     struct error *err)
{
    struct spill *file = &partitions->files[file_of(partitions, index)];
    pthread_mutex_lock(&partitions->lock);
    int rc = file->open ? 0 : spill_open(file, partitions->run, err);
    pthread_mutex_unlock(&partitions->lock);
    return rc < 0 ? -1 : spill_write(file, block.data, block.size, offset, err);
}

/* On disk the block takes `padded` bytes, all of which must be readable. */
static int add_padded(struct partitions *partitions, uint32_t index, struct span block, size_t padded, uint32_t records,
                      struct error *err)
{
    struct account *memory = &partitions->run->memory;
    struct partition_block added = {.lead = load64(block.data), .size = (uint32_t)block.size, .records = records};
    if (partitions->keep && (added.data = memory_try(memory, block.size)))
        memcpy(added.data, block.data, block.size);
    else if (write_out(partitions, index, (struct span){block.data, padded}, &added.offset, err) < 0)
        return -1;
    struct partition *partition = &partitions->list[index];
    pthread_mutex_lock(&partitions->lock);
    int rc = buffer_append(&partition->blocks, memory, &added, sizeof added, err);
    partition->size += block.size;
    partition->records += records;
    pthread_mutex_unlock(&partitions->lock);
    return rc;
}

int partitions_add(struct partitions *partitions, uint32_t index, struct span block, uint32_t records,
                   struct error *err)
{
    return add_padded(partitions, index, block, block.size, records, err);
}

int partitions_read(const struct partitions *partitions, uint32_t index, size_t number, struct buffer *scratch,
                    struct partition_block *out, struct error *err)
{
    *out = partitions_blocks(partitions, index)[number];
    if (out->data)
        return 0;
    scratch->size = 0;
    if (scratch->capacity > MAX(MIB, 2 * (size_t)out->size)) /* left by a long record */
        buffer_release(scratch);
    if (buffer_reserve(scratch, &partitions->run->memory, out->size, err) < 0)
        return -1;
    out->data = scratch->data;
    return spill_read(&partitions->files[file_of(partitions, index)], out->data, out->size, out->offset, err);
}

void partitions_drop(struct partitions *partitions, uint32_t index)
{
    const struct spill *file = &partitions->files[file_of(partitions, index)];
    for (size_t number = 0; number < partitions_block_count(partitions, index); number++) {
        const struct partition_block *block = &partitions_blocks(partitions, index)[number];
        if (block->data)
            memory_free(block->data);
        else if (file->open && file->size >= DISCARD_FROM)
            spill_discard(file, block->offset, block->size);
    }
    buffer_release(&partitions->list[index].blocks);
    partitions->list[index] = (struct partition){};
}

int partition_writer_init(struct partition_writer *writer, struct partitions *partitions, size_t block_size,
                          struct error *err)
{
    *writer = (struct partition_writer){.partitions = partitions, .block_size = block_size};
    writer->drafts = run_array(partitions->run, struct partition_draft, partitions->count, err);
    return writer->drafts ? 0 : -1;
}

int partition_writer_flush(struct partition_writer *writer, uint32_t index, struct error *err)
{
    struct partition_draft *draft = &writer->drafts[index];
    if (!draft->records)
        return 0;
    struct span block = {draft->bytes.data, draft->bytes.size};
    /* The page cache takes whole, aligned blocks about twice as fast. */
    int rc = add_padded(writer->partitions, index, block, roundup(block.size, writer->block_size), draft->records, err);
    draft->bytes.size = draft->records = 0;
    if (draft->bytes.capacity >= 2 * writer->block_size)
        buffer_release(&draft->bytes);
    return rc;
}

int partition_writer_grow(struct partition_writer *writer, uint32_t index, size_t size, struct error *err)
{
    if (partition_writer_flush(writer, index, err) < 0)
        return -1;
    return buffer_reserve(&writer->drafts[index].bytes, &writer->partitions->run->memory,
                          roundup(MAX(size, 1), writer->block_size), err);
}

int partition_writer_finish(struct partition_writer *writer, struct error *err)
{
    int rc = 0;
    for (uint32_t index = 0; writer->drafts && index < writer->partitions->count; index++) {
        if (rc == 0)
            rc = partition_writer_flush(writer, index, err);
        buffer_release(&writer->drafts[index].bytes);
    }
    memory_free(writer->drafts);
    writer->drafts = nullptr;
    return rc;
}
