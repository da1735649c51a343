/* Sources: the bytes of one part, after decompression and, for text, as UTF-8 with no byte-order mark.
 *
 * A reader either looks at them in order (peek, skip) or cuts them into morsels that workers parse side by side.
 * Cutting a plain file only notes offsets, and the read itself happens on the worker, in source_load. Only
 * source_load and source_read_at may be called by several threads at once. A file that has been replaced or has
 * shrunk fails with ESTALE; one that has grown is read to its old length, without a half-written last line. */
#ifndef ROWFS_SOURCE_H
#define ROWFS_SOURCE_H
#include "engine/input/table.h"

struct morsel {
    struct span text; /* once loaded; inside store, so it has slack on both sides */
    struct buffer store;
    enum { MORSEL_LOADED, MORSEL_BYTES, MORSEL_LINES } pending;
    uint64_t offset, size; /* in the source's bytes; for lines, only roughly */
};

struct source {
    /* A reader may set these before it takes lines. */
    const char *record_prefix; /* morsels start only at lines that start with this */
    bool bare_returns;         /* a CR with no LF after it ends a line too */
    uint32_t footer;           /* lines to leave out at the end */
    size_t morsel_bytes;       /* a multiple of 4 KiB; CHUNK_BYTES at first */

    /* The rest is read-only for readers. */
    const struct part *part;
    struct run *run;
    int fd;
    bool borrowed;
    uint64_t size;           /* of the file */
    uint64_t position;       /* of the next byte, among the source's bytes */
    uint64_t lines_start;    /* where the first morsel of lines started, plus one; 0 before that */
    const char *compression; /* its name, or nullptr */
    const char *encoding;    /* its name, or nullptr for UTF-8 */
    struct decoder *decoder; /* nullptr for a plain file */
    struct buffer window;    /* bytes looked at; those from `passed` on stand at `position` */
    size_t passed;
    bool drained; /* the window holds the last byte */
};

/* With `decompress`, a file that starts as a compressed one does is read through its codec. */
int source_open(struct source *source, const struct part *part, struct run *run, bool decompress, struct error *err);
/* Plain bytes between two offsets of a descriptor, which is borrowed. */
void source_borrow(struct source *source, const struct part *part, struct run *run, int fd, uint64_t start,
                   uint64_t end);
/* From here on gives UTF-8: from the encoding that a byte-order mark names, else from `encoding` if not nullptr. */
int source_decode_text(struct source *source, const char *encoding, struct error *err);
/* Accepts a source that is all zero, or that failed to open. */
void source_close(struct source *source);

/* Shows the next bytes: at least `size`, or all that are left. They have slack, and last until the next call. */
int source_peek(struct source *source, size_t size, struct span *out, struct error *err);
/* Passes over bytes that the last peek showed. */
void source_skip(struct source *source, size_t size);
/* Passes over `count` lines, or all that are left, and adds how many to *lines. */
int source_skip_lines(struct source *source, uint64_t count, uint64_t *lines, struct error *err);
/* Reads exactly `size` bytes of the file itself, which must lie within source->size. */
int source_read_at(const struct source *source, void *to, size_t size, uint64_t offset, struct error *err);

/* Each returns 1, or 0 if no byte is left, or -1. */
/* The next `size` bytes; fewer only at the end. */
int source_take_bytes(struct source *source, struct morsel *morsel, size_t size, struct error *err);
/* About morsel_bytes of whole lines, or none if one line covers them all. Only the file's last line may lack its
 * end. Fails past the record limit. Once lines are taken, the source serves nothing else. */
int source_take_lines(struct source *source, struct morsel *morsel, struct error *err);
/* Fills in a taken morsel's text. */
int source_load(const struct source *source, struct morsel *morsel, struct error *err);

/* Where the footer starts, if the text is the end of the file. Empty lines after the footer are not counted. */
size_t source_footer_start(const struct source *source, struct span text);
/* Whether the file is longer now than it was when it was listed. */
bool source_has_grown(const struct source *source);
/* How much of the file has been taken, for progress. */
uint64_t source_progress(const struct source *source);
/* Decompresses a little more before it is asked for. False once there is no more, or no memory to spare. */
bool source_work_ahead(struct source *source);
/* Fails, naming the record limit, if `size` is past it. */
int source_check_record(const struct source *source, size_t size, struct error *err);
#endif
