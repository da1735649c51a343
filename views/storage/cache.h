/* Results by key, in a directory that several mounts may share and anyone may delete. Every call is thread-safe.
 * An artifact that is held stays readable whatever becomes of its name. A nullptr cache finds and keeps nothing. */
#ifndef ROWFS_CACHE_H
#define ROWFS_CACHE_H
#include "views/storage/artifact.h"

struct cache;

/* A limit of 0 is half of the free space. */
struct cache *cache_open(const char *dir, uint64_t limit, struct error *err);
void cache_close(struct cache *cache);

/* A reference, or nullptr. With `use`, the artifact becomes the last to be evicted. */
struct artifact *cache_find(struct cache *cache, struct digest key, bool use);
/* Names an artifact that was written to a temporary file in the cache's directory, and evicts others to make room.
 * It cannot fail: an artifact that gets no name is found until newer ones push it out. */
void cache_add(struct cache *cache, struct digest key, struct artifact *artifact);
void cache_remove(struct cache *cache, struct digest key);
#endif
