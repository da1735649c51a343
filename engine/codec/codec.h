/* Compressing and decompressing whole blocks in memory. Compressed bytes depend on the input alone, not on the CPU. */
#ifndef ROWFS_CODEC_H
#define ROWFS_CODEC_H
#include "engine/base/memory.h"

enum block_codec {
    BLOCK_STORED,
    BLOCK_DEFLATE, /* raw */
    BLOCK_ZLIB,
    BLOCK_GZIP,
    BLOCK_ZSTD,
    BLOCK_BZIP2,
    BLOCK_XZ,
    BLOCK_SNAPPY, /* raw */
    BLOCK_LZ4,    /* raw */
};

/* For one thread at a time. Set the first two fields; the libraries' states are made when first needed. */
struct block_coder {
    enum block_codec codec;
    struct account *account;
    struct libdeflate_compressor *deflater;
    struct libdeflate_decompressor *inflater;
    struct ZSTD_CCtx_s *zstd_packer;
    struct ZSTD_DCtx_s *zstd_unpacker;
};

/* Both add to the end of `to`. Decompressing fails if `to` would grow past the record limit. */
int block_compress(struct block_coder *coder, struct span from, struct buffer *to, struct error *err);
int block_decompress(struct block_coder *coder, struct span from, struct buffer *to, struct error *err);
void block_coder_release(struct block_coder *coder);
#endif
