/* Decoders: a stream of bytes through a codec, which decompresses them or changes their encoding.
 * One decoder may feed another. For one thread at a time. */
#ifndef ROWFS_DECODER_H
#define ROWFS_DECODER_H
#include <sys/types.h>

#include "engine/input/source.h"

/* What a codec has to read, and its room to write. It moves both on. */
struct flow {
    const char *in;
    size_t in_size;
    char *out;
    size_t out_size;
    bool ends; /* no input follows this */
};

struct codec {
    const char *name;
    bool (*recognise)(struct span head);
    size_t state_size;
    /* `state` is zeroed. `setting` is the codec's own: an encoding's name. */
    int (*open)(void *state, struct run *run, const char *setting, struct error *err);
    /* Decodes what it can. Returns 1 if the input may end here, 0 if it may not, or -1. */
    int (*step)(void *state, struct flow *flow, struct error *err);
    /* Called even if open failed. May be nullptr. */
    void (*close)(void *state);
};

extern const struct codec encoding_codec;
/* The codec of a compressed file that starts so, or nullptr. */
const struct codec *codec_recognise(struct span head);

/* Puts a decoder in front of the source's bytes from its position on, and takes over its window. */
int decoder_push(struct source *source, const struct codec *codec, const char *setting, struct error *err);
/* Closes those that feed it too. Accepts nullptr. */
void decoder_close(struct decoder *decoder);
/* Gives at least one byte, or 0 at the end. `size` must be at least 16. The bytes before a fault come first. */
ssize_t decoder_read(struct decoder *decoder, char *to, size_t size, struct error *err);
/* See source_work_ahead. */
bool decoder_work_ahead(struct decoder *decoder);
/* How far into the file it has read. */
uint64_t decoder_progress(const struct decoder *decoder);
#endif
