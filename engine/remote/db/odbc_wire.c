#include "engine/remote/db/odbc_wire.h"

#include <sys/socket.h>

#include "engine/remote/wait.h"

static int transfer(struct wire *wire, char *data, size_t size, short direction, struct error *err)
{
    while (size) {
        ssize_t count = direction == POLLOUT ? send(wire->fd, data, size, MSG_DONTWAIT | MSG_NOSIGNAL)
                                             : recv(wire->fd, data, size, MSG_DONTWAIT);
        if (count > 0) {
            data += count;
            size -= (size_t)count;
        } else if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
            return error_set(err, EPIPE, "the ODBC driver's process has ended");
        } else if (wait_ready(wire->run, wire->fd, direction, wire->timeout, err) < 0) {
            return -1;
        }
    }
    return 0;
}

int wire_send(struct wire *wire, enum message_kind kind, uint64_t count, const void *body, size_t size,
              struct error *err)
{
    struct message message = {kind, (uint32_t)size, count};
    if (transfer(wire, (char *)&message, sizeof message, POLLOUT, err) < 0)
        return -1;
    return transfer(wire, (char *)body, size, POLLOUT, err);
}

int wire_receive(struct wire *wire, struct message *out, struct error *err)
{
    wire->body.size = 0;
    if (transfer(wire, (char *)out, sizeof *out, POLLIN, err) < 0 ||
        buffer_reserve(&wire->body, &wire->run->memory, (size_t)out->size + 1, err) < 0 ||
        transfer(wire, wire->body.data, out->size, POLLIN, err) < 0)
        return -1;
    wire->body.size = out->size;
    wire->body.data[out->size] = '\0';
    return 0;
}
