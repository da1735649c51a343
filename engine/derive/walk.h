/* Walking through several layers as one, on one thread. Of the rows with one key, only the last layer's is met. */
#ifndef ROWFS_DERIVE_WALK_H
#define ROWFS_DERIVE_WALK_H
#include "engine/derive/layer.h"

struct layers { /* oldest first */
    const struct layer *items;
    uint32_t count;
};

uint64_t layers_size(struct layers layers);

struct walk { /* all zero may be released */
    struct run *run;
    struct layers layers;
    struct layer_reader *readers;
    const struct pair *pair; /* after a call has returned 1, and until the next; it may be `gone` */
    struct layer_reader *leader;
    struct buffer from, limit; /* of a stretch; rows from the limit on are not met, unless it is empty */
};

/* Does nothing if it is open. */
int walk_open(struct walk *walk, struct run *run, struct layers layers, struct error *err);
void walk_release(struct walk *walk);

/* Each returns 1 if it has come to a row, else 0, or -1. */
int walk_seek(struct walk *walk, struct span key, struct error *err);
int walk_next(struct walk *walk, struct error *err);
/* The row with this key, even if it is gone. */
int walk_find(struct walk *walk, struct span key, struct error *err);

#define WHOLE_KEYS UINT32_MAX

/* Layers are cut by key into stretches for workers to take. */
size_t walk_stretch_count(struct layers layers);
/* Goes to the start of one, and sets the limit. Keys that share their first `size` elements stay together,
 * unless that is WHOLE_KEYS. */
int walk_stretch(struct walk *walk, size_t stretch, uint32_t size, struct error *err);
#endif
