/* Debian 12's libfuse and kernel headers predate passthrough (FUSE protocol 7.40), which needs only a few more fields
 * in two replies. So replies go out through a hook, and a thread says beforehand how its next one is to be amended. */
#include "fs/tree/passthrough.h"

#include <linux/fuse.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* From <linux/fuse.h> of 6.9, where these take the place of padding. */
#define INIT_FLAG2_PASSTHROUGH (1U << (37 - 32))
#define INIT_STACK_DEPTH_OFFSET 36
#define OPEN_FLAG_PASSTHROUGH (1U << 7)
#define OPEN_BACKING_OFFSET 12
#define BACKING_OPEN _IOW(FUSE_DEV_IOC_MAGIC, 1, struct backing_map)
#define BACKING_CLOSE _IOW(FUSE_DEV_IOC_MAGIC, 2, uint32_t)

struct backing_map {
    int32_t fd;
    uint32_t flags;
    uint64_t padding;
};

/* The deepest that the kernel allows, so that the backing file may be on an overlay. */
#define STACK_DEPTH 2

static thread_local bool next_is_init;
static thread_local int next_backing;

static ssize_t send_reply(int fd, struct iovec *pieces, int count, void *)
{
    if (next_is_init && count > 1 && pieces[1].iov_len >= sizeof(struct fuse_init_out)) {
        struct fuse_init_out *init = pieces[1].iov_base;
        init->flags |= FUSE_INIT_EXT;
        init->flags2 |= INIT_FLAG2_PASSTHROUGH;
        store32((char *)init + INIT_STACK_DEPTH_OFFSET, STACK_DEPTH);
    } else if (next_backing) {
        struct fuse_open_out *open = pieces[1].iov_base;
        open->open_flags = OPEN_FLAG_PASSTHROUGH | (open->open_flags & ~(unsigned)FOPEN_KEEP_CACHE);
        store32((char *)open + OPEN_BACKING_OFFSET, (uint32_t)next_backing);
    }
    next_is_init = false;
    next_backing = 0;
    return writev(fd, pieces, count);
}

static ssize_t receive_request(int fd, void *to, size_t size, void *)
{
    return read(fd, to, size);
}

static ssize_t send_spliced(int from, off_t *from_offset, int to, off_t *to_offset, size_t size, unsigned flags, void *)
{
    return splice(from, from_offset, to, to_offset, size, flags);
}

int passthrough_install(struct fuse_session *session)
{
    const struct fuse_custom_io hooks = {.writev = send_reply, .read = receive_request, .splice_send = send_spliced};
    return fuse_session_custom_io(session, &hooks, fuse_session_fd(session));
}

void passthrough_request()
{
    next_is_init = geteuid() == 0;
}

int passthrough_open(struct fuse_session *session, int fd)
{
    int backing = ioctl(fuse_session_fd(session), BACKING_OPEN, &(struct backing_map){.fd = fd});
    return MAX(backing, 0);
}

void passthrough_close(struct fuse_session *session, int backing)
{
    if (backing)
        ioctl(fuse_session_fd(session), BACKING_CLOSE, &backing);
}

int passthrough_reply_open(fuse_req_t request, const struct fuse_file_info *info, int backing)
{
    next_backing = backing;
    return fuse_reply_open(request, info);
}
