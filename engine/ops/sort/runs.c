/* A run takes addresses for the most that its rows and marks could need. What it does not use is a hole in the file. */
#include "engine/ops/sort/runs.h"

#include <fcntl.h>

#define OFFSET_BITS 60
#define ROWS_BUFFER (256 * KIB)
#define MARKS_BUFFER (16 * KIB)
#define RESERVE_AHEAD (8 * MIB)

static const struct spill *file_of(const struct run_set *set, uint64_t address)
{
    return &set->files[address >> OFFSET_BITS];
}

static uint64_t offset_of(uint64_t address)
{
    return address & (((uint64_t)1 << OFFSET_BITS) - 1);
}

int run_set_read(const struct run_set *set, void *to, size_t size, uint64_t address, struct error *err)
{
    return spill_read(file_of(set, address), to, size, offset_of(address), err);
}

void run_set_discard(const struct run_set *set, const struct sorted_run *run)
{
    spill_discard(file_of(set, run->rows.start), offset_of(run->rows.start), run->marks.end - run->rows.start);
}

void run_set_close(struct run_set *set)
{
    for (size_t i = 0; i < RUN_FILES; i++)
        spill_close(&set->files[i]);
    buffer_release(&set->list);
}

/* Writes of whole, aligned buffers to blocks that the file already has cost half as much as others. */
static int flush(const struct run_set *set, struct run_output *output, struct error *err)
{
    int fd = file_of(set, output->address)->fd;
    uint64_t offset = offset_of(output->address);
    size_t size = output->size;
    if (size == ROWS_BUFFER && output->address >= output->reserved) {
        output->reserved = MIN(output->address + RESERVE_AHEAD, output->end);
        fallocate(fd, 0, (off_t)offset, (off_t)(output->reserved - output->address)); /* the write reports a failure */
    }
    output->address += size;
    output->size = 0;
    return file_write_at(fd, output->waiting, size, offset, "a spill file", err);
}

static int append(const struct run_set *set, struct run_output *output, const void *bytes, size_t size,
                  struct error *err)
{
    for (size_t done = 0, step; done < size; done += step) {
        if (output->size == output->capacity && flush(set, output, err) < 0)
            return -1;
        step = MIN(size - done, output->capacity - output->size);
        memcpy(output->waiting + output->size, (const char *)bytes + done, step);
        output->size += step;
    }
    return 0;
}

int run_writer_open(struct run_writer *writer, struct run_set *set, unsigned worker, uint64_t size, struct error *err)
{
    *writer = (struct run_writer){.set = set, .run.longest_record = ROWS_BUFFER};
    uint64_t number = worker % RUN_FILES;
    struct spill *file = &set->files[number];
    pthread_mutex_lock(&set->lock);
    int status = file->open ? 0 : spill_open(file, set->run, err);
    pthread_mutex_unlock(&set->lock);
    char *buffers = status < 0 ? nullptr : memory_alloc(&set->run->memory, MARKS_BUFFER + ROWS_BUFFER, err);
    if (!buffers)
        return -1;
    /* A mark is at most 32 bytes longer than its row, and two segments in a row are longer than RUN_SEGMENT. */
    uint64_t total = roundup(2 * size + (2 * size / RUN_SEGMENT + 1) * 32, ROWS_BUFFER);
    uint64_t start = number << OFFSET_BITS | atomic_fetch_add(&file->size, total), middle = start + size;
    writer->marks = (struct run_output){buffers, MARKS_BUFFER, .address = middle, .end = start + total};
    writer->rows = (struct run_output){buffers + MARKS_BUFFER, ROWS_BUFFER, .address = start, .end = middle};
    writer->run.rows.start = start;
    writer->run.marks.start = middle;
    return 0;
}

int run_writer_mark(struct run_writer *writer, struct span key, uint64_t ordinal, struct error *err)
{
    char header[RECORD_HEADER];
    uint64_t address = run_writer_address(writer), tail[] = {__builtin_bswap64(ordinal), address};
    record_set_sizes(header, key.size, sizeof address);
    writer->segment_end = address + RUN_SEGMENT;
    writer->run.longest_key = MAX(writer->run.longest_key, key.size);
    if (append(writer->set, &writer->marks, header, sizeof header, err) < 0 ||
        append(writer->set, &writer->marks, key.data, key.size, err) < 0)
        return -1;
    return append(writer->set, &writer->marks, tail, sizeof tail, err);
}

int run_writer_add_slowly(struct run_writer *writer, const char *bytes, size_t size, struct error *err)
{
    writer->run.longest_record = MAX(writer->run.longest_record, size);
    return append(writer->set, &writer->rows, bytes, size, err);
}

int run_writer_finish(struct run_writer *writer, struct error *err)
{
    struct run_set *set = writer->set;
    if (flush(set, &writer->rows, err) < 0 || flush(set, &writer->marks, err) < 0)
        return -1;
    writer->run.rows.end = writer->rows.address;
    writer->run.marks.end = writer->marks.address;
    pthread_mutex_lock(&set->lock);
    int status = buffer_append(&set->list, &set->run->memory, &writer->run, sizeof writer->run, err);
    pthread_mutex_unlock(&set->lock);
    return status;
}

void run_writer_release(struct run_writer *writer)
{
    memory_free(writer->marks.waiting); /* one block holds both buffers */
}
