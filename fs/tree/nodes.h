/* The inodes that the kernel knows. All calls are thread-safe.
 *
 * Each version of a file's bytes has a node of its own whose size never changes, so the page cache cannot mix two.
 * All the nodes of one path show one st_ino. */
#ifndef ROWFS_NODES_H
#define ROWFS_NODES_H
#include "fs/tree/entry.h"
#include "fs/tree/mount.h"

struct version {
    uint64_t id; /* 0 for a directory, a generated file, or a view's gateway (result_file.c) */
    uint64_t size;
    struct timespec mtime;
};

struct node {
    struct tree_entry entry;
    struct version version;
    uint64_t references; /* the kernel's lookups and our own holds; guarded by the table's lock */
    char path[];
};

struct nodes *nodes_new();
void nodes_free(struct nodes *nodes);

/* Finds or makes the node, and adds a reference. nullptr if memory ran out. */
struct node *node_intern(struct nodes *nodes, const struct tree_entry *entry, const struct version *version);
void node_hold(struct nodes *nodes, struct node *node);
void node_forget(struct nodes *nodes, struct node *node, uint64_t references);

struct node *node_of(fuse_req_t request, fuse_ino_t id);
uint64_t node_inode_number(const char *path);
/* What stat shows of an entry with these bytes. */
struct stat node_attributes(const struct mount *mount, const struct tree_entry *entry, const struct version *version);
#endif
