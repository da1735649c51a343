#include "engine/ops/hash/partitions.h"

/* Punching a hole costs a system call for each block, which pays only where disk space could run short. */
#define DISCARD_FROM GIB
/* Room past a block's nominal size, for the record that crosses it. */
#define DRAFT_EXTRA KIB

int partitions_init(struct partitions *partitions, struct run *run, uint32_t count, bool keep, struct error *err)
{
    *partitions = (struct partitions){.run = run, .count = count, .keep = keep, .lock = PTHREAD_MUTEX_INITIALIZER};
    partitions->list = run_array(run, struct partition, count, err);
    return partitions->list ? 0 : -1;
}

void partitions_release(struct partitions *partitions)
{
    if (!partitions->list)
        return;
    spill_close(&partitions->spill);
    partitions->spill.size = 0;
    for (uint32_t index = 0; index < partitions->count; index++)
        partitions_drop(partitions, index);
    memory_free(partitions->list);
    partitions->list = NULL;
    pthread_mutex_destroy(&partitions->lock);
}

static int write_out(struct partitions *partitions, struct span block, uint64_t *offset, struct error *err)
{
    pthread_mutex_lock(&partitions->lock);
    int rc = partitions->spill.open ? 0 : spill_open(&partitions->spill, partitions->run, err);
    pthread_mutex_unlock(&partitions->lock);
    return rc < 0 ? -1 : spill_write(&partitions->spill, block.data, block.size, offset, err);
}

int partitions_add(struct partitions *partitions, uint32_t index, struct span block, uint32_t records,
                   struct error *err)
{
    struct account *memory = &partitions->run->memory;
    struct partition_block added = {.lead = load64(block.data), .size = (uint32_t)block.size, .records = records};
    if (partitions->keep && (added.data = memory_try(memory, block.size)))
        memcpy(added.data, block.data, block.size);
    else if (write_out(partitions, block, &added.offset, err) < 0)
        return -1;
    struct partition *partition = &partitions->list[index];
    pthread_mutex_lock(&partitions->lock);
    int rc = buffer_append(&partition->blocks, memory, &added, sizeof added, err);
    partition->size += block.size;
    partition->records += records;
    pthread_mutex_unlock(&partitions->lock);
    return rc;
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
    return spill_read(&partitions->spill, out->data, out->size, out->offset, err);
}

void partitions_drop(struct partitions *partitions, uint32_t index)
{
    for (size_t number = 0; number < partitions_block_count(partitions, index); number++) {
        const struct partition_block *block = &partitions_blocks(partitions, index)[number];
        if (block->data)
            memory_free(block->data);
        else if (partitions->spill.size >= DISCARD_FROM)
            spill_discard(&partitions->spill, block->offset, block->size);
    }
    buffer_release(&partitions->list[index].blocks);
    partitions->list[index] = (struct partition){0};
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
    int rc = partitions_add(writer->partitions, index, block, draft->records, err);
    draft->bytes.size = draft->records = 0;
    if (draft->bytes.capacity > writer->block_size + 2 * DRAFT_EXTRA)
        buffer_release(&draft->bytes);
    return rc;
}

int partition_writer_grow(struct partition_writer *writer, uint32_t index, size_t size, struct error *err)
{
    if (partition_writer_flush(writer, index, err) < 0)
        return -1;
    return buffer_reserve(&writer->drafts[index].bytes, &writer->partitions->run->memory,
                          MAX(size, writer->block_size + DRAFT_EXTRA), err);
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
    writer->drafts = NULL;
    return rc;
}
