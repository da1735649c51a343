/* The values of one expression over a batch of rows. */
#ifndef ROWFS_VALUES_H
#define ROWFS_VALUES_H
#include "engine/value/number.h"
#include "engine/value/sql_value.h"

/* Arrays of values have room for a multiple of this many, so that vector loops need no tail. */
#define VALUES_STEP 8
#define SEEN_NULL (1U << SQL_CLASS_NULL)

struct values {
    uint32_t count;
    unsigned seen; /* 1 << class for each class that occurs, and perhaps for others */
    uint8_t *classes;
    union { /* a null's slot holds anything */
        int64_t *integers;
        double *reals;
        const char **bytes;
    };
    uint32_t *sizes; /* of text and blobs */
};

/* Whether every value is null or of one class, so that a typed loop can take them. */
static inline bool values_only(const struct values *values, enum sql_class class)
{
    return !(values->seen & ~(SEEN_NULL | 1U << class));
}

static inline struct span values_span(const struct values *values, uint32_t i)
{
    return (struct span){values->bytes[i], values->sizes[i]};
}

/* A slot is reused for values of other classes, so these move its bytes, whatever they mean. Copying a struct that
 * was just written field by field stalls the processor, so a value that must lie in memory is loaded in place. */
ALWAYS_INLINE void values_load(const struct values *values, uint32_t i, struct sql_value *out)
{
    out->class = values->classes[i];
    out->bytes.size = values->sizes[i];
    memcpy(&out->integer, &values->integers[i], sizeof out->integer);
}

ALWAYS_INLINE struct sql_value values_get(const struct values *values, uint32_t i)
{
    const char *bytes;
    memcpy(&bytes, &values->bytes[i], sizeof bytes);
    return (struct sql_value){.class = values->classes[i], .bytes = {bytes, values->sizes[i]}};
}

ALWAYS_INLINE void values_set(struct values *values, uint32_t i, struct sql_value value)
{
    values->seen |= 1U << value.class;
    values->classes[i] = (uint8_t)value.class;
    values->sizes[i] = (uint32_t)value.bytes.size;
    store64(&values->integers[i], (uint64_t)value.integer);
}

/* The most bytes that all the values take as cells, with a separator after each. */
size_t values_bound(const struct values *values);

/* Writes one value as a cell, tagged for a TYPE_ANY column or else as it prints, and returns its end. */
ALWAYS_INLINE char *values_write(char *to, const struct values *values, uint32_t i, bool tagged)
{
    if (values->classes[i] == SQL_CLASS_INTEGER)
        return integer_print(to, values->integers[i]);
    struct sql_value value = values_get(values, i);
    return tagged ? sql_value_write(to, &value) : sql_value_print(to, &value);
}
#endif
