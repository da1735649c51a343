/* What the reader and the writer of SequenceFiles share: Hadoop's codecs and its Writables. */
#ifndef ROWFS_HADOOP_H
#define ROWFS_HADOOP_H
#include "engine/codec/codec.h"
#include "engine/value/schema.h"

#define HADOOP_MAGIC "SEQ\6"
#define HADOOP_SYNC_ESCAPE (-1) /* in place of a record's length */
#define HADOOP_WRITABLE_PACKAGE "org.apache.hadoop.io."
#define HADOOP_CODEC_PACKAGE "org.apache.hadoop.io.compress."

/* In step: the names that `output.codec` takes, ending with nullptr; what each stands for; and its class, if any. */
extern const char *const hadoop_codec_names[];
extern const enum block_codec hadoop_codecs[];
extern const char *const hadoop_codec_classes[];

/* As block_compress and block_decompress do, with the frames that Hadoop puts around snappy and LZ4. */
int hadoop_compress(struct block_coder *coder, struct span from, struct buffer *to, struct error *err);
int hadoop_decompress(struct block_coder *coder, struct span from, struct buffer *to, struct error *err);

enum writable_form { FORM_TEXT, FORM_BYTES, FORM_NULL, FORM_BOOLEAN, FORM_INTEGER, FORM_REAL, FORM_VINT, FORM_OPAQUE };

struct writable {
    const char *class; /* without its package */
    enum writable_form form;
    unsigned size;    /* of an integer or a real */
    struct type type; /* of a column read from it */
};

/* The Writable with this whole name. Any other class is opaque: its bytes are read as a binary value. */
const struct writable *writable_named(struct span class);
/* The one that a column was read from or that holds its declared type, and otherwise Text. */
const struct writable *writable_for(const struct type *type);
#endif
