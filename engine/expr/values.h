/* The values of one expression over a batch of rows. */
#ifndef ROWFS_VALUES_H
#define ROWFS_VALUES_H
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

/* A slot is reused for values of other classes, so these two move its bytes, whatever they mean. */
ALWAYS_INLINE struct sql_value values_get(const struct values *values, uint32_t i)
{
    struct sql_value value = {.class = values->classes[i], .bytes.size = values->sizes[i]};
    memcpy(&value.integer, &values->integers[i], sizeof value.integer);
    return value;
}

ALWAYS_INLINE void values_set(struct values *values, uint32_t i, struct sql_value value)
{
    values->seen |= 1U << value.class;
    values->classes[i] = (uint8_t)value.class;
    values->sizes[i] = (uint32_t)value.bytes.size;
    memcpy(&values->integers[i], &value.integer, sizeof value.integer);
}

/* The most bytes that all the values take as cells, with a separator after each. */
size_t values_bound(const struct values *values);

/* Writes one value as a cell, tagged for a TYPE_ANY column or else as it prints, and returns its end. */
ALWAYS_INLINE char *values_write(char *to, const struct values *values, uint32_t i, bool tagged)
{
    struct sql_value value = values_get(values, i);
    return tagged ? sql_value_write(to, &value) : sql_value_print(to, &value);
}
#endif
