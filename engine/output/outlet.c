#include "engine/output/outlet.h"

#include <fcntl.h>
#include <unistd.h>

#include "engine/base/file.h"

#define NAME "the output"
#define RESERVE_FROM (512 * KIB)
#define RESERVE_MOST (64 * MIB)
#define COPY_BYTES (256 * KIB)

void outlet_open(struct outlet *outlet, struct run *run, enum outlet_mode mode, int fd)
{
    *outlet = (struct outlet){
        .run = run, .mode = mode, .stream = mode == OUTLET_FILE ? -1 : fd, .file = mode == OUTLET_FILE ? fd : -1};
}

/* ext4 takes writes twice as fast over blocks that are already allocated. If that fails, the write will tell. */
static void reserve(struct outlet *outlet, uint64_t end)
{
    if (end <= outlet->reserved || end < RESERVE_FROM)
        return;
    outlet->reserved = end + MIN(end, RESERVE_MOST);
    fallocate(outlet->file, 0, (off_t)outlet->size, (off_t)(outlet->reserved - outlet->size));
}

static int copy_held_bytes(struct outlet *outlet, struct error *err)
{
    char *bytes = memory_alloc(&outlet->run->memory, COPY_BYTES, err);
    int status = bytes ? 0 : -1;
    for (uint64_t done = 0; status == 0 && done < outlet->size; done += COPY_BYTES) {
        size_t size = MIN(COPY_BYTES, outlet->size - done);
        struct spill held = {.fd = outlet->file, .open = true};
        if (run_check(outlet->run, err) < 0 || spill_read(&held, bytes, size, done, err) < 0 ||
            file_write(outlet->stream, bytes, size, NAME, err) < 0)
            status = -1;
    }
    memory_free(bytes);
    return status;
}

int outlet_release(struct outlet *outlet, struct error *err)
{
    if (outlet->mode == OUTLET_FILE || outlet->flowing)
        return 0;
    outlet->flowing = true;
    int status = outlet->size ? copy_held_bytes(outlet, err) : 0;
    outlet_close(outlet);
    return status;
}

int outlet_write(struct outlet *outlet, struct span bytes, struct error *err)
{
    if (outlet->mode == OUTLET_STREAM && !outlet->run->open_inputs && outlet_release(outlet, err) < 0)
        return -1;
    if (outlet->flowing) {
        outlet->size += bytes.size;
        return file_write(outlet->stream, bytes.data, bytes.size, NAME, err);
    }
    if (outlet->file < 0 && (outlet->file = file_open_temporary(outlet->run->control->spill_dir, err)) < 0)
        return -1;
    reserve(outlet, outlet->size + bytes.size);
    outlet->size += bytes.size;
    return file_write_at(outlet->file, bytes.data, bytes.size, outlet->size - bytes.size, NAME, err);
}

int outlet_finish(struct outlet *outlet, struct error *err)
{
    if (outlet->mode == OUTLET_FILE && outlet->reserved && ftruncate(outlet->file, (off_t)outlet->size) < 0)
        return error_errno(err, "cannot write " NAME);
    return outlet_release(outlet, err);
}

void outlet_close(struct outlet *outlet)
{
    if (outlet->mode != OUTLET_FILE && outlet->file >= 0)
        close(outlet->file);
    outlet->file = -1;
}
