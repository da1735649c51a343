/* Requests that wait for a result. They hold no thread, and a signal to the caller frees them. */
#ifndef ROWFS_WAITERS_H
#define ROWFS_WAITERS_H
#include "fs/tree/nodes.h"

struct waiters *waiters_new();
/* Fails every request that still waits, and waits for replies under way. Later answers are dropped. */
void waiters_stop(struct waiters *waiters);
/* After the workspace has closed. */
void waiters_free(struct waiters *waiters);

/* Replies to a request. It borrows the result. */
typedef void waiter_reply_fn(fuse_req_t request, struct node *node, struct result *result);
/* Demands the node's result. Replies exactly once: through `reply`, or with EIO, ENOENT or EINTR. */
void waiter_park(fuse_req_t request, struct node *node, waiter_reply_fn *reply);
#endif
