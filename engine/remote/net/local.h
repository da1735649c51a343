/* Directories under a `file:` connection. */
#ifndef ROWFS_LOCAL_H
#define ROWFS_LOCAL_H
#include "engine/remote/net/transport.h"

/* Opens a directory under the connection's, following no symbolic link there. With `make`, it makes those missing. */
int local_open_directory(struct transport *transport, const char *directory, bool make, struct error *err);
/* Adds the names in an open directory as keys of `names`, in order, each with whether it is a directory. */
int local_list(int directory, json_t *names, struct error *err);
/* As renameat2, but where the filesystem takes no flags, as NFS does not, it gets there in steps. */
int local_rename(int from_directory, const char *from, int to_directory, const char *to, unsigned flags);
#endif
