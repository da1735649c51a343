/* Writing a plan's rows as a file. */
#ifndef ROWFS_OUTPUT_H
#define ROWFS_OUTPUT_H
#include "engine/codec/codec.h"
#include "engine/plan/plan.h"

enum output_header { HEADER_AUTO, HEADER_NONE, HEADER_FIRST, HEADER_EACH };

struct output_options { /* its strings are borrowed from output_parse's arguments */
    const struct writer *writer;
    const char *extension;            /* with any compression, as in ".csv.gz" */
    const char *compression;          /* "gz", "zst" or nullptr */
    const char *delimiter, *encoding; /* the encoding is nullptr for UTF-8 */
    enum block_codec codec;           /* of `compression`, or inside an Avro file or SequenceFile */
    enum output_header header;
    bool crlf, excel;
    uint32_t parts; /* 0 for a single file */
};

struct output_summary {
    uint64_t rows, bytes;
    /* With parts, each is a whole file, and they stand one after another: part i ends at part_ends[i].
     * The caller provides room for options->parts of them. */
    uint64_t *part_ends;
    /* From rows_start on the file is rows in chunk form, so that table_open_rows can read it. */
    bool chunk_form;
    uint64_t rows_start;
};

/* The extension of each format, and then nullptr. */
const char *output_extension_at(size_t index);
/* The output extension that ends a view's name, or nullptr. It points into name. */
const char *output_extension(const char *name);
/* Checks a spec's `output`, which may be nullptr, against an extension. */
int output_parse(const char *extension, const json_t *output, struct output_options *out, struct error *err);

/* Opens and runs the plan, and writes from offset 0 of fd, an empty regular file that can also be read.
 * With options nullptr it writes bare chunk form: no header, and every cell as it is. */
int output_write(const struct plan *plan, struct run *run, const struct output_options *options, int fd,
                 struct output_summary *summary, struct error *err);
/* The same bytes to any descriptor, such as a pipe. Rows are held back until run->open_inputs is 0, so none is
 * written that a bad row or a redo would take back. */
int output_stream(const struct plan *plan, struct run *run, const struct output_options *options, int fd,
                  struct output_summary *summary, struct error *err);
/* The plan's first rows as an aligned table. */
int output_preview(const struct plan *plan, struct run *run, int fd, struct error *err);
#endif
