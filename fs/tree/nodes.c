#include "fs/tree/nodes.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <xxhash.h>

struct nodes {
    pthread_mutex_t lock; /* guards tree */
    void *tree;
    struct node *root;
};

static int node_compare(const void *left, const void *right)
{
    const struct node *a = left, *b = right;
    if (a->version.id != b->version.id)
        return a->version.id < b->version.id ? -1 : 1;
    return a->entry.kind != b->entry.kind ? (int)a->entry.kind - (int)b->entry.kind : strcmp(a->path, b->path);
}

struct nodes *nodes_new()
{
    struct nodes *nodes = calloc(1, sizeof *nodes);
    if (!nodes)
        return nullptr;
    pthread_mutex_init(&nodes->lock, nullptr);
    nodes->root = node_intern(nodes, &(struct tree_entry){.kind = ENTRY_ROOT, .path = ""}, &(struct version){});
    if (!nodes->root) {
        free(nodes);
        return nullptr;
    }
    return nodes;
}

void nodes_free(struct nodes *nodes)
{
    if (nodes)
        tdestroy(nodes->tree, free);
    free(nodes);
}

struct node *node_intern(struct nodes *nodes, const struct tree_entry *entry, const struct version *version)
{
    struct node *fresh = malloc(sizeof *fresh + strlen(entry->path) + 1), *node = nullptr;
    if (!fresh)
        return nullptr;
    *fresh = (struct node){*entry, *version, 0};
    fresh->entry.path = strcpy(fresh->path, entry->path);
    pthread_mutex_lock(&nodes->lock);
    struct node **slot = tsearch(fresh, &nodes->tree, node_compare);
    if (slot) {
        node = *slot;
        node->references++;
    }
    pthread_mutex_unlock(&nodes->lock);
    if (node != fresh)
        free(fresh);
    return node;
}

void node_hold(struct nodes *nodes, struct node *node)
{
    pthread_mutex_lock(&nodes->lock);
    node->references++;
    pthread_mutex_unlock(&nodes->lock);
}

void node_forget(struct nodes *nodes, struct node *node, uint64_t references)
{
    pthread_mutex_lock(&nodes->lock);
    if (node != nodes->root && (node->references -= references) == 0) {
        tdelete(node, &nodes->tree, node_compare);
        free(node);
    }
    pthread_mutex_unlock(&nodes->lock);
}

struct node *node_of(fuse_req_t request, fuse_ino_t id)
{
    return id == FUSE_ROOT_ID ? mount_of(request)->nodes->root : (struct node *)(uintptr_t)id;
}

uint64_t node_inode_number(const char *path)
{
    return path[0] ? XXH3_64bits(path, strlen(path)) >> 11 | 2 : FUSE_ROOT_ID; /* 53 bits, which a double holds */
}

struct stat node_attributes(const struct mount *mount, const struct tree_entry *entry, const struct version *version)
{
    struct timespec time = version->id ? version->mtime : mount->started;
    mode_t mode = entry_is_directory(entry)      ? S_IFDIR | 0555
                  : entry->kind == ENTRY_CONTROL ? S_IFREG | 0600
                  : entry->kind == ENTRY_LOG     ? S_IFREG | 0400
                                                 : S_IFREG | 0444;
    return (struct stat){
        .st_ino = node_inode_number(entry->path),
        .st_mode = mode,
        .st_nlink = 1, /* for a directory, this tells `find` that the count of subdirectories is unknown */
        .st_uid = mount->uid,
        .st_gid = mount->gid,
        .st_size = (off_t)version->size,
        .st_blksize = 128 * KIB,
        .st_blocks = (blkcnt_t)howmany(version->size, 512), /* with fewer, cp and tar look for holes */
        .st_atim = time,
        .st_mtim = time,
        .st_ctim = time,
    };
}
