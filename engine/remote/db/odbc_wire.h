/* What passes between a session (odbc.c) and the process that hosts its driver (odbc_host.c).
 * The session sends a request. The host answers with any number of parts, and then with DONE or FAILED. */
#ifndef ROWFS_ODBC_WIRE_H
#define ROWFS_ODBC_WIRE_H
#include "engine/base/run.h"
#include "engine/remote/db/dialect.h"

enum message_kind {
    REQUEST_CONNECT, /* a connection string; the one part is a struct driver_facts */
    REQUEST_BEGIN,   /* count: whether it is for writing */
    REQUEST_COMMIT,
    REQUEST_EXECUTE,  /* a statement; DONE counts its rows */
    REQUEST_DESCRIBE, /* a query, and count: whether it is for writing; each part is a struct driver_column */
    REQUEST_FETCH,    /* a query; each part is `count` rows in chunk form */
    REQUEST_TYPES,    /* a struct db_type for each of `count` columns, for a fetch or for inserts */
    REQUEST_PREPARE,  /* an INSERT */
    REQUEST_INSERT,   /* `count` rows in chunk form; DONE counts those taken */
    REQUEST_LEAVE,
    ANSWER_PART,
    ANSWER_DONE,
    ANSWER_FAILED, /* a struct error */
};

struct message { /* followed by `size` bytes */
    uint32_t kind, size;
    uint64_t count;
};

#define DRIVER_NAME_MAX 512

struct driver_facts {
    char server[64], quote[4];
    bool transactions, transactional_ddl;
    struct driver_type { /* the first `plain`, then `sized`, as in struct type_name */
        char name[64];
        int32_t most;
    } types[DB_KIND_COUNT][2];
};

struct driver_column {
    char name[DRIVER_NAME_MAX];
    struct db_type type;
};

struct wire {
    int fd;
    struct run *run;
    int timeout;        /* seconds */
    struct buffer body; /* of the last message received, with a NUL after it */
};

/* Both fail with EPIPE if the other side has gone. */
int wire_send(struct wire *wire, enum message_kind kind, uint64_t count, const void *body, size_t size,
              struct error *err);
int wire_receive(struct wire *wire, struct message *out, struct error *err);
#endif
