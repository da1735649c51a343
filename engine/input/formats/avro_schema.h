/* An Avro schema, compiled from its JSON into a graph of types, and the column that each type makes. */
#ifndef ROWFS_AVRO_SCHEMA_H
#define ROWFS_AVRO_SCHEMA_H
#include "engine/value/schema.h"

enum avro_kind {
    AVRO_NULL,
    AVRO_BOOLEAN,
    AVRO_INT,
    AVRO_LONG,
    AVRO_FLOAT,
    AVRO_DOUBLE,
    AVRO_BYTES,
    AVRO_STRING,
    AVRO_ENUM,
    AVRO_FIXED,
    AVRO_RECORD,
    AVRO_ARRAY,
    AVRO_MAP,
    AVRO_UNION,
};

enum avro_logical {
    LOGICAL_NONE,
    LOGICAL_DATE,
    LOGICAL_TIME,
    LOGICAL_INSTANT,
    LOGICAL_LOCAL,
    LOGICAL_DECIMAL,
    LOGICAL_UUID
};

struct avro_member {
    struct span name;             /* of a field or a symbol */
    const struct avro_type *type; /* of a field, a branch, or the items */
};

struct avro_type {
    enum avro_kind kind;
    enum avro_logical logical;
    unsigned precision, scale; /* the scale is a decimal's or a time's digits after the point */
    int64_t size;              /* of a fixed */
    struct avro_member *members;
    size_t count;
};

static inline bool avro_is_nested(const struct avro_type *type)
{
    return type->kind == AVRO_RECORD || type->kind == AVRO_ARRAY || type->kind == AVRO_MAP;
}

/* The columns of a file: a record's fields, or for any other schema one column, `value`. */
struct avro_column {
    const struct avro_type *type;
    bool holds_json; /* the schema says that its strings are JSON text */
    bool as_json;    /* it may hold a nested value, so every value is written as JSON */
};

/* Adds the columns to `schema`, and returns them in step with it. */
struct avro_column *avro_schema_compile(struct span json, struct schema *schema, struct arena *arena,
                                        struct error *err);
#endif
