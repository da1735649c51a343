/* Reading one line of JSON Lines as a row of a key/value table. */
#ifndef ROWFS_DERIVE_LINE_H
#define ROWFS_DERIVE_LINE_H
#include "engine/base/simd.h"
#include "engine/derive/definition.h"
#include "engine/derive/layer.h"

#define LINE_KEY_MOST 32 /* columns */

struct line_reader { /* for one worker; see line_reader_open */
    const struct derive_input *input;
    struct run *run;
    struct span names[LINE_KEY_MOST];
    struct buffer key;
    struct pair pair; /* the last line's, without an origin; the key is empty if the line was blank */
};

void line_reader_open(struct line_reader *reader, const struct derive_input *input, struct run *run);

/* Reads the line at `at`, in text that has a NUL at `end` and slack after it. UTF-8 is left to the caller. Returns
 * where the line ends, or nullptr; a bad line fails with EBADMSG. With `key_only` it checks no more than
 * it must read. */
SIMD_DECLARE(const char *, line_read,
             (struct line_reader * reader, const char *at, const char *end, bool key_only, struct error *err));

/* Whether text, with a NUL and slack after it, is one JSON value with no space around it. */
bool line_is_json(struct span text);

static inline const char *line_end(const char *at, const char *end)
{
    const char *found = memchr(at, '\n', (size_t)(end - at));
    return found ? found : end;
}
#endif
