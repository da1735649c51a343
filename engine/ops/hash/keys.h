/* The keys of many rows at once, in the form that a hash table takes.
 *
 * A key of one plain integer or date is a word. Any other is bytes: cells that have only one spelling are used as
 * they lie in the chunk, and the rest go through key_encode. Two keys are equal exactly when their forms are. */
#ifndef ROWFS_HASH_KEYS_H
#define ROWFS_HASH_KEYS_H
#include "engine/base/copier.h"
#include "engine/value/key.h"

/* The word of a null, which no value has. */
#define KEY_WORD_NULL INT64_MAX

struct key_batch { /* all zero is an empty batch of byte keys */
    uint32_t count;
    bool words;
    uint64_t *codes;    /* each row's word, or the hash of its bytes */
    struct span *spans; /* its bytes, which need MEMORY_SLACK after them */
    uint8_t *blank;     /* set for a row whose key equals no other, not even itself */
    struct buffer arrays, bytes;
};

/* Sets count, and makes room in the arrays. No row is blank. */
int key_batch_resize(struct key_batch *batch, struct run *run, uint32_t count, struct error *err);
/* Fills in codes from spans. Hashes differ from one process to the next, so no file can be made to collide. */
void key_batch_hash(struct key_batch *batch);
void key_batch_release(struct key_batch *batch);

/* Spreads a code over all 64 bits. Different codes stay different. */
ALWAYS_INLINE uint64_t hash_mix(uint64_t code)
{
    code *= 0x9e3779b97f4a7c15;
    return (code ^ code >> 32) * 0xd6e8feb86659fd93;
}

enum key_blanks {
    KEY_BLANK_NEVER,       /* nulls are equal */
    KEY_BLANK_IF_ANY_NULL, /* as in a join */
    KEY_BLANK_IF_ALL_NULL, /* as in a dedup */
};

enum key_form {
    KEY_FORM_CELL,    /* as it lies */
    KEY_FORM_INTEGER, /* the same, but known to be a plain integer */
    KEY_FORM_DATE,    /* the same, but known to be a plain date */
    KEY_FORM_DECIMAL, /* a plain number, less the zeros at the end of its fraction */
    KEY_FORM_ENCODED,
};

/* How one operator's keys are held, on all its inputs. */
struct key_layout {
    uint32_t count;
    enum key_form *forms;
    enum key_blanks blanks;
    bool words;
};

/* For resolved keys, one for each input. Their columns must be wanted with at least USE_EQUALITY, unless their
 * type is text. */
int key_layout_init(struct key_layout *layout, struct arena *arena, const struct key *keys, size_t count,
                    enum key_blanks blanks, struct error *err);
/* A total order on byte keys. It follows their values where an input is likely to be sorted by them. */
int key_layout_compare(const struct key_layout *layout, struct span a, struct span b);

/* Reads one input's keys. It is read-only, and borrows all that it points to. */
struct key_reader {
    const struct key_layout *layout;
    const struct key *key;
    const uint32_t *fields; /* where each part stands in a chunk, or FIELD_NULL */
};

/* Indexes the chunk if need be. The batch may point into it. */
int key_reader_read(const struct key_reader *reader, struct chunk *chunk, struct key_batch *batch, struct error *err);
#endif
