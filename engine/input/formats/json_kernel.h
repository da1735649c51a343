/* The hot loops of the JSON readers in json.c. */
#ifndef ROWFS_JSON_KERNEL_H
#define ROWFS_JSON_KERNEL_H
#include "engine/codec/json_scan.h"
#include "engine/input/reader.h"

/* A batch's marks: a bit for each kind of token that a column has held, and this for a string such as "NA". */
#define JSON_MARK(kind) (1u << (kind))
#define JSON_MARK_NULL_MARKER JSON_MARK(TOKEN_NESTED + 1)

/* What was seen last at one place in an object: the text from the end of a value to the start of the next. */
struct json_lead {
    const char *text;
    uint32_t size, field;
};

/* Turns the objects of one batch into rows. */
struct json_rows {
    const struct cursor *cursor;
    struct batch *batch;
    struct json_scan scan;
    /* These start as zero. */
    struct json_member {
        struct json_token token;
        struct json_token alias; /* the last key that stood for it in another case */
        uint32_t object;         /* the last that had this member, counting from 1 */
    } *members;                  /* by field, and one more for new keys */
    struct json_lead *leads;     /* leads[0] starts an object, and leads[field + 1] follows that field */
    uint32_t objects;
    struct buffer key; /* room to decode one */
};

/* Finds a key's field; a new key is reported to the batch, and gets the one after the last. Returns as json_add_row
 * does. Defined in json.c. */
int json_find_field(struct json_rows *rows, const struct json_token *key, uint32_t *field, struct error *err);

/* For a field that an object gives twice: a fault, unless the keys differ in case and so become two columns. Returns as
 * json_add_row does. Defined in json.c. */
int json_repeat_field(struct json_rows *rows, uint32_t field, const char *at, struct error *err);

/* Adds the object that starts at *at as a row, moves *at past it, and returns 1. Returns 0 if it is not valid, with the
 * reason in rows->scan, or -1. */
SIMD_DECLARE(int, json_add_row, (struct json_rows * rows, const char **at, struct error *err));

/* Looks only at brackets outside strings, in text that starts outside any. Returns the end of the last array or object
 * to be closed (with `first`, of the first), or 0. It stops after a bracket that closes more than was opened, and then
 * sets *closed. The text needs slack. */
SIMD_DECLARE(size_t, json_split, (struct span text, bool first, bool *closed));
SIMD_DECLARE(uint64_t, json_count_lines, (const char *from, const char *to));
#endif
