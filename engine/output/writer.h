/* Writers: one for each output format. A new format is one file in formats/, and one row in the table in writer.c.
 *
 * A writer turns chunks into bytes. The rest is done for all of them: order, threads, parts, the encoding,
 * compression and the file itself. The calls are: open, then for each part begin, and encode for each chunk. */
#ifndef ROWFS_WRITER_H
#define ROWFS_WRITER_H
#include "engine/output/output.h"

/* One output. It is read-only after open. */
struct writing {
    const struct output_options *options;
    const struct schema *schema; /* field i of every chunk is column i */
    struct run *run;
    struct arena *arena; /* for open; it lasts until the output is written */
    void *state;         /* the writer's own: state_size bytes, zeroed */
};

/* One worker's result for one chunk. Its buffers are in run->memory, and are empty at each call. */
struct encoded {
    struct buffer bytes;
    bool in_place;          /* the result is the chunk's own text, perhaps changed, and not `bytes` */
    bool verbatim;          /* and that text is unchanged */
    struct buffer row_ends; /* for a writer that has `frame`: a uint32_t for each row, where it ends in `bytes` */
    struct buffer scratch;
};

/* Where a finished file may be cut into parts. Otherwise each part is written by itself, in a second pass. */
enum writer_cuts { CUTS_NOWHERE, CUTS_AT_LINES, CUTS_AT_UNQUOTED_LINES, CUTS_AT_RECORDS };

struct writer {
    const char *extension; /* as in ".csv" */
    const char *const
        *options;          /* the keys of `output` that it takes besides `parts`; ends with nullptr. May be nullptr */
    const char *delimiter; /* its default, if it has one */
    bool text;             /* it writes UTF-8, may be compressed whole, and gets binary values as text */
    enum writer_cuts cuts;
    size_t record_size; /* with CUTS_AT_RECORDS */
    size_t joint_size;  /* bytes that start each row, and that a file's first row goes without */
    const char *ending; /* of each file. May be nullptr */
    size_t state_size;

    /* What it needs to know of a column. If nullptr, USE_TEXT. */
    enum use (*use)(const struct type *type);
    /* Each of these two may be nullptr. `first` is false for a later part, unless each part is to have the header. */
    int (*open)(struct writing *writing, struct error *err);
    int (*begin)(const struct writing *writing, bool first, struct encoded *out, struct error *err);
    /* Called by many workers at once, for chunks that have rows. The chunk need not be indexed, and may be changed. */
    int (*encode)(const struct writing *writing, struct chunk *chunk, struct encoded *out, struct error *err);
    /* For a format of blocks: adds to `to` the block for `count` whole rows, as encode wrote them. Called by many
     * workers at once. May be nullptr. */
    int (*frame)(const struct writing *writing, struct span rows, uint64_t count, struct block_coder *coder,
                 struct buffer *scratch, struct buffer *to, struct error *err);
    /* For one that takes `codec`: the names, ending with nullptr, and what each stands for. */
    const char *const *codec_names;
    const enum block_codec *codecs;
};

/* The `use` of a writer that tells numbers from text. A date is only carried, so it may be ambiguous. */
enum use writer_use_numbers(const struct type *type);
#endif
