/* A place where files are put: a directory here or on a server. A connector fills in struct transport_ops.
 * Paths are relative to the connection's directory, and have passed transport_check_path. For one thread at a time. */
#ifndef ROWFS_TRANSPORT_H
#define ROWFS_TRANSPORT_H
#include "engine/remote/wait.h"

struct transport { /* the start of each connector's own struct */
    const struct transport_ops *ops;
    const struct connection *connection;
    struct run *run;
    struct pad pad; /* lasts as long as the transport */
    struct aftermath after;
};

/* Bytes of a local file. */
struct extent {
    int fd;
    uint64_t start, end;
};

/* Writes them at the position of `to`, and counts them as progress. */
int extent_copy(struct extent bytes, int to, struct run *run, struct error *err);

/* A failure that may pass has the code EAGAIN. */
struct transport_ops {
    size_t size;                                                    /* of the connector's struct, which starts zeroed */
    int (*connect)(struct transport *transport, struct error *err); /* these two may be nullptr */
    void (*disconnect)(struct transport *transport);                /* called even if `connect` failed */
    /* The names in a directory ("" for the connection's own), as the keys of `names`; none if it is missing. */
    int (*list)(struct transport *transport, const char *directory, json_t *names, struct error *err);
    /* Whether a file that the listing does not show is there all the same: 1 or 0. May be nullptr. */
    int (*probe)(struct transport *transport, const char *path, struct error *err);
    /* Makes missing directories, and overwrites the file. It counts the bytes as progress. */
    int (*put)(struct transport *transport, const char *path, struct extent bytes, struct error *err);
    /* Writes the file to fd, which is empty. */
    int (*get)(struct transport *transport, const char *path, int fd, struct error *err);
    /* With `overwrite` it replaces a file in one step where the server can, and otherwise fails with EEXIST. */
    int (*rename)(struct transport *transport, const char *from, const char *to, bool overwrite, struct error *err);
    int (*remove)(struct transport *transport, const char *path, bool directory, struct error *err);
};

extern const struct transport_ops local_ops, ftp_ops;

/* Fails for a path that could leave the connection's directory, or be read as a command. */
int transport_check_path(const char *path, struct error *err);

/* The connection must be unlocked. */
struct transport *transport_open(const struct connection *connection, struct run *run, struct error *err);
void transport_close(struct transport *transport);

/* These try again after a failure that may pass. Errors name the connection. */
/* The caller releases the object. */
json_t *transport_list(struct transport *transport, const char *directory, struct error *err);
/* 1 or 0. */
int transport_exists(struct transport *transport, const char *path, struct error *err);
int transport_put(struct transport *transport, const char *path, struct extent bytes, struct error *err);
int transport_get(struct transport *transport, const char *path, int fd, struct error *err);
int transport_rename(struct transport *transport, const char *from, const char *to, bool overwrite, struct error *err);
/* Replaces what no rename can overwrite, by moving it aside first; on failure it is moved back. */
int transport_displace(struct transport *transport, const char *from, const char *to, bool directory,
                       struct error *err);
/* Removes a file, or a directory of files, even after a cancellation. It may fail unnoticed. */
void transport_discard(struct transport *transport, const char *path, bool directory);

/* A name beside `path` that readers of data leave alone. It starts with no dot, or FTP servers would not list it. */
const char *transport_scratch_name(struct transport *transport, const char *path);
/* "" if the path has no directory. */
const char *path_directory(struct pad *pad, const char *path);
const char *path_file(const char *path);
#endif
