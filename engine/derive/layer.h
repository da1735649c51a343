/* Layers: files of rows in key order, which never change. A table is a few layers, in which a later row hides an
 * earlier one with its key, so a change costs one small layer whatever the size of the table.
 *
 * A file is blocks of rows, and then a mark for each block. Marks are kept in memory; blocks grow with the layer, so
 * that there are never many. Every byte is under a checksum, and a damaged layer fails with EBADMSG. */
#ifndef ROWFS_DERIVE_LAYER_H
#define ROWFS_DERIVE_LAYER_H
#include "engine/base/run.h"

#define MARK_KEY_BYTES 20

/* An origin is the number of an input file above a place in it. */
#define ORIGIN_PLACE_BITS 42
#define ORIGIN_PLACE_MASK (((uint64_t)1 << ORIGIN_PLACE_BITS) - 1)
#define ORIGIN_FILES ((uint64_t)1 << (64 - ORIGIN_PLACE_BITS))

struct pair {          /* a row of a derived table; its spans have slack on both sides */
    struct span key;   /* a key code */
    struct span value; /* JSON */
    struct span state; /* what a reduce needs to take in more rows */
    uint64_t origin;   /* of the input row behind it */
    bool gone;         /* it only hides earlier rows */
};

struct mark {
    uint64_t offset;
    uint32_t checksum;
    char key[MARK_KEY_BYTES]; /* the start of the block's first, padded with zeros */
};

struct layer { /* all zero is an empty one, which has no file */
    int fd;
    uint64_t id;         /* on the shelf, or 0 */
    uint64_t size;       /* of the blocks */
    struct buffer marks; /* the file is open if this has data */
};

static inline size_t layer_block_count(const struct layer *layer)
{
    return layer->marks.size / sizeof(struct mark);
}

/* Reads the marks of a layer that layer_describe told of. Takes over fd. */
int layer_open(struct layer *layer, struct run *run, int fd, const json_t *description, struct error *err);
json_t *layer_describe(const struct layer *layer);
/* Writes the marks after the blocks. */
int layer_finish(const struct layer *layer, struct error *err);
void layer_close(struct layer *layer);

/* Rows that one worker has ready for a layer. Set block_size, and leave the rest zero. */
struct blocks_ahead {
    size_t block_size, block_end;
    struct buffer bytes, marks;
    uint64_t offset;
};

/* The size of block for a layer of about this many bytes. */
size_t layer_block_size(const struct run *run, uint64_t bytes);
int layer_add(struct blocks_ahead *ahead, struct run *run, const struct pair *pair, struct error *err);
/* Gives the rows their place at the end of the layer. One worker at a time, in key order. */
int layer_place(struct layer *layer, struct run *run, struct blocks_ahead *ahead, struct error *err);
/* Writes the rows that were placed, and forgets them. */
int layer_write(const struct layer *layer, struct blocks_ahead *ahead, struct error *err);
/* Call before layer_place, outside the turn. */
void layer_seal_blocks(struct blocks_ahead *ahead);

/* One thread's place in one layer. Set the first two, and leave the rest zero. */
struct layer_reader {
    const struct layer *layer;
    struct run *run;
    struct pair pair; /* if has_pair */
    bool has_pair;
    struct buffer bytes;
    size_t first, end; /* the blocks in `bytes` */
    const char *next;
};

/* These go to the first row at or after a key, to the first of a block, and to the next. They return 0 or -1. */
int layer_seek(struct layer_reader *reader, struct span key, struct error *err);
int layer_seek_block(struct layer_reader *reader, size_t block, struct error *err);
int layer_next(struct layer_reader *reader, struct error *err);

/* span_compare, for keys that have slack. */
ALWAYS_INLINE int pair_compare_keys(struct span a, struct span b)
{
    for (size_t done = 0, size = MIN(a.size, b.size); done < size; done += 8) {
        uint64_t difference = load64(a.data + done) ^ load64(b.data + done);
        if (!difference)
            continue;
        size_t at = done + (size_t)__builtin_ctzll(difference) / 8;
        if (at >= size)
            break;
        return (uint8_t)a.data[at] - (uint8_t)b.data[at];
    }
    return (a.size > b.size) - (a.size < b.size);
}
#endif
