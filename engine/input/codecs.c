/* The codecs of input files, each a thin layer over its library. Every compressed format allows several streams one
 * after another, as `cat a.gz b.gz` and parallel compressors make them, and has its checksums verified. */
#include <bzlib.h>
#include <iconv.h>
#include <isa-l/igzip_lib.h>
#include <lz4frame.h>
#include <lzma.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "engine/input/decoder.h"

static bool starts_with(struct span head, const char *magic, size_t size)
{
    return head.size >= size && memcmp(head.data, magic, size) == 0;
}

static void flow_advance(struct flow *flow, size_t read, size_t written)
{
    flow->in += read;
    flow->in_size -= read;
    flow->out += written;
    flow->out_size -= written;
}

static int refuse_corrupt(const char *format, const char *detail, struct error *err)
{
    return error_set(err, EBADMSG, "the %s data is corrupt: %s", format, detail);
}

static bool gzip_recognise(struct span head)
{
    return starts_with(head, "\x1f\x8b\x08", 3);
}

static int gzip_open(void *state, struct run *, const char *, struct error *)
{
    struct inflate_state *stream = state;
    isal_inflate_init(stream);
    stream->crc_flag = ISAL_GZIP;
    return 0;
}

static int gzip_step(void *state, struct flow *flow, struct error *err)
{
    struct inflate_state *stream = state;
    if (stream->block_state == ISAL_BLOCK_FINISH) {
        while (flow->in_size && !*flow->in) /* tape and tar pad with zeros, and gzip lets that pass */
            flow_advance(flow, 1, 0);
        if (!flow->in_size)
            return 1;
        isal_inflate_reset(stream);
        stream->crc_flag = ISAL_GZIP;
    }
    uint32_t in_size = MIN(flow->in_size, GIB), out_size = MIN(flow->out_size, GIB);
    stream->next_in = (uint8_t *)flow->in;
    stream->avail_in = in_size;
    stream->next_out = (uint8_t *)flow->out;
    stream->avail_out = out_size;
    int code = isal_inflate(stream);
    if (code != ISAL_DECOMP_OK)
        return refuse_corrupt("gzip", code == ISAL_INCORRECT_CHECKSUM ? "wrong checksum" : "bad block or header", err);
    flow_advance(flow, in_size - stream->avail_in, out_size - stream->avail_out);
    return stream->block_state == ISAL_BLOCK_FINISH;
}

static bool zstd_recognise(struct span head)
{
    /* pzstd starts with a skippable frame. */
    return starts_with(head, "\x28\xb5\x2f\xfd", 4) || starts_with(head, "\x50\x2a\x4d\x18", 4);
}

struct zstd_state {
    ZSTD_DCtx *context;
    struct budget *budget;
    size_t counted; /* as working memory, since `zstd --long` and `--ultra` make windows of 128 MiB and more */
};

static int zstd_open(void *state, struct run *run, const char *, struct error *err)
{
    struct zstd_state *zstd = state;
    zstd->budget = run->control->budget;
    if (!(zstd->context = ZSTD_createDCtx()))
        return error_no_memory(err);
    int window_log = 63 - __builtin_clzll(MAX(zstd->budget->limit / 2, 8 * MIB)); /* 8 MiB serves every usual level */
    ZSTD_DCtx_setParameter(zstd->context, ZSTD_d_windowLogMax,
                           MIN(window_log, ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound));
    return 0;
}

static void zstd_count(struct zstd_state *zstd, size_t size)
{
    if (size != zstd->counted)
        zstd->budget->working += size - zstd->counted;
    zstd->counted = size;
}

static int zstd_step(void *state, struct flow *flow, struct error *err)
{
    struct zstd_state *zstd = state;
    ZSTD_inBuffer in = {flow->in, flow->in_size, 0};
    ZSTD_outBuffer out = {flow->out, flow->out_size, 0};
    size_t left = ZSTD_decompressStream(zstd->context, &out, &in);
    if (ZSTD_getErrorCode(left) == ZSTD_error_frameParameter_windowTooLarge)
        return error_set(err, EFBIG, "the zstd data needs a window of more than half of \"memory\"");
    if (ZSTD_isError(left))
        return refuse_corrupt("zstd", ZSTD_getErrorName(left), err);
    zstd_count(zstd, ZSTD_sizeof_DCtx(zstd->context));
    flow_advance(flow, in.pos, out.pos);
    return left == 0;
}

static void zstd_close(void *state)
{
    zstd_count(state, 0);
    ZSTD_freeDCtx(((struct zstd_state *)state)->context);
}

static bool bzip2_recognise(struct span head)
{
    /* Text can start with "BZh", so look for the mark of a block or of the end as well. */
    if (head.size < 10 || !starts_with(head, "BZh", 3))
        return false;
    return memcmp(head.data + 4, "\x31\x41\x59\x26\x53\x59", 6) == 0 ||
           memcmp(head.data + 4, "\x17\x72\x45\x38\x50\x90", 6) == 0;
}

static int bzip2_open(void *state, struct run *, const char *, struct error *err)
{
    return BZ2_bzDecompressInit(state, 0, 0) == BZ_OK ? 0 : error_no_memory(err);
}

static int bzip2_step(void *state, struct flow *flow, struct error *err)
{
    bz_stream *stream = state;
    if (!stream->state && !flow->in_size)
        return 1;
    if (!stream->state && bzip2_open(stream, nullptr, nullptr, err) < 0)
        return -1;
    unsigned in_size = MIN(flow->in_size, GIB), out_size = MIN(flow->out_size, GIB);
    stream->next_in = (char *)flow->in;
    stream->avail_in = in_size;
    stream->next_out = flow->out;
    stream->avail_out = out_size;
    int code = BZ2_bzDecompress(stream);
    if (code != BZ_OK && code != BZ_STREAM_END)
        return code == BZ_MEM_ERROR ? error_no_memory(err) : refuse_corrupt("bzip2", "bad block or checksum", err);
    flow_advance(flow, in_size - stream->avail_in, out_size - stream->avail_out);
    if (code == BZ_STREAM_END)
        BZ2_bzDecompressEnd(stream);
    return code == BZ_STREAM_END;
}

static void bzip2_close(void *state)
{
    BZ2_bzDecompressEnd(state);
}

struct xz_state {
    lzma_stream stream;
    lzma_allocator allocator;
    uint64_t memory_limit;
    bool between_streams;
};

static bool xz_recognise(struct span head)
{
    return starts_with(head,
                       "\xfd"
                       "7zXZ\0",
                       6);
}

/* The dictionary takes up to 64 MiB, so it has to count in the budget. */
static void *xz_allocate(void *account, size_t count, size_t size)
{
    struct error unused;
    return memory_alloc(account, count * size, &unused);
}

static void xz_free(void *, void *block)
{
    memory_free(block);
}

static int xz_open(void *state, struct run *run, const char *, struct error *)
{
    struct xz_state *xz = state;
    xz->allocator = (lzma_allocator){xz_allocate, xz_free, &run->memory};
    xz->stream.allocator = &xz->allocator;
    xz->memory_limit = MAX(run->control->budget->limit, 65 * MIB); /* what `xz -9` needs */
    xz->between_streams = true;
    return 0;
}

static int xz_step(void *state, struct flow *flow, struct error *err)
{
    struct xz_state *xz = state;
    if (xz->between_streams) {
        while (flow->in_size && !*flow->in) /* stream padding */
            flow_advance(flow, 1, 0);
        if (!flow->in_size)
            return 1;
        if (lzma_stream_decoder(&xz->stream, xz->memory_limit, 0) != LZMA_OK)
            return error_no_memory(err);
    }
    xz->stream.next_in = (const uint8_t *)flow->in;
    xz->stream.avail_in = flow->in_size;
    xz->stream.next_out = (uint8_t *)flow->out;
    xz->stream.avail_out = flow->out_size;
    lzma_ret code = lzma_code(&xz->stream, LZMA_RUN);
    if (code == LZMA_MEM_ERROR || code == LZMA_MEMLIMIT_ERROR)
        return error_set(err, ENOMEM, "the xz data needs more memory than is allowed");
    if (code != LZMA_OK && code != LZMA_STREAM_END && code != LZMA_BUF_ERROR)
        return refuse_corrupt("xz", "bad block or checksum", err);
    flow_advance(flow, flow->in_size - xz->stream.avail_in, flow->out_size - xz->stream.avail_out);
    return xz->between_streams = code == LZMA_STREAM_END;
}

static void xz_close(void *state)
{
    lzma_end(&((struct xz_state *)state)->stream);
}

static bool lz4_recognise(struct span head)
{
    return starts_with(head, "\x04\x22\x4d\x18", 4);
}

static int lz4_open(void *state, struct run *, const char *, struct error *err)
{
    return LZ4F_isError(LZ4F_createDecompressionContext(state, LZ4F_VERSION)) ? error_no_memory(err) : 0;
}

static int lz4_step(void *state, struct flow *flow, struct error *err)
{
    size_t read = flow->in_size, written = flow->out_size;
    size_t left = LZ4F_decompress(*(LZ4F_dctx **)state, flow->out, &written, flow->in, &read, nullptr);
    if (LZ4F_isError(left))
        return refuse_corrupt("lz4", LZ4F_getErrorName(left), err);
    flow_advance(flow, read, written);
    return left == 0;
}

static void lz4_close(void *state)
{
    LZ4F_freeDecompressionContext(*(LZ4F_dctx **)state);
}

static const struct codec compressions[] = {
    {"gzip", gzip_recognise, sizeof(struct inflate_state), gzip_open, gzip_step, nullptr},
    {"zstd", zstd_recognise, sizeof(struct zstd_state), zstd_open, zstd_step, zstd_close},
    {"bzip2", bzip2_recognise, sizeof(bz_stream), bzip2_open, bzip2_step, bzip2_close},
    {"xz", xz_recognise, sizeof(struct xz_state), xz_open, xz_step, xz_close},
    {"lz4", lz4_recognise, sizeof(LZ4F_dctx *), lz4_open, lz4_step, lz4_close},
};

const struct codec *codec_recognise(struct span head)
{
    for (size_t i = 0; i < COUNT_OF(compressions); i++)
        if (compressions[i].recognise(head))
            return &compressions[i];
    return nullptr;
}

struct encoding_state {
    iconv_t converter;
    const char *name; /* nullptr unless the converter is open */
};

static int encoding_open(void *state, struct run *, const char *name, struct error *err)
{
    struct encoding_state *encoding = state;
    encoding->converter = iconv_open("UTF-8", name);
    if ((intptr_t)encoding->converter == -1)
        return error_set(err, EINVAL, "unknown encoding '%s'", name);
    encoding->name = name;
    return 0;
}

static int encoding_step(void *state, struct flow *flow, struct error *err)
{
    struct encoding_state *encoding = state;
    /* With no input left this flushes a letter that the converter held back in case an accent followed. */
    char **in = flow->ends && !flow->in_size ? nullptr : (char **)&flow->in;
    if ((!in || flow->in_size) &&
        iconv(encoding->converter, in, &flow->in_size, &flow->out, &flow->out_size) == (size_t)-1 && errno == EILSEQ) {
        error_format(err, EILSEQ, "the text is not %s", encoding->name);
        return error_hint(err, "name its encoding with the option \"encoding\"");
    }
    return 1;
}

static void encoding_close(void *state)
{
    struct encoding_state *encoding = state;
    if (encoding->name)
        iconv_close(encoding->converter);
}

const struct codec encoding_codec = {
    "encoded", nullptr, sizeof(struct encoding_state), encoding_open, encoding_step, encoding_close,
};
