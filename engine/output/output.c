/* Workers encode chunks side by side, add the bytes to blocks in row order, and compress and write the blocks that they
 * fill. Parts are cut from the finished file where its format allows. Otherwise the rows are first written in chunk
 * form, and cut there, and each part is then encoded as a file of its own. */
#include "engine/output/output.h"

#include <unistd.h>

#include "engine/base/file.h"
#include "engine/output/binary_text.h"
#include "engine/output/blocks.h"
#include "engine/output/parts.h"
#include "engine/output/transcoder.h"

struct encoder {
    struct encoded encoded;
    struct transcoder transcoder;
} CACHE_ALIGNED;

struct output {
    struct writing writing;
    struct arena arena;
    struct outlet outlet;
    struct blocks blocks;
    struct encoder *encoders; /* one for each worker */
    bool respell_binary, keep_landmarks;

    struct turnstile gate; /* by chunk; guards the fields below, and adding to blocks */
    struct boundary end;   /* of the rows so far; its offset is the file's only if blocks are written as they are */
    uint64_t rows_start, rows_before_file;
    struct landmarks landmarks;
    bool verbatim; /* every row so far stands as it did in its chunk */
};

static int encode_verbatim(const struct writing *, struct chunk *, struct encoded *out, struct error *)
{
    out->in_place = out->verbatim = true;
    return 0;
}

static const struct writer chunk_form_writer = {.cuts = CUTS_AT_UNQUOTED_LINES, .encode = encode_verbatim};
static const struct output_options chunk_form = {.writer = &chunk_form_writer};

/* Frees those of a worker's buffers that are larger than `kept`. */
static void trim_encoder(struct encoder *encoder, size_t kept)
{
    struct encoded *encoded = &encoder->encoded;
    struct buffer *buffers[] = {&encoded->bytes, &encoded->row_ends, &encoded->scratch, &encoder->transcoder.bytes};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        if (buffers[i]->capacity > kept)
            buffer_release(buffers[i]);
}

static void output_close(struct output *output)
{
    for (unsigned i = 0; output->encoders && i < output->writing.run->threads; i++) {
        trim_encoder(&output->encoders[i], 0);
        transcoder_release(&output->encoders[i].transcoder);
    }
    memory_free(output->encoders);
    buffer_release(&output->landmarks.list);
    blocks_close(&output->blocks);
    outlet_close(&output->outlet);
    arena_release(&output->arena);
}

/* Close it even if this fails. */
static int output_open(struct output *output, const struct schema *schema, struct run *run,
                       const struct output_options *options, enum outlet_mode mode, int fd, struct error *err)
{
    const struct writer *writer = options->writer;
    *output = (struct output){.writing = {.options = options, .schema = schema, .run = run, .arena = &output->arena},
                              .respell_binary = writer->text && binary_text_applies(schema),
                              .verbatim = true};
    outlet_open(&output->outlet, run, mode, fd);
    if (!(output->encoders = run_array(run, struct encoder, run->threads, err)) ||
        !(output->writing.state = arena_alloc(&output->arena, writer->state_size + 1, err)) ||
        blocks_open(&output->blocks, &output->writing, &output->outlet, err) < 0)
        return -1;
    for (unsigned i = 0; i < run->threads; i++)
        output->encoders[i].transcoder = (struct transcoder){.encoding = options->encoding, .account = &run->memory};
    return writer->open ? writer->open(&output->writing, err) : 0;
}

static struct encoded *fresh_encoded(struct encoder *encoder)
{
    struct encoded *encoded = &encoder->encoded;
    encoded->bytes.size = encoded->row_ends.size = encoded->scratch.size = 0;
    encoded->in_place = encoded->verbatim = false;
    return encoded;
}

/* Sets *bytes, which may point into the chunk. */
static int encode_chunk(struct output *output, struct encoder *encoder, struct chunk *chunk, struct span *bytes,
                        struct error *err)
{
    const struct output_options *options = output->writing.options;
    struct encoded *encoded = fresh_encoded(encoder);
    if (options->writer->encode(&output->writing, chunk, encoded, err) < 0)
        return -1;
    *bytes = encoded->in_place ? (struct span){chunk->text, chunk->size}
                               : (struct span){encoded->bytes.data, encoded->bytes.size};
    return options->encoding ? transcoder_convert(&encoder->transcoder, bytes, false, err) : 0;
}

/* The caller has the turn. */
static int add_rows(struct output *output, unsigned worker, struct span bytes, uint32_t rows, struct error *err)
{
    const struct writer *writer = output->writing.options->writer;
    const uint32_t *row_ends = writer->frame ? (uint32_t *)output->encoders[worker].encoded.row_ends.data : nullptr;
    if (output->end.rows_before == output->rows_before_file)
        bytes = (struct span){bytes.data + writer->joint_size, bytes.size - writer->joint_size};
    if (output->keep_landmarks && landmarks_note(&output->landmarks, output->writing.run, output->end, false, err) < 0)
        return -1;
    output->end = (struct boundary){output->end.offset + bytes.size, output->end.rows_before + rows};
    return blocks_add(&output->blocks, worker, bytes, row_ends, err);
}

static int take_chunk(void *context, unsigned worker, struct chunk *chunk, struct error *err)
{
    struct output *output = context;
    struct encoder *encoder = &output->encoders[worker];
    struct chunk *respelt = nullptr;
    struct span bytes = {};
    bool verbatim = true;
    if (chunk->rows) {
        if (output->respell_binary && !(respelt = binary_text_chunk(output->writing.schema, chunk, worker, err)))
            return -1;
        verbatim = !respelt ||
                   span_equal((struct span){respelt->text, respelt->size}, (struct span){chunk->text, chunk->size});
        if (encode_chunk(output, encoder, respelt ? respelt : chunk, &bytes, err) < 0)
            return -1;
        verbatim &= encoder->encoded.verbatim;
    }
    if (chunk_turn_enter(&output->gate, chunk, err) < 0 ||
        (chunk->rows && add_rows(output, worker, bytes, chunk->rows, err) < 0))
        return -1;
    output->verbatim &= verbatim;
    chunk_turn_leave(&output->gate, chunk);
    chunk_free(respelt);
    trim_encoder(encoder, WORKER_KEEPS);
    return blocks_flush(&output->blocks, worker, err);
}

/* Adds what is not rows: a file's start or its end. */
static int add_fixed(struct output *output, struct span bytes, struct error *err)
{
    output->end.offset += bytes.size;
    if (output->writing.options->writer->frame)
        return bytes.size ? outlet_write(&output->outlet, bytes, err) : 0;
    return blocks_add(&output->blocks, 0, bytes, nullptr, err) < 0 ? -1 : blocks_flush(&output->blocks, 0, err);
}

static int begin_file(struct output *output, bool first, struct error *err)
{
    const struct output_options *options = output->writing.options;
    struct encoded *encoded = fresh_encoded(output->encoders);
    if (options->writer->begin && options->writer->begin(&output->writing, first, encoded, err) < 0)
        return -1;
    struct span bytes = {encoded->bytes.data, encoded->bytes.size};
    if ((options->encoding && transcoder_convert(&output->encoders->transcoder, &bytes, first, err) < 0) ||
        add_fixed(output, bytes, err) < 0)
        return -1;
    output->gate = (struct turnstile){};
    output->rows_start = output->end.offset;
    output->rows_before_file = output->end.rows_before;
    return output->keep_landmarks ? landmarks_note(&output->landmarks, output->writing.run, output->end, false, err)
                                  : 0;
}

/* Writes a stream's rows as one whole file, or as part `number` of `count`. */
static int write_file(struct output *output, struct stream *rows, uint32_t number, uint32_t count, struct error *err)
{
    const struct output_options *options = output->writing.options;
    uint64_t start = output->outlet.size;
    if (begin_file(output, number == 0 || options->header == HEADER_EACH, err) < 0 ||
        stream_drain(rows, take_chunk, output, err) < 0)
        return -1;
    bool last = number + 1 == count;
    if ((output->keep_landmarks &&
         landmarks_note(&output->landmarks, output->writing.run, output->end, true, err) < 0) ||
        (last && outlet_release(&output->outlet, err) < 0) ||
        (options->writer->ending && add_fixed(output, span_of(options->writer->ending), err) < 0) ||
        blocks_end_file(&output->blocks, start, err) < 0)
        return -1;
    return last ? outlet_finish(&output->outlet, err) : 0;
}

/* Writes all the rows as one file, and finds where it is to be cut, unless `cuts` is nullptr. */
static int write_and_cut(struct output *output, struct stream *rows, uint32_t parts, struct boundary *cuts,
                         struct error *err)
{
    output->keep_landmarks = cuts != nullptr;
    if (write_file(output, rows, 0, 1, err) < 0)
        return -1;
    return cuts ? parts_cut(&output->landmarks, output->writing.options->writer, output->outlet.file, parts, cuts,
                            output->writing.run, err)
                : 0;
}

/* Leaves the end of part i in cuts[i + 1].offset. */
static int write_each_part(struct output *output, struct stream *rows, struct boundary *cuts, struct error *err)
{
    struct run *run = output->writing.run;
    uint32_t parts = output->writing.options->parts;
    int fd = file_open_temporary(run->control->spill_dir, err);
    if (fd < 0)
        return -1;
    struct output whole;
    int status = output_open(&whole, output->writing.schema, run, &chunk_form, OUTLET_FILE, fd, err);
    if (status == 0)
        status = write_and_cut(&whole, rows, parts, cuts, err);
    struct boundary range[2] = {{}, cuts[0]};
    for (uint32_t i = 0; status == 0 && i < parts; i++) {
        range[0] = range[1];
        range[1] = cuts[i + 1];
        struct stream *part = parts_read(&whole.landmarks, fd, rows->width, range, run, err);
        status = part ? write_file(output, part, i, parts, err) : -1;
        cuts[i + 1].offset = output->outlet.size;
        memory_free(part);
    }
    output_close(&whole);
    close(fd);
    return status;
}

static int write_rows(struct output *output, struct stream *rows, struct output_summary *summary, struct error *err)
{
    const struct output_options *options = output->writing.options;
    bool as_encoded = !options->compression && !options->encoding && !options->writer->frame;
    bool one_pass = options->parts <= 1 || (as_encoded && options->writer->cuts && options->header != HEADER_EACH);
    struct boundary *cuts = nullptr;
    if (options->parts > 1 && (!one_pass || output->outlet.mode == OUTLET_FILE) &&
        !(cuts = run_array(output->writing.run, struct boundary, options->parts + 1, err)))
        return -1;
    if ((one_pass ? write_and_cut(output, rows, options->parts, cuts, err) : write_each_part(output, rows, cuts, err)) <
        0)
        return -1;
    for (uint32_t i = 0; summary->part_ends && i < options->parts; i++)
        summary->part_ends[i] = cuts ? cuts[i + 1].offset : output->outlet.size;
    summary->rows = output->end.rows_before;
    summary->bytes = output->outlet.size;
    summary->chunk_form = one_pass && as_encoded && output->verbatim && !options->writer->ending;
    summary->rows_start = output->rows_start;
    return 0;
}

static struct stream *open_rows(const struct plan *plan, struct run *run, const struct writer *writer,
                                struct error *err)
{
    struct want *wants = run_array(run, struct want, plan->schema.count, err);
    if (!wants)
        return nullptr;
    for (uint32_t i = 0; i < plan->schema.count; i++)
        wants[i] = (struct want){i, writer->use ? writer->use(&plan->schema.columns[i].type) : USE_TEXT};
    return plan_open_exact(plan, run, wants, plan->schema.count, err);
}

static int write_plan(const struct plan *plan, struct run *run, const struct output_options *options,
                      enum outlet_mode mode, int fd, struct output_summary *summary, struct error *err)
{
    struct output output;
    struct stream *rows = nullptr;
    int status = output_open(&output, &plan->schema, run, options, mode, fd, err);
    if (status == 0)
        rows = open_rows(plan, run, options->writer, err);
    status = rows ? write_rows(&output, rows, summary, err) : -1;
    stream_close(rows);
    output_close(&output);
    return status;
}

int output_write(const struct plan *plan, struct run *run, const struct output_options *options, int fd,
                 struct output_summary *summary, struct error *err)
{
    return write_plan(plan, run, options ? options : &chunk_form, OUTLET_FILE, fd, summary, err);
}

int output_stream(const struct plan *plan, struct run *run, const struct output_options *options, int fd,
                  struct output_summary *summary, struct error *err)
{
    options = options ? options : &chunk_form;
    /* A value that does not fit the format or the encoding would fail the output halfway. */
    bool may_refuse = options->encoding || (options != &chunk_form && !options->writer->text);
    return write_plan(plan, run, options, may_refuse ? OUTLET_HELD : OUTLET_STREAM, fd, summary, err);
}
