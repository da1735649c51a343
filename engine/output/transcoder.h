/* From UTF-8 to an output's `encoding`, through iconv. Each worker converts its own chunks. */
#ifndef ROWFS_TRANSCODER_H
#define ROWFS_TRANSCODER_H
#include <iconv.h>

#include "engine/base/memory.h"

struct transcoder { /* set the first two fields */
    const char *encoding;
    struct account *account;
    iconv_t descriptor;
    char mark[8]; /* the byte-order mark with which the encoding starts a file, if any */
    size_t mark_size;
    struct buffer bytes;
};

/* Fails unless text can be written in this encoding. */
int transcoder_check(const char *encoding, struct error *err);
/* Replaces *text, which is whole lines, with a conversion that lasts until the next call. With `starts_file` that has
 * the encoding's own byte-order mark, or else any that leads the text and that the encoding can hold. */
int transcoder_convert(struct transcoder *transcoder, struct span *text, bool starts_file, struct error *err);
void transcoder_release(struct transcoder *transcoder);
#endif
