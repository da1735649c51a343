/* Each library is used through its one-shot call, at its fastest usual level. Most formats do not say how large a
 * block will be, so decompression is tried again with more room until it fits; buffers are reused, so that is rare. */
#include "engine/codec/codec.h"

#include <bzlib.h>
#include <libdeflate.h>
#include <limits.h>
#include <lz4.h>
#include <lzma.h>
#include <snappy-c.h>
#include <zstd.h>
#include <zstd_errors.h>

#define LEVEL 1
#define XZ_MEMORY_LIMIT (80 * MIB) /* enough for xz -9 */

enum outcome { DONE, NO_ROOM, NO_MEMORY, CORRUPT };

/* In these, *size is the room at `to` before the call, and the bytes written after it. */
static bool compress_deflate(struct block_coder *coder, struct span from, char *to, size_t *size)
{
    if (!coder->deflater && !(coder->deflater = libdeflate_alloc_compressor(LEVEL)))
        return false;
    *size =
        (coder->codec == BLOCK_GZIP   ? libdeflate_gzip_compress
         : coder->codec == BLOCK_ZLIB ? libdeflate_zlib_compress
                                      : libdeflate_deflate_compress)(coder->deflater, from.data, from.size, to, *size);
    return *size > 0;
}

static bool compress_zstd(struct block_coder *coder, struct span from, char *to, size_t *size)
{
    if (!coder->zstd_packer && !(coder->zstd_packer = ZSTD_createCCtx()))
        return false;
    ZSTD_CCtx_setParameter(coder->zstd_packer, ZSTD_c_compressionLevel, LEVEL);
    ZSTD_CCtx_setParameter(coder->zstd_packer, ZSTD_c_checksumFlag, 1);
    *size = ZSTD_compress2(coder->zstd_packer, to, *size, from.data, from.size);
    return !ZSTD_isError(*size);
}

static bool compress_into(struct block_coder *coder, struct span from, char *to, size_t *size)
{
    size_t room = *size;
    switch (coder->codec) {
    case BLOCK_STORED:
        memcpy(to, from.data, *size = from.size);
        return true;
    case BLOCK_ZSTD:
        return compress_zstd(coder, from, to, size);
    case BLOCK_BZIP2: {
        unsigned written = (unsigned)room;
        int status = BZ2_bzBuffToBuffCompress(to, &written, (char *)from.data, (unsigned)from.size, LEVEL, 0, 0);
        *size = written;
        return status == BZ_OK;
    }
    case BLOCK_XZ:
        *size = 0;
        return lzma_easy_buffer_encode(0, LZMA_CHECK_CRC32, nullptr, (const uint8_t *)from.data, from.size,
                                       (uint8_t *)to, size, room) == LZMA_OK;
    case BLOCK_SNAPPY:
        return snappy_compress(from.data, from.size, to, size) == SNAPPY_OK;
    case BLOCK_LZ4:
        *size = (size_t)LZ4_compress_default(from.data, to, (int)from.size, (int)room);
        return *size > 0;
    default:
        return compress_deflate(coder, from, to, size);
    }
}

int block_compress(struct block_coder *coder, struct span from, struct buffer *to, struct error *err)
{
    size_t size = from.size + from.size / 6 + KIB; /* snappy's bound, which is the widest */
    if (size > INT_MAX)
        return error_set(err, EFBIG, "a row is too long to compress");
    if (buffer_reserve(to, coder->account, size, err) < 0)
        return -1;
    if (!compress_into(coder, from.size ? from : span_of(""), to->data + to->size, &size))
        return error_no_memory(err);
    to->size += size;
    return 0;
}

static enum outcome decompress_deflate(struct block_coder *coder, struct span from, char *to, size_t *size)
{
    if (!coder->inflater && !(coder->inflater = libdeflate_alloc_decompressor()))
        return NO_MEMORY;
    enum libdeflate_result result = (coder->codec == BLOCK_GZIP   ? libdeflate_gzip_decompress
                                     : coder->codec == BLOCK_ZLIB ? libdeflate_zlib_decompress
                                                                  : libdeflate_deflate_decompress)(
        coder->inflater, from.data, from.size, to, *size, size);
    return result == LIBDEFLATE_SUCCESS ? DONE : result == LIBDEFLATE_INSUFFICIENT_SPACE ? NO_ROOM : CORRUPT;
}

static enum outcome decompress_zstd(struct block_coder *coder, struct span from, char *to, size_t *size)
{
    if (!coder->zstd_unpacker && !(coder->zstd_unpacker = ZSTD_createDCtx()))
        return NO_MEMORY;
    *size = ZSTD_decompressDCtx(coder->zstd_unpacker, to, *size, from.data, from.size);
    return !ZSTD_isError(*size) ? DONE : ZSTD_getErrorCode(*size) == ZSTD_error_dstSize_tooSmall ? NO_ROOM : CORRUPT;
}

static enum outcome decompress_bzip2(struct span from, char *to, size_t *size)
{
    unsigned written = (unsigned)*size;
    int status = BZ2_bzBuffToBuffDecompress(to, &written, (char *)from.data, (unsigned)from.size, 0, 0);
    *size = written;
    return status == BZ_OK ? DONE : status == BZ_OUTBUFF_FULL ? NO_ROOM : status == BZ_MEM_ERROR ? NO_MEMORY : CORRUPT;
}

static enum outcome decompress_xz(struct span from, char *to, size_t *size)
{
    uint64_t limit = XZ_MEMORY_LIMIT;
    size_t read = 0, room = *size;
    *size = 0;
    lzma_ret status = lzma_stream_buffer_decode(&limit, LZMA_CONCATENATED, nullptr, (const uint8_t *)from.data, &read,
                                                from.size, (uint8_t *)to, size, room);
    return status == LZMA_OK          ? DONE
           : status == LZMA_BUF_ERROR ? NO_ROOM
           : status == LZMA_MEM_ERROR ? NO_MEMORY
                                      : CORRUPT;
}

static enum outcome decompress_into(struct block_coder *coder, struct span from, char *to, size_t *size)
{
    switch (coder->codec) {
    case BLOCK_STORED:
        if (from.size > *size)
            return NO_ROOM;
        memcpy(to, from.data, *size = from.size);
        return DONE;
    case BLOCK_ZSTD:
        return decompress_zstd(coder, from, to, size);
    case BLOCK_BZIP2:
        return decompress_bzip2(from, to, size);
    case BLOCK_XZ:
        return decompress_xz(from, to, size);
    case BLOCK_SNAPPY: {
        snappy_status status = snappy_uncompress(from.data, from.size, to, size);
        return status == SNAPPY_OK ? DONE : status == SNAPPY_BUFFER_TOO_SMALL ? NO_ROOM : CORRUPT;
    }
    case BLOCK_LZ4: { /* it has one code for both failures, but never expands more than 255-fold */
        int written = LZ4_decompress_safe(from.data, to, (int)from.size, (int)*size);
        if (written < 0)
            return *size / 255 <= from.size ? NO_ROOM : CORRUPT;
        *size = (size_t)written;
        return DONE;
    }
    default:
        return decompress_deflate(coder, from, to, size);
    }
}

int block_decompress(struct block_coder *coder, struct span from, struct buffer *to, struct error *err)
{
    size_t limit = memory_record_limit(coder->account->budget), most = limit - MIN(limit, to->size);
    for (size_t room = 4 * from.size + KIB;; room *= 4) {
        if (buffer_reserve(to, coder->account, MIN(room, most), err) < 0)
            return -1;
        size_t size = room = MIN(to->capacity - to->size, most);
        enum outcome outcome = decompress_into(coder, from, to->data + to->size, &size);
        if (outcome == DONE) {
            to->size += size;
            return 0;
        }
        if (outcome == NO_MEMORY)
            return error_no_memory(err);
        if (outcome == CORRUPT)
            return error_set(err, EBADMSG, "a compressed block is corrupt");
        if (room == most) {
            error_format(err, EFBIG, "a compressed block holds more than the record limit of %zu bytes", limit);
            return error_hint(err, "the limit is 64 MiB, or an eighth of `memory`");
        }
    }
}

void block_coder_release(struct block_coder *coder)
{
    libdeflate_free_compressor(coder->deflater);
    libdeflate_free_decompressor(coder->inflater);
    ZSTD_freeCCtx(coder->zstd_packer);
    ZSTD_freeDCtx(coder->zstd_unpacker);
    *coder = (struct block_coder){.codec = coder->codec, .account = coder->account};
}
