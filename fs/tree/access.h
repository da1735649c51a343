/* Who may read what. The kernel lets other users in only with allow_other, and then checks nothing itself. */
#ifndef ROWFS_ACCESS_H
#define ROWFS_ACCESS_H
#include "fs/tree/entry.h"
#include "fs/tree/mount.h"

/* The mounting user, or root. */
bool access_is_owner(fuse_req_t request);
/* Anyone else may read an entry only if they could read every file behind it. */
bool access_allows(fuse_req_t request, const struct tree_entry *entry);
#endif
